"""Deletes a run's own files, and nothing else that its folder holds."""

import contextlib
import os
from pathlib import Path

from ..base.location import Location
from ..base.seals import is_ours
from .file_names import MANIFEST, REPORT
from .manifest import Manifest, changed_files, listed_files


def own_files(folder: Location, manifest: Manifest) -> set[str]:
    """Return the paths of a run's files that are still as it wrote them, less the manifest."""
    own = listed_files(manifest).keys() - set(changed_files(folder, manifest))
    return own | ({REPORT} if is_ours(folder / REPORT) else set())


def delete_run(folder: Location, own: set[str], is_hidden: bool = False) -> None:
    """Delete a run's manifest and its `own` files, and any folders that are then empty.

    The manifest goes first, so that half a run is never read. If the folder `is_hidden` from
    readers it goes last, so that what is left after a kill is still known to be ours.
    """
    for name in [*own, MANIFEST] if is_hidden else [MANIFEST, *own]:
        (folder / name).delete_file()
    if folder.is_local:
        remove_empty_folders(Path(folder.path))


def remove_empty_folders(top: Path) -> None:
    """Remove each folder that holds no file at any depth, from `top` itself down."""
    for inner, _, _ in os.walk(top, topdown=False):
        with contextlib.suppress(OSError):
            Path(inner).rmdir()
