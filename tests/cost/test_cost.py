"""Ordinary shapes of process stay cheap. Sweeps and memory are counted; nothing is timed."""

import shutil
from pathlib import Path

import pytest
from preload import scenarios


def run(*arguments, **how):
    return scenarios.passes("../cost/shapes", *arguments, **how).stdout


def huge_pages():
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    return setting.read_text() if setting.exists() else ""


def figure(*arguments, options=""):
    return int(run(*arguments, options=options))


@pytest.mark.parametrize("how", ["malloc", "calloc", "small", "late"])
def test_untouched_memory_does_not_raise_the_trigger(how):
    assert figure("untouched", how) < 64


def test_a_threshold_that_is_set_is_a_share_of_the_whole_heap():
    assert figure("untouched", "malloc", options="threshold=15%") > 150


def test_many_mappings_make_sweeps_rarer():
    assert figure("many_mappings", 60000) < figure("many_mappings", 0)


@pytest.mark.parametrize("limit", ["limited", "late"])
def test_vast_blocks_share_a_sweep_unless_addresses_are_limited(limit):
    assert figure("vast_blocks", "unlimited") <= 4 < figure("vast_blocks", limit)


@pytest.mark.parametrize("sharing", ["private", "shared"])
def test_a_trim_weighs_all_that_its_sweep_would_read(sharing):
    assert figure("trims", sharing, 128) == 1


def test_a_trim_sweeps_a_small_process():
    assert figure("trims", "private", 0, options="pacing=no") >= 4


def test_the_guarantee_holds_at_far_addresses(mode):
    run("far_addresses", options=mode)


def test_growth_brings_the_tracker_back():
    run("growth_brings_the_tracker_back", options="mode=mostly-concurrent")


@pytest.mark.parametrize("swept", ["swept", "unswept"])
@pytest.mark.parametrize("spacing", [2, 16])
def test_a_child_leaves_its_parents_holes(spacing, swept):
    assert figure("child_among_holes", spacing, swept) < 40


def test_a_child_takes_the_holes_when_nothing_else_is_left():
    run("child_takes_the_holes_when_nothing_else_is_left")


def test_a_daemon_takes_the_holes():
    assert figure("a_daemon_takes_the_holes") < 24


def test_a_child_that_has_copied_takes_the_holes():
    assert figure("a_child_that_has_copied_takes_the_holes") < 24


def test_a_growing_heap_takes_scattered_holes():
    assert figure("a_growing_heap_takes_scattered_holes") < 12


def test_a_chain_of_forks_sweeps():
    assert figure("a_chain_of_forks") < 40


def test_a_childs_sweep_copies_nothing(mode):
    assert figure("child_sweeps_an_arena", "reads", options=mode) < 40


def test_control_a_childs_writes_do_copy():
    assert figure("child_sweeps_an_arena", "writes") > 90


@pytest.mark.parametrize(
    ("start", "end", "step", "most_moves"), [(16, 14000, 16, 22), (20000, 16 << 20, 4096, 12)]
)
def test_a_creeping_block_gets_room(start, end, step, most_moves):
    assert figure("creeping", start, end, step) <= most_moves


def test_a_leaping_block_gets_none():
    assert figure("leaping") < 5120


@pytest.mark.parametrize("kibibytes", [256, 1536, 3072])
def test_filled_blocks(kibibytes):
    if kibibytes > 1024 and "[madvise]" not in huge_pages():
        pytest.skip("needs huge pages set to madvise")
    run("filled_blocks_arrive_resident_until_the_filling_stops", kibibytes)


@pytest.mark.parametrize("period", [2, 4, 16])
def test_the_checks_keep_out_of_step_with_a_loop(period):
    assert figure("filling_in_a_rhythm", period) < 100


def test_no_block_gets_room_under_a_limit():
    assert figure("room_before_any_sweep", "limited") < 140
    assert figure("room_before_any_sweep", "unlimited") > 150


@pytest.mark.parametrize("change", ["limited", "emptied"])
def test_parked_pages_are_sealed_when_they_no_longer_pay(change):
    assert figure("parked_pages", change) <= 20 < figure("parked_pages", "unlimited")


def test_pinned_pages_are_given_back_once():
    run("pinned_pages_are_given_back_once")


def test_a_wrong_guess_is_bounded():
    assert figure("a_wrong_guess_is_bounded") <= 24


@pytest.mark.parametrize("background", ["yes", "no"])
def test_no_sweep_faults_on_memory_that_is_unmapped_unseen(background, harsh_mode):
    run("unmapped_behind_the_wrappers", options=f"{harsh_mode},background={background}")


@pytest.mark.skipif(shutil.which("strace") is None, reason="needs strace")
@pytest.mark.parametrize("sharing", ["private", "shared"])
def test_an_arena_is_read_in_place_only_by_a_thread_that_is_alone(sharing, tmp_path):
    def copies(company):
        log = tmp_path / company
        trace = ["strace", "-f", "-o", log, "-e", "process_vm_readv,process_vm_writev"]
        run("pointer_in_an_arena", sharing, company, options="background=no", launcher=trace)
        return log.read_text().count("process_vm_")

    alone = copies("alone")
    for company in ("accompanied", "clone", "__clone"):
        assert 3 * alone < copies(company), company


@pytest.mark.parametrize("sharing", ["private", "shared"])
def test_a_pointer_in_an_arena_counts(sharing, mode):
    run("pointer_in_an_arena", sharing, "accompanied", options=mode)
