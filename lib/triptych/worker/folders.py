"""A task's own folder: given back as it was left if its facts still hold, and emptied into the
store when the task has finished."""

import fcntl
import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterator

from ..base.folders import cache_folder
from ..runs.beats import live_tokens
from ..store.files import WORK, LeftFile
from ..tracking import states
from ..tracking.checking import Checker
from ..tracking.journal import Journal, path_for
from .messages import RunContext
from .observer import Observer
from .outlet import Outlet

_INLINE_EACH, _INLINE_IN_ALL = 16_384, 16 << 20
"""In bytes. Thousands of small files are far quicker to store as one result."""
_DYING_SECONDS = 10
_running: list[Observer] = []


def adopt(folder: str) -> None:
    """Until the running task ends, what it does in this folder is no fact, as in its own."""
    _running[0].ask_files("adopt", f"{folder}/")


class TaskFolder:
    def __init__(
        self, context: RunContext, declared: str, key: bytes, observer: Observer, outlet: Outlet
    ) -> None:
        """`declared` names the state of the job's declared files."""
        self._observer, self._outlet, _running[:] = observer, outlet, [observer]
        own = f"{cache_folder()}/{WORK}/{hashlib.sha256(os.fsencode(context.out)).hexdigest()[:16]}"
        root = f"{outlet.store_folder}/{WORK}" if outlet.store_folder else own
        os.makedirs(root, exist_ok=True)
        claimed = _claim(f"{root}/{key.hex()}", context)
        self._journal = claimed or Journal(f"{root}/{os.urandom(20).hex()}")
        self.path = self._journal.folder
        heading, facts = self._journal.read()
        now = Checker(observer.environment, context.salt, context.attempt, context.ignore)
        is_wanted = heading and heading[0] == declared
        if not is_wanted or (context.force and heading[1] != context.token) or now.changes(facts):
            shutil.rmtree(self.path, ignore_errors=True)
            facts = []
        os.makedirs(self.path, exist_ok=True)
        self._found = _times_in(self.path)
        observer.keep_journal(self._journal, (declared, context.token), facts)

    def collect(self) -> tuple[LeftFile, ...]:
        found = []
        for path, size, mode, data, is_linked, is_alone in self._observer.call_outside(
            _survey, self.path
        ):
            if not (name := path[len(self.path) + 1 :]).isprintable():
                raise ValueError(f"the file {name!r} has a name that no table can hold. Rename it")
            if is_linked:
                self._observer.note_read(os.path.realpath(path))
            digest = states.sha256(path) if data is None else hashlib.sha256(data).hexdigest()
            file = LeftFile(name, size, digest, bool(mode & stat.S_IXUSR), data)
            found.append((file, path, is_alone and not is_linked))
        # Links first, as they may lead to the files that are about to move.
        for file, path, may_move in sorted(found, key=lambda each: each[2]):
            if file.data is None:
                os.ftruncate(self._journal.descriptor, 0)  # it is no whole checkpoint from here on
                self._outlet.save_file(path, file.size, file.sha256, may_move)
        return tuple(file for file, _, _ in found)

    def close(self, has_finished: bool) -> None:
        """A task that failed without adding to its folder may have met a broken checkpoint."""
        if has_finished or _times_in(self.path) == self._found:
            os.ftruncate(self._journal.descriptor, 0)
            self._observer.call_outside(shutil.rmtree, self.path, True)
            os.unlink(path_for(self.path))
        self._journal.close()


def _claim(folder: str, context: RunContext) -> Journal | None:
    """None if another run is computing the same task at this moment."""
    journal = Journal(folder)
    owner = journal.owner()
    is_anothers = owner not in (None, context.token) and owner in live_tokens(context.out)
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
    """For each file: its path, size, mode and, if it is small, content; then whether a link leads
    to it, and whether it has no other name."""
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
    """Each file's path and status, and whether a link leads to it."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry.path, entry.stat(), is_linked or entry.is_symlink()
            elif entry.is_dir() and (real := os.path.realpath(entry.path)) not in above:
                yield from _files_in(entry.path, is_linked or entry.is_symlink(), (*above, real))


def _times_in(folder: str) -> dict[str, tuple[int, int]]:
    found = _files_in(folder) if os.path.isdir(folder) else ()
    return {path: (status.st_size, status.st_mtime_ns) for path, status, _ in found}
