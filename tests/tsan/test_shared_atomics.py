"""With a thread in each shard, refills and flushes seldom update a cache line that others write.

Run pytest with -s to see the figures.
"""

import json
from pathlib import Path

import harness
import pytest
from sanitized_build import PLUMBING, SanitizedBuild, sources

HERE = Path(__file__).parent
# For each request in bytes, the most atomics on shared lines in the mean refill and flush.
# Larger blocks fill a buffer with 64 KiB, so every second flush updates the process-wide totals.
MOST_SHARED = {
    16: {"refill": 0.4, "flush": 0.4},
    64: {"refill": 0.4, "flush": 0.5},
    1024: {"refill": 0.4, "flush": 2.5},
    8192: {"refill": 0.4, "flush": 2.0},
}
MOST_PRIVATE = {"refill": 20, "flush": 5}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    modules = sources(*PLUMBING, "space/*.c", "heap/*.c", "quarantine/*.c", "sweep/release_slab.c")
    modules = [path for path in modules if path.stem != "layout"]
    modules += [HERE / "support.c", HERE / "fake_layout.c", HERE / "fake_backend.c"]
    build = SanitizedBuild(tmp_path_factory.mktemp("atomics"), "thread", modules)
    hooks = build.compile(HERE / "counting_hooks.c", "-fno-sanitize=thread")
    return build.link(HERE / "shared_atomics.c", hooks, "-fno-sanitize-link-runtime")


def measure(program, size, *arguments):
    result = harness.run([program, *arguments], preload=None, env={"REQUEST_BYTES": str(size)})
    assert (result.status, result.stderr) == (0, "")
    print(size, "bytes", *arguments, result.stdout, end="")
    figures = json.loads(result.stdout)
    assert figures["share_from_backend"] < 0.05, "the blocks are not being recycled"
    return figures


@pytest.mark.parametrize("size", MOST_SHARED)
def test_few_atomics_are_shared(program, size):
    figures = measure(program, size)
    for operation, bound in MOST_SHARED[size].items():
        assert figures[operation]["shared"] < bound
        # Entering and leaving the gate make two.
        assert 2 <= figures[operation]["private"] < MOST_PRIVATE[operation]


@pytest.mark.parametrize("size", MOST_SHARED)
def test_control_in_one_shard_exceeds_the_bounds(program, size):
    figures = measure(program, size, "control")
    for operation, bound in MOST_SHARED[size].items():
        assert figures[operation]["shared"] > bound
