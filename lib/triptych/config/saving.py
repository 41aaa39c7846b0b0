"""A run as a folder of its own: the request, the user's code and YAML, and the declared inputs.

It is what a run folder keeps, what `rerun` starts from, and what `submit` sends. A file that a
task merely opened is never copied: it could be a file of passwords.
"""

import base64
import contextlib
import gzip
import hashlib
import json
import os
import pickle
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.text import redact
from ..definitions.kinds import PLAIN, Given
from ..runs.migration import current_pickle, current_target
from ..tracking import sources as modules
from ..tracking.facts import Fact, ModuleFact
from ..tracking.importing import import_from
from ..tracking.pickling import dumps
from ..tracking.portable import Portable
from ..tracking.recording import Recorder, recording
from .declared import files_in
from .points import TARGET
from .space import Dimension
from .sweep import Request, Sweep

REQUEST_FILE = "triptych-request.json.gz"
INPUTS = "triptych-inputs"
SAVED_UP_TO = 10**7
_RECORDS = {kind.__name__: kind for kind in (Request, Dimension, Portable, Given)}


def sources(facts: Iterable[Fact]) -> dict[str, bytes]:
    """The user's modules as they were run, each where its name will find it."""
    found = {}
    for fact in facts:
        if isinstance(fact, ModuleFact) and fact.path and not fact.name.startswith("triptych"):
            with contextlib.suppress(OSError):
                found[fact.shown] = modules.read(fact.name, fact.file_now()).text
    return found


def config_files(sweep: Sweep) -> Iterator[tuple[str, Path]]:
    for name, path in sweep.request.config_files.items():
        if os.path.isfile(path):  # noqa: PTH113
            yield name, Path(path)


def place_of_input(name: str, sha256: str) -> str:
    return f"{INPUTS}/{sha256[:16]}/{Path(name).name.replace(':', '-')}"


def declared_files(sweep: Sweep) -> tuple[dict[str, Path], dict[str, str]]:
    """Each file by the place where the job will look for it; and for a path in a config that is
    outside the project, or a function, the name that stands in for it."""
    homes = [Path.cwd(), *map(Path, sweep.request.folders)]
    placed, moved = dict[str, Path](), dict(sweep.files.functions)
    for name, path in sweep.declared.items():
        whole = Path(os.path.abspath(path))  # noqa: PTH100
        places = [whole.relative_to(each) for each in homes if whole.is_relative_to(each)]
        if name in sweep.files.paths and (path.is_absolute() or not places):
            moved[name] = place_of_input(name, hashlib.sha256(os.fsencode(name)).hexdigest())
            places = [Path(moved[name])]
        for file in files_in(whole):
            placed |= {(place / file.relative_to(whole)).as_posix(): file for place in places}
    return placed, moved


def request_for_elsewhere(sweep: Sweep, shipped: dict[str, str], **settings: Any) -> bytes:
    """To be run with this folder as the working one."""
    kept = {name: v for name, v in sweep.request.settings.items() if name not in ("files", "out")}
    files = [name for name in sweep.settings.files if not Path(name).is_absolute()]
    request = replace(
        sweep.request,
        command=[redact(word) for word in sweep.request.command],
        settings=kept | {"name": sweep.name, "files": files} | settings,
        config_dir=None,
        folders=["."],
        config_files={name: name for name, _ in config_files(sweep)},
        shipped_files=shipped,
    )
    return gzip.compress(json.dumps(_encoded(request)).encode(), 1, mtime=0)


def read_request(folder: Path) -> Request:
    """It can hold pickles, so only a command that runs the saved code calls this."""
    import_from(str(folder))
    text = gzip.decompress((folder / REQUEST_FILE).read_bytes())
    with recording(Recorder(None)):
        request: Request = json.loads(text, object_hook=_decoded)
    for point in request.points:
        point[TARGET] = current_target(point[TARGET])
    request.config_dir, request.folders = str(folder), [str(folder)]
    return request


def save(sweep: Sweep, facts: Iterable[Fact], folder: Path) -> dict[str, str]:
    """Into a run folder. Returns each file's SHA-256."""
    placed, shipped = declared_files(sweep)
    contents = sources(facts)
    for name, path in [*config_files(sweep), *placed.items()]:
        with contextlib.suppress(OSError):
            if path.stat().st_size <= SAVED_UP_TO:
                contents.setdefault(name, path.read_bytes())
    for name, file in sweep.files.opened.items():
        shipped[name] = place_of_input(name, file.sha256)
        if len(file.data) <= SAVED_UP_TO:
            contents[shipped[name]] = file.data
    if len(request := request_for_elsewhere(sweep, shipped)) <= 5 * SAVED_UP_TO:
        contents[REQUEST_FILE] = request
    write_files(contents, folder)
    return {name: hashlib.sha256(data).hexdigest() for name, data in sorted(contents.items())}


def write_files(contents: dict[str, bytes], folder: Path) -> None:
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def origin_of(sweep: Sweep) -> dict[str, Any]:
    """What only the machine that the user typed on can know."""
    sources = {name: source._asdict() for name, source in sweep.files.sources.items()}
    return sweep.request.origin or {"sources": sources, "git": git_state(sweep)}


def git_state(sweep: Sweep) -> dict[str, Any] | None:
    """Of the repository that holds the user's job, or else the working folder."""
    own = [job.folder for job in sweep.jobs.values() if not job.module.startswith("triptych.")]
    words = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-z"]
    try:
        done = subprocess.run(words, cwd=next(iter(own), None), capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    lines = os.fsdecode(done.stdout).split("\0")
    commit = lines[0].removeprefix("# branch.oid ")
    if done.returncode or not commit.isalnum():
        return None
    litter = (f"{sweep.out.name}/", "__pycache__/")
    edits = [
        e for e in lines if e[:1] in ("1", "2", "u") or (e[:1] == "?" and not e.endswith(litter))
    ]
    return {"commit": commit, "clean": not edits}


def _encoded(value: Any) -> Any:
    kind = type(value)
    if kind in PLAIN:
        return value
    if kind is list:
        return [_encoded(item) for item in value]
    if kind is dict and all(type(name) is str and name[:1] != "@" for name in value):
        return {k: v if type(v) in PLAIN else _encoded(v) for k, v in value.items()}
    if kind in _RECORDS.values():
        return {f"@{kind.__name__}": _encoded(vars(value))}
    return {"@pickle": base64.b64encode(dumps(value)).decode()}


def _decoded(entry: dict[str, Any]) -> Any:
    name = next(iter(entry), "")
    if name == "@pickle":
        return pickle.loads(current_pickle(base64.b64decode(entry[name])))
    if name == "@Portable":
        entry[name]["data"] = current_pickle(entry[name]["data"])
    return _RECORDS[name[1:]](**entry[name]) if name.startswith("@") else entry
