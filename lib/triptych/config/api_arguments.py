"""Turns the arguments of `triptych.run` and `triptych.sweep` into overrides and values."""

import inspect
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError, excerpt
from ..base.text import as_override
from ..definitions.folder import folder_parameter
from ..definitions.key_types import PythonObject, is_data, plain
from ..definitions.keys import Key, keys_of
from ..jobspec.loaded_job import prelude_for
from ..jobspec.loading import load_job, target_of
from ..jobspec.points import PYTHON
from ..jobspec.space import check_point_count
from ..tracking.importing import TYPED
from . import designs
from .composed_config import flatten
from .expansion import FromPython
from .prelude import prelude_of_the_caller

_SETTINGS = {
    **{
        name: name for name in ("out", "name", "overwrite", "report", "where", "files", "libraries")
    },
    **{name: name for name in ("ignore", "watch", "zip", "isolation", "by", "retries")},
    **{name: f"executor.{name}" for name in ("workers", "timeout", "address")},
}


def from_run(overrides: Any, points: Any) -> tuple[list[str], FromPython]:
    """Split the arguments of `triptych.run` into overrides and rows of points."""
    if hasattr(overrides, "columns"):
        overrides, points = [], overrides
    items = [overrides] if isinstance(overrides, str | Mapping) else list(overrides)
    return _split(items, points)


class SweepCall:
    """The arguments of one call of `triptych.sweep`, sorted into overrides, settings and axes."""

    def __init__(self, function: Any, overrides: Sequence[Any], values: dict[str, Any]) -> None:
        if not callable(function):
            raise InputError(f"sweep takes a function first, and not {excerpt(function)}.")
        self._function, self._values = function, dict(values)
        try:
            self._parameters = set(inspect.signature(function).parameters)
        except (TypeError, ValueError):
            self._parameters = set()
        self._parameters -= {(folder_parameter(function) or [None])[0]}
        self.words, self._given = _split(overrides, self.own_option("points"))
        if isinstance(executor := self.own_option("executor"), Mapping):
            self._given.settings |= flatten(executor, "executor.")
        elif executor:
            self.words.append(f"executor={executor}")
        for group in ("search", "sample", "precision", "resources"):
            for name, value in (self.own_option(group) or {}).items():
                self._given.settings[f"{group}.{name}"] = value
        for name, setting in _SETTINGS.items():
            if (value := self.own_option(name)) is not None:
                self._given.settings[setting] = value
        if (python := self.own_option(PYTHON)) is not None:
            pythons = python if isinstance(python, list | tuple) else [python]
            self._given.axes[PYTHON] = list(map(str, pythons))
        self._target = ""

    def own_option(self, name: str) -> Any:
        """Remove a keyword that is meant for Triptych, and return its value.

        Return None if it was not given, or if the function has a parameter of that name.
        """
        return None if name in self._parameters else self._values.pop(name, None)

    def given(self) -> FromPython:
        """Load the function as a job, and return its code, the axes, the settings and the rows.

        This puts `job=` at the front of `words`, and must be called inside a session.
        """
        self._target, self._given.code = target_of(self._function)
        if prelude := prelude_of_the_caller():
            self._given.code[prelude_for(self._target)] = prelude
        self.words.insert(0, f"job={self._target}")
        keys = keys_of(load_job(self._target, [], self._given.code).job.config)
        for name, value in _dotted(self._values, keys):
            axis = [_sendable(each) for each in _axis(name, value, keys.get(name))]
            self._given.axes[name if name == "seed" else f"job.{name}"] = axis
        return self._given

    def command(self, words: list[str]) -> list[str]:
        """Return the command line that is nearest to this call, for the run's record."""
        module, _, function = self._target.partition(":")
        if module != TYPED and "." not in module:
            file = os.path.relpath(str(sys.modules[module].__file__))
            words = [f"job={file}:{function}" if w == f"job={self._target}" else w for w in words]
        axes = {**self._given.axes, **{k: [v] for k, v in self._given.settings.items()}}
        return words + [f"{name}={_spelt(values)}" for name, values in axes.items()]


def _split(items: Sequence[Any], points: Any) -> tuple[list[str], FromPython]:
    words, given = [item for item in items if isinstance(item, str)], FromPython()
    tables = [
        [item] if isinstance(item, Mapping) else item for item in items if not isinstance(item, str)
    ]
    if isinstance(points, str | os.PathLike):
        words.append(f"points={os.fspath(points)}")
    elif points is not None:
        tables.append(points)
    rows = (row for table in tables for row in designs.rows_given(table))
    given.rows = [{name: _sendable(value) for name, value in row.items()} for row in rows]
    return words, given


def _dotted(
    values: Mapping[str, Any], keys: Mapping[str, Key], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Yield each keyword's dotted name and its value.

    A dict for a nested config is taken apart, so that its own lists are swept.
    """
    for name, value in values.items():
        if isinstance(value, Mapping) and prefix + name not in keys:
            yield from _dotted(value, keys, f"{prefix}{name}.")
        else:
            yield (prefix + name).removeprefix("job."), value


def _axis(name: str, value: Any, declared: Key | None) -> list[Any]:
    is_array = isinstance(value, np.ndarray) or hasattr(value, "iloc")
    if is_array and value.ndim == 1 and not (declared and declared.takes_lists):
        value = value.tolist()
    if isinstance(value, range | Iterator):
        check_point_count(len(value) if isinstance(value, range) else 0, [name])
        value = list(value)
    if not isinstance(value, list | tuple):
        return [value]
    is_loose = declared is not None and declared.kind is object
    if (
        isinstance(value, tuple)
        and declared
        and is_loose
        and type(declared.default) not in (int, float, str)
    ):
        return [value]
    is_nested = bool(value) and all(isinstance(item, list | tuple | np.ndarray) for item in value)
    if declared and declared.takes_lists and not is_nested:
        return [value]
    if not value:
        raise InputError(f"{name} is an empty list, so there is nothing to run. Give it values.")
    return list(value)


def _sendable(value: Any) -> Any:
    if hasattr(value, "files") and hasattr(value, "to_table"):  # a table of a run
        return str(Path(value.files[0]).parent)
    if isinstance(value, np.generic):
        return value.item()
    return value if is_data(value) else PythonObject.of(value)


def _spelt(values: list[Any]) -> str:
    if len(values) > 3 and all(type(value) is int for value in values):
        steps = range(values[0], values[-1] + 1, max(1, values[1] - values[0]))
        if len(steps) == len(values) and values == list(steps):
            return str(steps).replace(" ", "")
    return ",".join(as_override(plain(value)) for value in values)
