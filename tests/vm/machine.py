"""Boots a guest under qemu with no network device, runs a job in it, and watches its console."""

import os
import re
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import builds
import cache
import console
import harness
import roots
from guests import Guest
from kernels import KERNELS

HERE = Path(__file__).resolve().parent
# Longer than a test's time limit, and than the kernel takes to report a hung task.
SILENCE_SECONDS = 600
INSTALLED_LIBRARY = f"/usr/lib/{harness.STANDALONE.name}"
SWAP_BYTES = 1 << 30
KERNEL_SETTINGS = (
    # Level 5 shows warnings, which "quiet" hides. A panic ends qemu.
    "loglevel=5 panic=-1 oops=panic",
    # These spare the emulator work. With random addresses it translates a program at every start.
    "mitigations=off norandmaps init_on_alloc=0 cryptomgr.notests",
)
NOT_FOR_GUESTS = shutil.ignore_patterns(
    *(".git", ".deps", "*.o", "*.lo", "*.a", "*cache", "lint-tools", "jemalloc-submodule"),
    "arm64-sysroot*",
)


@dataclass
class Outcome:
    output: str = ""
    console: str = ""
    # Why the machine failed, as opposed to its job.
    fault: str | None = None

    @property
    def status(self) -> int | None:
        return console.job_status(self.console)

    def check(self) -> str:
        """The output of a job that succeeded on a sound machine."""
        assert not self.fault, f"the machine failed: {self.fault}\n{self.console}"
        assert self.status == 0, f"the job ended with status {self.status}\n{self.output[-8000:]}"
        return self.output


def copy(source: Path, root: Path, path: Path | str) -> None:
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def copy_with_libraries(source: Path, root: Path, path: Path | str) -> None:
    copy(source, root, path)
    listing = subprocess.run(["ldd", source], capture_output=True, text=True, check=False).stdout
    for library in map(Path, re.findall(r"(/.*) \(0x", listing)):
        copy(library, root, library)
        # For a bundled jemalloc, whose path is relative to the build folder.
        copy(library, root, f"/usr/lib/{library.name}")


def busybox(guest: Guest) -> Path:
    """This machine's own, unless the guest's root may have another architecture."""
    index = roots.UNPACKED.get(guest.root or "")
    if not index:
        return Path(cache.tool("busybox"))

    def fetch(to: Path) -> None:
        index.extract("busybox-static", "*/bin/busybox", to.parent)
        next(to.parent.glob("**/bin/busybox")).rename(to)

    return cache.cached(f"busybox-{index.name}", fetch)


def make_initramfs(guest: Guest, job: str, files: Mapping[str, Path], root: Path) -> Path:
    build = builds.folder_for(guest.architecture)
    copy_with_libraries(busybox(guest), root, "/bin/busybox")
    copy(HERE / "init.sh", root, "/init")
    copy(HERE / "run_job.sh", root, "/guest/run_job.sh")
    (root / "guest/job").write_text(job)
    (root / "guest/settings").write_text(
        f"ROOT={guest.root or ''} SWAP={guest.swap or ''} SYSTEMD={guest.systemd or ''}\n"
        f"OUTPUT=/dev/{guest.architecture.output_port} HOST_TIME={int(time.time())}\n"
        f"export MINESWEEPER_GUEST={guest.name} MINESWEEPER_GUEST_LIKE={guest.like}\n"
        "export HOME=/root LANG=C.UTF-8\n"
        f"export MINESWEEPER_BUILD={shlex.quote(str(build))}\n"
    )
    (root / "guest/folders").write_text(f"{harness.SOURCE}\n{build}\n")
    if guest.root or guest.swap:
        for module in KERNELS[guest.kernel].modules(guest.modules):
            copy(module, root, f"/modules/{module.name}")
    if not guest.root:
        for path, source in files.items():
            copy_with_libraries(source, root, path)
    archive = root.with_suffix(".cpio")
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    cache.output_of("busybox", "cpio", "-o", "-H", "newc", "-F", archive, folder=root, feed=names)
    return archive


