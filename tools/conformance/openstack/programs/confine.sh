#!/bin/sh
# Runs a program of a libvirt host with a /dev, /proc, /sys and /var of its own: FOLDER NAME PROGRAM...
# libvirt then finds no KVM and no cgroups, and leaves nothing on this machine.
set -eu
if [ "$1" != --unshared ]; then
    exec unshare --mount --propagation private --uts sh "$0" --unshared "$@"
fi
folder=$2
hostname "$3"
shift 3

devices=$(mktemp -d "$folder/dev.XXXXXX")
mount -t tmpfs tmpfs "$devices"
mkdir "$devices/net" "$devices/pts" "$devices/shm"
for name in null zero full random urandom net/tun; do
    touch "$devices/$name"
    mount --bind "/dev/$name" "$devices/$name"
done
mount -t devpts -o newinstance,ptmxmode=666 devpts "$devices/pts"
ln -s pts/ptmx "$devices/ptmx"
ln -s /proc/self/fd "$devices/fd"
mount --rbind "$devices" /dev

mount -t proc proc /proc
umount --lazy /sys
mount -t sysfs -o ro sysfs /sys
mount --bind "$folder/var" /var
for name in libvirt passwd group; do
    mount --bind "$folder/etc/$name" "/etc/$name"
done
exec "$@"
