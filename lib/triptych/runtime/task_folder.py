"""Manages a task's own folder, which is also its checkpoint.

The folder is given back as it was left if its facts still hold, and emptied into the store when the
task has finished. A checkpoint that cannot be used is set aside, not deleted.
"""

import contextlib
import fcntl
import hashlib
import itertools
import os
import shutil
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from . import live_rows, task_logs
from .facts import file_states
from .facts.checking import Checker
from .facts.checkpoints import judge, order_of_trying
from .facts.code import TypedFact
from .facts.journal import Journal, path_for
from .facts.kinds import Fact
from .facts.unwatched import unwatched
from .folders import cache_folder
from .messages import JobSpec, LeftFile, RunContext, StoreWriter, TaskCall
from .observer import Observer

WORK = "work"
"""In the store: the folders of tasks that have not finished."""
_INLINE_EACH, _INLINE_IN_ALL = 16_384, 16 << 20
"""In bytes. Thousands of small files are far quicker to store as one result."""
_DYING_SECONDS = 10
_FAILED = TypedFact("the last try", "failed")
"""In a journal: a task failed before it added to its checkpoint, which may be the cause."""
_running: list[Observer] = []


def adopt(folder: str) -> None:
    """Treat a further folder as the running task's own, so that what it does there is no fact."""
    _running[0].ask_files("adopt", f"{folder}/")


class _Checkpoint(NamedTuple):
    """A folder that a task has left."""

    path: str
    facts: list[Fact]
    problem: str
    """Why it cannot be used; empty if it can."""


class TaskFolder:
    """The folder of the running task."""

    def __init__(
        self,
        context: RunContext,
        job: JobSpec,
        call: TaskCall,
        observer: Observer,
        store_writer: StoreWriter,
    ) -> None:
        self._context, self._declared = context, job.declared
        self._observer, self._store_writer, _running[:] = observer, store_writer, [observer]
        own = f"{cache_folder()}/{WORK}/{hashlib.sha256(os.fsencode(context.out)).hexdigest()[:16]}"
        self._root = f"{store_writer.store_folder}/{WORK}" if store_writer.store_folder else own
        os.makedirs(self._root, exist_ok=True)
        claimed = (
            _claim(f"{self._root}/{call.key.hex()}", context, store_writer) if call.key else None
        )
        self._journal = claimed or Journal(f"{self._root}/{os.urandom(20).hex()}")
        self.path = self._journal.folder
        facts = self._resume(call) if claimed else []
        os.makedirs(self.path, exist_ok=True)
        self._found = _times_in(self.path)
        task_logs.inherited = frozenset(map(os.path.realpath, self._found))
        observer.keep_journal(self._journal, (job.declared, context.token), facts)
        live_rows.own_folder = f"{self.path}/"

    def _resume(self, call: TaskCall) -> list[Fact]:
        """Put the best checkpoint in the task's folder, or none, and return its facts."""
        places = [(path, "") for path in (self.path, *self._set_aside(call.key))]
        for key, edit in call.earlier_keys:
            places += [
                (path, edit) for path in (f"{self._root}/{key.hex()}", *self._set_aside(key))
            ]
        found = [self._judged(path, edit) for path, edit in places if _times_in(path)]
        has_its_own = bool(found) and found[0].path == self.path
        order = order_of_trying(len(found), has_its_own, self._context.keeps_edits)
        chosen = next((found[number] for number in order if not found[number].problem), None)
        if found and not chosen:
            live_rows.say_at_once(
                live_rows.on_unused_checkpoint(found[0].problem, not self._context.force)
            )
        if chosen and chosen.path == self.path:
            return chosen.facts
        if _times_in(self.path):
            aside = next(
                path for path in self._places_aside(call.key) if not os.path.exists(path_for(path))
            )
            shutil.copyfile(path_for(self.path), path_for(aside))
            os.rename(self.path, aside)
        shutil.rmtree(self.path, ignore_errors=True)
        if chosen:
            os.rename(chosen.path, self.path)
        return chosen.facts if chosen else []

    def _judged(self, path: str, edit: str) -> _Checkpoint:
        context = self._context
        with contextlib.closing(Journal(path)) as journal:
            heading, facts = journal.read()
        environment = self._observer.environment
        now = Checker(environment, context.salt, context.attempt, context.ignore, context.given)
        if not heading:
            return _Checkpoint(path, [], "its record is lost")
        if context.force and heading[1] != context.token:
            return _Checkpoint(path, [], "--force was given")
        changes = [*filter(None, [edit]), *now.changes(fact for fact in facts if fact != _FAILED)]
        if not changes and heading[0] != self._declared:
            changes = [edit := "a declared file changed"]
        if not changes and _FAILED in facts and heading[1] != context.token:  # a retry gets it
            changes = ["the task failed before it added to it"]
        sound = [fact for fact in facts if fact != _FAILED]
        return _Checkpoint(path, *judge(sound, changes, now, context.keeps_edits, edit))

    def _places_aside(self, key: bytes) -> Iterator[str]:
        for number in itertools.count():
            yield f"{self._root}/{hashlib.sha256(key + b'%d' % number).hexdigest()[:40]}"

    def _set_aside(self, key: bytes) -> list[str]:
        """Return the folders that were set aside for a task, newest first."""
        return [
            *itertools.takewhile(lambda p: os.path.exists(path_for(p)), self._places_aside(key))
        ][::-1]

    def collect(self) -> tuple[LeftFile, ...]:
        """Return the files that the task left, and save those too large to travel in its result.

        Raise ValueError if a file's name is not printable.
        """
        found = []
        for path, size, mode, data, is_linked, is_alone in unwatched.call(_survey, self.path):
            if not (name := path[len(self.path) + 1 :]).isprintable():
                raise ValueError(f"the file {name!r} has a name that no table can hold. Rename it")
            if is_linked:
                self._observer.note_read(os.path.realpath(path))
            digest = file_states.sha256(path) if data is None else hashlib.sha256(data).hexdigest()
            file = LeftFile(name, size, digest, bool(mode & stat.S_IXUSR), data)
            found.append((file, path, is_alone and not is_linked))
        # Links first, as they may lead to the files that are about to move.
        for file, path, may_move in sorted(found, key=lambda each: each[2]):
            if file.data is None:
                os.ftruncate(self._journal.descriptor, 0)  # it is no whole checkpoint from here on
                self._store_writer.save_file(path, file.size, file.sha256, may_move)
        return tuple(file for file, _, _ in found)

    def close(self, has_finished: bool, has_failed: bool) -> None:
        """Delete the folder if the task has finished, or has left nothing to go on from."""
        times = {} if has_finished else _times_in(self.path)
        if not times:
            os.ftruncate(self._journal.descriptor, 0)
            unwatched.call(shutil.rmtree, self.path, True)
            os.unlink(path_for(self.path))
        elif has_failed and times == self._found:
            self._journal.add_for_good(_FAILED)
        self._journal.close()
        live_rows.own_folder = "\0"


