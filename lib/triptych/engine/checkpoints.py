"""Saves and restores a plan's state and rows, which hold only while all their facts do."""

import itertools
import pickle
import time
from typing import Any

from ..base.fingerprint import fingerprint
from ..base.thread_pool import overlapping
from ..rows.output import FILES, Output
from ..runtime.facts.checkpoints import judge, order_of_trying
from ..runtime.facts.kinds import KeptFact
from ..runtime.facts.traces import in_order
from ..store.packing import pack, unpack
from .job_state import JobState

_SPACING = 10
"""Work for this many times the last checkpoint's cost before saving another."""


class Checkpoints:
    """Saves a plan's state so that its point can resume. Only the newest checkpoint is kept."""

    def __init__(self, key: bytes, output: Output, job: JobState) -> None:
        self._key, self._output, self._job = key, output, job
        self._cache, self._store = job.cache, job.store
        self._saved_chunks: list[tuple[str, str, str]] = []
        self._chunks_seen = 0
        self._due = 0.0
        job.cache.touch(key)
        self.why_not = ""
        """Why the last checkpoint could not be restored."""
        self.kept_across: set[str] = set()

    def save(self, state: Any, seconds: float, final: bool) -> None:
        """Store a plan's state, rows and task seconds, if a checkpoint is due or `final`."""
        if time.monotonic() < self._due and not final:
            return
        output, store = self._output, self._store
        output.flush()
        new = [chunk for chunk in output.chunks[self._chunks_seen :] if chunk.table != "tasks"]
        names = overlapping(store.save_part, map(output.spool.read, new))
        self._saved_chunks += [(c.table, c.form, name) for c, name in zip(new, names, strict=True)]
        self._chunks_seen = len(output.chunks)
        started = time.monotonic()
        packed = pack(state, None)
        rows = self._saved_chunks, output.shapes
        saved = time.time_ns(), self._job.facts(), packed, rows, seconds
        store.save_checkpoint(self._cache.job, self._key, saved)
        now = time.monotonic()
        self._due = now + _SPACING * (now - started)

    def restore(self) -> tuple[Any, float] | None:
        """Return the saved state and its task seconds, or None if no checkpoint can be used.

        The checkpoint's rows take the place of those emitted so far.
        """
        output, cache = self._output, self._cache
        if (saved := self._usable()) is None:
            return None
        saved_at, facts, state, (saved_chunks, shapes), seconds = saved
        if not (cache.trusts(saved_at) and self._job.may_restore):
            return None
        try:
            chunks = [
                output.spool.append(table, form, self._store.load_part(name))
                for table, form, name in saved_chunks
            ]
            value = unpack(state)
        except OSError:
            return None
        left = (pickle.loads(output.spool.read(each)) for each in chunks if each.form == FILES)
        if not all(map(self._store.has_files, left)):
            return None
        output.keep_only("tasks")
        output.chunks += chunks
        output.shapes = shapes
        self._saved_chunks, self._chunks_seen = saved_chunks, len(output.chunks)
        self._job.restored |= facts
        return value, seconds

    def _usable(self) -> Any:
        """Return a checkpoint whose facts hold. One that an edit has outdated is set aside."""
        job, checker, found = self._cache.job, self._cache.checker, []
        for number in itertools.count():
            key = bytes.fromhex(fingerprint((self._key, number))) if number else self._key
            if (saved := self._store.load_checkpoint(job, key)) is None:
                break
            found.append(saved)
        newest_first, keeps_edits = [*found[:1], *found[:0:-1]], self._job.keeps_edits
        for number in order_of_trying(len(found), True, keeps_edits):
            facts = in_order((saved := newest_first[number])[1])
            facts, problem = judge(facts, checker.changes(facts), checker, keeps_edits)
            if not problem:
                self.why_not, self.kept_across = "", {f.name for f in facts if type(f) is KeptFact}
                return saved[0], set(facts), *saved[2:]
            self.why_not = self.why_not or problem
        if found and all(each[0] != found[0][0] for each in found[1:]):
            self._store.save_checkpoint(job, key, found[0])
        return None
