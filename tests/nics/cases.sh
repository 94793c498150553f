#!/usr/bin/env bash
# Runs inside the machine of boot.sh. A client and a server have the outer NICs, and the daemon
# bridges the inner two. Each case prints a line that starts with "ok:" or "FAILED:".
# Usage: tests/nics/cases.sh with_iommu|without_iommu, or another of its functions
set -euo pipefail

[[ -f /mnt/command ]] || { echo "This rebinds NICs, so run it only through boot.sh" >&2 && exit 2; }
mkdir /run/cases
cd /run/cases

pci=(0000:00:11.0 0000:00:12.0)
ports=(enp0s17 enp0s18)
server=192.0.2.2
size=2000000
patience=60 # seconds, for any one wait

on() { ip netns exec "$@"; }
fail() { echo "$*" && return 1; }
expect_in() { grep -q -e "$2" "$1" || fail "expected '$2' in $1"; }

eventually() {
  local deadline=$((SECONDS + patience))
  until "$@" >attempt 2>&1; do
    ((SECONDS < deadline)) || fail "timed out: $*: $(tail -n 3 attempt)"
    sleep 0.2
  done
}

set_up_hosts() {
  local host nic address
  while read -r host nic address; do
    ip netns add "$host"
    ip link set "$nic" netns "$host" name eth0 mtu 9000 up
    ip -n "$host" -batch - <<END
address add 192.0.2.$address/24 dev eth0 noprefixroute
route add 192.0.2.0/24 dev eth0 mtu 1500
address add 198.51.100.$address/24 dev eth0
link add link eth0 name tagged up type vlan id 7
address add 203.0.113.$address/24 dev tagged
END
  done <<<$'client enp0s16 1\nserver enp0s19 2'

  on client nft -f - <<END
table ip received {
  counter marked {}
  chain input { type filter hook input priority 0; tcp sport 443 ip dscp af41 counter name marked; }
}
END
  head -c "$size" /dev/urandom >original
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=server \
    -addext "subjectAltName=IP:$server" -keyout key.pem -out certificate.pem 2>/dev/null
  echo "events {} http { server { listen 443 ssl; root $PWD;
    ssl_certificate certificate.pem; ssl_certificate_key key.pem; } }" >nginx.conf
  on server nginx -c "$PWD/nginx.conf"
}

bind_to() {
  for address in "${pci[@]}"; do driverctl set-override "$address" "$1"; done
  udevadm settle
  ports=("${pci[@]}")
}

huge_pages() { echo "$1" >/proc/sys/vm/nr_hugepages; }

# configure [KEYS], in jq's notation
configure() {
  jq -n --args '{bridge: $ARGS.positional, log: "/var/log/flowsieve/events.json",
    policy: {mode: "enforce", classes: {tls: {action: "mark", dscp: "AF41"}}}}'" + {${1:-}}" \
    "${ports[@]}" >/etc/flowsieve/flowsieve.json
  mkdir -p /var/log/flowsieve
  rm -f /var/log/flowsieve/events.json
  : >messages
}

start() {
  configure "$@"
  flowsieved --config /etc/flowsieve/flowsieve.json 2>messages &
  daemon=$!
}

ended() { [[ ! -e /proc/$daemon ]]; }

expect_exit() {
  local status=0
  eventually ended
  wait "$daemon" || status=$?
  daemon=
  ((status == $1)) || fail "the daemon exited with $status, not $1"
}

stop() {
  kill -TERM "$daemon"
  expect_exit 0
}

ready_or_ended() { grep -q ready: messages || ended; }
ping_across() { on client ping -c 1 -W 1 "$@"; }

await_link() {
  eventually ready_or_ended
  expect_in messages ready:
  eventually ping_across "$server"
}

# A frame that carries this many bytes of IP.
send_whole() { ping_across -M "do" -s $(($1 - 28)) "$2"; }

download() {
  local marked
  on client nft reset counters >/dev/null
  on client curl --silent --show-error --max-time "$patience" --cacert certificate.pem \
    --output copy "https://$server/original"
  [[ $(sha256sum <copy) == "$(sha256sum <original)" ]] || fail "the download is damaged"
  # The handshake passes before the verdict, and headers more than make up for it.
  marked=$(on client nft --json list counters | jq '.nftables[].counter.bytes // empty')
  ((marked >= size)) || fail "$marked bytes arrived marked, of a download of $size"
  eventually expect_in /var/log/flowsieve/events.json '"dest_port":443.*"class":"tls"'
}

bridges() {
  start "$@"
  await_link
  download
  stop
}

bridges_as_a_service() {
  configure
  systemctl start flowsieve
  eventually ping_across "$server"
  download
  systemctl stop flowsieve
  [[ $(systemctl show -P Result -P ExecMainStatus flowsieve) == $'success\n0' ]] ||
    fail "the service did not exit with 0"
}

