"""Drops stored results: all, the old, or those that no run in `out` rests on."""

import contextlib
import os
import pickle
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..base.location import Location
from ..runs.deleting import remove_empty_folders
from ..runs.file_names import MANIFEST, ORIGINALS, STORE
from ..runs.lookup import runs_in
from ..runs.states import RunState
from ..runs.status import unfinished_in
from ..runtime.facts.journal import Journal
from ..runtime.facts.traces import Link
from ..runtime.messages import TaskResult
from ..runtime.task_folder import WORK
from . import segments
from .files import FILES
from .packing import PARTS, Parts
from .stamps import MARK, STAMPS
from .store import CHECKPOINTS, RESULTS, Note

_USES = "uses"
_KINDS = (
    RESULTS,
    CHECKPOINTS,
    PARTS,
    FILES,
    _USES,
    STAMPS,
    ORIGINALS,
    "results",
    "checkpoints",
    "tasks",
    "plans",
)
_OWN_NAMES = re.compile(
    rf"({'|'.join(_KINDS)})/([^/]+/)*"
    r"(\d+-\d{19}-[0-9a-f]{12}[-\d]*|[0-9a-f]{40}|[0-9a-f]{64}|\.[0-9a-f]{32}\.tmp)"
    rf"|[0-9a-f]{{2}}/[0-9a-f]{{38}}|{ORIGINALS}/[0-9a-f]{{40}}/.+"
)
"""Segments, things named by a hash, and drafts, in this release's folders and earlier ones'."""
_OPENINGS = {_USES: re.compile(rb"\x80[\x04\x05](\x95.{8})?\]", re.S), STAMPS: re.compile(MARK)}
"""Files that are named after runs are known by how they begin."""
_FRESH_SECONDS = 60
"""How long a new part is spared during a run, as it is written before the result that names it."""


def record_use(out: Location, run: str, used: list[tuple[bytes, set[str]]]) -> None:
    """Note the keys and traces that each of a run's jobs rests on, for `clean --unused`."""
    with contextlib.suppress(OSError):
        (out / STORE / _USES / run).write(pickle.dumps(used))


@dataclass
class Sizes:
    """The bytes that the store held, and that cleaning frees, by kind of content."""

    held: dict[str, int] = field(default_factory=dict)
    freed: dict[str, int] = field(default_factory=dict)

    def add(self, path: str, size: int, freed: int) -> None:
        """Count a file's size and its freed bytes, under the kind that its path shows."""
        kind, _, rest = path.partition("/")
        names = {
            RESULTS: f"results of {rest.partition('/')[0]}",
            CHECKPOINTS: "checkpoints",
            PARTS: "large results",
            FILES: "files",
            WORK: "folders of unfinished tasks",
        }
        name = names.get(kind, "other")
        self.held[name] = self.held.get(name, 0) + size
        self.freed[name] = self.freed.get(name, 0) + freed


def clean_all(out: Location, is_dry: bool) -> Sizes:
    """Delete all that is stored, but for the folders of running tasks, and return the sizes.

    With `is_dry`, only count.
    """
    root, sizes = out / STORE, Sizes()
    for path, size in _files(root).items():
        sizes.add(path, size, size)
        if not is_dry:
            (root / path).delete_file()
    _clean_folders(root, time.time(), sizes, is_dry)
    if not is_dry:
        _remove_empty_folders(root)
    return sizes


def clean_some(out: Location, days: float | None, only_unused: bool, is_dry: bool) -> Sizes:
    """Delete the results that are older than `days`, or unused, and return the sizes.

    A result goes if it meets every condition given. So does anything of an older layout. With
    `is_dry`, only count.
    """
    root, sizes = out / STORE, Sizes()
    judge, files = _Judge(out, days, only_unused), _files(root)
    for path in sorted(files, key=lambda path: path.startswith((PARTS, FILES))):
        kind, _, rest = path.partition("/")
        file = root / path
        kept: bytes | None = b""
        with contextlib.suppress(FileNotFoundError):
            if file.name.startswith(".") or (
                kind in (_USES, STAMPS) and (out / rest / MANIFEST).exists()
            ):
                kept = None
            elif kind == ORIGINALS:
                kept = None if rest.partition("/")[0] in judge.originals else b""
            elif kind == RESULTS:
                kept = judge.segment(rest.partition("/")[0], file.read())
            elif kind == CHECKPOINTS:
                kept = judge.checkpoint(rest.partition("/")[0], file)
            elif kind in (PARTS, FILES) and (rest in judge.parts or judge.may_yet_be_named(file)):
                kept = None
        sizes.add(path, files[path], 0 if kept is None else files[path] - len(kept))
        if kept is not None and not is_dry:
            if kept:
                (file.parent / f"{file.name[:60]}-{time.time_ns()}").write(kept)
            file.delete_file()
    # An unfinished run rests on its tasks' folders.
    is_spared = only_unused and judge.has_unfinished_runs
    _clean_folders(root, 0 if is_spared else time.time() - (days or 0) * 86400, sizes, is_dry)
    if not is_dry:
        _remove_empty_folders(root)
    return sizes


