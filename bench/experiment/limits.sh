#!/usr/bin/env bash
# Trains on the app flows of June, and checks each limit on those of July, two weeks later.
# Usage: bench/experiment/limits.sh FLOWSIEVE WORK_FOLDER [ROW...]
set -euo pipefail
export LC_ALL=C

flowsieve=$1
work=$2
shift 2
apps=${FLOWSIEVE_DATA:-../shared/data}/apps

top=$(tail -n +2 "$apps/june.csv" | cut -d, -f2 | sort | uniq -c | sort -rn |
  awk 'NR <= 20 { print $2 }' | paste -sd,)
pair=com.particlenews.newsbreak:flipboard.app
match="--kernel match --classes $top"
declare -A options=(
  [default-far-0.4]="--classes $top --far 0.4%"
  [default-far-0.05]="--classes $top --far 0.05%"
  [default-fdr-5]="--classes $top --fdr 5%"
  [default-all]=""
  [pair-far-1]="$match --far $pair=1%"
  [pair-fdr-2]="$match --fdr $pair=2%"
  [pair-far-0.05]="$match --far $pair=0.05%"
  [large-flows]="$match --large-flows 100kB"
  [published-far-0.4]="$match --far 0.4% --rule published"
  [published-far-0.05]="$match --far 0.05% --rule published"
  [published-fdr-5]="$match --fdr 5% --rule published"
)

# shellcheck disable=SC2016 # the variables are jq's
summary='def digits: . * 1000 | round / 1000;
  [.limits[] | (.seen // 0) / .limit] as $loads
  | "mean recall \(.mean_recall | digits), macro-F1 \(.macro_f1 | digits)"
  + if $loads == [] then "" else
      ", \($loads | map(select(. > 1)) | length) of \($loads | length) limits exceeded"
      + ", highest rate \($loads | max | digits) of its limit" end
  + if .large_flows then ", \(.large_flows.bytes_caught | digits) of bytes caught" else "" end'

# shellcheck disable=SC2016 # likewise
looks='$model[0] as {$kernel, $window} | map(select(.reason == "match") | .look == $window.length)
  | "  \($kernel) kernel, \(100 * (map(select(.)) | length) / ([length, 1] | max) | round)%"
  + " of named flows at the first look"'

# Status 3, a limit that cannot be certified or was broken, is a result here.
run_row() {
  local model=$work/$1.json arguments
  read -ra arguments <<<"${options[$1]?there is no row $1}"
  echo "$1"
  rm -f "$model"
  { command time -q -f '  trained in %e s, %U s of CPU, %M KiB at most' \
    "$flowsieve" train "$apps/june.csv" "${arguments[@]}" -o "$model" || (($? == 3)); } 2>&1 |
    grep -v '^Training\|^Wrote\|^Class \|^$\|  on  '
  [[ -f $model ]] || return 0
  { "$flowsieve" evaluate "$apps/july.csv" --model "$model" --format json 2>/dev/null || (($? == 3)); } |
    jq -r "\"  \" + ($summary)"
  "$flowsieve" classify "$apps/july.csv" --model "$model" --format json |
    jq -rs --slurpfile model "$model" "$looks"
}

mapfile -t rows < <(printf '%s\n' "${!options[@]}" | sort)
(($# > 0)) || set -- "${rows[@]}"
for row; do run_row "$row"; done
