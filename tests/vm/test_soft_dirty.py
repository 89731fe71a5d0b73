"""Soft-dirty bits, the paths for older kernels and a memory limit, under Debian's kernel."""

import re

import pytest
from emulator import run_guest


@pytest.mark.slow
def test_debians_kernel():
    console = run_guest("soft_dirty.sh")
    long_run = (
        r"ok: moving moving table_and_registers 1000: withheld .*tracker=soft-dirty stops=(\d+)"
    )
    assert int(re.search(long_run, console)[1]) >= 1000
