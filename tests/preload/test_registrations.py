"""Epoll data and timers' values are roots for as long as the kernel can return them."""

import harness
import pytest
import scenarios

SCENARIOS = scenarios.names(
    "registrations.c", {"event_freed_at_once", "pin_report", "server", "server_without_proc"}
)


@pytest.mark.parametrize("route", [[], ["through_syscall"]], ids=["libc", "syscall"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_held_and_then_released(scenario, route, mode):
    assert scenarios.passes("registrations", scenario, *route, options=mode).messages == []


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_with_no_sweeper(scenario):
    scenarios.passes("registrations", scenario, options="background=no")


@pytest.mark.parametrize("scenario", ["deleted", "timer"])
def test_without_the_library_the_block_is_reissued(scenario):
    result = scenarios.attempt("registrations", scenario, preload=harness.JEMALLOC)
    assert "!is_reissued" in result.stderr


def test_the_event_is_not_read_once_the_kernel_has_it(mode):
    scenarios.passes_as_on_glibc("registrations", "event_freed_at_once", options=mode)


def test_the_pin_report_names_the_kernel():
    report = scenarios.passes("registrations", "pin_report", options="pins=1").stderr
    assert "7168 bytes in 1 block pinned by 1 pointer in the kernel" in report
    assert "epoll data or a timer's value points to byte 0" in report


def test_closed_connections_do_not_pile_up(mode):
    result = scenarios.passes("registrations", "server", options=f"{mode},floor=64K")
    assert int(result.stdout) < 2000
    assert "no-fdinfo" not in result.stats["fallbacks"]


def test_without_proc_they_pile_up_only_so_far(tmp_path):
    result = scenarios.passes(
        "registrations", "server_without_proc", options="stats=1,floor=1M", cwd=tmp_path
    )
    assert 30_000 < int(result.stdout) < 75_000
    assert "no-fdinfo" in result.stats["fallbacks"]
