"""The command line of scripts/bench.sh."""

import argparse
import importlib
import re
import shutil
from pathlib import Path

from bench import project
from bench.catalogue import SCUDO, SUITES
from bench.measure.contenders import BUILT_IN, needs_study
from bench.measure.session import Session, scratch_folder
from bench.project import BenchError
from bench.results import Suite


def comma_list(text: str) -> list[str]:
    return [word for word in text.split(",") if word]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def named(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not value or not re.fullmatch(r"[A-Za-z0-9][\w.+%-]*", name):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not NAME=VALUE, with a NAME of letters, digits and . + % - _"
        )
    return name, value


def peer(text: str) -> tuple[str, tuple[Path, ...]]:
    name, value = named(text)
    libraries = [Path(value)] if Path(value).is_file() else list(map(Path, value.split(":")))
    for library in libraries:
        if not library.is_file():
            raise argparse.ArgumentTypeError(f"{library} is not a file")
    return name, tuple(library.absolute() for library in libraries)


def make_parser() -> argparse.ArgumentParser:
    listing = "".join(
        f"\n  {name:<14} {entry.summary}" for name, entry in SUITES.items() if name != "command"
    )
    parser = argparse.ArgumentParser(
        prog="bench.sh",
        usage="%(prog)s [OPTION]... [-- COMMAND [ARG]...]",
        description="Compare MineSweeper with other allocators, on our suites or on your COMMAND.",
        epilog=f"suites:{listing}\n\ncontenders:\n  {', '.join(BUILT_IN)}\n\n"
        "docs/benchmarking.md has the cases, the method and the JSON keys.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--suite", type=comma_list, metavar="LIST", help="suites to run, or all (default programs)")
    add("--only", type=comma_list, default=[], metavar="LIST", help="cases to run; * is a wildcard")
    add("--contenders", type=comma_list, metavar="LIST", help="built-in rows beside jemalloc")
    add(
        "--peer",
        type=peer,
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="add a row that preloads PATH (or PATH:PATH)",
    )
    add(
        "--variant",
        type=named,
        action="append",
        default=[],
        metavar="NAME=OPTIONS",
        help="add a MineSweeper row with these MINESWEEPER_OPTIONS",
    )
    add("--rounds", type=positive, metavar="N", help="repeats; two or more give an interval")
    add(
        "--time-limit",
        type=positive,
        default=120,
        metavar="SECONDS",
        help="for one copy of a program in lockstep (default %(default)s)",
    )
    add("--input", type=Path, metavar="FILE", help="standard input for COMMAND")
    add("--ignore-output", action="store_true", help="COMMAND's output may vary between runs")
    add(
        "--output",
        type=Path,
        default=project.ROOT / "results/bench",
        metavar="FOLDER",
        help="for JSON, Markdown and plots (default results/bench)",
    )
    add("--no-build", action="store_true", help="install nothing; use the library as it is built")
    add("--report-only", action="store_true", help="run nothing; report from the JSON in FOLDER")
    add("--update-page", type=Path, metavar="FILE", help="refill a Markdown page's marked blocks")
    add("command", nargs="*", help=argparse.SUPPRESS)
    return parser


def check_names(kind: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise BenchError(f"there is no {kind} {name!r}; choose from {', '.join(known)}")


def plan(args: argparse.Namespace) -> dict[str, list[str]]:
    """The cases to run in each suite. Refuses bad choices before anything is installed."""
    check_names("contender", args.contenders or [], list(BUILT_IN))
    rows = [*BUILT_IN, *(name for name, _ in args.peer + args.variant)]
    if repeated := [name for name in rows if rows.count(name) > 1]:
        raise BenchError(f"the name {repeated[0]!r} is taken by another contender")
    if args.command:
        if args.suite or args.only:
            raise BenchError("give either a COMMAND or --suite and --only, not both")
        if not shutil.which(args.command[0]):
            raise BenchError(f"cannot find the program {args.command[0]!r}")
        if args.input and not args.input.is_file():
            raise BenchError(f"--input {args.input} is not a file")
        return {"command": []}
    if args.input or args.ignore_output:
        raise BenchError("--input and --ignore-output need a COMMAND")
    known = [name for name in SUITES if name != "command"]
    check_names("suite", args.suite or [], [*known, "all"])
    names = known if "all" in (args.suite or []) else args.suite or ["programs"]
    for pattern in args.only:
        if not any(SUITES[name].select([pattern]) for name in names):
            choices = dict.fromkeys(case for name in names for case in SUITES[name].cases)
            raise BenchError(f"no case matches {pattern!r}; choose from {', '.join(choices)}")
    return {name: cases for name in names if (cases := SUITES[name].select(args.only))}


def prepare(args: argparse.Namespace, planned: dict[str, list[str]]) -> None:
    packages = [*project.REPORT_PACKAGES]
    for name, cases in planned.items():
        packages += [package for case in cases for package in SUITES[name].cases[case]]
    if planned and SCUDO in (BUILT_IN if args.contenders is None else args.contenders):
        packages.append("libclang-rt-dev")
    project.install_packages(packages)
    if planned:
        study = any(SUITES[name].study_build for name in planned)
        project.build_library(study=study or any(needs_study(each) for _, each in args.variant))


def run_suite(args: argparse.Namespace, name: str, cases: list[str]) -> Suite:
    from bench.measure.machine import describe_setup

    module, function = SUITES[name].function.split(".")
    run = getattr(importlib.import_module(f"bench.measure.suites.{module}"), function)
    with scratch_folder() as scratch:
        session = Session(
            scratch,
            built_in_names=args.contenders,
            variants=dict(args.variant),
            peers=dict(args.peer),
            rounds=args.rounds,
            limit_s=args.time_limit,
            command=args.command,
            command_input=args.input,
            check_output=not args.ignore_output,
        )
        suite: Suite = run(session, cases)
    suite.setup = describe_setup()
    suite.preloads = session.preloads
    return suite


def load_saved(folder: Path, names: list[str] | None) -> list[Suite]:
    from bench import storage

    check_names("suite", names or [], [*SUITES, "all"])
    if not names or "all" in names:
        names = [name for name in SUITES if (folder / f"{name}.json").exists()]
    if not names:
        raise BenchError(f"{folder} holds no results")
    return [storage.load(folder / f"{name}.json") for name in names]


def main() -> int:
    args = make_parser().parse_args()
    planned = {} if args.report_only else plan(args)
    if args.update_page and not args.update_page.is_file():
        raise BenchError(f"--update-page {args.update_page} is not a file")
    if planned:
        args.output.mkdir(parents=True, exist_ok=True)
    if not args.no_build:
        prepare(args, planned)
    # These need the packages that were just installed.
    from bench import storage
    from bench.report import page, suite_report

    suites = []
    if args.report_only:
        suites = load_saved(args.output, args.suite)
        for suite in suites:
            suite_report.publish(suite, args.output)
    for name, cases in planned.items():
        suites.append(run_suite(args, name, cases))
        storage.save(suites[-1], args.output)
        suite_report.publish(suites[-1], args.output)
    if args.update_page:
        page.update(args.update_page, load_saved(args.output, None))
    return 1 if any(suite.failures for suite in suites) else 0
