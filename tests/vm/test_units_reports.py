"""The operator's tools under a real systemd. These fill the journal, so they follow test_units."""

import json
import re
from pathlib import Path

import harness
import pytest
from steps import output_of, wait_until

pytestmark = pytest.mark.guest("systemd")

COMMAND = harness.BUILD / "minesweeper"


def start(unit, argv, options, *properties):
    settings = [f"-p{setting}" for setting in properties]
    environment = f"-EMINESWEEPER_OPTIONS={options}"
    output_of(["systemd-run", "--collect", f"--unit={unit}", environment, *settings, *argv])


def journal_of(unit):
    return output_of(["journalctl", "--boot", "--output=cat", f"--unit={unit}"])


def test_a_crash_in_a_hardened_unit_through_coredumpctl():
    argv = [harness.program("reports/crashes"), "sealed"]
    start("crashing", argv, "origins=1,crash_report=1", "SystemCallFilter=@system-service")

    def listing():
        return harness.run(["coredumpctl", "list", "crashes"], preload=None).stdout

    wait_until(lambda: " present " in listing(), "the core")
    assert "SIGSEGV" in listing()
    wait_until(lambda: "(free_buffer)" in journal_of("crashing"), "the report")
    assert "use after free: the fault's address" in journal_of("crashing")
    (stored,) = Path("/var/lib/systemd/coredump").glob("core.crashes.*")
    piped = output_of(["sh", "-c", 'coredumpctl dump crashes | "$0" explain -', COMMAND])
    assert piped == output_of([COMMAND, "explain", stored])
    assert "variable stale_buffer" in piped and re.search("freed at:\n +#0 free_buffer at", piped)


def test_a_hardened_unit_with_no_stderr_shows_its_fallbacks_and_its_double_free():
    hardening = ["SystemCallFilter=@system-service", "StandardError=null"]
    start("idle", ["sleep", "600"], "", *hardening)
    process = output_of(["systemctl", "show", "--value", "-pMainPID", "idle"]).strip()
    wait_until(lambda: "nanosleep" in Path(f"/proc/{process}/wchan").read_text(), "sleep")
    fields = json.loads(output_of([COMMAND, "status", "--json", process]))
    assert (fields["protected"], fields["sweeps"], fields["unit"]) == (True, 0, "idle.service")
    assert "unseen-seccomp" in fields["fallbacks"]
    output_of(["systemctl", "stop", "idle"])
    start("twice", [harness.program("operate/planted"), "double_free"], "log=syslog", *hardening)
    wait_until(lambda: "a double free" in output_of(["journalctl", "--boot"]), "the report")


def test_the_timer_writes_metrics():
    units = Path("/run/systemd/system")
    metrics = Path("/var/lib/prometheus/node-exporter/minesweeper.prom")
    metrics.parent.mkdir(parents=True, exist_ok=True)
    service = (harness.SOURCE / "packaging/minesweeper-metrics.service.in").read_text()
    timer = (harness.SOURCE / "packaging/minesweeper-metrics.timer").read_text()
    (units / "minesweeper-metrics.service").write_text(
        service.replace("@bindir@", str(harness.BUILD))
    )
    (units / "minesweeper-metrics.timer").write_text(timer)
    output_of(["systemctl", "daemon-reload"])
    output_of(["systemctl", "start", "minesweeper-metrics.timer"])
    wait_until(metrics.exists, "the metrics")
    output_of(["systemctl", "stop", "minesweeper-metrics.timer"])
    protected = 'minesweeper_unit_processes{unit="redis-server.service",state="protected"} 1\n'
    assert protected in metrics.read_text()
