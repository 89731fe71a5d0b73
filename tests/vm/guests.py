"""The guests. docs/testing.md has them as a table."""

from dataclasses import dataclass, replace

from architecture import AMD64, ARM64, Architecture


@dataclass(frozen=True)
class Guest:
    name: str
    # A key of kernels.KERNELS.
    kernel: str
    # A key of roots.PACKAGES. Without one, the guest has only busybox and this machine's glibc.
    root: str | None = None
    cpus: int = 2
    memory_mib: int = 2048
    swap: bool = False
    systemd: bool = False
    # Whether the standalone library is in /etc/ld.so.preload.
    preloaded: bool = False
    # For the kernel's command line.
    settings: str = ""
    # Kernel modules to load, besides kernels.MODULES.
    modules: tuple[str, ...] = ()
    architecture: Architecture = AMD64
    # The guest whose marked tests can run here too.
    like: str = ""
    # What the kernel must turn out to have: see test_arm64.py.
    page_kib: int = 4
    address_bits: int = 47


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


def arm64(name: str, root: str, like: str, page_kib: int, address_bits: int) -> Guest:
    """Each has a kernel of its own name."""
    return Guest(
        name,
        kernel=name,
        root=root,
        swap=True,
        settings=HUGE_PAGES,
        architecture=ARM64,
        like=like,
        page_kib=page_kib,
        address_bits=address_bits,
    )


# Of these kernels, only the first is too old to track writes with userfaultfd.
ARM64_PACKAGED = (
    arm64("arm64-4k", "arm64-bookworm", like="bookworm", page_kib=4, address_bits=48),
    arm64("arm64-16k", "arm64-trixie", like="sid", page_kib=16, address_bits=52),
)
ARM64_BUILT = (
    arm64("arm64-4k-39", "arm64-bookworm", like="sid", page_kib=4, address_bits=39),
    arm64("arm64-64k-42", "arm64-bookworm", like="sid", page_kib=64, address_bits=42),
    arm64("arm64-64k-52", "arm64-trixie", like="sid", page_kib=64, address_bits=52),
)
ALL_ARM64 = (*ARM64_PACKAGED, *ARM64_BUILT)

WITH_ROOTS = {guest.name: guest for guest in (SID, BOOKWORM, SYSTEMD, SYSTEMD_CONTROL, *ALL_ARM64)}
