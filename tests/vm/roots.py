"""The guests' root file systems."""

import zlib
from pathlib import Path

import debootstrap
import unpacking
from archive import ARM64_BOOKWORM, ARM64_TRIXIE
from cache import cached, output_of

FOR_TESTS = "python3-pytest libjemalloc2 libstdc++6 procps strace"
FOR_ARM64 = f"{FOR_TESTS} binutils fakeroot gdb libcmocka0 mount perl redis-server zstd"
PACKAGES = {
    "bookworm": f"{FOR_TESTS} libdw1 systemd-coredump zstd systemd systemd-sysv udev dbus"
    " redis-server nginx postgresql wrk criu",
    "sid": f"{FOR_TESTS} libdw1t64",
    "arm64-bookworm": f"{FOR_ARM64} libdw1 usr-is-merged",
    "arm64-trixie": f"{FOR_ARM64} libdw1t64",
}
# The other roots are named after their suites, and made by debootstrap.
UNPACKED = {index.name: index for index in (ARM64_BOOKWORM, ARM64_TRIXIE)}


def name_in_cache(name: str) -> str:
    """Another list of packages makes another root."""
    return f"root-{name}-{zlib.crc32(PACKAGES[name].encode()):08x}"


def folder(name: str) -> Path:
    def install(root: Path) -> None:
        if name in UNPACKED:
            unpacking.install(UNPACKED[name], PACKAGES[name].split(), root)
        else:
            debootstrap.install(name, PACKAGES[name].split(), root)

    return cached(name_in_cache(name), install)


def make_disk(contents: Path, disk: Path) -> None:
    """The file is sparse, so spare room costs nothing."""
    output_of("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", contents, disk, "4G")


def disk(name: str) -> Path:
    return cached(f"{name_in_cache(name)}.ext4", lambda to: make_disk(folder(name), to))
