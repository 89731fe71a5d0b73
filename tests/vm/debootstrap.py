"""Installs a Debian system of this machine's architecture into a folder."""

import os
from pathlib import Path

from archive import mirror
from cache import Unavailable, output_of, tool


def install(suite: str, packages: list[str], root: Path) -> None:
    if os.geteuid() != 0:
        raise Unavailable("needs root for debootstrap")
    apart = ["unshare", "--mount", "--pid", "--fork"]
    output_of(*apart, tool("debootstrap"), "--variant=minbase", suite, root, mirror())
    start_no_service = root / "usr/sbin/policy-rc.d"
    start_no_service.write_text("#!/bin/sh\nexit 101\n")
    start_no_service.chmod(0o755)
    inside = [*apart, f"--mount-proc={root}/proc", tool("chroot"), str(root)]
    # A package's script may set kernel parameters, which would be this machine's.
    inside += ["sh", "-c", 'mount --bind -o ro /proc/sys /proc/sys && exec "$@"', "sh"]
    inside += ["env", "DEBIAN_FRONTEND=noninteractive", "LC_ALL=C.UTF-8", "TMPDIR=/tmp"]
    inside += ["PATH=/usr/sbin:/usr/bin"]
    output_of(*inside, "apt-get", "install", "-qy", "--no-install-recommends", *packages)
    output_of(*inside, "apt-get", "clean")
