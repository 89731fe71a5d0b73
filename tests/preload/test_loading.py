"""Preload orders, options and the scripts that a new user runs."""

import re

import harness
import pytest
import scenarios


def test_the_library_works_alone():
    result = scenarios.passes("roots", "global", 48, "keep", preload=harness.LIBRARY)
    assert (result.stdout, result.stderr) == ("withheld\n", "")


@pytest.mark.parametrize(
    ("program", "scenario"), [("operators", "every_form"), ("mappings", "mappings_vanish")]
)
def test_the_wrong_order_is_reported_once_and_harms_nothing(program, scenario):
    result = scenarios.passes(program, scenario, preload=f"{harness.JEMALLOC}:{harness.LIBRARY}")
    assert len(result.messages) == 1
    assert "not protected" in result.stderr and "jemalloc.so" in result.stderr


def test_a_program_with_its_own_malloc_keeps_it():
    result = scenarios.passes("own_malloc", "one_allocator")
    assert len(result.messages) == 1
    assert "the program itself" in result.stderr


def test_the_library_needs_no_cxx_runtime():
    assert "libstdc++" not in harness.run(["readelf", "-d", harness.LIBRARY], preload=None).stdout


def test_version():
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", scenarios.passes("quarantine", "version").stdout)


def test_options_read_as_people_write_them():
    result = harness.run(
        ["true"], options=" Stats = ON ; THRESHOLD=20 % , floor=64 MiB bad-free=Abort,"
    )
    assert result.messages == []
    assert result.stats["sweeps"] == 0


def test_each_bad_option_is_named_in_one_line():
    result = harness.run(["true"], options="colour=red,threshold=lots\x1b[0m,stats=1")
    assert len(result.messages) == 2
    assert '"colour"' in result.messages[0]
    assert r'"lots\x1b[0m" for threshold' in result.messages[1]


def test_the_studys_options_are_not_in_the_library():
    assert len(harness.run(["true"], options="stage=forward,zero=no").messages) == 2


def test_counters_survive_a_closed_stderr():
    assert harness.run(["ls", "/"], options="stats=1").stats["protection"] == "active"


def test_every_option_is_documented():
    table = (harness.SOURCE / "src/config/option_table.c").read_text()
    page = (harness.SOURCE / "docs/options.md").read_text()
    defaults = re.findall(r'\{FIELD\((\w+)\),\s*\w+,\s*"([^"]*)"', table)
    assert len(defaults) > 10
    for name, default in defaults:
        assert f"| `{name}` | `{default}` |" in page


def test_the_demo():
    demo = harness.BUILD / "demo"
    assert "was reissued" in harness.run([demo], preload=None).stdout
    assert "was withheld" in harness.run([demo]).stdout
