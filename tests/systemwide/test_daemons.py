"""A daemon that confines itself keeps its guarantee, its memory and its sweeps."""

import shutil

import harness
import pytest
from steps import kernel_setting

from arch import machine

SKIPPED = 77
PROGRAM = harness.program("systemwide/daemon")
QEMU = f"qemu-{machine.NAME}"
UNSEEN = "under_unseen_filter"
HIDING_PLACES = [
    "hidden_page",
    "hidden_page_among_threads",
    "hidden_heap_page",
    "hidden_shared_page",
    "write_only_page",
    "execute_only_page",
    "page_full_of_pointers",
    "moved_hidden_page",
    "guard_region",
]


@pytest.fixture
def passes(tmp_path):
    def run(*arguments, **how):
        result = harness.run_forked([PROGRAM, *arguments], cwd=tmp_path, **how)
        if result.status == SKIPPED:
            pytest.skip(result.stdout.strip())
        assert result.status == 0, result.stderr

    return run


@pytest.mark.parametrize("place", HIDING_PLACES)
@pytest.mark.parametrize("before, after", [("nobody", ""), ("", "nobody,no-mincore")])
def test_a_protected_page_is_a_root_without_proc_mem(passes, place, before, after, mode):
    passes(place, before, after, options=mode)


@pytest.mark.guest("sid")
@pytest.mark.parametrize("place", [*HIDING_PLACES, "hidden_region"])
def test_a_protected_page_is_a_root_where_proc_mem_obeys_protections(passes, place):
    passes(place, "", "")


@pytest.mark.guest("sid")
@pytest.mark.parametrize("after", ["", "nobody"])
def test_khugepaged_does_not_end_sweeps_by_filling_a_protected_range(passes, after):
    pause = "/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs"
    with kernel_setting(pause, "500"):
        passes("hidden_page_in_a_reservation", "", after)


@pytest.mark.parametrize(
    "scenario, call",
    [
        ("hidden_page_outlives_a_call", "mmap"),
        ("hidden_page_outlives_a_call", "mremap"),
        ("second_view_of_a_hidden_page", "copy"),
        ("second_view_of_a_hidden_page", "move"),
        ("hidden_page_cut_off", ""),
    ],
)
def test_a_record_counts_for_as_long_as_its_page(passes, scenario, call):
    """Nothing else tells of the page here."""
    passes(scenario, "chroot,no-mincore", call)


@pytest.mark.parametrize("restrictions", ["nobody", "chroot,nobody", "chroot,no-mincore"])
def test_sweeps_pass_over_pages_beyond_the_end_of_a_file(passes, restrictions, mode):
    passes("mapping_longer_than_its_file", restrictions, options=mode)


@pytest.mark.guest("sid")
def test_a_protected_page_is_a_root_while_it_moves(passes, mode):
    passes("hidden_page_that_keeps_moving", "", options=mode)


def test_a_long_protected_region_is_a_root_without_proc_mem(passes, mode):
    passes("hidden_region", "nobody", "", options=mode)


def test_a_long_region_is_recorded_once_proc_mem_is_lost(passes):
    passes("hidden_regions_around_restriction", "chroot", "")


@pytest.mark.guest("sid", "bookworm")
def test_an_unreadable_page_in_swap_is_not_taken_for_empty(passes):
    passes("unrecorded_page_in_swap", "nobody")


def test_a_failed_protection_changes_nothing(passes):
    passes("failed_protection_changes_nothing")


@pytest.mark.parametrize("place", ["hidden_page", "guard_region"])
def test_a_protected_page_is_a_root_with_no_proc_and_an_unseen_filter(passes, place):
    passes(UNSEEN, place, "", "chroot")


@pytest.mark.parametrize("restrictions", ["", "nobody", "chroot", "chroot,nobody"])
def test_sweeps_complete_under_an_unseen_filter(passes, restrictions, mode):
    passes(UNSEEN, "sweeps", restrictions, options=mode)


