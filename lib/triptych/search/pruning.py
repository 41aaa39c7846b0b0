"""Stops a search's poor trials early, by successive halving.

At a few steps along its curve, a trial goes on only if it is among the best to have got that far
(Li and others, *A System for Massively Parallel Hyperparameter Tuning*, 2020).

The bar at each step is set from earlier waves and goes to the task as an argument. So the task
stops itself, and whether it does depends on no timing.
"""

import math

import pyarrow as pa

from ..base.errors import InputError, suggest
from ..runs.column_types import is_number
from ..worker.early_stopping import Limits

_RUNGS = (1 / 9, 1 / 3, 2 / 3)
"""The steps at which trials are compared, as shares of the longest curve."""
_SHARE_KEPT = 1 / 3


class Pruner:
    """A record of the trials' curves, which sets the bars that later trials must meet."""

    def __init__(self, step: str, column: str, sign: int) -> None:
        """Take the names of the step and goal columns. `sign` is 1 if lower is better, else -1."""
        self._step, self._column, self._sign = step, column, sign
        self._curves: dict[int, dict[float, float]] = {}
        """The goal's values by trial and step. One that is not a number counts as the worst."""
        self._longest: list[float] = []

    def take(self, trial: int, rows: pa.Table, was_pruned: bool) -> None:
        """Record a trial's curve from its rows. Raise InputError if they have no numeric steps."""
        if self._step not in rows.column_names or not is_number(rows.field(self._step).type):
            hint = suggest(self._step, rows.column_names[1:])
            raise InputError(f"search.prune: the results have no numbers in {self._step}. {hint}")
        curve = self._curves[trial] = {}
        for step, value in zip(
            *(rows[n].to_pylist() for n in (self._step, self._column)), strict=True
        ):
            if step is not None and value is not None:
                curve.setdefault(step, math.inf if math.isnan(value) else self._sign * value)
        if not was_pruned and len(curve) > len(self._longest):
            self._longest = list(curve)

    def limits(self, is_for_logs: bool) -> Limits | None:
        """Return the bars for the next wave's trials, or None until there are curves to go by."""
        steps, bars = self._longest, {}
        for rung in {
            steps[math.ceil(share * len(steps)) - 1] for share in _RUNGS if len(steps) > 2
        }:
            values = sorted(curve[rung] for curve in self._curves.values() if rung in curve)
            bars[rung] = values[math.ceil(_SHARE_KEPT * len(values)) - 1]
        return (
            Limits(self._step, self._column, self._sign, dict(sorted(bars.items())), is_for_logs)
            if bars
            else None
        )

    def last_of(self, trial: int) -> tuple[float, int]:
        """Return a trial's last value, and how many steps it took."""
        curve = self._curves[trial]
        return self._sign * [*curve.values()][-1], len(curve)
