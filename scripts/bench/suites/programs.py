"""The eight programs, in lockstep."""

from collections.abc import Sequence

from bench.contenders import BASELINE, Contender
from bench.project import progress
from bench.results import PROCESS_METRICS, Case, Suite
from bench.runs import PLAIN_ENVIRONMENT, Job, in_lockstep, run_round
from bench.session import Session
from bench.workloads import WORKLOADS


def prepare(session: Session, name: str) -> Job:
    workload = WORKLOADS[name]
    folder = session.scratch / f"input-{name}"
    if not folder.exists():
        folder.mkdir()
        workload.prepare(folder)
    return Job(workload.argv, folder, PLAIN_ENVIRONMENT | workload.env)


def measure(session: Session, suite: Suite, jobs: dict[str, Job], field: list[Contender]) -> Suite:
    rounds = session.rounds or 1
    for number, (name, job) in enumerate(jobs.items(), 1):
        case: Case = suite.cases.setdefault(name, {})
        for round_number in range(1, rounds + 1):
            which = f", round {round_number}/{rounds}" if rounds > 1 else ""
            progress(f"{suite.name} {number}/{len(jobs)}: {name}{which}")
            run_round(session, in_lockstep, job, field, case)
    return suite


def run(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("programs", "Programs", PROCESS_METRICS, BASELINE)
    jobs = {name: prepare(session, name) for name in cases}
    return measure(session, suite, jobs, session.contenders())
