#!/usr/bin/env bash
# Rebuilds shipped.json from the public captures whose licences allow it.
# Usage: models/pretrained/rebuild.sh FOLDER_OF_PROGRAMS
set -euo pipefail
shopt -s extglob

captures=${FLOWSIEVE_DATA:-../shared/data}/captures
# Peafowl's imap.cap is damaged.
"$1/flowsieve" train "$captures"/{iot,mercury,post-quantum} "$captures"/peafowl/!(imap.cap) \
  --classes http,tls,quic,dns --selection smooth -o "$(dirname "$0")/shipped.json"
