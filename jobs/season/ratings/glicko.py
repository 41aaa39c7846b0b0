"""Glicko-2, from Mark Glickman's "Example of the Glicko-2 system".

Each match is a rating period for those in it, with a game against each other team. Time idle adds
the volatility once for each `period` days. A team plays as the mean of its members.
"""

import math
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .field import beaten, new_field, tabulate
from .matches import Forecasts, Matches, end_of_tie, largest, mean_rating, size_of
from .score import Score

SCALE = 173.7178
STATE = np.dtype([(name, "f8") for name in ("rating", "variance", "volatility", "day")])
"""The variance is Glickman's phi squared."""


class Parameters(NamedTuple):
    """Glicko-2's parameters. `deviation` and `volatility` are those of a new player."""

    deviation: float = 350.0
    volatility: float = 0.06
    tau: float = 0.5
    period: float = 365.0
    games: float = 4.0
    """The most that a match counts for, since one finishing order is not many separate games."""
    advantage: float = 0.0


class Glicko2(Score):
    """Glicko-2 ratings, which start at 1500, each with a deviation and a volatility."""

    usual = Parameters()
    steps = {"advantage": 100.0}  # noqa: RUF012
    fixed = ("tau",)

    def __init__(self, players: int, parameters: Parameters) -> None:
        new = (1500, (parameters.deviation / SCALE) ** 2, parameters.volatility, np.nan)
        self._parameters, self.state = parameters, np.full(players, np.array(new, STATE))

    def play(self, matches: Matches) -> Forecasts:
        """Forecast each match and then update its players' state. Return the forecasts."""
        _play(self._parameters, self.state, matches, forecasts := Forecasts.room_for(matches))
        return forecasts

    def ratings(self, players: Array) -> Array:
        """Return these players' current ratings, on Elo's scale."""
        return np.asarray(self.state["rating"][players])

    def deviations(self, day: float) -> Array:
        """Return every player's deviation on a day. Time idle grows it, up to a new player's."""
        periods = np.nan_to_num(day - self.state["day"]) / self._parameters.period
        grown = SCALE * np.sqrt(self.state["variance"] + periods * self.state["volatility"] ** 2)
        return np.asarray(np.minimum(grown, self._parameters.deviation))


@kernel
def _play(parameters: Parameters, state: Array, matches: Matches, forecasts: Forecasts) -> None:
    field, most = new_field(largest(matches)), (parameters.deviation / SCALE) ** 2
    for match in range(len(matches.day)):
        first, end, day = matches.teams[match], matches.teams[match + 1], matches.day[match]
        count, below = end - first, 0.0
        for team in range(first, end):
            variance = 0.0
            for seat in range(matches.seats[team], matches.seats[team + 1]):
                player = state[matches.player[seat]]
                if day > player.day:
                    idle = player.volatility**2 * (day - player.day) / parameters.period
                    player.variance = min(player.variance + idle, most)
                player.day, forecasts.rating[seat] = day, player.rating
                variance += player.variance / size_of(matches, team)
            edge, own = parameters.advantage * matches.edge[team], team - first
            forecasts.strength[team] = mean_rating(matches, forecasts, team) + edge
            forecasts.doubt[team] = SCALE**2 * (0.5 + 3 * variance / math.pi**2)
            field.centre[own] = forecasts.strength[team] / SCALE
            field.rate[own] = field.weight[own] = 1 / math.sqrt(1 + 3 * variance / math.pi**2)
            below += field.weight[own]
        tabulate(field, count)
        share, after, tied = min(1.0, parameters.games / (count - 1)), first, 0.0
        for team in range(first, end):
            if team == after:
                after = end_of_tie(matches, team, end)
                tied = field.weight[team - first : after - first].sum()
                below -= tied
            expected, slope = beaten(field, count, field.centre[team - first])
            surprise = share * (below + tied / 2 - expected)
            information = max(share * (slope - field.weight[team - first] ** 2 / 4), 1e-9)
            for seat in range(matches.seats[team], matches.seats[team + 1]):
                player = state[matches.player[seat]]
                player.volatility = _volatility(
                    player.volatility,
                    player.variance,
                    surprise / information,
                    1 / information,
                    parameters.tau,
                )
                player.variance = 1 / (1 / (player.variance + player.volatility**2) + information)
                player.rating += SCALE * player.variance * surprise


@inner_kernel
def _volatility(sigma: float, variance: float, delta: float, v: float, tau: float) -> float:
    """Return a player's new volatility: Glickman's step 5, by the Illinois method."""
    start, excess, total = math.log(sigma**2), delta**2 - variance - v, variance + v
    a, b = start, math.log(excess) if excess > 0 else start - tau
    while excess <= 0 and _f(b, excess, total, start, tau) < 0:
        b -= tau
    at_a, at_b = _f(a, excess, total, start, tau), _f(b, excess, total, start, tau)
    for _ in range(100):
        if not abs(b - a) > 1e-6:
            break
        c = a + (a - b) * at_a / (at_b - at_a)
        at_c = _f(c, excess, total, start, tau)
        a, at_a = (b, at_b) if at_c * at_b <= 0 else (a, at_a / 2)
        b, at_b = c, at_c
    return min(math.exp(a / 2), 2.0)  # past this it feeds on itself


@inner_kernel
def _f(x: float, excess: float, total: float, start: float, tau: float) -> float:
    power = math.exp(x)
    return power * (excess - power) / (2 * (total + power) ** 2) - (x - start) / tau**2
