"""Runs the benchmark's eight programs in lockstep, and keeps them as SPEC's runs are kept."""

from bench.measure.machine import describe_setup
from bench.measure.records import Record, read_record
from bench.measure.runs import Folders, Job, in_lockstep, run_round
from bench.measure.session import Session, scratch_folder
from bench.measure.suites.programs import prepare
from bench.project import progress
from bench.results import WALL, Case

from spec.experiment import GLIBC, Experiment, Outcome, library_digest


def measure(experiment: Experiment, benchmark: str) -> tuple[Case, dict[str, Record]]:
    records = {}

    def keep_records(session: Session, job: Job, folders: Folders) -> None:
        in_lockstep(session, job, folders)
        for contender, folder in folders.items():
            records[contender.name] = read_record(folder / "record")

    case: Case = {}
    with scratch_folder() as scratch:
        session = Session(scratch, variants={experiment.subject: experiment.options})
        contenders = session.contenders([GLIBC] if experiment.with_glibc else [])
        run_round(session, keep_records, prepare(session, benchmark), contenders, case)
    return case, records


def run_all(experiment: Experiment) -> None:
    library, setup = library_digest(), describe_setup()
    rounds = experiment.rounds()
    for number, group in enumerate(rounds, 1):
        label = f"[{number}/{len(rounds)}] {group[0].benchmark}"
        # Lockstep times compare only within one round, so a round is kept or repeated whole.
        if all(map(experiment.succeeded, group)):
            progress(f"{label}: kept from an earlier run")
            continue
        progress(label)
        for run in group:
            experiment.file(run, "json").unlink(missing_ok=True)
        case, records = measure(experiment, group[0].benchmark)
        for run in group:
            result = case[run.contender]
            outcome = Outcome(result.median(WALL), result.error, result.stats, library, setup)
            experiment.save(run, outcome, records[run.contender])
