"""Finds the folders that a task numbers by counting those before them, as Lightning does."""

import os
from collections.abc import Collection, Iterator, Mapping

from . import file_states
from .file_states import ABSENT, FOLDER
from .kinds import FileFact, FolderFact, PathFact, ProbeFact


def numbered_logs(
    written: Collection[str],
    seen: Mapping[tuple[type[PathFact], str], PathFact],
    listings: Mapping[str, list[str]],
) -> dict[str, set[str]]:
    """Return, by parent, the shapes of the folders that the task numbered by counting others.

    Such a folder, like `logs/version_3`, is a log, and its shape is `version_#`. Other folders of
    that shape count as inputs only if the task read a file in one.
    """
    numbered = [path for path in written if "#" in next(_shapes_above(path))[1]]
    if not (numbered := [path for path in numbered if os.path.isdir(path)]):
        return {}
    read, probed = set[tuple[str, str]](), set[tuple[str, str]]()
    for (kind, path), fact in seen.items():
        if kind is FileFact and fact.digest not in (ABSENT, FOLDER):
            read.update(_shapes_above(path))
        elif kind is ProbeFact and path not in written:
            probed.add(next(_shapes_above(path)))
    logs: dict[str, set[str]] = {}
    for path in numbered:
        folder, shape = pair = next(_shapes_above(path))
        was_counted = (FolderFact, folder) in seen or pair in probed
        was_counted |= shape == "version_#"  # Lightning's first, for which it lists nothing
        is_new = os.path.basename(path) not in listings.get(folder, ())
        if was_counted and is_new and pair not in read:
            logs.setdefault(folder, set()).add(shape)
    return logs


def _shapes_above(path: str) -> Iterator[tuple[str, str]]:
    """Yield each folder above a path, with the shape of the name that leads on from it."""
    while len(path) > 1:
        path, name = os.path.split(path)
        yield path, file_states.shape_of(name)
    yield "", ""


def is_among(path: str, logs: dict[str, set[str]]) -> bool:
    """Return whether a path lies in one of the folders that `numbered_logs` found."""
    return bool(logs) and any(shape in logs.get(own, ()) for own, shape in _shapes_above(path))
