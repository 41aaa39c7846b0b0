"""A canonical hash of values. Equal values give equal hashes, which pickles do not.

The bytes hashed for None, numbers, text, lists, tuples and dicts make up the identity of every
stored run, so they must never change.
"""

import dataclasses
import enum
import hashlib
import pathlib
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from ..runtime.portable_pickle import is_numpys

_SIMPLE = {kind: kind.__name__ for kind in (type(None), bool, int, float, complex, str, range)}
_LONGEST_DECIMAL_BITS = 13_000


@dataclasses.dataclass(frozen=True)
class Verbatim:
    """Text that is hashed as it is."""

    text: str


class Named:
    """A large value that has a short name, which is hashed in its place."""

    def hashed_as(self) -> Any:
        """Return the short value to hash in this one's place. Subclasses must define it."""
        raise NotImplementedError


def refuse(value: Any) -> NoReturn:
    """Raise TypeError, as a task cannot take a value of this type. It is the default stand-in."""
    raise TypeError(
        f"a task cannot take a {type(value).__name__}. Pass numbers, text, bytes, NumPy "
        "arrays and input files, or tuples, lists, dicts, sets and dataclasses of them"
    )


def fingerprint(value: Any, stand_in: Callable[[Any], Any] = refuse) -> str:
    """Return a value's canonical hash, as 40 hexadecimal digits.

    `stand_in` gives what to hash for a value of an unknown type, and for a value's class.
    """
    digest = hashlib.sha256()
    _feed(value, digest.update, stand_in)
    return digest.hexdigest()[:40]


def _feed(value: Any, write: Callable[[Any], None], stand_in: Callable[[Any], Any]) -> None:
    kind = type(value)
    if kind in _SIMPLE:
        is_long = kind is int and value.bit_length() > _LONGEST_DECIMAL_BITS
        write(f"{_SIMPLE[kind]}:{hex(value) if is_long else repr(value)};".encode())
    elif kind is tuple or kind is list:
        write(f"{kind.__name__}{len(value)}:".encode())
        for item in value:
            _feed(item, write, stand_in)
    elif kind is dict:
        write(b"dict")
        _feed(list(value.items()), write, stand_in)
    elif kind is bytes:
        write(b"bytes%d:" % len(value))
        write(value)
    elif _is_an_array(kind) and not value.dtype.hasobject:
        write(f"array{value.dtype.descr}{value.shape}:".encode())
        write(value.ravel().view("uint8"))
    elif kind is Verbatim:
        write(value.text.encode())
    elif (content := _content(value, stand_in)) is None:
        _feed(stand_in(value), write, stand_in)
    else:
        write(f"<{kind.__module__}.{kind.__qualname__}>".encode())
        _feed(content if stand_in is refuse else [stand_in(kind), content], write, stand_in)


def _is_an_array(kind: type) -> bool:
    return kind is getattr(sys.modules.get("numpy"), "ndarray", None)


def _content(value: Any, stand_in: Callable[[Any], Any]) -> Any:
    """Return all that tells a value from others of its class, or None if the class is unknown."""
    if isinstance(value, Named):
        return value.hashed_as()
    if (names := _field_names(value.__class__)) is not None:
        attributes = getattr(value, "__dict__", {})
        if attributes.keys() <= set(names):
            return [getattr(value, name, None) for name in names]
        return [[getattr(value, name, None) for name in names], _extras(attributes, names)]
    if is_numpys(value, "generic"):
        return value.__array__()
    if is_numpys(value, "ndarray") and type(value) is not (np := sys.modules["numpy"]).ndarray:
        if isinstance(value, np.ma.MaskedArray):
            return [value.data, np.ma.getmaskarray(value), value.fill_value, value.hardmask]
        return [np.asarray(value), _extras(getattr(value, "__dict__", {}), ())]
    if isinstance(value, enum.Enum):
        return [value.name, value.value]
    if isinstance(value, pathlib.PurePath):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(fingerprint(item, stand_in) for item in value)
    for base, plain in _BASES:
        if isinstance(value, base) and type(value) is not base:
            return [plain(value), _extras(getattr(value, "__dict__", {}), ())]
    return None


def _extras(attributes: dict[str, Any], fields: tuple[str, ...]) -> str:
    """Return a hash of an object's attributes beyond its declared fields, or "" if it has none.

    These attributes can be of any type.
    """
    extras = {name: value for name, value in attributes.items() if name not in fields}
    return fingerprint(extras, reduced) if extras else ""


def reduced(value: Any) -> Any:
    """Return any object as the parts that pickle would rebuild it from, for use as a stand-in."""
    if is_numpys(value, "ndarray"):
        return [value.shape, value.tolist()]
    if isinstance(value, type) or (callable(value) and hasattr(value, "__qualname__")):
        return [getattr(value, "__module__", None), value.__qualname__]
    parts = value.__reduce_ex__(4)
    if isinstance(parts, str):
        return parts
    return [list(part) if hasattr(part, "__next__") else part for part in parts]


@cache
def _field_names(kind: Any) -> tuple[str, ...] | None:
    if not dataclasses.is_dataclass(kind):
        return None
    return tuple(field.name for field in dataclasses.fields(kind))


_BASES: tuple[tuple[type, Callable[[Any], Any]], ...] = (
    (tuple, tuple),
    (list, list),
    (dict, lambda value: [dict(value), repr(getattr(value, "default_factory", None))]),
    (str, lambda value: "".join(value)),
    *((base, base) for base in (int, float, complex, bytes)),
)
"""For subclasses, such as named tuples: the class, and how to get a plain one."""
