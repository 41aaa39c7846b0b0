"""Has each fact checked by the Python that took it."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..jobspec.pythons import OtherPython
from ..runtime.facts.checking import Checker
from ..runtime.facts.kinds import Fact

_GONE = "the Python that its tasks run in changed"

Environment = Mapping[str, str]


class RunChecker(Checker):
    """Checks the driver's facts itself, and asks a run's other Pythons about theirs."""

    def __init__(
        self,
        pythons: Iterable[OtherPython],
        as_compared: Callable[[Environment], Environment],
        environment: Environment,
        *settings: Any,
    ) -> None:
        """Take the run's other Pythons, and the driver's environment and settings.

        `as_compared` turns an environment into the one that the tasks' variables are held to.
        """
        super().__init__(as_compared(environment), *settings)
        self._pythons = {python.spec.tag: python for python in pythons}
        self.environments = {
            tag: dict(as_compared(python.about.environment))
            for tag, python in self._pythons.items()
        }
        self._begun: dict[tuple[str, str], str] = {}

    def change(self, fact: Fact) -> str | None:
        """Return what has changed, in words, or None if the fact holds in its own Python."""
        if not fact.python:
            return super().change(fact)
        change: str | None = self._ask(fact.python, _GONE, "change", fact)
        return change

    def changes(self, facts: Iterable[Fact]) -> list[str]:
        """Return the distinct changes among some facts, asking each Python about its own."""
        groups = _by_python(facts)
        found = super().changes(groups.pop("", ()))
        for tag, own in groups.items():
            found += self._ask(tag, [_GONE], "changes", own)
        return list(dict.fromkeys(found))

    def renewed(self, fact: Fact) -> Fact:
        """Return a fact as it stands now in its own Python, or unchanged if that Python is gone."""
        if not fact.python:
            return super().renewed(fact)
        renewed: Fact = self._ask(fact.python, fact, "renewed", fact)
        return replace(renewed, python=fact.python)

    def vouched_for(self, facts: Iterable[Fact], edit: str = "") -> list[Fact] | None:
        """Return facts as they stand after an edit of code, or None if anything else changed."""
        groups = _by_python(facts)
        found = super().vouched_for(groups.pop("", ()), edit)
        for tag, own in groups.items():
            if found is None or (kept := self._ask(tag, None, "vouched_for", own)) is None:
                return None
            found += [replace(fact, python=tag) for fact in kept]
        return found

    def look_again(self, written: Iterable[str]) -> bool:
        """Have every Python forget how these paths stood. Return whether any had been checked."""
        paths = list(written)
        elsewhere = [self._ask(tag, False, "look_again", paths) for tag, _ in [*self._begun]]
        return super().look_again(paths) or any(elsewhere)

    def _ask(self, tag: str, if_gone: Any, method: str, *args: Any) -> Any:
        if (python := self._pythons.get(tag)) is None:
            return if_gone
        if (tag, self.salt) not in self._begun:  # a new `out` gets its salt late
            name = self._begun[tag, self.salt] = uuid.uuid4().hex
            settings = self.salt, self.attempt, self._ignored, self.given, self._typed_names
            python.bridge.ask(
                "begin_checks", name, python.spec.folders, self.environments[tag], *settings
            )
        return python.bridge.ask("check", self._begun[tag, self.salt], method, *args)


def _by_python(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    groups = defaultdict(list)
    for fact in facts:
        groups[fact.python].append(fact)
    return groups
