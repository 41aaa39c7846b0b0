"""Defines a player's record, and what one result does to the three scores that every job keeps."""

import math
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, signed

PLAYER = np.dtype(
    [
        ("spicy", "i8"),
        ("games", "i4"),
        ("wins", "i4"),
        ("elo", "f8"),
        ("mu", "f8"),
        ("variance", "f8"),
        ("skill", "f8"),
    ]
)
"""All that a match reads or writes, side by side, since fetching it is most of the work."""
NEW_PLAYER = np.array((1000, 0, 0, 1500, 25, (25 / 3) ** 2, np.nan), PLAYER)
BETA, TAU, KAPPA = 25 / 6, 25 / 300, 1e-4
SCORES = ("spicy", "elo", "mu")
MATCHES, PAIRS, SPREAD, SPICY_RIGHT, ELO_RIGHT, MU_RIGHT, SKILL_RIGHT = range(7)
"""Places in the tallies. They are whole numbers, so their sums do not depend on batching: a pair
called right counts 2 and an even call 1, and spreads are in millionths."""
SPICY, ELO, MU, _SKILL, VARIANCE, _STRENGTH, _CHANGE = range(7)


class Result(NamedTuple):
    """A reusable buffer for one match's teams, in finishing order."""

    members: Array
    starts: Array
    """Team t is `members[starts[t] : starts[t + 1]]`."""
    places: Array
    """Each team's place, from 0. Tied teams share the best of their places."""
    sums: Array

    @classmethod
    def room_for(cls, players: int) -> "Result":
        """Return an empty result that can hold a match of up to so many players."""
        members, starts, places = np.zeros((3, players + 1), np.uint32)
        return cls(members, starts, places, np.zeros((_CHANGE + 1, players)))


def new_tallies() -> Array:
    """Return tallies of zero, indexed by MATCHES, PAIRS and the other places."""
    return np.zeros(SKILL_RIGHT + 1, np.int64)


