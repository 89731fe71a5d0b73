"""The guests' kernels: Debian's own, and small builds for sizes that Debian does not offer."""

import lzma
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from architecture import AMD64, ARM64
from archive import ARM64_BOOKWORM, ARM64_TRIXIE, Index
from cache import cached, output_of

MODULES = ("virtio_pci", "virtio_blk", "crc32c_generic", "ext4", "brd")
COMMON_CONFIG = Path(__file__).resolve().parent / "kernel.config"


@dataclass(frozen=True)
class Packaged:
    name: str
    index: Index
    # What follows linux-image- in the name of the package that depends on the latest build.
    flavour: str

    def _extract(self, part: str, files: str, folder: Path) -> None:
        """Newer kernels come as a package for each part, binary and modules; older ones as one."""
        latest = self.index.describe(f"linux-image-{self.flavour}")
        package = re.findall(r"^Depends:.*(linux-image-\d\S+)", latest, re.MULTILINE)[0]
        parts = re.findall(rf"linux-{part}-\d\S+", self.index.describe(package))
        self.index.extract([*parts, package][0], files, folder)

    def image(self) -> Path:
        def fetch(to: Path) -> None:
            self._extract("binary", "*/vmlinuz*", to.parent)
            max(to.parent.glob("*/**/vmlinuz*"), key=lambda path: path.lstat().st_size).rename(to)

        return cached(f"vmlinuz-{self.name}", fetch)

    def modules(self, extra: tuple[str, ...]) -> list[Path]:
        """Those that are not built in. Their names sort in the order to load them."""

        def fetch(to: Path) -> None:
            self._extract("modules", "*.ko*", to.parent)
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

        return list(cached("-".join(["modules", self.name, *extra]), fetch).iterdir())


@dataclass(frozen=True)
class Built:
    """An arm64 kernel with tinyconfig and kernel.config, from Debian's source package."""

    page_kib: int
    address_bits: int
    index: Index = ARM64_TRIXIE

    @property
    def name(self) -> str:
        return f"arm64-{self.page_kib}k-{self.address_bits}"

    def _wanted(self) -> list[str]:
        common = re.findall(r"^(?:# )?CONFIG_.*", COMMON_CONFIG.read_text(), re.MULTILINE)
        sizes = [f"{self.page_kib}K_PAGES", f"VA_BITS_{self.address_bits}"]
        return [*common, *(f"CONFIG_ARM64_{size}=y" for size in sizes)]

    def _fetch_source(self, to: Path) -> None:
        package = re.findall(r"linux-source-\d[\d.]*", self.index.describe("linux-source"))[0]
        self.index.extract(package, f"*/{package}.tar.xz", to.parent)
        (to.parent / f"usr/src/{package}.tar.xz").rename(to)

    def _build(self, to: Path) -> None:
        tree = to.parent / "linux"
        tree.mkdir()
        source = cached(f"linux-{self.index.name}.tar.xz", self._fetch_source)
        output_of("tar", "-xf", source, "--strip-components=1", "--exclude=asic_reg", folder=tree)
        (tree / "kernel/configs/guest.config").write_text("\n".join([*self._wanted(), ""]))
        make = ["make", "ARCH=arm64", f"CROSS_COMPILE={ARM64.triplet}-"]
        make += [f"-j{len(os.sched_getaffinity(0))}"]
        output_of(*make, "tinyconfig", folder=tree)
        output_of(*make, "guest.config", folder=tree)
        # Kconfig silently drops a setting whose conditions are not met.
        if dropped := set(self._wanted()) - set((tree / ".config").read_text().splitlines()):
            raise RuntimeError(f"the configuration of {self.name} lacks {sorted(dropped)}")
        output_of(*make, "Image", folder=tree)
        (tree / "arch/arm64/boot/Image").rename(to)

    def image(self) -> Path:
        """Another configuration makes another kernel."""
        checksum = zlib.crc32(" ".join(self._wanted()).encode())
        return cached(f"vmlinuz-{self.name}-{checksum:08x}", self._build)

    def modules(self, extra: tuple[str, ...]) -> list[Path]:
        return []


KERNELS: dict[str, Packaged | Built] = {
    kernel.name: kernel
    for kernel in (
        Packaged("bookworm", Index("bookworm", AMD64, ("bookworm",)), "amd64"),
        Packaged("sid", Index("sid", AMD64, ("sid",)), "amd64"),
        Packaged("newest", Index("newest", AMD64, ("sid", "experimental")), "amd64"),
        Packaged("arm64-4k", ARM64_BOOKWORM, "arm64"),
        Packaged("arm64-16k", ARM64_TRIXIE, "arm64-16k"),
        Built(page_kib=4, address_bits=39),
        Built(page_kib=64, address_bits=42),
        Built(page_kib=64, address_bits=52),
    )
}
