"""What every arm64 guest runs in full: its sizes and features, the unit tests, and Python."""

import ctypes
import errno
import mmap
import os
import platform
import re
import sys
from pathlib import Path

import guests
import harness
import pytest
from steps import output_of

pytestmark = pytest.mark.guest(*(guest.name for guest in guests.ALL_ARM64))

MAP_FIXED_NOREPLACE = 0x100000
UNIT_TESTS = sorted(source.stem for source in (harness.SOURCE / "tests/unit").glob("test_*.c"))
CHURN = """
import zlib
kept, checksum = {}, 0
for i in range(60000):
    kept[i % 1009] = [str(i) * (i % 400)] * (i % 7 + 1)
    checksum = zlib.crc32(kept[i % 1009 // 2][0].encode(), checksum)
print(checksum)
"""


def is_in_address_space(page):
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_ssize_t
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_FIXED_NOREPLACE
    start, length = ctypes.c_size_t(page), ctypes.c_size_t(mmap.PAGESIZE)
    if libc.mmap(start, length, 0, flags, -1, ctypes.c_long(0)) != page:
        return ctypes.get_errno() == errno.EEXIST
    return libc.munmap(start, length) == 0


def test_the_page_size_and_the_address_bits():
    guest = guests.WITH_ROOTS[harness.GUEST]
    print(f"Linux {platform.release()}, {os.confstr('CS_GNU_LIBC_VERSION')}")
    assert (platform.machine(), mmap.PAGESIZE) == ("aarch64", guest.page_kib << 10)
    end = 1 << guest.address_bits
    assert is_in_address_space(end - mmap.PAGESIZE) and not is_in_address_space(end)
    assert os.listdir("/sys/class/net") == ["lo"]


def test_branch_protection_is_in_force():
    assert {"bti", "paca"} <= set(Path("/proc/cpuinfo").read_text().split())
    # Debian 12's glibc is built without it.
    if guests.WITH_ROOTS[harness.GUEST].root != "arm64-bookworm":
        mappings = Path("/proc/self/smaps").read_text()
        flags = re.search(r" r-xp [^\n]*/libc\.so.*?VmFlags:([^\n]*)", mappings, re.DOTALL)[1]
        assert "bt" in flags.split()


@pytest.mark.parametrize("name", UNIT_TESTS)
def test_unit(name):
    output_of([harness.program(f"unit/{name}")])


def test_python_releases_memory(mode):
    argv, env = [sys.executable, "-S", "-c", CHURN], {"PYTHONMALLOC": "malloc"}
    result = harness.run(argv, mode, env=env)
    assert (result.status, result.stdout, result.messages) == (0, output_of(argv), [])
    stats = result.stats
    print(f"{stats['sweeps']} sweeps released {stats['released_bytes']} bytes")
    assert (stats["protection"], stats["incomplete_sweeps"]) == ("active", 0)
    assert stats["sweeps"] > 0 and stats["released_bytes"] > 0
