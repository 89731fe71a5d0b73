"""From SPEC's raw files and kept runs to time.txt and memory.txt. All figures are made up."""

import re
from dataclasses import replace

import pytest
from bench.measure.records import Record
from bench.project import BenchError
from spec import rawfile, report
from spec.experiment import Experiment, Outcome, Run
from spec.rawfile import Iteration
from spec.suites import EDITIONS
from spec_support import ROOT


def parse(name):
    return rawfile.parse((ROOT / "tests/spec/results" / name).read_text())


def test_iterations_come_in_order_and_peak_is_ignored():
    assert parse("cpu2006.rsf")["400.perlbench"] == [*map(Iteration, (100.25, 130, 102.5))]


@pytest.mark.parametrize(
    ("benchmark", "status"), [("403.gcc", "RE"), ("447.dealII", "CE"), ("464.h264ref", "VE")]
)
def test_a_failed_iteration_gives_its_status_and_no_time(benchmark, status):
    last = parse("cpu2006.rsf")[benchmark][-1]
    assert last.seconds is None
    assert f"status {status}" in last.error


def test_cpu2017_names_and_a_truncated_file():
    results = parse("cpu2017.rsf")
    assert results["600.perlbench_s"] == [Iteration(400.125)]
    assert results["657.xz_s"][0].seconds is None


@pytest.mark.parametrize("time", ["--", "0", "nan", ""])
def test_a_valid_run_needs_a_time(time):
    assert rawfile.judge({"valid": "S", "reported_time": time}).error


def test_benchmarks_go_by_name_or_number():
    assert len(EDITIONS["cpu2006"].select([])) == 19
    assert EDITIONS["cpu2006"].select(["429", "gcc", "403.gcc"]) == ["403.gcc", "429.mcf"]
    assert EDITIONS["cpu2017"].select(["xz", "gcc_s"]) == ["602.gcc_s", "657.xz_s"]


@pytest.fixture
def experiment(tmp_path):
    experiment = Experiment(
        edition=EDITIONS["cpu2006"],
        benchmarks=["403.gcc", "429.mcf"],
        size="ref",
        iterations=3,
        mode="fully-concurrent",
        policy="tuned",
        threads=1,
        with_glibc=False,
        results=tmp_path / "results",
        traces=tmp_path / "ps",
    )
    experiment.make_folders()
    for benchmark, contender, times, mib in [
        ("403.gcc", "jemalloc", (100, 900, 90), 10),
        ("403.gcc", "minesweeper", (800, 400, 10), 15),
        ("429.mcf", "jemalloc", (50, 50, 50), 20),
        ("429.mcf", "minesweeper", (50, 50, 50), 20),
    ]:
        # Three seconds at `mib` and one at five times that: the mean is twice `mib`.
        record = Record(0, 4, 4, 5 * mib * 1024, [(3, mib * 1024), (4, 5 * mib * 1024)])
        for iteration, seconds in enumerate(times, 1):
            outcome = Outcome(seconds, setup={"cpu": "made up"})
            experiment.save(Run(benchmark, contender, iteration), outcome, record)
    return experiment


def rows(experiment, name, label):
    text = (experiment.results / name).read_text()
    return [line.split() for line in re.findall(rf"^{label}(.*)$", text, re.MULTILINE)]


def test_medians_ratios_and_the_papers_figures(experiment):
    assert report.write(experiment)
    assert rows(experiment, "time.txt", "403.gcc") == [["100", "400", "4.000", "1.17"]]
    assert rows(experiment, "time.txt", "429.mcf") == [["50", "50", "1.000", "-"]]
    assert rows(experiment, "time.txt", "geometric mean of 2") == [["2.000", "1.054"]]
    assert rows(experiment, "memory.txt", "403.gcc") == [
        ["20", "30", "1.500", "1.627"],
        ["50", "75", "1.500", "1.934"],
    ]


def test_one_failed_iteration_takes_the_benchmark_out_of_the_mean(experiment):
    failure = Outcome(error="it crashed", setup={"cpu": "made up"})
    experiment.save(Run("403.gcc", "minesweeper", 2), failure, None)
    assert not report.write(experiment)
    assert rows(experiment, "time.txt", "403.gcc") == [["100", "failed", "-", "1.17"]]
    assert rows(experiment, "time.txt", "geometric mean of 1") == [["1.000", "1.054"]]
    for name in ("time.txt", "memory.txt"):
        text = (experiment.results / name).read_text()
        assert "403.gcc with minesweeper: iteration 2: it crashed" in text


def test_the_papers_figures_never_fill_in_for_ours(experiment):
    assert not report.write(replace(experiment, iterations=4))
    assert rows(experiment, "time.txt", "geometric mean of 0") == [["-", "1.054"]]


def test_runs_of_another_size_are_not_reported(experiment):
    with pytest.raises(BenchError, match="no runs of cpu2006-test"):
        report.write(replace(experiment, size="test"))


def test_mixed_builds_are_pointed_out(experiment):
    run = Run("429.mcf", "minesweeper", 3)
    experiment.save(run, replace(experiment.outcome(run), library="another"), None)
    report.write(experiment)
    assert "mix 2 builds" in (experiment.results / "time.txt").read_text()


def test_restarting_loses_nothing(experiment):
    experiment.set_aside()
    assert experiment.outcome(Run("403.gcc", "jemalloc", 1)) is None
    assert len(list(experiment.results.glob("runs/*.old1/*.json"))) == 12
    assert len(list(experiment.traces.glob("*.old1/*.txt"))) == 12
