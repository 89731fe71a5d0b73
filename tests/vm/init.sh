#!/bin/busybox sh
# shellcheck shell=dash
# Process 1 of every guest. It prepares the machine, and hands over to run_job.sh or to systemd.
[ $$ = 1 ] || {
    echo 'init.sh: only a guest can run this' >&2
    exit 1
}
set -e
export PATH=/usr/sbin:/usr/bin:/bin
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
# shellcheck source=/dev/null
. /guest/settings
# A small kernel has no driver for the clock.
[ "$(date +%s)" -ge "$HOST_TIME" ] || date -s "@$HOST_TIME" >/dev/null
for module in /modules/*.ko; do
    case $module in
    *'*'*) ;;
    *-brd.ko) insmod "$module" rd_nr=1 rd_size=65536 ;;
    *) insmod "$module" ;;
    esac
done
[ -n "$ROOT" ] || exec sh /guest/run_job.sh

mkdir /new /project
mount -t ext4 -o noinit_itable /dev/vda /new
mount -t ext4 -o noinit_itable /dev/vdb /project
if [ -n "$SWAP" ]; then
    mkswap /dev/vdc >/dev/null
    swapon /dev/vdc
fi
cp -a /guest /new
[ ! -d /project/overlay ] || cp -a /project/overlay/. /new
# The project's folders keep the paths that they have on the host.
while IFS= read -r folder; do
    mkdir -p "/new$folder"
    mount --bind "/project/folders$folder" "/new$folder"
done </guest/folders
for folder in proc sys dev; do mount --move /$folder /new/$folder; done
[ -z "$SYSTEMD" ] || exec switch_root /new /sbin/init

mkdir -p /new/dev/shm /new/dev/pts /new/dev/mqueue /new/mnt
mount -t tmpfs shm /new/dev/shm
mount -t devpts pts /new/dev/pts
mount -t mqueue mqueue /new/dev/mqueue
mount -t cgroup2 groups /new/sys/fs/cgroup
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr
ip link set lo up
exec switch_root /new /bin/sh /guest/run_job.sh
