"""Writes a command's output file, but never over what a run holds or was made from."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..base.errors import InputError
from ..base.location import Location, reason
from ..definitions.input_reader import files_matching
from ..runs.file_names import ARTIFACTS, LABELS, MANIFEST, SAVED, VERSIONS
from ..runs.manifest import read_manifest, sha256
from ..runs.results import Results


def check_output(file: Location, runs: Sequence[Results]) -> None:
    """Raise InputError if the file is an input of one of these runs, or a part of any run."""
    for run in runs if file.is_file() else ():
        about = run.manifest
        read = [each.get("path", "") for each in about.get("dependencies", ())]
        names = [*about["inputs"], *about.get("saved", ()), *filter(None, read)]
        names += [
            each
            for name in about["inputs"]
            for each in map(str, files_matching(Path(name).expanduser()))
        ]
        is_named = file.is_local and os.path.realpath(file.path) in map(os.path.realpath, names)
        if is_named or sha256(file) in {
            *about["inputs"].values(),
            *about.get("saved", {}).values(),
        }:
            raise InputError(f"{file} is the run {run.name}'s own input. Choose another --output.")
    inner = Location.parse(os.path.realpath(file.path)) if file.is_local else file
    while (folder := inner.parent).name:
        if (folder / MANIFEST).is_file():
            if inner.name in _own_names(folder):
                raise InputError(f"{file} is a part of a run. Choose another --output.")
            return
        inner = folder


def save(data: bytes, file: Location, runs: Sequence[Results]) -> Location:
    """Write the data to a file that passes `check_output`, and return the file.

    Raises InputError if it cannot be written.
    """
    try:
        check_output(file, runs)
        file.write(data)
    except OSError as error:
        raise InputError(
            f"cannot write {file}: {reason(error)}. Choose another --output."
        ) from None
    return file


def _own_names(folder: Location) -> set[str]:
    try:
        return {MANIFEST, ARTIFACTS, LABELS, SAVED, VERSIONS, *read_manifest(folder)["tables"]}
    except InputError:  # another program's manifest
        return set()
