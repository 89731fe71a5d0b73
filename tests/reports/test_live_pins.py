"""minesweeper pins, and origins_sample."""

import json
import re
from pathlib import Path

import harness
import pytest
from operate.operate_support import (
    AS_NOBODY,
    COMMAND,
    PLANTED,
    command,
    copy_for_nobody,
    marked_line,
    public_folder,
    require_two_users_who_may_debug,
    running,
    source_lines,
    whole_pages,
)
from reports_support import HOLDERS, group_named, line_of, pins_of, place_of
from steps import output_of, require, wait_until, with_own_mounts


@pytest.mark.guest("sid", "bookworm", host=True)
@pytest.mark.parametrize("options", ["", "origins_sample=3", "reuse=no", "mode=mostly-concurrent"])
def test_every_kind_of_place(options):
    with running([HOLDERS, "every_place"], options) as process:
        report, text = pins_of(process), command("pins", process).stdout
    assert (report["pid"], report["complete"]) == (process, True)
    found = {
        (group["place"]["kind"], group["place"].get("thread") == process, example["block_bytes"])
        for group in report["groups"]
        for example in group["examples"]
    }
    assert found >= {
        ("variable", False, whole_pages(40000)),
        ("heap", False, whole_pages(300000)),
        ("heap", False, 10240),
        ("stack", True, 7168),
        ("stack", False, 5120),
        ("thread-local", False, 3072),
        ("mapping", False, 2048),
        ("kernel", False, 640),
    }
    assert report["groups"][0]["examples"][0]["byte"] == 200000
    assert "in heap blocks of 4194304 bytes\n  byte 3200000 of the block at" in text
    total = 5 * whole_pages(40000)
    assert f"{total} bytes in 5 blocks pinned by 5 pointers in variable stale_table" in text
    assert re.search(r"in heap blocks of 112 bytes\n  byte 24 of .* points to byte 16 ", text)


def test_it_agrees_with_the_counter_and_finds_no_pointer_of_ours():
    with running([HOLDERS, "two_sites", "100", "40000"]) as process:
        report, page = pins_of(process), command("status", "--json", process).stdout
    assert report["bytes"] == int(re.search(r'"pinned_bytes": (\d+)', page)[1])
    assert group_named(report, "stale_table")["blocks"] == 40000
    assert {group["place"]["kind"] for group in report["groups"][1:]} <= {"stack", "registers"}


@pytest.mark.parametrize("options", ["", "origins=1"])
def test_before_any_sweep_and_only_freed_blocks(options):
    with running([HOLDERS, "never_swept"], options) as process:
        assert group_named(pins_of(process), "stale_table")["pointers"] == 1


def test_after_the_main_thread_has_exited():
    with running([HOLDERS, "without_main_thread"]) as process:
        wait_until(lambda: not Path(f"/proc/{process}/maps").read_text(), "main to exit")
        assert group_named(pins_of(process), "stale_table")["blocks"] == 1


@pytest.mark.parametrize("scenario", ["busy", "resizing"])
def test_blocks_in_use_are_not_taken_for_pins(scenario, mode):
    with running([HOLDERS, scenario], mode) as process:
        for _ in range(5):
            assert group_named(pins_of(process), "stale_table")["blocks"] == 1


def bytes_pinned_by_the_kernel(report):
    return sum(group["bytes"] for group in report["groups"] if group["place"]["kind"] == "kernel")


def slowly_read_pins(process, microseconds_a_read):
    """Sweeps come and go between the command's reads, as when it has to wait for a CPU."""
    delay = f"--inject=pread64:delay_exit={microseconds_a_read}"
    slowed = [require("strace", "strace"), "-o/dev/null", delay]
    return json.loads(output_of([*slowed, COMMAND, "pins", "--json", process]))


def test_a_slow_reader_is_not_deceived_by_a_block_that_comes_back():
    with running([HOLDERS, "recycling"]) as process:
        for _ in range(4):
            report = slowly_read_pins(process, 500)
            assert bytes_pinned_by_the_kernel(report) == 640
            assert group_named(report, "stale_table")["blocks"] == 1


def test_sweeps_hide_no_pin_by_the_kernel():
    with running([HOLDERS, "registered_while_sweeping"]) as process:
        assert {bytes_pinned_by_the_kernel(pins_of(process)) for _ in range(30)} == {20 * 16}


def test_direct_neighbours_that_come_and_go_hide_no_pin():
    with running([HOLDERS, "among_recycled_blocks"], "reuse=no") as process:
        for _ in range(5):
            assert group_named(slowly_read_pins(process, 100), "stale_table")["blocks"] == 5000


def memory_of(process):
    return re.findall(
        r"(?:RssAnon|RssShmem|VmPTE):\s*(\d+)", Path(f"/proc/{process}/status").read_text()
    )


