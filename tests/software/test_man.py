import gzip

import harness
import pytest
from software_support import EAGER, check_log
from steps import output_of, require

ENTRY = ".TP\n.B \\-\\-option{0}\nSets the number {0}, and takes some words to say so.\n"
TABLE = ".TS\nl l.\nkey\tvalue\n.TE\n"


def test_man_formats_a_page_inside_its_seccomp_sandbox(mode, tmp_path):
    man = require("man", "man-db")
    if harness.UNDER_FILTER:
        pytest.skip("man adds no filter to one that is already there")
    page = tmp_path / "sample.1.gz"
    entries = "".join(ENTRY.format(number) for number in range(1000))
    page.write_bytes(gzip.compress(f"'\\\" t\n.TH SAMPLE 1\n.SH NAME\n{entries}{TABLE}".encode()))
    argv, env = [man, "-l", page], {"MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    expected = output_of(argv, env=env)
    assert "option999" in expected

    # The formatters may not open a log.
    result = harness.run(argv, f"{mode},{EAGER}", env=env)
    assert (result.status, result.stdout) == (0, expected), result.stderr
    reports = check_log(result.stderr, mode)
    assert any("unseen-seccomp" in report["fallbacks"] for report in reports if report["sweeps"])
