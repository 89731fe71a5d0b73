"""Makes cores, and reads the reports about them and about running processes."""

import json
import re
import resource
import subprocess
from pathlib import Path

import harness
import pytest
from operate.operate_support import command
from steps import output_of, require

from arch import machine

HERE = Path(__file__).resolve().parent
CRASHES = harness.program("reports/crashes")
HOLDERS = harness.program("reports/holders")
CERTAIN = "use after free: the fault's address is in a freed block\n"
NO_SIGN = "no sign of a use after free"
NEEDS_DIVISION_TRAP = pytest.mark.skipif(
    not machine.DIVISION_BY_ZERO_TRAPS, reason="this processor does not trap a division by zero"
)


def kernel_writes_cores_here():
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    unlimited = resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY
    return unlimited and pattern.startswith("core") and "/" not in pattern


def crash(folder, argv, options="", limit="unlimited", **how):
    """Returns the result of the run, and the kernel's core."""
    if not kernel_writes_cores_here():
        pytest.skip("core_pattern must be a plain name that starts with core, with no hard limit")
    result = harness.run(["prlimit", f"--core={limit}", *argv], options, cwd=folder, **how)
    (core,) = folder.glob("core*")
    return result, core


def gdb_core(folder, words):
    argv = [require("gdb", "gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off"]
    output_of([*argv, *words, "-ex", "generate-core-file core", "-ex", "kill"], cwd=folder)
    return folder / "core"


def explain(*words, **how):
    return command("explain", *words, **how)


def pins_of(*words):
    result = command("pins", "--json", *words)
    assert (result.status, result.stderr) == (0, "")
    return json.loads(result.stdout)


def group_named(report, name):
    (group,) = (group for group in report["groups"] if group["place"].get("name") == name)
    return group


def line_of(source, mark):
    """FILE:LINE of the comment "at: MARK"."""
    lines = (HERE / source).read_text().splitlines()
    (number,) = (at for at, line in enumerate(lines, 1) if f"/* at: {mark} */" in line)
    return f"{source}:{number}"


def place_of(entry):
    return f"{Path(entry['file']).name}:{entry['line']}"


def frames_under(report, heading):
    """(function, FILE:LINE) for each frame that has a line."""
    frames = re.search(rf"  {heading}:\n((?:    #.*\n)+)", report)[1]
    return re.findall(r"#\d+ (.*) at (?:.*/)?([^/]+:\d+) \(", frames)


def build_service(folder, *flags, compiler="g++"):
    program = folder / "shop"
    output_of([require(compiler, compiler), "-g", *flags, "-o", program, HERE / "service.cpp"])
    return program


def tell(service: subprocess.Popen, line):
    print(line, file=service.stdin, flush=True)
    assert service.stdout.readline() == "done\n"
