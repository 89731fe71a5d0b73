"""Runs other people's programs under the library, and gathers every process's counters."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import harness
import pytest
from steps import NEEDS_POISON, output_of, wait_until

HERE = Path(__file__).resolve().parent
HOST = "127.0.0.1"
# For programs that free too little to reach the usual trigger.
EAGER = "floor=16K,threshold=1%"
# In place of the `mode` fixture: each mode, and then freed=keep and dangling=poison.
EACH_MODE_AND_POLICY = pytest.mark.parametrize(
    "mode",
    [
        *(pytest.param(f"stats=1,mode={mode}", id=mode) for mode in harness.MODES),
        *(
            pytest.param(
                f"stats=1,mode={mode},{policy}",
                id=f"{mode}-{policy}",
                marks=[*marks, *([pytest.mark.slow] if mode == "mostly-concurrent" else [])],
            )
            for policy, marks in (("freed=keep", []), ("dangling=poison", [NEEDS_POISON]))
            for mode in harness.MODES
        ),
    ],
)


def require_root(purpose):
    if os.geteuid() != 0:
        pytest.skip(f"root is needed {purpose}")


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


class Protected:
    """A folder that any user can reach, with a copy of the library and a log for each process."""

    def __init__(self, folder, mode):
        self.folder = folder
        self.mode = mode
        self.logs = folder / "logs"
        self.logs.mkdir()
        self.logs.chmod(0o1777)
        folder.chmod(0o755)
        copies = [shutil.copy(library, folder) for library in (harness.LIBRARY, harness.JEMALLOC)]
        for copy in copies:
            os.chmod(copy, 0o755)
        self.preload = ":".join(copies)

    def options(self, more=""):
        return f"{self.mode},log={self.logs}/%p,{more}"

    def output_of(self, argv, options="", **how):
        return output_of(argv, options=self.options(options), preload=self.preload, **how)

    @contextmanager
    def server(self, argv, ready, options="", stop=signal.SIGTERM, piped=False, **popen):
        """Yields the process, which must then stop cleanly."""
        output = self.folder / "server-output"
        with output.open("a") as stream:
            process = subprocess.Popen(
                [str(word) for word in argv],
                env=harness.environment(self.options(options), self.preload),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else stream,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **popen,
            )
            if piped:
                with process.stdout:
                    copier = subprocess.Popen(["cat"], stdin=process.stdout, stdout=stream)
        try:
            wait_until(lambda: process.poll() is not None or ready(), f"{argv[0]} to start")
            assert process.poll() is None
            yield process
            process.send_signal(stop)
            assert process.wait(60) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            if piped:
                copier.wait(60)
            print(self.server_output()[-4000:])

    def server_output(self):
        return (self.folder / "server-output").read_text(errors="replace")

    def log(self):
        return "".join(path.read_text() for path in self.logs.iterdir())

    def clear_logs(self):
        for path in self.logs.iterdir():
            path.unlink()

    def counters_of(self, process_id):
        return harness.parse_stats((self.logs / str(process_id)).read_text())[-1]

    def check(self, sweeping=1):
        return check_log(self.log(), self.mode, sweeping)


def check_log(log, mode, sweeping=1):
    """Every process was protected in that mode, and at least `sweeping` of them swept."""
    assert harness.Result(0, "", log).messages == []
    reports = harness.parse_stats(log)
    assert reports, "no process reported its counters"
    for report in reports:
        assert report["protection"] == "active", report
        assert f"mode={report['mode']}" in mode, report
        assert report["incomplete_sweeps"] == report["bad_frees"] == 0, report
    swept = [report for report in reports if report["sweeps"] and report["released_bytes"]]
    fallbacks = sorted({report["fallbacks"] for report in swept})
    most = max(report["sweeps"] for report in reports)
    trackers = sorted({report["tracker"] for report in swept})
    print(f"{len(reports)} processes, {len(swept)} swept, at most {most}; {fallbacks} {trackers}")
    assert len(swept) >= sweeping
    return reports
