import os

import harness
import pytest
from steps import require

PAGE = """<body><script>
for (let i = 0; i < 20000; i++) document.body.append(document.createElement("p"));
document.body.textContent = "made " + document.querySelectorAll("p").length;
</script>"""
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
]


@pytest.mark.slow
def test_chromium_keeps_its_own_allocator_and_is_told_so(protected):
    """Its executable defines malloc, so all that we can do is say so and harm nothing."""
    chromium, folder = require("chromium", "chromium"), protected.folder
    (folder / "page.html").write_text(PAGE)
    argv = [chromium, "--headless", "--disable-gpu", "--no-first-run", *OFFLINE]
    argv += [f"--user-data-dir={folder}/profile", "--dump-dom", (folder / "page.html").as_uri()]
    if os.geteuid() == 0:
        argv = ["unshare", "--net", *argv, "--no-sandbox"]
    env = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")}
    result = harness.run(
        argv, protected.options(), protected.preload, {**env, "HOME": str(folder)}, timeout=300
    )
    assert result.status == 0, result.stderr
    assert "<body>made 20000" in result.stdout

    log = harness.Result(0, "", protected.log() + result.stderr)
    assert set(log.messages) == {
        "minesweeper: this process is not protected: malloc comes from the program itself"
    }
    # The script that starts it, and that script's tools, are protected.
    reports = harness.parse_stats(log.stderr)
    assert any(report["protection"] == "active" for report in reports)
    assert all(report["incomplete_sweeps"] == 0 for report in reports)
