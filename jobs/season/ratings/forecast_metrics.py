"""Judges how good a score's forecasts were."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .matches import Forecasts, Matches, end_of_tie

_FEW, _FEWEST_TO_COMPARE = 64, 10


class Marks(NamedTuple):
    """How well a score forecast some matches, as arrays by match."""

    pairs: Array
    """The number of pairs of teams with different places."""
    right: Array
    """How many of those pairs were called right. An even call counts a half."""
    loss: Array
    """Minus the log of the winner's chance, in a duel. NaN for a score that gives none."""
    is_duel: Array
    """Whether one of two sides won."""

    @property
    def accuracy(self) -> float | None:
        """Return the share of pairs that were called right, or None if there are no pairs."""
        return float(self.right.sum() / self.pairs.sum()) if self.pairs.any() else None

    @property
    def log_loss(self) -> float | None:
        """Return the mean loss in duels, or None if there are none or a chance is missing."""
        losses = self.loss[self.is_duel]
        return float(losses.mean()) if len(losses) and not np.isnan(losses).any() else None


def marks(matches: Matches, forecasts: Forecasts) -> Marks:
    """Mark a score's forecasts against the matches' results."""
    pairs, right = _called(matches, forecasts.strength)
    loss, is_duel = np.full(matches.total, np.nan), (np.diff(matches.teams) == 2) & (pairs == 1)
    winner = matches.teams[:-1][is_duel]
    with np.errstate(invalid="ignore"):
        loss[is_duel] = np.logaddexp(0, -forecasts.log_odds(winner, winner + 1))
    return Marks(pairs, right / 2, loss, is_duel)


def margins(scores: list[Marks]) -> list[tuple[float | None, float | None]]:
    """Return half the 95% interval of each score's gap to the best, in accuracy and in log loss.

    The scores meet the same matches, so gaps are paired; a match's pairs count as one sample. A
    margin is None if there are too few matches, or if the score has no log loss.
    """
    sharpest = max(scores, key=lambda each: each.accuracy or 0)
    surest = min(scores, key=lambda each: np.inf if each.log_loss is None else each.log_loss)
    return [
        (
            margin_of(sharpest.right - each.right, each.pairs),
            None if each.log_loss is None else margin_of(each.loss - surest.loss, each.is_duel),
        )
        for each in scores
    ]


def margin_of(gaps: Array, weights: Array) -> float | None:
    """Return half the 95% interval of the gaps' sum over the weights' sum, or None for too few."""
    from scipy.special import stdtrit

    gaps, weights = gaps[weights > 0], weights[weights > 0]
    if (count := len(gaps)) < _FEWEST_TO_COMPARE:
        return None
    scatter = np.square(gaps - weights * (gaps.sum() / weights.sum())).sum() * count / (count - 1)
    return float(stdtrit(count - 1, 0.975) * np.sqrt(scatter) / weights.sum())


def chances(matches: Matches, forecasts: Forecasts) -> Array:
    """Return each team's chance of winning, if anyone does; NaN unless there are two sides."""
    found, first = (
        np.full(len(matches.place), np.nan),
        matches.teams[:-1][np.diff(matches.teams) == 2],
    )
    with np.errstate(over="ignore"):
        for team, other in ((first, first + 1), (first + 1, first)):
            found[team] = 1 / (1 + np.exp(-forecasts.log_odds(team, other)))
    return found


@kernel
def _called(matches: Matches, strength: Array) -> tuple[Array, Array]:
    pairs, right = np.zeros(len(matches.day), np.int64), np.zeros(len(matches.day), np.int64)
    for match in range(len(matches.day)):
        first, end = matches.teams[match], matches.teams[match + 1]
        for team in range(first, end):
            pairs[match] += matches.place[team]
            for ahead in range(first, first + matches.place[team] * (end - first <= _FEW)):
                right[match] += (strength[ahead] > strength[team]) + (
                    strength[ahead] >= strength[team]
                )
        if end - first > _FEW:
            right[match] = _called_in_a_crowd(matches, strength, first, end)
    return pairs, right


@kernel
def _called_in_a_crowd(matches: Matches, strength: Array, first: int, end: int) -> int:
    """Return a large match's right calls, counting 2 for each and 1 for an even call.

    Going down the standings, a Fenwick tree counts the teams above by their forecast.
    """
    ordered = np.sort(strength[first:end])
    levels = np.searchsorted(ordered, strength[first:end])
    tree, right, start = np.zeros(end - first + 1, np.int64), 0, first
    while start < end:
        stop = end_of_tie(matches, start, end)
        for level in levels[start - first : stop - first]:
            right += 2 * (start - first) - _below(tree, level) - _below(tree, level + 1)
        for level in levels[start - first : stop - first]:
            node = level + 1
            while node < len(tree):
                tree[node] += 1
                node += node & -node
        start = stop
    return right


@inner_kernel
def _below(tree: Array, level: int) -> int:
    count = 0
    while level > 0:
        count += tree[level]
        level -= level & -level
    return count
