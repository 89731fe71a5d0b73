"""minesweeper doctor --config-only, and the mistakes that the library reads without complaint."""

import os
import re
import shutil
import socket
from pathlib import Path

import harness
import pytest
from operate_support import AS_NOBODY, COMMAND, SUBJECT, command, public_folder
from steps import NEEDS_POISON, require, with_own_mounts

OPT_OUT = "[/usr/bin/true]\nenabled = no\n"


def remarks(result):
    """The notes and failures, as 'MARK text'. Checks that the status and the verdict agree."""
    assert result.stderr == ""
    found = [f"{line[:4]} {line[25:]}" for line in result.stdout.splitlines() if line[:2] != "ok"]
    failed = any(remark.startswith("FAIL") for remark in found)
    assert result.status == failed
    assert ("has no mistake" in result.stdout) != failed or "defaults apply" in result.stdout
    # The harness sets the variable itself under a seccomp filter.
    return [remark for remark in found if not remark.endswith("has the last word")]


def assert_one(found, pattern):
    assert len(found) == 1 and re.match(pattern, found[0]), found


def default_file():
    return Path(re.search(r"in place of (.*)", command("doctor", "--help").stdout)[1])


@pytest.fixture
def check(tmp_path):
    def run(contents, *words, mode=0o644, prefix=(), **how):
        path = tmp_path / "conf"
        path.write_bytes(contents.encode())
        path.chmod(mode)
        argv = [*prefix, COMMAND, "doctor", "--config-only", "--config=conf", *words]
        return remarks(harness.run(argv, preload=None, cwd=tmp_path, **how))

    return run


def test_config_only_starts_no_child_and_needs_no_library(tmp_path):
    alone, trace = shutil.copy(COMMAND, tmp_path), tmp_path / "trace"
    argv = [require("strace", "strace"), "-o", trace, "-e", "trace=%process,%file", alone]
    result = harness.run(
        [*argv, "doctor", "--config-only", "--config=/dev/null", SUBJECT], preload=None
    )
    assert remarks(result) == []
    topics = {line[6:24].strip() for line in result.stdout.splitlines()} - {"environment"}
    assert topics == {"configuration", "program"}
    assert not re.search(r"^(clone|v?fork)|libminesweeper", trace.read_text(), re.M)


@pytest.mark.parametrize(
    ("contents", "variable", "place"),
    [
        ("freed = keep\nwrite_after_free = report\n[true]\ndangling = pin\n", "", "conf"),
        pytest.param("freed = keep\n[true]\ndangling = poison\n", "", "conf:2", marks=NEEDS_POISON),
        pytest.param(
            "freed = keep\n", "dangling=poison", "MINESWEEPER_OPTIONS", marks=NEEDS_POISON
        ),
    ],
)
def test_conflicting_options_fail(check, contents, variable, place):
    found = check(contents, options=variable)
    assert_one(found, f"FAIL {place}: freed=keep cannot be combined with ")


@NEEDS_POISON
def test_policies_for_different_programs_do_not_conflict(check):
    assert check("[true]\nfreed = keep\n[false]\ndangling = poison\n") == []


def test_config_only_judges_a_program_and_takes_no_library(check):
    assert_one(check("", harness.program("preload/own_malloc")), "FAIL .* cannot be protected")
    assert command("doctor", "--config-only", "--library", harness.LIBRARY).status == 2


def test_no_verdict_stands_beside_a_failure_in_the_environment(check):
    assert_one(check("", options="stat=1"), "FAIL MINESWEEPER_OPTIONS: unknown option")


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (f"{OPT_OUT}log = stderr\n", r'FAIL conf:3: "log = stderr" .*true\] of line 1.*\[\*\]$'),
        (f"{OPT_OUT}bad_free = abort\n", r'note conf:3: "bad_free = abort" .* line 1.*\[\*\]$'),
        ("\ufeff[true]\r\nLOG: stderr\r\nEnabled=Off # slow\r\n", "note conf:2: "),
        (f"{OPT_OUT}log = stderr\n[false]\nenabled = yes\n", "FAIL conf:3: "),
        (f"[true]\nenabled = yes\n{OPT_OUT}log = stderr\n", "FAIL conf:5: "),
        (f"{OPT_OUT}log =\n", "FAIL conf:3: bad value"),
        (f"{OPT_OUT}[broken\nlog = stderr\n", r"FAIL conf:3: expected \[PROGRAM\]"),
    ],
)
def test_a_setting_that_lands_in_an_opt_out(check, contents, expected):
    assert_one(check(contents), expected)


