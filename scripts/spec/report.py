"""Writes time.txt and memory.txt from the kept runs, with the benchmark's tables and plots."""

from dataclasses import replace

from bench import storage
from bench.catalogue import BASELINE
from bench.files import write_atomically
from bench.measure.records import read_record
from bench.project import BenchError, build_dir
from bench.report import plots
from bench.report.compare import overall, relative
from bench.report.suite_report import setup_line
from bench.report.tables import ABSENT, Table, number, show
from bench.results import MEAN_RSS, PEAK_RSS, PROCESS_METRICS, WALL, Metric, Result, Suite

from spec import paper
from spec.experiment import Experiment, library_digest
from spec.suites import OPEN

DIGITS = 3
PLOTS = {"overheads.svg": plots.overheads, "rss.svg": plots.rss_over_time}


def gather(experiment: Experiment) -> Suite:
    """Time is what SPEC reported; memory comes from the traces."""
    edition = experiment.edition
    suite = Suite(edition.name, edition.title, PROCESS_METRICS, BASELINE, paired=False)
    builds = set()
    for run in (run for group in experiment.rounds() for run in group):
        result = suite.cases.setdefault(run.benchmark, {}).setdefault(run.contender, Result())
        outcome = experiment.outcome(run)
        if outcome is None:
            result.fail(f"iteration {run.iteration} has not run")
            continue
        suite.setup = outcome.setup
        if outcome.error or outcome.seconds is None:
            result.fail(f"iteration {run.iteration}: {outcome.error}")
            continue
        record = read_record(experiment.trace_file(run))
        result.add(record.values() | {WALL: outcome.seconds})
        result.set_stats(outcome.stats)
        result.rss_trace = record.trace
        if run.contender == experiment.subject:
            builds.add(outcome.library)
    if not suite.setup:
        raise BenchError(f"{experiment.results} holds no runs of {experiment.key} to report")
    if len(builds) > 1:
        suite.notes.append(f"These runs mix {len(builds)} builds of MineSweeper; see --restart.")
    elif (build_dir() / "lib/minesweeper.so").exists() and builds - {library_digest()}:
        suite.notes.append("MineSweeper has changed since these runs; see --restart.")
    return suite


def completed(suite: Suite) -> Suite:
    cases = suite.cases.items()
    sound = {name: case for name, case in cases if not any(each.error for each in case.values())}
    return replace(suite, cases=sound)


def table(experiment: Experiment, suite: Suite, metric: Metric) -> Table:
    names = experiment.contenders
    rows = {
        benchmark: [
            *(
                "failed" if case[name].error else number(case[name].median(metric))
                for name in names
            ),
            *(show(relative(suite, benchmark, name, metric), metric, DIGITS) for name in names[1:]),
        ]
        for benchmark, case in suite.cases.items()
    }
    sound = completed(suite)
    means = [show(overall(sound, name, metric), metric, DIGITS) for name in names[1:]]
    rows[paper.WHOLE_SUITE] = [*[""] * len(names), *means]
    header = [*(f"{name} ({metric.unit})" for name in names), "ratio"]
    header += [f"{name}'s ratio" for name in names[2:]]
    if published := paper.RATIOS.get((experiment.edition.name, experiment.mode, metric)):
        header.append("paper's ratio")
        for label, row in rows.items():
            row.append(published.get(label, ABSENT))
    labels = [*suite.cases, f"{paper.WHOLE_SUITE} of {len(sound.cases)}"]
    body = [[label, *row] for label, row in zip(labels, rows.values(), strict=True)]
    return Table(metric.title, ["", *header], body)


def paper_note(experiment: Experiment, metric: Metric) -> str:
    if experiment.edition.name == OPEN:
        published = paper.RATIOS["cpu2006", experiment.mode, metric][paper.WHOLE_SUITE]
        return (
            f"The paper's geometric mean ({metric.title}) is {published}, on SPEC CPU2006. "
            "These are other programs, most of which allocate far more."
        )
    return (
        "The paper's ratios were measured by its authors, with their implementation and machine,\n"
        "on the ref size. Its geometric mean covers all of its benchmarks."
    )


def page(experiment: Experiment, suite: Suite, metrics: list[Metric]) -> str:
    heading = (
        f"{suite.title}: {experiment.key}, {experiment.options}, "
        f"median of {experiment.iterations}\n{setup_line(suite)}"
    )
    parts = [
        heading,
        *(table(experiment, suite, metric).text() for metric in metrics),
        paper_note(experiment, metrics[0]),
        *suite.warnings,
        "\n  ".join(["Failed, and left out of the mean:", *suite.failures])
        if suite.failures
        else "No benchmark failed.",
    ]
    return "\n\n".join(parts) + "\n"


def write(experiment: Experiment) -> bool:
    """Whether every run succeeded."""
    suite = gather(experiment)
    for name, metrics in (("time.txt", [WALL]), ("memory.txt", [MEAN_RSS, PEAK_RSS])):
        text = page(experiment, suite, metrics)
        write_atomically(experiment.results / name, text)
        print(f"== {experiment.results / name} ==\n{text}")
    storage.save(suite, experiment.results)
    for name, draw in PLOTS.items():
        (experiment.results / name).unlink(missing_ok=True)
        if svg := draw(completed(suite)):
            write_atomically(experiment.results / name, svg)
    return not suite.failures
