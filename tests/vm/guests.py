"""The guests. docs/testing.md has them as a table."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Guest:
    name: str
    # A key of images.KERNELS.
    kernel: str
    # A key of images.ROOTS. Without one, the guest has only busybox and this machine's glibc.
    root: str | None = None
    cpus: int = 2
    memory_mib: int = 2048
    swap: bool = False
    systemd: bool = False
    # Whether the standalone library is in /etc/ld.so.preload.
    preloaded: bool = False
    # For the kernel's command line.
    settings: str = ""
    # Kernel modules to load, besides images.MODULES.
    modules: tuple[str, ...] = ()


HUGE_PAGES = "transparent_hugepage=always"
YAMA = "sysctl.kernel.yama.ptrace_scope"

SID = Guest(
    "sid",
    kernel="newest",
    root="sid",
    swap=True,
    settings=f"{HUGE_PAGES} {YAMA}=1 proc_mem.force_override=never",
)
BOOKWORM = Guest(
    "bookworm",
    kernel="bookworm",
    root="bookworm",
    swap=True,
    settings=f"{HUGE_PAGES} {YAMA}=2",
    # CRIU does not start without these.
    modules=("nf_tables", "unix_diag"),
)
SYSTEMD = Guest(
    "systemd",
    kernel="bookworm",
    root="bookworm",
    systemd=True,
    preloaded=True,
    settings=f"{HUGE_PAGES} {YAMA}=1",
)
SYSTEMD_CONTROL = replace(SYSTEMD, name="systemd-control", preloaded=False)
WIDE = Guest("wide", kernel="newest", cpus=8, settings=HUGE_PAGES)
# khugepaged would bring pages back from swap.
SMALL = Guest(
    "small",
    kernel="bookworm",
    memory_mib=1024,
    swap=True,
    settings="transparent_hugepage=never secretmem.enable=1",
)

WITH_ROOTS = {guest.name: guest for guest in (SID, BOOKWORM, SYSTEMD, SYSTEMD_CONTROL)}
