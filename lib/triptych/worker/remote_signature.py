"""Describes a function to a driver that cannot import it.

The function's own enums and dataclasses reach the driver as stand-ins with the same members. Values
of those go back as the real thing.
"""

import dataclasses
import enum
import io
import sys
import typing
from types import FunctionType
from typing import Any

from ..base.errors import InputError
from ..definitions.key_types import PLAIN
from ..definitions.keys import default_of, key
from ..runtime import portable_pickle
from ..runtime.facts.recording import import_module
from ..tracking.importing import function_in
from ..tracking.portable import named
from .signatures import signature_of

_STANDS_FOR = "__stands_for__"


@dataclasses.dataclass(frozen=True)
class Reference:
    """A function or a class that becomes the real one when it is unpickled."""

    module: str
    name: str

    def __reduce__(self) -> Any:
        return named, (self.module, self.name)


def describe(target: str) -> bytes:
    """Return the signature of `module:function`, pickled for the driver. It runs as a task."""
    module, _, name = target.partition(":")
    _Pickler(file := io.BytesIO(), 5).dump(signature_of(function_in(import_module(module), name)))
    return file.getvalue()


def reduced_stand_in(value: Any) -> Any:
    """Return how to make the real value for one of a stand-in class, or else NotImplemented."""
    real = vars(type(value)).get(_STANDS_FOR)
    return _reduced_instance(Reference(*real), value) if real else NotImplemented


class _Pickler(portable_pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if value is dataclasses.MISSING:
            return named, ("dataclasses", "MISSING")
        if (parts := super().reducer_override(value)) is not NotImplemented:
            return parts
        is_a_class = isinstance(value, type) and not typing.get_origin(value)
        owner = (
            value if is_a_class or isinstance(value, FunctionType | typing.NewType) else type(value)
        )
        library = str(owner.__module__).partition(".")[0]
        if library in sys.stdlib_module_names or library == "triptych":
            return NotImplemented
        if is_a_class or isinstance(value, typing.NewType):
            return _reduced_class(value)
        if isinstance(value, enum.Enum) or dataclasses.is_dataclass(value):
            return _reduced_instance(owner, value)
        raise InputError(
            f"a key's default or option holds {owner.__qualname__}, which only the function's own "
            "Python has. Use None there, or install Triptych in that Python."
        )


def _reduced_class(kind: Any) -> Any:
    real = kind.__module__, kind.__qualname__
    if isinstance(kind, enum.EnumMeta):
        members: Any = kind.__members__.items()
        values = {n: each.value if type(each.value) in PLAIN else each.name for n, each in members}
        return _enum, (real, values)
    if not dataclasses.is_dataclass(kind):
        return named, ("typing", "Any")
    hints, fields = typing.get_type_hints(kind), []
    for each in (each for each in dataclasses.fields(kind) if each.init):
        notes = {name: note for name, note in each.metadata.items() if name in key().metadata}
        fields.append((each.name, hints[each.name], default_of(each), notes))
    return _dataclass, (real, fields)


def _reduced_instance(kind: Any, value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return _member, (kind, value.name)
    fields = (each.name for each in dataclasses.fields(value) if each.init)
    return _instance, (kind, {name: getattr(value, name) for name in fields})


def _enum(real: tuple[str, str], values: dict[str, Any]) -> Any:
    kind: Any = enum.Enum(real[1].rpartition(".")[2], values)  # type: ignore[misc]
    setattr(kind, _STANDS_FOR, real)
    return kind


def _dataclass(real: tuple[str, str], fields: list[tuple[str, Any, Any, dict[str, Any]]]) -> Any:
    own = [(name, hint, key(default, **notes)) for name, hint, default, notes in fields]
    return dataclasses.make_dataclass(
        real[1].rpartition(".")[2], own, namespace={_STANDS_FOR: real}
    )


def _member(kind: Any, name: str) -> Any:
    return kind[name]


def _instance(kind: Any, fields: dict[str, Any]) -> Any:
    return kind(**fields)
