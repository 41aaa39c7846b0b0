"""Hashes a function as it stands in memory: its code, constants, defaults and named globals.

The hash serves where no file can vouch for the code: a function typed in a notebook, and a compiled
one, into which Numba has frozen the helpers and globals that it names.
"""

import contextlib
import dis
import functools
import itertools
import os
import re
import sys
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from ..base.fingerprint import fingerprint, reduced
from ..runtime.facts import sources
from ..runtime.facts.calls import Place, place_of
from ..runtime.facts.module_origins import file_of, find_module, is_source
from ..runtime.facts.outline import LOOK_UPS, UNSEEDED

_CLASS_PLUMBING = (
    "__dict__",
    "__weakref__",
    "__doc__",
    "__firstlineno__",
    "_abc_impl",
    "__slotnames__",
)


def is_interactive(value: Any) -> bool:
    """Return whether a notebook or script made a function or class, and not a module's file."""
    value = plain_function(value)
    if isinstance(value, FunctionType):
        home = value.__globals__
        return is_interactive_module(home.get("__name__")) or not _is_from_a_file(
            value.__code__, home
        )
    if not isinstance(value, type):
        return False
    is_local = "<locals>" in value.__qualname__ and _is_editable(value.__module__)
    return is_local or is_interactive_module(value.__module__)


def is_interactive_module(name: str | None) -> bool:
    """Return whether importing this name in another process would not give the same module."""
    module = sys.modules.get(name or "")
    spec, file = getattr(module, "__spec__", None), file_of(module)
    if name == "__main__" or module is None:
        return True
    if getattr(spec, "_initializing", False) and file and is_source(file):
        return True  # it runs a sweep as it is imported, which a worker must not do again
    if file is None or not is_source(file):
        return spec is None and file is None
    # One that the job imported, a worker will import likewise, even if its folder left the path.
    return name not in sources.imported and not _is_importable(str(name), file, tuple(sys.path))


@functools.lru_cache(maxsize=1024)
def _is_importable(name: str, file: str, _path: tuple[str, ...]) -> bool:
    spec = find_module(name)
    return spec is not None and spec.origin == file


def plain_function(value: Any) -> Any:
    """Return the Python function inside a compiled or cached one, or else the value itself."""
    attributes = getattr(value, "__dict__", None) or {}
    if isinstance(value, FunctionType | type | ModuleType):
        return value
    return next(
        (attributes[n] for n in ("py_func", "_defn", "__wrapped__") if n in attributes), value
    )


def _is_from_a_file(code: CodeType, home: dict[str, Any]) -> bool:
    file = home.get("__file__")
    is_library = file is not None and not is_source(file)
    return is_library or code.co_filename.startswith("<frozen") or code.co_filename == file


class CodeHash:
    """Hashes values by what they are made of.

    A module's function counts by its name, or with `into_files` by its code if it can be edited.
    """

    def __init__(self, into_files: bool) -> None:
        self._into_files = into_files
        self._seen: dict[int, tuple[int, Any]] = {}
        self.modules: set[str] = set()
        """The modules that the values name."""
        self.whole_modules: set[str] = set()
        """The modules that were hashed by their text."""
        self.has_sets = False
        self.functions: list[FunctionType] = []
        """The functions that were hashed by their code."""

    def of(self, value: Any) -> str:
        """Return a value's hash, and note the modules and functions that it reaches."""
        return fingerprint(value, self._stand_in)

    def _stand_in(self, value: Any) -> Any:
        self.has_sets |= value is set or value is frozenset
        if value is os.environ:
            return ["the environment"]
        if id(value) in self._seen:
            return ["again", self._seen[id(value)][0]]
        self._seen[id(value)] = len(self._seen), value
        if isinstance(value, CodeType):
            return _instructions(value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return ["module", value.__name__]
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if (inner := plain_function(value)) is not value:
            return [inner, repr(getattr(value, "targetoptions", None))]
        if isinstance(value, MappingProxyType):
            return ["view", dict(value)]
        if isinstance(value, KeysView | ValuesView | ItemsView):
            return ["view", list(value)]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, functools.cached_property):
            return value.func
        with contextlib.suppress(TypeError, AttributeError):
            return reduced(value)
        return type(value)  # a lock or an open file: it holds nothing that a result could

    def _definition(self, value: Any) -> Any:
        self.modules.add(value.__module__)
        name = [value.__module__, value.__qualname__]
        # A closure's name does not say what it holds.
        is_closure = "<" in value.__qualname__ or bool(getattr(value, "__closure__", None))
        is_opened = (self._into_files or is_closure) and _is_editable(value.__module__)
        if not is_interactive(value) and not is_opened:
            return [name, [*_cells(value)]] if "<locals>" in value.__qualname__ else name
        if isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if k not in _CLASS_PLUMBING}
            if not is_interactive(value):
                return [name, getattr(value, "_fields", None), self._text_of(value.__module__)]
            return [name, value.__bases__, members]
        return self._function(value, name)

    def _function(self, value: FunctionType, name: list[str]) -> Any:
        self.functions.append(value)
        self.modules.add(value.__globals__.get("__name__", ""))
        names = list(dict.fromkeys(_names(value.__code__)))
        used = {
            n: self._reached(value.__globals__[n], names) for n in names if n in value.__globals__
        }
        # Numba's `overload` ties code to a function that does not name it, but shares its file.
        is_stub = self._into_files and not value.__code__.co_names and not is_interactive(value)
        return [
            name,
            value.__code__,
            value.__defaults__,
            value.__kwdefaults__,
            [self._reached(cell, names) for cell in _cells(value)],
            {name: each for name, each in used.items() if not name.startswith("__")},
            self._text_of(value.__module__) if is_stub else None,
        ]

    def _text_of(self, module: str) -> bytes | None:
        self.whole_modules.add(module)
        with contextlib.suppress(OSError):
            return Path(file_of(sys.modules.get(module)) or "").read_bytes()
        return None

    def _reached(self, value: Any, names: list[str], within: tuple[Any, ...] = ()) -> Any:
        """Return a global, and if it is a module to look into, its members that are named."""
        if not isinstance(value, ModuleType) or value in within:
            return value
        members = {name: vars(value)[name] for name in names if name in vars(value)}
        if not (self._into_files and _is_editable(value.__name__)):
            members = {k: v for k, v in members.items() if isinstance(v, ModuleType)}
        return [value, {k: self._reached(v, names, (*within, value)) for k, v in members.items()}]


