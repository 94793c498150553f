#!/usr/bin/env bash
# Rebuilds shipped.json from the lab's flows and the public captures whose licences allow it.
# docs/model-card.md explains the parts.
# Usage: models/pretrained/rebuild.sh FOLDER_OF_PROGRAMS
set -euo pipefail
export LC_ALL=C

classes=http,tls,quic,dns,ssh,smtp,imap,pop3,xmpp,sip,rtp,stun,bittorrent,openvpn,wireguard,ntp
features=data1,data2,data3,run2,run3,turns,alignment
features+=,largest,client_smallest,client_bytes,server_data_packets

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
  zcat "$here/../../tests/lab/flows.csv.gz" | not_left_out | awk -F, -v OFS=, -v wanted="$1" '
    NR == 1 { for (n = 1; n <= NF; n++) at[$n] = n; print; next }
    { scenario = $at["scenario"]; run = $at["run"]; peer = $at["label"] == "bittorrent" }
    { part = run % 2 ? "certify" : run % 6 == 4 ? "tune" : "fit" }

    # The mix that certifies has much quic, and less http and fewer rare protocols than the lab.
    scenario ~ "/ngtcp2_crowd/" { part = "certify" }
    scenario ~ "^http/|/client/server$" && run % 4 == 3 { part = "fit" }
    part != wanted { next }

    # The flows of one run fail together, so the first few are all the evidence that it gives.
    { bursty = scenario ~ "^(http|tls)/|/client/server$" }
    part == "certify" && bursty && ++flows[scenario, run] > 5 { next }
    part == "certify" && peer && $at["data6"] == "" && ++flows[scenario, run] > 2 { next }

    # An obfuscated attempt that ends early is a few random sizes, which teach no stage to fire.
    part != "certify" && peer && $at["data4"] == "" { $at["label"] = "unknown" }
    { print }'
}

# Over TCP these are rare and look like http. Without them their stages cost a TCP flow nothing.
udp_only() {
  sed -E 's/,(dns|sip),TCP,/,unknown,TCP,/'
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

# Peafowl's imap.cap is damaged, and Mercury's top 100 holds only the hellos of each flow.
captures_in() {
  find "${@/#/$captures/}" -type f ! -name imap.cap ! -name top_100_fingerprints.pcap |
    not_left_out | sort
}

lab_flows fit | udp_only >"$work/fit-lab.csv"
lab_flows tune | udp_only >"$work/tune-lab.csv"
lab_flows certify >"$work/certify-lab.csv"
{ captures_in iot post-quantum | sed -n '1~8p' && captures_in mercury peafowl; } |
  public_flows | udp_only >"$work/fit-public.csv"
captures_in iot post-quantum | sed -n '5~8p' | public_flows | udp_only >"$work/tune-public.csv"
captures_in iot post-quantum | sed '1~4d' | public_flows | few_repeats >"$work/certify-public.csv"

"$flowsieve" train "$work"/fit-{lab,public}.csv \
  --tune-on="$work"/tune-{lab,public}.csv --certify-on="$work"/certify-{lab,public}.csv \
  --classes "$classes" --far 0.5% --far tls:http=4% --fdr bittorrent=5% --full-windows \
  --window data --features "$features" --selection none --vectors-per-point 15 \
  -o "$here/shipped.json"
