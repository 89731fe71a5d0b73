"""The guarantee holds where sweeps and allocation take short cuts."""

import harness
import pytest
import scenarios

ONE_SWEEP = "floor=1G"


@pytest.mark.parametrize("links", [1, 3])
@pytest.mark.parametrize("size", [96, 12000, 60000])
def test_a_pointer_written_to_a_pinned_block_counts(size, links, mode):
    for pointer, outcome in (("keep", "withheld\n"), ("drop", "released\n")):
        arguments = ["pointer_in_freed_block", size, links, pointer]
        result = scenarios.passes("shortcuts", *arguments, options=f"{mode},{ONE_SWEEP}")
        assert result.stdout == outcome


def test_other_freed_pages_are_not_read():
    def scanned_mib(options):
        return int(
            scenarios.passes("shortcuts", "freed_pages_are_not_read", options=options).stdout
        )

    assert scanned_mib(ONE_SWEEP) < 8 < 32 < scanned_mib(f"{ONE_SWEEP},unmap=off")


def test_physical_pages_stay_out_of_new_blocks():
    scenario = "pages_in_a_pipe_are_not_shared"
    assert scenarios.passes("shortcuts", scenario).stdout == "apart\n"
    assert scenarios.passes("shortcuts", scenario, preload=harness.JEMALLOC).stdout == "shared\n"


def test_on_one_cpu(mode):
    result = harness.run_forked(
        ["taskset", "1", harness.program("preload/shortcuts"), "crowded"], mode
    )
    assert (result.status, result.messages) == (0, []), result.stderr
    assert result.stats["released_bytes"] > 300 << 20
