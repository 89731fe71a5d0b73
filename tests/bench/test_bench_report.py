"""From samples to ratios, verdicts, JSON and pages. All figures are made up."""

import json
import shutil

import pytest
from bench import storage
from bench.catalogue import KEEP, MOSTLY, SUITES
from bench.measure.contenders import Contender, read_stats, stats_problem
from bench.measure.records import Record, in_sequence
from bench.measure.services.nginx import parse_wrk
from bench.measure.services.redis import parse_redis_benchmark
from bench.measure.session import Session
from bench.measure.suites import scan
from bench.project import BenchError
from bench.report import compare, page, suite_report, targets
from bench.results import (
    CPU,
    MEAN_RSS,
    PEAK_RSS,
    PROCESS_METRICS,
    SCAN_SPEED,
    STARTUP_TIME,
    WALL,
    Result,
    Suite,
)
from bench_support import ROOT, run_script

SMALL_BLOCKS = "Small-block stress, wall"


def make_suite(name="programs", ratio=1.0, cases=None):
    def result(value):
        return Result({metric.key: [value] for metric in PROCESS_METRICS}, rss_trace=[(1.0, 2048)])

    results = {
        case: {
            "jemalloc": result(10),
            "minesweeper": result(10 * ratio),
            MOSTLY: result(10 * ratio),
            KEEP: result(10 * ratio),
        }
        for case in cases or SUITES[name].cases
    }
    return Suite(name, name.title(), PROCESS_METRICS, "jemalloc", results)


def paired(metric, base, ours):
    case = {"jemalloc": Result({metric.key: base}), "ours": Result({metric.key: ours})}
    suite = Suite("command", "", (metric,), "jemalloc", {"case": case})
    return compare.relative(suite, "case", "ours", metric)


def verdicts(suite):
    return {target.work: target.verdict for target in targets.targets_of(suite)}


def test_pairing_cancels_drift():
    found = paired(WALL, [1, 5, 20], [2, 10, 40])
    assert (found.low, found.value, found.high) == pytest.approx((2, 2, 2))


def test_the_interval_is_students():
    # The differences are 1, 2 and 3, and t at two degrees of freedom is 4.303.
    found = paired(STARTUP_TIME, [10, 20, 30], [11, 22, 33])
    assert found.value == 2
    margin = 4.303 / 3**0.5
    assert (found.low, found.high) == pytest.approx((2 - margin, 2 + margin), abs=1e-3)


def test_the_mean_is_geometric_and_never_skips_a_failure():
    suite = make_suite(cases=["perl", "lua"])
    suite.cases["lua"]["minesweeper"].samples[WALL.key] = [40]
    assert compare.overall(suite, "minesweeper", WALL).value == pytest.approx(2)
    suite.cases["lua"]["minesweeper"].fail("it crashed")
    assert compare.overall(suite, "minesweeper", WALL) is None


def test_each_target_has_its_own_verdict():
    suite = make_suite(ratio=1.05)
    assert set(verdicts(suite).values()) == {"met"}
    suite.cases["lua"]["minesweeper"].samples[WALL.key] = [12]
    missed = [work for work, verdict in verdicts(suite).items() if verdict == "missed"]
    assert missed == ["Worst program (lua), wall"]


@pytest.mark.parametrize(("wall", "verdict"), [(11.7, "met"), (11.9, "missed")])
def test_the_worst_program_may_take_18_percent_longer(wall, verdict):
    suite = make_suite()
    suite.cases["lua"]["minesweeper"].samples[WALL.key] = [wall]
    assert verdicts(suite)["Worst program (lua), wall"] == verdict


@pytest.mark.parametrize(
    ("name", "metric", "limit", "work"),
    [
        ("minesweeper", WALL, 1.07, "Programs, wall"),
        ("minesweeper", CPU, 1.18, "Programs, CPU"),
        ("minesweeper", MEAN_RSS, 1.10, "Programs, mean RSS"),
        (MOSTLY, WALL, 1.12, "Mostly concurrent: programs, wall"),
        (MOSTLY, MEAN_RSS, 1.16, "Mostly concurrent: programs, mean RSS"),
        (KEEP, WALL, 1.20, "freed=keep: programs, wall"),
    ],
)
def test_each_mean_of_the_programs_has_its_limit(name, metric, limit, work):
    suite = make_suite()
    for ratio, missed in ((limit - 0.005, []), (limit + 0.005, [work])):
        for case in suite.cases.values():
            case[name].samples[metric.key] = [10 * ratio]
        assert [each for each, verdict in verdicts(suite).items() if verdict != "met"] == missed


@pytest.mark.parametrize(("wall", "verdict"), [(49, "met"), (51, "missed")])
def test_the_large_block_target_is_the_worst_of_its_own_cases(wall, verdict):
    suite = make_suite("stress", cases=["churn-1", "large-1", "large-2", "large-8"])
    suite.cases["churn-1"]["minesweeper"].samples[WALL.key] = [1000]
    suite.cases["large-2"]["minesweeper"].samples[WALL.key] = [wall]
    assert verdicts(suite)["Worst large-block stress (large-2), wall"] == verdict
    del suite.cases["large-8"]
    assert verdicts(suite)["Worst large-block stress, wall"] == "not measured"


