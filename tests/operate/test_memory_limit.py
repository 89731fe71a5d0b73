"""Near a cgroup's memory limit, sweeps come sooner."""

import os
from pathlib import Path

import harness
import pytest
from operate_support import SUBJECT, wait_until

MIB = 1 << 20
IN_USE_MIB, LIMIT_MIB = 160, 215


@pytest.fixture
def limit_file():
    """Of a new cgroup inside this process's own, of either version."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = {controllers: path for _, controllers, path in lines}
    parent, name = f"/sys/fs/cgroup{own.get('')}", "memory.max"
    if "memory" in own:
        parent, name = f"/sys/fs/cgroup/memory{own['memory']}", "memory.limit_in_bytes"
    group = Path(parent) / f"minesweeper-test-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    try:
        if not (group / name).exists():
            pytest.skip("the memory controller is not delegated to this cgroup")
        yield group / name
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text(), "the cgroup to empty")
        group.rmdir()


@pytest.mark.parametrize("early_mib", [0, 4], ids=["no sweep yet", "swept while small"])
def test_a_program_that_would_not_fit_does(limit_file, early_mib):
    def run(limit_mib):
        limit_file.write_text(str(limit_mib * MIB))
        enter = 'echo $$ >"$0/cgroup.procs" && exec "$@"'
        argv = ["sh", "-c", enter, limit_file.parent, SUBJECT, "crowd", IN_USE_MIB, early_mib]
        result = harness.run(argv, "stats=1,threshold=25%")
        assert result.status == 0, result.stderr
        return int(result.stdout) / MIB, result.stats["sweeps"]

    roomy_peak, roomy_sweeps = run(8192)
    tight_peak, tight_sweeps = run(LIMIT_MIB)
    print(f"{roomy_peak=:.0f} {roomy_sweeps=} {tight_peak=:.0f} {tight_sweeps=}")
    assert tight_peak < LIMIT_MIB < roomy_peak
    assert tight_sweeps > 2 * roomy_sweeps
