"""Replaces a run folder on a disk, in steps that any later command can finish after a kill.

1. x -> .x.old     2. .x.new -> x     3. the user's own files, and x's earlier versions,
move from .x.old to x     4. .x.old -> x/.versions/N
"""

import contextlib
import os
import shutil
from pathlib import Path

from ..base.errors import InputError
from ..base.leases import lease
from ..base.location import Location
from ..base.seals import is_ours
from .deleting import delete_run, remove_empty_folders
from .file_names import LOCKS, MANIFEST, REPORT, VERSIONS
from .manifest import listed_files, read_manifest, version_of

DRAFT_MARK = ".triptych-draft"
"""In a run folder that is being written, so that one left by a kill is known to be ours."""


def beside(folder: Location, role: str) -> Path:
    """Return the hidden path `.NAME.ROLE` beside a run's folder.

    If the folder is a link, this is beside what it leads to: that is replaced, and the link stays.
    """
    real = Path(folder.path).resolve()
    return real.with_name(f".{real.name}.{role}")


def was_cut_short(folder: Location) -> bool:
    """Return whether a local run has a `.NAME.old` beside it, from an unfinished replacement."""
    return folder.is_local and beside(folder, "old").exists()


def new_draft(folder: Location) -> Path:
    """Make and return the marked folder `.NAME.new`, in which to write a run."""
    for path in (beside(folder, "old"), draft := beside(folder, "new")):
        if os.path.lexists(path):
            raise InputError(f"{path} is in the way, and is not Triptych's. Move it.")
    draft.mkdir(parents=True)
    (draft / DRAFT_MARK).touch()
    return draft


def swap_in(draft: Path, folder: Location) -> None:
    """Put a finished draft in a run's place. The old run becomes a version, or is deleted."""
    real, old = Path(folder.path).resolve(), beside(folder, "old")
    with (draft / MANIFEST).open("rb") as manifest:
        os.fsync(manifest.fileno())
    if real.exists():
        real.rename(old)
    draft.rename(real)
    (real / DRAFT_MARK).unlink()
    _retire(old, real)


def recover(folder: Location) -> None:
    """Finish or undo a replacement that was cut short, and delete any draft that is left.

    The caller must hold the run's lock.
    """
    real, old = Path(folder.path).resolve(), beside(folder, "old")
    if (old / MANIFEST).exists() and not real.exists():
        old.rename(real)
    _retire(old, real)
    draft = beside(folder, "new")
    if (draft / DRAFT_MARK).exists():
        for entry in (entry for entry in draft.iterdir() if entry.name != DRAFT_MARK):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for mark in (draft / DRAFT_MARK, real / DRAFT_MARK):
        with contextlib.suppress(OSError):
            mark.unlink()
    with contextlib.suppress(OSError):
        draft.rmdir()


def settle(folder: Location) -> None:
    """Before a run is read, finish a replacement that was cut short, or wait up to 2 s for one."""
    if was_cut_short(folder):
        lock = lease((folder.parent / LOCKS / folder.name).path, timeout=2)
        with contextlib.suppress(OSError), lock:
            recover(folder)


def _retire(old: Path, folder: Path) -> None:
    if (old / MANIFEST).exists():
        before, now = (read_manifest(Location.parse(str(each))) for each in (old, folder))
        place = Location.parse(str(old))
        own = {MANIFEST, *listed_files(before), *([REPORT] if is_ours(place / REPORT) else [])}
        for entry in sorted(old.iterdir()):
            _carry_over(entry, old, folder, own)
        if version_of(now) > version_of(before):
            (folder / VERSIONS).mkdir(exist_ok=True)
            old.rename(folder / VERSIONS / str(version_of(before)))
        else:
            delete_run(place, own - {MANIFEST}, is_hidden=True)
    if not old.is_symlink():
        remove_empty_folders(old)


def _carry_over(entry: Path, old: Path, folder: Path, own: set[str]) -> None:
    name = entry.relative_to(old).as_posix()
    target, is_folder = folder / name, entry.is_dir() and not entry.is_symlink()
    if is_folder and (target.is_dir() or any(each.startswith(f"{name}/") for each in own)):
        for inner in sorted(entry.iterdir()):
            _carry_over(inner, old, folder, own)
    elif name not in own:
        while os.path.lexists(target):
            target = target.with_name(f"{target.name}.old")
        target.parent.mkdir(parents=True, exist_ok=True)
        entry.rename(target)