thrice() { for _ in 1 2 3; do "$@"; done; }

# refuses MESSAGE [KEYS]
refuses() {
  start "${@:2}"
  expect_exit 1
  expect_in messages "$1"
}

reports_jumbo_frames() {
  ! send_whole 9000 198.51.100.2 && expect_in messages dataplane.mtu
}

carries_what_fits_a_buffer() {
  start
  await_link
  eventually send_whole 2000 203.0.113.2
  eventually reports_jumbo_frames
  flowsieve ctl status | jq --exit-status '.packets.dropped | .driver + .transmit > 0'
  stop
}

carries_jumbo_frames() {
  start 'dataplane: {mtu: 9000}'
  await_link
  eventually send_whole 9000 198.51.100.2
  stop
}

falls_back_to_ordinary_pages() {
  bridges 'workers: 1'
  expect_in messages 'so they use ordinary pages'
}

# With infinite_rx, net_pcap takes a buffer for each frame of its capture.
refuses_a_driver_that_takes_most_buffers() {
  {
    printf '\xd4\xc3\xb2\xa1\2\0\4\0\0\0\0\0\0\0\0\0\xff\xff\0\0\1\0\0\0'
    printf '\0\0\0\0\0\0\0\0\x3c\0\0\0\x3c\0\0\0%60d' {1..5000}
  } >many.pcap
  refuses 'raise dataplane.extra_buffers' \
    'bridge: ["net_pcap0,rx_pcap=many.pcap,infinite_rx=1", "net_null0"]'
}

service_asks_for_the_drop_in() {
  configure
  if systemctl start flowsieve; then fail "the service started"; fi
  systemctl stop flowsieve
  journalctl --sync
  journalctl --unit flowsieve >messages
  expect_in messages no-iommu.conf
}

clean_up() {
  if [[ -n ${daemon:-} ]]; then
    kill -KILL "$daemon"
    wait "$daemon"
  elif systemctl is-active --quiet flowsieve || systemctl is-failed --quiet flowsieve; then
    journalctl --unit flowsieve --lines 15
    systemctl stop flowsieve
  fi
  cat messages
}

# check WHAT COMMAND...
check() {
  local began=$SECONDS status
  set +e # a test of the subshell's status would turn off -e inside it
  (
    set -e
    trap 'set +e; clean_up' EXIT
    "${@:2}"
    trap - EXIT
  ) >details 2>&1
  status=$?
  set -e
  if ((status == 0)); then
    echo "ok: $1 ($((SECONDS - began)) s)"
  else
    echo "FAILED: $1"
    sed 's/^/    /' details
    failures=$((failures + 1))
  fi
}

# Both set the machine up as docs/nics.md says.
with_iommu() {
  check "by interface name" thrice bridges
  echo 'SUBSYSTEM=="vfio", GROUP="flowsieve", MODE="0660"' >/etc/udev/rules.d/90-flowsieve.rules
  udevadm control --reload
  bind_to vfio-pci
  check "ordinary pages, 1 worker" thrice bridges
  check "ordinary pages, 2 workers" thrice bridges 'workers: 2'
  huge_pages 8
  check "too few huge pages" falls_back_to_ordinary_pages
  huge_pages 256
  check "huge pages, 1 worker" thrice bridges
  check "huge pages, 2 workers" thrice bridges 'workers: 2'
  check "huge pages, 3 workers" bridges 'workers: 3'
  check "the package's service" thrice bridges_as_a_service
  check "a tagged frame of 2,000 bytes passes, and a longer one is counted" carries_what_fits_a_buffer
  # QEMU's vmxnet3 gives DPDK's driver one buffer a frame at most.
  [[ -d /sys/module/vmxnet3 ]] || check "jumbo frames pass with an MTU of 9,000" carries_jumbo_frames
  check "a start that fails at the second port" \
    refuses "too few huge pages .* ${pci[1]}" \
    'dataplane: {extra_buffers: 40000, eal: "--socket-limit=160"}'
  check "a driver that takes most buffers" refuses_a_driver_that_takes_most_buffers
}

without_iommu() {
  bind_to uio_pci_generic
  check "it asks for huge pages" refuses 'without an IOMMU .* huge pages'
  huge_pages 256
  check "the service asks for its drop-in" service_asks_for_the_drop_in
  mkdir -p /etc/systemd/system/flowsieve.service.d
  ln -s /usr/share/flowsieve/no-iommu.conf /etc/systemd/system/flowsieve.service.d/
  systemctl daemon-reload
  check "the package's service with its drop-in" bridges_as_a_service
}

failures=0
set_up_hosts
"$@"
((failures == 0))
