"""The paper's studies, as MineSweeper variants on our programs."""

from collections.abc import Sequence

from bench.catalogue import BASELINE, DEFAULT, NOISE
from bench.measure.runs import measure
from bench.measure.session import Session
from bench.measure.suites.programs import prepare
from bench.results import PROCESS_METRICS, Suite

# Section 5.4: each row is the paper's policy less the optimisations that are still to come.
OPTIMISATIONS = {
    "unoptimised": "policy=paper,purge=decay,background=no,unmap=off,zero=no",
    "+zeroing": "policy=paper,purge=decay,background=no,unmap=off",
    "+unmapping": "policy=paper,purge=decay,background=no",
    "+concurrency": "policy=paper,purge=decay",
    "+purging": "policy=paper",
}
# Section 5.5.
STAGES = ("forward", "zero", "quarantine", "concurrent", "mark", "full")
THRESHOLDS = ("5%", "10%", "15%", "25%", "50%")


def study(
    session: Session,
    cases: Sequence[str],
    suite: Suite,
    variants: dict[str, str],
    built_in: Sequence[str] = (NOISE,),
) -> Suite:
    jobs = {name: prepare(session, name) for name in cases}
    return measure(session, suite, jobs, session.contenders(built_in, variants))


def optimisations(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("optimisations", "Optimisations added in turn", PROCESS_METRICS, BASELINE)
    return study(session, cases, suite, OPTIMISATIONS, (NOISE, DEFAULT))


def sources(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("sources", "Sources of overhead", PROCESS_METRICS, BASELINE)
    stages = {f"stage={stage}": f"policy=paper,stage={stage}" for stage in STAGES}
    return study(session, cases, suite, stages)


def threshold(session: Session, cases: Sequence[str]) -> Suite:
    suite = Suite("threshold", "Sweep threshold", PROCESS_METRICS, BASELINE)
    options = [f"threshold={share}" for share in THRESHOLDS]
    return study(session, cases, suite, {option: option for option in options})
