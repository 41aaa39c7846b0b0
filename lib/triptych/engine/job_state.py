"""Holds what the points of one job share during a run, if they run in the same Python."""

import fnmatch
from collections.abc import Callable
from dataclasses import replace

from ..jobspec.loaded_job import LoadedJob
from ..rows.declared import Columns
from ..rows.output import Output
from ..rows.spool import Spool
from ..runtime.facts.checking import Checker
from ..runtime.facts.kinds import Fact, PatternFact
from ..runtime.messages import Python, Reply, TaskResult
from ..store.store import Store
from .cache import ResultCache
from .consistency import Consistency
from .earlier_keys import EarlierKeys
from .task_keys import Calls


class JobState:
    """One job's loaded code, stored results and facts, for the points that use one Python."""

    def __init__(
        self,
        loaded: LoadedJob,
        python: Python | None,
        cache: ResultCache,
        store: Store,
        spool: Spool,
        consistency: Consistency,
        keeps_edits: bool,
    ) -> None:
        self.keeps_edits = keeps_edits
        self.loaded, self.cache, self.store = loaded, cache, store
        self.python, self.calls = python, Calls(loaded, python.tag if python else "")
        self.earlier_keys = EarlierKeys(loaded, self.calls, cache)
        self.restored: set[Fact] = set()
        """The facts of the checkpoints that its plans went on from."""
        self.may_restore = True
        self._spool, self._consistency = spool, consistency
        tables = loaded.job.tables.items()
        self._columns = {name: None if each is None else Columns(each) for name, each in tables}
        if loaded.declared:
            cache.declare(loaded.declared)
        self.spec = loaded.spec._replace(declared=cache.declared, python=python)
        consistency.take([*loaded.declared, *loaded.named], "", False)

    def code_facts(self) -> list[Fact]:
        """Return the facts on the job's code as it was loaded, for this Python to check."""
        facts = self.loaded.code_facts()
        return [replace(fact, python=self.calls.python) if fact.python else fact for fact in facts]

    def new_output(self) -> Output:
        """Return an empty output for one point's rows, with the job's declared columns."""
        return Output(self._spool, self._columns)

    def learn(self, reply: Reply, say: Callable[[str], None]) -> None:
        """Check and store what a task process read and wrote, and pass its notes to `say`."""
        self._consistency.written |= reply.written
        if reply.written and self.cache.checker.look_again(reply.written):
            self.cache.check_again()
        if facts := self.cache.new_facts_in(reply):
            host = TaskResult(*reply.results[0]).host if reply.results else ""
            self._consistency.take(facts, host, not self.loaded.is_function)
        self.cache.learn(reply)
        for note in reply.notes:
            say(note)

    def facts(self) -> set[Fact]:
        """Return the facts of the job's code in the driver, and of every result it was given."""
        checker: Checker = self.cache.checker
        # A guess at what the driver read is dropped where it turns out to be the run's own output.
        written = self._consistency.written
        outputs = written | {path.rpartition("/")[0] for path in written}
        named = [
            fact
            for fact in (*self.loaded.named, *self.loaded.perhaps_read(checker.environment))
            if fact.name not in outputs and getattr(fact, "path", "") not in outputs
            if not _matches_any(fact, written)
        ]
        own = self.loaded.facts(checker.environment, checker.salt, checker.attempt)
        return {*own, *named} | self.restored | self.cache.facts()


def _matches_any(fact: Fact, paths: set[str]) -> bool:
    return isinstance(fact, PatternFact) and bool(fnmatch.filter(paths, fact.path))
