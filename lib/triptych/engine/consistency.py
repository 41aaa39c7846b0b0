"""Stops a run whose inputs change under it, so that no table mixes two versions of anything."""

import time
from collections.abc import Callable, Iterable

from ..base.errors import RunError
from ..runtime.facts.checking import Checker
from ..runtime.facts.code import INSTALLED, LibraryFact, ModuleFact
from ..runtime.facts.file_states import ABSENT, content, stamp_of, undated
from ..runtime.facts.kinds import (
    Fact,
    FileFact,
    FolderFact,
    OutputFact,
    PathFact,
    ProbeFact,
    ServerFact,
    UpdatedFileFact,
)
from ..runtime.facts.path_regions import is_installed_by_the_system


class Consistency:
    """A check that all of a run's tasks saw the same code, files and libraries."""

    def __init__(self, checker: Checker, say: Callable[[str], None]) -> None:
        self._checker, self._say = checker, say
        self._started = time.time_ns()
        self.written: set[str] = set()
        """The paths that this run's tasks have written."""
        self._first: dict[tuple[str, ...], Fact] = {}
        self._made_for_a_plan: set[tuple[str, str]] = set()
        """Each file's path and hash. A plan's tasks may pass files to one another."""

    def take(self, facts: Iterable[Fact], host: str, has_a_plan: bool) -> None:
        """Check new facts from a task process against the run's code and its earlier facts.

        A conflict raises RunError before their results are kept, and a lesser one gives a warning.
        """
        for fact in facts:
            if isinstance(fact, ModuleFact) or (
                type(fact) is LibraryFact and fact.name in ("python", "triptych")
            ):
                self._check_code(fact, host)
            elif isinstance(fact, OutputFact) and has_a_plan:
                self._made_for_a_plan.add((fact.subject[1], fact.digest))
            elif isinstance(fact, ServerFact) and not self._checker.ignores(fact):
                self._say(
                    f"A task connected to {fact.name}, so a later run will compute it again. "
                    "If the server's answers do not matter, add ignore=[network]."
                )
            elif isinstance(fact, FileFact) and fact.digest != ABSENT:
                self._compare(fact)

    def finish(self, facts: Iterable[Fact]) -> None:
        """Check all of the run's facts at its end, including those of stored results.

        Raise RunError if tasks saw two versions of an input, or if a file has changed since.
        """
        folders = {path.rpartition("/")[0] for path in self.written}
        for fact in facts:
            if isinstance(fact, OutputFact | LibraryFact):
                self._compare(fact)
            elif isinstance(fact, FolderFact | ProbeFact) or fact.digest == ABSENT:
                is_own_doing = isinstance(fact, PathFact) and (
                    fact.path in self.written or fact.path in folders
                )
                if isinstance(fact, FolderFact | ProbeFact | FileFact) and not is_own_doing:
                    self._compare(fact)
            elif isinstance(fact, FileFact):
                self._compare(fact)
                self._check_still_holds(fact)

    def _check_code(self, fact: Fact, host: str) -> None:
        if self._checker.change(fact) and fact.digest not in (ABSENT, INSTALLED):
            is_gone = self._checker.renewed(fact).digest == ABSENT  # it may be on the nodes alone
            if not is_gone:
                raise RunError(
                    f"{fact.shown} on {host} is not the one that this run began with. "
                    "If you edited it, run the same command again."
                )

    def _compare(self, fact: Fact) -> None:
        is_passed_on = (fact.subject[1], fact.digest) in self._made_for_a_plan
        was_an_input = isinstance(fact, FileFact) and _subject(fact) in self._first
        if (is_passed_on and not was_an_input) or _is_not_comparable(fact):
            return
        first = self._first.setdefault(_subject(fact), fact)
        are_alike = isinstance(fact, ProbeFact) and undated(first.digest) == undated(fact.digest)
        if first.digest == fact.digest or are_alike or self._checker.ignores(fact):
            return
        if isinstance(fact, LibraryFact):
            self._say(f"Warning: tasks ran with {fact.name} {first.digest} and {fact.digest}.")
        elif isinstance(fact, OutputFact):
            self._say(
                f"Warning: points wrote different bytes to {fact.shown}, which now holds only the "
                "last one's. Write it into a parameter of type triptych.Folder."
            )
        elif not (isinstance(fact, UpdatedFileFact) and isinstance(first, UpdatedFileFact)):
            raise RunError(
                f"{fact.shown} was not the same for all tasks, so the tables would mix two "
                "versions of it. If it changed while this ran, run the same command again. "
                f"If it does not matter, add ignore=[{fact.shown}]."
            )

    def _check_still_holds(self, fact: FileFact) -> None:
        stamp = None if fact.path in self.written else stamp_of(fact.path)
        is_touched = stamp is not None and stamp[3] > self._started and not _is_not_comparable(fact)
        if is_touched and content(fact.path) != fact.digest and not self._checker.ignores(fact):
            raise RunError(
                f"{fact.shown} changed while this ran, so the tables would be out of date. Run "
                f"the same command again. If it does not matter, add ignore=[{fact.shown}]."
            )


def _subject(fact: Fact) -> tuple[str, ...]:
    """Return what a fact is about, as the key under which facts are compared.

    Each Python has its own libraries, and each container may have its own files.
    """
    is_its_own = isinstance(fact, LibraryFact) or fact.is_contained
    return *fact.subject, fact.python if is_its_own else ""


def _is_not_comparable(fact: Fact) -> bool:
    """Return whether a fact may rightly differ between tasks.

    A pipe differs at each reading, and the system's own programs may differ between nodes.
    """
    is_systems = isinstance(fact, PathFact) and is_installed_by_the_system(fact)
    return is_systems or fact.digest.startswith("a stream")
