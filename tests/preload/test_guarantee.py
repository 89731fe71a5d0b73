"""A block is reissued only when nothing points to it."""

import harness
import pytest
import scenarios

SIZES = (48, 4096, 1 << 20)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("root", scenarios.names("roots.c"))
def test_a_root_pins_its_block(root, size, mode):
    def outcome(pointer):
        return scenarios.passes("roots", root, size, pointer, options=mode).stdout

    assert outcome("keep") == "withheld\n"
    assert outcome("drop") == "reissued\n"


@pytest.mark.parametrize("top_byte", [0x01, 0x0F, 0x80, 0xFF], ids=hex)
@pytest.mark.parametrize("root", ["global", "small_block", "stack", "register"])
def test_a_tag_in_the_top_byte_hides_no_pointer(root, top_byte, mode):
    for pointer, outcome in (("keep", "withheld\n"), ("drop", "reissued\n")):
        result = scenarios.passes("roots", root, 4096, pointer, top_byte, options=mode)
        assert result.stdout == outcome


@pytest.mark.parametrize("listing", ["proc", "no_proc"])
@pytest.mark.parametrize("place", scenarios.names("highest.c"))
def test_the_top_of_the_address_space_is_a_root(place, listing, mode, tmp_path):
    for pointer, outcome in (("keep", "withheld\n"), ("drop", "reissued\n")):
        result = scenarios.passes("highest", place, listing, pointer, options=mode, cwd=tmp_path)
        assert result.stdout == outcome
        assert ("no-proc-maps" in result.stats["fallbacks"]) == (listing == "no_proc")


@pytest.mark.parametrize("size", SIZES)
def test_without_the_library_a_pinned_block_is_reissued(size):
    result = scenarios.passes("roots", "global", size, "keep", preload=harness.JEMALLOC)
    assert result.stdout == "reissued\n"


@pytest.mark.parametrize(
    "options",
    [
        "scan=portable",
        "policy=paper",
        "background=no",
        "unmap=off",
        "cpus=8",
        "origins_sample=1",
        "crash_report=1",
    ],
)
@pytest.mark.parametrize("size", SIZES)
def test_options_keep_the_guarantee(options, size):
    for pointer, outcome in (("keep", "withheld\n"), ("drop", "reissued\n")):
        result = scenarios.passes("roots", "large_block", size, pointer, options=options)
        assert (result.stdout, result.messages) == (outcome, [])


@pytest.mark.parametrize(
    "scenario",
    scenarios.names(
        "quarantine.c",
        without={"bad_free", "racing_double_frees", "trigger", "allocation_pauses"},
    ),
)
def test_quarantine(scenario, mode):
    assert scenarios.passes("quarantine", scenario, options=mode).messages == []


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (1, ""),
        (2, "cpus=8,floor=64K"),
        (3, "policy=paper"),
        (4, "background=no"),
        (5, "origins_sample=7"),
    ],
)
def test_stress(seed, options, mode):
    stats = scenarios.passes("stress", "stress", seed, options=f"{mode},{options}").stats
    assert stats["sweeps"] > 10
    assert (stats["incomplete_sweeps"], stats["bad_frees"]) == (0, 0)


def test_the_stress_test_fails_without_the_library():
    assert "dangling" in scenarios.attempt("stress", "stress", 1, preload=None).stderr


def test_jemallocs_extended_api_is_protected(mode):
    scenarios.passes("links_jemalloc", "guarantee", options=mode)
    assert scenarios.attempt("links_jemalloc", "guarantee", preload=None).status != 0
