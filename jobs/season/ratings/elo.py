"""Elo with an advantage for the first side. A match is a game against each other team.

`specified.update_elo` has the same rule with no advantage. It sums pair by pair, and this through a
table that suits lobbies of thousands. They round differently, so each keeps its runs' values.
"""

import math
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .field import Field, beaten, new_field, tabulate
from .matches import Forecasts, Matches, end_of_tie, largest, mean_rating
from .score import Score

RATE = math.log(10) / 400
DOUBT = 0.5 / RATE**2


class Parameters(NamedTuple):
    """Elo's K, and the rating points that being at home, or moving first, is worth."""

    k: float = 32.0
    advantage: float = 0.0


class Elo(Score):
    """Elo ratings, which start at 1500. A team plays as the mean of its members."""

    usual = Parameters()
    steps = {"advantage": 100.0}  # noqa: RUF012

    def __init__(self, players: int, parameters: Parameters) -> None:
        self._parameters, self._ratings = parameters, np.full(players, 1500.0)

    def play(self, matches: Matches) -> Forecasts:
        """Forecast each match and then update its players' ratings. Return the forecasts."""
        _play(self._parameters, self._ratings, matches, forecasts := Forecasts.room_for(matches))
        return forecasts

    def ratings(self, players: Array) -> Array:
        """Return these players' current Elo ratings."""
        return np.asarray(self._ratings[players])

    def deviations(self, day: float) -> Array:
        """Return NaN for every player, since Elo has no deviations."""
        return np.full(len(self._ratings), np.nan)


@kernel
def _play(parameters: Parameters, ratings: Array, matches: Matches, forecasts: Forecasts) -> None:
    field = new_field(largest(matches))
    for match in range(len(matches.day)):
        first, end = matches.teams[match], matches.teams[match + 1]
        for seat in range(matches.seats[first], matches.seats[end]):
            forecasts.rating[seat] = ratings[matches.player[seat]]
        for team in range(first, end):
            edge = parameters.advantage * matches.edge[team]
            forecasts.strength[team] = mean_rating(matches, forecasts, team) + edge
            forecasts.doubt[team] = DOUBT
        update(parameters.k, ratings, matches, forecasts, field, first, end)


@inner_kernel
def update(
    k: float,
    ratings: Array,
    matches: Matches,
    forecasts: Forecasts,
    field: Field,
    first: int,
    end: int,
) -> None:
    """Update the ratings for the match of the teams from `first` to `end`.

    Their strengths must be in `forecasts` already. K is shared among a team's opponents.
    """
    count, after = end - first, first
    for own in range(count):
        field.centre[own], field.rate[own], field.weight[own] = (
            forecasts.strength[first + own],
            RATE,
            1,
        )
    tabulate(field, count)
    for team in range(first, end):
        after = end_of_tie(matches, team, end) if team == after else after
        # A team ties with itself here, and in the field.
        won = end - after + (after - first - matches.place[team]) / 2
        surprise = won - beaten(field, count, forecasts.strength[team])[0]
        for seat in range(matches.seats[team], matches.seats[team + 1]):
            ratings[matches.player[seat]] += k * surprise / (count - 1)
