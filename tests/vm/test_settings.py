"""The guests are what docs/testing.md says, and the library is light under their settings."""

import mmap
import os
import platform
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import harness
import pytest
from steps import kernel_setting, wait_until, with_own_mounts

pytestmark = pytest.mark.guest("sid", "bookworm")


def numbers(version):
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


@pytest.mark.skipif(bool(harness.GUEST_LIKE), reason="test_arm64.py checks this guest")
def test_the_settings_are_in_force():
    kernel, glibc = platform.release(), os.confstr("CS_GNU_LIBC_VERSION")
    yama = Path("/proc/sys/kernel/yama/ptrace_scope").read_text().strip()
    print(f"Linux {kernel}, {glibc}")
    if harness.GUEST == "sid":
        assert numbers(kernel) >= (6, 13) and numbers(glibc) >= (2, 41) and yama == "1"
        with open("/proc/self/mem", "rb", buffering=0) as memory, inaccessible_page() as page:
            pytest.raises(OSError, os.pread, memory.fileno(), 1, page)
    else:
        assert (numbers(kernel), numbers(glibc), yama) == ((6, 1), (2, 36), "2")
    assert "[always]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text()
    assert "/dev/vdc" in Path("/proc/swaps").read_text()
    assert os.listdir("/sys/class/net") == ["lo"]


@contextmanager
def inaccessible_page():
    with mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, prot=0):
        yield int(re.search(r"^(\w+)-\w+ ---p", Path("/proc/self/maps").read_text(), re.M)[1], 16)


def anonymous_kib_of_sleep(preload, options=""):
    with subprocess.Popen(["sleep", "600"], env=harness.environment(options, preload)) as sleep:
        try:
            folder = Path(f"/proc/{sleep.pid}")
            wait_until(lambda: "nanosleep" in (folder / "wchan").read_text(), "sleep to start")
            assert ("libminesweeper" in (folder / "maps").read_text()) == bool(preload)
            return int(re.search(r"Anonymous: +(\d+)", (folder / "smaps_rollup").read_text())[1])
        finally:
            sleep.kill()


# Whether a mapping can hold a huge page depends on where it lies.
@kernel_setting("randomize_va_space", "2")
def test_an_idle_process_has_at_most_1_mib_more_than_on_glibc():
    on_glibc = anonymous_kib_of_sleep(None)
    builds = {"shared": f"{harness.LIBRARY}:{harness.JEMALLOC}", "standalone": harness.STANDALONE}
    excess = {
        (build, options): max(anonymous_kib_of_sleep(preload, options) for _ in range(3)) - on_glibc
        for build, preload in builds.items()
        for options in ("enabled=yes", "enabled=no")
    }
    print(f"KiB above glibc's {on_glibc}: {excess}")
    assert max(excess.values()) <= 1024


@pytest.mark.guest("bookworm")
def test_a_program_fits_a_real_memory_limit_only_if_the_library_sees_it():
    groups = Path("/sys/fs/cgroup")
    (groups / "cgroup.subtree_control").write_text("+memory")
    (groups / "tight").mkdir()
    (groups / "tight/memory.max").write_text("215M")
    (groups / "tight/memory.swap.max").write_text("0")

    def crowd(then):
        prefix = with_own_mounts(f"echo $$ >{groups}/tight/cgroup.procs && {then}")
        program = ["env", f"LD_PRELOAD={harness.PRELOAD}", harness.program("operate/subject")]
        return harness.run([*prefix, *program, "crowd", 160, 4], "threshold=25%", None).status

    assert crowd("true") == 0
    # The kernel's report of the kill has a call trace, which the watcher must not see.
    with kernel_setting("printk", "4"):
        assert crowd(f"mount -t tmpfs none {groups}") == -signal.SIGKILL
