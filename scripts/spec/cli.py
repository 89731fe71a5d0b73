"""The command line of scripts/do_all.sh."""

import argparse
import fcntl
import os
from pathlib import Path

from bench import project
from bench.cli import check_names, comma_list, positive
from bench.measure.workloads import WORKLOADS
from bench.project import BenchError

from spec import run_open, run_spec, tree
from spec.experiment import Experiment
from spec.suites import EDITIONS, OPEN

STEPS = {
    "packages": "install the Debian packages that the other steps need",
    "library": "build MineSweeper",
    "install": "unpack and install SPEC, and add our configs",
    "build": "compile SPEC's benchmarks",
    "run": "measure what has not been measured yet",
    "report": "write and print time.txt and memory.txt",
}


def folder(text: str) -> Path:
    return Path(text).resolve()


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="do_all.sh",
        usage="%(prog)s [OPTION]... [STEP]...",
        description="Measure MineSweeper against jemalloc as the paper did. See docs/spec.md.",
        epilog="steps (default: all):"
        + "".join(f"\n  {name:<10} {summary}" for name, summary in STEPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )

    def choice(flag: str, *choices: str) -> None:
        parser.add_argument(flag, choices=choices, default=choices[0], help=f"default {choices[0]}")

    def place(flag: str, default: Path, purpose: str) -> None:
        text = f"{purpose} (default %(default)s)"
        parser.add_argument(flag, type=folder, default=default, metavar="PATH", help=text)

    add = parser.add_argument
    choice("--suite", *EDITIONS)
    place("--spec", project.ROOT, "an ISO, a folder that holds one, or an installed tree")
    choice("--size", "ref", "train", "test")
    add("--iterations", type=positive, default=1, metavar="N", help="the median is reported")
    add("--benchmarks", type=comma_list, default=[], metavar="LIST", help="a subset, as gcc,429")
    choice("--mode", "fully-concurrent", "mostly-concurrent")
    choice("--policy", "tuned", "paper")
    add("--threads", type=positive, metavar="N", help="OpenMP threads in cpu2017 (default: cores)")
    add("--with-glibc", action="store_true", help="measure glibc's allocator too")
    add("--restart", action="store_true", help="set earlier runs aside instead of resuming")
    place("--results", project.ROOT / "results", "for the report and the finished runs")
    place("--traces", project.ROOT / "ps", "for the RSS traces")
    place("--work", project.build_dir() / "spec", "where SPEC is installed")
    add("steps", nargs="*", help=argparse.SUPPRESS)
    return parser


def make_experiment(args: argparse.Namespace) -> Experiment:
    if args.suite == OPEN and args.size != "ref":
        raise BenchError("the open programs have one size; --size is for SPEC")
    if args.threads and args.suite != "cpu2017":
        raise BenchError("--threads is for --suite=cpu2017")
    edition = EDITIONS[args.suite]
    return Experiment(
        edition,
        edition.select(args.benchmarks),
        args.size,
        args.iterations,
        args.mode,
        args.policy,
        args.threads or len(os.sched_getaffinity(0)),
        args.with_glibc,
        args.results,
        args.traces,
    )


def packages(experiment: Experiment) -> list[str]:
    programs = [WORKLOADS[name] for name in experiment.benchmarks if name in WORKLOADS]
    own = [package for program in programs for package in program.packages]
    return [*project.REPORT_PACKAGES, *experiment.edition.packages, *own]


def claim(results: Path) -> None:
    """Until we exit. Two experiments at once would spoil each other's times."""
    results.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(os.open(results, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise BenchError(f"another do_all.sh is using {results}") from None


def spec_steps(experiment: Experiment, steps: set[str], source: Path, work: Path) -> None:
    if not tree.is_installed(source):
        if "install" not in steps:
            raise BenchError(f"{source} is not installed yet; run the install step first")
        source = tree.install(experiment.edition, source, work)
    tree.equip(experiment.edition, source)
    if "build" in steps:
        run_spec.build(experiment, source)
    if "run" in steps:
        run_spec.run_all(experiment, source)


def main() -> int:
    args = make_parser().parse_intermixed_args()
    check_names("step", args.steps, list(STEPS))
    steps = set(args.steps or STEPS)
    experiment = make_experiment(args)
    if args.restart and "run" not in steps:
        raise BenchError("--restart needs the run step")
    source = None
    if args.suite != OPEN and steps & {"install", "build", "run"}:
        source = tree.locate(experiment.edition, args.spec, args.work)

    if "packages" in steps:
        project.install_packages(packages(experiment))
    if "library" in steps:
        project.build_library()
    if source or "run" in steps:
        claim(experiment.results)
        if args.restart:
            experiment.set_aside()
        experiment.make_folders()
        if source:
            spec_steps(experiment, steps, source, args.work)
        else:
            run_open.run_all(experiment)
    if "report" not in steps:
        return 0
    # This needs the packages that were just installed.
    from spec import report

    return 0 if report.write(experiment) else 1
