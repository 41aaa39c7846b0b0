"""A record of some objects and all that they hold, which says cheaply whether any has changed.

The job's own containers, functions, classes and instances are compared by the identity of what
they hold, in a few passes at the speed of C. Anything else is pickled and hashed.
"""

import collections
import contextlib
import gc
import itertools
import sys
from collections.abc import Collection, Iterable
from operator import attrgetter, is_
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

from ..tracking.places import file_of, is_jobs_code, is_source
from .hashing import StateHasher

_ATOMS = frozenset((int, float, complex, str, bytes, bool, type(None), range, CodeType, object))
_CONTAINERS = frozenset((list, set, collections.deque))
_MAPPINGS = frozenset((dict, collections.defaultdict, collections.OrderedDict, collections.Counter))
_HOLDERS = MappingProxyType, MethodType, BuiltinFunctionType, property, staticmethod, classmethod
"""They never change, but what they hold can."""
_MANY = 256
_FUNCTION_PARTS = attrgetter("__code__", "__defaults__", "__kwdefaults__")


class Snapshot:
    def __init__(
        self, roots: Iterable[tuple[str, Any]], is_strict: bool = True, into_code: bool = True
    ) -> None:
        """`roots` are labelled. If it `is_strict`, what cannot be looked into counts as changed.
        Without `into_code`, it leaves modules and classes to another snapshot."""
        self._is_strict, self._into_code = is_strict, into_code
        self._seen: dict[int, Any] = {}
        self._views: list[Collection[Any]] = []
        self._owners: list[tuple[str, Any]] = []
        """For each view, its label, and the module's or class's namespace if it is of one."""
        self._functions: list[FunctionType] = []
        self._fixed: list[Any] = []
        """Cells, and instances with slots."""
        self._hashed: list[tuple[str, Any, int]] = []
        self._labels: dict[int, str] = {}
        self.unreadable: str | None = None
        self.open_for_writing: list[Any] = []
        self._waiting = list(roots)
        while self._waiting:
            self._take(*self._waiting.pop())
        self._sizes, self._held = list(map(len, self._views)), self._holdings()

    def __bool__(self) -> bool:
        return bool(
            self._views or self._functions or self._fixed or self._hashed or self.unreadable
        )

    def covers(self, value: Any) -> bool:
        return id(value) in self._seen

    def change(self) -> str | None:
        """The label of something that has changed."""
        if self.unreadable:
            return self.unreadable
        now = self._holdings()
        is_same = len(now) == len(self._held) and all(map(is_, now, self._held))
        if not (is_same and list(map(len, self._views)) == self._sizes):
            if label := self._first_difference(now):
                return label
            self._sizes, self._held = list(map(len, self._views)), now
        for label, value, digest in self._hashed:
            if self._digest(label, value) != digest:
                return label
        return None

    def _holdings(self) -> list[Any]:
        held = [*itertools.chain(*self._views, *map(_FUNCTION_PARTS, self._functions))]
        return held + gc.get_referents(*self._fixed) if self._fixed else held

    def _first_difference(self, now: list[Any]) -> str | None:
        """None if Python has only added its own bookkeeping to a module or a class."""
        old, new = iter(self._held), iter(now)
        names: Any = None
        for view, size, (label, namespace) in zip(
            self._views, self._sizes, self._owners, strict=True
        ):
            before, after = [*itertools.islice(old, size)], [*itertools.islice(new, len(view))]
            if namespace is None and not _are_the_same(before, after):
                return label
            if namespace is not None and names is None:
                names = before
            elif namespace is not None:
                was, names = dict(zip(names, before, strict=True)), None
                for name in {*was, *namespace}:
                    value = namespace.get(name, was)
                    is_imported = name not in was and isinstance(value, ModuleType)
                    if was.get(name, was) is not value and not (is_imported or _is_plumbing(name)):
                        return f"{label}.{name}"
        for function in self._functions:
            if not _are_the_same([*itertools.islice(old, 3)], [*itertools.islice(new, 3)]):
                return self._labels[id(function)]
        for holder in self._fixed:
            after = gc.get_referents(holder)
            if not _are_the_same([*itertools.islice(old, len(after))], after):
                return self._labels[id(holder)]
        return self._labels[id(self._fixed[-1])] if [*old] else None

    def _take(self, label: str, value: Any) -> None:
        kind = type(value)
        if kind in _ATOMS or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if kind in _CONTAINERS or kind in _MAPPINGS or kind in (tuple, frozenset):
            self._take_container(label, value)
        elif issubclass(kind, ModuleType):
            if self._into_code and is_the_jobs(value):
                self._take_namespace(value.__name__, vars(value))
        elif kind is FunctionType:
            self._take_function(label, value)
        elif issubclass(kind, type):
            if self._into_code and _is_own_class(value):
                self._take_namespace(value.__qualname__, vars(value))
                self._waiting += [(label, base) for base in value.__bases__]
        elif kind is CellType or issubclass(kind, _HOLDERS):
            self._take_holder(label, value, is_fixed=kind is CellType)
        elif _is_own_class(kind) and all(map(_is_plain_base, kind.__mro__)):
            self._take_instance(label, value)
        elif (digest := self._digest(label, value)) is not None:
            self._hashed += [(label, value, digest)] if digest else []
        elif self._is_strict:
            self.unreadable = f"{label}, a {kind.__name__} that cannot be looked into"

    def _take_container(self, label: str, value: Any) -> None:
        is_mapping = isinstance(value, dict)
        if len(value) > _MANY and (digest := self._digest(label, value)):
            self._hashed.append((label, value, digest))
            return
        for view in [value.keys(), value.values()] if is_mapping else [value]:
            if not isinstance(value, tuple | frozenset):
                self._views.append(view)
                self._owners.append((label, None))
            self._waiting += [(label, item) for item in view if type(item) not in _ATOMS]

    def _take_namespace(self, label: str, namespace: Any) -> None:
        self._seen[id(namespace)] = namespace
        self._views += [namespace.keys(), namespace.values()]
        self._owners += [(label, namespace)] * 2
        self._waiting += [
            (f"{label}.{name}", value)
            for name, value in namespace.items()
            if not _is_plumbing(name) or isinstance(value, FunctionType)
        ]

    def _take_function(self, label: str, function: FunctionType) -> None:
        """A library's wrapper is followed too, since it may hold one of the job's functions."""
        home = function.__globals__
        if is_jobs_code(function.__code__, home):
            self._functions.append(function)
            self._labels[id(function)] = label
            parts = [*_FUNCTION_PARTS(function), vars(function), *(function.__closure__ or ())]
            self._waiting += [(label, part) for part in parts]
            module = sys.modules.get(home.get("__name__", ""))
            if getattr(module, "__dict__", None) is not home and id(home) not in self._seen:
                self._take_namespace(home.get("__name__", "__main__"), home)
        elif function.__closure__:
            self._waiting += [(label, vars(function).get("__wrapped__"))]
            held = gc.get_referents(*function.__closure__)
            self._waiting += [(label, each) for each in held if type(each) is FunctionType]

    def _take_holder(self, label: str, value: Any, is_fixed: bool) -> None:
        if is_fixed:
            self._fixed.append(value)
            self._labels[id(value)] = label
        self._waiting += [(label, each) for each in gc.get_referents(value)]

    def _take_instance(self, label: str, value: Any) -> None:
        if isinstance(value, dict | list | set | tuple | frozenset):
            self._take_container(label, value)
        elif any("__slots__" in vars(base) for base in type(value).__mro__):
            getattr(value, "__dict__", None)  # made on first use, which would look like a change
            self._take_holder(label, value, is_fixed=True)
        with contextlib.suppress(AttributeError):
            self._waiting.append((label, object.__getattribute__(value, "__dict__")))
        self._waiting.append((label, type(value)))

    def _digest(self, label: str, value: Any) -> int | None:
        """0 for something that cannot change, and None for something that cannot be pickled."""
        hasher = StateHasher(lambda code: self._follow(label, code), self.open_for_writing)
        try:
            if hasher.stand_in(value) == ():
                return 0
            hasher.dump(value)
        except Exception:
            return None
        return hasher.digest.intdigest() or 1

    def _follow(self, label: str, code: Any) -> None:
        if id(code) not in self._seen and not hasattr(self, "_held"):
            self._waiting.append((label, code))


def is_the_jobs(module: ModuleType) -> bool:
    file = file_of(module)
    return is_source(file) if file else False


def _is_own_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or kind.__module__ == "__main__" or is_the_jobs(module)


def _is_plain_base(kind: type) -> bool:
    """Whether all that its instances hold is in their attributes and items."""
    is_marker = kind.__module__ in ("abc", "typing", "collections.abc", "enum")
    is_builtin = kind in _ATOMS or kind in (dict, list, set, tuple, frozenset)
    return is_builtin or is_marker or _is_own_class(kind)


def _is_plumbing(name: Any) -> bool:
    """Python's own entries, some of which it adds on first use."""
    text = str(name)
    return text[:2] == text[-2:] == "__" or text in ("_abc_impl", "_value2member_map_")


def _are_the_same(before: list[Any], after: list[Any]) -> bool:
    return len(before) == len(after) and all(map(is_, before, after))
