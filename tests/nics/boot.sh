#!/usr/bin/env bash
# Boots the machine that image.sh made, runs a command in it as root, and exits with its status.
# The command starts in this checkout, which is read-only there. Changes to the disk are forgotten.
#
# Four NICs are wired in pairs, and to nothing else. The inner two are of the kind that NIC names:
#   enp0s16 --- enp0s17 (0000:00:11.0)    enp0s18 (0000:00:12.0) --- enp0s19
#
# Usage: [PROGRAMS=FOLDER] tests/nics/boot.sh [--no-iommu] e1000e|virtio|vmxnet3 COMMAND...
# The flowsieve and flowsieved in FOLDER replace the package's.
set -euo pipefail

checkout=$(readlink -f "$(dirname "$0")/../..")
guest=$checkout/build/guest
virtio='virtio-net-pci,disable-legacy=on,iommu_platform=on'

iommu=(-device 'intel-iommu,intremap=on,aw-bits=48')
if [[ ${1:-} == --no-iommu ]]; then
  iommu=()
  shift
fi
case ${1:-} in
  e1000e | vmxnet3) nic=$1 ;;
  virtio) nic=$virtio ;;
  *) echo "Unknown NIC '${1:-}': choose e1000e, virtio or vmxnet3" >&2 && exit 2 ;;
esac
shift

nics=()
place=0
for device in "$virtio" "$nic" "$nic" "$virtio"; do
  nics+=(-netdev "hubport,id=plug$place,hubid=$((place / 2))"
    -device "$device,netdev=plug$place,addr=1$place,romfile=")
  place=$((place + 1))
done

exchange=$(mktemp -d)
trap 'rm -rf "$exchange"' EXIT
mkdir "$exchange/programs"
[[ -z ${PROGRAMS:-} ]] || cp "$PROGRAMS"/{flowsieve,flowsieved} "$exchange/programs"
cat >"$exchange/command" <<END
exec &>/dev/ttyS1
stty -F /dev/ttyS1 -opost
export SYSTEMD_PAGER=
cp -r /mnt/programs/. /usr/bin &&
  mount --mkdir -t 9p -o ro,trans=virtio,cache=loose checkout ${checkout@Q} &&
  cd ${checkout@Q} && udevadm settle && ${*@Q}
echo \$? >/mnt/status
END

kernel_options=(
  root=/dev/vda rw console=ttyS0 quiet panic=-1 intel_iommu=on iommu=pt no_timer_check
  mitigations=off 'systemd.run="/bin/bash /mnt/command"'
  systemd.run_{success,failure}_action=poweroff-immediate
)
# The emulator's own output is noise, so the command's takes descriptor 3.
timeout --foreground --kill-after 10 30m qemu-system-x86_64 -nodefaults -display none -no-reboot \
  -accel tcg -machine q35,kernel-irqchip=split -cpu max -smp 2 -m 3G "${iommu[@]}" "${nics[@]}" \
  -kernel "$guest/vmlinuz" -initrd "$guest/initrd.img" -append "${kernel_options[*]}" \
  -drive "file=$guest/disk.img,format=raw,if=virtio,snapshot=on" \
  -virtfs "local,path=$checkout,mount_tag=checkout,security_model=none,readonly=on" \
  -virtfs "local,path=$exchange,mount_tag=exchange,security_model=none" \
  -serial "file:$exchange/console" -serial file:/dev/fd/3 \
  3>&1 </dev/null &>"$exchange/emulator" | cat || true

if [[ ! -s $exchange/status ]]; then
  echo "The machine stopped before its command ended" >&2
  tail -n 40 "$exchange"/{emulator,console} >&2
  exit 1
fi
exit "$(<"$exchange/status")"
