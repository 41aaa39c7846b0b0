"""The task of a bare function's point: seed, convert the arguments, call, and make rows."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..rows.metric_logs import MetricLogs
from ..rows.returned import rows_of
from ..runtime import live_rows, seeding, task_logs
from ..runtime.facts.unwatched import unwatched
from ..store.files import CarriedFiles
from ..tracking.portable import Portable
from .early_stopping import Limits

LEFT_OUT = "left out"
"""In place of a conversion: the function's own default serves unless the key is set."""


class Called(NamedTuple):
    """The rows that a function returned, those that it logged, and whether they were cut short."""

    rows: Any
    logged: Any
    is_pruned: bool


def call_function(
    function: Callable[..., Any],
    supplied: list[str],
    positional: list[str],
    conversions: dict[str, str],
    folder_name: str | None,
    seed: int,
    values: dict[str, Any],
    limits: Limits | None = None,
    folder: Any = None,
) -> Any:
    """Call a bare function with a point's values and seed, and return its result as rows.

    If it logged metrics or was pruned, return a `Called`.
    """
    for name, conversion in conversions.items():
        if conversion == LEFT_OUT and values[name] is None:
            del values[name]
        else:
            values[name] = _converted(values[name], conversion)
    if folder_name:
        values[folder_name] = folder
    if "seed" in supplied:
        values["seed"] = seed
    if "rng" in supplied:
        import numpy as np

        values["rng"] = np.random.default_rng(seed)
    with unwatched:  # torch reads the source of every frame on the stack
        seeding.seed_all(seed)
    logs, rows = MetricLogs(), []
    with contextlib.ExitStack() as stack:
        for name, given in values.items():
            if type(given) is CarriedFiles:
                values[name] = stack.enter_context(given.unpacked())
        if limits and limits.is_for_logs:
            stack.enter_context(limits.watching(lambda: logs.rows(task_logs.paths())))
        value = function(*(values.pop(name) for name in positional), **values)
        if isinstance(value, Iterator):
            is_cut = limits and not limits.is_for_logs
            value = live_rows.passed_on(limits.cut(value) if limits and is_cut else value)
        rows = rows_of(value)
    logged = _logged(logs)
    if limits and limits.is_for_logs:
        logged = list(limits.cut(iter(logged)))
        rows = [] if limits.is_met else rows
    is_pruned = bool(limits and limits.is_met)
    return Called(rows, rows_of(logged), is_pruned) if logged or is_pruned else rows


def _logged(logs: MetricLogs) -> list[dict[str, Any]]:
    """Return a task's logged rows, once the writers that it left open have written them all."""
    if not task_logs.paths():
        return []
    for writer in (each for each in gc.get_objects() if type(each).__name__ == "EventFileWriter"):
        with contextlib.suppress(Exception):  # it is closed
            writer.flush()
    with unwatched:
        return logs.rows(task_logs.paths())


def _converted(value: Any, conversion: str) -> Any:
    if isinstance(getattr(value, "code", None), Portable):
        return value.code.load()
    if type(value) in (set, frozenset):  # its order would depend on the driver's hash seed
        return type(value)(sorted(value, key=repr))
    if value is None or conversion in ("", LEFT_OUT):
        return value
    if conversion == "numpy":
        return __import__("numpy").asarray(value)
    if conversion == "omegaconf":
        return __import__("omegaconf").OmegaConf.create(value)
    return as_frame(value.table(), conversion) if hasattr(type(value), "table") else value


def as_frame(table: Any, conversion: str) -> Any:
    """Return an Arrow table as a data frame of the library that `conversion` names."""
    from ..runs.frames import to_pandas, with_enums

    if conversion == "polars":
        return __import__("polars").from_arrow(with_enums(table))
    return to_pandas(table) if conversion == "pandas" else table
