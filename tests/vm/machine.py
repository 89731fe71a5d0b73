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

import architecture
import console
import harness
import images
from guests import Guest

HERE = Path(__file__).resolve().parent
# Longer than a test's time limit, and than the kernel takes to report a hung task.
SILENCE_SECONDS = 600
INSTALLED_LIBRARY = f"/usr/lib/{harness.STANDALONE.name}"
SWAP_BYTES = 1 << 30
KERNEL_SETTINGS = (
    # Level 5 shows warnings, which "quiet" hides. A panic ends qemu.
    f"console={architecture.CONSOLE_PORT} loglevel=5 panic=-1 oops=panic",
    # These spare the emulator work. With random addresses it translates a program at every start.
    "mitigations=off norandmaps init_on_alloc=0 cryptomgr.notests no_timer_check tsc=reliable",
)
NOT_FOR_GUESTS = shutil.ignore_patterns(
    *(".git", ".deps", "*.o", "*.lo", "*.a", "*cache", "lint-tools", "jemalloc-submodule")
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


def make_initramfs(guest: Guest, job: str, files: Mapping[str, Path], root: Path) -> Path:
    copy_with_libraries(Path(images.tool("busybox")), root, "/bin/busybox")
    copy(HERE / "init.sh", root, "/init")
    copy(HERE / "run_job.sh", root, "/guest/run_job.sh")
    (root / "guest/job").write_text(job)
    (root / "guest/settings").write_text(
        f"ROOT={guest.root or ''} SWAP={guest.swap or ''} SYSTEMD={guest.systemd or ''}\n"
        f"OUTPUT=/dev/{architecture.OUTPUT_PORT}\n"
        f"export MINESWEEPER_GUEST={guest.name} HOME=/root LANG=C.UTF-8\n"
        f"export MINESWEEPER_BUILD={shlex.quote(str(harness.BUILD))}\n"
    )
    (root / "guest/folders").write_text(f"{harness.SOURCE}\n{harness.BUILD}\n")
    if guest.root or guest.swap:
        shutil.copytree(images.modules(guest.kernel, guest.modules), root / "modules")
    if not guest.root:
        for path, source in files.items():
            copy_with_libraries(source, root, path)
    archive = root.with_suffix(".cpio")
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    images.output_of("busybox", "cpio", "-o", "-H", "newc", "-F", archive, folder=root, feed=names)
    return archive


def make_project_disk(guest: Guest, files: Mapping[str, Path], root: Path) -> Path:
    def left_out(folder: str, names: list[str]) -> set[str]:
        apart = (harness.BUILD, images.CACHE)
        return NOT_FOR_GUESTS(folder, names) | {n for n in names if Path(folder, n) in apart}

    for folder in (harness.SOURCE, harness.BUILD):
        target = root / "folders" / folder.relative_to("/")
        shutil.copytree(folder, target, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    overlay = root / "overlay"
    if guest.systemd:
        shutil.copytree(HERE / "units", overlay / "etc/systemd/system")
    if guest.preloaded:
        copy(harness.STANDALONE, overlay, INSTALLED_LIBRARY)
        (overlay / "etc/ld.so.preload").write_text(f"{INSTALLED_LIBRARY}\n")
    for path, source in files.items():
        copy(source, overlay, path)
    # The overlay's folders pass their modes on to the guest's.
    if (overlay / "tmp").exists():
        (overlay / "tmp").chmod(0o1777)
    images.make_disk(root, root.with_suffix(".ext4"))
    return root.with_suffix(".ext4")


def qemu_command(guest: Guest, job: str, files: Mapping[str, Path], work: Path) -> list[str]:
    # Always emulated: nested virtual machines may offer a KVM that cannot run a kernel.
    processor = ["-accel", "tcg", "-cpu", architecture.EMULATED_CPU]
    settings = [*KERNEL_SETTINGS, guest.settings]
    if guest.systemd:
        settings += ["systemd.unit=job.service systemd.show_status=error"]
    argv = [images.tool(architecture.QEMU), *architecture.BOARD, *processor]
    argv += ["-smp", str(guest.cpus), "-m", f"{guest.memory_mib}M"]
    argv += ["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"]
    argv += ["-kernel", str(images.kernel(guest.kernel)), "-append", " ".join(settings)]
    argv += ["-initrd", str(make_initramfs(guest, job, files, work / "initramfs"))]
    if guest.root:
        with (work / "swap").open("w") as swap:
            swap.truncate(SWAP_BYTES)
        project = make_project_disk(guest, files, work / "project")
        for disk in (images.root_disk(guest.root), project, work / "swap"):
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
        for writer in writers:
            argv += ["-serial", f"file:/dev/fd/{writer}"]
        # setpriv ends the machine if this process is killed.
        argv = [images.tool("setpriv"), "--pdeathsig=KILL", *argv]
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
