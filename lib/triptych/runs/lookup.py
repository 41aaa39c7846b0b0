"""Finds a run by its name, its folder or its URL."""

import contextlib
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike, fspath

from ..base.errors import InputError, suggest
from ..base.location import Location, reason
from ..base.text import say
from . import folder_swap
from .file_names import LATEST, MANIFEST, VERSIONS
from .manifest import Manifest, read_manifest, version_of
from .results import Results
from .states import RunState
from .status import in_words, read_status, unfinished_in
from .unfinished import UnfinishedRun


def load(run: str | PathLike[str], out: str | PathLike[str] | None = None) -> Results:
    """Open a run: a folder, a URL, a name under `out` (by default `results`), or `latest`.

    Add `@1` to open its first version.
    """
    try:
        return Results(locate(fspath(run), None if out is None else fspath(out)))
    except OSError as error:
        raise InputError(f"cannot read the run: {reason(error)}. Check its name.") from None


def load_even_if_running(run: str, out: str | None) -> Results:
    """Open a run as `load` does, or its rows so far if it is under way.

    A finished version comes first, unless the name has `@running` after it.
    """
    name = run.removesuffix("@running")
    with contextlib.suppress(InputError, OSError):
        folder = (
            _latest(Location.parse(out or "results"))
            if name == "latest"
            else _candidates(name, out)[0]
        )
        status = read_status(folder.parent, folder.name)
        is_wanted = status and (name != run or not (folder / MANIFEST).exists())
        is_going = status and is_wanted and status["state"] == RunState.RUNNING
        if (
            status
            and is_going
            and (so_far := UnfinishedRun(folder.parent, folder.name).open(status))
        ):
            say(f"Unfinished: {in_words(folder.name, status)} These are its rows so far.")
            return so_far
    return load(name, out)


def locate(run: str, out: str | None) -> Location:
    """Return the folder of a run, or of the version that `@N` after its name picks."""
    numbered = re.fullmatch(r"(.+?)/?@([0-9]{1,9})(\?.*)?", run)
    if not numbered or any((each / MANIFEST).exists() for each in _candidates(run, out)):
        return _whole(_newest(run, out))
    folder, number = _newest(numbered[1] + (numbered[3] or ""), out), int(numbered[2])
    if number == version_of(read_manifest(folder)):
        return folder
    if not (folder / VERSIONS / str(number) / MANIFEST).exists():
        raise InputError(
            f"{folder.name} has no version {number}. `triptych history {folder.name}` lists them."
        )
    return folder / VERSIONS / str(number)


def versions_of(folder: Location) -> list[tuple[Location, Manifest]]:
    """Return the folder and manifest of each version of a run, oldest first and itself last."""
    earlier = [each for each in (folder / VERSIONS).folders() if (each / MANIFEST).exists()]
    found = [(each, read_manifest(each)) for each in [*earlier, folder]]
    return sorted(
        {version_of(run[1]): run for run in found}.values(), key=lambda r: version_of(r[1])
    )


def runs_in(
    out: Location, prefix: str = "", look_at: Callable[[Location, Manifest], None] | None = None
) -> list[tuple[Location, Manifest]]:
    """Return the folder and manifest of each run in `out` that can be read, oldest first.

    The manifests lack their `dependencies`. Those are most of a manifest, and holding a thousand
    of them keeps the garbage collector busy for seconds.

    `look_at` is shown each whole manifest.
    """

    def read(folder: Location) -> tuple[Location, Manifest] | None:
        with contextlib.suppress(InputError, OSError):
            manifest = read_manifest(folder)
            if look_at:
                look_at(folder, manifest)
            manifest.pop("dependencies", None)
            return folder, manifest
        return None

    names = {folder.name for folder in ([] if out.is_file() else out.folders())}
    for name in [name[1:-4] for name in names if re.fullmatch(r"\..+\.old", name)]:
        folder_swap.settle(out / name)
        names.add(name)
    folders = [out / name for name in names if name.startswith(prefix) and name[0] != "."]
    with ThreadPoolExecutor(1 if out.is_local else 32) as readers:
        found = list(filter(None, (map if out.is_local else readers.map)(read, folders)))
    return sorted(found, key=lambda run: (str(run[1]["created"]), run[0].name))


def _candidates(run: str, out: str | None) -> list[Location]:
    if "/" in run or run in (".", ".."):
        return [Location.parse(run)]
    return [Location.parse(out or "results") / run, *([] if out else [Location.parse(run)])]


def _newest(run: str, out: str | None) -> Location:
    home = Location.parse(out or "results")
    candidates = [_latest(home)] if run == "latest" else _candidates(run, out)
    for folder in candidates:
        folder_swap.settle(folder)
    found = [folder for folder in candidates if (folder / MANIFEST).exists()]
    if len({os.path.realpath(folder.path) for folder in found}) > 1:
        raise InputError(f"{run} could be ./{run} or {found[0]}. Write one of those.")
    folder = (found or candidates)[0]
    if status := read_status(folder.parent, folder.name):
        if not found:
            raise InputError(in_words(folder.name, status))
        say(f"This is the last finished {folder.name}. A newer {in_words('one', status)}")
    elif not folder.exists() and run == "latest":
        raise InputError(
            f"the latest run, {folder.name}, is no longer in {home}. Give its new place, or a "
            "name from `triptych list`."
        )
    elif not folder.exists() and "/" not in run:
        if steps := [name for name in unfinished_in(home) if name.startswith(f"{run}-")]:
            raise InputError(
                f"there is no run {run} yet. If it is a study, name a step: {steps[0]}."
            )
        names = [each.name for each, _ in runs_in(home)]
        raise InputError(f"there is no run {run} in {home}. {suggest(run, names)}")
    return folder


def _latest(home: Location) -> Location:
    with contextlib.suppress(OSError, UnicodeError):
        return home / (home / LATEST).read().decode()
    if runs := runs_in(home):
        return runs[-1][0]
    raise InputError(f"there is no run in {home} yet. Try `triptych run`.")


def _whole(folder: Location) -> Location:
    """Return a run's folder, or its last version's if its upload to a URL has not ended."""
    if not folder.is_local and (manifest := read_manifest(folder))["state"] == RunState.PUBLISHING:
        before = folder / VERSIONS / str(version_of(manifest) - 1)
        if (before / MANIFEST).exists():
            say(f"{folder} is only half written, so this is the version before it.")
            return before
    return folder
