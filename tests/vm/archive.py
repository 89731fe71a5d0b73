"""Fetches packages of any Debian suite and architecture, and installs none on this machine."""

from dataclasses import dataclass
from pathlib import Path

from architecture import ARM64, Architecture
from cache import Unavailable, cached, output_of

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def mirror() -> str:
    sources = output_of("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirrors = [uri for uri in sources.split() if uri.endswith("/debian/")]
    if not mirrors or not KEYRING.exists():
        raise Unavailable("needs a Debian mirror among apt's sources, and debian-archive-keyring")
    return mirrors[0]


def unpack(package: Path, folder: Path, files: str = "*") -> None:
    tar = 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink --wildcards "$1"'
    output_of("sh", "-c", tar, package, files, folder=folder)


@dataclass(frozen=True)
class Index:
    """apt's lists for some suites. Of each package, apt takes the highest version."""

    name: str
    architecture: Architecture
    suites: tuple[str, ...]

    def _settings(self, state: Path) -> list[str]:
        """These keep apt away from the machine's own lists and packages."""
        return [
            f"-oDir::Etc::SourceList={state}/sources.list",
            "-oDir::Etc::SourceParts=/dev/null",
            f"-oDir::State::Lists={state}/lists",
            "-oDir::State::Status=/dev/null",
            f"-oDir::Cache={state}",
            "-oDir::Cache::pkgcache=packages.bin",
            "-oAcquire::GzipIndexes=false",
            "-oAcquire::Retries=3",
            f"-oAPT::Architecture={self.architecture.debian_name}",
            f"-oAPT::Architectures={self.architecture.debian_name}",
        ]

    def _fetch(self, state: Path) -> None:
        (state / "lists/partial").mkdir(parents=True)
        source = f"deb [signed-by={KEYRING} target=Packages] {mirror()}"
        lines = [f"{source} {suite} main\n" for suite in self.suites]
        (state / "sources.list").write_text("".join(lines))
        output_of("apt-get", *self._settings(state), "--error-on=any", "update")

    def _apt(self, program: str, *arguments: str, folder: Path | None = None) -> str:
        state = cached(f"index-{self.name}", self._fetch)
        return output_of(program, *self._settings(state), *arguments, folder=folder)

    def describe(self, package: str) -> str:
        """Each version's control fields, the highest first."""
        return self._apt("apt-cache", "show", package)

    def extract(self, package: str, files: str, folder: Path) -> None:
        """Unpacks the files that match a pattern."""
        self._apt("apt-get", "download", package, folder=folder)
        unpack(next(folder.glob(f"{package}_*.deb")), folder, files)

    def download_with_dependencies(self, packages: list[str], folder: Path) -> list[Path]:
        (folder / "partial").mkdir(parents=True)
        flags = [f"-oDir::Cache::Archives={folder}", "-oDebug::NoLocking=true", "-qy"]
        flags += ["--download-only", "--no-install-recommends"]
        self._apt("apt-get", *flags, "install", *packages)
        return sorted(folder.glob("*.deb"))


ARM64_BOOKWORM = Index("arm64-bookworm", ARM64, ("bookworm",))
ARM64_TRIXIE = Index("arm64-trixie", ARM64, ("trixie",))
