"""One job's stored results, each of which is given out only while its facts hold."""

import contextlib
import pickle
import time
from collections.abc import Iterable

from ..base.errors import RunError
from ..store.records import TaskResult
from ..store.store import Store
from ..tracking.checking import Checker
from ..tracking.facts import Fact
from ..tracking.traces import Link
from ..worker.messages import Reply

_KNOWN_TRACES = 16


class ResultCache:
    def __init__(self, job: str, store: Store, checker: Checker, force: bool) -> None:
        self.job, self.checker = job, checker
        self._store, self._log = store, store.log_of(job)
        self._trusted_from = time.time_ns() if force else 0
        self._links: dict[str, Link] = {}
        self._changes: dict[str, tuple[str, ...]] = {}
        self._learnt: set[str] = set()
        self._for_every_task: tuple[str, ...] = ()
        self.traces_used: set[str] = set()
        self.keys_used = bytearray()
        """The first eight bytes of each, for `clean --unused`."""
        self.known_traces: tuple[str, ...] = ()

    def trusts(self, stored_at: int) -> bool:
        return stored_at >= self._trusted_from

    def recall(self, key: bytes) -> TaskResult | None:
        """The newest stored result whose facts all hold."""
        for result in self._versions(key):
            is_whole = not result.files or self._store.has_files(result.files)
            if is_whole and not any(map(self._changes_in, result.traces)):
                self.touch(key)
                return result
        return None

    def why_not(self, key: bytes) -> str:
        for result in self._versions(key):
            changes = [change for name in result.traces for change in self._changes_in(name)]
            return ", ".join(list(dict.fromkeys(changes))[:3]) or "its stored result is damaged"
        return "--force" if self._trusted_from else "not computed yet"

    def keep(self, key: bytes, result: TaskResult) -> None:
        self.touch(key)
        traces = result.traces + self._for_every_task
        self._log.put(key, pickle.dumps((time.time_ns(), *result[:-1], traces), 5))

    def declare(self, facts: Iterable[Fact]) -> None:
        """These count for every result that is kept from now on."""
        link = Link.of("", facts)
        self._for_every_task = (link.name(),)
        self.traces_used.add(link.name())
        self.learn(Reply([], {link.name(): link}))

    @property
    def declared(self) -> str:
        return "".join(self._for_every_task)

    def new_facts_in(self, reply: Reply) -> list[Fact]:
        new = (link for name, link in reply.links.items() if name not in self._learnt)
        return [fact for link in new for fact in link.facts]

    def learn(self, reply: Reply) -> None:
        for name in reply.links.keys() - self._learnt:
            self._log.put(bytes.fromhex(name), pickle.dumps(reply.links[name], 5))
            self._links[name] = reply.links[name]
            self._learnt.add(name)
        if reply.lasting_trace and reply.lasting_trace not in self.known_traces:
            self.known_traces = (reply.lasting_trace, *self.known_traces[:_KNOWN_TRACES])

    def check_again(self) -> None:
        """A task has written a file that was looked at before."""
        self._changes.clear()

    def touch(self, key: bytes) -> None:
        self.keys_used += key[:8]

    def facts(self) -> set[Fact]:
        """Of every result that the job's plans have been given."""
        found, seen = set[Fact](), {""}
        for name in self.traces_used:
            while name not in seen:
                seen.add(name)
                if (link := self._link(name)) is None:
                    raise RunError("a worker's list of what it read was lost. Run this again.")
                found.update(link.facts)
                name = link.earlier
        return found

    def _versions(self, key: bytes) -> list[TaskResult]:
        records = [pickle.loads(value) for value in self._log.get(key)]
        records.sort(key=lambda record: -record[0])
        return [TaskResult(*record[1:]) for record in records if record[0] >= self._trusted_from]

    def _changes_in(self, name: str) -> tuple[str, ...]:
        """What a task process has reported in this run is not checked again: its node may have
        other files than the driver."""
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
