"""pins=1 and origins=1."""

import re
import shutil

import harness
import pytest
from operate_support import (
    HERE,
    PLANTED,
    compile_c,
    group_in,
    marked_line,
    pin_groups,
    source_lines,
    whole_pages,
)
from steps import output_of

UNWINDING = harness.program("operate/unwinding")


def run(scenario, options, program=PLANTED):
    result = harness.run([program, scenario], options, timeout=60)
    assert result.status == 0, result.stderr
    return result


def test_nothing_is_reported_by_default():
    assert run("variable", "").stderr == ""


def test_a_static_variable_is_named_at_exit(mode):
    group = group_in(run("variable", f"{mode},pins=1").stderr, "variable stale_session")
    assert "64 bytes in 1 block pinned by 1 pointer" in group
    assert "stale_session+0 points to byte 0 of the 64-byte block" in group
    assert "freed at" not in group
    offset = int(re.search(rf" at {re.escape(str(PLANTED))}\+(0x\w+)", group)[1], 16)
    assert f"{offset:016x} b stale_session" in output_of(["nm", PLANTED])


def test_the_report_survives_a_closed_stderr():
    assert "stale_session" in run("variable_then_stderr_closed", "pins=1").stderr


@pytest.mark.parametrize("options", ["", "origins=1", "background=no"])
def test_the_api_reports_a_block_only_while_it_is_pinned(options):
    """Also shows that neither the records nor an earlier report pin anything."""
    result = run("variable_cleared", options)
    assert result.stdout == "1 0\n"
    assert result.messages[-1].endswith(": 0 bytes in 0 blocks pinned by 0 pointers")


def test_every_kind_of_place_is_told_apart_largest_first(mode):
    result = run("every_place", f"{mode},pins=1")
    process, thread, blocks = result.stdout.split()
    expected = {
        "variable stale_table": (5, whole_pages(40000)),
        "heap blocks of 112 bytes": (1, 10240),
        f"the stack of thread {process}": (1, 7168),
        f"the stack of thread {thread}": (1, 5120),
        f"the thread-local storage of thread {thread}": (1, 3072),
        "the mapping": (1, 2048),
    }
    for place, (count, size) in expected.items():
        assert group_in(result.stderr, place).count(f"the {size}-byte block") >= min(count, 3)
    assert (
        f"{5 * whole_pages(40000)} bytes in 5 blocks pinned by 5 pointers in variable"
        in result.stderr
    )
    assert "stale_table+8 points to" in result.stderr
    assert re.search(r"byte 24 of the block at 0x\w+ points to byte 16 of", result.stderr)
    assert re.search(
        r"1024 bytes in 1 block .* variable (__progname|\w+_short_name) ", result.stderr
    )
    assert "/memfd:shared\\012cache" in group_in(result.stderr, "the mapping")
    sizes = [int(group.split()[1]) for group in pin_groups(result.stderr)]
    assert sizes == sorted(sizes, reverse=True)
    assert int(blocks) >= 11


def test_a_stripped_program_gets_offsets_and_a_bounded_report(tmp_path):
    stripped = shutil.copy(PLANTED, tmp_path)
    output_of(["strip", stripped])
    result = run("many_pointers", "pins=1", stripped)
    assert re.search(r"showing the largest 100 of 30\d groups", result.messages[0])
    groups = pin_groups(result.stderr)
    assert len(groups) == 100
    table = int(re.search(r"(\w+) b stale_table", output_of(["nm", PLANTED]))[1], 16)
    assert f"in a variable at {stripped}+{table + 200 * 8:#x}\n" in groups[0]


def test_origins_resolve_through_strdup(mode):
    group = group_in(run("variable", f"{mode},pins=1,origins=1").stderr, "variable stale_session")
    assert source_lines(group, "allocated at", PLANTED)[0] == marked_line("planted.c", "allocation")
    assert source_lines(group, "freed at", PLANTED)[0] == marked_line("planted.c", "free")
    assert "(close_session)" in group


def test_origins_name_the_block_that_holds_the_pointer():
    group = group_in(run("every_place", "origins=1").stderr, "heap blocks of one origin")
    lines = source_lines(group, "the block that holds the pointer was allocated at", PLANTED)
    assert lines[0] == marked_line("planted.c", "holder")


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"]])
def test_a_program_as_a_user_builds_it(tmp_path, flags):
    program = compile_c(tmp_path / "an example", HERE / "dangling.c", "-g", *flags)
    report = harness.run([program], "pins=1,origins=1").stderr
    group = group_in(report, "variable current_session")
    assert source_lines(group, "freed at", program)[0] == marked_line("dangling.c", "free")


def test_origins_see_past_operator_new():
    group = group_in(run("vector", "pins=1,origins=1", UNWINDING).stderr, "variable _ZL13stale")
    assert "points to byte 12 " in group
    for heading, mark in ("allocated at", "construction"), ("freed at", "growth"):
        assert marked_line("unwinding.cpp", mark) in source_lines(group, heading, UNWINDING)


def test_origins_do_not_deadlock_with_the_runtimes_unwinder():
    assert run("registered_frames", "origins=1", UNWINDING).stdout == "caught\n"


@pytest.mark.parametrize(("bad_free", "status"), [("report", 0), ("abort", -6)])
def test_a_double_free_shows_all_three_calls(bad_free, status):
    result = harness.run([PLANTED, "double_free"], f"origins=1,bad_free={bad_free}")
    assert result.status == status
    assert "it is already free (a double free);" in result.messages[0]
    calls = {"allocated at": "allocation", "freed at": "free", "this call is at": "second free"}
    for heading, mark in calls.items():
        assert source_lines(result.stderr, heading, PLANTED)[0] == marked_line("planted.c", mark)


def test_reports_are_safe_among_threads_and_forks(mode):
    result = run("reports_among_busy_threads", f"{mode},origins=1,write_after_free=abort")
    assert result.stderr.count("in variable stale_session") == 20


def test_exit_from_a_signal_handler_is_harmless():
    for _ in range(30):
        run("exit_from_handler", "pins=1,write_after_free=abort")
