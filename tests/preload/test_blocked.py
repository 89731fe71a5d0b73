"""A thread's registers count while it is blocked in libc."""

import re
from collections import defaultdict
from pathlib import Path

import harness
import pytest
import scenarios
from steps import output_of

from arch import machine

CALLS = re.findall(
    r"^    CALL\((\w+)", Path(__file__).with_name("blocking_calls.c").read_text(), re.M
)
REGISTERS = machine.CALLEE_SAVED_REGISTERS
# Their older versions differ, so every call of each family must lead to the newest.
FAMILIES = ("pthread_cond_", "timer_", "posix_spawn")


def reissued(scenario, call, how, folder, options=""):
    return int(scenarios.passes("blocked", scenario, call, how, options=options, cwd=folder).stdout)


@pytest.mark.parametrize("call", CALLS)
def test_registers_count(call, mode, tmp_path):
    assert reissued("registers", call, "keep", tmp_path, mode) == 0
    assert reissued("registers", call, "drop", tmp_path, mode) == REGISTERS


@pytest.mark.parametrize("call", ["read", "pthread_mutex_lock", "sem_wait", "flockfile", "syscall"])
def test_it_is_the_library_that_saves_them(call, tmp_path):
    (offset,) = libc_symbols()[0][call]
    assert reissued("registers", call, f"0x{offset}", tmp_path) > 0


@pytest.mark.parametrize("call", ["read", "pthread_mutex_lock"])
def test_registers_outlast_a_signal_handler(call, mode, tmp_path):
    assert reissued("registers_after_a_signal", call, "keep", tmp_path, mode) == 0
    assert reissued("registers_after_a_signal", call, "drop", tmp_path, mode) == REGISTERS


@pytest.mark.parametrize("call", ["read", "recv", "eventfd_read"])
def test_the_buffer_of_a_blocked_call_counts(call, mode, tmp_path):
    assert reissued("buffer", call, "keep", tmp_path, mode) == 0
    assert reissued("buffer", call, "drop", tmp_path, mode) == 1


def symbols(library):
    """For each name, its addresses, and whether one is the default version."""
    addresses, defaults = defaultdict(set), set()
    for line in output_of(["nm", "--dynamic", "--defined-only", library]).splitlines():
        address, _, symbol = line.split()
        addresses[symbol.split("@")[0]].add(address)
        if "@@" in symbol:
            defaults.add(symbol.split("@")[0])
    return addresses, defaults


def libc_symbols():
    return symbols(re.search(r"libc\.so\.6 => (\S+)", output_of(["ldd", harness.LIBRARY]))[1])


def test_every_forwarded_name_has_one_meaning_in_libc():
    addresses, defaults = libc_symbols()
    ours = set(symbols(harness.LIBRARY)[0])
    source = (harness.SOURCE / "src/interpose/forwarded.c").read_text()
    lists = " ".join(re.findall(r"^DEFINE_FORWARDED\(\d,(.*?)\);", source, re.M | re.S))
    forwarded = set(re.findall(r"\w+", lists))
    assert len(forwarded & ours) > 300
    assert forwarded & ours <= defaults | {name for name in addresses if len(addresses[name]) == 1}
    changed = {name for name in addresses if len(addresses[name]) > 1}
    assert changed & ours == {name for name in changed if name.startswith(FAMILIES)}
