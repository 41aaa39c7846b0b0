"""Turns a score's log odds into the chances of a win, a draw and a loss, by an ordered logit.

    P(first wins) = logistic(lead - width)        P(second wins) = logistic(-lead - width)

The draw's width shrinks where many goals are expected. In a lobby, each side's chance to win is a
softmax of the strengths (Luce's rule).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from .matches import Forecasts, Matches

_MOST_FITTED = 25_000
_PULL = 4.0
"""The pull towards the usual values, so that a short history does not fit its own noise."""


class Outcomes(NamedTuple):
    """The parameters that turn a score's forecasts into the chances of each result."""

    scale: float
    """The factor on a score's log odds."""
    width: float
    by_pace: float
    usual_pace: float
    lobby_scale: float

    @classmethod
    def fitted(cls, matches: Matches, forecasts: Forecasts, pace: Array, end: int) -> "Outcomes":
        """Fit the parameters to the latest of the matches before number `end`."""
        sizes = np.diff(matches.teams[: end + 1])
        duels = np.flatnonzero(sizes == 2)[-_MOST_FITTED:]
        first = matches.teams[duels]
        lead, drew = (
            np.nan_to_num(forecasts.log_odds(first, first + 1)),
            matches.place[first + 1] == 0,
        )
        known = pace[duels][~np.isnan(pace[duels])]
        usual, share = float(known.mean()) if len(known) else 0.0, drew.sum() / (len(drew) + 1)
        start = np.log((1 + share) / (1 - share))

        def model(x: Array) -> Outcomes:
            return cls(np.exp(x[0]), start * np.exp(x[1]), x[2], usual, 1.0)

        def loss(x: Array) -> float:
            won, drawn, _ = model(x).chances(lead, pace[duels]).T
            return float(-np.log(np.where(drew, drawn, won) + 1e-12).sum())

        own = model(_least(loss, 3, len(duels)))
        own = own._replace(lobby_scale=_lobby_scale(matches.between(0, end), forecasts))
        return cls(*(float(f"{value:.3g}") for value in own))  # the same on every machine

    def widths(self, pace: Array) -> Array:
        """Return the draw's width, in log odds, at each pace. A NaN pace counts as the usual."""
        return np.asarray(self.width * np.exp(self.by_pace * np.nan_to_num(pace - self.usual_pace)))

    def chances(self, log_odds: Array, pace: Array) -> Array:
        """Return a row for each match: the chances that the first side wins, draws and loses."""
        lead, width = self.scale * log_odds, self.widths(pace)
        won, lost = ((1 + np.tanh((own - width) / 2)) / 2 for own in (lead, -lead))
        return np.column_stack([won, (width > 0) * (1 - won - lost).clip(0), lost])


def lobby_chances(matches: Matches, forecasts: Forecasts, scale: float) -> Array:
    """Return each team's chance of coming first in its match."""
    starts, sizes, teams = matches.teams[:-1], np.diff(matches.teams), slice(matches.teams[-1])
    doubt = np.add.reduceat(forecasts.doubt[teams], starts) / sizes
    leads = scale * forecasts.strength[teams] / np.sqrt(2 * doubt).repeat(sizes)
    weights = np.exp(leads - np.maximum.reduceat(leads, starts).repeat(sizes))
    return np.asarray(weights / np.add.reduceat(weights, starts).repeat(sizes))


def ranked_probability_scores(chances: Array, drew: Array) -> Array:
    """Return each match's ranked probability score, where the first side won or drew.

    Lower is better (Epstein, 1969).
    """
    return np.asarray((np.square(chances[:, 0] - ~drew) + np.square(chances[:, 2])) / 2)


def _lobby_scale(matches: Matches, forecasts: Forecasts) -> float:
    start = int(np.searchsorted(matches.teams, matches.teams[-1] - _MOST_FITTED))
    start = max(0, min(start, matches.total - 20))
    last, teams = matches.between(start, matches.total), slice(matches.teams[start], None)
    own = Forecasts(forecasts.rating, forecasts.strength[teams], forecasts.doubt[teams])
    winners = last.teams[:-1][np.diff(last.teams) > 2]

    def loss(x: Array) -> float:
        return float(-np.log(lobby_chances(last, own, np.exp(x[0]))[winners] + 1e-12).sum())

    return float(np.exp(_least(loss, 1, len(winners))[0]))


def _least(loss: Callable[[Array], float], count: int, samples: int) -> Array:
    if not samples:
        return np.zeros(count)
    from scipy.optimize import minimize

    def pulled(x: Array) -> float:
        return (loss(x) + _PULL * float(x @ x) / 2) / samples

    return np.asarray(minimize(pulled, np.zeros(count), bounds=[(-4, 4)] * count).x)
