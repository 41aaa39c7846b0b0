"""Finds the names that a task had before its function was edited, or gained a parameter.

A file's functions are covered by facts, so editing them leaves a task's name alone. A new parameter
changes it, and so does a script's setting. `--keep` then looks under the earlier names.
"""

import contextlib
import dataclasses
import pickle
from typing import Any, NamedTuple

from ..base.fingerprint import fingerprint
from ..definitions.keys import default_of
from ..jobspec.loaded_job import LoadedJob
from ..runtime.messages import TaskFunction
from .cache import ResultCache
from .task import Task
from .task_keys import Calls

_VERSIONS_TRIED = 16


class _Version(NamedTuple):
    """A function's key prefix and parameter names, as one run had them."""

    prefix: str
    parameters: tuple[str, ...]


class EarlierKeys:
    """Remembers each version of one job's task functions."""

    def __init__(self, loaded: LoadedJob, calls: Calls, cache: ResultCache) -> None:
        self._loaded, self._calls, self._cache = loaded, calls, cache
        self._fields = dataclasses.fields(loaded.job.config) if loaded.is_function else ()
        self._earlier: dict[TaskFunction, list[_Version]] = {}

    def remember(self, function: TaskFunction) -> list[_Version]:
        """Store a function's present version, and return the others, newest first."""
        if function not in self._earlier:
            named = "versions", self._loaded.module, function.name, self._calls.python
            key = bytes.fromhex(fingerprint(named))
            own = _Version(self._calls.prefix_of(function), tuple(f.name for f in self._fields))
            known = [_Version(*pickle.loads(record)) for record in self._cache.notes_under(key)]
            if own not in known:
                self._cache.note_under(key, pickle.dumps(tuple(own)))
            self._earlier[function] = [each for each in known if each != own][:_VERSIONS_TRIED]
        return self._earlier[function]

    def of(self, task: Task) -> tuple[tuple[bytes, str], ...]:
        """Return the keys that a task would have had, each with the edit since then in words."""
        found, name = [], task.function.name
        for version in self.remember(task.function):
            added = [field for field in self._fields if field.name not in version.parameters]
            args, edit = task.args, f"the code of {name} changed"
            if self._fields:
                seed, values, *rest = args
                is_usual = all(_is_default(field, values[field.name]) for field in added)
                if not (is_usual and values.keys() >= set(version.parameters)):
                    continue
                args = seed, {each: values[each] for each in version.parameters}, *rest
            if added:
                edit = f"{name} gained the parameter {', '.join(field.name for field in added)}"
            found.append((self._calls.key_with(version.prefix, args), edit))
        return tuple(found)


def _is_default(field: dataclasses.Field[Any], value: Any) -> bool:
    with contextlib.suppress(ValueError):  # an array
        return bool(value == default_of(field))
    return False
