"""Runs the scripts that boot an emulated machine."""

import shutil
from pathlib import Path

import harness
import pytest


def run_guest(script):
    """The guest's console. Skips the test if the machine cannot be built here."""
    for tool in ("qemu-system-x86_64", "busybox", "cpio", "apt-cache"):
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")
    if not harness.run(["apt-cache", "depends", "linux-image-amd64"], preload=None).stdout:
        pytest.skip("needs Debian's package linux-image-amd64")
    env = {"MINESWEEPER_BUILD": str(harness.BUILD)}
    result = harness.run([Path(__file__).with_name(script)], preload=None, env=env, timeout=1200)
    print(result.stdout)
    assert result.status == 0, result.stderr
    return result.stdout
