"""A bare function as a job: its signature is the config, and what it returns is the table."""

import copy
import dataclasses
import enum
import inspect
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..definitions.folder import folder_parameter
from ..definitions.inputs import InputFile
from ..definitions.job import Job
from ..definitions.keys import REQUIRED, key
from ..definitions.kinds import is_data, options_of
from ..runs.names import METADATA_TABLES
from ..tracking.code import plain_function
from ..tracking.pickling import portable, with_bodies_apart
from ..tracking.portable import Portable
from ..worker.calling import LEFT_OUT, call_function

RESULTS = "results"
_SUPPLIED = ("seed", "rng")
_FRAMES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "Table"}


@dataclass(frozen=True)
class FunctionTask:
    """What a plan passes as a task's function."""

    name: str
    code: Portable
    folder: tuple[str, int | None] | None


def name_of(function: Any) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def function_job(function: Callable[..., Any]) -> tuple[Job, Portable]:
    """Return the job that sweeps a function, and the code of its one task."""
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
    fields, conversions = [], {}
    folder = (folder_parameter(function) or [None])[0]
    for parameter in (each for each in named.values() if each.name not in (*_SUPPLIED, folder)):
        hint, default, conversions[parameter.name] = _as_key(function, parameter)
        field = copy.copy(default) if isinstance(default, dataclasses.Field) else key(default)
        conversion = conversions[parameter.name]
        notes = {"is_array": conversion == "numpy", "has_own_default": conversion == LEFT_OUT}
        field.metadata = {**field.metadata, **notes}
        fields.append((parameter.name, hint, field))
    positional = [n for n, each in named.items() if each.kind is each.POSITIONAL_ONLY]
    supplied = [each for each in _SUPPLIED if each in named]
    call = partial(call_function, function, supplied, positional, conversions, folder)
    code = with_bodies_apart(portable(call, name), call)
    task: Any = FunctionTask(name, code, ("folder", None) if folder else None)

    async def plan(config: Any, run: Any) -> None:
        if limits := run.point.limits:
            rows, run.is_pruned = await run.one(task, run.seed, vars(config), limits)
        else:
            rows = await run.one(task, run.seed, vars(config))
        run.emit(RESULTS, rows)

    config, files = dataclasses.make_dataclass("Config", fields), getattr(function, "files", ())
    files = files if type(function).__module__.startswith("triptych.programs") else ()
    return Job(_job_name(name), config, {RESULTS: None}, plan, files=files), code


def _as_key(function: Any, parameter: inspect.Parameter) -> tuple[Any, Any, str]:
    """Its type, its default, and how a value must be converted before the call."""
    default = REQUIRED if parameter.default is parameter.empty else parameter.default
    if isinstance(default, dataclasses.Field):
        return _hint(function, parameter), default, ""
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
    """On a command line. A function or an object of the user's own class cannot."""
    origin = typing.get_origin(hint) or hint
    if origin is typing.Literal or origin in (list, tuple, dict, set, frozenset, Sequence, Mapping):
        return True
    return isinstance(origin, type) and (origin in (int, float, str, Path) or _is_own_kind(origin))


def _job_name(name: str) -> str:
    tidy = re.sub(r"[^a-z0-9_]+", "_", name.lower()).lstrip("0123456789_").rstrip("_")
    return tidy if tidy and tidy not in METADATA_TABLES else f"function_{tidy}".rstrip("_")
