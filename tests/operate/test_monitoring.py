"""Metrics by unit and container, the service that writes them, and the alert rules."""

import json
import os
import re
import shlex
from contextlib import ExitStack, contextmanager

import harness
import pytest
from operate_support import AS_NOBODY, COMMAND, HERE, command, running
from status_support import SHELL, WAIT, among, forged, list_among
from steps import output_of, require

PACKAGING = harness.SOURCE / "packaging"
RULES = PACKAGING / "minesweeper-alerts.yml"
ID = "0123456789abcdef" * 4
SHORT = ID[:12]
POD = "kubepods-burstable-pod1_2.slice"
CGROUPS = {
    "0::/": (None, None),
    "0::/system.slice/redis-server.service": ("redis-server.service", None),
    "0::/system.slice/system-db.slice/db@15\\x2da.service/worker": ("db@15\\x2da.service", None),
    "0::/system.slice/_cpu.service": ("cpu.service", None),
    "0::/user.slice/user-1.slice/session-3.scope": ("session-3.scope", None),
    "0::/user.slice/user-1.slice/user@1.service/app.slice/a.service": ("a.service", None),
    f"0::/system.slice/docker-{ID}.scope": (None, SHORT),
    f"0::/../docker-{ID}.scope": (None, SHORT),
    f"0::/machine.slice/libpod-{ID}.scope/container": (None, SHORT),
    f"0::/machine.slice/libpod-conmon-{ID}.scope": (f"libpod-conmon-{ID}.scope", None),
    f"0::/system.slice/web.service/libpod-payload-{ID}": ("web.service", SHORT),
    f"0::/kubepods.slice/{POD}/cri-containerd-{ID}.scope": (None, SHORT),
    f"0::/kubepods.slice/{POD}/crio-{ID}.scope": (None, SHORT),
    f"0::/system.slice/k3s.service/{POD}:cri-containerd:{ID}": ("k3s.service", SHORT),
    f"0::/kubepods/besteffort/pod1-2/{ID}": (None, SHORT),
    f"0::/other/f{ID}": (None, None),
    "0::/lxc.payload.web/system.slice/nginx.service": ("nginx.service", "web"),
    "0::/lxc.monitor.web": (None, None),
    "0::/machine.slice/systemd-nspawn@a.service/payload/init.scope": ("init.scope", "a"),
    "0::/machine.slice/machine-a\\x2db.scope/payload": (None, "a-b"),
    "0::/machine.slice/machine-qemu\\x2d1.scope": ("machine-qemu\\x2d1.scope", None),
    "4:memory:/\n1:name=systemd:/system.slice/a.service\n0::/": ("a.service", None),
    f"4:pids:/a.service\n1:name=systemd:/docker/{ID}\n0::/containerd.service": (None, SHORT),
    "4:cpu,cpuacct:/lxc/web\n0::/": (None, "web"),
    '0::/a "\x1b\xe9.service': ('a?"???.service', None),
    "nonsense\n:\n::\n0::/lxc//.service": (None, None),
}


def in_unit(name):
    return f"0::/system.slice/{name}.service"


@contextmanager
def placed(folder, *members):
    """Each member is the text of a cgroup file, then the arguments of `running`."""
    with ExitStack() as stack:
        processes = [stack.enter_context(running(*how)) for _, *how in members]
        for process, (cgroup, *_) in zip(processes, members, strict=True):
            (folder / str(process)).write_text(f"{cgroup}\n")
        yield processes


def samples(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs)
    return {series.removeprefix("minesweeper_"): float(value) for series, value in pairs}


def by_unit(processes, folder):
    return list_among(processes, "--prometheus", "--by-unit", cgroups=folder).stdout


def promtool(*words, **how):
    result = harness.run([require("promtool", "prometheus"), *words], preload=None, **how)
    assert result.status == 0, result.stdout + result.stderr


def test_units_and_containers_are_named(tmp_path):
    with placed(tmp_path, *((cgroup, SHELL, "", None) for cgroup in CGROUPS)) as processes:
        listed = json.loads(list_among(processes, "--json", cgroups=tmp_path).stdout)
    found = {entry["pid"]: (entry["unit"], entry["container"]) for entry in listed}
    assert dict(zip(CGROUPS, map(found.get, processes), strict=True)) == CGROUPS


def test_labels_follow_the_old_ones_and_empty_ones_are_left_out(tmp_path):
    version = command("--version").stdout.split()[1]
    members = ("0::/lxc.payload.c/a.service", WAIT), (in_unit("b"), WAIT, "enabled=no")
    with placed(tmp_path, *members) as (inside, opted_out):
        text = list_among([inside, opted_out], "--prometheus", cgroups=tmp_path).stdout
        page = list_among([inside], inside, cgroups=tmp_path).stdout
    labels = f'pid="{inside}",name="subject",unit="a.service",container="c",version="{version}"'
    found = samples(text)
    assert found[f"bad_frees_total{{{labels}}}"] == 1
    assert found[f'protection{{{labels},state="active"}}'] == 1
    assert found[f'protected{{pid="{opted_out}",name="subject",unit="b.service"}}'] == 0
    assert re.search(r"unit +a.service\n +container +c\n", page)


