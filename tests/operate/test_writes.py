"""write_after_free."""

import signal

import harness
import pytest
from operate_support import PLANTED, SUBJECT, marked_line, source_lines

# A small block, one with whole pages that pinning would give back, and a large one.
BLOCKS = [(100, 99, 112), (12000, 6000, 12288), (50000, 49999, 53248)]


@pytest.mark.parametrize(("size", "offset", "rounded"), BLOCKS)
def test_a_write_is_reported_when_the_block_leaves(mode, size, offset, rounded):
    result = harness.run([PLANTED, "write", size, offset], f"{mode},write_after_free=report")
    assert (result.status, result.stdout) == (0, "1\n"), result.stderr
    (message,) = result.messages
    assert f"write after free at byte {offset} of the {rounded}-byte block" in message
    assert result.stats["writes_after_free"] == 1


def test_it_is_off_by_default():
    result = harness.run([PLANTED, "write", 100, 0])
    assert (result.status, result.stdout, result.stderr) == (0, "0\n", "")


@pytest.mark.parametrize(("size", "options"), [(1 << 20, "report"), (1 << 20, "report,unmap=off")])
def test_a_write_to_an_unmapped_block_faults_instead(size, options):
    result = harness.run([PLANTED, "write", size, 0], f"write_after_free={options}")
    assert result.status == (0 if "unmap" in options else -signal.SIGSEGV)
    assert len(result.messages) == ("unmap" in options)


@pytest.mark.parametrize("scenario", ["write_then_carry_on", "write_then_exit"])
@pytest.mark.parametrize("background", ["yes", "no"])
def test_abort_says_where_the_block_was_freed(mode, scenario, background):
    options = f"{mode},write_after_free=abort,origins=1,background={background}"
    result = harness.run([PLANTED, scenario], options)
    assert result.status == -signal.SIGABRT
    assert "at byte 9 of the 64-byte block" in result.messages[0]
    assert source_lines(result.stderr, "freed at", PLANTED)[0] == marked_line("planted.c", "free")


def test_many_writes_are_all_counted_and_do_not_flood_the_log():
    result = harness.run([PLANTED, "many_writes"], "write_after_free=report,stats=1")
    assert result.stats["writes_after_free"] == 300
    assert 1 <= len(result.messages) <= 8


def test_a_correct_program_is_never_accused(mode):
    result = harness.run([SUBJECT, "fingerprint"], f"{mode},write_after_free=abort")
    assert (result.status, result.messages) == (0, [])
    assert result.stats["released_bytes"] > 8 << 20


@pytest.mark.parametrize("setting", ["off", "report"])
@pytest.mark.parametrize("size", [40, 3000, 50000])
def test_calloc_returns_zeros_whatever_the_setting(setting, size):
    result = harness.run([PLANTED, "calloc_after_write", size], f"write_after_free={setting}")
    assert result.status == 0, result.stderr
