"""A run as a folder of its own: the request, the user's code and YAML, and the declared inputs.

It is what a run folder keeps, what `rerun` starts from, and what `submit` sends. A file that a
task merely opened is never copied, and neither is a secret.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ..base.config_digest import config_digest
from ..runs.manifest import Manifest
from ..runtime.facts import sources as modules
from ..runtime.facts.checking import Checker
from ..runtime.facts.code import ModuleFact
from ..runtime.facts.kinds import Fact, OutputFact
from ..secrecy import rules
from ..secrecy.vault import Vault
from .declared import files_in
from .request_file import REQUEST_FILE, movable_request, packed
from .sweep import Sweep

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


def config_files(sweep: Sweep) -> Iterator[tuple[str, Path]]:
    """Yield the name to save and the path of each of the user's config files that still exists."""
    for name, path in sweep.request.config_files.items():
        if Path(path).is_file():
            yield name, Path(path)


def config_digests(sweep: Sweep) -> dict[str, str]:
    """Return a hash of each file in the working folder that the config came from."""
    named = *sweep.request.config_files.values(), *sweep.request.app_configs
    paths = (Path(name).absolute() for name in named)
    own = (path for path in paths if path.is_relative_to(Path.cwd()) and path.is_file())
    return {str(path.relative_to(Path.cwd())): config_digest(path) for path in own}


def place_of_input(name: str, sha256: str) -> str:
    """Return where an input file goes in a saved folder, given its name and a hash."""
    return f"{INPUTS}/{sha256[:16]}/{Path(name).name.replace(':', '-')}"


def declared_files(
    sweep: Sweep, limits: tuple[int, int] = _SAVED_OF_A_KEYS_FOLDER
) -> tuple[dict[str, Path], dict[str, str], list[str]]:
    """Return the declared files to save, the names that stand in for others, and what is too big.

    The first holds each file by the place where the job will look for it. The second holds, for a
    function or for a path in a config that is outside the project, the name that stands in for it.
    The third lists the folders in `Path` keys that hold more files or bytes than `limits`, and are
    left where they are.
    """
    homes = [Path.cwd(), *map(Path, sweep.request.folders)]
    placed, moved, too_large = dict[str, Path](), dict(sweep.files.functions), list[str]()
    for name, path in sweep.declared.items():
        whole, is_a_key = Path(os.path.normpath(path.absolute())), name in sweep.files.paths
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


class SavedFiles:
    """The files that go into a run folder's `_source`.

    Making it teaches the vault their secrets.
    """

    def __init__(self, sweep: Sweep, facts: list[Fact], vault: Vault) -> None:
        self._sweep, self._vault = sweep, vault
        placed, self._shipped, _ = declared_files(sweep)
        outputs = {fact.path for fact in facts if isinstance(fact, OutputFact)}
        self._code = sources(facts) | _contents(config_files(sweep))
        self._data = _contents((n, p) for n, p in placed.items() if str(p) not in outputs)
        for name, file in sweep.files.opened.items():
            self._shipped[name] = place_of_input(name, file.sha256)
            if len(file.data) <= SAVED_UP_TO:
                self._data[self._shipped[name]] = file.data
        for name, text in self._code.items():
            vault.learn_from_text(name, os.fsdecode(text), is_code=name.endswith(".py"))
        self.left_out = [
            name
            for name, data in self._data.items()
            if name not in self._code and _holds_a_secret(name, data, vault)
        ]
        """The data files that hold secrets."""
        self.needed: list[str] = []
        """The secrets that a rerun must be given."""
        self.in_request: list[str] = []

    def write(self, folder: Path) -> dict[str, str]:
        """Write the files and the request without their secrets, and return each one's SHA-256."""
        vault = self._vault
        earlier, vault.withheld = vault.withheld, {}
        known = [value.encode(errors="ignore") for value in vault.distinctive]
        self.left_out += [
            name
            for name, data in self._data.items()
            if name not in (*self._code, *self.left_out) and any(each in data for each in known)
        ]
        contents = {name: data for name, data in self._data.items() if name not in self.left_out}
        for name, text in self._code.items():
            contents[name] = os.fsencode(self._scrubbed(name, os.fsdecode(text)))
        in_code, vault.withheld = vault.withheld, {}
        request = packed(movable_request(self._sweep, self._shipped, vault), vault)
        if len(request) <= 5 * SAVED_UP_TO:
            contents[REQUEST_FILE] = request
        self.in_request = list(vault.withheld)
        self.needed = list(in_code | vault.withheld)
        vault.withheld |= earlier | in_code
        write_files(contents, folder)
        return {name: hashlib.sha256(data).hexdigest() for name, data in sorted(contents.items())}

    def _scrubbed(self, name: str, text: str) -> str:
        has_its_own = any(rules.by_name(text, name.endswith(".py"))) or any(rules.by_shape(text))
        return self._vault.scrub(text) if has_its_own else self._vault.scrub_distinctive(text)


def write_files(contents: dict[str, bytes], folder: Path) -> None:
    """Write each file at its relative path under `folder`, making folders as needed."""
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def origin_of(sweep: Sweep) -> Manifest:
    """Return the runs' tables that a sweep reads, and the state of git, for the manifest.

    Only the machine that the user typed on can know these, so a submitted request carries them.
    """
    if sweep.request.origin:
        return sweep.request.origin
    own = [job.folder for job in sweep.jobs.values() if not job.is_triptychs]
    sources = {name: source._asdict() for name, source in sweep.files.sources.items()}
    return {"sources": sources, "git": _git_state(next(iter(own), None), sweep.out.name)}


def _git_state(folder: Path | None, out: str) -> dict[str, Any] | None:
    """Return the commit and whether the tree is clean, or None if git cannot say.

    The repository is the one that holds the user's job, or else the working folder.
    """
    import subprocess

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


def _holds_a_secret(name: str, data: bytes, vault: Vault) -> bool:
    is_text = b"\0" not in data[:4096]
    has_one = is_text and vault.learn_from_text(name, os.fsdecode(data))
    return has_one or rules.is_secret_file(name)


def _size_of(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files)
