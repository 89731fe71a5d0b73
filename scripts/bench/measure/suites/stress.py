"""The patterns of scripts/bench/native/stress.c, in lockstep."""

from collections.abc import Sequence

from bench.catalogue import BASELINE
from bench.measure.binaries import tool
from bench.measure.runs import Job, measure
from bench.measure.session import Session
from bench.results import PROCESS_METRICS, Suite


def run(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("stress", "Stress patterns", PROCESS_METRICS, BASELINE)
    jobs = {name: Job([tool("stress"), *name.split("-")]) for name in cases}
    return measure(session, suite, jobs, session.contenders())
