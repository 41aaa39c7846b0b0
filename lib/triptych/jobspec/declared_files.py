"""The files that a run names before it starts: in `files=[...]`, in `Job.files`, or in a key."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..definitions.input_reader import InputFiles
from ..runtime.facts import fallback_inputs, file_states
from ..runtime.facts.kinds import Fact, FileFact, FolderFact, PathFact, PatternFact
from .loaded_job import LoadedJob


def declared_paths(
    names: Sequence[str], jobs: Iterable[LoadedJob], files: InputFiles
) -> dict[str, Path]:
    """Return each declared file or folder, by the name that it was given or matched.

    A name that matches nothing raises InputError.
    """
    declared = dict(files.declared)
    for loaded in jobs:
        for name, patterns in _patterns(names, loaded):
            if not (found := [path for pattern in patterns for path in _matching(pattern)]):
                raise InputError(f"there is no file {name}. Give its path from {Path.cwd()}.")
            declared |= {str(path): path for path in found}
    return declared


def watch_files(
    loaded: LoadedJob, names: Sequence[str], files: InputFiles, points: list[Mapping[str, Any]]
) -> None:
    """Note on `loaded` the state of its declared and named files, before any task reads them."""
    assert loaded.recorder.files
    homes = loaded.recorder.files.homes

    def fact(kind: type[PathFact], path: Path) -> Fact:
        return kind.at(os.path.abspath(path), homes, not path.is_absolute())

    loaded.declared_as = sorted({*names, *map(str, loaded.job.files)})
    loaded.declared = []
    for pattern in (each for _, patterns in _patterns(names, loaded) for each in patterns):
        is_the_script = loaded.script and os.path.abspath(pattern) == os.path.abspath(loaded.script)
        if is_the_script and loaded.script not in names:
            continue  # its tasks tell which parts of it ran
        loaded.declared += [] if pattern.exists() else [fact(PatternFact, pattern)]
        below = (path for found in _matching(pattern) for path in _walk(found))
        loaded.declared += [fact(FolderFact if p.is_dir() else FileFact, p) for p in below]
    loaded.named = [fact(FileFact, path) for path in files.declared.values() if path.is_file()]
    # A plan runs in the driver, where only Python watches. What it reads in C, it has to name.
    if not loaded.is_function and (texts := loaded.strings()):
        texts |= {str(v) for point in points for v in point.values() if isinstance(v, str | Path)}
        loaded.named += fallback_inputs.named_in(texts, homes, "never")


def files_in(path: Path) -> Iterator[Path]:
    """Yield a file itself, or the files in a folder, following links.

    Folders of runs are left out.
    """
    return filter(Path.is_file, _walk(path))


def _walk(path: Path, above: tuple[str, ...] = ()) -> Iterator[Path]:
    yield path
    if path.is_dir() and (real := os.path.realpath(path)) not in above:
        for name in sorted(entry.name for entry in file_states.entries(str(path))):
            yield from _walk(path / name, (*above, real))


def _patterns(names: Sequence[str], loaded: LoadedJob) -> Iterator[tuple[str, list[Path]]]:
    """Yield each declared name, with the places where it is looked for."""
    for name in names:
        yield name, [Path(name).expanduser()]
    for name in map(str, loaded.job.files):
        yield name, [home / Path(name).expanduser() for home in (Path(), loaded.folder)]


def _matching(pattern: Path) -> list[Path]:
    if pattern.exists():
        return [pattern]
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))
