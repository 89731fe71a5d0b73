# shellcheck shell=bash
# Builds and boots an emulated machine with Debian's kernel and no network. The kernel's package is
# unpacked in the build folder, not installed. MINESWEEPER_LIBRARY names another library to test.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

library=${MINESWEEPER_LIBRARY:-$build_dir/lib/minesweeper.so}
kernel=$build_dir/vm/vmlinuz
ram_disk_module=$build_dir/vm/brd.ko
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fetch_kernel() {
    local package
    package=$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p') ||
        true
    [[ -n $package ]] || die 'apt does not know linux-image-amd64: this needs Debian and apt-get update'
    (cd "$work" && quietly apt-get download "$package")
    mkdir -p "$work/package" "$(dirname "$kernel")"
    dpkg-deb --fsys-tarfile "$work"/*.deb |
        tar -x -C "$work/package" --wildcards './boot/vmlinuz-*' '*/brd.ko*'
    mv "$work"/package/boot/vmlinuz-* "$kernel"
    # Later releases compress their modules.
    find "$work/package" -name brd.ko.xz -exec busybox unxz {} \;
    mv "$(find "$work/package" -name brd.ko)" "$ram_disk_module"
}

# Copies a file to a path in the guest, and its libraries to the paths that they have here.
add_to_guest() {
    local needed
    install -D "$1" "$work/root$2"
    { ldd "$1" 2>/dev/null || true; } | sed -n 's|^[^/]*\(/.*\) (0x.*|\1|p' | while read -r needed; do
        install -D "$needed" "$work/root$needed"
        # For a bundled jemalloc, whose path is relative to the build folder.
        install -D "$needed" "$work/root/usr/lib/$(basename "$needed")"
    done
}

# build_guest INIT PROGRAM...: the library and the programs go in /tests.
build_guest() {
    local init=$1 tool file
    shift
    for tool in qemu-system-x86_64 busybox cpio apt-get dpkg-deb; do
        command -v "$tool" >/dev/null || die "$tool is missing: see tests/packages-slow.txt"
    done
    for file in "$library" "$@"; do
        [[ -e $file ]] || die "$file is missing: run make check"
    done
    [[ -e $kernel && -e $ram_disk_module ]] || fetch_kernel
    add_to_guest "$library" /tests/minesweeper.so
    for file in "$@"; do add_to_guest "$file" "/tests/$(basename "$file")"; done
    add_to_guest "$(command -v busybox)" /bin/busybox
    ln -s busybox "$work/root/bin/sh"
    install "$ram_disk_module" "$project_root/tests/vm/checks.sh" "$work/root"
    install "$init" "$work/root/init"
    (cd "$work/root" && find . | cpio --quiet -o -H newc) >"$work/initramfs"
}

# boot_guest KERNEL_ARGUMENT...: fails unless every check passes. The kernel passes a NAME=VALUE that
# it does not know to init. A panic ends qemu.
boot_guest() {
    # Byte-wise string copies and five-level page tables are slow to emulate.
    timeout --foreground 900 qemu-system-x86_64 -accel tcg -cpu max,erms=off,la57=off -smp 2 -m 1G \
        -nodefaults -nic none -display none -serial stdio -no-reboot -kernel "$kernel" \
        -initrd "$work/initramfs" -append "console=ttyS0 quiet panic=-1 $*" </dev/null |
        sed -u '/^guest: [0-9]* failed/q' | tee "$work/console" || true
    grep -q '^guest: 0 failed' "$work/console" || die 'the guest failed, or did not finish'
}
