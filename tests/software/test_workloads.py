"""The benchmark's eight programs must print the same bytes with and without us."""

import functools
import subprocess

import harness
import pytest
from bench.measure.workloads import WORKLOADS
from software_support import EACH_MODE_AND_POLICY, check_log
from steps import require

QUICK = ("perl",)
# It allocates once, and keeps that.
WITHOUT_CHURN = ("xz",)


def run(workload, folder, options, preload):
    env = harness.environment(options, preload, **workload.env)
    done = subprocess.run(workload.argv, cwd=folder, env=env, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    @functools.cache
    def prepare(name):
        workload, folder = WORKLOADS[name], tmp_path_factory.mktemp(name)
        require("g++" if name == "gcc" else workload.argv[0], workload.packages[0])
        workload.prepare(folder)
        return folder, run(workload, folder, "", None).stdout

    return prepare


@EACH_MODE_AND_POLICY
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in WORKLOADS],
)
def test_output_is_identical(name, mode, prepared):
    folder, expected = prepared(name)
    done = run(WORKLOADS[name], folder, mode, harness.PRELOAD)
    assert expected and done.stdout == expected
    check_log(done.stderr.decode(), mode, sweeping=0 if name in WITHOUT_CHURN else 1)
