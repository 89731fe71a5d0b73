"""Near a cgroup's memory limit, sweeps come sooner. tests/vm tries a real limit."""

import harness
import pytest
from operate_support import SUBJECT
from steps import with_own_mounts

MIB = 1 << 20
IN_USE_MIB, CHARGED_MIB = 160, 190


@pytest.mark.parametrize("early_mib", [0, 4], ids=["no sweep yet", "swept while small"])
def test_little_headroom_brings_sweeps_forward(tmp_path, early_mib):
    """The files stand in for both versions of cgroups, so the machine's own are left alone."""

    def run(limit_mib):
        (tmp_path / "memory").mkdir(exist_ok=True)
        for name in "memory.max", "memory/memory.limit_in_bytes":
            (tmp_path / name).write_text(f"{limit_mib * MIB}\n")
        for name in "memory.current", "memory/memory.usage_in_bytes":
            (tmp_path / name).write_text(f"{CHARGED_MIB * MIB}\n")
        prefix = with_own_mounts('mount --bind "$1" /sys/fs/cgroup', tmp_path)
        argv = [*prefix, "env", f"LD_PRELOAD={harness.PRELOAD}", SUBJECT, "crowd"]
        result = harness.run_forked([*argv, IN_USE_MIB, early_mib], "stats=1,threshold=25%", None)
        assert result.status == 0, result.stderr
        return int(result.stdout) / MIB, result.stats["sweeps"]

    roomy_peak, roomy_sweeps = run(8192)
    tight_peak, tight_sweeps = run(215)
    print(f"{roomy_peak=:.0f} {roomy_sweeps=} {tight_peak=:.0f} {tight_sweeps=}")
    assert tight_peak < 215 < roomy_peak
    assert tight_sweeps > 2 * roomy_sweeps
