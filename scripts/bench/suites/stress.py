"""The patterns of native/stress.c, in lockstep."""

from collections.abc import Sequence

from bench.contenders import BASELINE
from bench.project import tool
from bench.results import PROCESS_METRICS, Suite
from bench.runs import Job, measure
from bench.session import Session


def run(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("stress", "Stress patterns", PROCESS_METRICS, BASELINE)
    jobs = {name: Job([tool("stress"), *name.split("-")]) for name in cases}
    return measure(session, suite, jobs, session.contenders())
