import os
import shutil
import signal
from pathlib import Path

import harness
import pytest
from steps import output_of

BOOKS_BALANCE = """
SELECT (SELECT sum(abalance) FROM pgbench_accounts) = sum(delta), count(*) FROM pgbench_history
"""


def test_postgresql_keeps_its_books_under_pgbench(protected):
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/pgbench"))
    if not installed:
        pytest.skip("pgbench is missing: install the package postgresql")
    programs, home = installed[-1].parent, protected.folder / "home"
    home.mkdir()
    # PostgreSQL refuses to run as root.
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    if user:
        shutil.chown(home, **user)
    data = ["-D", home / "data"]
    address = ["-h", home, "-p", 5432, "-U", "postgres", "postgres"]
    create = [programs / "initdb", *data, "-U", "postgres", "-A", "trust", "-N", "--no-locale"]
    protected.output_of(create, cwd=home, **user)
    protected.check()
    protected.clear_logs()

    def ready():
        return harness.run([programs / "pg_isready", *address[:-1]], preload=None).status == 0

    argv = [programs / "postgres", *data, "-k", home, "-p", 5432, "-h", "", "-c", "fsync=off"]
    with protected.server(argv, ready, "floor=256K", stop=signal.SIGINT, **user):
        output_of([programs / "pgbench", "-i", "-q", *address])
        output_of([programs / "pgbench", "-c", 4, "-t", 100, *address])
        assert output_of([programs / "psql", "-XAt", "-c", BOOKS_BALANCE, *address]) == "t|400\n"
    assert "terminated by signal" not in protected.server_output()
    protected.check(sweeping=5)
