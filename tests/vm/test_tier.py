"""Boots the guests. scripts/guests.sh runs the whole tier, and make check the short part."""

import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import arm64_sampling
import batch
import cache
import checks
import guests
import harness
import machine
import pytest
import sampling

IDLE = machine.command_job(["sh", "tests/vm/idle.sh"])


def run_tests(guest, first="true"):
    tests = sampling.tests_for(guest.name)
    job = machine.pytest_job(["-rsfEP", "--durations=15", *tests])
    return machine.boot(guest, f"({first}) && {job}", echo=False).check()


def run_on_arm64(guest):
    folders = f"{harness.SOURCE}/tests:{harness.SOURCE}/tests/vm"
    variables = [f"PYTHONPATH={folders}", f"MINESWEEPER_GUEST_ROUND={sampling.ROUND}"]
    variables += ["MINESWEEPER_GUEST_CASES=all"] if sampling.EVERY_CASE else []
    tests = [*arm64_sampling.IN_FULL, *arm64_sampling.SAMPLED]
    # Without -rP, since redis's log would push a failure out of the report.
    job = machine.pytest_job(["--durations=15", "-p", "arm64_sampling", *tests])
    return machine.boot(guest, f"export {shlex.join(variables)}\n{job}", echo=False).check()


def run_systemd():
    def in_use(report):
        return int(re.search(r"In use: (\d+) kB", report)[1]) * 1024

    control = machine.boot(guests.SYSTEMD_CONTROL, IDLE, echo=False).check()
    report = run_tests(guests.SYSTEMD, first=IDLE)
    report = f"Without the library:\n{control}With it:\n{report}"
    assert in_use(report.split("With it:")[1]) - in_use(control) <= 20_000_000, report
    return report


def run_small(cases):
    return batch.run(guests.SMALL, list(cases), checks.PREPARE_MEMORY_KINDS)


def run_watcher():
    """A real kernel's complaints reach the watcher. Both are made by documented means."""
    freeze = """
        echo 1 >/proc/sys/kernel/hung_task_timeout_secs
        mkdir /frozen && mke2fs /dev/ram0 && mount -t ext4 /dev/ram0 /frozen &&
        fsfreeze --freeze /frozen && touch /frozen/file"""
    for job, complaint in ("echo c >/proc/sysrq-trigger", "Kernel panic"), (freeze, "blocked for"):
        outcome = machine.boot(guests.SMALL, job, echo=False)
        assert complaint in (outcome.fault or ""), outcome
    return "0 failed, 2 passed"


# The longest come first.
PARTS = {
    **{guest.name: partial(run_on_arm64, guest) for guest in guests.ALL_ARM64},
    "sid": lambda: run_tests(guests.SID),
    "systemd": run_systemd,
    "bookworm": lambda: run_tests(guests.BOOKWORM),
    "small": lambda: run_small(checks.memory_kinds()),
    "watcher": run_watcher,
}


def show(run_part):
    try:
        print(run_part())
    except cache.Unavailable as lack:
        pytest.skip(str(lack))


@pytest.fixture(scope="module")
def under_way(request):
    """Starts the selected parts, as many at once as there are cores."""
    items = [item for item in request.session.items if item.originalname == "test_guest"]
    parts = [item.callspec.params["part"] for item in items]
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    yield {part: pool.submit(PARTS[part]) for part in parts}
    pool.shutdown(cancel_futures=True)


@pytest.mark.tier
@pytest.mark.parametrize("part", PARTS)
def test_guest(part, under_way):
    show(under_way[part].result)


@pytest.mark.tier
def test_guest_wide():
    """Runs alone. With less of the host, eight emulated CPUs take over a second to stop."""
    show(lambda: batch.run(guests.WIDE, list(checks.kernel_races())))


def test_the_short_part():
    show(lambda: run_small(checks.short()))
