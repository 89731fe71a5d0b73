"""The hardware and software on which a result was measured."""

import os
import platform
import re
import subprocess
from pathlib import Path

from bench.project import ROOT


def proc_field(file: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)$", Path("/proc", file).read_text(), re.MULTILINE)
    return found[1] if found else ""


def cpu_name() -> str:
    """Arm processors give no name, only the numbers of their maker and their design."""
    maker, part = (proc_field("cpuinfo", f"CPU {field}") for field in ("implementer", "part"))
    numbers = f", implementer {maker}, part {part}" if maker else ""
    return proc_field("cpuinfo", "model name") or platform.machine() + numbers


def memory_mib(name: str) -> int:
    return int(proc_field("meminfo", name).split()[0]) // 1024


def commit() -> str:
    argv = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(argv, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def describe_setup() -> dict[str, str]:
    return {
        "cpu": cpu_name(),
        "cores": str(len(os.sched_getaffinity(0))),
        "memory": f"{memory_mib('MemTotal') / 1024:.0f} GiB",
        "kernel": platform.release(),
        "libc": " ".join(platform.libc_ver()),
        "commit": commit(),
    }