def test_a_filter_that_forbids_gettid_hangs_no_sweep(passes, mode):
    passes("forbids_gettid", options=mode, timeout=30)


@pytest.mark.parametrize("event", ["none", "fork", "dontneed"])
@pytest.mark.parametrize("kind", ["anonymous", "sysv", "memfd", "posix", "file"])
def test_shared_memory_stays_sparse_under_an_unseen_filter(passes, kind, event):
    passes(UNSEEN, "sparse", kind, 256, "", event, "")


@pytest.mark.parametrize("event", ["none", "fork", "dontneed"])
@pytest.mark.parametrize(
    "kind, before, after",
    [
        ("anonymous", "", "no-mincore"),
        ("posix", "nobody", ""),
        ("posix", "", "nobody"),
        ("file", "", "nobody"),
    ],
)
def test_shared_memory_stays_sparse_once_mincore_is_lost(passes, kind, before, event, after):
    passes("sparse", kind, 256, before, event, after)


def test_vast_shared_memory_does_not_stop_sweeps(passes, mode):
    passes(UNSEEN, "sparse", "anonymous", 5000, "", "fork", "", options=mode)


@pytest.mark.guest("bookworm")
@pytest.mark.parametrize("restrictions", ["", "no-mincore"])
def test_vast_shared_memory_in_swap_does_not_stop_sweeps(passes, restrictions):
    passes("vast_and_partly_in_swap", restrictions)


def test_shared_memory_that_a_fork_child_moves_is_a_root(passes):
    passes("moved_in_a_fork_child", "no-mincore")


@pytest.mark.parametrize("seccomp", ["", "seccomp=trust"])
def test_advice_that_does_nothing_leaves_no_old_bytes(passes, seccomp):
    passes("advice_does_nothing", options=seccomp)


@pytest.mark.skipif(not shutil.which(QEMU), reason="needs qemu-user")
def test_calloc_returns_zeros_under_qemu_user():
    argv = [QEMU, "-E", f"LD_PRELOAD={harness.PRELOAD}", PROGRAM, "calloc_returns_zeros"]
    result = harness.run(argv, options="stats=1", preload=None)
    assert result.status == 0, result.stderr
    assert result.stats["sweeps"] > 0


@pytest.mark.parametrize("scenario", ["every_mapping_reads_whole", "locked_block_changes_nothing"])
def test_freed_pages(passes, scenario):
    passes(scenario)


@pytest.mark.parametrize("how", ["unmapped", "moved", "attached", "file"])
def test_the_program_may_map_over_a_block(passes, how):
    passes("mapped_over", how)


@pytest.mark.parametrize("standing", ["nice", "idle", "fifo", "ordinary"])
def test_our_threads_take_no_priority_or_cpu_from_the_first_caller(passes, standing):
    passes("first_to_sweep", standing)


def test_a_thread_that_waits_for_a_sweep_helps(passes):
    passes("waiter_does_the_work")


@pytest.mark.parametrize("background", ["yes", "no"])
def test_a_collector_may_suspend_threads_by_signal(passes, background):
    passes("collector_suspends_threads", options=f"background={background}", timeout=30)


def test_a_handler_may_mend_a_fault_while_another_thread_sweeps(passes):
    passes("faults_are_handled_during_sweeps", options="background=no")


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_thread_that_a_handler_keeps_in_the_library_holds_up_no_other(passes, when):
    passes(f"thread_parked_{when}_a_sweep", options="background=no", timeout=30)


def test_a_hint_takes_no_room_from_the_heap(passes):
    passes("hint_at_the_heap")
    passes("hint_at_the_tables")


@pytest.mark.parametrize("preload", [harness.PRELOAD, harness.STANDALONE], ids=["shared", "alone"])
def test_many_keys_may_be_taken_before_the_library_starts(passes, preload):
    passes("many_keys_before_start", preload=preload)
