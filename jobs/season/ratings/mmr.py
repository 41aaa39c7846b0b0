"""Elo-MMR, from Ebtekar and Liu, "Elo-MMR: A Rating System for Massive Multiplayer Competitions"
(2021), with their rho at 1.

A match gives each team a performance: the level at which its expected rank is its real one. A
rating is a robust mean of a player's performances, in which old ones fade into one Gaussian term.
"""

import math
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .field import new_field, newton, performance, tabulate
from .matches import Forecasts, Matches, end_of_tie, largest, mean_rating, size_of
from .score import Score

KEPT = 12
"""Performances that a player keeps apart. An older one joins the Gaussian term at once."""
STATE = np.dtype(
    [
        *((name, "f8") for name in ("rating", "variance", "day", "centre", "weight")),
        ("games", "i8"),
        *((name, "f8", KEPT) for name in ("performances", "weights")),
    ]
)
_LOGISTIC = math.pi / math.sqrt(3)
_NEW = 350.0


class Parameters(NamedTuple):
    """Elo-MMR's parameters. By default, a regular player's deviation settles at 80."""

    beta: float = 80 * math.sqrt(6)
    """The deviation of a performance about a skill."""
    gamma: float = 80 / math.sqrt(5)
    """How far a skill drifts from match to match, and `idle` in a day."""
    idle: float = 0.5
    advantage: float = 0.0
    caution: float = 1.0
    """Widens the forecasts, and changes no rating."""


class EloMMR(Score):
    """Elo-MMR ratings, which start at 1500 with a deviation of 350."""

    usual = Parameters()
    steps = {"advantage": 100.0}  # noqa: RUF012

    def __init__(self, players: int, parameters: Parameters) -> None:
        new = np.array((1500, _NEW**2, np.nan, 1500, _NEW**-2, 0, 0, 0), STATE)
        self._parameters, self._state = parameters, np.full(players, new)

    def play(self, matches: Matches) -> Forecasts:
        """Forecast each match and then learn each player's performance. Return the forecasts."""
        _play(self._parameters, self._state, matches, forecasts := Forecasts.room_for(matches))
        return forecasts

    def ratings(self, players: Array) -> Array:
        """Return these players' current ratings: the robust means of their performances."""
        return np.asarray(self._state["rating"][players])

    def deviations(self, day: float) -> Array:
        """Return every player's deviation on a day, grown by the days since their last match."""
        idle = np.nan_to_num(day - self._state["day"]) * self._parameters.idle**2
        return np.asarray(np.sqrt(self._state["variance"] + idle))


@kernel
def _play(parameters: Parameters, state: Array, matches: Matches, forecasts: Forecasts) -> None:
    field = new_field(largest(matches))
    for match in range(len(matches.day)):
        first, end, day = matches.teams[match], matches.teams[match + 1], matches.day[match]
        count, unbeaten = end - first, 0.0
        for team in range(first, end):
            variance, own = parameters.beta**2, team - first
            for seat in range(matches.seats[team], matches.seats[team + 1]):
                _diffuse(state, matches.player[seat], parameters, day)
                forecasts.rating[seat] = state[matches.player[seat]].rating
                variance += state[matches.player[seat]].variance / size_of(matches, team)
            edge = parameters.advantage * matches.edge[team]
            field.centre[own] = forecasts.strength[team] = (
                mean_rating(matches, forecasts, team) + edge
            )
            forecasts.doubt[team] = variance * (parameters.caution / _LOGISTIC) ** 2
            field.rate[own] = field.weight[own] = _LOGISTIC / math.sqrt(variance)
            unbeaten += field.weight[own]
        tabulate(field, count)
        after, level = first, field.centre[0]
        for team in range(first, end):
            if team == after:  # a tie is a win and a loss, so the tied count twice in the field
                after = end_of_tie(matches, team, end)
                level = performance(field, count, unbeaten, level, team - first, after - first)
                unbeaten -= field.weight[team - first : after - first].sum()
            for seat in range(matches.seats[team], matches.seats[team + 1]):
                own_level = level + (forecasts.rating[seat] - forecasts.strength[team])
                _learn(state, matches.player[seat], own_level, parameters.beta)


@inner_kernel
def _diffuse(state: Array, number: int, parameters: Parameters, day: float) -> None:
    player = state[number]
    idle = day - player.day if day > player.day else 0.0
    kappa = 1 / (1 + (parameters.gamma**2 + idle * parameters.idle**2) / player.variance)
    stays, moves = kappa * player.weight, (1 - kappa) / player.variance
    player.centre = (stays * player.centre + moves * player.rating) / (stays + moves)
    player.weight, player.variance, player.day = (
        kappa * (stays + moves),
        player.variance / kappa,
        day,
    )
    for old in range(KEPT):
        player.weights[old] *= kappa**2


@inner_kernel
def _learn(state: Array, number: int, level: float, beta: float) -> None:
    player, rate = state[number], _LOGISTIC / (2 * beta)
    slot = player.games % KEPT
    oldest = player.weights[slot]
    if oldest > 0:  # it goes on pulling the rating as hard as it did
        pull = math.tanh(rate * (player.rating - player.performances[slot])) * beta * _LOGISTIC
        moment = player.weight * player.centre + oldest * (player.rating - pull)
        player.weight += oldest
        player.centre = moment / player.weight
    player.performances[slot], player.weights[slot] = level, beta**-2
    player.games, player.variance = player.games + 1, 1 / (1 / player.variance + beta**-2)
    low, high = -np.inf, np.inf
    x = player.rating + (level - player.rating) * player.variance / beta**2
    for _ in range(200):
        excess, slope = player.weight * (x - player.centre), player.weight
        for old in range(min(player.games, KEPT)):
            pull = 1 - 2 / (1 + math.exp(2 * rate * (x - player.performances[old])))
            excess += player.weights[old] * beta * _LOGISTIC * pull
            slope += player.weights[old] * beta * _LOGISTIC * rate * (1 - pull * pull)
        x, low, high, moved = newton(x, excess, slope, low, high, beta)
        if moved < 1e-4:  # the error left is about its square
            break
    player.rating = x
