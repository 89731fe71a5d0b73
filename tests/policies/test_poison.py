"""dangling=poison."""

import re
import signal
from pathlib import Path

import harness
import pytest
from policies_support import POISON, attempt, fails_a_check, passes
from reports.reports_support import crash, explain, line_of, pins_of
from steps import NEEDS_POISON, require

pytestmark = NEEDS_POISON

HERE = Path(__file__).parent
PLACES = re.findall(r"^SCENARIO\((\w+)\)", (HERE / "poisoned_places.c").read_text(), re.M)
VERDICT = "use after free: the fault's address comes from a poisoned pointer\n"


@pytest.mark.parametrize("options", ["", "policy=paper", "background=no"])
@pytest.mark.parametrize("size", [8, 3000, 40000, 1 << 20])
def test_pointers_are_redirected_and_the_block_is_reused(size, options, mode):
    passes("poisoned", "redirected", size, options=f"{POISON},{mode},{options}")


@pytest.mark.parametrize("options", ["cpus=4", "policy=paper"])
@pytest.mark.parametrize(
    "scenario",
    [
        "many_pointers_are_counted",
        "live_blocks_are_left_alone",
        "pointers_to_just_before_live_blocks_stay",
    ],
)
def test_only_dangling_pointers_change(scenario, options):
    passes("poisoned", scenario, options=f"{POISON},{options}")


@pytest.mark.parametrize("scenario", ["redirected 3000", "many_pointers_are_counted"])
def test_control_with_pinning(scenario):
    fails_a_check("poisoned", *scenario.split(), options="")


@pytest.mark.parametrize("sweeper", ["background=yes", "background=no"])
@pytest.mark.parametrize("place", PLACES)
def test_one_pointer_that_must_stay_keeps_the_others(place, sweeper):
    for role, outcome in (("hold", "left alone\n"), ("drop", "poisoned\n")):
        assert passes("poisoned", place, role, options=f"{POISON},{sweeper}").stdout == outcome


@pytest.mark.parametrize("options", ["", "tracker=full-scan"])
@pytest.mark.parametrize("scenario", ["copies_stay_harmless_and_equal", "stores_are_never_lost"])
def test_races(scenario, options):
    passes("poisoned", scenario, options=f"{POISON},{options}")


@pytest.mark.parametrize("scenario", ["redirected 3000", "pointers_never_lead_to_a_mapping"])
def test_under_a_limit_on_addresses(scenario):
    argv = ["prlimit", f"--as={1 << 30}", harness.program("policies/poisoned"), *scenario.split()]
    result = harness.run(argv, POISON)
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("options", ["", "reuse=no"])
def test_perl_keeps_its_pointers_to_before_an_arena(options):
    script = """
        my (%freed, @kept);
        for my $i (1..200) { $freed{$i} = "x" x (3400 + $i % 9); push @kept, "s$_" for 1..200 }
        %freed = ();
        for (1..20000) { my $text = "y" x (2000 + $_ % 9); undef $text }
        my $sum = 0; $sum += length for @kept; print $sum
    """
    result = harness.run([require("perl", "perl"), "-e", script], f"stats=1,{POISON},{options}")
    assert (result.status, result.stdout) == (0, "138400")
    assert result.stats["poisoned_pointers"] > 0


@pytest.mark.parametrize("options", ["", "reuse=no"])
def test_sizes_agree_in_spite_of_the_padding(options):
    argv = [harness.program("interposition/controls"), "sizes"]
    result = harness.run(argv, f"{POISON},{options}")
    assert (result.status, result.stderr) == (0, "")


def test_without_a_stop_pointers_pin():
    passes("poisoned", "without_a_stop_pointers_pin", options=POISON)


def test_freeing_a_poisoned_pointer_is_a_double_free():
    result = attempt("poisoned", "free_again", options=POISON)
    assert result.status == 0, result.stderr
    assert [re.sub(r" of 0x\w+| \(\d so far\)", "", line) for line in result.messages] == [
        f"minesweeper: bad {call}: it is already free (a double free), and was poisoned; ignored"
        for call in ("free", "realloc")
    ]


def check_names_the_block(report):
    assert VERDICT in report
    assert re.search(r"the freed 3\d{3}-byte block at 0x\w+, poisoned as 0x\w+:", report)
    assert "the fault's address points to byte 40\n" in report
    assert "held by 3 pointers in variable view " in report


def test_crash_report_names_a_use():
    result = attempt("poisoned", "use", options=f"{POISON},crash_report=1")
    assert result.status == -signal.SIGSEGV
    check_names_the_block(result.stderr)


def test_explain_names_a_use_and_the_origin_of_the_first_block(tmp_path):
    argv = [harness.program("policies/poisoned"), "use"]
    _, core = crash(tmp_path, argv, f"{POISON},origins=1")
    result = explain(core)
    assert result.status == 0, result.stderr
    check_names_the_block(result.stdout)
    for heading, mark in (("allocated at", "allocation"), ("freed at", "free")):
        place = Path(line_of(HERE / "poisoned.c", mark)).name
        assert re.search(rf"{heading}:\n.*{re.escape(place)} ", result.stdout)
    names = [group["place"].get("name") for group in pins_of(f"--core={core}")["groups"]]
    assert "view" not in names
