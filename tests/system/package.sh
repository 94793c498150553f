#!/usr/bin/env bash
# Installs the package in a clean Debian tree, and runs its service there under real systemd. The
# container has a network of its own.
# Usage: tests/system/package.sh PACKAGE
set -euo pipefail

if ((EUID != 0)); then
  echo "SKIPPED: the package test needs root"
  exit 0
fi

tree=$(mktemp -d /var/tmp/flowsieve-tree.XXXXXX)
container=
clean_up() {
  if [[ -n $container ]]; then
    kill "$container" || true
    wait "$container" || true
  fi
  rm -rf --one-file-system "$tree" "$tree.log" "$tree.console"
}
trap clean_up EXIT

inside() { nsenter --target "$init" --all env -i PATH=/usr/sbin:/usr/bin bash -euo pipefail -c "$1"; }

# check WHAT SCRIPT runs the script inside until it succeeds, for half a minute at most.
check() {
  for _ in {1..150}; do
    if init=$(pgrep --parent "$container" --exact systemd) && inside "$2" >"$tree.log" 2>&1; then
      echo "ok: $1"
      return
    fi
    sleep 0.2
  done
  echo "FAILED: $1"
  tail "$tree.console" "$tree.log"
  inside 'journalctl --no-pager --lines 20 --unit "flowsieve*"'
  exit 1
}

quietly() { "$@" >"$tree.log" 2>&1 || { tail -n 30 "$tree.log" && exit 1; }; }

chmod 755 "$tree"
quietly debootstrap --variant=minbase --include=systemd,dbus,iproute2,iputils-ping,logrotate bookworm "$tree"
cp "$1" "$tree/tmp/flowsieve.deb"
quietly chroot "$tree" env DEBIAN_FRONTEND=noninteractive sh -c \
  'apt-get update && apt-get install -y --no-install-recommends /tmp/flowsieve.deb'

# With a private network nspawn leaves out /sys/module, and DPDK does not start without it.
systemd-nspawn --quiet --boot --directory "$tree" --register=no --keep-unit --console=pipe \
  --private-network --tmpfs=/sys/module --capability=CAP_BPF,CAP_IPC_LOCK \
  --system-call-filter=bpf </dev/null &>"$tree.console" &
container=$!

# shellcheck disable=SC2016 # the scripts expand inside
{
  check "systemd is up, and the service waits for the operator" \
    'systemctl is-active multi-user.target && ! systemctl is-active flowsieve'
  check "the unit starts" 'systemctl start flowsieve && flowsieve ctl status'
  check "no thread is root or keeps a capability" '
    status=$(cat /proc/"$(systemctl show -P MainPID flowsieve)"/task/*/status)
    [[ $(awk "/^(CapEff|CapPrm|CapAmb):/ { print \$2 }" <<<"$status" | sort -u) == 0000000000000000 ]]
    [[ $(awk "/^Uid:/ { print \$2 }" <<<"$status" | sort -u) == "$(id -u flowsieve)" ]]'
  check "it reloads" '
    sed -i s/observe/bypass/ /etc/flowsieve/flowsieve.json && systemctl reload flowsieve
    flowsieve ctl status | grep "\"mode\": *\"bypass\""'
  check "a bad configuration fails the reload and stops nothing" '
    echo "{\"tab\": []}" >/etc/flowsieve/flowsieve.json
    ! systemctl reload flowsieve && systemctl is-active flowsieve'

  inside '
    for side in 1 2; do
      ip netns add host$side
      ip link add wire$side type veth peer name eth0 netns host$side
      ip -n host$side address add 192.0.2.$side/24 dev eth0
      ip -n host$side link set eth0 up
    done
    echo "{\"bridge\": [\"wire1\", \"wire2\"], \"log\": \"/var/log/flowsieve/events.json\",
      \"audit\": {\"one_in\": 1, \"group\": \"flowsieve-audit\"}}" >/etc/flowsieve/flowsieve.json
    systemctl restart flowsieve' || true
  check "it bridges" '
    ip netns exec host1 ping -c 1 -W 1 192.0.2.2
    flowsieve ctl status | grep -E "\"forwarded\": *[1-9]"'
  connect='ip netns exec host1 bash -c "for n in 1 2 3 4 5 6; do echo \$n; sleep 0.02; done >/dev/udp/192.0.2.2/9" || true'
  check "it logs" "$connect; grep verdict /var/log/flowsieve/events.json"
  check "the audit's unit takes samples" \
    "systemctl start flowsieve-audit; $connect; flowsieve ctl status | grep -E '\"takers\": *1'"
  check "compare finds its OpenCV module" '
    { echo label,x; for n in {1..50}; do echo "a,$n"; echo "b,-$n"; done; } |
      flowsieve compare - --methods decision-tree | grep "decision-tree.*100"'
  inside 'logrotate --force /etc/logrotate.d/flowsieve'
  check "it logs on after a rotation" \
    "$connect; grep verdict /var/log/flowsieve/events.json && grep verdict /var/log/flowsieve/events.json.1"

  inside 'systemctl kill --kill-who=main --signal=STOP flowsieve'
  check "the watchdog replaces a frozen daemon" \
    '[[ $(systemctl show -P NRestarts flowsieve) == 1 ]] && systemctl is-active flowsieve'
  check "it stops cleanly, and the link stays up" '
    systemctl stop flowsieve
    [[ $(systemctl show -P Result flowsieve) == success ]]
    ip netns exec host1 ping -c 1 -W 1 192.0.2.2'
  check "the package can be purged" 'dpkg --purge flowsieve && [[ ! -e /etc/flowsieve ]]'
}
