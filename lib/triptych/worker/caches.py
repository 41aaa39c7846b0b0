"""Follows the job's `functools.cache`s, the one way to keep something from task to task.

A cached value that is then altered would reach later tasks, so each is recorded as it is made.
"""

import functools
import gc
import sys
from collections.abc import Callable
from typing import Any

from ..tracking.places import is_jobs_code
from ..tracking.unwatched import unwatched
from . import seeding
from .snapshot import Snapshot

_CHECKED_FOR_DRAWS = 16
"""A function's first calls. Looking at the generators costs more than many a cached call."""


class CachedValues:
    def __init__(self, is_loading: Callable[[], bool]) -> None:
        self.fills = 0
        self._caches: list[_Cache] = []
        usual = vars(functools)["_lru_cache_wrapper"]

        def make(function: Any, *options: Any) -> Any:
            if not (is_loading() and _is_the_jobs(function)):
                return usual(function, *options)
            self._caches.append(cache := _Cache(self, function))
            cache.wrapper = usual(cache.fill, *options)
            return cache.wrapper

        class StandIn(type):
            """Libraries such as torch ask whether a function is an instance of the class."""

            def __call__(cls, function: Any, *options: Any) -> Any:
                return make(function, *options)

            def __instancecheck__(cls, value: Any) -> bool:
                return isinstance(value, usual)

        vars(functools)["_lru_cache_wrapper"] = StandIn("_lru_cache_wrapper", (), {})
        # Each call of a recursive cached function now takes two frames.
        sys.setrecursionlimit(2 * sys.getrecursionlimit())

    def change(self) -> str | None:
        return next(filter(None, (cache.change() for cache in self._caches)), None)

    def forget(self) -> None:
        self._caches.clear()


def _is_the_jobs(function: Any) -> bool:
    while inner := getattr(function, "__wrapped__", None):
        function = inner
    if hasattr(function, "__code__"):
        return is_jobs_code(function.__code__, function.__globals__)
    return False


class _Cache:
    def __init__(self, owner: CachedValues, function: Any) -> None:
        self._owner, self._function = owner, function
        self._label = f"a value that {getattr(function, '__name__', 'a function')} had cached"
        self._values: list[tuple[Any, Snapshot]] = []
        self._calls, self._has_drawn, self._limit = 0, False, 0
        self.wrapper: Any = None

    def fill(self, /, *args: Any, **named: Any) -> Any:
        self._owner.fills += 1
        self._calls += 1
        before = seeding.states() if self._calls <= _CHECKED_FOR_DRAWS else {}
        value = self._function(*args, **named)
        if before:
            after = seeding.states()
            self._has_drawn |= before != after
        if type(value) not in (int, float, str, bool):
            with unwatched:
                snapshot = Snapshot([(self._label, value)], is_strict=False, into_code=False)
            if snapshot:
                self._values.append((value, snapshot))
                self._drop_evicted()
        return value

    def change(self) -> str | None:
        if self._has_drawn:
            return f"the random generators, inside {self._label}"
        return next(filter(None, (snapshot.change() for _, snapshot in self._values)), None)

    def _drop_evicted(self) -> None:
        """So that a cache of bounded size still bounds the memory used."""
        size = self.wrapper.cache_info().currsize
        if len(self._values) > size + size // 4 + 1:
            held = gc.get_referents(self.wrapper)
            kept = {id(v) for each in held if type(each) is dict for v in each.values()}
            kept.update(map(id, held), [id(self._values[-1][0])])
            self._values = [pair for pair in self._values if id(pair[0]) in kept]
