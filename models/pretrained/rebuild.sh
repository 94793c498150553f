#!/usr/bin/env bash
# Rebuilds shipped.json from the lab's flows and the public captures whose licences allow it.
# docs/model-card.md explains the parts.
# Usage: models/pretrained/rebuild.sh FOLDER_OF_PROGRAMS [TRIAL_MODEL]
# A trial model is certified on spare runs of the training table, and leaves the fresh set unused.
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

# lab_flows PART [TABLE]. Whole runs go to a part, by their number. Some programs only tune, so that
# the kernels' widths suit long UDP flows that the fit has not seen.
lab_flows() {
  zcat "$here/../lab/${2:-flows}.csv.gz" | not_left_out | awk -F, -v wanted="$1" -v fresh="${2:-}" '
    NR == 1 { for (n = 1; n <= NF; n++) at[$n] = n; print; next }
    { scenario = $at["scenario"]; run = $at["run"]; label = $at["label"] }
    { part = run % 4 == 1 && label != "rtp" ? "tune" : "fit" }
    scenario ~ "^(rtp/(telephony|chromium_video|ffmpeg_other)|ipsec|game|srt|mosh)" { part = "tune" }
    scenario ~ "^quic/(chromium_habits/caddy|ngtcp2_stream)" { part = "tune" }
    fresh || run % 4 == 3 || scenario ~ "/ngtcp2_crowd/" { part = "certify" }
    part == wanted'
}

# Keeps a run's first few flows, so that no busy one outweighs the rest. An obfuscated attempt of
# BitTorrent that ends early is a few random sizes, which teach no stage to fire.
training_mix() {
  awk -F, '
    NR == 1 { for (n = 1; n <= NF; n++) at[$n] = n }
    { peer = $at["label"] == "bittorrent"; seen = ++flows[$at["src_ip"], $at["joined"]] }
    seen > (peer || $at["scenario"] ~ "/scripted_transfers/" ? 99 : 8) { next }
    !(peer && $at["proto"] == "TCP" && $at["data4"] == "")'
}

# The mix of traffic that the certificate speaks of: a few flows of each run, and one where its
# protocol is rare on real links.
certified_mix() {
  awk -F, -v classes="^(${classes//,/|})$" '
    NR == 1 { for (n = 1; n <= NF; n++) at[$n] = n }
    { scenario = $at["scenario"]; label = $at["label"]; client = $at["src_ip"] }
    label == "bittorrent" && $at["data6"] == "" && ++short[client] > 1 { next }
    { most = label == "rtp" ? 2 : label ~ classes ? 6 : 1 }
    $at["joined"] && scenario !~ "/scripted_transfers/" { most = 1 }
    ++flows[client, $at["joined"]] <= most || scenario ~ "/ngtcp2_crowd/"'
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

mapfile -t stages < <(grep -v '^#' "$here/stage-features.txt")
classes=$(IFS=, && echo "${stages[*]%=*}")
mapfile -t stages < <(printf '%s\n' "${stages[@]}" | grep '=')

lab_flows fit | training_mix | learnable >"$work/fit-lab.csv"
lab_flows tune | training_mix | learnable >"$work/tune-lab.csv"
if [[ -n ${2:-} ]]; then lab_flows certify; else lab_flows certify certificate; fi |
  certified_mix >"$work/certify.csv"

# The widths of the kernels are chosen on networks that the fit has not seen. But one capture's
# hundreds of unanswered QUIC hellos would choose that stage's alone. A quarter is left for scoring
# trials with `evaluate`.
hellos=quic-crypto-packets.pcap
{ captures_in iot post-quantum | sed -n '1~2p' && captures_in "mercury/$hellos"; } |
  public_flows | learnable | more_http >"$work/fit-public.csv"
{ captures_in iot post-quantum | sed -n '2~4p' && captures_in mercury peafowl; } |
  grep -v -F "$hellos" | public_flows | learnable | more_http >"$work/tune-public.csv"

# With looser limits, the smaller classes would reach for their last flows into protocols that
# nobody recorded.
limits=(--far={0.3%,{dns,stun}=0.2%,{http,tls,quic,rtp}=0.5%} --fdr=bittorrent=5%)

# These, with the stages' own, say which flows count as alike.
pool=default,shape,client_largest,smallest,spread,client_second,server_first,rejoinder,growth
pool+=,tls_marks,over_udp

"$flowsieve" train "$work"/fit-{lab,public}.csv --tune-on="$work"/tune-{lab,public}.csv \
  --certify-on="$work/certify.csv" "${limits[@]}" --packets 6,10 \
  --classes "$classes" --order "$classes" "${stages[@]/#/--stage-features=}" \
  --features "$pool" --vectors-per-point 15 -o "${2:-$here/shipped.json}"