@inner_kernel
def gain(place: int, teams: int) -> int:
    """Return the spicy index that a place, counted from 0, gains under the specified rules.

    The division is whole, so the winner of twelve gains 99.
    """
    return (teams - place - 1) * (100 // (teams - 1))


@inner_kernel
def award(players: Array, result: Result, teams: int) -> None:
    """Add a result to each of its players' spicy index, games and wins."""
    team, per_place = np.uint64(0), gain(teams - 2, teams)
    for seat in range(np.uint64(result.starts[teams])):
        team += np.uint64(seat == result.starts[team + np.uint64(1)])
        player, place = players[result.members[seat]], signed(result.places[team])
        player.spicy += (teams - place - 1) * per_place
        player.games += 1
        player.wins += place == 0


@inner_kernel
def rate(players: Array, result: Result, teams: int, tallies: Array, elo_k: float) -> None:
    """Judge each score's forecast of this result, then update Elo and Plackett-Luce."""
    sum_teams(players, result, teams)
    _judge(result, teams, tallies)
    update_elo(players, result, teams, elo_k)
    update_plackett_luce(players, result, teams)


@inner_kernel
def sum_teams(players: Array, result: Result, teams: int) -> None:
    """Fill `result.sums` with teams' mean spicy index and Elo, and total mu, skill and variance."""
    sums = result.sums
    for team in range(teams):
        spicy = elo = mu = skill = variance = 0.0
        for seat in range(result.starts[team], result.starts[team + 1]):
            player = players[result.members[seat]]
            spicy, elo, skill = spicy + player.spicy, elo + player.elo, skill + player.skill
            mu, variance = mu + player.mu, variance + (player.variance + TAU**2)
        size = result.starts[team + 1] - result.starts[team]
        sums[SPICY, team], sums[ELO, team] = spicy / size, elo / size
        sums[MU, team], sums[_SKILL, team], sums[VARIANCE, team] = mu, skill, variance


@inner_kernel
def _judge(result: Result, teams: int, tallies: Array) -> None:
    sums, pairs, spicy, elo, mu, skill = result.sums, 0, 0, 0, 0, 0
    for behind in range(teams):
        pairs += result.places[behind]
        for ahead in range(result.places[behind]):
            spicy += _call(sums[SPICY, ahead], sums[SPICY, behind])
            elo += _call(sums[ELO, ahead], sums[ELO, behind])
            mu += _call(sums[MU, ahead], sums[MU, behind])
            skill += _call(sums[_SKILL, ahead], sums[_SKILL, behind])
    tallies[PAIRS] += pairs
    tallies[SPICY_RIGHT] += spicy
    tallies[ELO_RIGHT] += elo
    tallies[MU_RIGHT] += mu
    tallies[SKILL_RIGHT] += skill


@inner_kernel
def _call(winner: float, loser: float) -> int:
    return int(winner > loser) + int(winner >= loser)


@inner_kernel
def update_elo(players: Array, result: Result, teams: int, k: float) -> None:
    """Update the Elo of a result's players, after `sum_teams`.

    A match is a game against each other team, and K is shared among those games.
    """
    strength, change = result.sums[_STRENGTH], result.sums[_CHANGE]
    for team in range(teams):
        lead = result.sums[ELO, team] - result.sums[ELO, 0]
        strength[team], change[team] = math.exp(lead * (math.log(10) / 400)), 0.0
    for behind in range(teams):
        lost = 0.0
        for ahead in range(behind):
            score = 1.0 if ahead < result.places[behind] else 0.5
            surprise = score - strength[ahead] / (strength[ahead] + strength[behind])
            change[ahead] += surprise
            lost += surprise
        change[behind] -= lost
    for team in range(teams):
        for seat in range(result.starts[team], result.starts[team + 1]):
            players[result.members[seat]].elo += change[team] * (k / (teams - 1))


@inner_kernel
def update_plackett_luce(players: Array, result: Result, teams: int) -> None:
    """Apply Weng and Lin's update to each player's mu and variance, after `sum_teams`.

    Each place is a draw among the teams not yet placed, so a team needs only its chances in the
    draws up to its own, and their squares: running sums give both.

    Ties follow Efron: in the draws for a tie's places, each tied team is still partly present.
    """
    mu, variance = result.sums[MU], result.sums[VARIANCE]
    strength, unplaced = result.sums[_STRENGTH], result.sums[_CHANGE]
    c_squared, top = teams * BETA**2, mu[0]
    for team in range(teams):
        c_squared, top = c_squared + variance[team], max(top, mu[team])
    per_c, rest = 1 / math.sqrt(c_squared), 0.0
    for team in range(teams - 1, -1, -1):
        strength[team] = math.exp(max((mu[team] - top) * per_c, -300.0))
        unplaced[team] = rest = rest + strength[team]
    first, draws, squares = 0, 0.0, 0.0
    while first < teams:
        end, tied = first + 1, strength[first]
        while end < teams and result.places[end] == first:
            end, tied = end + 1, tied + strength[end]
        own_draws, own_squares = draws, squares
        for turn in range(end - first):
            gone = turn / (end - first) if turn else 0.0
            inverse = 1 / (unplaced[first] - gone * tied)
            draws, squares = draws + inverse, squares + inverse * inverse
            own_draws += (1 - gone) * inverse
            own_squares += ((1 - gone) * inverse) ** 2
        for team in range(first, end):
            chance = strength[team] * own_draws
            push = (1 - chance) * per_c
            shrink = (
                (chance - strength[team] ** 2 * own_squares) * math.sqrt(variance[team]) * per_c**3
            )
            for seat in range(result.starts[team], result.starts[team + 1]):
                player = players[result.members[seat]]
                own = player.variance + TAU**2
                player.mu += own * push
                player.variance = own * max(1 - own * shrink, KAPPA)
        first = end
