"""A score that adds to the Kalman score what other figures of earlier matches say.

For each figure, such as shots or the bookmakers' log odds, a Kalman filter follows how far each
side outdoes its opponents. An ordered logit then weighs those levels against the Kalman score. A
match's own figures are read only after it has been forecast.
"""

import itertools
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .kalman import SCALE
from .matches import Forecasts, Matches

_NOISES, _DRIFTS, _BREAKS = (0.03, 0.1, 0.3, 1.0, 3.0), (1e-4, 1e-3, 1e-2), (0.01, 0.1)
"""The variances to try: of a reading, and what a match and a year add. A newcomer's is 1."""
_STARTS = (0.0, -0.4, -0.8)
_PULL = 5.0
"""How hard the weights are pulled towards the Kalman score alone."""
_FEWEST_READINGS = 50


class Filter(NamedTuple):
    """The parameters with which one figure is followed, in units of its own deviation."""

    unit: float
    home: float
    noise: float
    drift: float
    idle: float
    start: float
    """A newcomer's level, compared with the mean of those who have played lately."""


class Blend(NamedTuple):
    """What the blend said of past matches and of fixtures, and how it weighs its parts."""

    forecasts: Forecasts
    ahead: Forecasts
    ratings: Array
    weights: dict[str, float]


def blended(
    figures: dict[str, Array],
    matches: Matches,
    fixtures: Matches,
    kalman: tuple[Forecasts, Forecasts, Array],
    known: int,
) -> Blend | None:
    """Return the blend, as fitted on the first `known` matches, or None if no figure is of use.

    Every side is one player. Each figure is by match, the first team's less the second's. `kalman`
    has that score's forecasts of the matches and of the fixtures, and its final ratings.
    """
    forecasts, ahead, ratings = kalman
    usable = {
        name: gaps
        for name, gaps in figures.items()
        if np.count_nonzero(np.nan_to_num(gaps[:known])) >= _FEWEST_READINGS
    }
    if not usable:
        return None
    first, players = matches.between(0, known), len(ratings)
    followed = [
        _follow(_fitted(g[:known], first, players), g, matches, players) for g in usable.values()
    ]
    before, final = (np.column_stack(each) for each in zip(*followed, strict=True))
    parts = np.column_stack([(forecasts.strength - 1500) / SCALE, matches.edge, before])
    luck = np.sqrt(2 * forecasts.doubt[: 2 * known].mean()) / SCALE
    weights = _weights(parts[: 2 * known : 2] - parts[1 : 2 * known : 2], first, 1 / luck)

    def said(own: Forecasts, some: Matches, levels: Array) -> Forecasts:
        added = SCALE * levels @ weights[2:]
        strength = 1500 + weights[0] * (own.strength - 1500) + SCALE * weights[1] * some.edge
        rating = 1500 + weights[0] * (own.rating - 1500) + added
        return Forecasts(rating, strength + added, np.full(len(added), SCALE**2 / 2))

    return Blend(
        said(forecasts, matches, before),
        said(ahead, fixtures, final[fixtures.player]),
        1500 + weights[0] * (ratings - 1500) + SCALE * final @ weights[2:],
        dict(zip(("kalman", "advantage", *usable), weights.tolist(), strict=True)),
    )


def _fitted(gaps: Array, matches: Matches, players: int) -> Filter:
    """Return the filter that best foretells a figure in these matches."""
    edges, is_known = matches.edge[::2].astype(int) - matches.edge[1::2], ~np.isnan(gaps)
    unit = float(np.sqrt(np.square(gaps[is_known]).mean()))
    home = float((gaps * edges)[is_known].sum() / max(1, np.abs(edges[is_known]).sum())) / unit

    def error(own: Filter) -> float:
        levels, _ = _follow(own, gaps, matches, players)
        return float(np.nanmean(np.square(gaps / unit - home * edges - levels[::2] + levels[1::2])))

    choices = itertools.product(_NOISES, _DRIFTS, _BREAKS, _STARTS)
    return min((Filter(unit, home, *each) for each in choices), key=error)


@kernel
def _follow(own: Filter, gaps: Array, matches: Matches, players: int) -> tuple[Array, Array]:
    """Return each seat's level before its match, and each player's at the end."""
    level, variance, day = np.zeros(players), np.ones(players), np.full(players, np.nan)
    before, usual = np.empty(len(matches.player)), 0.0
    for match in range(len(gaps)):
        one, other = matches.player[2 * match], matches.player[2 * match + 1]
        for player in (one, other):
            if np.isnan(day[player]):
                level[player] = usual + own.start
            else:
                variance[player] += own.drift + own.idle * (matches.day[match] - day[player]) / 365
            day[player] = matches.day[match]
        before[2 * match], before[2 * match + 1] = level[one], level[other]
        if not np.isnan(gaps[match]):
            edge = int(matches.edge[2 * match]) - int(matches.edge[2 * match + 1])
            surprise = gaps[match] / own.unit - own.home * edge - level[one] + level[other]
            weight = 1 / (variance[one] + variance[other] + own.noise)
            for player, sign in ((one, 1), (other, -1)):
                level[player] += sign * variance[player] * weight * surprise
                variance[player] -= variance[player] ** 2 * weight
        usual += ((level[one] + level[other]) / 2 - usual) / min(match + 1, 100)
    level[np.isnan(day)] = usual + own.start
    return before, level


def _weights(gaps: Array, matches: Matches, kalman: float) -> Array:
    """Fit an ordered logit to the matches, whose first team won or drew, and return its weights."""
    from scipy.optimize import minimize

    drew, usual = matches.place[1::2] == 0, np.r_[kalman, np.zeros(gaps.shape[1] - 1)]
    pull = _PULL * np.square(gaps).mean(0)

    def loss(x: Array) -> float:
        lead, width = gaps @ (usual + x[1:]), x[0] * drew.any()
        won, not_lost = -np.logaddexp(0, width - lead), -np.logaddexp(0, -width - lead)
        drawn = not_lost[drew] - np.logaddexp(0, lead[drew] - width) + np.log(-np.expm1(-2 * x[0]))
        return float((pull @ np.square(x[1:]) / 2 - won[~drew].sum() - drawn.sum()) / len(drew))

    bounds = [(1e-3, 5), *[(-10, 10)] * len(usual)]
    found = minimize(loss, np.r_[0.5, 0 * usual], bounds=bounds, tol=1e-12)
    return np.asarray((usual + found.x[1:]).round(3))  # the same on every machine
