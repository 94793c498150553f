# shellcheck shell=bash
# Benchmarks of flowsieved. Those on interfaces need root, and use network namespaces of their own.

# shellcheck source=bench/measure.sh
source bench/measure.sh

ctl=("$flowsieve" ctl --socket "$work/control.sock")
testpmd=(dpdk-testpmd --no-pci --no-telemetry --no-huge --no-shconf --log-level '*:error' --lcores "0@0,1@$core")

# start_daemon CONFIGURATION [LAUNCHER...] sets `daemon` to its process id.
start_daemon() {
  echo "$1" >"$work/daemon.json"
  : >"$work/journal"
  "${@:2}" "$build/bin/flowsieved" --config "$work/daemon.json" --socket "$work/control.sock" \
    --metrics 127.0.0.1:0 2>"$work/journal" &
  daemon=$!
  until grep -q ready "$work/journal"; do
    kill -0 "$daemon" 2>/dev/null || { cat "$work/journal" >&2 && exit 1; }
    sleep 0.1
  done
}

stop() {
  kill "$1"
  wait "$1" || true
}

status() { "${ctl[@]}" status | jq "$1"; }

# Plays each capture from memory without end, on a queue of its own.
endless() { echo "net_pcap0$(printf ',rx_pcap=%s' "$@"),infinite_rx=1"; }

# daemon_rate CAPTURE... prints the millions of packets a second that a worker each forwards in all.
daemon_rate() {
  local before start
  start_daemon "$(jq -n --arg port "$(endless "$@")" --argjson n $# --argjson core "$core" '
    {bridge: [$port, "net_null0,no-rx=1"], workers: $n,
     dataplane: {idle: "poll", steering: "device", extra_buffers: (250000 * $n),
                 cpus: [$core - range($n)]}}')"
  sleep 0.5
  before=$(status .packets.forwarded) start=$EPOCHREALTIME
  sleep 1
  awk -v n="$(($(status .packets.forwarded) - before))" -v start="$start" -v end="$EPOCHREALTIME" \
    'BEGIN { print n / (end - start) / 1e6 }'
  stop "$daemon"
}

testpmd_rate() {
  timeout -s INT 4 "${testpmd[@]}" -m 1200 --vdev "$(endless "$1")" --vdev net_null0,no-rx=1 -- \
    --forward-mode io --no-flush-rx --no-mlockall --burst 64 --total-num-mbufs 270000 --stats-period 1 >"$work/testpmd" 2>&1 || true
  awk '/Rx-pps/ && $2 > 0 { rate = $2 } END { print rate / 1e6 }' "$work/testpmd"
}

bench_forwarding() {
  local headers rounds=${ROUNDS:-3}
  headers=$(once headers.pcap editcap -F pcap -s 96 "$(busy_link plain 20000)" -)
  alternate daemon_rate "$headers" -- testpmd_rate "$headers" | report "flowsieved / testpmd io, busy-link headers" Mpps
  alternate daemon_rate "$headers" "$headers" -- daemon_rate "$headers" | report "two workers / one" Mpps
}

bench_new_flows() {
  local rounds=${ROUNDS:-3}
  alternate daemon_rate "$(once new.pcap "$tools/made_link" new 35000)" -- \
    daemon_rate "$(once established.pcap "$tools/made_link" established 35000)" |
    report "only new flows / only established ones" Mpps
}

inside() { ip netns exec "flowsieve-$$-$1" "${@:2}"; }

# Hosts 1 and 2, each wired to host 0, for as long as the calling shell lives.
make_hosts() {
  local host
  trap 'for host in 0 1 2; do ip netns del "flowsieve-$$-$host"; done' EXIT
  for host in 0 1 2; do ip netns add "flowsieve-$$-$host"; done
  inside 0 ip link set lo up
  for host in 1 2; do
    inside 0 ip link add "wire$host" type veth peer name eth0 netns "flowsieve-$$-$host"
    inside 0 ip link set "wire$host" up
    inside "$host" sysctl -q net.ipv6.conf.eth0.disable_ipv6=1
    inside "$host" ip address add "192.0.2.$host/24" dev eth0
    inside "$host" ip link set eth0 up
  done
}

bridge_hosts() {
  start_daemon "$(jq -n --argjson core "$core" "{bridge: [\"wire1\", \"wire2\"], dataplane: {cpus: [\$core]}} * $1")" \
    ip netns exec "flowsieve-$$-0"
}

# Prints the median and the 99th percentile, in microseconds.
round_trips() {
  inside 1 ping -q -c 1 -w 10 192.0.2.2 >/dev/null
  inside 1 taskset -c 0 ping -c 2000 -i 0.001 192.0.2.2 | sed -n 's/.*time=\([0-9.]*\).*/\1/p' | sort -g |
    awk '{ v[NR] = 1000 * $1 } END { print v[int(NR / 2)], v[int(NR * 0.99)] }'
}

daemon_round_trips() (
  make_hosts
  bridge_hosts "{dataplane: {idle: \"$1\"}}"
  round_trips
  stop "$daemon"
)

testpmd_round_trips() (
  make_hosts
  ip netns exec "flowsieve-$$-0" "${testpmd[@]}" -m 512 --vdev net_af_xdp0,iface=wire1 --vdev net_af_xdp1,iface=wire2 -- \
    --forward-mode io --total-num-mbufs 32768 --stats-period 100 >"$work/testpmd" 2>&1 &
  round_trips
  stop $!
)

needs_root() { ((EUID == 0)) || { echo "skipped: needs root" && false; }; }

bench_latency() {
  needs_root || return 0
  local idle
  for idle in poll sleep; do
    alternate daemon_round_trips $idle -- testpmd_round_trips >"$work/trips"
    cut -d' ' -f1,3 "$work/trips" | report "flowsieved ($idle) / testpmd, median round trip" us
    cut -d' ' -f2,4 "$work/trips" | report "  99th percentile" us
  done
}

wall_milliseconds() {
  local core=0-$core
  printf '%-52s %22.1f ms\n' "$1" "$(milliseconds "${@:2}")"
}

# Asks much of a daemon that holds a million flows, while they go on sending.
bench_control() (
  needs_root || return 0
  local flows replay
  flows=$(once datagrams.pcap "$tools/made_link" datagrams 1000000)
  replay=(ip netns exec "flowsieve-$$-1" tcpreplay --quiet --preload-pcap --intf1 eth0 --pps 100000 --pps-multi 100 --timer nano "$flows")
  make_hosts
  bridge_hosts '{flows: {capacity: 1100000, pending: 1100000}}'
  "${replay[@]}" >/dev/null
  "${replay[@]}" >/dev/null &
  sleep 1
  wall_milliseconds "reload, $(status .flows.active) flows" "${ctl[@]}" reload
  wall_milliseconds "scrape" ip netns exec "flowsieve-$$-0" curl -sf --noproxy '*' "$(grep -o 'http://\S*' "$work/journal")"
  wall_milliseconds "ctl flows, all of them" "${ctl[@]}" flows
  wait $!
  echo "of 2000000 packets sent, $(status .packets.forwarded) were forwarded"
  stop "$daemon"
)

bench_suspension() { "$tools/suspension_bench"; }

bench_sampling() { "$tools/sampling_cost" "$(busy_link)"; }
