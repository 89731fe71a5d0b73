"""The help, the man pages and the completion agree with the command."""

import re
from pathlib import Path

import harness
import pytest
from operate_support import COMMAND, command
from steps import output_of, require

SUBCOMMANDS = ["run", "status", "pins", "explain", "doctor"]
HELPERS = Path("/usr/share/bash-completion/bash_completion")
COMPLETE = """
source "$1"; source "$2"; shift 2
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*; COMP_POINT=${#COMP_LINE}
_minesweeper minesweeper "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def complete(*words):
    if not HELPERS.exists():
        pytest.skip("install the package bash-completion")
    script = harness.BUILD / "completions/minesweeper"
    return output_of(
        ["bash", "-c", COMPLETE, "bash", HELPERS, script, "minesweeper", *words]
    ).split()


def rendered(page):
    argv = [require("man", "man-db"), "--warnings", "--local-file", harness.BUILD / page]
    result = harness.run(argv, preload=None, env={"MANWIDTH": "200", "LC_ALL": "C.UTF-8"})
    assert (result.status, result.stderr) == (0, "")
    assert not re.search(r"@\w+@", result.stdout)
    return result.stdout


def test_help_and_version():
    assert re.fullmatch(r"minesweeper \d+\.\d+\.\d+\n", command("--version").stdout)
    assert all(f"\n  {name} " in command("--help").stdout for name in SUBCOMMANDS)
    assert command().status == command("frob").status == 2
    full = harness.run(["sh", "-c", '"$0" --version >/dev/full', COMMAND], preload=None)
    assert (full.status, "No space left" in full.stderr) == (2, True)


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_every_flag_is_documented_and_completed(name):
    flags = set(re.findall(r"--[a-z][a-z-]*", command(name, "--help").stdout))
    assert flags == set(complete(name, "--")) - {"--"}
    for text in rendered("minesweeper.1"), (harness.SOURCE / "docs/command.md").read_text():
        assert [flag for flag in flags if flag not in text] == []


def test_the_example_in_the_man_page_is_valid(tmp_path):
    example = re.search(r"EXAMPLES\n(.*)SEE ALSO", rendered("minesweeper.conf.5"), re.S)[1]
    (tmp_path / "conf").write_text(example)
    assert "conf has no mistake" in command("doctor", "--config", tmp_path / "conf").stdout


def test_completion_knows_every_option():
    table = (harness.SOURCE / "src/config/option_table.c").read_text()
    assert set(complete("run", "-o", "")) == {
        f"{name}=" for name in re.findall(r"{FIELD\((\w+)", table)
    }


def test_completion_of_commands_and_processes():
    assert complete("st") == ["status"]
    assert "1" in complete("status", "")
    for before in [], ["--"], ["-o", "pins", "=", "1"], ["--config", "=", "x", "--"]:
        assert "printenv" in complete("run", *before, "printen")


def test_each_row_of_the_guarantee_names_tests_that_exist():
    page = (harness.SOURCE / "docs/guarantee.md").read_text()
    rows = re.findall(r"^\|.*Found.*\|(.*)\|$", page, re.M)
    assert len(rows) > 10
    assert all("`test_" in tests or "The same" in tests for tests in rows)
    sources = "".join(path.read_text() for path in harness.SOURCE.glob("tests/*/test_*.py"))
    assert [
        name for name in re.findall(r"`(test_\w+)`", page) if f"def {name}(" not in sources
    ] == []
