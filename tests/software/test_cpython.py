"""CPython's own regression tests must end the same way with and without us."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import harness
import pytest
from software_support import check_log

PYTHON = "/usr/bin/python3"
# A shell's background job inherits an ignored SIGINT, which the tests cannot work with.
RUNNER = ["env", "--default-signal", PYTHON, "-m", "test", "-W", "--timeout=1500"]
PACKAGE = f"libpython3.{sys.version_info.minor}-testsuite"
SUITES = ["threading", "subprocess", "signal", "os", "ctypes"]
SUITES += [f"multiprocessing_{method}" for method in ("fork", "forkserver", "spawn")]


def outcomes(suite, options="", preload=None):
    """For each case, the tags such as `failure` or `skipped` that it ended with."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        result = harness.run(
            [*RUNNER, "--junit-xml", report, f"test_{suite}"],
            options,
            preload,
            {"PYTHONMALLOC": "malloc"},
            timeout=1800,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        print(result.stdout[-2000:], result.stderr[-4000:])
        return {
            case.get("name"): [tag.tag for tag in case if not tag.tag.startswith("system-")]
            for case in ElementTree.parse(report).iter("testcase")
        }


outcomes_on_glibc = functools.cache(outcomes)


@pytest.mark.slow
@pytest.mark.parametrize("suite", SUITES)
def test_regression_suite(protected, suite):
    if harness.run([PYTHON, "-c", "import test.test_os"], preload=None).status != 0:
        pytest.skip(f"CPython's tests are missing: install the package {PACKAGE}")
    expected = outcomes_on_glibc(suite)
    found = outcomes(suite, protected.options(), protected.preload)
    passed = sum(tags == [] for tags in found.values())
    print(f"{passed} of {len(found)} cases passed")
    assert found == expected
    assert passed > len(found) / 2
    check_log(protected.log(), protected.mode)
