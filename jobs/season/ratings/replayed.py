"""Follows any matches with the seasons' three scores: the spicy index, Elo and Plackett-Luce."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from . import elo, specified
from .field import new_field
from .matches import Forecasts, Matches, largest
from .specified import NEW_PLAYER, PLAYER, Result

_PAIR_BY_PAIR = 10_000
"""Past so many teams, Elo's games are summed through the tabulated field."""


class Three(NamedTuple):
    """The forecasts of the spicy index, Elo and Plackett-Luce, for the same matches."""

    spicy: Forecasts
    elo: Forecasts
    mu: Forecasts


def new_records(players: int) -> Array:
    """Return the records of so many players who have not yet played."""
    return np.full(players, NEW_PLAYER, PLAYER)


def play(records: Array, matches: Matches, elo_k: float) -> Three:
    """Update the players' records from the matches, and return what each score forecast."""
    three = Three(*map(Forecasts.room_for, [matches] * 3))
    room = Result.room_for(int(np.diff(matches.seats[matches.teams]).max(initial=2)))
    _play(records, records["elo"], matches, elo_k, room, three)
    return three


@kernel
def _play(
    players: Array, elos: Array, matches: Matches, k: float, result: Result, three: Three
) -> None:
    field = new_field(largest(matches))
    for match in range(len(matches.day)):
        first, end = matches.teams[match], matches.teams[match + 1]
        count, start = end - first, matches.seats[first]
        for seat in range(start, matches.seats[end]):
            result.members[seat - start] = matches.player[seat]
            player = players[matches.player[seat]]
            three.spicy.rating[seat], three.elo.rating[seat] = player.spicy, player.elo
            three.mu.rating[seat] = player.mu
        for own in range(count):
            result.places[own] = matches.place[first + own]
            result.starts[own + 1] = matches.seats[first + own + 1] - start
        specified.sum_teams(players, result, count)
        for own in range(count):
            three.spicy.strength[first + own] = result.sums[specified.SPICY, own]
            three.elo.strength[first + own] = result.sums[specified.ELO, own]
            three.mu.strength[first + own] = result.sums[specified.MU, own]
            three.elo.doubt[first + own] = elo.DOUBT
            three.mu.doubt[first + own] = result.sums[specified.VARIANCE, own] + specified.BETA**2
        if count > _PAIR_BY_PAIR:
            elo.update(k, elos, matches, three.elo, field, first, end)
        else:
            specified.update_elo(players, result, count, k)
        specified.update_plackett_luce(players, result, count)
        specified.award(players, result, count)
