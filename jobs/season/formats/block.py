"""Holds a block of repeats side by side for a format to play, and counts their results.

Places count from 0, and those who share one all take the best.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import branch, root
from triptych.sdk.kernels import inner_kernel, kernel

from .random_draws import STRENGTH, bits, key_of

LANES = 528
"""The repeats in a block. With a power of two, its rows would evict each other from the cache."""
MATCHES, ROUNDS, DEAD, BEST_WINS, CORRELATION, ITS_SQUARE = range(6)
UNIT = 2**15
"""Correlations are multiplied by this and rounded, so that their sums are whole numbers."""


class Rules(NamedTuple):
    """A tournament's settings, in the form that kernels take."""

    drawing: np.float32
    """Divides each side's odds of winning, which leaves room for a draw."""
    win: int
    draw: int
    legs: int
    best_of: int
    rounds: int
    is_seeded: bool


class Block(NamedTuple):
    """Repeats that are played together: their random keys, true strengths and results.

    The last axis of each array is the repeat.
    """

    low: Array
    high: Array
    strength: Array
    places: Array
    effort: Array
    """Matches, rounds, and matches that decided nothing."""

    @classmethod
    def of(cls, table: Array, seed: int, first: int, count: int) -> "Block":
        """Return `count` unplayed repeats from `first` on, with strengths drawn from `table`."""
        keys, shape = np.empty((2, count), np.uint32), (len(table), count)
        results = np.zeros(shape, np.int32), np.zeros((3, count), np.int32)
        _draw(
            block := cls(keys[0], keys[1], np.empty(shape, np.float32), *results),
            table,
            seed,
            first,
        )
        return block


@kernel
def _draw(block: Block, table: Array, seed: int, first: int) -> None:
    for lane in range(len(block.low)):
        key = branch(root(seed), first + lane)
        block.low[lane], block.high[lane] = np.uint32(key), np.uint32(key >> np.uint64(32))
    choices = np.uint64(table.shape[1])
    for player in range(len(table)):
        own, row, strengths = key_of(STRENGTH, player, 0, 0), block.strength[player], table[player]
        for lane in range(len(row)):
            drawn = np.uint64(bits(block.low[lane], block.high[lane], own))
            row[lane] = strengths[drawn * choices >> np.uint64(32)]


@inner_kernel
def rank(values: Array, places: Array) -> None:
    """Fill `places` with each repeat's ranks: the highest value first, the earlier on a tie.

    Counting runs across repeats at once, so it beats sorting.
    """
    for own in range(len(values)):
        mine, place = values[own], places[own]
        for lane in range(len(place)):
            place[lane] = len(values) - 1 - own
        for other in range(own):
            theirs, their_place = values[other], places[other]
            for lane in range(len(place)):
                is_behind = np.int32(theirs[lane] >= mine[lane])
                place[lane] += is_behind
                their_place[lane] -= is_behind


@kernel
def count_places(block: Block, counts: Array) -> None:
    """Add a played block's places to `counts`, which is by entrant and place."""
    for player in range(len(counts)):
        places, own = block.places[player], counts[player]
        for lane in range(len(places)):
            own[np.uint32(places[lane])] += 1


@kernel
def tally(block: Block, sums: Array) -> None:
    """Add to `sums` how well a played block's places follow the true strengths, and its effort.

    The correlation is Spearman's, on average over the ways of breaking ties.
    """
    players, lanes = block.places.shape
    truth, sharing = np.empty_like(block.places), np.zeros_like(block.places)
    rank(block.strength, truth)
    has_ties = block.places.sum() != lanes * players * (players - 1) // 2
    for player in range(players * has_ties):
        places = block.places[player]
        for lane in range(lanes):
            sharing[np.uint32(places[lane]), lane] += 1
    errors, wins, ties = np.zeros(lanes, np.int64), 0, np.ones(lanes, np.int32)
    for player in range(players):
        places, true = block.places[player], truth[player]
        for lane in range(lanes * has_ties):
            ties[lane] = sharing[np.uint32(places[lane]), lane]
        for lane in range(lanes):
            gap = np.int32(2 * (places[lane] - true[lane]) + ties[lane] - 1)
            errors[lane] += np.int32(3 * gap * gap + ties[lane] * ties[lane] - 1)
            wins += (true[lane] | places[lane] | ties[lane] - 1) == 0
    for lane in range(lanes):
        correlation = round(UNIT * (1 - errors[lane] / (2 * (players**3 - players))))
        sums[CORRELATION] += correlation
        sums[ITS_SQUARE] += correlation**2
    sums[BEST_WINS] += wins
    for what in range(3):
        sums[what] += block.effort[what].sum()
