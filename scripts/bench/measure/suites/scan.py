"""The scan kernels beside a plain read loop, from the study build's scan-speed."""

import subprocess
from collections.abc import Sequence

from bench.measure.binaries import built
from bench.measure.session import Session
from bench.project import BenchError
from bench.results import SCAN_SPEED, Result, Suite

ROUNDS = 5


def run(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("scan", "Scan speed", (SCAN_SPEED,), "read", {name: {} for name in cases})
    for _ in session.each_round("scan", ROUNDS):
        done = subprocess.run([built("scan-speed")], stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0:
            raise BenchError(f"scan-speed failed with status {done.returncode}")
        for line in done.stdout.splitlines():
            try:
                kernel, memory, speed = line.split()
                values = {SCAN_SPEED: float(speed)}
            except ValueError:
                raise BenchError(f"scan-speed printed {line!r}, not KERNEL MEMORY SPEED") from None
            if memory in cases:
                suite.cases[memory].setdefault(kernel, Result()).add(values)
    return suite
