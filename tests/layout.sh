#!/usr/bin/env bash
# Fails on an include against the direction of the folders, which CMakeLists.txt lists lowest first.
# Usage: tests/layout.sh [TREE]
set -euo pipefail
shopt -s globstar nullglob
cd "${1:-$(dirname "$0")/..}"

order="core core/packet core/flow core/features core/policy core/pipeline
$(sed -En 's/^add_subdirectory\(((io|models|daemon|cli).*)\)$/\1/p' CMakeLists.txt)"

awk -v order="$order" '
  function folder(path) { sub(/\/[^\/]*$/, "", path); return path }
  function top(path) { sub(/\/.*/, "", path); return path }
  function refuse(why) { print FILENAME ":" FNR ": " why; failed = 1 }

  BEGIN { for (i = split(order, folders); i > 0; i--) rank[folders[i]] = i }
  FNR == 1 { from = folder(FILENAME); if (!(from in rank)) refuse(from " is not in CMakeLists.txt") }
  !/^ *# *include/ || !(from in rank) { next }
  {
    match($0, /[<"][^>"]*/)
    header = substr($0, RSTART + 1, RLENGTH - 1)
    to = folder(header)
  }
  /"/ && !(to in rank) { refuse("name a header of the product by its path from the root") }
  (to in rank) && rank[to] > rank[from] { refuse(from " may not include " to ", which comes after it") }
  top(from) == "cli" && top(to) == "daemon" { refuse("neither program may include the other") }
  header ~ /^rte_/ && from !~ /^daemon\/dataplane/ { refuse("only the dataplane may include DPDK") }
  top(from) == "core" && header ~ /^(nlohmann|boost\/asio|.stream$|cstdio|unistd)/ {
    refuse("core has no JSON and no I/O")
  }
  END { exit failed }
' {core,io,models,daemon,cli}/**/*.{h,c,cpp}
