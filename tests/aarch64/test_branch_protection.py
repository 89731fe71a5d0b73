"""Pointer authentication and branch target identification stay on."""

import re
import signal
import struct
from pathlib import Path

import harness
import pytest
from operate.operate_support import source_lines
from preload import scenarios
from reports.reports_support import CERTAIN, crash, explain, frames_under, line_of
from steps import output_of, require

FEATURES = harness.program("aarch64/features")
KEYS = pytest.mark.parametrize("key", scenarios.names("../aarch64/signed_returns.c"))
STORY = {"the thread was at": "use", "freed at": "free"}
LIBRARIES = pytest.mark.parametrize(
    "library", [harness.LIBRARY, harness.STANDALONE], ids=["shared", "standalone"]
)
# bti c, bti jc, paciasp and pacibsp.
LANDING_PADS = {0xD503245F, 0xD50324DF, 0xD503233F, 0xD503237F}
ENFORCED = f"{harness.program('aarch64/.libs/enforce_bti.so')}:{harness.LIBRARY}"
MOSTLY = "mode=mostly-concurrent"


def expected_lines(innermost, key):
    marks = [innermost, key, key, key, "outer"]
    return [Path(line_of("../aarch64/signed_returns.c", mark)).name for mark in marks]


@KEYS
def test_the_library_unwinds_through_signed_returns(key):
    result = scenarios.attempt("../aarch64/features", key, options="crash_report=1,origins=1")
    assert result.status == -signal.SIGSEGV and CERTAIN in result.stderr
    for heading, mark in STORY.items():
        assert source_lines(result.stderr, heading, FEATURES)[:5] == expected_lines(mark, key)


@KEYS
def test_the_command_unwinds_through_signed_returns(key, tmp_path):
    scenarios.attempt("../aarch64/features", key)
    report = explain(crash(tmp_path, [FEATURES, key], "origins=1")[1]).stdout
    for heading, mark in STORY.items():
        lines = [line for _, line in frames_under(report, heading) if "signed_returns" in line]
        assert lines[:5] == expected_lines(mark, key)


def readelf(option, file):
    return output_of([require("readelf", "binutils"), "--wide", option, file])


def first_instructions(library):
    """Of each exported function. The code's addresses are also its offsets in the file."""
    assert re.search(r"LOAD +0x0+ 0x0+ .* R E", readelf("--segments", library))
    code = library.read_bytes()
    exported = re.findall(r": (\w+) +\w+ FUNC .* \d+ (\S+)$", readelf("--dyn-syms", library), re.M)
    return {name: struct.unpack_from("<I", code, int(at, 16))[0] for at, name in exported}


@LIBRARIES
def test_every_exported_function_has_a_landing_pad(library):
    found = first_instructions(library)
    assert len(found) > 300
    assert [name for name in found if found[name] not in LANDING_PADS] == []


def is_marked(file):
    return "AArch64 feature: BTI, PAC" in readelf("--notes", file)


def test_the_library_is_marked_where_the_toolchain_allows():
    """The linker marks a file only if all its objects are. This one is C and the start files."""
    if not is_marked(harness.program("aarch64/.libs/enforce_bti.so")):
        pytest.skip("the toolchain's start files are not marked for BTI and PAC")
    assert is_marked(harness.LIBRARY)


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("roots global 48 keep", ""),
        ("roots other_stack 1048576 keep", f"{MOSTLY},origins=1"),
        ("operators every_form", ""),
        ("processes vfork_and_spawn", ""),
        ("stops own_signals_still_interrupt", MOSTLY),
        ("stops handlers_can_be_unwound", MOSTLY),
        ("stops writes_are_whole", MOSTLY),
        ("../signals/interruptions unwrapped_waits_run_their_time", MOSTLY),
        ("../signals/interruptions resumed_calls_can_be_cancelled", MOSTLY),
    ],
)
def test_the_library_works_with_landing_pads_enforced(scenario, options):
    result = scenarios.passes(*scenario.split(), options=f"stats=1,{options}", preload=ENFORCED)
    assert (result.messages, result.stats["protection"]) == ([], "active")


def test_a_crash_is_reported_with_landing_pads_enforced():
    options = "crash_report=1"
    result = scenarios.attempt("../reports/crashes", "sealed", options=options, preload=ENFORCED)
    assert result.status == -signal.SIGSEGV and CERTAIN in result.stderr


def test_control_a_call_past_a_landing_pad_faults():
    env = {"MISS_LANDING_PAD": "1"}
    result = scenarios.attempt("quarantine", "version", preload=ENFORCED, env=env)
    assert result.status == -signal.SIGILL
