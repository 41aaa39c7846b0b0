"""The tournament job's tasks. Each gives whole numbers, so batches add up to the same."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from triptych.sdk import Array, Function

from ..formats.block import ITS_SQUARE, LANES, MATCHES, Block, Rules, tally
from ..formats.knockouts import play_double_knockout, play_groups, play_knockout
from ..formats.league import League, play_league
from ..formats.lobbies import play_lobbies
from ..formats.random_draws import strength_table
from ..formats.repeat import LOGGED, Repeat
from ..formats.round_robin import play_round_robin
from ..formats.swiss import play_swiss
from ..formats.user_format import play_own
from ..ratings.elo import RATE
from .entrants import Entrants

_FORMATS = {
    "knockout": play_knockout,
    "double_knockout": play_double_knockout,
    "swiss": play_swiss,
    "groups": play_groups,
    "lobbies": play_lobbies,
}


class Setup(NamedTuple):
    """All that a task needs to play repeats: the format, rules, entrants and seed."""

    format: str | Function | League
    rules: Rules
    entrants: Entrants
    seed: int


class Counts(NamedTuple):
    """A batch's totals: places by entrant, the sums of its figures, and a league's stakes."""

    places: Array
    sums: Array
    stakes: Array


def play_repeats(setup: Setup, first: int, count: int) -> Counts:
    """Play `count` repeats from number `first` on, and return their totals."""
    players, format = len(setup.entrants.names), setup.format
    stakes = np.zeros((players * isinstance(format, League), 3, players), np.int64)
    counts = Counts(
        np.zeros((players, players), np.int64), np.zeros(ITS_SQUARE + 1, np.int64), stakes
    )
    play: Callable[[Rules, Block], Any] = play_round_robin
    if isinstance(format, League):
        play = partial(play_league, league=format, stakes=stakes)
    elif format != "round_robin":
        play = partial(_one_at_a_time(setup), repeat=Repeat.room_for(players))
    for block in _blocks(setup, first, count):
        play(setup.rules, block)
        tally(block, counts.places, counts.sums)
    return counts


def first_repeat(setup: Setup) -> Array:
    """Play the first repeat, and return its matches as `Repeat.log` has them."""
    if setup.format == "round_robin":  # the same matches as in a single group
        rules = setup.rules._replace(groups=1, advance=1, is_seeded=True)
        setup = setup._replace(format="groups", rules=rules)
    (block,), repeat = _blocks(setup, 0, 1), Repeat.room_for(len(setup.entrants.names))
    _one_at_a_time(setup)(setup.rules, block, repeat)
    return np.asarray(repeat.log[: min(LOGGED, block.effort[MATCHES, 0])])


def _one_at_a_time(setup: Setup) -> Callable[..., None]:
    if isinstance(setup.format, Function):
        return partial(play_own, setup.format.load(), setup.entrants.names)
    return _FORMATS[str(setup.format)]


def _blocks(setup: Setup, first: int, count: int) -> Iterator[Block]:
    """Yield `count` unplayed repeats from number `first` on, in blocks of up to `LANES`.

    A league's fixtures hold the ratings, so its strengths are only the departures from them.
    """
    _, ratings, deviations, _ = setup.entrants
    table = strength_table(
        RATE * ratings * (not isinstance(setup.format, League)), RATE * deviations
    )
    for start in range(first, first + count, LANES):
        yield Block.of(table, setup.seed, start, min(LANES, first + count - start))
