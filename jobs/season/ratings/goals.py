"""Forecasts score lines: how high-scoring a match will be, and the chance of each score.

Each side's goals are Poisson, with a log rate of its attack less the other's defence (Maher, 1982).
A Kalman filter follows both. Only the two rates' mean, the *pace*, is used: who wins is left to the
ratings, which forecast it better.
"""

import math

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .matches import Matches

_NEWCOMER, _A_MATCH, _A_YEAR = 0.2, 3e-4, 2e-3
"""Variances of a log rate: at first, and what a match and a year add."""
_HOME, _DISPERSION, _LEAGUES_PULL = 0.15, 1.2, 0.002
_STATE = np.dtype([("mean", "f8", 2), ("variance", "f8", 2), ("day", "f8")])


def paces(players: int, matches: Matches, totals: Array, fixtures: Matches) -> tuple[Array, Array]:
    """Return the pace before each match, and before each fixture: the mean of its sides' log rates.

    It is NaN unless the match is one player against one, and until a score line has been seen.
    """
    state = np.zeros(players, _STATE)
    state["variance"], state["day"], league = _NEWCOMER, np.nan, np.full(1, np.nan)
    unknown = np.full(fixtures.total, np.nan)
    return _follow(state, league, matches, totals), _follow(state, league, fixtures, unknown)


def score_lines(pace: float, chances: Array) -> Array:
    """Return the chance of each score, by the first side's goals and then the second's.

    Wins, draws and losses add up to `chances`.
    """
    from scipy.optimize import brentq
    from scipy.special import gammaln

    rate = math.exp(pace)
    goals = np.arange(int(rate + 12 * math.sqrt(rate) + 15))
    signs = np.sign(goals[None, :] - goals[:, None]) + 1

    def independent(lead: float) -> Array:
        logs = (goals * (pace + own) - gammaln(goals + 1) for own in (lead, -lead))
        first, second = (np.exp(each - each.max()) for each in logs)
        return np.asarray(np.outer(first / first.sum(), second / second.sum()))

    def miss(lead: float) -> float:
        return float((independent(lead) * (1 - signs)).sum() - chances[0] + chances[2])

    reach = min(2.0, 3 / math.sqrt(rate))
    is_inside = miss(-reach) < 0 < miss(reach)
    lines = independent(
        brentq(miss, -reach, reach, xtol=1e-6) if is_inside else -np.sign(miss(0)) * reach
    )
    return np.asarray(lines * (chances / np.bincount(signs.ravel(), lines.ravel()))[signs])


@kernel
def _follow(state: Array, league: Array, matches: Matches, totals: Array) -> Array:
    found = np.full(len(totals), np.nan)
    for match in range(len(totals)):
        team = matches.teams[match]
        seat = matches.seats[team]
        if matches.seats[matches.teams[match + 1]] - seat != 2:
            continue
        one, other = state[matches.player[seat]], state[matches.player[seat + 1]]
        found[match] = league[0] + (one.mean[0] - other.mean[1] + other.mean[0] - one.mean[1]) / 2
        if np.isnan(totals[match]):
            continue
        if np.isnan(league[0]):
            league[0] = math.log((totals[match] + 1) / 2)
        for side in (one, other):
            if not np.isnan(side.day):
                added = _A_MATCH + _A_YEAR * (matches.day[match] - side.day) / 365
                side.variance[0], side.variance[1] = (
                    side.variance[0] + added,
                    side.variance[1] + added,
                )
            side.day = matches.day[match]
        margin = abs(matches.points[team] - matches.points[team + 1])
        home = _HOME * (int(matches.edge[team]) - int(matches.edge[team + 1]))
        home /= math.sqrt(max(1.0, math.exp(league[0]) / 2))
        winner, loser = matches.player[seat], matches.player[seat + 1]
        _learn(state, league, winner, loser, home, (totals[match] + margin) / 2)
        _learn(state, league, loser, winner, -home, (totals[match] - margin) / 2)
    return found


@inner_kernel
def _learn(
    state: Array, league: Array, scorer: int, conceder: int, home: float, goals: float
) -> None:
    attack, defence = state[scorer], state[conceder]
    rate = math.exp(
        min(league[0] + home + attack.mean[0] - defence.mean[1], math.log(goals + 1) + 3)
    )
    # A rout would overshoot, so the slope is taken halfway to it.
    slope = max(rate, (rate + goals) / 2)
    weight = 1 / (_DISPERSION + (attack.variance[0] + defence.variance[1]) * slope)
    surprise = (goals - rate) * weight
    attack.mean[0] += attack.variance[0] * surprise
    defence.mean[1] -= defence.variance[1] * surprise
    attack.variance[0] -= attack.variance[0] ** 2 * rate * weight
    defence.variance[1] -= defence.variance[1] ** 2 * rate * weight
    league[0] += _LEAGUES_PULL * surprise / max(1.0, math.exp(league[0]) / 2)
