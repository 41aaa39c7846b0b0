"""The task of a bare function's point: seed, convert the arguments, call, and make rows."""

from collections.abc import Callable, Iterator
from typing import Any

from ..rows.returned import rows_of
from ..tracking.portable import Portable
from ..tracking.recording import unwatched
from . import live, seeding

LEFT_OUT = "left out"
"""In place of a conversion: the function's own default serves unless the key is set."""


def call_function(
    function: Callable[..., Any],
    supplied: list[str],
    positional: list[str],
    conversions: dict[str, str],
    folder_name: str | None,
    seed: int,
    values: dict[str, Any],
    folder: Any = None,
) -> Any:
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
    value = function(*(values.pop(name) for name in positional), **values)
    return rows_of(live.passed_on(value) if isinstance(value, Iterator) else value)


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
    from ..runs.cells import to_pandas

    table = value.table()
    if conversion == "polars":
        return __import__("polars").from_arrow(table)
    return to_pandas(table) if conversion == "pandas" else table