@pytest.mark.parametrize(
    ("speeds", "expected"),
    [
        ({"portable": 9}, {"portable": "met"}),
        ({"portable": 5, "neon": 9}, {"neon": "met"}),
        ({"portable": 5, "avx2": 8, "avx512": 9}, {"avx2": "missed", "avx512": "met"}),
    ],
)
def test_the_scan_suite_takes_any_list_of_kernels(tmp_path, monkeypatch, speeds, expected):
    lines = [f"{name} pointer-free {speed}" for name, speed in ({"read": 10} | speeds).items()]
    (tmp_path / "scan-speed").write_text("#!/bin/sh\n" + "".join(f"echo {x}\n" for x in lines))
    (tmp_path / "scan-speed").chmod(0o755)
    monkeypatch.setenv("MINESWEEPER_BUILD", str(tmp_path))
    suite = scan.run(Session(tmp_path, rounds=1), ["pointer-free"])
    assert suite.metrics == (SCAN_SPEED,) and suite.contenders == ["read", *speeds]
    assert verdicts(suite) == {
        f"Scan ({kernel}) of pointer-free memory": verdict for kernel, verdict in expected.items()
    }


@pytest.mark.parametrize(("ratio", "verdict"), [(1.69, "met"), (1.71, "missed")])
def test_the_small_block_target_is_the_geometric_mean_of_nine_cases(ratio, verdict):
    suite = make_suite("stress")
    for name, case in suite.cases.items():
        case["minesweeper"].samples[WALL.key] = [1000]
        if not name.startswith("large"):
            # These factors multiply to 1, so only a geometric mean of all nine gives `ratio`.
            pattern, threads = name.split("-")
            factor = {"churn": 6, "producer": 1 / 2, "server": 1 / 3}[pattern]
            factor *= {"1": 10, "2": 1 / 2, "8": 1 / 5}[threads]
            case["minesweeper"].samples[WALL.key] = [10 * ratio * factor]
    (target,) = (each for each in targets.targets_of(suite) if each.work == SMALL_BLOCKS)
    assert target.measured.value == pytest.approx(ratio)
    assert target.verdict == verdict


@pytest.mark.parametrize(("case", "verdict"), [("server-8", "not measured"), ("large-8", "met")])
def test_the_small_block_target_needs_its_own_cases_and_no_others(case, verdict):
    suite = make_suite("stress")
    suite.cases[case]["minesweeper"].fail("it crashed")
    assert verdicts(suite)[SMALL_BLOCKS] == verdict
    del suite.cases[case]
    assert verdicts(suite)[SMALL_BLOCKS] == verdict


def test_json_saved_before_the_small_block_target_is_still_reported(tmp_path):
    # The wall ratios in this file are 1.5 for small blocks and 3 for large ones.
    saved = ROOT / "tests/bench/saved/stress.json"
    shutil.copy(saved, tmp_path)
    done = run_script("bench.sh", "--no-build", "--report-only", f"--output={tmp_path}")
    assert done.returncode == 0, done.stderr
    (row,) = (line for line in done.stdout.splitlines() if line.startswith(SMALL_BLOCKS))
    assert row.removeprefix(SMALL_BLOCKS).split() == ["at", "most", "1.70", "1.50", "met"]
    old_rows = [each["work"] for each in json.loads(saved.read_text())["targets"]]
    assert [work for work in verdicts(storage.load(saved)) if work in old_rows] == old_rows


def test_json_saved_before_the_standalone_library_is_reported_against_glibc(tmp_path):
    shutil.copy(ROOT / "tests/bench/saved/startup.json", tmp_path)
    done = run_script("bench.sh", "--no-build", "--report-only", f"--output={tmp_path}")
    assert done.returncode == 0, done.stderr
    rows = [line.split() for line in done.stdout.splitlines() if line.startswith("minesweeper ")]
    assert [row[1] for row in rows] == ["+1588", "2.40"]


def test_a_subset_meets_no_target():
    assert set(verdicts(make_suite(cases=["xz"])).values()) == {"not measured"}


def test_a_verdict_owns_up_to_noise():
    target = targets.Target("", "at least", 0.92, compare.Estimate(0.93, 0.88, 0.98))
    assert target.verdict == "met, within the noise"


@pytest.mark.parametrize(
    ("base", "ours", "verdict"),
    [(10, 41, "met"), (10, 43, "missed"), (200, 299, "met"), (200, 301, "missed")],
)
def test_stress_memory_may_grow_by_the_larger_allowance(base, ours, verdict):
    suite = make_suite("stress")
    suite.cases["large-2"]["jemalloc"].samples[PEAK_RSS.key] = [base]
    suite.cases["large-2"]["minesweeper"].samples[PEAK_RSS.key] = [ours]
    assert targets.targets_of(suite)[-1].verdict == verdict


