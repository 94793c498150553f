#!/usr/bin/env bash
# Rebuilds shipped.json from the lab's flows and the public captures whose licences allow it.
# docs/model-card.md explains the parts.
# Usage: models/pretrained/rebuild.sh FOLDER_OF_PROGRAMS
set -euo pipefail
export LC_ALL=C

flowsieve=$1/flowsieve
here=$(dirname "$0")
captures=${FLOWSIEVE_DATA:-../shared/data}/captures
if [[ ! -d $captures/iot ]]; then
  echo "No captures in $captures: set FLOWSIEVE_DATA, as docs/model-card.md describes" >&2
  exit 1
fi
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

not_left_out() {
  grep -v -F -f "$here/left-out.txt"
}

# lab_flows PART. Whole runs go to a part, by their number.
lab_flows() {
  zcat "$here/../lab/flows.csv.gz" | not_left_out | awk -F, -v OFS=, -v wanted="$1" '
    NR == 1 { for (n = 1; n <= NF; n++) at[$n] = n; print; next }
    { scenario = $at["scenario"]; run = $at["run"]; peer = $at["label"] == "bittorrent" }
    { crowd = scenario ~ "/ngtcp2_crowd/"; seen = ++flows[scenario, run] }
    { part = run % 2 || crowd ? "certify" : run % 6 == 4 ? "tune" : "fit" }
    part != wanted { next }

    # The flows of a run fail together. So the first few are all the evidence that it gives, and it
    # gets an hour of its own, by which the trainer tells bursts apart.
    seen == 1 { hour[scenario, run] = ++runs }
    { $at["start"] = 3600 * hour[scenario, run] }
    { rare = scenario ~ "/client/server$" }
    seen > (part != "certify" ? 6 : rare ? 2 : 5) && !crowd && !peer { next }
    part == "certify" && peer && $at["data6"] == "" && ++short[scenario, run] > 2 { next }

    # An obfuscated attempt that ends early is a few random sizes, which teach no stage to fire.
    part != "certify" && peer && $at["proto"] == "TCP" && $at["data4"] == "" { next }
    { print }'
}

# What no stage should learn to name. Over TCP, dns and sip are rare and look like http. A request
# of theirs that gets no answer looks like any stray datagram.
learnable() {
  awk -F, -v OFS=, '
    NR == 1 { for (n = 1; n <= NF; n++) at[$n] = n }
    { answered = 0; for (n = 1; n <= 6; n++) answered += $at["data" n] ~ /^-/ }
    $at["label"] ~ /^(dns|sip)$/ && $at["proto"] == "TCP" { $at["label"] = "unknown" }
    $at["label"] ~ /^(dns|sip)$/ && !answered { next }
    { print }'
}

# Labels the captures named on standard input. Some share flows, which count once. Labels in doubt
# are dropped: those that libndpi missed on a class's own port, and tls that follows a greeting.
public_flows() {
  xargs -d '\n' "$flowsieve" extract --label dpi | awk -F, '
    NR == 1 { for (n = 1; n <= NF; n++) at[$n] = n }
    { label = $at["label"] }
    seen[$at["start"], $at["community_id"]]++ { next }
    label == "unknown" && $at["dest_port"] ~ /^(80|143|443|443[04]|1194|3478|6881)$/ { next }
    label == "tls" && $at["data1"] < 0 { next }
    { print }'
}

# A device repeats itself at each set-up, which is no new evidence. The sizes are the last columns.
few_repeats() {
  awk -F, '++repeats[$(NF - 9), $(NF - 8), $(NF - 7), $(NF - 6)] <= 3'
}

# The lab's http is far more varied than a real network's, and would drown it. The trainer keeps the
# square root of a flow's repeats, so this doubles the weight.
more_http() {
  sed '/,http,TCP,/{p;p;p}'
}

# Peafowl's imap.cap is damaged, and Mercury's top 100 holds only the hellos of each flow.
captures_in() {
  find "${@/#/$captures/}" -type f ! -name imap.cap ! -name top_100_fingerprints.pcap |
    not_left_out | sort
}

lab_flows fit | learnable >"$work/fit-lab.csv"
lab_flows tune | learnable >"$work/tune-lab.csv"
lab_flows certify >"$work/certify-lab.csv"

# The widths of the kernels are chosen on networks that the fit has not seen. But one capture's
# hundreds of unanswered QUIC hellos would choose that stage's alone.
hellos=quic-crypto-packets.pcap
{ captures_in iot post-quantum | sed -n '1~4p' && captures_in "mercury/$hellos"; } |
  public_flows | learnable | more_http >"$work/fit-public.csv"
{ captures_in iot post-quantum | sed -n '3~4p' && captures_in mercury peafowl; } |
  grep -v -F "$hellos" | public_flows | learnable | more_http >"$work/tune-public.csv"
captures_in iot post-quantum | sed '1~2d' | public_flows | few_repeats >"$work/certify-public.csv"

mapfile -t stages < <(grep -v '^#' "$here/stage-features.txt")
classes=$(IFS=, && echo "${stages[*]%=*}")

# Given 0.5%, the smaller classes would reach for their last flows into protocols that nobody
# recorded.
limits=(--far={0.3%,{http,tls,quic}=0.5%} --fdr=bittorrent=5%)

"$flowsieve" train "$work"/fit-{lab,public}.csv \
  --tune-on="$work"/tune-{lab,public}.csv --certify-on="$work"/certify-{lab,public}.csv \
  "${limits[@]}" --window data \
  --classes "$classes" --order "$classes" "${stages[@]/#/--stage-features=}" \
  --vectors-per-point 15 -o "$here/shipped.json"
