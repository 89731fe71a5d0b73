"""Runs a command, or pytest, in one guest. scripts/guests.sh starts this."""

import argparse
import dataclasses
import sys
from pathlib import Path

import machine
from cache import Unavailable
from guests import WITH_ROOTS
from kernels import KERNELS

MACHINE_FAILED = 125


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="guests.sh", description=__doc__)
    parser.add_argument("action", choices=["run", "pytest"])
    parser.add_argument("--kernel", choices=KERNELS, help="boot another kernel")
    parser.add_argument("--cpus", type=int, help="the number of virtual CPUs")
    parser.add_argument("--settings", default="", help="more for the kernel's command line")
    parser.add_argument(
        "--add", action="append", default=[], type=Path, help="a file to copy to the same path"
    )
    parser.add_argument("--console", action="store_true", help="show the kernel's messages")
    parser.add_argument("guest", choices=WITH_ROOTS)
    parser.add_argument("words", nargs=argparse.REMAINDER, help="the command, or pytest's flags")
    arguments = parser.parse_args()
    if not arguments.words:
        parser.error("say what to run, after the guest's name")
    for path in arguments.add:
        if not path.is_file():
            parser.error(f"--add: {path} is not a file")
    if arguments.cpus is not None and arguments.cpus < 1:
        parser.error("--cpus must be at least 1")
    architecture = WITH_ROOTS[arguments.guest].architecture
    if arguments.kernel and KERNELS[arguments.kernel].index.architecture != architecture:
        parser.error(f"--kernel: {arguments.guest} needs a kernel for {architecture.debian_name}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    guest = WITH_ROOTS[arguments.guest]
    guest = dataclasses.replace(
        guest,
        kernel=arguments.kernel or guest.kernel,
        cpus=arguments.cpus or guest.cpus,
        settings=f"{guest.settings} {arguments.settings}",
    )
    make_job = machine.command_job if arguments.action == "run" else machine.pytest_job
    files = {str(path.absolute()): path for path in arguments.add}
    try:
        outcome = machine.boot(guest, make_job(arguments.words), files)
    except (Unavailable, RuntimeError) as error:
        print(f"guests.sh: {error}", file=sys.stderr)
        return MACHINE_FAILED
    if outcome.fault or arguments.console:
        print(outcome.console, file=sys.stderr)
    if outcome.fault or outcome.status is None:
        print(f"guests.sh: the machine failed: {outcome.fault}", file=sys.stderr)
        return MACHINE_FAILED
    return outcome.status


if __name__ == "__main__":
    sys.exit(main())
