"""Makes a `Portable`: typed code is pickled whole, and what a file holds is pickled by name."""

import dataclasses
import functools
import io
import os
import sys
from itertools import filterfalse
from types import FunctionType
from typing import Any

import cloudpickle

from ..base.errors import InputError
from ..runtime import portable_pickle
from ..runtime.facts.module_origins import is_source
from ..runtime.tracebacks import describe
from .code import (
    CodeHash,
    hashed_apart,
    imports_in,
    is_interactive,
    is_interactive_module,
    plain_function,
    uses_of,
)
from .portable import Portable, fill_class, named, whole_classes

_CACHED_FUNCTION = type(functools.cache(len))


def portable(value: Any, name: str) -> Portable:
    """Hash and pickle a value for a worker.

    If it cannot be sent, raise an InputError that calls it `name`.
    """
    hasher = CodeHash(into_files=False)
    try:
        digest, data = hasher.of(value), dumps(value, hasher.has_sets)
    except Exception as error:
        raise InputError(
            f"{name} uses something that cannot be sent to a worker ({describe(error)}). "
            "Make that inside the function."
        ) from None
    homes = tuple(sorted(filterfalse(is_interactive_module, hasher.modules)))
    imports = {name for function in hasher.functions for name in imports_in(function.__code__)}
    names, strings = uses_of(hasher)
    return Portable(digest, data, homes, tuple(sorted(imports)), names, strings)


def with_bodies_apart(code: Portable, value: Any) -> Portable:
    """Return a task's function with each typed function in it hashed apart.

    A task then depends only on those that it runs, as it does with a module's functions.
    """
    outline, bodies = hashed_apart(value)
    return dataclasses.replace(code, outline=outline, bodies=bodies)


def dumps(value: Any, has_sets: bool = False) -> bytes:
    """Pickle a value with its typed code. With `has_sets`, only a `Portable` can load it."""
    file = io.BytesIO()
    (_SetPickler if has_sets else Pickler)(file, protocol=5).dump(value)
    return file.getvalue()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that sends typed code whole, and what a source file defines by its name."""

    def reducer_override(self, value: Any) -> Any:
        """Return how to rebuild a value, or NotImplemented to pickle it as usual."""
        if value is os.environ:
            return named, ("os", "environ")
        if isinstance(plain_function(value), FunctionType | type) and has_a_file(value):
            return named, (value.__module__, value.__qualname__)
        if isinstance(value, FunctionType) and value is not named and is_interactive(value):
            return self._dynamic_function_reduce(value)
        if isinstance(value, _CACHED_FUNCTION) and is_interactive(value):
            options = value.cache_parameters()
            return _cached, (value.__wrapped__, options["maxsize"], options["typed"])
        if value is dataclasses.MISSING:
            return named, ("dataclasses", "MISSING")
        parts = super().reducer_override(value)
        if isinstance(value, type) and isinstance(parts, tuple) and len(parts) == 6:
            whole_classes.add(value)
            return (*parts[:5], functools.partial(fill_class, parts[5]))
        return parts


class CrossingPickler(Pickler):
    """Pickles for a Python that has other versions of the libraries."""

    def reducer_override(self, value: Any) -> Any:
        """Reduce a value as `crossing` does for any version, or else as `Pickler` does."""
        parts = portable_pickle.reduced(value)
        return super().reducer_override(value) if parts is NotImplemented else parts


class _SetPickler(Pickler):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._sets: dict[int, tuple[int, Any]] = {}

    def persistent_id(self, value: Any) -> Any:
        if type(value) in (set, frozenset) and all(type(i) in (str, bytes, tuple) for i in value):
            number, _ = self._sets.setdefault(id(value), (len(self._sets), value))
            return number, type(value) is frozenset, sorted(value, key=repr)
        return None


def has_a_file(value: Any) -> bool:
    """Return whether importing a source module gives this function or class, or a newer edit."""
    home, name = getattr(value, "__module__", None) or "", getattr(value, "__qualname__", "<")
    file = getattr(sys.modules.get(home), "__file__", None)
    if (
        "<" in name
        or not file
        or not is_source(file)
        or is_interactive(value)
        or is_interactive_module(home)
    ):
        return False
    found: Any = sys.modules[home]
    for part in name.split("."):
        found = getattr(found, part, None)
    # A decorator's product bears the name of what it wraps, and so does `njit(f)` made by hand.
    return type(found) is type(value) and _depth(found) == _depth(value)


def _cached(function: Any, size: int | None, typed: bool) -> Any:
    return functools.lru_cache(size, typed)(function)


def _depth(value: Any) -> int:
    inner = getattr(value, "__dict__", {}).get("__wrapped__")
    return 0 if inner is None else 1 + _depth(inner)
