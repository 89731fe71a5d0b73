"""Language runtimes bring their own threads, signals and vast reservations."""

import json

import harness
import pytest
from software_support import HERE
from steps import output_of, require

ACTIVE = 1
MODE_NAMES = ("fully-concurrent", "mostly-concurrent")


def check_same_output(protected, argv):
    assert protected.output_of(argv) == output_of(argv) != ""
    assert max(report["sweeps"] for report in protected.check()) >= 3


def test_jvm(protected):
    require("javac", "default-jdk-headless")
    # JVMs in other PID namespaces may lock the file of performance data, and then this one warns.
    flags = ["-XX:-UsePerfData", "-XX:+UseG1GC", "-Xmx256m"]
    check_same_output(protected, ["java", *flags, HERE / "Churn.java"])


def test_node(protected):
    check_same_output(protected, [require("node", "nodejs"), HERE / "churn.js"])


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    go, folder = require("go", "golang-go"), tmp_path_factory.mktemp("go")
    env = {
        "CGO_ENABLED": "1",
        "CGO_CFLAGS": f"-D_GNU_SOURCE '-I{harness.SOURCE}/include'",
        "GOCACHE": str(folder / "cache"),
        "GOPROXY": "off",
    }
    output_of([go, "build", "-o", folder / "churn", HERE / "churn.go"], env=env, timeout=600)
    return folder / "churn"


@pytest.mark.slow
def test_go_with_cgo(protected, go_program):
    counters = json.loads(protected.output_of([go_program]))
    print(counters)
    assert counters["protection"] == ACTIVE
    assert f"mode={MODE_NAMES[counters['mode']]}" in protected.mode
    assert counters["sweeps"] >= 3 and counters["released_bytes"] > 0
    assert counters["incomplete_sweeps"] == 0
    protected.check(sweeping=0)