def _clean_folders(root: Location, left_by: float, sizes: Sizes, is_dry: bool) -> None:
    """Delete the folders of tasks that stopped before `left_by`, unless their run is going on."""
    journals = Path(root.path, WORK).glob("[0-9a-f]" * 40 + ".journal") if root.is_local else ()
    statuses = unfinished_in(root.parent).values() if root.is_local else ()
    running = {status["token"] for status in statuses if status["state"] == RunState.RUNNING}
    for journal in journals:
        with contextlib.suppress(OSError), closing(Journal(str(journal.with_suffix("")))) as own:
            if own.owner() in running:
                continue
            held = [path.lstat() for path in (journal, *journal.with_suffix("").rglob("*"))]
            size, is_old = sum(s.st_size for s in held), max(s.st_mtime for s in held) < left_by
            sizes.add(WORK, size, size * is_old)
            if is_old and not is_dry:
                shutil.rmtree(journal.with_suffix(""), ignore_errors=True)
                journal.unlink()
    if not is_dry and root.is_local:
        with contextlib.suppress(OSError):
            Path(root.path, WORK).rmdir()


class _Judge:
    """Decides what cleaning keeps of each of the store's files.

    Each verdict is None to keep the file as it is, or else the bytes that are left of it.
    """

    def __init__(self, out: Location, days: float | None, only_unused: bool) -> None:
        self._stored_by = time.time_ns() - int((days or 0) * 86400e9)
        self._only_unused = only_unused
        self._keys: set[int] = set()
        self._traces: set[str] = set()
        unfinished = unfinished_in(out).values()
        self._unfinished_jobs = {job for run in unfinished for job in run["jobs"]}
        manifests = [manifest for _, manifest in runs_in(out)]
        self.originals = {each.get("withheld", {}).get("original") for each in manifests}
        failed = (each["state"] != RunState.COMPLETE for each in manifests)
        self.has_unfinished_runs = bool(unfinished) or (only_unused and any(failed))
        self._is_running = any(run["state"] == RunState.RUNNING for run in unfinished)
        self.parts: set[str] = set()
        uses = [path for path in _files(out / STORE) if path.startswith(f"{_USES}/")]
        for name in [path.partition("/")[2] for path in uses] if only_unused else ():
            if (out / name / MANIFEST).exists():
                for keys, traces in pickle.loads((out / STORE / _USES / name).read()):
                    self._keys.update(np.frombuffer(keys, "<u8").tolist())
                    self._traces |= traces

    def segment(self, job: str, data: bytes) -> bytes | None:
        records = list(_records(data))
        kept = [record for record, key, value in records if self._keeps(job, key, value)]
        if len(kept) == len(records) > 0:
            return None
        index = np.array(
            [(segments.prefix_of(each[4:]), len(each)) for each in kept], segments.ENTRY
        )
        return segments.head(index) + b"".join(kept) if kept else b""

    def checkpoint(self, job: str, file: Location) -> bytes | None:
        data = file.read()
        key = data[4 : 4 + segments.KEY_BYTES]
        if (value := segments.value_in(data, key)) is None:
            return b""
        saved_at, _, _, (chunks, _), _ = pickle.loads(value)
        if not self._is_wanted(job, key, saved_at, ()):
            return b""
        self.parts.update(name for _, _, name in chunks)
        return None

    def may_yet_be_named(self, part: Location) -> bool:
        info = part.system.get_file_info(part.path)
        age = time.time() - (
            Path(part.path).stat().st_ctime if part.is_local else info.mtime_ns / 1e9
        )
        return self._is_running and bool(age < _FRESH_SECONDS)

    def _keeps(self, job: str, key: bytes, value: bytes) -> bool:
        if isinstance(record := pickle.loads(value), Link | Note):
            return True  # small, and later lists are built on it
        result = TaskResult(*record[1:])
        is_wanted = self._is_wanted(job, key, record[0], result.traces)
        if is_wanted and isinstance(result.payload, Parts):
            self.parts.update(map(str, result.payload.pieces))
        self.parts.update(file.sha256 for file in result.files or () if is_wanted)
        return is_wanted

    def _is_wanted(self, job: str, key: bytes, stored_at: int, traces: Iterable[str]) -> bool:
        is_used = segments.prefix_of(key) in self._keys and self._traces.issuperset(traces)
        is_needed = self._only_unused and (is_used or job in self._unfinished_jobs)
        return is_needed or stored_at > self._stored_by


def _records(data: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    index, start = segments.index_in(data), segments.head_length(data)
    for length in [] if index is None else index["length"].tolist():
        record, start = data[start : start + length], start + length
        key = record[4 : 4 + segments.KEY_BYTES]
        if (value := segments.value_in(record, key)) is not None:
            yield record, key, value


def _files(root: Location) -> dict[str, int]:
    """Return the sizes of the store's own files, by path.

    Others are left out, as the folder may be a link to one that holds the user's files too.
    """
    found = {} if root.is_local else root.files()
    for folder, _, names in os.walk(root.path) if root.is_local else ():
        for path in (Path(folder, name) for name in names):
            with contextlib.suppress(FileNotFoundError):  # a running job comes and goes among them
                if not path.is_symlink():
                    found[path.relative_to(root.path).as_posix()] = path.stat().st_size
    return {path: size for path, size in found.items() if _is_ours(root, path, size)}


def _is_ours(root: Location, path: str, size: int) -> bool:
    kind, _, name = path.partition("/")
    if kind in _OPENINGS and "/" not in name:
        with contextlib.suppress(OSError):
            return bool(_OPENINGS[kind].match((root / path).read_range(0, 20)))
    return bool(_OWN_NAMES.fullmatch(path)) or (path, size) == ("writable", 0)


def _remove_empty_folders(root: Location) -> None:
    if root.is_local:
        for kind in (*_KINDS, *(f"{number:02x}" for number in range(256))):
            if not Path(root.path, kind).is_symlink():
                remove_empty_folders(Path(root.path, kind))
        with contextlib.suppress(OSError):
            Path(root.path).rmdir()
