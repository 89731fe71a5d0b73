"""Long churn must leave the resident size and the number of mappings level."""

import csv
import os
import signal
import subprocess
from pathlib import Path
from statistics import median

import harness
import pytest

SECONDS = float(os.environ.get("MINESWEEPER_SOAK_SECONDS", 1800))
CPUS = float(os.environ.get("MINESWEEPER_SOAK_CPUS", os.cpu_count()))
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def soak(tmp_path_factory):
    program = tmp_path_factory.mktemp("soak") / "soak"
    flags = ["-O2", "-g", "-pthread", "-fno-builtin", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *flags, *Path(__file__).parent.glob("*.c"), "-o", program], check=True)
    return program


def test_control_notices_a_reissued_block(soak):
    result = harness.run([soak, 10, CPUS], preload=harness.JEMALLOC)
    assert result.status == -signal.SIGABRT
    assert "reissued under a dangling pointer" in result.stderr


def test_memory_and_mappings_stay_level(soak, mode, tmp_path):
    table = tmp_path / "samples.csv"
    with table.open("w") as output:
        done = subprocess.run(
            [soak, str(SECONDS), str(CPUS)],
            env=harness.environment(mode),
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            timeout=4 * SECONDS + 600,
        )
    result = harness.Result(done.returncode, table.read_text(), done.stderr)
    assert result.status == 0, result.stderr[-2000:]
    assert result.messages == []

    samples = list(csv.DictReader(result.stdout.splitlines()))
    quarter = len(samples) // 4
    resident, mappings = (
        [median(int(row[key]) for row in samples[i * quarter :][:quarter]) for i in range(4)]
        for key in ("resident_bytes", "mappings")
    )
    print(f"\n{mode}\nlast sample: {samples[-1]}\ncounters: {result.stats}")
    print(f"median by quarter: MiB {[round(size / 2**20) for size in resident]}, maps {mappings}")

    reports = harness.parse_stats(result.stderr)
    assert len(reports) - 1 >= int(samples[-1]["forks"]) > 0
    assert all(report["incomplete_sweeps"] == 0 for report in reports)
    assert result.stats["sweeps"] > len(reports)
    # The first quarter is the warm-up.
    assert resident[3] <= 1.1 * resident[1]
    assert mappings[3] <= 1.1 * mappings[1] + 16
