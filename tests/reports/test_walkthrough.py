"""docs/diagnostics.md, step by step, on a service built and shipped as services are."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import harness
import pytest
from operate.operate_support import COMMAND, command
from reports_support import (
    CERTAIN,
    build_service,
    crash,
    explain,
    frames_under,
    group_named,
    line_of,
    pins_of,
    place_of,
    tell,
)
from steps import output_of

MANUAL = (harness.SOURCE / "docs/diagnostics.md").read_text()


def at(mark):
    return line_of("service.cpp", mark)


def options_for(purpose):
    """Those of the first `minesweeper run` under a heading of the manual."""
    return re.search(rf"## {purpose}.*?minesweeper run -o (\S+)", MANUAL, re.S)[1]


def crash_shop(folder, shop):
    argv = [COMMAND, "run", "-o", options_for("Why did it crash"), "--", shop]
    return crash(folder, argv, preload=None, input="login\nlogout\ncount\n")


@contextmanager
def leaking_shop(shop):
    argv = [COMMAND, "run", "-o", options_for("Why is memory pinned"), "--", shop]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, env=harness.environment(preload=None), **pipes) as service:
        assert service.stdout.readline() == "ready\n"
        tell(service, "orders")
        yield service
        tell(service, "it is still running")


def check_cart_story(report):
    assert CERTAIN in report
    assert re.search(
        rf"variable shop::current_cart at .* declared at .*{at('cart variable')}\n", report
    )
    for heading, function, mark in (
        ("the thread was at", "shop::count_items()", "cart use"),
        ("allocated at", "shop::log_in()", "cart allocation"),
        ("freed at", "shop::log_out()", "cart free"),
    ):
        frames = frames_under(report, heading)
        assert (frames[0], frames[1][0]) == ((function, at(mark)), "main")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_service(tmp_path_factory.mktemp("built"))


@pytest.fixture
def shop(built, tmp_path):
    (tmp_path / "bin").mkdir()
    return tmp_path / "bin" / shutil.copy(built, tmp_path / "bin")


def test_from_a_crash_to_the_variable_and_the_line(shop, tmp_path):
    result, core = crash_shop(tmp_path, shop)
    assert result.status == -signal.SIGSEGV
    check_cart_story(explain(core).stdout)
    # With no core, the log is enough.
    offset = re.search(r"freed at:\n.*#0 .*\+(0x\w+)", result.stderr)[1]
    found = output_of(["addr2line", "-Cfis", "-e", shop, offset]).split()
    assert found[:2] == ["shop::log_out()", at("cart free")]


def test_from_pinned_memory_to_the_variable_and_the_line(shop):
    with leaking_shop(shop) as service:
        assert re.search(r"pinned +\d+\.\d MiB", command("status", service.pid).stdout)
        text, report = command("pins", service.pid).stdout, pins_of(service.pid)
    assert "400000 blocks pinned by 400000 pointers in variable shop::order_history" in text
    assert frames_under(text, "freed at")[0] == ("shop::serve_order()", at("order free"))
    group = group_named(report, "shop::order_history")
    assert group == report["groups"][0] and place_of(group["place"]) == at("history variable")
    assert place_of(group["origins"][0]["allocated"][0]) == at("order allocation")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("g++", "-O3 -fwhole-program"),
        ("clang++", "-O2 -no-pie"),
        ("g++", "-O3 -fwhole-program -gsplit-dwarf"),
    ],
)
def test_optimised_code_shows_its_inlined_calls(tmp_path, compiler, flags):
    shop = build_service(tmp_path, *flags.split(), compiler=compiler)
    report = explain(crash_shop(tmp_path, shop)[1]).stdout
    assert re.search(
        rf"#0 (shop::)?log_out(\(\))? at .*{at('cart free')} \(inlined\)\n +#0 main ", report
    )
    assert re.search(f"shop::current_cart.* declared at .*{at('cart variable')}\n", report)


def build_id_path(program):
    digits = re.search(r"Build ID: (\w+)", output_of(["readelf", "-n", program]))[1]
    return f".build-id/{digits[:2]}/{digits[2:]}.debug"


@pytest.mark.parametrize("way", ["link", "build ID", "unstripped copy", "root", "only debug"])
def test_a_stripped_service_with_separate_debug_files(built, shop, tmp_path, way):
    folder = tmp_path / "elsewhere"
    debug = {
        "link": shop.with_suffix(".debug"),
        "unstripped copy": folder / "shop",
        "root": folder / "usr/lib/debug" / build_id_path(shop),
    }.get(way, folder / build_id_path(shop))
    debug.parent.mkdir(parents=True, exist_ok=True)
    output_of(["objcopy", *([] if "copy" in way else ["--only-keep-debug"]), built, debug])
    output_of(
        ["objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] * (way == "link")), shop]
    )
    core = crash_shop(tmp_path, shop)[1]
    if way != "link":
        bare = explain(core).stdout
        assert f"a variable at {shop}+0x" in bare and "service.cpp" not in bare
    if way == "root":
        (folder / shop.relative_to("/")).parent.mkdir(parents=True)
        shop.rename(folder / shop.relative_to("/"))
    if way == "only debug":
        shop.unlink()
    flags = {"link": [], "root": ["--root", folder]}.get(way, ["--debug-dir", folder])
    report = explain(*flags, core).stdout
    assert frames_under(report, "freed at")[0] == ("shop::log_out()", at("cart free"))
    assert "variable shop::current_cart" in report


def test_a_file_that_has_been_replaced_gives_no_wrong_names(shop, tmp_path):
    core = crash_shop(tmp_path, shop)[1]
    with leaking_shop(shop) as service:
        shop.unlink()
        shutil.copy(COMMAND, shop)
        assert group_named(pins_of(service.pid), "shop::order_history")
    report = explain(core).stdout
    assert CERTAIN in report and f"a variable at {shop}+0x" in report
    assert re.search(r"freed at:\n +#0 \? \(.*; the file is missing or has changed\)", report)


def test_names_from_a_file_with_no_build_id_come_with_a_warning(tmp_path):
    shop = build_service(tmp_path, "-Wl,--build-id=none")
    core = crash_shop(tmp_path, shop)[1]
    assert re.search(r"shop::log_out\(\) at .*; with no build ID", explain(core).stdout)
    build_service(tmp_path, "-Wl,--build-id=none", "-Dshop=another_namespace")
    assert "another_namespace" not in explain(core).stdout


def test_a_path_stays_text(built, tmp_path):
    shop = shutil.copy(built, tmp_path / 'a\x1b[2J"\\ b')
    with leaking_shop(shop) as service:
        text, report = command("pins", service.pid).stdout, pins_of(service.pid)
    assert "\x1b" not in text and "a\\x1b[2J" in text
    assert report["groups"][0]["place"]["module"] == str(shop)