def test_sums_by_unit(tmp_path):
    # Counter 3 is the fallbacks, 11 the pinned bytes, 14 the bad frees and 18 the longest stop.
    one = forged(tmp_path, "a", counters="[3] = 4, [11] = 100, [14] = 2, [18] = 3000000000")
    two = forged(tmp_path, "b", counters="[11] = 50, [14] = -1, [18] = 2000000000", version="8")
    members = [
        (in_unit("a"), one, "", None),
        (in_unit("b"), WAIT, "enabled=no"),
        (in_unit("a"), SHELL, "", None),
        (in_unit("a"), two, "", None),
        ("0::/lxc.payload.c/a.service", one, "", None),
        (in_unit("a"), one, "", None),
        ("0::/", two, "", None),
    ]
    with placed(tmp_path, *members) as processes:
        text = by_unit(processes, tmp_path)
    expected = {
        'unit_processes{unit="a.service",state="protected"}': 3,
        'unit_processes{unit="a.service",state="not-loaded"}': 1,
        'unit_processes{unit="b.service",state="protected"}': 0,
        'unit_processes{unit="b.service",state="disabled"}': 1,
        'unit_version{unit="a.service",version="9.0"}': 2,
        'unit_version{unit="a.service",version="8"}': 1,
        'unit_library_replaced{unit="a.service"}': 0,
        'unit_fallbacks{unit="a.service",state="no-pagemap"}': 2,
        'unit_pinned_bytes{unit="a.service"}': 250,
        'unit_pinned_bytes{unit="a.service",container="c"}': 100,
        'unit_pinned_bytes{unit="b.service"}': None,
        "unit_pinned_bytes": 50,
        'unit_bad_frees{unit="a.service"}': 2.0**64,
        'unit_stop_max_seconds{unit="a.service"}': 3,
    }
    found = samples(text)
    assert {series: found.get(series) for series in expected} == expected
    assert set(re.findall(r"^# TYPE \w+ (\w+)", text, re.M)) == {"gauge"}


def test_series_outlive_a_process_and_an_upgrade(tmp_path):
    def series(version):
        member = in_unit("a"), forged(tmp_path, version=version), "", None
        with placed(tmp_path, member) as processes:
            return samples(by_unit(processes, tmp_path)).keys()

    assert {name.split("{")[0] for name in series("1") ^ series("2")} == {"unit_version"}


def test_promtool_accepts_the_metrics_and_the_rules_name_only_those(tmp_path):
    members = (in_unit("a"), WAIT), ('0::/"\\\x1b.service', WAIT), ("0::/", WAIT)
    with placed(tmp_path, *members) as processes:
        summed = by_unit(processes, tmp_path)
        separate = list_among(processes, "--prometheus", cgroups=tmp_path).stdout
    for text in summed, separate:
        promtool("check", "metrics", input=text)
    named = re.findall(r'(minesweeper_\w+)(?:{state=~?"(.*?)")?', RULES.read_text())
    assert len(named) > 10
    for metric, states in named:
        for state in states.split("|"):
            labels = f'unit="a.service",state="{state}"' if state else 'unit="a.service"'
            assert f"\n{metric}{{{labels}}} " in summed


def test_the_alert_rules():
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", HERE / "alerts.yml")


def service_command(metrics_file, tool=COMMAND):
    """ExecStart as systemd would run it, with only the capabilities that the unit allows."""
    unit = (PACKAGING / "minesweeper-metrics.service.in").read_text()
    settings = dict(re.findall(r"^(\w+)=(.*)", unit, re.M))
    assert settings["Environment"].startswith("METRICS_FILE=")
    values = {"${METRICS_FILE}": metrics_file, "@bindir@/minesweeper": tool}
    words = [
        values.get(word, word.replace("$$", "$")) for word in shlex.split(settings["ExecStart"])
    ]
    allowed = settings["CapabilityBoundingSet"].lower().replace("cap_", ",+").replace(" ", "")
    return ["setpriv", f"--bounding-set=-all{allowed}", "--no-new-privs", *words]


def test_the_service_writes_the_file(tmp_path):
    folder, victim = tmp_path / "collector", tmp_path / "victim"
    target = folder / "minesweeper.prom"
    members = (in_unit("a"), WAIT), (in_unit("b"), [*AS_NOBODY, *SHELL], "", None)
    among()  # Skips the test unless we are root.
    folder.mkdir()
    victim.write_text("untouched")
    (folder / "minesweeper.prom.new").symlink_to(victim)
    output_of(["chown", "nobody", folder])
    with placed(tmp_path, *members) as processes:
        prefix = among(*processes, cgroups=tmp_path)
        output_of([*prefix, *service_command(target)])
        assert [path.name for path in folder.iterdir()] == [target.name]
        with target.open() as being_read:
            output_of([*prefix, *service_command(target)])
            assert os.fstat(being_read.fileno()).st_ino != target.stat().st_ino
        assert harness.run([*prefix, *service_command(target, "false")], preload=None).status != 0
    found = samples(target.read_text())
    assert found['unit_bad_frees{unit="a.service"}'] == 1
    assert found['unit_processes{unit="b.service",state="not-loaded"}'] == 1
    assert victim.read_text() == "untouched"


def test_systemd_accepts_the_units(tmp_path):
    for name in "minesweeper-metrics.service.in", "minesweeper-metrics.timer":
        text = (PACKAGING / name).read_text().replace("@bindir@", str(harness.BUILD))
        (tmp_path / name.removesuffix(".in")).write_text(text)
    argv = [require("systemd-analyze", "systemd"), "verify", "--man=no", *tmp_path.iterdir()]
    result = harness.run(argv, preload=None)
    assert (result.status, "minesweeper" in result.stderr) == (0, False), result.stderr


@pytest.mark.parametrize("words", [[], ["--json"], ["--prometheus", "1"]])
def test_by_unit_goes_only_with_a_list_of_metrics(words):
    result = command("status", "--by-unit", *words)
    assert (result.status, result.stdout) == (2, "")
    assert "--by-unit goes with --prometheus" in result.stderr