@pytest.mark.parametrize(
    "contents",
    [
        *(f"{OPT_OUT}[{header}]\nlog = stderr\n" for header in ("*", "default", "GLOBAL", "false")),
        f"log = stderr\n{OPT_OUT}",
        f"{OPT_OUT}enabled = yes\nlog = stderr\n",
        "enabled = no\nlog = stderr\n[true]\nenabled = yes\n",
        "[default]\nenabled = no\nlog = stderr\n",
        "[/usr/*]\nenabled = no\nlog = stderr\n[/usr/bin/true]\nenabled = yes\n",
        f"{OPT_OUT}log = stderr\n[true]\nenabled = yes\n",
    ],
)
def test_a_setting_that_reaches_a_protected_program(check, contents):
    assert check(contents) == []


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (0o600, "FAIL conf has mode 0600, so other users' programs ignore it"),
        (0o640, "note conf has mode 0640, so programs outside its group"),
        (0o604, "note conf has mode 0604, so programs in its group"),
        (0o666, "FAIL conf has mode 0666, so anyone can"),
    ],
)
def test_the_files_mode(check, mode, expected):
    assert_one(check("", mode=mode), expected)


def test_a_draft_may_be_in_a_private_folder(check, tmp_path):
    tmp_path.chmod(0o700)
    assert check("", mode=0o664) == []


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("touch $2 && chmod 700 $1", "FAIL .* has mode 0700, .* cannot reach"),
        ("chmod 700 $1", "FAIL .* has mode 0700, .* cannot reach"),
        ("touch $2 && chmod 750 $1", "note .* has mode 0750, .* cannot reach"),
        ("touch $2 && chmod 777 $1", "FAIL .* has mode 0777, so anyone can replace"),
        ("mkdir -m 700 $1/own && touch $1/own/f && ln -s own/f $2", "FAIL .*/own has mode 0700"),
    ],
)
def test_the_folders_above_the_default_file(script, expected):
    default = default_file()
    nearest = next(parent for parent in default.parents if parent.exists())
    private = 'umask 022 && mount -t tmpfs -o mode=755 none "$3" && mkdir -p "$1"'
    script = re.sub(r"\$\d", r'"\g<0>"', script)
    prefix = with_own_mounts(f"{private} && {script}", default.parent, default, nearest)
    argv = [*prefix, COMMAND, "doctor", "--config-only"]
    assert_one(remarks(harness.run(argv, preload=None, env={"MINESWEEPER_CONFIG": ""})), expected)


def test_a_private_installation_may_have_a_private_prefix():
    installation = default_file().parents[1]
    if harness.BUILD.is_relative_to(installation) or not installation.exists():
        pytest.skip("the default file must be under a prefix that exists, apart from the build")
    prefix = with_own_mounts('mount -t tmpfs -o mode=700 none "$1"', installation)
    argv = [*prefix, COMMAND, "doctor", "--config-only"]
    assert remarks(harness.run(argv, preload=None, env={"MINESWEEPER_CONFIG": ""})) == []


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "logs"
    for name in "", "100%", "sealed":
        (folder / name).mkdir()
        (folder / name).chmod(0o555 if name == "sealed" else 0o777)
    for name, mode in ("open", 0o666), ("read-only", 0o444):
        (folder / name).touch()
        (folder / name).chmod(mode)
    for name, target in ("dangling", "gone/x"), ("loop", "loop"), ("forward", "new"):
        (folder / name).symlink_to(target)
    return folder


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("missing/x", "there is no folder .*/missing$"),
        ("missing/x.%p", "there is no folder .*/missing$"),
        ("%p/x", "put %p in the file's name"),
        ("100%%", "it is a folder"),
        ("new/", "it ends in a slash"),
        ("open/x", "Not a directory"),
        ("read-only", "is read-only|may not write"),
        ("sealed/x.%p", "is read-only|may not write"),
        ("dangling", "there is no folder .*/gone$"),
        ("loop", "Too many levels"),
    ],
)
def test_a_log_that_cannot_be_written(check, logs, name, reason):
    problem = f": the log .* cannot be written: .*({reason})"
    assert_one(check(f"[true]\nlog = {logs}/{name}\n"), f"FAIL conf:2{problem}")
    assert_one(check("", options=f"log=logs/{name}"), f"FAIL MINESWEEPER_OPTIONS{problem}")


@pytest.mark.parametrize("name", ["open", "new", "x.%p", "100%%/x", "forward"])
def test_a_log_that_can_be_written_is_left_untouched(check, logs, name):
    before = sorted(logs.rglob("*"))
    assert check(f"log = {logs}/{name}\n", options=f"log=logs/{name}") == []
    assert sorted(logs.rglob("*")) == before
    assert harness.run(["/bin/true"], f"stats=1,log={logs}/{name}").stderr == ""


