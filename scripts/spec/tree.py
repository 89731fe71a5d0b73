"""Finds the user's copy of SPEC, installs it, and adds our configs and libraries to the tree."""

import re
import shutil
import tempfile
from pathlib import Path

from bench import project
from bench.measure.binaries import built, tool
from bench.project import BenchError, progress

from spec.suites import Edition
from spec.tools import run_logged

CONFIGS = project.ROOT / "spec_confs"
FINISHED = ".minesweeper-installed"
ELSEWHERE = "/var/tmp"


def is_installed(folder: Path) -> bool:
    """The image has shrc and the run tool too, but only installation unpacks specperl."""
    return (folder / "shrc").is_file() and (folder / "bin/specperl").exists()


def own_tree(edition: Edition, work: Path) -> Path:
    return work / edition.name


def find_image(edition: Edition, folder: Path) -> Path:
    pattern = f"*{edition.name}*.iso"
    images = [path for path in sorted(folder.iterdir()) if Path(path.name.lower()).match(pattern)]
    if len(images) > 1:
        names = ", ".join(image.name for image in images)
        raise BenchError(f"{folder} holds several images ({names}); choose one with --spec")
    if not images:
        raise BenchError(
            f"no image of {edition.title} was found.\n"
            f"Put your ISO, with a name like {pattern}, in {folder},\n"
            "or name an image or an installed tree with --spec=PATH.\n"
            "Without a SPEC licence, --suite=open writes the same report from eight open programs."
        )
    return images[0]


def locate(edition: Edition, given: Path, work: Path) -> Path:
    """An installed tree if there is one; otherwise an ISO, or the folder of a mounted one."""
    if not given.exists():
        raise BenchError(f"--spec {given} does not exist")
    if is_installed(given):
        if not (given / "bin" / edition.driver).exists():
            raise BenchError(f"{given} has no bin/{edition.driver}, so it is not {edition.title}")
        return given
    if (own_tree(edition, work) / FINISHED).exists():
        return own_tree(edition, work).resolve()
    if given.is_file() or (given / "install.sh").is_file():
        return given
    return find_image(edition, given)


def fresh_destination(edition: Edition, work: Path) -> Path:
    """SPEC's scripts may not cope with a space in their path, so such a tree goes elsewhere."""
    tree = own_tree(edition, work)
    if tree.is_dir():
        if not (tree / f"{FINISHED}.partly").exists():
            raise BenchError(f"{tree} is in the way; name it with --spec, or change --work")
        shutil.rmtree(tree.resolve())
    tree.unlink(missing_ok=True)
    work.mkdir(parents=True, exist_ok=True)
    if re.fullmatch(r"[\w./+-]+", str(tree), re.ASCII):
        tree.mkdir()
    else:
        tree.symlink_to(tempfile.mkdtemp(prefix=f"minesweeper-{edition.name}-", dir=ELSEWHERE))
    (tree / f"{FINISHED}.partly").touch()
    return tree.resolve()


def unpack(image: Path, folder: Path) -> None:
    if image.is_dir():
        project.check_call(f"copy {image}", ["cp", "-R", f"{image}/.", folder])
    else:
        project.check_call(f"unpack {image}", ["bsdtar", "-xf", image, "-C", folder])
    # Files from an ISO are read-only, and lack their modes if it was made without Rock Ridge.
    project.check_call(f"unpack {image}", ["chmod", "-R", "u+rwx", folder])


def install(edition: Edition, image: Path, work: Path) -> Path:
    tree = fresh_destination(edition, work)
    log = work / f"{edition.name}-install.log"
    progress(f"Installing {image} in {tree}")
    with tempfile.TemporaryDirectory(prefix="minesweeper-image-", dir=tree.parent) as unpacked:
        unpack(image, Path(unpacked))
        if not Path(unpacked, "install.sh").is_file():
            raise BenchError(f"{image} has no install.sh, so it is not an image of SPEC")
        status = run_logged(["./install.sh", "-f", "-d", str(tree)], Path(unpacked), log)
    if status != 0 or not is_installed(tree):
        raise BenchError(f"SPEC's install.sh failed; see {log}")
    if not (tree / "bin" / edition.driver).exists():
        raise BenchError(f"{image} has no bin/{edition.driver}, so it is not {edition.title}")
    (tree / FINISHED).touch()
    return tree


def copy_config(source: Path, target: Path) -> None:
    """SPEC appends checksums to a config, and rebuilds everything if they are lost."""
    if target.exists():
        present = re.split(r"^__(?:MD5|HASH)__$", target.read_text(), flags=re.MULTILINE)[0]
        if present.split() == source.read_text().split():
            return
        target.replace(target.with_name(f"{target.name}.replaced"))
    shutil.copyfile(source, target)


def equip(edition: Edition, tree: Path) -> None:
    """Copies, not links: rebuilding the project must not change a run of many hours."""
    for config in CONFIGS.glob(f"{edition.config_prefix}_*"):
        copy_config(config, tree / "config" / config.name)
    folder = tree / "minesweeper"
    folder.mkdir(exist_ok=True)
    for source in (
        built("lib/minesweeper.so"),
        built("lib/jemalloc.so"),
        tool("watch"),
        Path(__file__).with_name("launch.sh"),
    ):
        (folder / source.name).unlink(missing_ok=True)
        shutil.copy(source, folder)
