"""Removing the library takes it out of /etc/ld.so.preload. Each root is a temporary folder."""

import shutil

import harness
import pytest
from steps import output_of, require

from arch import machine

LIB = f"/usr/lib/{machine.TRIPLET}"
OURS = f"{LIB}/libminesweeper.so.0"
PACKAGES = {
    "libminesweeper0": ["libminesweeper.so.0", "libminesweeper.so.0.0.0"],
    "libminesweeper-dev": ["libminesweeper.so"],
    "minesweeper-standalone": ["libminesweeper-standalone.so"],
}
UNRELATED = (
    f"# {OURS}\n\n/usr/local/lib/libminesweeper.so.0 : {OURS}.bak\t*  \n"
    f"{LIB}/libminesweeper-standalone.so .{OURS} \\n -n $(false)"
)


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "the root"
    folder = root / LIB[1:]
    folder.mkdir(parents=True)
    (root / "etc").mkdir()
    (root / "lib").symlink_to("usr/lib")
    (root / "alias.so").symlink_to(OURS)
    (root / "loop.so").symlink_to("loop.so")
    (folder / "libminesweeper-standalone.so").touch()
    (folder / "libminesweeper.so.0.0.0").touch()
    for link in "libminesweeper.so", "libminesweeper.so.0":
        (folder / link).symlink_to("libminesweeper.so.0.0.0")
    return root


def prerm(root, package="libminesweeper0", action="remove"):
    staged = root.parent / package
    (staged / LIB[1:]).mkdir(parents=True)
    for name in PACKAGES[package]:
        (staged / LIB[1:] / name).touch()
    script = root.parent / "prerm"
    script.write_text(output_of([harness.SOURCE / "debian/write-prerm.sh", staged]))
    return harness.run(["sh", script, action], preload=None, env={"DPKG_ROOT": str(root)})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{OURS}\n", ""),
        (OURS, ""),
        (f"/a.so\n  {OURS}  \n\n# kept\n/b.so", "/a.so\n\n# kept\n/b.so\n"),
        (f"/a.so {OURS}\t/b.so\n", "/a.so /b.so\n"),
        (f"{OURS}:/a.so:{OURS}:{OURS}\n", "/a.so\n"),
        (f"{OURS}# why {OURS}\n", f"# why {OURS}\n"),
        ("libminesweeper.so.0 liba.so\n", "liba.so\n"),
        (f"/lib/{machine.TRIPLET}//libminesweeper.so.0\n", ""),
        ("/usr/$LIB/libminesweeper.so.0 /${LIB}/libminesweeper.so.0 /$LIB/a.so\n", "/$LIB/a.so\n"),
        (f"/alias.so /loop.so {LIB}/libminesweeper.so\n", "/loop.so\n"),
        (f"{OURS}\n{UNRELATED}\n", f"{UNRELATED}\n"),
    ],
)
def test_only_our_entries_are_taken_out(root, before, after):
    preloads = root / "etc/ld.so.preload"
    preloads.write_text(before)
    preloads.chmod(0o664)
    result = prerm(root)
    assert (result.status, preloads.read_text()) == (0, after)
    assert result.stderr.startswith(f"minesweeper: took the library out of {preloads};")
    assert preloads.stat().st_mode & 0o777 == 0o664
    assert list(preloads.parent.iterdir()) == [preloads]


@pytest.mark.parametrize(
    ("package", "action", "text"),
    [
        ("libminesweeper0", "upgrade", OURS),
        ("libminesweeper0", "remove", UNRELATED),
        ("libminesweeper0", "remove", None),
        ("libminesweeper-dev", "remove", OURS),
        ("minesweeper-standalone", "remove", OURS),
    ],
)
def test_otherwise_nothing_is_changed_or_said(root, package, action, text):
    preloads = root / "etc/ld.so.preload"
    if text is not None:
        preloads.write_text(text)
    result = prerm(root, package, action)
    assert (result.status, result.stdout, result.stderr) == (0, "", "")
    assert (preloads.read_text() if preloads.exists() else None) == text


@pytest.mark.parametrize("package", PACKAGES)
def test_each_package_takes_out_its_own_files(root, package):
    (root / "etc/ld.so.preload").write_text(f"{LIB}/{PACKAGES[package][0]}\n")
    assert prerm(root, package).status == 0
    assert (root / "etc/ld.so.preload").read_text() == ""


@pytest.mark.parametrize(("folder", "after"), [("/opt", "libminesweeper.so.0\n"), (LIB, "")])
def test_a_bare_name_stays_only_if_another_installation_has_it(root, folder, after):
    (root / "opt").mkdir()
    shutil.copy(harness.LIBRARY, f"{root}{folder}/libminesweeper.so.0.0.0")
    if harness.run([require("ldconfig", "libc-bin"), "-r", root, folder], preload=None).status:
        pytest.skip("ldconfig cannot work in another root")
    (root / "etc/ld.so.preload").write_text(f"libminesweeper.so.0 {OURS}\n")
    assert prerm(root).status == 0
    assert (root / "etc/ld.so.preload").read_text() == after


def test_a_list_that_leads_out_of_the_root_is_left_alone(root, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "list"
    outside.write_text(f"{OURS}\n")
    (root / "etc/ld.so.preload").symlink_to(outside)
    result = prerm(root)
    assert (result.status, outside.read_text()) == (0, f"{OURS}\n")
    assert "was not checked" in result.stderr


def test_make_installs_the_monitoring_files_and_uninstall_leaves_no_entry(tmp_path):
    def make(target):
        argv = ["make", target, f"DESTDIR={tmp_path}"]
        return output_of(argv, cwd=harness.BUILD, env={"MAKEFLAGS": ""}, timeout=900)

    make("install")
    for name in "metrics.service", "metrics.timer", "alerts.yml":
        (installed,) = tmp_path.glob(f"**/minesweeper-{name}")
        assert "@bindir@" not in installed.read_text()
    libraries = [f"/{path.relative_to(tmp_path)}" for path in tmp_path.glob("**/libmine*.so*")]
    preloads = tmp_path / "etc/ld.so.preload"
    preloads.parent.mkdir(exist_ok=True)
    preloads.write_text("\n".join([*libraries, "/other.so\n"]))
    make("uninstall")
    assert len(libraries) >= 3 and preloads.read_text() == "/other.so\n"
