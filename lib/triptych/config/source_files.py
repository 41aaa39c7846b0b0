"""Gathers what a run needs in order to run elsewhere: the user's code, YAML and declared inputs.

It is what a run folder keeps, what `rerun` starts from, and what `submit` sends. A file that a
task merely opened is never copied.
"""

import contextlib
import hashlib
import os
import subprocess
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..base.config_digest import config_digest
from ..jobspec.declared_files import files_in
from ..runs.manifest import Manifest
from ..runtime.facts import sources as modules
from ..runtime.facts.checking import Checker
from ..runtime.facts.code import ModuleFact
from ..runtime.facts.kinds import Fact, OutputFact
from .run_setup import RunSetup

INPUTS = "triptych-inputs"
SAVED_UP_TO = 10**7
_SAVED_OF_A_KEYS_FOLDER = 1000, 5 * SAVED_UP_TO
"""The most files and bytes saved of a `Path` key's folder, which may be a whole data set."""


def sources(facts: Iterable[Fact]) -> dict[str, bytes]:
    """Return the text of the user's modules as they were run, by the path to save each at.

    Each path is one where the module's name will find it.
    """
    found, now = {}, Checker({})
    for fact in facts:
        if isinstance(fact, ModuleFact) and fact.path and not fact.is_triptychs:
            with contextlib.suppress(OSError):
                if fact.python:  # this Python may find another file by that name
                    found[fact.shown] = Path(fact.path).read_bytes()
                else:
                    found[fact.shown] = modules.read(fact.name, fact.file_now(now)).text
    return found


def config_files(setup: RunSetup) -> Iterator[tuple[str, Path]]:
    """Yield the name to save and the path of each of the user's config files that still exists."""
    for name, path in setup.request.config_files.items():
        if Path(path).is_file():
            yield name, Path(path)


def config_digests(setup: RunSetup) -> dict[str, str]:
    """Return a hash of each file in the working folder that the config came from."""
    named = *setup.request.config_files.values(), *setup.request.app_configs
    paths = (Path(name).absolute() for name in named)
    own = (path for path in paths if path.is_relative_to(Path.cwd()) and path.is_file())
    return {str(path.relative_to(Path.cwd())): config_digest(path) for path in own}


def place_of_input(name: str, sha256: str) -> str:
    """Return where an input file goes in a saved folder, given its name and a hash."""
    return f"{INPUTS}/{sha256[:16]}/{Path(name).name.replace(':', '-')}"


def declared_files(
    setup: RunSetup, limits: tuple[int, int] = _SAVED_OF_A_KEYS_FOLDER
) -> tuple[dict[str, Path], dict[str, str], list[str]]:
    """Return the declared files to save, the names that stand in for others, and what is too big.

    The first holds each file by the place where the job will look for it. The second holds, for a
    function or for a path in a config that is outside the project, the name that stands in for it.
    The third lists the folders in `Path` keys that hold more files or bytes than `limits`, and are
    left where they are.
    """
    homes = [Path.cwd(), *map(Path, setup.request.folders)]
    placed, moved, too_large = dict[str, Path](), dict(setup.files.functions), list[str]()
    for name, path in setup.declared.items():
        whole, is_a_key = Path(os.path.normpath(path.absolute())), name in setup.files.paths
        is_limited = is_a_key and whole.is_dir()
        files = list(islice(files_in(whole), limits[0] + 1 if is_limited else None))
        if is_limited and (len(files) > limits[0] or _size_of(files) > limits[1]):
            too_large.append(name)
            continue
        places = [whole.relative_to(each) for each in homes if whole.is_relative_to(each)]
        if is_a_key and files and (path.is_absolute() or not places):
            moved[name] = place_of_input(name, hashlib.sha256(os.fsencode(name)).hexdigest())
            places = [Path(moved[name])]
        for file in files:
            placed |= {(place / file.relative_to(whole)).as_posix(): file for place in places}
    return placed, moved, too_large


class SavedFiles(NamedTuple):
    """The files that go into a run folder's `_source`, by their paths there."""

    code: dict[str, bytes]
    """The user's modules and YAML files."""
    data: dict[str, bytes]
    shipped: dict[str, str]
    """The path that stands in for each name in the config."""


def saved_files(setup: RunSetup, facts: list[Fact]) -> SavedFiles:
    """Read the code and the declared inputs that a run is to keep."""
    placed, shipped, _ = declared_files(setup)
    outputs = {fact.path for fact in facts if isinstance(fact, OutputFact)}
    code = sources(facts) | _contents(config_files(setup))
    data = _contents((n, p) for n, p in placed.items() if str(p) not in outputs and n not in code)
    for name, file in setup.files.opened.items():
        shipped[name] = place_of_input(name, file.sha256)
        if len(file.data) <= SAVED_UP_TO:
            data[shipped[name]] = file.data
    return SavedFiles(code, data, shipped)


def write_files(contents: dict[str, bytes], folder: Path) -> None:
    """Write each file at its relative path under `folder`, making folders as needed."""
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def origin_of(setup: RunSetup) -> Manifest:
    """Return the runs' tables that a run reads, and the state of git, for the manifest.

    Only the machine that the user typed on can know these, so a submitted request carries them.
    """
    if setup.request.origin:
        return setup.request.origin
    own = [job.folder for job in setup.jobs.values() if not job.is_triptychs]
    sources = {name: source._asdict() for name, source in setup.files.sources.items()}
    return {"sources": sources, "git": _git_state(next(iter(own), None), setup.out.name)}


def _git_state(folder: Path | None, out: str) -> dict[str, Any] | None:
    """Return the commit and whether the tree is clean, or None if git cannot say.

    The repository is the one that holds the user's job, or else the working folder.
    """
    words = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-z"]
    try:
        done = subprocess.run(words, cwd=folder, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    lines = os.fsdecode(done.stdout).split("\0")
    commit = lines[0].removeprefix("# branch.oid ")
    if done.returncode or not commit.isalnum():
        return None
    litter = (f"{out}/", "__pycache__/")
    edits = [
        e for e in lines if e[:1] in ("1", "2", "u") or (e[:1] == "?" and not e.endswith(litter))
    ]
    return {"commit": commit, "clean": not edits}


def _contents(files: Iterable[tuple[str, Path]]) -> dict[str, bytes]:
    found = {}
    for name, path in files:
        with contextlib.suppress(OSError):
            if path.stat().st_size <= SAVED_UP_TO:
                found[name] = path.read_bytes()
    return found


def _size_of(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files)
