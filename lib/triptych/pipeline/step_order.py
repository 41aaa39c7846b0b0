"""Orders the steps of a study that talk through fixed paths, as those of Make and DVC do."""

import contextlib
import os
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import permutations
from typing import Any

from ..base.errors import InputError, RunError
from ..base.location import Location
from ..config.study import Step, Study
from ..runs.manifest import read_manifest
from ..runtime.facts.checking import Checker
from ..runtime.facts.file_states import ABSENT, FOLDER
from ..runtime.facts.kinds import Fact

_READ = ("file", "probe", "folder", "nearby")


class StepOrder:
    """Makes each step need those whose files it reads, as far as their runs show that."""

    def __init__(self, study: Study, out: Location) -> None:
        """Order the steps by the files that the study's last runs read and wrote."""
        self._study, self._out = study, out
        self._retried: set[str] = set()
        self._declared = {name: list(step.needs) for name, step in study.steps.items()}
        for reader, writer, *_ in self._links():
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
        for reader, writer, path, is_old in self._links():
            is_ordered = self._add(reader, writer)
            if is_old and not is_ordered:
                raise RunError(
                    f"the step {reader} reads {path}, which {writer} writes, and {writer} needs "
                    f"{reader}. Have {writer} write to another path."
                )
            if is_ordered and writer not in before[reader]:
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

    def _links(self) -> Iterator[tuple[str, str, str, bool]]:
        """Yield each step that used a path which another wrote, with that other step and the path.

        The last item says whether it read other bytes than those that were written.
        """
        facts = {name: self._facts_of(name) for name in self._study.steps}
        written = {name: _written(own) for name, own in facts.items()}
        for writer, reader in permutations(facts, 2):
            paths, links = written[writer], []
            folders = {os.path.dirname(path) for path in paths}
            ignored = self._study.steps[reader].request.settings.get("ignore") or ()
            for fact in (each for each in facts[reader] if paths and each["kind"] in _READ):
                path, digest = _place_of(fact), fact["digest"]
                is_used = path in paths or (fact["kind"] == "folder" and path in folders)
                # A folder that is only asked about is no input, unless it was missing.
                is_input = is_used and digest != FOLDER and path not in written[reader]
                if is_input and not Checker({}, ignored=ignored).ignores(Fact.from_json(fact)):
                    is_old = fact["kind"] == "file" and digest not in (ABSENT, paths[path])
                    links.append((is_old, fact["shown"]))
            if links:
                is_old, shown = max(links)
                yield reader, writer, shown, is_old

    def _facts_of(self, step: str) -> list[dict[str, Any]]:
        with contextlib.suppress(InputError, OSError):
            manifest = read_manifest(self._out / self._study.run_name(step))
            return list(manifest.get("dependencies", ()))
        return []


def _written(facts: list[dict[str, Any]]) -> dict[str, str]:
    return {_place_of(fact): fact["digest"] for fact in facts if fact["kind"] == "output"}


def _place_of(fact: dict[str, Any]) -> str:
    """Return a fact's path from the working folder, which is the same on every node."""
    return str(dict(fact.get("anchors", ())).get("", fact["name"]))
