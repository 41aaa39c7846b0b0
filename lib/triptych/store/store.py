"""The task store, `out/.store`: a log of results for each job, checkpoints, and large parts."""

import contextlib
import hashlib
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..base.location import Location, writing_to
from ..runs.file_names import STORE
from ..runtime.folders import temporary_folder
from ..runtime.messages import LeftFile
from . import files, segments
from .packing import PARTS, name_of
from .segment_log import SegmentLog

RESULTS, CHECKPOINTS = "calls", "states"
_WRITE_SECONDS = 1.0
_SEGMENT_BYTES = 16 << 20


class Note(NamedTuple):
    """A small record in a job's log that is no result."""

    stored_at: int
    data: bytes


class Store:
    """The task store of one `out`. Unless it is read-only, threads write and merge its logs."""

    def __init__(self, out: Location, read_only: bool = False) -> None:
        self._out = out
        self._read_only = read_only
        self._logs: dict[str, SegmentLog] = {}
        self._writing = threading.Lock()
        self._written_at = time.monotonic()
        self._closed = threading.Event()
        self._failure: OSError | None = None
        self._threads = [
            threading.Thread(target=self._repeat, args=[action], daemon=True)
            for action in (() if read_only else (self._write, self._merge))
        ]
        for thread in self._threads:
            thread.start()

    def log_of(self, job: str) -> SegmentLog:
        """Return a job's log of results, which is opened once."""
        if job not in self._logs:
            self._logs[job] = SegmentLog(self._out / STORE / RESULTS / job)
        return self._logs[job]

    def catch_up(self) -> None:
        """Write the waiting records if the writer is behind, and raise any error that it met.

        Call it after putting. It waits only if the writer has fallen behind, or was kept from
        running by a busy plan.
        """
        is_late = self._out.is_local and time.monotonic() - self._written_at > _WRITE_SECONDS
        is_full = any(log.unwritten_bytes > _SEGMENT_BYTES for log in self._logs.values())
        with writing_to(self._out):
            if self._failure:
                raise self._failure
            if is_late or is_full:
                self._write()

    def close(self) -> None:
        """Write the waiting records, stop the threads, and raise any error that the writer met."""
        self._closed.set()
        with writing_to(self._out):
            self._write()
            for thread in self._threads:
                thread.join()
            if self._failure:
                raise self._failure

    def save_part(self, part: bytes) -> str:
        """Store a part of a large result, unless the store is read-only, and return its name."""
        if not self._read_only:
            self.deliver(f"{PARTS}/{name_of(part)}", 0, part, True)
        return name_of(part)

    def deliver(self, place: str, start: int, data: Any, is_last: bool) -> None:
        """Store a part, or a file's pieces in order, for a process that cannot reach `out`."""
        target = self._out / STORE / place
        # The folder is missing only if `clean` has just taken it.
        with writing_to(self._out), contextlib.suppress(FileNotFoundError):
            if place.startswith(PARTS):
                target.write(data)
                return
            folder = (
                (self._out / STORE / files.FILES).path if target.is_local else temporary_folder()
            )
            Path(folder).mkdir(parents=True, exist_ok=True)
            name = hashlib.sha256(f"{id(self)} {threading.get_ident()} {os.getpid()}".encode())
            draft = Path(folder, f".{name.hexdigest()[:32]}.tmp")
            with draft.open("ab" if start else "wb") as file:
                file.write(data)
            if is_last and target.is_local:
                files.move_in(str(draft), target.path)
            elif is_last:
                Location.parse(str(draft)).copy_to(target)
                draft.unlink()

    def has_files(self, left: Iterable[LeftFile]) -> bool:
        """Return whether the store still has each of these files that does not carry its data."""
        for file in (file for file in left if file.data is None):
            place = self._out / STORE / files.FILES / file.sha256
            if not (files.is_intact(place.path, file.size) if place.is_local else place.exists()):
                return False
        return True

    def load_part(self, name: str) -> bytes:
        """Return a stored part's bytes. Raise OSError if it is missing or damaged."""
        part = (self._out / STORE / PARTS / name).read()
        if name_of(part) != name:
            raise OSError(f"the stored part {name} is damaged")
        return part

    def save_checkpoint(self, job: str, key: bytes, value: Any) -> None:
        """Store a checkpoint in place of the key's last one, unless the store is read-only."""
        if not self._read_only:
            with writing_to(self._out), contextlib.suppress(FileNotFoundError):
                self._checkpoint(job, key).write(segments.record(key, pickle.dumps(value, 5)))

    def load_checkpoint(self, job: str, key: bytes) -> Any:
        """Return the checkpoint under a key, or None if it is missing or damaged."""
        with contextlib.suppress(OSError):
            if value := segments.value_in(self._checkpoint(job, key).read(), key):
                return pickle.loads(value)
        return None

    def _checkpoint(self, job: str, key: bytes) -> Location:
        return self._out / STORE / CHECKPOINTS / job / key.hex()

    def _repeat(self, action: Callable[[], None]) -> None:
        due = time.monotonic() + _WRITE_SECONDS
        while not self._closed.wait(due - time.monotonic()):
            due = time.monotonic() + _WRITE_SECONDS
            try:
                action()
            except OSError as error:
                self._failure = error

    def _write(self) -> None:
        with self._writing:
            for log in [] if self._read_only else list(self._logs.values()):
                if log.unwritten_bytes:
                    self._written_at = time.monotonic()
                    log.write()

    def _merge(self) -> None:
        for log in list(self._logs.values()):
            with contextlib.suppress(OSError):  # the segments that it would have merged stay
                log.merge()
