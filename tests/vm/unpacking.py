"""Makes a Debian system of any architecture by unpacking its packages.

Their scripts would need binfmt_misc, or minutes in a guest. finish() does the little that matters.
"""

import shutil
from pathlib import Path

from architecture import Architecture
from archive import Index, unpack
from cache import output_of

LINKS = {
    "usr/bin/awk": "mawk",
    "usr/bin/fakeroot": "fakeroot-sysv",
    "usr/bin/which": "which.debianutils",
}
COPIES = {
    "etc/passwd": "usr/share/base-passwd/passwd.master",
    "etc/group": "usr/share/base-passwd/group.master",
    "etc/nsswitch.conf": "usr/share/libc-bin/nsswitch.conf",
}
# Large modules that no test imports.
NOT_COMPILED = r"/(pygments/lexers/(?!__init__|_mapping|python|diff)|lib2to3/|pydoc_data/)"


def record_as_installed(package: Path, root: Path) -> None:
    """So that dpkg in the guest can install packages that depend on this one."""
    database = root / "var/lib/dpkg"
    control = output_of("dpkg-deb", "--field", package)
    fields = dict(line.split(": ", 1) for line in control.splitlines() if ": " in line)
    qualifier = f":{fields['Architecture']}" if fields.get("Multi-Arch") == "same" else ""
    (database / "info").mkdir(parents=True, exist_ok=True)
    (database / "info/format").write_text("1\n")
    (database / f"info/{fields['Package']}{qualifier}.list").touch()
    with (database / "status").open("a") as status:
        status.write(f"{control}Status: install ok installed\n\n")


def finish(architecture: Architecture, root: Path) -> None:
    for link, target in LINKS.items():
        (root / link).unlink(missing_ok=True)
        (root / link).symlink_to(target)
    for copy, original in COPIES.items():
        shutil.copy(root / original, root / copy)
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    # With only -L, the loader would find this machine's libraries if they have its architecture.
    libraries = root / "usr/lib" / architecture.triplet
    emulator = [f"qemu-{architecture.machine}", "-cpu", architecture.cpu]
    emulator += ["-L", str(root), "-E", f"LD_LIBRARY_PATH={libraries}"]
    output_of(*emulator, root / "usr/sbin/ldconfig", "-r", root)
    # Otherwise every boot would compile pytest again.
    compile_all = [root / "usr/bin/python3", "-I", "-m", "compileall", "-q", "-x", NOT_COMPILED]
    output_of(*emulator, *compile_all, "-s", root, "-p", "/", *root.glob("usr/lib/python3*"))


def install(index: Index, packages: list[str], root: Path) -> None:
    for name in "bin", "sbin", "lib":
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    wanted = ["?essential", "mawk", *packages]
    for package in index.download_with_dependencies(wanted, root.with_name("packages")):
        unpack(package, root)
        record_as_installed(package, root)
    finish(index.architecture, root)