def make_project_disk(guest: Guest, files: Mapping[str, Path], root: Path) -> Path:
    def left_out(folder: str, names: list[str]) -> set[str]:
        apart = (harness.SOURCE / "build", harness.BUILD, builds.CROSS_BUILD, cache.FOLDER)
        return NOT_FOR_GUESTS(folder, names) | {n for n in names if Path(folder, n) in apart}

    build = builds.folder_for(guest.architecture)
    for folder in (harness.SOURCE, build):
        target = root / "folders" / folder.relative_to("/")
        shutil.copytree(folder, target, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    # A cross build's link leads into its sysroot. The guest has a jemalloc of its own.
    jemalloc = root / "folders" / build.relative_to("/") / "lib" / harness.JEMALLOC.name
    if in_sysroot := re.fullmatch(r"/.+(/usr/lib/.+)", os.readlink(jemalloc)):
        jemalloc.unlink()
        jemalloc.symlink_to(in_sysroot[1])
    overlay = root / "overlay"
    if guest.systemd:
        shutil.copytree(HERE / "units", overlay / "etc/systemd/system")
    if guest.preloaded:
        copy(build / "lib" / harness.STANDALONE.name, overlay, INSTALLED_LIBRARY)
        (overlay / "etc/ld.so.preload").write_text(f"{INSTALLED_LIBRARY}\n")
    for path, source in files.items():
        copy(source, overlay, path)
    # The overlay's folders pass their modes on to the guest's.
    if (overlay / "tmp").exists():
        (overlay / "tmp").chmod(0o1777)
    roots.make_disk(root, root.with_suffix(".ext4"))
    return root.with_suffix(".ext4")


def qemu_command(guest: Guest, job: str, files: Mapping[str, Path], work: Path) -> list[str]:
    architecture = guest.architecture
    # Always emulated: nested virtual machines may offer a KVM that cannot run a kernel.
    processor = ["-accel", "tcg", "-cpu", architecture.cpu]
    settings = [f"console={architecture.console_port}", *KERNEL_SETTINGS]
    settings += [architecture.settings, guest.settings]
    if guest.systemd:
        settings += ["systemd.unit=job.service systemd.show_status=error"]
    initramfs = make_initramfs(guest, job, files, work / "initramfs")
    emulator = cache.tool(f"qemu-system-{architecture.machine}")
    argv = [emulator, "-machine", architecture.board, *processor]
    argv += ["-smp", str(guest.cpus), "-m", f"{guest.memory_mib}M"]
    argv += ["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"]
    argv += ["-kernel", str(KERNELS[guest.kernel].image()), "-append", " ".join(settings)]
    argv += ["-initrd", str(initramfs)]
    if guest.root:
        with (work / "swap").open("w") as swap:
            swap.truncate(SWAP_BYTES)
        project = make_project_disk(guest, files, work / "project")
        for disk in (roots.disk(guest.root), project, work / "swap"):
            argv += ["-drive", f"file={disk},format=raw,if=virtio,snapshot=on"]
    return argv


def watch(console_port: int, output_port: int, silence_seconds: float, echo: bool) -> Outcome:
    """Reads both ports until the job ends, or the machine stops or falls silent."""
    outcome = Outcome()
    while outcome.status is None and not outcome.fault:
        ready = select.select([output_port, console_port], [], [], silence_seconds)[0]
        if not ready:
            outcome.fault = f"it was silent for {silence_seconds} s"
            break
        # The output comes first, so that none is left when the console reports the end.
        text = os.read(ready[0], 1 << 16).decode(errors="replace")
        if not text:
            with open(console_port, errors="replace", closefd=False) as rest:
                outcome.console += rest.read()
            outcome.fault = "it stopped before its job ended"
        text = text.replace("\r", "")
        if ready[0] == console_port:
            outcome.console += text
        else:
            outcome.output += text
            if echo:
                print(text, end="", flush=True)
        if console.complaints(outcome.console) and not outcome.fault:
            # A stalled kernel repeats its report for ever, so wait only for the first one's end.
            time.sleep(min(2, silence_seconds))
            if select.select([console_port], [], [], 0)[0]:
                outcome.console += os.read(console_port, 1 << 16).decode(errors="replace")
            break
    if complaints := console.complaints(outcome.console):
        outcome.fault = f"its kernel said: {complaints[0]}"
    return outcome


def boot(
    guest: Guest,
    job: str,
    files: Mapping[str, Path] | None = None,
    silence_seconds: float = SILENCE_SECONDS,
    echo: bool = True,
) -> Outcome:
    """Runs a shell script as root. `files` maps paths in the guest to files to put there.

    A guest with a root also has copies of the source and build folders. No change outlasts it.
    """
    with tempfile.TemporaryDirectory(prefix="minesweeper-guest-") as work:
        argv = qemu_command(guest, job, files or {}, Path(work))
        readers, writers = zip(os.pipe(), os.pipe(), strict=True)
        argv += ["-serial", f"file:/dev/fd/{writers[0]}"]
        argv += ["-chardev", f"file,id=output,path=/dev/fd/{writers[1]}"]
        argv += guest.architecture.output_device
        # setpriv ends the machine if this process is killed.
        argv = [cache.tool("setpriv"), "--pdeathsig=KILL", *argv]
        with subprocess.Popen(argv, stdin=subprocess.DEVNULL, pass_fds=writers) as qemu:
            try:
                for writer in writers:
                    os.close(writer)
                return watch(readers[0], readers[1], silence_seconds, echo)
            finally:
                qemu.kill()
                for reader in readers:
                    os.close(reader)


def command_job(argv: Sequence[object]) -> str:
    return f"cd {shlex.quote(str(harness.SOURCE))} && exec {shlex.join(map(str, argv))}"


def pytest_job(arguments: Sequence[object]) -> str:
    plain = ["-q", "--color=no", "--tb=short", "-rsfE"]
    return command_job(["python3", "-B", "-m", "pytest", *plain, *arguments])