def test_it_only_reads_and_fills_no_hole():
    with running([HOLDERS, "sparse"]) as process:
        before = memory_of(process)
        result = harness.run([require("strace", "strace"), COMMAND, "pins", process], preload=None)
        growth_kib = [
            int(now) - int(then) for now, then in zip(memory_of(process), before, strict=False)
        ]
    assert "1024 bytes in 1 block pinned by 1 pointer in the mapping" in result.stdout
    assert max(growth_kib) <= 64
    assert '/mem", O_RDONLY' in result.stderr
    assert not re.search(
        r"^(socket|ptrace|\w*kill|pwrite64|process_vm_w\w+)\(", result.stderr, re.M
    )


def test_from_the_host_on_a_container(tmp_path):
    script = 'mount -t tmpfs none "$1" && cp "$2" "$1/service" && cp "$3" "$1/library"'
    prefix = with_own_mounts(script, tmp_path, HOLDERS, harness.LIBRARY)
    inside = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "env"]
    inside += [f"LD_PRELOAD={tmp_path}/library:{harness.JEMALLOC}", tmp_path / "service"]
    with running([*prefix, *inside, "every_place"], "origins=1", preload=None) as launcher:
        process = int(Path(f"/proc/{launcher}/task/{launcher}/children").read_text())
        report = pins_of(process)
        threads = {int(task.name) for task in Path(f"/proc/{process}/task").iterdir()}
    assert not (tmp_path / "service").exists()
    assert group_named(report, "stale_table")["origins"][0]["freed"][0]["line"] > 0
    holder = next(group for group in report["groups"] if group["bytes"] == 10240)
    assert place_of(holder["place"]["allocated"][0]) == line_of("holders.c", "holder")
    stacks = {group["place"].get("thread") for group in report["groups"]} - {None}
    assert len(stacks) == 2 and stacks <= threads


def test_it_needs_the_rights_that_status_needs():
    require_two_users_who_may_debug()
    with public_folder() as folder:
        tool, program, preload = copy_for_nobody(folder, HOLDERS)
        mine = running([*AS_NOBODY, program, "every_place"], preload=preload)
        with mine as own, running([HOLDERS, "never_swept"]) as roots:
            allowed, denied = (
                harness.run([*AS_NOBODY, tool, "pins", each], preload=None) for each in (own, roots)
            )
    assert (allowed.status, denied.status) == (0, 2)
    assert "variable stale_table" in allowed.stdout and "thread-local storage" in allowed.stdout
    assert "it takes the rights that a debugger would need" in denied.stderr


def test_mistakes_are_told_from_no_protection():
    with running([HOLDERS, "never_swept"], "enabled=no") as process:
        result = command("pins", process)
    assert (result.status, result.stdout, "is not protected" in result.stderr) == (1, "", True)
    for words in [], ["x"], ["1", "2"], ["2147483647"], ["--core=x", "1"]:
        assert command("pins", *words).status == 2


def sampled(options, *scenario):
    with running([HOLDERS, *map(str, scenario)], options) as process:
        return group_named(pins_of(process), "stale_table")


def is_about(count, expected):
    """Within six standard deviations."""
    return abs(count - expected) <= 6 * expected**0.5


@pytest.mark.parametrize("options", ["", "reuse=no"])
@pytest.mark.parametrize(
    ("period", "size", "count", "expected"),
    [
        (4, 100, 40000, 10000),
        (100, 20, 40000, 400),
        (100, 10000, 4000, 400),
        (64, 32768, 2000, 1000),
    ],
)
def test_a_sample_has_its_size_and_each_sites_share(period, size, count, expected, options):
    group = sampled(f"origins_sample={period},{options}", "two_sites", size, count)
    assert group["blocks"] == count and is_about(group["recorded_blocks"], expected)
    shares = {"early free": 0, "late free": 0}
    for origin in group["origins"]:
        (mark,) = (m for m in shares if line_of("holders.c", m) == place_of(origin["freed"][0]))
        shares[mark] += origin["blocks"]
    assert is_about(shares["early free"], expected / 4)
    assert is_about(shares["late free"], expected * 3 / 4)


def test_short_lived_threads_are_sampled_at_the_same_rate():
    assert is_about(sampled("origins_sample=100", "short_threads")["recorded_blocks"], 400)


def test_a_record_is_never_taken_for_a_later_blocks():
    group = sampled("origins_sample=10", "reused_addresses")
    (origin,) = group["origins"]
    assert place_of(origin["freed"][0]) == line_of("holders.c", "late free")
    assert is_about(group["recorded_blocks"], 1000)


def test_a_double_free_of_a_recorded_block_is_caught_and_traced():
    result = harness.run([PLANTED, "double_free"], "origins_sample=1,stats=1")
    assert result.stats["bad_frees"] == 1
    assert source_lines(result.stderr, "freed at", PLANTED)[0] == marked_line("planted.c", "free")
