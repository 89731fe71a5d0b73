"""docs/deployment.md on images: the pod's own commands, in roots that stand for its containers."""

import json
import platform
import re
import shutil
from pathlib import Path

import harness
import pytest
import yaml
from operate_support import SUBJECT, running
from roots_support import put, put_program, way_into
from steps import output_of, with_own_mounts

from arch import machine

MANUAL = (harness.SOURCE / "docs/deployment.md").read_text()
STATUS_COMMAND = harness.BUILD / "standalone/minesweeper"
AS_A_RUNTIME = ["/application", "exec_under_a_refusing_filter"]
PACKAGED = {
    harness.STANDALONE: f"/usr/lib/{machine.TRIPLET}/{harness.STANDALONE.name}",
    STATUS_COMMAND: "/usr/libexec/minesweeper/minesweeper",
}


def with_volume(volume, root, container):
    (mount,) = container["volumeMounts"]
    point = root / mount["mountPath"].lstrip("/")
    point.mkdir()
    access = "ro" if mount.get("readOnly") else "rw"
    return with_own_mounts(f'mount --bind -o {access} "$1" "$2"', volume, point)


@pytest.mark.parametrize("preloads", [True, False])
def test_an_init_container_protects_an_image_that_holds_only_glibc(tmp_path, preloads):
    pod = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])["spec"]
    (init,), (application,) = pod["initContainers"], pod["containers"]
    volume, ours, theirs = tmp_path / "volume", tmp_path / "ours", tmp_path / "theirs"
    volume.mkdir()
    put_program(ours, shutil.which("cp"), "/usr/bin/cp")
    for file, path in PACKAGED.items():
        put(ours, file, path)
    output_of([*with_volume(volume, ours, init), "chroot", ours, *init["command"]])

    put_program(theirs, SUBJECT, "/application")
    put_program(theirs, shutil.which("env"), "/usr/bin/env")
    assert {path.name.split(".")[0] for path in theirs.rglob("lib*.so*")} == {"libc"}
    variables = [f"{each['name']}={each['value']}" for each in application["env"] if preloads]
    runtime = [*with_volume(volume, theirs, application), "unshare", "--pid", "--kill-child"]
    argv = [*runtime, *way_into(theirs), *AS_A_RUNTIME, "env", *variables, "/application", "wait"]
    with running(argv, preload=None) as launcher:
        first = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().strip()
        enter = ["nsenter", f"--target={first}", "--pid", "--mount", "--root", "env", *variables]
        probe = [*enter, *application["readinessProbe"]["exec"]["command"]]
        assert harness.run(probe, preload=None).status == (0 if preloads else 1)
        if preloads:
            status = json.loads(output_of([*probe, "--json"]))
            assert status["released_bytes"] > 0
            assert "unseen-seccomp" not in status["fallbacks"]


def oldest_glibc(binary):
    versions = re.findall(r"GLIBC_(\d+)\.(\d+)", output_of(["readelf", "--version-info", binary]))
    return "{}.{}".format(*max((int(major), int(minor)) for major, minor in versions))


def test_the_manual_states_the_oldest_glibc_of_each_binary():
    release = platform.freedesktop_os_release()
    system = f"{release['ID'].capitalize()} {release.get('VERSION_ID')}"
    row = re.search(rf"^\| {system} \| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|$", MANUAL, re.M)
    if row is None and system != "Debian 12":
        pytest.skip(f"the manual has no row for {system}")
    binaries = (harness.STANDALONE, harness.LIBRARY, STATUS_COMMAND)
    assert row.groups() == tuple(map(oldest_glibc, binaries))
