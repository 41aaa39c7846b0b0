"""The types that a config's keys can have, and their values as plain data."""

import dataclasses
import enum
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePath
from typing import Any, Union

from ..base.errors import InputError
from ..base.fingerprint import Named, Verbatim
from ..runtime.portable_pickle import is_numpys
from ..tracking.portable import Portable
from .function_key import Function
from .input_file import InputFile

PLAIN = frozenset((int, float, bool, str, type(None)))


@dataclass(frozen=True)
class PythonObject(Named):
    """An object handed to a sweep from Python, such as an array, a data frame or a function."""

    label: str
    code: Portable = field(repr=False)

    @classmethod
    def of(cls, value: Any) -> "PythonObject":
        """Pack an object for tasks, and label it with its name and the start of its hash."""
        from ..tracking.pickling import portable

        name = getattr(value, "__name__", None) or type(value).__name__
        code = portable(value, name)
        return cls(f"<{name} {code.digest[:8]}>", code)

    def hashed_as(self) -> str:
        """Return the hash of the packed object, which stands for it in a fingerprint."""
        return self.code.digest


class CarriedPath(PythonObject):
    """A value that stands for a path, and carries the files that are there."""


def options_of(hint: Any) -> tuple[Any, ...]:
    """Return the members of a union type, or a tuple of just the type if it is no union."""
    is_union = typing.get_origin(hint) in (Union, types.UnionType)
    return typing.get_args(hint) if is_union else (hint,)


def is_subclass(hint: Any, base: type) -> bool:
    """Return whether a type hint is a subclass of `base`. One like `list[int]` never is."""
    return isinstance(hint, type) and not typing.get_origin(hint) and issubclass(hint, base)


def as_fields(value: Any) -> Mapping[str, Any] | None:
    """Return the members of a mapping or of a dataclass's instance, or None for other values."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type | Named):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return None


def plain(value: Any, by_content: bool = False) -> Any:
    """Return a value as plain data that JSON can hold.

    A file, a function or a given object stands as its name, or with `by_content` as its hash.
    """
    if type(value) in PLAIN:
        return value
    if isinstance(value, InputFile):
        # A table of a run is known by its name: when that run changes, this one is stale.
        is_hashed = by_content and value.source is None
        return Verbatim(f"file:{value.sha256};") if is_hashed else value.name
    if isinstance(value, Function):
        return value.code.digest if by_content else value.name
    if isinstance(value, PythonObject):
        return value.code.digest if by_content else value.label
    if isinstance(value, enum.Enum):
        return value.name
    if is_numpys(value, "generic", "ndarray"):
        return plain(value.tolist(), by_content)
    if isinstance(value, list | tuple | set | frozenset):
        items = [plain(item, by_content) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=repr)
    if (members := as_fields(value)) is not None:
        return {str(plain(name)): plain(inner, by_content) for name, inner in members.items()}
    return value.as_posix() if isinstance(value, PurePath) else str(value)


def is_data(value: Any) -> bool:
    """Return whether `plain` keeps everything that tells this value from another."""
    if (
        type(value) in PLAIN
        or isinstance(value, enum.Enum | PurePath | Named)
        or is_numpys(value, "generic")
    ):
        return True
    if type(value) in (list, tuple, set, frozenset):
        return all(map(is_data, value))
    if isinstance(value, Mapping) and not isinstance(value, dict):  # such as a DictConfig
        return False
    return (members := as_fields(value)) is not None and all(map(is_data, members.values()))


def checked_by_pydantic(hint: Any, value: Any) -> Any:
    """Return a value converted to a compound type, such as a tuple or dict, or raise InputError."""
    import pydantic

    try:
        return _adapter(hint).validate_python([_with_enums(hint, value)])[0]
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:]))
        raise InputError(f"{place and f'at {place}, '}{first['msg'].lower()}.") from None


@cache
def _adapter(hint: Any) -> Any:
    import pydantic

    rules = pydantic.ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, arbitrary_types_allowed=True
    )
    return pydantic.TypeAdapter(tuple[hint], config=rules)  # type: ignore[valid-type,unused-ignore]


def _with_enums(hint: Any, value: Any) -> Any:
    """Return a value with the names of enums' members replaced by the members.

    Hydra spells a member by its name, and pydantic by its value.
    """
    if isinstance(value, list):
        return [_with_enums(hint, item) for item in value]
    if isinstance(value, dict):
        return {name: _with_enums(hint, item) for name, item in value.items()}
    if is_subclass(hint, enum.Enum) and isinstance(value, str):
        return hint.__members__.get(value, value)
    inner = typing.get_args(hint)
    if len(set(inner) - {Ellipsis, type(None), str}) == 1 and isinstance(value, str):
        return _with_enums(next(each for each in inner if each not in (str, type(None))), value)
    return value
