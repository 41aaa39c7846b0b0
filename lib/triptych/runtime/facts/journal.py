"""The facts behind a task's folder, written down as the task goes, since it may be killed.

A fact that came after the folder's last change cannot have gone into it, and is left out.
"""

import contextlib
import os
import pickle
import zlib
from itertools import islice
from typing import Any

from .code import ModuleFact
from .kinds import Fact, PathFact

_FILES_COMPARED, _BYTES_COMPARED = 100, 16_384


class Journal:
    """The file of facts behind a task's folder. The watcher and the task both append to it."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.descriptor = os.open(path_for(folder), os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)

    def begin(self, heading: Any, facts: list[Fact]) -> None:
        """Start the journal afresh, with a heading and the facts that count from the outset."""
        os.ftruncate(self.descriptor, 0)
        self._append(heading, *((fact, None) for fact in facts))

    def add(self, *facts: Fact) -> None:
        """Add facts that count only if the folder changes after this."""
        state = _state_of(self.folder)
        self._append(*((fact, state) for fact in facts))

    def add_for_good(self, fact: Fact) -> None:
        """Add a fact that counts whether or not the folder changes again."""
        self._append((fact, None))

    def add_written(self, path: str) -> None:
        """Record that the task wrote a path, so that `read` leaves out the facts on it."""
        self._append((path, None))

    def owner(self) -> str | None:
        """Return the token of the run that last had the folder, or None if there is no heading.

        The token is the heading's last item.
        """
        with contextlib.suppress(Exception), open(path_for(self.folder), "rb") as file:
            return str(pickle.load(file)[-1])
        return None

    def read(self) -> tuple[Any, list[Fact]]:
        """Return the heading, or None if it is lost, and the facts that the folder may rest on."""
        entries = []
        with contextlib.suppress(Exception), open(path_for(self.folder), "rb") as file:
            while True:  # to its end, or to an entry that a kill cut short
                entries.append(pickle.load(file))
        if not entries:
            return None, []
        now, written = _state_of(self.folder), {e for e, _ in entries[1:] if isinstance(e, str)}
        written |= {os.path.dirname(path) for path in written}  # their listings are its own doing
        # A module's own fact covers its file, which a warning or a traceback may have quoted.
        written |= {fact.path for fact, _ in entries[1:] if isinstance(fact, ModuleFact)}
        facts = (fact for fact, state in entries[1:] if state is None or state != now)
        return entries[0], [
            fact
            for fact in facts
            if isinstance(fact, Fact) and not (isinstance(fact, PathFact) and fact.path in written)
        ]

    def close(self) -> None:
        """Close the journal's file, which stays on disk."""
        os.close(self.descriptor)

    def _append(self, *entries: Any) -> None:
        os.write(self.descriptor, b"".join(pickle.dumps(entry, 5) for entry in entries))


def path_for(folder: str) -> str:
    """Return the path of a folder's journal, which lies beside the folder."""
    return f"{folder}.journal"


def _state_of(folder: str) -> list[Any] | None:
    """Return the names, sizes, times and, if they are small, checksums of a folder's files.

    Return None if it has too many files to look at often, or if one cannot be read.
    """
    paths = (f"{inner}/{name}" for inner, _, names in os.walk(folder) for name in names)
    if len(first := sorted(islice(paths, _FILES_COMPARED))) == _FILES_COMPARED:
        return None
    state: list[Any] = []
    try:
        for path in first:
            status = os.stat(path)
            state += [path[len(folder) :], status.st_size, status.st_mtime_ns]
            if 0 < status.st_size <= _BYTES_COMPARED:  # two quick writes can have one time
                with open(path, "rb") as file:
                    state.append(zlib.crc32(file.read()))
    except OSError:
        return None
    return state
