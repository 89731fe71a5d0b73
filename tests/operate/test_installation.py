"""From a clean start to a traced bug, by each way of installing, all outside the checkout."""

import json
import os
import platform
import shutil

import harness
import pytest
from operate_support import HERE, compile_c, group_in, marked_line, running, source_lines
from steps import output_of, require, wait_until, with_own_mounts

from arch import machine

JOBS = f"-j{os.cpu_count()}"
# This make is no child of the one that runs the tests.
FRESH = {"env": {"MAKEFLAGS": "", "MAKELEVEL": "0", "LC_ALL": "C"}, "timeout": 900}


def follow_the_readme(folder, config, prefix, root=""):
    """`prefix` starts a command as the user would; `root` is where that user's / is."""
    inside = "/" + os.path.relpath(folder, root or "/")

    def status(process):
        argv = [*prefix, "minesweeper", "status", "--json", process]
        result = harness.run(argv, preload=None)
        return result.status, json.loads(result.stdout)

    def redis():
        arguments = ["--port", "0", "--unixsocket", f"{inside}/socket", "--save", ""]
        argv = [*prefix, "minesweeper", "run", "--", "redis-server", *arguments]
        return running(argv, preload=None, announces=False)

    def load():
        wait_until((folder / "socket").exists, "redis")
        shape = ["-q", "-n", 30000, "-P", 16, "-d", 500, "-t", "set"]
        output_of([require("redis-benchmark", "redis-tools"), "-s", folder / "socket", *shape])
        (folder / "socket").unlink()

    require("redis-server", "redis-server")
    assert "ok    self-test" in output_of([*prefix, "minesweeper", "doctor"])

    config.parent.mkdir(exist_ok=True)
    config.write_text("[/usr/bin/sleep]\nenabled = no\n")
    sleep = [*prefix, "minesweeper", "run", "sh", "-c", "exec sleep 600"]
    with redis() as server, running(sleep, preload=None, announces=False) as other:
        load()
        code, fields = status(server)
        assert (code, fields["protection"], fields["bad_frees"]) == (0, "active", 0)
        assert fields["sweeps"] > 0 and fields["released_bytes"] > 0
        wait_until(lambda: status(other)[1]["reason"] == "disabled", "sleep to be opted out")
        assert status(other)[0] == 1

    # Debian's redis-server is a link, and brings its own jemalloc.
    config.write_text("[/usr/bin/redis-server]\nenabled = no\n")
    with redis() as server:
        load()
        assert status(server)[1]["reason"] == "disabled"
    config.unlink()

    program = compile_c(folder / "dangling", HERE / "dangling.c", "-g")
    argv = [*prefix, "minesweeper", "run", "-o", "pins=1,origins=1", f"{inside}/dangling"]
    report = harness.run(argv, preload=None).stderr.replace(f" {inside}/", f" {folder}/")
    group = group_in(report, "variable current_session")
    assert source_lines(group, "freed at", program)[0] == marked_line("dangling.c", "free")


def install_and_follow(source, folder):
    target = folder / "installed"
    output_of(["./configure", f"--prefix={target}"], cwd=source, **FRESH)
    output_of(["make", JOBS, "install"], cwd=source, **FRESH)
    shutil.rmtree(source)
    follow_the_readme(
        folder, target / "etc/minesweeper.conf", ["env", f"PATH={target}/bin:/usr/bin"]
    )
    return target


def clone(folder):
    if not (harness.SOURCE / ".git").exists():
        pytest.skip("the sources are not a git checkout")
    output_of([require("git", "git"), "clone", harness.SOURCE.as_uri(), folder / "minesweeper"])
    return folder / "minesweeper"


def test_from_the_build_tree(tmp_path):
    config = tmp_path / "minesweeper.conf"
    config.touch()
    prefix = ["env", f"PATH={harness.BUILD}:/usr/bin", f"MINESWEEPER_CONFIG={config}"]
    follow_the_readme(tmp_path, config, prefix)


