"""A new Debian system with the library in its /etc/ld.so.preload installs a package."""

import platform
import shutil

import harness
import pytest
from software_support import check_log, require_root
from steps import output_of, require

WITH_PROC = 'mount -t proc proc "$1/proc" && exec chroot "$@"'


@pytest.fixture(scope="module")
def new_system(tmp_path_factory):
    """The same release as this machine's, from the same mirror, so that the library loads."""
    debootstrap = require("debootstrap", "debootstrap")
    require_root("for debootstrap and chroot")
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Codename: {release}"]
    mirrors = output_of([*query, "Component: main"]).split()
    if not mirrors:
        pytest.skip(f"apt knows no mirror for {release}: run apt-get update")
    root = tmp_path_factory.mktemp("system") / "root"
    # In a mount namespace, so that a failure leaves nothing mounted.
    argv = ["unshare", "--mount", debootstrap, "--variant=minbase", release, root, mirrors[0]]
    output_of(argv, timeout=1800)
    shutil.copy("/etc/hosts", root / "etc")
    (root / "etc/apt/apt.conf.d/acquire").write_text(output_of(["apt-config", "dump", "Acquire"]))
    yield root
    shutil.rmtree(root)


@pytest.mark.slow
def test_apt_installs_a_package(new_system, protected):
    root = protected.folder / "root"
    output_of(["cp", "-a", new_system, root])
    shutil.copy(harness.LIBRARY, root / "usr/lib/libminesweeper.so")
    shutil.copy(harness.JEMALLOC, root / "usr/lib/libjemalloc.so.2")
    (root / "etc/ld.so.preload").write_text("/usr/lib/libminesweeper.so\n")
    (root / "logs").mkdir()
    (root / "logs").chmod(0o1777)

    def inside(*argv):
        return output_of(
            ["unshare", "--mount", "sh", "-c", WITH_PROC, "sh", root, *argv],
            options=f"{protected.mode},log=/logs/%p",
            env={"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C", "TMPDIR": "/tmp"},
            timeout=900,
        )

    inside("apt-get", "update", "--error-on=any")
    inside("apt-get", "install", "-y", "--no-install-recommends", "man-db", "hello")
    assert inside("hello") == "Hello, world!\n"
    assert "friendly greeting" in inside("man", "hello")
    assert inside("dpkg", "--verify", "man-db", "hello") == ""
    # A setuid program takes no options, but is protected all the same.
    assert inside("setpriv", "--reuid=nobody", "passwd", "--status").startswith("nobody ")
    check_log("".join(log.read_text() for log in (root / "logs").iterdir()), protected.mode, 3)
