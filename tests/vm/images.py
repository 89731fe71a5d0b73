"""Debian's kernels and root file systems, fetched once and kept in the build folder."""

import fcntl
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

import architecture
import harness

CACHE = Path(os.environ.get("MINESWEEPER_GUEST_CACHE", harness.BUILD / "guests"))
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Each kernel is the highest version in its suites.
KERNELS = {"bookworm": ["bookworm"], "sid": ["sid"], "newest": ["sid", "experimental"]}
MODULES = ("virtio_pci", "virtio_blk", "crc32c_generic", "ext4", "brd")
FOR_TESTS = "python3-pytest libjemalloc2 libstdc++6 procps strace"
ROOTS = {
    "bookworm": f"{FOR_TESTS} libdw1 systemd-coredump zstd systemd systemd-sysv udev dbus"
    " redis-server nginx postgresql wrk criu",
    "sid": f"{FOR_TESTS} libdw1t64",
}


class Unavailable(Exception):
    """This machine lacks something that a guest needs."""


def tool(name: str) -> str:
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not path:
        raise Unavailable(f"needs {name}: scripts/guests.sh installs it")
    return path


def output_of(name: str, *arguments: object, folder: Path | None = None, feed: str = "") -> str:
    argv = [tool(name), *map(str, arguments)]
    done = subprocess.run(argv, cwd=folder, input=feed, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"failed: {' '.join(argv)}\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout


def mirror() -> str:
    sources = output_of("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirrors = [uri for uri in sources.split() if uri.endswith("/debian/")]
    if not mirrors or not KEYRING.exists():
        raise Unavailable("needs a Debian mirror among apt's sources, and debian-archive-keyring")
    return mirrors[0]


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder of the cache. It appears whole or not at all."""
    path = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            print(f"Making {path}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                make(Path(work) / name)
                (Path(work) / name).rename(path)
    return path


def apt_settings(state: Path) -> list[str]:
    """Settings that keep apt away from the machine's own lists and packages."""
    return [
        f"-oDir::Etc::SourceList={state}/sources.list",
        "-oDir::Etc::SourceParts=/dev/null",
        f"-oDir::State::Lists={state}/lists",
        "-oDir::State::Status=/dev/null",
        f"-oDir::Cache={state}",
        "-oDir::Cache::pkgcache=packages.bin",
        "-oAcquire::GzipIndexes=false",
        "-oAcquire::Retries=3",
        f"-oAPT::Architecture={architecture.DEBIAN_NAME}",
    ]


def fetch_index(kernel_name: str, state: Path) -> None:
    (state / "lists/partial").mkdir(parents=True)
    source = f"deb [signed-by={KEYRING} target=Packages] {mirror()}"
    lines = [f"{source} {suite} main\n" for suite in KERNELS[kernel_name]]
    (state / "sources.list").write_text("".join(lines))
    output_of("apt-get", *apt_settings(state), "--error-on=any", "update")


def unpack_kernel(kernel_name: str, part: str, files: str, folder: Path) -> None:
    """Newer kernels come as a package for each part, binary and modules; older ones as one."""
    apt = apt_settings(cached(f"index-{kernel_name}", lambda to: fetch_index(kernel_name, to)))
    # apt lists the highest version first.
    newest = output_of("apt-cache", *apt, "show", f"linux-image-{architecture.DEBIAN_NAME}")
    package = re.findall(r"^Depends:.*(linux-image-\d\S+)", newest, re.MULTILINE)[0]
    description = output_of("apt-cache", *apt, "show", package)
    package = [*re.findall(rf"linux-{part}-\d\S+", description), package][0]
    output_of("apt-get", *apt, "download", package, folder=folder)
    unpack = 'dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards "$0"'
    output_of("sh", "-c", unpack, files, folder=folder)


def kernel(name: str) -> Path:
    def fetch(to: Path) -> None:
        unpack_kernel(name, "binary", "*/vmlinuz*", to.parent)
        max(to.parent.glob("*/**/vmlinuz*"), key=lambda path: path.lstat().st_size).rename(to)

    return cached(f"vmlinuz-{name}", fetch)


def modules(kernel_name: str, extra: tuple[str, ...]) -> Path:
    """A folder of those modules that are not built in, whose names sort in the order to load."""

    def fetch(to: Path) -> None:
        unpack_kernel(kernel_name, "modules", "*.ko*", to.parent)
        packed = {p.name.split(".")[0].replace("-", "_"): p for p in to.parent.rglob("*.ko*")}
        to.mkdir()

        def add(name: str) -> None:
            if path := packed.pop(name.replace("-", "_"), None):
                code = path.read_bytes()
                code = lzma.decompress(code) if path.suffix == ".xz" else code
                for needed in re.findall(rb"\0depends=([\w,-]*)", code)[0].decode().split(","):
                    add(needed)
                (to / f"{len(os.listdir(to)):02}-{name}.ko").write_bytes(code)

        for name in (*MODULES, *extra):
            add(name)

    return cached("-".join(["modules", kernel_name, *extra]), fetch)


def root_name(suite: str) -> str:
    """Another list of packages makes another root."""
    return f"root-{suite}-{zlib.crc32(ROOTS[suite].encode()):08x}"


def root_folder(suite: str) -> Path:
    def install(root: Path) -> None:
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
        packages = ROOTS[suite].split()
        output_of(*inside, "apt-get", "install", "-qy", "--no-install-recommends", *packages)
        output_of(*inside, "apt-get", "clean")

    return cached(root_name(suite), install)


def make_disk(folder: Path, disk: Path) -> None:
    """The file is sparse, so spare room costs nothing."""
    output_of("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", folder, disk, "4G")


def root_disk(suite: str) -> Path:
    return cached(f"{root_name(suite)}.ext4", lambda disk: make_disk(root_folder(suite), disk))
