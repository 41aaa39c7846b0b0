"""Keeps the sizes and times of the files behind a run, so that a check need not read them again."""

import contextlib
import marshal
import os
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any

from ..base.location import Location
from ..runs.file_names import STORE
from ..runs.manifest import Manifest
from ..runtime.facts import file_states
from ..runtime.facts.checking import Checker
from ..runtime.facts.kinds import Fact, FileFact, OutputFact

STAMPS, MARK = "stamps", b"Triptych stamps\n"
_STAMP = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")


class StampFile:
    """The file of one run's stamps. It is only a short cut, so it can be lost or deleted."""

    def __init__(self, run: Location) -> None:
        self._file = run.parent / STORE / STAMPS / run.name

    def changes(self, manifest: Manifest, now: Checker) -> Iterator[str]:
        """Yield a phrase for each change in a run's dependencies, using the stamps if they hold."""
        entries, saved = manifest["dependencies"], self._read()
        if saved and saved["for"] == _situation(manifest, now):
            with contextlib.suppress(OSError):
                if [*map(_STAMP, map(os.stat, saved["paths"]))] == saved["stamps"]:
                    yield from now.changes(Fact.from_json(entries[n]) for n in saved["others"])
                    return
        if saved:
            known = zip(saved["stamps"], saved["digests"], strict=True)
            file_states.known_digests.update(zip(saved["whole_paths"], known, strict=True))
        changes = now.changes(map(Fact.from_json, entries))
        if not changes:
            self.write(manifest, now)
        yield from changes

    def write(self, manifest: Manifest, now: Checker) -> None:
        """Save the stamp of each of a run's files whose hash this process knows."""
        rows, others = [], []
        for number, entry in enumerate(manifest["dependencies"]):
            fact = Fact.from_json(entry)
            known = None
            is_here = not fact.is_contained
            if (
                is_here
                and isinstance(fact, FileFact | OutputFact)
                and len([*fact.places(now)]) == 1
            ):
                known = file_states.known_digests.get(os.path.abspath(fact.name))
            if known and known[1] == fact.digest:
                rows.append((fact.name, os.path.abspath(fact.name), *known))
            else:
                others.append(number)
        if rows and self._file.is_local:
            columns = map(list, zip(*rows, strict=True))
            saved = dict(zip(("paths", "whole_paths", "stamps", "digests"), columns, strict=True))
            with contextlib.suppress(OSError):
                about = {"for": _situation(manifest, now), "others": others}
                self._file.write(MARK + marshal.dumps(saved | about))

    def _read(self) -> Any:
        with contextlib.suppress(OSError, EOFError, ValueError):
            return marshal.loads(self._file.read()[len(MARK) :]) if self._file.is_local else None
        return None


def trust_untouched(facts: Iterable[Fact], since: int) -> None:
    """Remember the hashes that tasks made of files on this machine, to save reading them again.

    Only files that have not changed since the run began count. `since` is that time, in ns.
    """
    for fact in facts:
        if type(fact) is not FileFact or fact.is_contained:
            continue
        if (stamp := file_states.stamp_of(fact.path)) and stamp[3] < since:
            file_states.known_digests.setdefault(fact.path, (stamp, fact.digest))


def _situation(manifest: Manifest, now: Checker) -> list[Any]:
    modules = (job["module"].partition(":")[0] for job in manifest["jobs"].values())
    return [manifest["created"], *map(now.folder_of, ("", *modules))]
