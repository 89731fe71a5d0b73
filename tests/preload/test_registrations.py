"""Epoll data and timers' values are roots for as long as the kernel can return them."""

import harness
import pytest
import scenarios

SCENARIOS = scenarios.names("registrations.c", {"event_freed_at_once", "pin_report"})
WAYS_TO_COPY = ["dup", "fcntl", "fclose", "message", "messages", "received", "pidfd"]
WAYS_TO_COPY += ["fork", "vfork", "posix_spawn", "popen", "system"]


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


@pytest.mark.parametrize("way", WAYS_TO_COPY)
def test_among_many_a_copy_keeps_the_data(way, mode):
    assert scenarios.passes("registrations", "copied_among_many", way, options=mode).messages == []


def test_among_many_a_mapping_keeps_the_data(mode):
    assert scenarios.passes("registrations", "mapped_among_many", options=mode).messages == []


@pytest.mark.parametrize("route", [[], ["through_syscall"]], ids=["libc", "syscall"])
def test_an_instance_that_went_through_a_message_keeps_its_data(route, mode):
    result = scenarios.passes("registrations", "instance_in_a_message", *route, options=mode)
    assert "no-fdinfo" in result.stats["fallbacks"]


def serve(staying, how, folder, options=""):
    """The most connections that were pinned, the bytes read from files, and the fallbacks."""
    options = f"stats=1,floor=64K,{options}"
    result = scenarios.passes("registrations", "server", staying, how, options=options, cwd=folder)
    return *map(int, result.stdout.split()), result.stats["fallbacks"]


@pytest.mark.parametrize("how", ["close", "duplicate"])
@pytest.mark.parametrize("staying", [0, 4000])
def test_closed_connections_do_not_pile_up(staying, how, mode, tmp_path):
    pinned, _, fallbacks = serve(staying, how, tmp_path, mode)
    assert pinned < (100 if how == "close" else 100 + 1.2 * staying)
    assert "no-fdinfo" not in fallbacks


def test_many_connections_need_no_audit(tmp_path):
    """Each audit reads every registration, as the control shows."""
    assert 2 * serve(4000, "close", tmp_path)[1] < serve(4000, "duplicate", tmp_path)[1]


def test_without_proc_only_what_may_have_a_copy_stays_pinned(tmp_path):
    pinned, _, fallbacks = serve(0, "chroot", tmp_path)
    assert pinned < 2000
    assert "no-fdinfo" in fallbacks
