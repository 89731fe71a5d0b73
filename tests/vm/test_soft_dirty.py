"""Soft-dirty bits, the paths for older kernels and a memory limit, under Debian's kernel."""

import re
import shutil
from pathlib import Path

import harness
import pytest


@pytest.mark.slow
def test_debians_kernel():
    for tool in ("qemu-system-x86_64", "busybox", "cpio", "apt-cache"):
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")
    if not harness.run(["apt-cache", "depends", "linux-image-amd64"], preload=None).stdout:
        pytest.skip("needs Debian's package linux-image-amd64")
    script = Path(__file__).with_name("soft_dirty.sh")
    env = {"MINESWEEPER_BUILD": str(harness.BUILD)}
    result = harness.run([script], preload=None, env=env, timeout=1200)
    print(result.stdout)
    assert result.status == 0, result.stderr
    long_run = (
        r"ok: moving moving table_and_registers 1000: withheld .*tracker=soft-dirty stops=(\d+)"
    )
    assert int(re.search(long_run, result.stdout)[1]) >= 1000
