"""The servers' tables, page blocks and targets. The figures are made up, or saved."""

import shutil

import pytest
from bench import storage
from bench.catalogue import SUITES
from bench.report import page, suite_report, targets
from bench.report.tables import Table
from bench.results import SERVER_METRICS, STOP_MAX, SWEEPER_CPU, Result, Suite
from bench_support import ROOT, run_script

SAVED = ROOT / "tests/bench/saved/servers.json"


def make_suite():
    def result():
        return Result({metric.key: [4.0, 4.0] for metric in SERVER_METRICS})

    names = ("jemalloc", "minesweeper", "minesweeper-mostly")
    cases = {case: {name: result() for name in names} for case in SUITES["servers"].cases}
    for case in cases.values():
        case["jemalloc"].samples[SWEEPER_CPU.key] = [0, 0]
    return Suite("servers", "Servers", SERVER_METRICS, "jemalloc", cases)


def filled(folder, suite, *names):
    file = folder / "page.md"
    file.write_text("".join(f"<!-- bench {name} -->\n<!-- bench end -->\n" for name in names))
    page.update(file, [suite])
    return file.read_text()


def test_the_sweepers_cpu_is_shown_as_measured():
    table = suite_report.table_blocks(make_suite())["redis.cpu"]
    assert table.header[-1] == "Sweeper threads (µs)"
    assert [row[-1] for row in table.rows] == ["0", "4", "4"]


def test_a_cases_block_has_every_metric_in_narrow_tables(tmp_path):
    text = filled(tmp_path, make_suite(), "servers.postgresql")
    assert all(f" {metric.title}" in text for metric in SERVER_METRICS)
    for block in suite_report.table_blocks(make_suite()).values():
        assert isinstance(block, Table) and len(block.header) <= 5


def test_a_page_can_ask_for_a_group_a_metric_or_the_summary(tmp_path):
    names = ["memcached.speed", "summary", *(metric.key for metric in SERVER_METRICS)]
    text = filled(tmp_path, make_suite(), "targets", *(f"servers.{name}" for name in names))
    assert text.count("\n|:-") == 1 + len(names)


def test_a_case_in_which_all_failed_says_so():
    suite = make_suite()
    suite.cases["redis"] = {"jemalloc": Result(error="it did not start")}
    assert suite_report.table_blocks(suite)["redis.speed"].rows == [["jemalloc", "failed"]]


@pytest.mark.parametrize(
    ("case", "key", "met", "missed", "work"),
    [
        ("redis", "requests_per_s", 0.81, 0.79, "redis, throughput"),
        ("redis", "mean_rss_mib", 1.24, 1.26, "redis, mean RSS"),
        ("nginx", "requests_per_s", 0.86, 0.84, "nginx, throughput"),
        *(
            (case, "half_load_latency_p99_ms", 1.24, 1.26, f"{case}, p99 latency at half load")
            for case in ("redis", "nginx", "memcached", "postgresql")
        ),
    ],
)
def test_each_server_target_follows_its_own_figure(case, key, met, missed, work):
    suite = make_suite()
    for ratio, expected in ((met, []), (missed, [work])):
        suite.cases[case]["minesweeper"].samples[key] = [4 * ratio] * 2
        assert [
            each.work for each in targets.targets_of(suite) if each.verdict != "met"
        ] == expected


@pytest.mark.parametrize(("stop_ms", "verdict"), [(4.9, "met"), (5.1, "missed")])
def test_the_longest_stop_is_in_milliseconds(stop_ms, verdict):
    suite = make_suite()
    suite.cases["redis-1g"]["minesweeper-mostly"].samples[STOP_MAX.key] = [stop_ms]
    (target,) = (each for each in targets.targets_of(suite) if "longest stop" in each.work)
    assert (target.measured.value, target.verdict) == (stop_ms, verdict)


def test_json_saved_before_the_half_load_is_still_reported(tmp_path):
    shutil.copy(SAVED, tmp_path)
    file = tmp_path / "page.md"
    file.write_text("<!-- bench servers.redis -->\n<!-- bench end -->\n")
    flags = ["--no-build", "--report-only", f"--output={tmp_path}", f"--update-page={file}"]
    done = run_script("bench.sh", *flags)
    assert done.returncode == 0, done.stderr
    old = storage.load(SAVED)
    assert all(f" {metric.title}" in file.read_text() for metric in old.metrics)
    assert "half load" not in file.read_text()
    measured = [each.work for each in targets.targets_of(old) if each.measured]
    assert measured == ["redis, throughput", "redis, mean RSS", "nginx, throughput"]
    assert set(old.metrics) < set(SERVER_METRICS)
