"""The configuration file, and enabled=no."""

import os
import re
import shutil
from pathlib import Path

import harness
import pytest
from operate_support import AS_NOBODY, HERE, SUBJECT, command, compile_c, public_folder
from steps import require, with_own_mounts


@pytest.fixture
def start(tmp_path):
    """Runs a program under a file with the given contents."""

    def run(contents, options="", program=SUBJECT):
        path = tmp_path / "test.conf"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        result = harness.run([program, "protection"], options, env={"MINESWEEPER_CONFIG": path})
        assert result.status == 0
        return result.stdout.strip(), [line.split("test.conf")[-1] for line in result.messages]

    return run


def default_path():
    return Path(re.search(r"in place of (.*)", command("run", "--help").stdout)[1])


@pytest.mark.parametrize(
    ("pattern", "applies"),
    [
        (SUBJECT, True),
        (f"{SUBJECT.parent}/*", True),
        ("/*/operate/s?bj[a-f]ct", True),
        ("*/operate/subject", True),
        ("subject", True),
        ("sub*", True),
        ("*", True),
        ("DEFAULT", True),
        ("Subject", False),
        ("subjec", False),
        ("operate", False),
        ("s[!u]bject", False),
        ("subject[", False),
        (SUBJECT.parent, False),
        ("/usr/bin/true", False),
        ("/" + "*t" * 200 + "x", False),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_which_sections_apply(start, pattern, applies):
    assert start(f"[{pattern}]\nenabled=no\n") == ("off" if applies else "on", [])


def test_links_match_under_either_name(start, tmp_path):
    link = tmp_path / "my server [1]"
    link.symlink_to(SUBJECT)
    assert start(f"[{link}]\nenabled=no", program=link)[0] == "off"
    assert start("[subject]\nenabled=no", program=link)[0] == "off"
    (tmp_path / "alias").symlink_to(SUBJECT)
    assert start(f"[{tmp_path}/alias]\nenabled=no")[0] == "off"


def test_the_last_line_wins_and_then_the_environment(start):
    contents = "enabled=no\n[subject]\nenabled=yes\n[other]\nenabled=no\n"
    assert start(contents)[0] == "on"
    assert start(contents + "[*]\nenabled=no")[0] == "off"
    assert start(contents, "enabled=no")[0] == "off"
    assert start("enabled=no", "enabled=yes")[0] == "on"


@pytest.mark.parametrize(
    "contents",
    [
        "[subject]\r\nenabled=no\r\n",
        "[subject]\renabled=no\r",
        "\ufeff[subject]\nenabled=no",
        "stats=no\n\ufeff# A second file, joined on.\n[subject]\nenabled=no",
        "\n\n  [ subject ]  \n\tEnabled \t= \tNO  \n\n",
        "# it's [not] a header\n; nor this\n[subject] # why\nenabled = no ; because\n#enabled=yes",
        "\xa0[subject]\nenabled\xa0=\xa0no\xa0",
        "[subject]#why\nenabled: False",
        "[\"subject\"]\nenabled = 'off'",
        '[subject]\nBad-Free = Abort\nlog = "/dev/null #1" # a path\nenabled = 0',
    ],
)
def test_files_as_people_save_them_read_the_same(start, contents):
    assert start(contents) == ("off", [])


def test_errors_name_the_line_and_spare_the_rest(start):
    contents = "# One\r\nenabeld=no\r\n\r\nfloor=\x1b[2J\r\nlog=here.log\r\nenabled=no\r\n"
    assert start(contents) == (
        "off",
        [
            ':2: unknown option "enabeld"',
            ':4: bad value "\\x1b[2J" for floor: expected a size from 0 to 64G',
            ":5: bad value for log: expected stderr, syslog or an absolute path",
        ],
    )


@pytest.mark.parametrize("header", ["[other", "other]", "/bin/other", "[]", "[a] b", "[bin/other]"])
def test_a_broken_header_opts_nothing_out(start, header):
    protection, (message,) = start(f"{header}\nenabled=no\n")
    assert protection == "on"
    assert re.fullmatch(":1: .*; this section is ignored", message)


def test_a_program_hears_only_of_its_own_mistakes_and_not_of_too_many(start):
    assert start("[other]\nnonsense=1") == ("on", [])
    assert len(start("nonsense=1\n" * 1000)[1]) == 10


def test_errors_go_to_the_log_that_is_finally_chosen(start, tmp_path):
    assert start(f"nonsense=1\nlog={tmp_path}/log") == ("on", [])
    assert ':1: unknown option "nonsense"' in (tmp_path / "log").read_text()


def test_the_size_limit_is_exact(start):
    largest = "enabled=no\n".ljust(65536, "#")
    assert start(largest) == ("off", [])
    assert start(largest + "#") == ("on", [" is ignored: it is larger than 64 KiB"])


def test_utf16_is_refused_by_name(start):
    protection, (message,) = start("enabled=no\n".encode("utf-16"))
    assert protection == "on"
    assert "UTF-16" in message


@pytest.mark.parametrize(
    ("make", "cause"),
    [(os.mkdir, "Is a directory"), (os.mkfifo, None), (str, "No such file or directory")],
)
def test_an_unreadable_file_never_stops_a_program(tmp_path, make, cause):
    path = tmp_path / "odd"
    make(path)
    result = harness.run([SUBJECT, "protection"], env={"MINESWEEPER_CONFIG": path}, timeout=20)
    assert result.stdout == "on\n"
    assert result.messages == ([f"minesweeper: {path} is ignored: {cause}"] if cause else [])


def test_a_missing_file_costs_one_system_call():
    if default_path().exists():
        pytest.skip(f"this machine has a {default_path()}")
    argv = [require("strace", "strace"), "-E", f"LD_PRELOAD={harness.PRELOAD}", "/bin/true"]
    calls = harness.run(argv, preload=None).stderr
    (call,) = (line for line in calls.splitlines() if "minesweeper.conf" in line)
    assert re.match("openat.*ENOENT", call)
    assert "/maps" not in calls


@pytest.mark.parametrize("behind", [None, harness.JEMALLOC], ids=["glibc", "jemalloc"])
def test_opted_out_is_the_same_as_not_loaded(behind):
    argv, preload = [SUBJECT, "fingerprint"], f"{harness.LIBRARY} {behind or ''}"
    unloaded = harness.run(argv, preload=behind)
    assert f"glibc={int(behind is None)} reissued=1 threads=1" in unloaded.stdout
    assert harness.run(argv, "enabled=no,pins=1,origins=1", preload) == unloaded
    assert "glibc=0 reissued=0" in harness.run(argv, "", preload).stdout


def test_opting_out_silences_a_program_with_its_own_malloc():
    own_malloc = harness.program("preload/own_malloc")
    assert "not protected" in harness.run([own_malloc]).stderr
    assert "not protected" not in harness.run([own_malloc], "enabled=no").stderr


def test_a_setuid_program_obeys_only_the_system_file():
    system_file = default_path()
    with public_folder() as folder:
        shutil.copy(harness.LIBRARY, folder / "libminesweeper.so.0")
        shutil.copy(harness.JEMALLOC, folder / "libjemalloc.so.2")
        linking = [f"-I{harness.SOURCE}/include", folder / "libminesweeper.so.0"]
        linking.append(f"-Wl,--disable-new-dtags,-rpath,{folder}")
        program = compile_c(folder / "linked", HERE / "linked.c", *linking)
        # To an ordinary user, so that the test leaves nothing worth having.
        mounts = 'mount -t tmpfs none "$1" && mkdir -p "$2" && cp "$3" "$4"'
        nearest = next(parent for parent in system_file.parents if parent.exists())
        prefix = with_own_mounts(
            mounts, nearest, system_file.parent, folder / "system", system_file
        )
        (folder / "own").write_text("enabled=no")
        (folder / "game").symlink_to(program)
        (folder / "target").write_text("")
        (folder / "log").symlink_to(folder / "target")
        for path in program, folder / "target":
            os.chown(path, 65533, 65533)

        def attempts():
            def run(system, name="linked", **how):
                (folder / "system").write_text(system)
                argv = [*prefix, *AS_NOBODY, folder / name]
                return harness.run(argv, preload=None, **how).stdout.strip()

            return [
                run("", options="enabled=no"),
                run("", env={"MINESWEEPER_CONFIG": folder / "own"}),
                run("[game]\nenabled=no", "game"),
                run(f"[{program}]\nenabled=no"),
                run(f"stats=1\nlog={folder}/log"),
            ]

        assert attempts() == ["ordinary off"] * 4 + ["ordinary on"]
        program.chmod(0o4755)
        results = attempts()
        if results[0].startswith("ordinary"):
            pytest.skip("setuid has no effect in the temporary folder")
        assert results == ["setuid on"] * 3 + ["setuid off", "setuid on"]
        assert (folder / "target").read_text() == ""
