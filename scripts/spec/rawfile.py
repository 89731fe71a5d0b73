"""Reads SPEC's raw result files (.rsf), which hold a line a field:

spec.cpu2006.results.403_gcc.base.000.reported_time: 251.3
spec.cpu2006.results.403_gcc.base.000.valid: S
"""

import math
import re
from dataclasses import dataclass

FIELD = re.compile(r"spec\.cpu\d+\.results\.(\d+)_(\w+)\.base\.(\d+)\.(\w+):\s*(.*?)\s*")
STATUSES = {
    "CE": "it did not compile",
    "RE": "it ended with an error",
    "VE": "its output was wrong",
    "NR": "it was not run",
}


@dataclass(frozen=True)
class Iteration:
    seconds: float | None = None
    error: str | None = None


def judge(fields: dict[str, str]) -> Iteration:
    """A failed iteration has a time too, which must not be used."""
    status = fields.get("valid", "missing")
    if status != "S":
        return Iteration(
            error=f"{STATUSES.get(status, 'it is not valid')} (SPEC's status {status})"
        )
    try:
        seconds = float(fields["reported_time"])
    except (KeyError, ValueError):
        seconds = math.nan
    return Iteration(seconds) if 0 < seconds < math.inf else Iteration(error="SPEC gave no time")


def parse(text: str) -> dict[str, list[Iteration]]:
    """The base iterations of each benchmark, in order."""
    found: dict[str, dict[int, dict[str, str]]] = {}
    for line in text.splitlines():
        if match := FIELD.fullmatch(line):
            number, name, iteration, key, value = match.groups()
            found.setdefault(f"{number}.{name}", {}).setdefault(int(iteration), {})[key] = value
    return {
        benchmark: [judge(fields) for _, fields in sorted(iterations.items())]
        for benchmark, iterations in found.items()
    }
