"""Tells which of some functions have been called, at no cost to the calls themselves.

From Python 3.12, `sys.monitoring` reports each function's first call. Earlier versions count a
code object's first calls in a field of it, which is found once by calling a probe.
"""

import ctypes
import sys
import weakref
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType
from typing import Any

_MONITORING: Any = getattr(sys, "monitoring", None)
_IS_A_FUNCTION = 2
"""The flag `inspect.CO_NEWLOCALS`, which the body of a class lacks."""
_started: set[int] = set()
"""The ids of the code objects that `sys.monitoring` has reported."""


Place = tuple[str, str, int]
"""A function's file, its name and its first line."""

files: dict[str, "weakref.WeakSet[CallLog]"] = {}
"""By file, the logs that follow functions of it."""


class CallLog:
    """A record of which of some functions have run. Each is known by a name."""

    def __init__(self, is_decorated: Callable[[str], bool] = lambda name: False) -> None:
        """Start an empty log.

        Reading the signature of a function that `is_decorated` does not count as running it.
        """
        self._is_decorated = is_decorated
        self._ran: set[str] = set()
        self._waiting: list[tuple[str, _FirstCall]] = []
        self._names: dict[tuple[str, str], dict[int, str]] = {}
        """By the file and the name of a function's code, and then by its first line."""
        self.followed: set[str] = set()

    def follow(self, name: str, code: CodeType) -> None:
        """Notice from now on whether a function's code runs."""
        self._waiting.append((name, _FirstCall(code)))
        self._names.setdefault(place_of(code)[:2], {})[code.co_firstlineno] = name
        self.followed.add(name)
        files.setdefault(code.co_filename, weakref.WeakSet()).add(self)

    def name_of(self, code: CodeType) -> str | None:
        """Return the name under which a function's code is followed."""
        return self._names.get(place_of(code)[:2], {}).get(code.co_firstlineno)

    def ran(self) -> frozenset[str]:
        """Return the names of the functions that have run."""
        if started := [name for name, call in self._waiting if call.has_happened()]:
            self._ran.update(started)
            self._waiting = [pair for pair in self._waiting if pair[0] not in self._ran]
        return frozenset(self._ran)

    def note_reading(
        self, file: str, name: str, line: int | None, only_its_signature: bool
    ) -> None:
        """Count a function as run, since its code was read. With no line, all of that name."""
        for first, own in self._names.get((file, name), {}).items():
            if line in (first, None) and not (only_its_signature and self._is_decorated(own)):
                self._ran.add(own)

    def note_ran(self, names: frozenset[str]) -> None:
        """Count some functions as run, since they did in another process."""
        self._ran |= names

    def note_all(self) -> None:
        """Count every function as run."""
        self._ran |= self.followed

    def rewind(self, function: FunctionType) -> None:
        """Forget that a function has run.

        Only a code object's first calls are noticed, so the function gets a new copy of its code.
        """
        code = function.__code__
        if (name := self.name_of(code)) in self._ran:
            function.__code__ = code = code.replace()
            self._ran.remove(name)
            self._waiting.append((name, _FirstCall(code)))


class _FirstCall:
    """Says whether one code object has run since this was made."""

    def __init__(self, code: CodeType) -> None:
        self._code, self._counter, self._before = code, None, 0
        if (tool := _monitoring_tool()) is not None:
            _started.discard(id(code))
            _MONITORING.set_local_events(tool, code, _MONITORING.events.PY_START)
        elif offset := _counter_offset():
            self._counter = ctypes.c_int16.from_address(id(code) + offset)
            self._before = self._counter.value
        else:  # nothing can tell, so it counts as having run
            _started.add(id(code))

    def has_happened(self) -> bool:
        if self._counter is None:
            return id(self._code) in _started
        return self._counter.value != self._before


def place_of(code: CodeType) -> Place:
    """Return where a function's code was written."""
    return code.co_filename, code.co_name, code.co_firstlineno


def has_run(function: FunctionType) -> bool:
    """Return whether a function has run, as far as any log knows."""
    logs = files.get(function.__code__.co_filename, ())
    return any(log.name_of(function.__code__) in log.ran() for log in logs)


def rewind(function: FunctionType) -> None:
    """Forget that a function has run, so that it counts only if it runs again."""
    for log in files.get(function.__code__.co_filename, ()):
        log.rewind(function)


def note_reading(file: str, name: str, line: int | None, only_its_signature: bool = False) -> None:
    """Tell the logs that follow a function that its code was read."""
    for log in list(files.get(file, ())):
        log.note_reading(file, name, line, only_its_signature)


def functions_in(code: CodeType, prefix: str = "") -> Iterator[tuple[str, CodeType]]:
    """Yield a module's functions and methods that lie inside no other, named as in its outline."""
    for inner in code.co_consts:
        if not isinstance(inner, CodeType):
            continue
        if inner.co_name.startswith("<"):  # such as the scope of a generic function's parameters
            yield from functions_in(inner, prefix)
        elif inner.co_flags & _IS_A_FUNCTION:
            yield prefix + inner.co_name, inner
        else:
            yield from functions_in(inner, f"{prefix}{inner.co_name}.")


@cache
def _monitoring_tool() -> int | None:
    """Take one of the numbers that are not set aside for debuggers, coverage and profilers."""
    for tool in (4, 3) if _MONITORING else ():
        if _MONITORING.get_tool(tool) is None:
            _MONITORING.use_tool_id(tool, "triptych")
            _MONITORING.register_callback(tool, _MONITORING.events.PY_START, _on_start)
            return tool
    return None


def _on_start(code: CodeType, _: int) -> Any:
    _started.add(id(code))
    return _MONITORING.DISABLE


@cache
def _counter_offset() -> int | None:
    """Find the field of a code object that grows by one with each of its first calls."""
    if _MONITORING or sys.implementation.name != "cpython":
        return None
    probe = eval("lambda: None")
    fields = (ctypes.c_int16 * (CodeType.__basicsize__ // 2)).from_address(id(probe.__code__))
    readings = []
    for _ in range(3):
        readings.append(list(fields))
        probe()
    counts = enumerate(zip(*readings, strict=True))
    return next((2 * place for place, (a, b, c) in counts if b - a == c - b == 1), None)
