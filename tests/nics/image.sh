#!/usr/bin/env bash
# Makes the disk of the test machine in build/guest: Debian 12 with its own kernel, our package and
# what that recommends. A later call keeps what an earlier one installed. It needs root.
# Usage: tests/nics/image.sh PACKAGE [DEBIAN_PACKAGE...]
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

guest=$(dirname "$(readlink -f "$0")")/../../build/guest
tree=$guest/tree
packages=(
  linux-image-amd64 tiny-initramfs systemd-sysv udev driverctl
  curl iproute2 iputils-ping jq nftables nginx-light openssl "${@:2}"
)

quietly() { "$@" &>"$guest/image.log" || { tail -n 30 "$guest/image.log" >&2 && exit 1; }; }
inside() { quietly chroot "$tree" env DEBIAN_FRONTEND=noninteractive LC_ALL=C "$@"; }

mkdir -p "$guest"
if [[ ! -d $tree ]]; then
  rm -rf --one-file-system "$tree.partial"
  quietly debootstrap --variant=minbase bookworm "$tree.partial"
  mv "$tree.partial" "$tree"
fi

mkdir -p "$tree/etc/tiny-initramfs"
echo 'AUTO_MODULES=no MICROCODE=no INCLUDE_MODULES=virtio_pci,virtio_blk,crc32c_generic,ext4,9pnet_virtio,9p' \
  >"$tree/etc/tiny-initramfs/tiny-initramfs.conf"
printf '%s\n' '/dev/vda / ext4 rw 0 0' 'exchange /mnt 9p trans=virtio 0 0' >"$tree/etc/fstab"
echo guest >"$tree/etc/hostname"
echo force-unsafe-io >"$tree/etc/dpkg/dpkg.cfg.d/no-sync"
# Debian starts each server that it installs, unless this script refuses.
install /dev/stdin "$tree/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'

cp "$1" "$tree/root/flowsieve.deb"
inside apt-get update
inside apt-get install --yes --no-install-recommends "${packages[@]}"
inside apt-get install --yes --reinstall /root/flowsieve.deb
inside apt-get clean

install --mode 644 "$tree/vmlinuz" "$tree/initrd.img" "$guest"
rm -f "$guest/disk.img"
quietly mkfs.ext4 -O ^has_journal -d "$tree" "$guest/disk.img" 4G
