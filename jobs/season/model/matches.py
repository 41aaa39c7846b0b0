"""Plays lobbies: draws the teams and the finishing order, and applies the result."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError
from triptych.sdk.draws import Key, branch, fraction
from triptych.sdk.kernels import inner_kernel, kernel, prefetch, signed

from ..ratings.specified import MATCHES, SCORES, SPREAD, Result, award, gain, new_tallies, rate
from .balancing import seat_fairly
from .queues import shuffle

SEAT = np.dtype([("team", "i2"), ("rank", "i2"), ("gain", "i2")])
_AHEAD = 36
"""Records are fetched this many seats early: with a million players, none is in the cache."""


class Game(NamedTuple):
    """The rules of a season's matches: their size, and how they are teamed, decided and rated."""

    lobby: int
    team_size: int
    balance_by: int
    """An index into SCORES, one past them for another score, or -1 for random teams."""
    by_skill: bool
    luck: float
    is_rated: bool
    has_history: bool
    elo_k: float


class Lobbies(NamedTuple):
    """Some of a round's matches, in order."""

    lineup: Array
    first: int
    """The first match's number within the round."""
    keys: Array
    """The round's draws of teams, results and luck."""
    ratings: Array = np.zeros(0)
    """Each seat's rating, where teams are balanced by a score beyond the first three."""
    given: Array = np.zeros(0)
    """Where a user's function plays the matches: from each one's first seat, its teams' scores."""


class Played(NamedTuple):
    """What a batch of matches writes: each seat's team, rank and gain, and the tallies."""

    seats: Array
    tallies: Array


