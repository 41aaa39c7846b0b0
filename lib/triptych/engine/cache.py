"""Looks up and stores a job's task results, and reuses each only while its facts hold."""

import contextlib
import pickle
import time
from collections.abc import Iterable

from ..base.errors import RunError
from ..runtime.facts.checking import Checker
from ..runtime.facts.code import ModuleFact
from ..runtime.facts.kinds import Fact, KeptFact
from ..runtime.facts.traces import Link
from ..runtime.messages import Reply, TaskResult
from ..store.store import Note, Store

_KNOWN_TRACES = 16


class ResultCache:
    """One job's stored results, with the traces that say whether each can be reused."""

    def __init__(self, job: str, store: Store, checker: Checker, force: bool) -> None:
        self.job, self.checker = job, checker
        self._store, self._log = store, store.log_of(job)
        self._trusted_from = time.time_ns() if force else 0
        self._links: dict[str, Link] = {}
        self._changes: dict[str, tuple[str, ...]] = {}
        self._edits: dict[str, list[str]] = {}
        self._renewed: dict[str, str | None] = {}
        self._learnt: set[str] = set()
        self._for_every_task: tuple[str, ...] = ()
        self.traces_used: set[str] = set()
        self.keys_used = bytearray()
        """The first eight bytes of each key that this run has used, for `clean --unused`."""
        self.known_traces: tuple[str, ...] = ()

    def trusts(self, stored_at: int) -> bool:
        """Return whether to use what was stored at a time, in ns. `--force` rules out the past."""
        return stored_at >= self._trusted_from

    def recall(self, key: bytes) -> TaskResult | None:
        """Return a task's newest stored result whose facts hold and whose files exist, or None."""
        for result in self._versions(key):
            is_whole = not result.files or self._store.has_files(result.files)
            if is_whole and not any(map(self._changes_in, result.traces)):
                self.touch(key)
                return result
        return None

    def recall_across_edits(
        self, key: bytes, earlier: Iterable[tuple[bytes, str]], code: Iterable[Fact]
    ) -> TaskResult | None:
        """Return a stored result that only edits of code keep from being reused, and keep it anew.

        `earlier` has the task's keys from before some edits, and `code` is the job's as it is now.
        """
        for old_key, edit in ((key, ""), *earlier):
            for result in self._versions(old_key):
                traces = [self._vouched_for(name) for name in result.traces]
                if None not in traces and self._store.has_files(result.files or ()):
                    # The edit may have brought in modules of which the old facts know nothing.
                    now = [self.checker.renewed(fact) for fact in code if type(fact) is ModuleFact]
                    added = self._add(Link.of("", [*now, *([KeptFact(edit, "")] if edit else [])]))
                    kept = result._replace(traces=(*filter(None, traces), added))
                    self.keep(key, kept)
                    return kept
        return None

    def edits_in(self, traces: Iterable[str]) -> set[str]:
        """Return the edits across which a result was kept."""
        for name in (name for name in traces if name not in self._edits):
            link = self._link(name)
            self._edits[name] = [f.name for f in link.facts if type(f) is KeptFact] if link else []
        return {edit for name in traces for edit in self._edits[name]}

    def note_under(self, key: bytes, note: bytes) -> None:
        """Store a note, such as a function's version, under a key that is no task's."""
        self._log.put(key, pickle.dumps(Note(time.time_ns(), note), 5))

    def notes_under(self, key: bytes) -> list[bytes]:
        """Return what has been stored under a key that is no task's, newest first."""
        return [note.data for note in sorted(map(pickle.loads, self._log.get(key)), reverse=True)]

    def why_not(self, key: bytes) -> str:
        """Return, in words, why a task has no stored result that can be reused."""
        for result in self._versions(key):
            changes = [change for name in result.traces for change in self._changes_in(name)]
            return ", ".join(list(dict.fromkeys(changes))[:3]) or "its stored result is damaged"
        return "--force" if self._trusted_from else "not computed yet"

    def keep(self, key: bytes, result: TaskResult) -> None:
        """Store a task's result under its key, with the time and the job's declared facts."""
        self.touch(key)
        traces = result.traces + self._for_every_task
        self._log.put(key, pickle.dumps((time.time_ns(), *result[:-1], traces), 5))

    def declare(self, facts: Iterable[Fact]) -> None:
        """Set the facts that the job declares, which count for every result kept after this."""
        self._for_every_task = (self._add(Link.of("", facts)),)
        self.traces_used.update(self._for_every_task)

    @property
    def declared(self) -> str:
        """Return the name of the trace that holds the declared facts, or "" if there are none."""
        return "".join(self._for_every_task)

    def new_facts_in(self, reply: Reply) -> list[Fact]:
        """Return the facts of those links in a reply that this run has not learnt yet."""
        new = (link for name, link in reply.links.items() if name not in self._learnt)
        return [fact for link in new for fact in link.facts]

    def learn(self, reply: Reply) -> None:
        """Store a reply's new links, and note its traces among the recently known ones."""
        for name in reply.links.keys() - self._learnt:
            self._log.put(bytes.fromhex(name), pickle.dumps(reply.links[name], 5))
            self._links[name] = reply.links[name]
            self._learnt.add(name)
        for result in reply.results[-1:]:  # its first traces are those that its template lasts with
            new = [name for name in result[-1][:2] if name not in self.known_traces]
            self.known_traces = (*new, *self.known_traces)[:_KNOWN_TRACES]

    def check_again(self) -> None:
        """Forget which traces hold, since a task has written a file that was checked before."""
        self._changes.clear()

    def touch(self, key: bytes) -> None:
        """Record that this run uses a key, so that `clean --unused` spares it."""
        self.keys_used += key[:8]

    def facts(self) -> set[Fact]:
        """Return the facts behind every result that the job's plans have been given.

        Raise RunError if a trace is missing from the store.
        """
        found, seen = set[Fact](), {""}
        for name in self.traces_used:
            if (facts := self._facts_of(name, seen)) is None:
                raise RunError("a worker's list of what it read was lost. Run this again.")
            found.update(facts)
        return found

    def _facts_of(self, name: str, seen: set[str]) -> list[Fact] | None:
        """Return a trace's facts, less those of links that have been seen. None if it is lost."""
        found: list[Fact] = []
        while name not in seen:
            seen.add(name)
            if (link := self._link(name)) is None:
                return None
            found += link.facts
            name = link.earlier
        return found

    def _vouched_for(self, name: str) -> str | None:
        """Return a trace's name once edits are taken into it. None if more than code changed."""
        if name not in self._renewed:
            self._renewed[name] = name
            if self._changes_in(name):
                facts = self._facts_of(name, {""})
                facts = facts and self.checker.vouched_for(facts)
                self._renewed[name] = self._add(Link.of("", facts)) if facts else None
        return self._renewed[name]

    def _add(self, link: Link) -> str:
        self.learn(Reply([], {(name := link.name()): link}))
        return name

    def _versions(self, key: bytes) -> list[TaskResult]:
        records = [pickle.loads(value) for value in self._log.get(key)]
        records.sort(key=lambda record: -record[0])
        return [TaskResult(*record[1:]) for record in records if record[0] >= self._trusted_from]

    def _changes_in(self, name: str) -> tuple[str, ...]:
        """Return what has changed among a trace's facts, in words; nothing if they all hold.

        What a task process has reported in this run is not checked again: its node may have other
        files than the driver.
        """
        unchecked, earlier = [], name
        while earlier and earlier not in self._changes and earlier not in self._learnt:
            if (link := self._link(earlier)) is None:
                return ("the list of what it read is gone",)
            unchecked.append((earlier, link))
            earlier = link.earlier
        for each, link in reversed(unchecked):
            before = self._changes.get(link.earlier)
            self._changes[each] = before or tuple(self.checker.changes(link.facts))
        return self._changes.get(name, ())

    def _link(self, name: str) -> Link | None:
        if name not in self._links:
            with contextlib.suppress(StopIteration):
                self._links[name] = pickle.loads(next(self._log.get(bytes.fromhex(name))))
        return self._links.get(name)
