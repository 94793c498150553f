#!/usr/bin/env bash
# Runs flowsieve and each peer alternately on one core, and prints their ratio with its spread.
# Usage: bench/run.sh BUILD_FOLDER [NAME...]
set -euo pipefail
export LC_ALL=C

build=$1
shift
flowsieve=$build/bin/flowsieve
tools=$build/bench/bin
work=$build/bench/work
data=${FLOWSIEVE_DATA:-../shared/data}
rounds=${ROUNDS:-9}
mkdir -p "$work"

# Prints the wall time of a command in milliseconds.
milliseconds() {
  local start=$EPOCHREALTIME
  taskset -c "$(($(nproc) - 1))" "$@" >/dev/null
  echo $(((${EPOCHREALTIME/./} - ${start/./}) / 1000))
}

# Reads numbers; prints "median (least-greatest)" in the printf format $1.
spread() {
  sort -g | awk -v f="$1" '{ v[NR] = $1 } END { printf f " (" f "-" f ")", v[int((NR + 1) / 2)], v[1], v[NR] }'
}

# race TITLE FIRST_COMMAND... -- SECOND_COMMAND...
race() {
  local title=$1 first=() round
  shift
  while [[ $1 != -- ]]; do first+=("$1") && shift; done
  shift
  for ((round = 0; round <= rounds; round++)); do
    a=$(milliseconds "${first[@]}") b=$(milliseconds "$@")
    ((round == 0)) || echo "$a $b" # the first round warms the caches
  done >"$work/times"
  printf '%-44s %18s ms %20s ms   ratio %s\n' "$title" \
    "$(cut -d' ' -f1 "$work/times" | spread %d)" "$(cut -d' ' -f2 "$work/times" | spread %d)" \
    "$(awk '{ print $1 / $2 }' "$work/times" | spread %.2f)"
}

# link NAME FLOWS CAPTURE... makes a busy link once, and prints its path.
link() {
  [[ -f $work/$1.pcap ]] || "$tools/busy_link" "$work/$1.pcap" "${@:2}" >&2
  echo "$work/$1.pcap"
}

busy_link() {
  if [[ -d $data ]]; then
    link busy 200000 "$data/captures/iot" "$data/captures/android"
  else
    echo "Without the public captures in $data, the busy link is made of the demo's flows." >&2
    link demo 200000 demo/sample.pcap.gz
  fi
}

bench_classify() {
  local capture
  capture=$(busy_link)
  race "libndpi / classify to CSV, busy link" \
    "$tools/ndpi_peer" "$capture" -- "$flowsieve" classify "$capture" -o "$work/flows.csv"
  race "classify to JSON / to CSV" "$flowsieve" classify "$capture" -o "$work/flows.json" -- \
    "$flowsieve" classify "$capture" -o "$work/flows.csv"
  race "extract / classify to CSV" "$flowsieve" extract "$capture" -o "$work/table.csv" -- \
    "$flowsieve" classify "$capture" -o "$work/flows.csv"
}

bench_sampling() {
  "$tools/sampling_cost" "$(busy_link)"
}

has_app_flows() {
  [[ -d $data/apps ]] || { echo "Skipped: this needs the app flows in $data/apps." >&2 && false; }
}

bench_limits() {
  has_app_flows || return 0
  bench/experiment/limits.sh "$flowsieve" "$work"
}

bench_published() {
  has_app_flows || return 0
  "$tools/published_experiment" "$data/apps/june.csv" "$data/apps/july.csv" "$work/published.html"
}

mapfile -t all < <(compgen -A function bench_ | sed 's/^bench_//')
(($# > 0)) || set -- "${all[@]}"
for name; do
  [[ " ${all[*]} " == *" $name "* ]] || { echo "No benchmark $name. There are: ${all[*]}" >&2 && exit 2; }
  "bench_$name"
done