class _BodyHash(CodeHash):
    """Hashes one value, in which typed functions that have names are known only by those."""

    def __init__(self, named: dict[str, FunctionType], opened: FunctionType | None) -> None:
        super().__init__(into_files=False)
        self._named, self._opened = named, opened

    def _function(self, value: FunctionType, name: list[str]) -> Any:
        own = value.__qualname__
        has_cells = set(value.__code__.co_freevars) - {"__class__"}
        if "<" in own or has_cells or own.rpartition(".")[2] != value.__code__.co_name:
            return super()._function(value, name)
        if value is self._opened or self._named.setdefault(own, value) is not value:
            return super()._function(value, name)
        return name


def hashed_apart(value: Any) -> tuple[str, tuple[tuple[str, str, Place], ...]]:
    """Return a value's hash less its typed functions, and the name, hash and place of each."""
    named: dict[str, FunctionType] = {}
    outline, bodies = _BodyHash(named, None).of(value), {}
    while name := next((name for name in named if name not in bodies), None):
        function = named[name]
        bodies[name] = name, _BodyHash(named, function).of(function), place_of(function.__code__)
    return outline, tuple(bodies.values())


def _is_editable(module: str) -> bool:
    """Return whether a module is source that the user can edit.

    Triptych's own kernels count: they are compiled into those that call them.
    """
    loaded = sys.modules.get(module)
    file = file_of(loaded)
    if file is None:
        return hasattr(loaded, "__path__")
    return is_source(file) or module.startswith(("triptych.sdk", "triptych.tracking.numba_int"))


def _instructions(code: CodeType) -> list[Any]:
    """Return the parts of a code object to hash.

    They leave out the line numbers and file name, which differ each time that a cell is run.
    """
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_names, code.co_varnames, code.co_freevars
    handlers = getattr(code, "co_exceptiontable", b"")  # in Python 3.10 they are instructions
    return [code.co_code, handlers, code.co_consts, names, counts]


def _names(code: CodeType) -> Iterator[str]:
    return (name for inner in _codes(code) for name in inner.co_names)


def _cells(function: Any) -> Iterator[Any]:
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # not yet filled
            yield cell.cell_contents


def uses_of(hasher: CodeHash) -> tuple[tuple[str, ...] | None, tuple[str, ...]]:
    """Return the names and the text constants of the typed functions that a hasher has met.

    The names are None if those functions look names up as they run.
    """
    names, strings = set[str](), set[str]()
    for function in hasher.functions:
        values = [function.__globals__.get(name) for name in _names(function.__code__)]
        values += [*(function.__defaults__ or ()), *_cells(function)]
        strings.update(str(each) for each in values if isinstance(each, str | os.PathLike))
        for code in _codes(function.__code__):
            names.update(code.co_names)
            strings.update(each for each in code.co_consts if isinstance(each, str))
            names.update([UNSEEDED] if _makes_an_unseeded_generator(code) else [])
    strings = {text for text in strings if len(text) <= 1000}
    is_open = not names.isdisjoint(LOOK_UPS)
    names.update(word for text in strings for word in re.findall(r"\w+", text))
    return None if is_open else tuple(sorted(names)), tuple(sorted(strings))


def _makes_an_unseeded_generator(code: CodeType) -> bool:
    steps = dis.get_instructions(code) if "default_rng" in code.co_names else ()
    pairs = itertools.pairwise(step for step in steps if step.opname != "PUSH_NULL")
    return any(a.argval == "default_rng" and "CALL" in b.opname and not b.arg for a, b in pairs)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def imports_in(code: CodeType, package: str = "") -> set[str]:
    """Return the names of the modules that this code, or any function in it, may import."""
    found, steps = set(), [each for each in dis.get_instructions(code) if each.arg is not None]
    steps = [each for each in steps if each.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME" and (package or not level.argval):
            above = package.rsplit(".", level.argval - 1)[0] if level.argval else ""
            name = ".".join(filter(None, (above, step.argval)))
            found |= {name, *(f"{name}.{member}" for member in members.argval or ())}
    inner = (imports_in(each, package) for each in code.co_consts if isinstance(each, CodeType))
    return found.union(*inner)
