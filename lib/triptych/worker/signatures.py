"""Reads a bare function's signature as config keys, in whichever Python imports it."""

import dataclasses
import enum
import inspect
import typing
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..base.errors import InputError
from ..definitions.folder import folder_parameter
from ..definitions.input_file import InputFile
from ..definitions.key_types import is_data, options_of
from ..definitions.keys import REQUIRED, default_of, key
from ..tracking.code import plain_function
from .function_task import LEFT_OUT

_SUPPLIED = ("seed", "rng")
_FRAMES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "Table"}


class Parameter(NamedTuple):
    """A parameter that is a key."""

    name: str
    hint: Any
    default: Any
    conversion: str
    """What must be done to a value before the call."""
    notes: dict[str, Any]
    """The arguments of its `triptych.key`."""


class Signature(NamedTuple):
    """All that the driver needs to know of a function."""

    name: str
    keys: list[Parameter]
    supplied: list[str]
    """The parameters that Triptych fills in."""
    positional: list[str]
    folder: str | None
    """The parameter of type `Folder`."""


def name_of(function: Any) -> str:
    """Return a function's name, or that of the function inside a `partial`."""
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def signature_of(function: Any) -> Signature:
    """Read a function's signature, or refuse a function that cannot be swept."""
    name = name_of(function)
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        raise InputError(f"{name} has no signature to read. Wrap it in a function.") from None
    if inspect.iscoroutinefunction(function):
        raise InputError(
            f"{name} is an `async def`. Name a plain function, or a module with a JOB."
        )
    named = {n: p for n, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    if parameters and not named:
        raise InputError(
            f"{name} takes only *args or **kwargs, so it has no keys and would get no seed. "
            "Name its parameters; if it is a decorator's wrapper, add @functools.wraps."
        )
    folder = (folder_parameter(function) or [None])[0]
    return Signature(
        name,
        [_parameter(function, each) for n, each in named.items() if n not in (*_SUPPLIED, folder)],
        [each for each in _SUPPLIED if each in named],
        [n for n, each in named.items() if each.kind is each.POSITIONAL_ONLY],
        folder,
    )


def _parameter(function: Any, parameter: inspect.Parameter) -> Parameter:
    if isinstance(field := parameter.default, dataclasses.Field):
        notes = {name: note for name, note in field.metadata.items() if name in key().metadata}
        return Parameter(parameter.name, _hint(function, parameter), default_of(field), "", notes)
    return Parameter(parameter.name, *_as_key(function, parameter), {})


def _as_key(function: Any, parameter: inspect.Parameter) -> tuple[Any, Any, str]:
    """Return a parameter's type, its default, and how to convert a value before the call."""
    default = REQUIRED if parameter.default is parameter.empty else parameter.default
    if default is not REQUIRED and not is_data(default):
        return Any, None, LEFT_OUT
    hint = _hint(function, parameter)
    options = [each for each in options_of(hint) if each is not type(None)]
    is_optional = default is None or type(None) in options_of(hint)
    library = str(getattr(options[0], "__module__", "")).partition(".")[0] if options else ""
    if library in _FRAMES and getattr(options[0], "__name__", "") == _FRAMES[library]:
        return InputFile | None if is_optional else InputFile, default, library
    if library == "omegaconf":
        return Any, default, library
    if library == "numpy" or "NDArray" in str(hint):
        return Any, default, "numpy" if "ndarray" in str(hint).lower() else ""
    if hint is Any and isinstance(default, Path):
        return Path, default, ""
    if hint is Any and default is not REQUIRED and _is_own_kind(type(default)):
        return type(default), default, ""
    if set(options) == {int, float}:
        options = [float]
    if len(options) != 1 or not _can_be_typed(options[0]):
        return Any, default, ""
    return typing.Optional[options[0]] if is_optional else options[0], default, ""  # noqa: UP045


def _hint(function: Any, parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        return Any
    inner = plain_function(inspect.unwrap(getattr(function, "func", function)))
    holder = type("Holder", (), {"__annotations__": {"hint": parameter.annotation}})
    try:
        return typing.get_type_hints(holder, getattr(inner, "__globals__", {}))["hint"]
    except (NameError, TypeError, AttributeError, SyntaxError):  # imported only for a checker
        return Any


def _is_own_kind(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or issubclass(kind, enum.Enum) or kind is bool


def _can_be_typed(hint: Any) -> bool:
    """Return whether a value of this type can be typed on a command line.

    A function or an object of the user's own class cannot.
    """
    origin = typing.get_origin(hint) or hint
    if origin is typing.Literal or origin in (list, tuple, dict, set, frozenset, Sequence, Mapping):
        return True
    return isinstance(origin, type) and (origin in (int, float, str, Path) or _is_own_kind(origin))
