#!/usr/bin/env bash
# Usage: soft_dirty.sh [SWEEPS]
# Runs guest.sh under Debian's kernel, which has soft-dirty bits, in an emulated machine with no
# network. The kernel's package is unpacked in the build folder, not installed. Run make check first.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

sweeps=${1-1000}
[[ $# -le 1 && $sweeps =~ ^[1-9][0-9]*$ ]] || die 'the only argument is a number of sweeps'
for tool in qemu-system-x86_64 busybox cpio apt-get dpkg-deb; do
    command -v "$tool" >/dev/null || die "$tool is missing: see tests/packages-slow.txt"
done
library=$build_dir/lib/minesweeper.so
programs=("$build_dir"/tests/preload/{moving,roots,quarantine,shortcuts} "$build_dir"/tests/operate/subject)
for file in "$library" "${programs[@]}"; do
    [[ -e $file ]] || die "$file is missing: run make check"
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
kernel=$build_dir/vm/vmlinuz

fetch_kernel() {
    local package
    package=$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p') ||
        true
    [[ -n $package ]] || die 'apt does not know linux-image-amd64: this needs Debian and apt-get update'
    (cd "$work" && quietly apt-get download "$package")
    dpkg-deb --fsys-tarfile "$work"/*.deb | tar -x -C "$work" --wildcards './boot/vmlinuz-*'
    mkdir -p "$(dirname "$kernel")"
    mv "$work"/boot/vmlinuz-* "$kernel"
}

# Copies a file into a folder of the guest, and its libraries to the paths that they have here.
add_to_guest() {
    local needed
    install -D "$1" "$work/root/$2/$(basename "$1")"
    { ldd "$1" 2>/dev/null || true; } | sed -n 's|^[^/]*\(/.*\) (0x.*|\1|p' | while read -r needed; do
        install -D "$needed" "$work/root$needed"
        # For a bundled jemalloc, whose path is relative to the build folder.
        install -D "$needed" "$work/root/usr/lib/$(basename "$needed")"
    done
}

[[ -e $kernel ]] || fetch_kernel
add_to_guest "$library" tests
for program in "${programs[@]}"; do add_to_guest "$program" tests; done
add_to_guest "$(command -v busybox)" bin
install "$project_root/tests/vm/guest.sh" "$work/root/init"
ln -s busybox "$work/root/bin/sh"
(cd "$work/root" && find . | cpio --quiet -o -H newc) >"$work/initramfs"

# The kernel passes SWEEPS to init. A panic ends qemu.
timeout --foreground 900 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1G -nodefaults -nic none \
    -display none -serial stdio -no-reboot -kernel "$kernel" -initrd "$work/initramfs" \
    -append "console=ttyS0 quiet panic=-1 SWEEPS=$sweeps" </dev/null | sed -u '/^guest: [0-9]* failed/q' |
    tee "$work/console" || true
grep -q '^guest: 0 failed' "$work/console" || die 'the guest failed, or did not finish'
