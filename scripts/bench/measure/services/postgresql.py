"""PostgreSQL on pgbench's tables and transaction, through a socket in its private folder.

Our own generator sends the load, over connections that stay open. pgbench would start new backends
for each burst, and they would exit before their heaps settled or could be measured.
"""

import contextlib
import signal
import socket
import struct
import subprocess
from pathlib import Path

from bench.measure.accounts import Account
from bench.measure.clients import Burst, client, send_batches
from bench.measure.services.service import Service
from bench.project import BenchError

BACKENDS = 8
BRANCHES = 4
TELLERS = 10 * BRANCHES
ACCOUNTS = 100_000 * BRANCHES
TRANSACTIONS_A_BURST = 1500
PROTOCOL_VERSION = 3 << 16
# These keep the disk and background jobs out of the figures.
SETTINGS = ("fsync=off", "autovacuum=off", "checkpoint_timeout=1d", "shared_buffers=128MB")

TRANSACTION = """BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + {delta} WHERE aid = {account};
SELECT abalance FROM pgbench_accounts WHERE aid = {account};
UPDATE pgbench_tellers SET tbalance = tbalance + {delta} WHERE tid = {teller};
UPDATE pgbench_branches SET bbalance = bbalance + {delta} WHERE bid = {branch};
INSERT INTO pgbench_history (tid, bid, aid, delta, mtime)
VALUES ({teller}, {branch}, {account}, {delta}, CURRENT_TIMESTAMP);
END;"""
# Additions commute, so the order in which the transactions ran does not show in these.
BALANCES = """
SELECT count(*), sum(delta) FROM pgbench_history UNION ALL
SELECT sum(abalance), sum(abalance::bigint * aid) FROM pgbench_accounts UNION ALL
SELECT sum(tbalance), sum(tbalance::bigint * tid) FROM pgbench_tellers UNION ALL
SELECT sum(bbalance), sum(bbalance::bigint * bid) FROM pgbench_branches
"""


def program(name: str) -> Path:
    servers = list(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    if not servers:
        raise BenchError("PostgreSQL is missing: install the package postgresql")
    return max(servers, key=lambda path: float(path.parts[-3])).with_name(name)


def with_length(body: bytes) -> bytes:
    return struct.pack("!I", 4 + len(body)) + body


class Postgresql(Service):
    rounds = 20
    protocol = "postgresql"
    refuses_root = True
    shares_memory = True
    stop_signal = signal.SIGINT

    def __init__(self, folder: Path, account: Account) -> None:
        super().__init__(folder, account)
        self.backends: list[socket.socket] = []
        # The clients get nothing else, so the user's own PG variables cannot redirect them.
        self.environment = {"PGHOST": str(folder), "PGPORT": str(self.port), "PGUSER": "postgres"}

    def command(self) -> list[str]:
        data = ("-D", str(self.folder / "data"))
        options = ("-U", "postgres", "-A", "trust", "--no-sync", "--no-locale")
        client(program("initdb"), *data, *options, cwd=self.folder, env={}, **self.account.popen)
        address = ("-h", "", "-k", str(self.folder), "-p", str(self.port))
        return [str(program("postgres")), *data, *address, *(f"--{each}" for each in SETTINGS)]

    def is_ready(self, pid: int) -> bool:
        return subprocess.call([program("pg_isready"), "-q"], env=self.environment) == 0

    def fill(self) -> None:
        tables = ("-i", "-I", "dtGvp", "-s", BRANCHES, "--unlogged-tables")
        client(program("pgbench"), *tables, env=self.environment)
        for _ in range(BACKENDS):
            self.backends.append(self.kept_open.enter_context(socket.socket(socket.AF_UNIX)))
            self.backends[-1].connect(f"{self.folder}/.s.PGSQL.{self.port}")
        log_in = with_length(struct.pack("!I", PROTOCOL_VERSION) + b"user\0postgres\0\0")
        for backend in self.backends:
            send_batches(self.protocol, [backend], [log_in])

    def connections(self) -> contextlib.AbstractContextManager[list[socket.socket]]:
        return contextlib.nullcontext(self.backends)

    def batch(self, number: int) -> bytes:
        query = TRANSACTION.format(
            account=self.random.randint(1, ACCOUNTS),
            teller=self.random.randint(1, TELLERS),
            branch=self.random.randint(1, BRANCHES),
            delta=self.random.randint(-5000, 5000),
        )
        return b"Q" + with_length(query.encode() + b"\0")

    def burst(self) -> Burst:
        return self.generated_burst(TRANSACTIONS_A_BURST)

    def answer(self) -> bytes:
        return client(program("psql"), "-XAt", "-c", BALANCES, env=self.environment).encode()
