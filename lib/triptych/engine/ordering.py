"""Orders the steps of a study that talk through fixed paths, as those of Make and DVC do."""

import contextlib
import os
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any

from ..base.errors import InputError, RunError
from ..base.location import Location
from ..config.study import Step, Study
from ..runs.manifest import read_manifest

_READ = ("file", "probe", "folder", "nearby")


class StepOrder:
    """Makes each step need those whose files it reads, as far as their runs show that."""

    def __init__(self, study: Study, out: Location) -> None:
        """It starts from the runs that the study made last time."""
        self._study, self._out = study, out
        self._retried: set[str] = set()
        self._declared = {name: list(step.needs) for name, step in study.steps.items()}
        for reader, writer, _ in self._links():
            self._add(reader, writer)

    def steps(self) -> Iterator[tuple[str, Step]]:
        """Yield the steps, each after those that it needs."""
        return ((name, self._study.steps[name]) for name in self._sorted())

    def learn(self, cut_short: list[str]) -> list[str]:
        """Take in the runs as they now are. Return, in words, why steps must be looked at again.

        A step that was `cut_short` has no run, but a file may have changed under it.
        """
        before = {name: self._above(name) for name in self._study.steps}
        for name, step in self._study.steps.items():  # last time's order may no longer hold
            step.needs = list(self._declared[name])
        reasons = []
        for reader, writer, path in self._links():
            if not self._add(reader, writer):
                raise RunError(
                    f"the step {reader} reads {path}, which {writer} writes, and {writer} needs "
                    f"{reader}. Have {writer} write to another path."
                )
            if writer not in before[reader]:
                reasons.append(
                    f"{reader} reads {path}, which {writer} writes, so it now comes after that. "
                    f"Add `after: {writer}` to say so."
                )
        has_writers = any(_written(self._facts_of(name)) for name in self._study.steps)
        for name in set(cut_short) - self._retried if has_writers else ():
            self._retried.add(name)
            reasons.append(
                f"{name} is tried again, now that the other steps have written their files."
            )
        return list(dict.fromkeys(reasons))

    def _add(self, reader: str, writer: str) -> bool:
        """Have one step wait for another, and return whether that makes no circle."""
        if reader in self._above(writer):
            return False
        if writer not in self._above(reader):
            self._study.steps[reader].needs.append(writer)
        return True

    def _above(self, name: str) -> set[str]:
        needs = self._study.steps[name].needs
        return set(needs).union(*map(self._above, needs))

    def _sorted(self) -> list[str]:
        graph = {name: step.needs for name, step in self._study.steps.items()}
        return list(TopologicalSorter(graph).static_order())

    def _links(self) -> Iterator[tuple[str, str, str]]:
        """Yield each step that read a path which another wrote, with that step and one such path."""
        facts = {name: self._facts_of(name) for name in self._study.steps}
        written = {name: _written(own) for name, own in facts.items()}
        for writer in (name for name in facts if written[name]):
            folders = {os.path.dirname(path) for path in written[writer]}
            for reader in (name for name in facts if name != writer):
                for fact in (each for each in facts[reader] if each["kind"] in _READ):
                    path = _place_of(fact)
                    # A folder that is only asked about is no input, unless it was missing.
                    is_input = fact["digest"] != "a folder" and path not in written[reader]
                    is_listed = fact["kind"] == "folder" and path in folders and path != "."
                    if is_input and (is_listed or path in written[writer]):
                        yield reader, writer, fact["shown"]
                        break

    def _facts_of(self, step: str) -> list[dict[str, Any]]:
        with contextlib.suppress(InputError, OSError):
            manifest = read_manifest(self._out / self._study.run_name(step))
            return list(manifest.get("dependencies", ()))
        return []


def _written(facts: list[dict[str, Any]]) -> set[str]:
    return {_place_of(fact) for fact in facts if fact["kind"] == "output"}


def _place_of(fact: dict[str, Any]) -> str:
    """Return a fact's path from the working folder, which is the same on every node."""
    return str(dict(fact.get("anchors", ())).get("", fact["name"]))
