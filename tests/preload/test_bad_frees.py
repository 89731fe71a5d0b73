import signal

import pytest
import scenarios

KINDS = (
    "double",
    "released",
    "thread",
    "realloc",
    "interior",
    "misaligned",
    "stack",
    "global",
    "wild",
)


@pytest.mark.parametrize("size", [64, 5000, 1 << 20])
@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_free_is_absorbed_and_reported(kind, size, mode):
    result = scenarios.passes("quarantine", "bad_free", kind, size, options=mode)
    function = "realloc" if kind == "realloc" else "free"
    assert [line.split(" of ")[0] for line in result.messages] == [f"minesweeper: bad {function}"]
    assert result.stats["bad_frees"] == 1


@pytest.mark.parametrize("kind", KINDS)
def test_also_for_a_watched_block(kind):
    result = scenarios.passes("quarantine", "bad_free", kind, 64, options="origins_sample=1,stats")
    assert result.stats["bad_frees"] == 1


def test_racing_frees_of_watched_blocks_have_one_winner():
    result = scenarios.passes("quarantine", "racing_double_frees", options="origins_sample=2,stats")
    assert result.stats["bad_frees"] > 0


def test_a_good_program_is_not_reported():
    assert scenarios.passes("quarantine", "bad_free", "none", 64).stderr == ""


def test_ignore_is_silent_but_counts():
    result = scenarios.passes(
        "quarantine", "bad_free", "double", 64, options="bad_free=ignore,stats"
    )
    assert (result.messages, result.stats["bad_frees"]) == ([], 1)


def test_abort():
    result = scenarios.attempt("quarantine", "bad_free", "double", 64, options="bad_free=abort")
    assert result.status == -signal.SIGABRT
    assert "double free" in result.stderr


def test_racing_frees_have_one_winner_and_few_lines(mode):
    result = scenarios.passes("quarantine", "racing_double_frees", options=mode)
    assert 1 <= len(result.messages) < 30