def team_size(mode: str, lobby: int) -> int:
    """Return the players in a team. Raises InputError unless a lobby is two or more whole teams."""
    size = {"solo": 1, "duo": 2, "squad": 3, "teams": lobby // 2}[mode]
    if lobby % size or lobby < 2 * size or (mode == "teams" and lobby % 2):
        raise InputError(
            f"job.lobby={lobby} does not make two or more whole teams in job.mode={mode}. Try 12."
        )
    return size


def batches(
    game: Game, lobbies: Lobbies, players: Array, matches: int
) -> tuple[Array, list[Callable[[], Array]]]:
    """Return room for a round's history, and functions that each play up to `matches` matches.

    Nobody plays twice in a round, so they can run in any order or at once. Each returns its
    tallies.
    """
    lineup, step = lobbies.lineup, matches * game.lobby
    seats = np.empty(len(lineup) * game.has_history, SEAT)

    def play(start: int) -> Array:
        part = slice(start, start + step)
        by_seat = lobbies.ratings[part], lobbies.given[part]
        own = Lobbies(lineup[part], start // game.lobby, lobbies.keys, *by_seat)
        played = Played(seats[start : start + step], new_tallies())
        _play(game, own, players, own.lineup, Result.room_for(game.lobby), played)
        return played.tallies

    return seats, [partial(play, start) for start in range(0, len(lineup), step)]


@kernel
def _play(
    game: Game, lobbies: Lobbies, players: Array, rows: Array, result: Result, played: Played
) -> None:
    size, keys, whole_teams = game.team_size, lobbies.keys, game.lobby // game.team_size
    drawn, order = np.empty(game.lobby, np.uint32), np.empty(game.lobby, np.uint32)
    values, ranked = np.empty(game.lobby), np.empty(game.lobby, np.uint32)
    for team in range(whole_teams + 1):
        result.starts[team], result.places[team] = team * size, team
    for match in range((len(rows) + game.lobby - 1) // game.lobby):
        start, number = match * game.lobby, lobbies.first + match
        count = min(game.lobby, len(rows) - start)
        teams = whole_teams if count == game.lobby else count // size
        for later in range(start + _AHEAD, min(start + _AHEAD + count, len(rows))):
            prefetch(players, rows[later], 0)
            if game.is_rated:
                prefetch(players, rows[later], players.itemsize - 1)
        for seat in range(count):
            order[seat] = seat
        if _draw_teams(game, lobbies, players, match, count, values, ranked, drawn):
            seat_fairly(values, ranked[:count], teams, start, drawn)
        if len(lobbies.given):
            _rank(lobbies.given[start:], teams, order)
            for place in range(1, teams):
                is_tied = (
                    lobbies.given[start + order[place]] == lobbies.given[start + order[place - 1]]
                )
                result.places[place] = result.places[place - 1] if is_tied else place
            played.tallies[SPREAD] += _spread(players, rows[start : start + count])
        elif game.by_skill:
            for team in range(teams):
                values[team] = 0
                for seat in drawn[team * size : (team + 1) * size]:
                    noise = gumbel(branch(keys[2], lobbies.lineup[seat]))
                    values[team] += players[rows[seat]].skill + game.luck * noise
            _rank(values, teams, order)
            played.tallies[SPREAD] += _spread(players, rows[start : start + count])
        else:
            shuffle(order[:teams], branch(keys[1], number))
        for member in range(np.uint64(size)):
            for place in range(np.uint64(teams)):
                seat = drawn[result.starts[order[place]] + member]
                result.members[result.starts[place] + member] = rows[seat]
        for place in range(teams * game.has_history):
            for seat in drawn[order[place] * size : (order[place] + 1) * size]:
                row = played.seats[seat]
                shared = signed(result.places[place])
                row.team, row.rank, row.gain = order[place], shared + 1, gain(shared, teams)
        if game.is_rated:
            rate(players, result, teams, played.tallies, game.elo_k)
        award(players, result, teams)
        played.tallies[MATCHES] += 1


@kernel
def teams_of(game: Game, lobbies: Lobbies, players: Array) -> Array:
    """Return the line-up with each match's players arranged team by team."""
    teamed, drawn = lobbies.lineup.copy(), np.empty(game.lobby, np.uint32)
    values, ranked = np.empty(game.lobby), np.empty(game.lobby, np.uint32)
    for start in range(0, len(teamed), game.lobby):
        count = min(game.lobby, len(teamed) - start)
        if _draw_teams(game, lobbies, players, start // game.lobby, count, values, ranked, drawn):
            seat_fairly(values, ranked[:count], count // game.team_size, start, drawn)
        for seat in range(count):
            teamed[start + seat] = lobbies.lineup[drawn[seat]]
    return teamed


@inner_kernel
def _draw_teams(
    game: Game,
    lobbies: Lobbies,
    players: Array,
    match: int,
    count: int,
    values: Array,
    ranked: Array,
    drawn: Array,
) -> bool:
    """Draw one match's teams, so that team t gets the seats `drawn[t * size : (t + 1) * size]`.

    For balanced teams it only ranks the seats and returns True, since an inner kernel cannot make
    the arrays that balancing needs.
    """
    start, size = match * game.lobby, game.team_size
    for seat in range(count):
        drawn[seat] = start + seat
    if size > 1 and game.balance_by < 0:
        shuffle(drawn[:count], branch(lobbies.keys[0], lobbies.first + match))
    elif size > 1:
        for seat in range(count):
            if game.balance_by < len(SCORES):
                values[seat] = score_of(players, lobbies.lineup[start + seat], game.balance_by)
            else:
                values[seat] = lobbies.ratings[start + seat]
        _rank(values, count, ranked)
    return size > 1 and game.balance_by >= 0


@inner_kernel
def _rank(values: Array, count: int, order: Array) -> None:
    """Fill `order` with the indices of the first `count` values, from the highest down.

    The earlier goes first on a tie. Counting has no branches, so it beats sorting.
    """
    for own in range(count):
        ahead = 0
        for other in range(count):
            ahead += (values[other] > values[own]) | (
                (values[other] == values[own]) & (other < own)
            )
        order[ahead] = own


@inner_kernel
def score_of(players: Array, row: int, which: int) -> float:
    """Return a player's spicy index, Elo or mu, where `which` is an index into SCORES."""
    player = players[row]
    return float(player.mu if which == len(SCORES) - 1 else player.elo if which else player.spicy)


@inner_kernel
def gumbel(key: Key) -> float:
    """Return the key's draw from the standard Gumbel distribution, for a player's luck."""
    return -math.log(-math.log(fraction(key)))


@inner_kernel
def _spread(players: Array, rows: Array) -> int:
    """Return the standard deviation of a lobby's true skills, in millionths."""
    total = squares = 0.0
    for row in rows:
        total, squares = total + players[row].skill, squares + players[row].skill ** 2
    return int(1e6 * math.sqrt(max(0.0, squares / len(rows) - (total / len(rows)) ** 2)) + 0.5)
