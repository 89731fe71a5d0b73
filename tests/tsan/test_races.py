"""The concurrent modules under ThreadSanitizer."""

from pathlib import Path

import harness
import pytest
from sanitized_build import FIXED_ADDRESSES, PLUMBING, SanitizedBuild, sources

HERE = Path(__file__).parent
# For each test, the functions that it replaces.
TESTS = {
    "lock": [],
    "gate": [],
    "pool": ["memory_discard"],
    "quarantine": [],
    "crew": [],
    "volunteers": ["cpu_call_on_stack"],
    "barrier": [],
    "pages": ["memory_map_at", "memory_unmap", "memory_guard", "memory_unguard"],
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    modules = sources(*PLUMBING, "space/*.c", "heap/*.c", "quarantine/*.c", "pacing/*.c")
    modules += sources("crew/crew.c", "crew/volunteers.c", "crew/work.c")
    modules += sources("barrier/*.c", "arch/scan_portable.c")
    modules = [path for path in modules if path.stem != "layout"]
    modules += [HERE / "support.c", HERE / "fake_layout.c", HERE / "fake_backend.c"]
    return SanitizedBuild(tmp_path_factory.mktemp("tsan"), "thread", modules)


def run(build, name, *arguments):
    program = build.link(HERE / f"{name}.c", *(f"-Wl,--wrap={symbol}" for symbol in TESTS[name]))
    env = {"TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0"}
    if arguments:
        env["TSAN_OPTIONS"] += ":symbolize=0"
    return harness.run([*FIXED_ADDRESSES, program, *arguments], preload=None, env=env)


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("runs", [1, pytest.param(30, marks=pytest.mark.slow)])
def test_no_race(build, name, runs):
    for _ in range(runs):
        result = run(build, name)
        assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("name", TESTS)
def test_control_races(build, name):
    # On a busy machine the threads of one run may happen never to overlap.
    reports = (run(build, name, "control").stderr for _ in range(20))
    assert any("ThreadSanitizer: data race" in report for report in reports)
