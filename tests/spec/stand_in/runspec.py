#!/usr/bin/python3 -S
"""Stands in for SPEC's runspec and runcpu, as far as their documentation describes them.

It reads a config, compiles benchmark.c with its flags, runs that through its `submit` line and
writes a raw result file. Each call is added to $SPEC/calls. STAND_IN_FAULTS is a list of
BENCHMARK:CONFIG:FAULT, where FAULT is CE, VE or hang.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

TOP = Path(os.environ["SPEC"])
YEAR = {"runspec": "2006", "runcpu": "2017"}[Path(sys.argv[0]).name]
LABEL, CHECKSUMS = ("ext", "__MD5__") if YEAR == "2006" else ("label", "__HASH__")
CXX_BENCHMARKS = {"444", "447", "450", "453", "471", "473", "483", "620", "623", "631", "641"}
HELD_MIB = (4, 24)
# SPEC's tools are large too, and must not be counted.
BALLAST = b"x" * (128 << 20)


def config_lines(name):
    for line in (TOP / "config" / name).read_text().split(CHECKSUMS)[0].splitlines():
        line = line.split("#")[0].strip().replace("$[top]", str(TOP))
        if line.startswith("include:"):
            yield from config_lines(line.removeprefix("include:").strip())
        elif line:
            yield line


def read_config(name, benchmark):
    header, default, own = {}, {}, {}
    section = header
    for line in config_lines(name):
        if marker := re.fullmatch(r"([\w.,]+)(=default){0,3}:", line):
            names = marker[1].split(",")
            section = default if names == ["default"] else own if benchmark in names else {}
        else:
            key, value = re.fullmatch(r"(\w+)\s*=\s*(.*)", line).groups()
            section[key] = value
    assert header["check_version"] == "0", "SPEC would go to the network"
    assert LABEL in header
    return header | default | own


def build(name, config, benchmark):
    program = TOP / "exe" / f"{benchmark}_base.{config[LABEL]}"
    file = TOP / "config" / name
    built = f"{benchmark}=base={config[LABEL]}:\n"
    if program.exists() and built in file.read_text():
        return program, None
    language = "CXX" if benchmark[:3] in CXX_BENCHMARKS else "C"
    keys = ["CXX" if language == "CXX" else "CC", "OPTIMIZE", "EXTRA_OPTIMIZE", "PORTABILITY"]
    keys += ["EXTRA_PORTABILITY", f"{language}PORTABILITY", f"EXTRA_{language}FLAGS"]
    command = " ".join(config.get(key, "") for key in keys).split()
    program.parent.mkdir(exist_ok=True)
    subprocess.run([*command, TOP / "benchmark.c", "-o", program], check=True)
    with file.open("a") as appended:
        appended.write(f"\n{CHECKSUMS}\n{built}")
    return program, command


def run(config, program):
    submit = config["submit"] if config.get("use_submit_for_speed") == "1" else "$command"
    began = time.monotonic()
    output = ""
    for mib in HELD_MIB:
        command = submit.replace("$command", f"./{program.name} {mib}")
        output += subprocess.check_output(command, shell=True, cwd=program.parent, text=True)
    return time.monotonic() - began, sorted({line.lstrip("/") for line in output.splitlines()})


def write_result(benchmark, status, seconds):
    prefix = f"spec.cpu{YEAR}.results.{benchmark.replace('.', '_')}.base.000"
    number = len(list(TOP.glob("result/*.rsf"))) + 1
    text = f"{prefix}.reported_time: {seconds}\n{prefix}.valid: {status}\n"
    (TOP / "result" / f"CPU{YEAR}.{number:03}.rsf").write_text(text)


def handle(args, benchmark):
    faults = dict(each.rsplit(":", 1) for each in os.environ.get("STAND_IN_FAULTS", "").split())
    fault = faults.get(f"{benchmark}:{args.config}")
    config = read_config(args.config, benchmark)
    call = vars(args) | {"benchmark": benchmark}
    call["tool_preloaded"] = "jemalloc" in Path("/proc/self/maps").read_text()
    if fault != "CE":
        program, call["compiled"] = build(args.config, config, benchmark)
    if args.action == "validate" and fault == "hang":
        (TOP / "hanging").write_text(str(os.getpid()))
        time.sleep(600)
    elif args.action == "validate" and fault == "CE":
        write_result(benchmark, fault, "--")
    elif args.action == "validate":
        call["seconds"], call["libraries"] = run(config, program)
        write_result(benchmark, fault or "S", call["seconds"])
    with (TOP / "calls").open("a") as calls:
        print(json.dumps(call), file=calls)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", required=True)
    parser.add_argument("--action", choices=["build", "validate"], required=True)
    parser.add_argument("--size", choices=["test", "train", "ref"])
    parser.add_argument("--iterations", choices=["1"], required=True)
    parser.add_argument("--noreportable", action="store_true")
    if YEAR == "2017":
        parser.add_argument("--threads", type=int)
    parser.add_argument("benchmarks", nargs="+")
    args = parser.parse_args()
    for benchmark in args.benchmarks:
        handle(args, benchmark)


if __name__ == "__main__":
    main()