def _claim(folder: str, context: RunContext, store_writer: StoreWriter) -> Journal | None:
    """Lock and return a folder's journal, or None if another run is computing the same task."""
    journal = Journal(folder)
    owner = journal.owner()
    is_anothers = owner not in (None, context.token) and owner in store_writer.live_tokens()
    # The last try at this task may still be dying with its worker.
    if is_anothers or not _lock(journal, _DYING_SECONDS if owner else 0):
        journal.close()
        return None
    return journal


def _lock(journal: Journal, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(journal.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.1)
            continue
        except OSError:  # this disk has no locks
            pass
        return True


def _survey(folder: str) -> list[tuple[str, int, int, bytes | None, bool, bool]]:
    """Return a tuple for each file in a folder.

    It holds the file's path, size, mode and, if it is small, content; then whether a link leads to
    it, and whether it has no other name.
    """
    found, room = [], _INLINE_IN_ALL
    for path, status, is_linked in sorted(_files_in(folder)):
        size, data = status.st_size, None
        if size <= min(_INLINE_EACH, room):
            descriptor = os.open(path, os.O_RDONLY)
            data, room = os.read(descriptor, size), room - size
            os.close(descriptor)
        found.append((path, size, status.st_mode, data, is_linked, status.st_nlink == 1))
    return found


def _files_in(
    folder: str, is_linked: bool = False, above: tuple[str, ...] = ()
) -> Iterator[tuple[str, os.stat_result, bool]]:
    """Yield the path and status of each file below a folder, and whether a link leads to it."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry.path, entry.stat(), is_linked or entry.is_symlink()
            elif entry.is_dir() and (real := os.path.realpath(entry.path)) not in above:
                yield from _files_in(entry.path, is_linked or entry.is_symlink(), (*above, real))


def _times_in(folder: str) -> dict[str, tuple[int, int]]:
    found = _files_in(folder) if os.path.isdir(folder) else ()
    return {path: (status.st_size, status.st_mtime_ns) for path, status, _ in found}