def test_a_staged_installation_uses_its_own_library(tmp_path):
    output_of(["make", "install", f"DESTDIR={tmp_path}"], cwd=harness.BUILD, **FRESH)
    (tool,) = tmp_path.glob("**/bin/minesweeper")
    assert output_of([tool, "run", "printenv", "LD_PRELOAD"]).startswith(f"{tmp_path}/")
    (standalone,) = tmp_path.glob(f"**/{harness.STANDALONE.name}")
    (ordinary,) = tmp_path.glob("**/libminesweeper.so.0")
    ordinary.unlink()
    assert output_of([tool, "run", "printenv", "LD_PRELOAD"]) == f"{standalone}\n"
    output_of(["make", "uninstall", f"DESTDIR={tmp_path}"], cwd=harness.BUILD, **FRESH)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


@pytest.mark.slow
def test_from_a_clone(tmp_path):
    source = clone(tmp_path)
    output_of(["autoreconf", "-i"], cwd=source, **FRESH)
    install_and_follow(source, tmp_path)


@pytest.mark.slow
def test_from_a_tarball(tmp_path):
    output_of(["make", "dist", "distdir=minesweeper-test"], cwd=harness.BUILD, **FRESH)
    tarball = shutil.move(harness.BUILD / "minesweeper-test.tar.gz", tmp_path)
    output_of(["tar", "-xf", tarball, "-C", tmp_path])
    assert os.access(tmp_path / "minesweeper-test/debian/rules", os.X_OK)
    install_and_follow(tmp_path / "minesweeper-test", tmp_path)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    require("dh", "debhelper")
    folder = tmp_path_factory.mktemp("packages")
    output_of(["dpkg-buildpackage", "-us", "-uc"], cwd=clone(folder), **FRESH)
    return folder


@pytest.mark.slow
def test_the_packages_are_clean(packages):
    (changes,) = packages.glob("*.changes")
    version = output_of([harness.BUILD / "minesweeper", "--version"]).split()[1]
    assert changes.name.startswith(f"minesweeper_{version}_")
    assert output_of([require("lintian", "lintian"), "--fail-on=warning", changes], **FRESH) == ""


@pytest.fixture
def new_system(tmp_path):
    """The same release as this machine's, from the same mirror. Yields its root and a way in."""
    root = tmp_path / "root"
    way_in = [*with_own_mounts('mount -t proc proc "$1/proc"', root), "chroot", root]
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Codename: {release}"]
    mirrors = output_of([*query, "Component: main"]).split()
    if not mirrors:
        pytest.skip(f"apt knows no mirror for {release}: run apt-get update")
    debootstrap = [require("debootstrap", "debootstrap"), "--variant=minbase"]
    output_of(["unshare", "--mount", *debootstrap, release, root, mirrors[0]], timeout=1800)
    shutil.copy("/etc/hosts", root / "etc")
    (root / "etc/apt/apt.conf.d/acquire").write_text(output_of(["apt-config", "dump", "Acquire"]))
    (root / "usr/sbin/policy-rc.d").symlink_to("/bin/false")  # Starts no service.
    yield root, [*way_in, "env", "TMPDIR=/tmp", "DEBIAN_FRONTEND=noninteractive", "LC_ALL=C"]
    shutil.rmtree(root)


@pytest.mark.slow
def test_from_the_debian_package(packages, new_system):
    root, inside = new_system
    for package in packages.glob("*.deb"):
        shutil.copy(package, root / "srv")
    install = "apt-get update && apt-get install -y /srv/*.deb redis-server"
    output_of([*inside, "sh", "-c", install], timeout=900)
    follow_the_readme(root / "srv", root / "etc/minesweeper.conf", inside, root)

    # The whole system, and the ways back that docs/deployment.md gives.
    def is_protected():
        return (
            harness.run([*inside, "sh", "-c", "minesweeper status $$; exit"], preload=None).status
            == 0
        )

    assert not is_protected()
    (root / "etc/ld.so.preload").write_text(
        f"/usr/lib/{machine.TRIPLET}/{harness.STANDALONE.name}\n"
    )
    assert is_protected()
    assert harness.run([*inside, "minesweeper", "doctor"], preload=None).status == 0
    (root / "etc/minesweeper.conf").write_text("enabled = no\n")
    assert not is_protected()
    (root / "etc/minesweeper.conf").unlink()
    output_of([*inside, "sed", "-i", "/minesweeper/d", "/etc/ld.so.preload"])
    assert not is_protected()
    output_of([*inside, "apt-get", "purge", "-y", "libminesweeper0", "minesweeper-standalone"])
    assert not list((root / "usr").rglob("*minesweeper*"))
