"""The user's own command. It may sleep, fork or write files, so its runs never overlap."""

import os
from collections.abc import Sequence

from bench.catalogue import BASELINE, NOISE
from bench.measure.runs import Job, measure, one_by_one, run_round
from bench.measure.session import Session
from bench.project import progress
from bench.results import PROCESS_METRICS, Suite

ROUNDS = 5


def run(session: Session, _cases: Sequence[str]) -> Suite:
    suite = Suite("command", "Your command", PROCESS_METRICS, BASELINE)
    job = Job(
        session.command, env=dict(os.environ), stdin=session.command_input, is_user_command=True
    )
    contenders = session.contenders()
    progress("command: one run to warm the caches")
    run_round(session, one_by_one, job, contenders[:1], {})
    measure(session, suite, {"command": job}, contenders, one_by_one, ROUNDS)
    results = suite.cases["command"]
    if NOISE in results and "output differs" in (results[NOISE].error or ""):
        suite.notes.append("The output varies with jemalloc alone; run with --ignore-output.")
    suite.notes += [
        f"{each.name} printed no stats. A static or set-user-ID program ignores LD_PRELOAD, and"
        " these figures then say nothing; a program that ends with _exit may only lack the stats."
        for each in contenders
        if each.options is not None and not results[each.name].error
        if not results[each.name].stats
    ]
    return suite
