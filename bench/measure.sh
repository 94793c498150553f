# shellcheck shell=bash disable=SC2034
# What the benchmarks share: their inputs, and the way of comparing.

flowsieve=${build:?}/bin/flowsieve
tools=$build/bench/bin
work=$build/bench/work
data=${FLOWSIEVE_DATA:-../shared/data}
rounds=${ROUNDS:-7}
core=$(($(nproc) - 1))
mkdir -p "$work"

# Prints a command's wall time on one core, in milliseconds.
milliseconds() {
  local start=$EPOCHREALTIME
  taskset -c "$core" "$@" >/dev/null 2>"$work/errors" || { cat "$work/errors" >&2 && exit 1; }
  awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print 1000 * (end - start) }'
}

# Reads numbers, and prints "median (least-greatest)" with $1 decimals.
spread() {
  sort -g | awk -v f="%.$1f" '{ v[NR] = $1 } END { printf f " (" f "-" f ")", v[int((NR + 1) / 2)], v[1], v[NR] }'
}

# report TITLE UNIT reads a pair of figures a line.
report() {
  local pairs
  pairs=$(cat)
  printf '%-52s %22s %22s %-5s ratio %s\n' "$1" "$(cut -d' ' -f1 <<<"$pairs" | spread 1)" \
    "$(cut -d' ' -f2 <<<"$pairs" | spread 1)" "$2" "$(awk '{ print $1 / $2 }' <<<"$pairs" | spread 2)"
}

# alternate FIRST... -- SECOND... runs two commands that each print figures. The first round only
# warms the caches.
alternate() {
  local first=() round a b
  while [[ $1 != -- ]]; do first+=("$1") && shift; done
  shift
  for ((round = 0; round <= rounds; round++)); do
    a=$("${first[@]}")
    b=$("$@")
    ((round == 0)) || echo "$a $b"
  done
}

# race TITLE FIRST... -- SECOND... compares the times of two programs.
race() {
  local title=$1 word words=(milliseconds)
  for word in "${@:2}"; do
    words+=("$word")
    [[ $word != -- ]] || words+=(milliseconds)
  done
  alternate "${words[@]}" | report "$title" ms
}

# once FILE COMMAND... prints the path of a file in the work folder, which the command makes the
# first time by writing to standard output.
once() {
  [[ -f $work/$1 ]] || { "${@:2}" >"$work/draft" && mv "$work/draft" "$work/$1"; }
  echo "$work/$1"
}

# busy_link [FORM [FLOWS [SET...]]] prints the path of a link made from those sets of captures.
busy_link() {
  local form=${1:-plain} flows=${2:-200000} sets=("${@:3}") captures=(demo/sample.pcap.gz)
  ((${#sets[@]} > 0)) || sets=(iot android)
  if [[ -d $data ]]; then
    captures=("${sets[@]/#/$data/captures/}")
  else
    echo "Without the public captures in $data, the link is made of the demo's flows." >&2
    sets=(demo)
  fi
  once "$form-$flows-${sets[0]}.pcap" "$tools/busy_link" - "$form" "$flows" "${captures[@]}"
}

needs_data() {
  [[ -d $data ]] || { echo "skipped: needs the public data; set FLOWSIEVE_DATA" && false; }
}
