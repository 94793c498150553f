#!/usr/bin/env bash
# Runs the cases of cases.sh on each NIC, and those without an IOMMU on the first.
# Usage: [PROGRAMS=FOLDER] tests/nics/run.sh [NIC...]
set -euo pipefail

(($# > 0)) || set -- e1000e virtio vmxnet3
boot=$(dirname "$0")/boot.sh
passed=0 failed=0

# count LABEL COMMAND...
count() {
  local line
  while IFS= read -r line; do
    case $line in
      ok:*) passed=$((passed + 1)) ;;
      FAILED:*) failed=$((failed + 1)) ;;
    esac
    echo "$1: $line"
  done < <("${@:2}" 2>&1 || echo "FAILED: a case failed, or they did not run to their end")
}

for nic in "$@"; do
  count "$nic" "$boot" "$nic" tests/nics/cases.sh with_iommu
done
count "$1 without an IOMMU" "$boot" --no-iommu "$1" tests/nics/cases.sh without_iommu

echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
