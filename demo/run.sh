#!/usr/bin/env bash
# Sends the sample capture through flowsieved's DPDK workers and shows what they made of it.
# Usage: demo/run.sh FOLDER_OF_PROGRAMS
set -euo pipefail

bin=$1
sample=$(dirname "$0")/sample.pcap.gz
log=$(mktemp)
trap 'rm -f "$log"' EXIT

echo "\$ flowsieved --read $sample --workers 2 --log events.json"
"$bin/flowsieved" --read "$sample" --workers 2 --log "$log"

jq --slurp --raw-output '
  def left($width): tostring | . + " " * ([$width - length, 1] | max);
  def endpoint($ip; $port): if $ip | contains(":") then "[\($ip)]:\($port)" else "\($ip):\($port)" end;
  def row: (.[0] | left(7)) + (.[1] | left(26)) + (.[2] | left(26)) + (.[3] | left(9)) + .[4];
  map(select(.event_type == "flow")) | sort_by(.flow.start)
  | "", (["PROTO", "CLIENT", "SERVER", "PACKETS", "CLASS"] | row),
    (.[] | [.proto, endpoint(.src_ip; .src_port), endpoint(.dest_ip; .dest_port),
            .flow.pkts_toserver + .flow.pkts_toclient,
            .class + (if .reason == "match" then "" else " (\(.reason))" end)] | row),
    "", "\(length) flows: " + (group_by(.class) | sort_by(-length)
                               | map("\(length) \(.[0].class)") | join(", "))
' "$log"

cat <<EOF
Each was named from the sizes and directions of its first packets: no port, address or payload.

Next, on your own traffic:
  $bin/flowsieve classify CAPTURE
  sudo $bin/flowsieved --tap INTERFACE
  sudo $bin/flowsieve ctl watch
EOF
