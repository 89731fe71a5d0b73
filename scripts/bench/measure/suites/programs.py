"""The eight programs, in lockstep."""

from collections.abc import Sequence

from bench.catalogue import BASELINE
from bench.measure.contenders import POLICIES, USUAL
from bench.measure.runs import PLAIN_ENVIRONMENT, Job, measure
from bench.measure.session import Session
from bench.measure.workloads import WORKLOADS
from bench.results import PROCESS_METRICS, Suite


def prepare(session: Session, name: str) -> Job:
    workload = WORKLOADS[name]
    folder = session.scratch / f"input-{name}"
    folder.mkdir()
    workload.prepare(folder)
    return Job(workload.argv, folder, PLAIN_ENVIRONMENT | workload.env)


def run(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("programs", "Programs", PROCESS_METRICS, BASELINE)
    jobs = {name: prepare(session, name) for name in cases}
    return measure(session, suite, jobs, session.contenders([*USUAL, *POLICIES]))