def test_a_log_on_a_read_only_file_system(check, logs):
    prefix = with_own_mounts('mount -t tmpfs -o ro none "$1"', logs)
    assert_one(check(f"log = {logs}/x\n", prefix=prefix), "FAIL .*: Read-only file system")


def test_a_log_that_only_root_can_write():
    if os.geteuid() != 0:
        pytest.skip("root is needed")
    with public_folder() as folder:
        (folder / "conf").write_text(f"log = {folder}/x\n")
        (folder / "conf").chmod(0o644)
        argv = [shutil.copy(COMMAND, folder), "doctor", "--config-only", "--config=conf"]
        as_root, as_nobody = (
            remarks(harness.run([*user, *argv], preload=None, cwd=folder))
            for user in ([], AS_NOBODY)
        )
    assert_one(as_root, "note conf:1: only root can write the log")
    assert_one(as_nobody, "FAIL conf:1: .* this user may not write to")


def test_syslog_needs_its_socket(check, tmp_path):
    prefix = with_own_mounts('mount -t tmpfs none /dev && ln -s "$1" /dev/log', tmp_path / "socket")
    assert_one(check("log = SYSLOG\n", prefix=prefix), "note conf:1: there is no socket /dev/log")
    assert_one(check("", options="log=syslog", prefix=prefix), "note MINESWEEPER_OPTIONS: .* no")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as daemon:
        daemon.bind(str(tmp_path / "socket"))
        assert check("log = syslog\n", prefix=prefix) == []
        assert_one(check("log = /dev/log\n", prefix=prefix), "FAIL .* write log = syslog")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("redis-server.service", "FAIL .* systemd unit.*ExecStart="),
        ("getty@*.service", "FAIL .* systemd unit"),
        ("/lib/systemd/system/ssh.socket", "FAIL .* systemd unit"),
        ("/usr/bin", r"FAIL .* names a folder.* write \[/usr/bin/\*\]"),
        ("/opt/*/bin/", r"FAIL .* names a folder.* write \[/opt/\*/bin/\*\]"),
        ("/etc/passwd", "FAIL .* not executable"),
        ("/usr/bin/sleep 10", r"FAIL .* arguments .* write \[/usr/bin/sleep\]"),
        ("sleep *", r"FAIL .* arguments .* write \[sleep\]"),
        ("no-such-server --port 1", r"FAIL .* arguments .* write \[no-such-server\]"),
        ("true, false", "FAIL .* is a list"),
        ("/usr/bin/{true,false}", "FAIL .* is a list"),
        ("^true$", "FAIL .* regular expression"),
        ("no-such-server", "note .* no program in PATH or the sbin folders"),
        ("no-such-server*", "note .* no program in PATH or the sbin folders"),
        ("/no/such folder/*", "note .* there is no folder /no/such folder/$"),
        ("/opt/An App - 2/run", "note .* there is no program"),
        ("MineSweeper", r"note .* write \[\*\]"),
        ("a\x1b[2J%s%n", r"note .* a\\x1b\[2J%s%n$"),
    ],
)
def test_a_section_that_matches_no_program(check, pattern, expected):
    found = check(f"\n[{pattern}]\n")
    assert_one(found, expected)
    assert found[0][5:].startswith("conf:2: ")


@pytest.mark.parametrize("filling", ["{,", " ", "*", "["])
def test_a_very_long_pattern(check, filling):
    assert_one(check(f"[nothing{filling * 30000}x]\n"), "note conf:1: no program")


def test_sections_that_match_a_program(check, tmp_path):
    folder = tmp_path / "an app"
    folder.mkdir()
    names = ["true story", "own.service", "server [1]"]
    for name in names:
        shutil.copy("/usr/bin/true", folder / name)
    patterns = [*names, *(folder / name for name in names), f"{folder}/*", "tru?", "*/bin/*"]
    # ldconfig is in an sbin folder, and the subject in none that is searched.
    patterns += ["/usr/bin/env", "ldconfig", "subject"]
    contents = "".join(f"[{pattern}]\n" for pattern in patterns)
    assert check(contents, SUBJECT, env={"PATH": f"{folder}:/usr/bin"}) == []


@pytest.mark.parametrize(("first_line", "applies"), [("/bin/sh", True), ("/usr/bin/env sh", False)])
def test_the_section_of_a_script(check, tmp_path, first_line, applies):
    script = tmp_path / "script"
    script.write_text(f"#!{first_line}\n'{COMMAND}' status $$; exit\n")
    script.chmod(0o755)
    found = check(f"[{script}]\nenabled = no\n")
    assert [remark[:4] for remark in found] == ([] if applies else ["FAIL"])
    if os.geteuid() == 0:
        result = harness.run([script], env={"MINESWEEPER_CONFIG": tmp_path / "conf"})
        assert result.status == applies
