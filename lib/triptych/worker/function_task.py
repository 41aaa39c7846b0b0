"""The task of a bare function's point: seed, convert the arguments, call, and make rows."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..rows.returned import rows_of
from ..runtime import live_rows, seeding
from ..runtime.facts.unwatched import unwatched
from ..store.files import CarriedFiles
from ..tracking.portable import Portable

LEFT_OUT = "left out"
"""In place of a conversion: the function's own default serves unless the key is set."""


@dataclass
class Limits:
    """The bars that a search's trial must meet at certain steps, or be stopped early."""

    step: str
    column: str
    sign: int
    """1 if lower is better."""
    bars: dict[float, float]
    """By step: the highest value, times `sign`, that may go on."""
    is_met: bool = False

    def cut(self, items: Iterator[Any]) -> Iterator[Any]:
        """Yield a trial's items, up to the first that misses its bar, which sets `is_met`."""
        for item in items:
            yield item
            row = live_rows.single_values(item)
            bar, value = self.bars.get(row.get(self.step, -1e300)), row.get(self.column)
            if bar is not None and value is not None and not self.sign * value <= bar:
                self.is_met = True
                getattr(items, "close", list)()
                return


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

    With `limits`, return the rows and whether they were cut short.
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
    with contextlib.ExitStack() as files:
        for name, given in values.items():
            if type(given) is CarriedFiles:
                values[name] = files.enter_context(given.unpacked())
        value = function(*(values.pop(name) for name in positional), **values)
        if isinstance(value, Iterator):
            value = live_rows.passed_on(limits.cut(value) if limits else value)
        rows = rows_of(value)
    return (rows, limits.is_met) if limits else rows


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
    from ..runs.column_types import to_pandas

    if conversion == "polars":
        return __import__("polars").from_arrow(table)
    return to_pandas(table) if conversion == "pandas" else table