def test_mean_rss_is_weighted_by_time_across_commands():
    short = Record(0, 1, 1, 100, [(0.5, 100), (1, 100)])
    long = Record(0, 3, 3, 600, [(3, 500)])
    both = in_sequence([short, long])
    assert (both.mean_kib, both.peak_kib, both.wall_s) == (400, 600, 4)


def test_stats_of_several_processes(tmp_path):
    for pid, (sweeps, stop) in enumerate([(3, 70), (4, 20)]):
        line = f"minesweeper: stats mode=fully-concurrent sweeps={sweeps} stop_max_ns={stop}"
        (tmp_path / f"stats.{pid}").write_text(f"minesweeper: a warning\n{line}\n")
    stats = read_stats(tmp_path)
    assert stats == {"mode": "fully-concurrent", "sweeps": 7, "stop_max_ns": 70}
    assert stats_problem(Contender("ours", (), ""), stats) is None
    assert "was off" in stats_problem(Contender("ours", (), ""), stats | {"protection": "off"})
    assert "ran in the mode" in stats_problem(Contender("", (), "mode=mostly-concurrent"), stats)


@pytest.mark.parametrize("states", [("off", "active"), ("active", "off")])
def test_one_unprotected_process_shows_in_the_stats(tmp_path, states):
    for pid, state in enumerate(states):
        (tmp_path / f"stats.{pid}").write_text(f"minesweeper: stats protection={state}\n")
    assert read_stats(tmp_path) == {"protection": "off"}


def test_load_generators_output():
    redis = '"test","rps","p99_latency_ms"\n"SET","1000.00","2.5"\n"GET","4000.00","1.5"\n'
    assert parse_redis_benchmark(redis, 2000) == (4000, 2.5, 2.5)
    wrk = (
        "  90%  1.00us\n  99%  750.00us\n  500 requests in 250ms, 1MB read\nRequests/sec: 2000.0\n"
    )
    assert parse_wrk(wrk) == (500, 0.25, 0.75)
    with pytest.raises(BenchError, match="Non-2xx"):
        parse_wrk(f"{wrk}  Non-2xx or 3xx responses: 7\n")


def test_json_keeps_everything(tmp_path):
    suite = make_suite(ratio=1.5)
    storage.save(suite, tmp_path)
    assert storage.load(tmp_path / "programs.json") == suite
    data = json.loads((tmp_path / "programs.json").read_text())
    assert data["overall"]["minesweeper"]["wall_s"]["value"] == pytest.approx(1.5)
    assert data["targets"][0]["verdict"] == "missed"


def test_a_programs_words_stay_text(tmp_path):
    suite = make_suite(cases=["lua"])
    suite.cases["lua"]["minesweeper"].fail("<img src=x> | [a](b)")
    suite_report.publish(suite, tmp_path)
    assert r"\<img src=x\> \| \[a\](b)" in (tmp_path / "programs.md").read_text()


def test_a_fallback_is_pointed_out_once():
    suite = make_suite(cases=["perl", "lua", "xz"])
    for case, fallbacks in zip(
        suite.cases.values(), ["none", "no-threads", "no-threads"], strict=True
    ):
        case["minesweeper"].stats = {"fallbacks": fallbacks}
    (warning,) = suite_report.blocks(suite)["notes"]
    assert "minesweeper ran with the fallbacks no-threads" in warning


def test_a_page_keeps_its_prose(tmp_path):
    file = tmp_path / "page.md"
    block = "<!-- bench programs.{} -->\nstale\n<!-- bench end -->\n".format
    file.write_text(f"Before.\n{block('summary')}Between.\n{block('overheads')}After.\n")
    suites = [make_suite(ratio=1.5, cases=["perl", "lua"])]
    page.update(file, suites)
    text, plot = file.read_text(), (tmp_path / "plots/programs-overheads.svg").read_text()
    assert all(part in text for part in ("Before.\n", "Between.\n", "After.\n", "1.50", "](plots/"))
    assert "stale" not in text
    page.update(file, suites)
    assert file.read_text() == text
    assert (tmp_path / "plots/programs-overheads.svg").read_text() == plot


@pytest.mark.parametrize(
    "text", ["<!-- bench targets -->\nprose\n", "<!-- bench no.such -->\n<!-- bench end -->\n"]
)
def test_a_bad_page_is_left_alone(tmp_path, text):
    file = tmp_path / "page.md"
    file.write_text(text)
    with pytest.raises(BenchError, match="page.md"):
        page.update(file, [make_suite(cases=["lua"])])
    assert file.read_text() == text


def test_a_page_keeps_the_blocks_of_suites_that_were_not_run(tmp_path):
    file = tmp_path / "page.md"
    block = "<!-- bench {} -->\nstale\n<!-- bench end -->\n".format
    kept = block("targets") + block("servers.redis")
    file.write_text(kept + block("programs.summary"))
    page.update(file, [make_suite(cases=["perl", "lua"])])
    assert file.read_text().startswith(kept) and file.read_text().count("stale") == 2
