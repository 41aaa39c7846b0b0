"""Puts a run folder in place, so that a reader never takes a part of one for the whole.

On a disk it is written beside its place and renamed. An object store has no rename, so there the
old run is first copied to its version's place, and the manifest says `publishing` until the last
new file has arrived.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ..base.errors import InputError, RunError
from ..base.leases import is_still_held, lease
from ..base.location import Location, reason, writing_to
from ..base.thread_pool import overlapping
from . import folder_swap
from .file_names import LABELS, LATEST, LOCKS, MANIFEST, REPORT, STORE, VERSIONS
from .labels import Labels
from .manifest import (
    Manifest,
    changed_files,
    listed_files,
    read_manifest,
    version_of,
    write_manifest,
)
from .states import RunState

_TRANSFERS = 16
_claims: dict[str, filelock.SoftFileLease] = {}
"""The locks that this process holds, by the run's folder."""


def existing_manifest(folder: Location) -> Manifest | None:
    """Return the manifest of the run in a folder, or None if the folder is missing or empty.

    A folder of anything else is never replaced, so it raises InputError.
    """
    if (folder / MANIFEST).exists():
        return read_manifest(folder)
    has_links = folder.is_local and any(path.is_symlink() for path in Path(folder.path).rglob("*"))
    if folder.is_file() or folder.files() or has_links:
        raise InputError(f"{folder} exists and is not a run. Choose another name=, or move it.")
    return None


def check_replaceable(folder: Location, why: str) -> None:
    """Raise InputError if a run is frozen or read-only. `why` is the reason to replace it."""
    if Labels.of(folder).frozen:
        raise InputError(
            f"{folder} is frozen, and this would replace it: {why}. Choose another name=, "
            f"or thaw it with `triptych freeze {folder.name} --undo`."
        )
    real = Path(folder.path).resolve()
    inner = [each for each in real.iterdir() if each.is_dir()] if folder.is_local else []
    for path in [real.parent, real, *inner] if folder.is_local else []:
        if not os.access(path, os.W_OK) or not path.stat().st_mode & stat.S_IWUSR:
            raise InputError(
                f"{path} is read-only, so {folder} cannot be replaced. "
                "Choose another name=, or allow writing."
            )


def latest_name(out: Location) -> str | None:
    """Return the name of the run that is marked as the latest in `out`, or None."""
    with suppress(OSError, UnicodeError):
        return (out / LATEST).read().decode()
    return None


def mark_latest(out: Location, name: str | None) -> None:
    """Mark a run as the latest in `out`, if that can be written. None removes the mark."""
    with suppress(OSError):  # a finished run can be answered from a read-only folder
        (out / LATEST).write(name.encode()) if name else (out / LATEST).delete_file()


@contextmanager
def claim(out: Location, name: str, say: Callable[[str], None]) -> Iterator[None]:
    """Check that `out` takes files, and on a disk, wait for any other run of this name."""
    try:
        if out.is_local:
            Path(out.path, LOCKS).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=out.path).close()
        else:
            (out / STORE / "writable").write(b"")
    except OSError as error:
        fix = "Choose another out=" if out.is_local else "Check the bucket and your credentials"
        raise InputError(f"cannot write to out={out}: {reason(error)}. {fix}.") from None
    if not out.is_local:
        yield
        return
    lock = lease(Path(out.path, LOCKS, name))
    with writing_to(out):
        try:
            lock.acquire(timeout=0.1)
        except filelock.Timeout:
            say(f"Another process is running {name}. Waiting for it.")
            lock.acquire()
    try:
        _claims[(out / name).path] = lock
        with writing_to(out):
            folder_swap.recover(out / name)
        yield
    finally:
        _claims.pop((out / name).path, None)
        lock.release()


@contextmanager
def draft_of(folder: Location) -> Iterator[Path]:
    """Yield an empty local folder, which becomes `folder` if the block ends well.

    The run that was there is kept if the new one's `version` is higher.
    """
    _check_claim(folder)
    with writing_to(folder):
        draft = folder_swap.new_draft(folder) if folder.is_local else Path(tempfile.mkdtemp())
    try:
        with writing_to(folder):
            yield draft
            _check_claim(folder)
            if folder.is_local:
                folder_swap.swap_in(draft, folder)
            else:
                _upload(Location.parse(str(draft)), folder)
    finally:
        with suppress(RunError):  # the draft at that path may now be another run's
            _check_claim(folder)
            shutil.rmtree(draft, ignore_errors=True)


def _check_claim(folder: Location) -> None:
    if folder.path in _claims and not is_still_held(_claims[folder.path]):
        raise RunError(
            f"another process took over {folder} while this one stood still. "
            "Its tasks are stored: run the same command again."
        )


def fetch(source: Location, out: Location, overwrite: bool, say: Callable[[str], None]) -> Location:
    """Copy a run into `out`, and check every file against its checksum."""
    manifest = read_manifest(source)
    if manifest["state"] == RunState.PUBLISHING:
        raise InputError(f"{source} is still being written. Wait, or submit it again.")
    for step in (step for step in manifest.get("steps", ()) if step["version"]):
        fetch(source.parent / step["run"], out, overwrite, say)
    target = out / source.name
    with claim(out, source.name, say):
        present = existing_manifest(target)
        overwrite |= bool(
            present and manifest.get("study") and present.get("study") == manifest["study"]
        )
        if present and present["identity"] != manifest["identity"] and not overwrite:
            raise InputError(
                f"{target} holds another run. Add --overwrite, or choose another --out."
            )
        is_other = present is not None and present["created"] != manifest["created"]
        altered = changed_files(target, present) if present else []
        is_edited = any((target / path).exists() for path in altered)
        if is_other or not present or altered:
            names = {*listed_files(manifest), REPORT}
            if present:
                check_replaceable(target, "it is not the one that is being fetched")
                manifest["version"] = version_of(present) + (is_other or is_edited)
            with draft_of(target) as draft:
                copy = Location.parse(str(draft))
                _copy(
                    source.files().keys() & (names if present else {*names, LABELS}), source, copy
                )
                write_manifest(copy, manifest)
                if damaged := changed_files(copy, manifest):
                    path = source / damaged[0]
                    raise RunError(f"{path} is missing or damaged. Submit the run again.")
    mark_latest(out, target.name)
    return target


def _copy(names: Iterable[str], source: Location, target: Location) -> None:
    list(overlapping(lambda name: (source / name).copy_to(target / name), names, _TRANSFERS))


def _upload(draft: Location, folder: Location) -> None:
    manifest, previous = read_manifest(draft), existing_manifest(folder)
    present = folder.files().keys()
    old_files = (
        {REPORT, *listed_files(previous), *previous.get("replaces", [])} if previous else set()
    )
    if (
        previous
        and previous["state"] != RunState.PUBLISHING
        and version_of(previous) < version_of(manifest)
    ):
        kept = folder / VERSIONS / str(version_of(previous))
        _copy(present & old_files, folder, kept)
        (folder / MANIFEST).copy_to(kept / MANIFEST)
    write_manifest(folder, manifest | {"state": RunState.PUBLISHING, "replaces": sorted(old_files)})
    new_files = draft.files().keys() - {MANIFEST}
    _copy(new_files, draft, folder)
    for name in (present & old_files) - new_files:
        (folder / name).delete_file()
    write_manifest(folder, manifest)
