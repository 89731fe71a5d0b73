"""The steps around a test that runs real programs: finding, starting and awaiting them."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import harness
import pytest

POISON_IS_OFF = harness.ADDRESS_BITS < 47
NEEDS_POISON = pytest.mark.skipif(
    POISON_IS_OFF, reason="dangling=poison is off where addresses have under 47 bits"
)


def output_of(argv, **how):
    """Runs a command that must succeed; without the library, unless told otherwise."""
    result = harness.run(argv, **{"preload": None, "stdin": subprocess.DEVNULL, **how})
    assert result.status == 0, f"{argv}\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
    return result.stdout


def require(program, package):
    found = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if found is None:
        pytest.skip(f"{program} is missing: install the package {package}")
    return found


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


def with_own_mounts(script, *words):
    """A prefix that runs the script in a mount namespace, with the words as $1 and so on."""
    if os.geteuid() != 0 or harness.run(["unshare", "--mount", "true"], preload=None).status:
        pytest.skip("root and a mount namespace are needed")
    then = f'shift {len(words)} && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", f"{script} && {then}", "sh", *words]


@contextmanager
def kernel_setting(name, value):
    """For guests only. The name is a sysctl under kernel, or a full path."""
    setting = Path("/proc/sys/kernel", name)
    before = setting.read_text()
    setting.write_text(value)
    try:
        yield
    finally:
        setting.write_text(before)
