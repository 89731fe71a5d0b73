"""Servers under load. All contenders stay up, and short bursts of load go to each in turn."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from bench.catalogue import BASELINE, HALF_LOAD_CASES, MOSTLY, NOISE
from bench.measure.contenders import USUAL, Contender
from bench.measure.runs import shuffled
from bench.measure.server import Server, running
from bench.measure.services import SERVICES
from bench.measure.session import Session
from bench.project import progress
from bench.results import HALF_LOAD_LATENCY, HALF_LOAD_RATE, SERVER_METRICS, THROUGHPUT, Case, Suite

HALF_LOAD_ROUNDS = 12


def serve(
    session: Session,
    name: str,
    contenders: list[Contender],
    load: str,
    rounds: int,
    step: Callable[[Server], None],
) -> Case:
    """Start a server for each contender, take `step` on each in every round, and check them."""
    with contextlib.ExitStack() as stack:
        progress(f"servers: starting {name} for {load}")
        servers = [
            stack.enter_context(running(session, SERVICES[name], each)) for each in contenders
        ]
        for _ in session.each_round(f"servers: {name} at {load}", rounds):
            for server in shuffled(servers):
                server.attempt(step)
        answers = [server.attempt(Server.finish) for server in servers]
    for server, answer in zip(servers, answers, strict=True):
        if answers[0] is not None and answer != answers[0]:
            server.result.fail(f"its answers differ from those with {BASELINE}")
    return {server.contender.name: server.result for server in servers}


def add_half_load(session: Session, name: str, contenders: list[Contender], case: Case) -> None:
    """New servers take this load, so that the sweeps, stops and peak are those of the full load."""
    saturating_rate = case[BASELINE].median(THROUGHPUT)
    if saturating_rate is None:
        return
    working = [contender for contender in contenders if not case[contender.name].error]
    step = partial(Server.take_paced_burst, requests_per_s=saturating_rate / 2)
    paced = serve(session, name, working, "half load", HALF_LOAD_ROUNDS, step)
    for contender, result in paced.items():
        if result.error:
            case[contender].fail(f"at half load, {result.error}")
        else:
            for metric in (HALF_LOAD_RATE, HALF_LOAD_LATENCY):
                case[contender].samples[metric.key] = result.samples[metric.key]


def run_case(session: Session, name: str) -> Case:
    contenders = session.contenders([NOISE, MOSTLY] if name == "redis-1g" else USUAL)
    case = serve(session, name, contenders, "full load", SERVICES[name].rounds, Server.take_burst)
    if name in HALF_LOAD_CASES:
        add_half_load(session, name, contenders, case)
    return case


def run(session: Session, cases: Sequence[str]) -> Suite:
    results = {name: run_case(session, name) for name in cases}
    return Suite("servers", "Servers", SERVER_METRICS, BASELINE, results)
