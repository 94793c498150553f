#!/usr/bin/env bash
# Runs flowsieve and each peer alternately, and prints the median, least and greatest of each and of
# their ratio. A benchmark is a function named bench_NAME in one of the files below.
# Usage: bench/run.sh BUILD_FOLDER [NAME...]
set -euo pipefail
export LC_ALL=C

build=$1
shift
# shellcheck source=bench/offline.sh
source bench/offline.sh
# shellcheck source=bench/daemon.sh
source bench/daemon.sh

mapfile -t all < <(compgen -A function bench_ | sed 's/^bench_//')
(($# > 0)) || set -- "${all[@]}"
for name; do
  if [[ " ${all[*]} " != *" $name "* ]]; then
    echo "There is no benchmark $name, only: ${all[*]}" >&2
    exit 2
  fi
  echo "== $name"
  "bench_$name"
done
