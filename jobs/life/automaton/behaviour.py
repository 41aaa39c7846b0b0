"""What became of each soup, and what that says of its rule."""

from typing import Any

import numpy as np

from triptych.sdk import Array

OUTCOMES = ("extinct", "still", "periodic", "unsettled", "outgrown", "spaceship")
EXTINCT, STILL, PERIODIC, UNSETTLED, OUTGROWN, SPACESHIP = range(len(OUTCOMES))
BEHAVIOURS = ("dies", "freezes", "oscillates", "chaotic", "fills")
"""The first four outcomes under other names, and one more."""
_FILLS = BEHAVIOURS.index("fills")
_FILLS_FROM = 0.3
_FINAL, _CHANGING, _PROMISE = range(len(BEHAVIOURS), len(BEHAVIOURS) + 3)


def outcomes(records: Array) -> Array:
    """Return each soup's outcome, as an index into OUTCOMES."""
    period = records["period"]
    cases = [period < 0, records["final"] == 0, period == 1, period > 1]
    others = np.where(records["ship_period"], SPACESHIP, UNSETTLED)
    return np.select(cases, [OUTGROWN, EXTINCT, STILL, PERIODIC], others)


class Tally:
    """Sums up each rule's soups, in whole numbers so that the order of batches cannot matter."""

    def __init__(self, rules: int, size: int) -> None:
        self._sums = np.zeros((rules, _PROMISE + 1), np.int64)
        self._volume = size**3

    def add(self, first_rule: int, records: Array) -> None:
        """Add a batch's records, which have a row for each rule from index `first_rule` on."""
        sums, outcome = self._sums[first_rule : first_rule + len(records)], outcomes(records)
        fills = records["final"] >= _FILLS_FROM * self._volume
        fate = np.where(outcome == SPACESHIP, PERIODIC, np.minimum(outcome, UNSETTLED))
        behaviour = np.where(fills, _FILLS, fate)
        sums[:, :_FINAL] += (behaviour[..., None] == np.arange(_FINAL)).sum(axis=1)
        sums[:, _FINAL] += records["final"].sum(axis=1)
        sums[:, _CHANGING] += records["changing"].sum(axis=1)
        # A census pays where soups work for long and then thin out to ash; doubly if it moves.
        thins_out = 4 * records["final"] <= records["initial"]
        weight = np.select([outcome == STILL, outcome == PERIODIC], [1, 2], 0)
        sums[:, _PROMISE] += (thins_out * weight * records["settled_at"]).sum(axis=1)

    def columns(self, soups: int) -> dict[str, Any]:
        """Return the computed columns of `life_rules`, given how many soups each rule ran."""
        promise = self._sums[:, _PROMISE]
        rank = np.empty(len(promise), np.int64)
        rank[np.argsort(-promise, kind="stable")] = np.arange(1, len(promise) + 1)
        commonest = _FINAL - 1 - self._sums[:, :_FINAL][:, ::-1].argmax(axis=1)
        return {
            "behaviour": np.array(BEHAVIOURS)[commonest],
            "density": self._sums[:, _FINAL] / (soups * self._volume),
            "activity": self._sums[:, _CHANGING] / (soups * self._volume),
            "promise": promise / soups,
            "rank": rank,
        }
