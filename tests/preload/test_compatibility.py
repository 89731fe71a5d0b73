"""Correct programs behave as they do on glibc."""

import ctypes
import mmap
import os
import shutil

import harness
import pytest
import scenarios


def untimed(scenario):
    """An earlier sweep's duration would decide whether malloc_trim finds a sweep worth making."""
    return ",floor=64M" if scenario == "glibc_tuning" else ""


@pytest.mark.parametrize("scenario", scenarios.names("interface.c"))
def test_malloc_interface(scenario, mode):
    scenarios.passes_as_on_glibc("interface", scenario, options=mode + untimed(scenario))


@pytest.mark.parametrize("scenario", scenarios.names("interface.c"))
def test_the_interface_is_the_same_for_watched_blocks(scenario):
    scenarios.passes_as_on_glibc(
        "interface", scenario, options="origins_sample=3,stats" + untimed(scenario)
    )


@pytest.mark.parametrize("program", ["operators", "replaced_operators"])
@pytest.mark.parametrize("scenario", scenarios.names("operators.cpp"))
def test_operators(program, scenario, mode):
    scenarios.passes_as_on_glibc(program, scenario, options=mode)


@pytest.mark.parametrize("size", ["5000", "100000"])
def test_malloc_in_the_last_round_of_destructors(size, mode):
    scenarios.passes_as_on_glibc("late_threads", "malloc_in_last_destructor", size, options=mode)


def test_a_free_after_the_destructors_when_threads_sweep_for_themselves():
    options = "stats=1,background=no"
    scenarios.passes_as_on_glibc("late_threads", "free_after_destructors", options=options)


@pytest.mark.parametrize("scenario", scenarios.names("processes.c"))
def test_processes(scenario, harsh_mode):
    stats = scenarios.passes_as_on_glibc("processes", scenario, options=harsh_mode).stats
    assert stats["sweeps"] > 0
    assert stats["protection"] == "active"


@pytest.mark.parametrize("scenario", scenarios.names("inside_libc.c"))
def test_calls_from_inside_libc(scenario, harsh_mode):
    module = harness.program("preload/.libs/libnss_callback.so.2")
    result = scenarios.passes_as_on_glibc("inside_libc", scenario, module, options=harsh_mode)
    assert result.stdout == ("looked up\n" if "initgroups" in scenario else "")


def proc_mem_overrides_protections():
    with mmap.mmap(-1, mmap.PAGESIZE) as page, open("/proc/self/mem", "rb", buffering=0) as memory:
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), mmap.PAGESIZE, 0) == 0
        try:
            return len(os.pread(memory.fileno(), 1, address)) == 1
        except OSError:
            return False


@pytest.mark.parametrize("background", ["yes", "no"])
@pytest.mark.parametrize("scenario", scenarios.names("mappings.c"))
def test_mappings_and_stacks(scenario, background, harsh_mode):
    plugin = harness.program("preload/.libs/plugin.so")
    options = f"{harsh_mode},background={background}"
    result = scenarios.passes_as_on_glibc("mappings", scenario, plugin, options=options)
    hides_a_page = "raw_call" in scenario and not proc_mem_overrides_protections()
    assert result.stats["protection"] == ("withholding" if hides_a_page else "active")


def test_jemallocs_extended_api(mode):
    scenarios.passes_as_on_glibc("links_jemalloc", "sizes_agree", options=mode)


def test_jemalloc_never_calls_back_into_us():
    scenarios.passes("links_jemalloc", "batches_are_refused")


@pytest.mark.parametrize(
    "configuration",
    ["junk:true", "zero:true", "background_thread:true,dirty_decay_ms:1", "retain:false"],
)
def test_jemallocs_own_settings_do_no_harm(configuration):
    env = {"MALLOC_CONF": configuration}
    assert scenarios.passes("stress", "stress", 5, env=env).stderr == ""
    assert scenarios.passes("processes", "fork_during_sweeps", env=env).stderr == ""


@pytest.mark.parametrize(
    ("command", "needs_root"),
    [
        ("fakeroot ls /", False),
        ("prlimit --as=268435456 ls /", False),
        ("prlimit --data=67108864 ls /", False),
        ("unshare -U true", False),
        ("unshare -p /bin/true", True),
        ("nsenter --mount=/proc/self/ns/mnt true", True),
        ("setpriv --reuid=65534 --regid=65534 --clear-groups true", True),
    ],
)
def test_system_tools(command, needs_root, mode):
    argv = command.split()
    if not shutil.which(argv[0]) or (needs_root and os.geteuid() != 0):
        pytest.skip(f"needs {argv[0]}" + (" and root" if needs_root else ""))
    control = harness.run(argv, preload=None)
    if control.status != 0:
        pytest.skip(f"fails here without the library: {control.stderr}")
    # With no floor, even these have a sweeper by the time that they make their call.
    result = harness.run(argv, options=f"{mode},floor=0,threshold=0.1%")
    assert (result.status, result.stdout) == (0, control.stdout)
