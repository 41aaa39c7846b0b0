"""Tunes the strips' prices, so that neighbours agree on their overlaps.

    strip k      a b b b b .        Each strip has its own chance for every pattern of `b`. If k
    strip k+1    . b b b b c        favours a pattern more than k+1 does, its price rises: k pays
                                    more for it and k+1 earns more, until the two agree.

A filling's chance goes as exp(-beta * cost), and `messages` sums those chances. The rounds raise
beta, which is annealing: the chances gather on the cheapest fillings, and strips that agree on
those give a tight bound. Floats only choose the prices: `strips.freeze` proves what they give.
"""

from functools import partial
from threading import Semaphore

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel
from triptych.sdk.threads import cores, side_by_side

from .board import Board
from .message_passing import Heading, Model, at_the_edge, cross_row, heading_of
from .price_step import reconcile, to_chances
from .strips import SCALE, shape, strips_of

_LEAST_CHANCE = 1e-60
_LARGEST_FACTOR = 1e100
"""With the floor under the messages, this keeps every product within a float's range."""
_LARGEST_PRICE = 3 * SCALE
_PIECE = 3
"""The strips that a core takes at a time. Each row is two such pieces behind the one before."""


def tune(board: Board, prices: Array, beta: float, sweeps: int) -> Array:
    """Return better prices, after sweeping up and down the rows in turn."""
    strips = strips_of(board.cols, board.p)
    count, states = len(strips.shares), len(strips.left)
    if count == 1:
        return prices
    factors, tuned, reach = np.empty(prices.shape), np.empty_like(prices), np.log(_LARGEST_FACTOR)

    def to_factors(row: int) -> None:
        np.exp((prices[row] * (-beta / SCALE)).clip(-reach, reach), out=factors[row])

    def to_prices(row: int) -> None:
        own = np.log(factors[row]) * (-SCALE / beta)
        tuned[row] = own.clip(-_LARGEST_PRICE, _LARGEST_PRICE).round()

    side_by_side(partial(to_factors, row) for row in range(board.rows))
    weights = np.where(strips.shares < 0, 0, np.exp(strips.shares * (-beta / SCALE)))
    model = Model(weights, factors, np.zeros((board.rows, count, states)))
    for sweep in range(sweeps + 1):  # the first one only lays down messages
        _sweep(board, model, upwards=sweep % 2 == 0, adjusts=sweep > 0)
    side_by_side(partial(to_prices, row) for row in range(board.rows))
    return tuned


def useful_cores(board: Board) -> int:
    """Return how many cores can share a board's tuning."""
    return max(1, shape(board)[0] // (2 * _PIECE))


def _sweep(board: Board, model: Model, upwards: bool, adjusts: bool) -> None:
    """Take each row's strips from the left, with a row under way on each core.

        row r      done done done NOW  .    .        A strip's turn needs its own and the next
        row r + 1  done NOW  .    .    .    .        one's in the row before, and nothing else.

    So the prices are the same for any number of cores.
    """
    heading, turns = heading_of(board.cols, board.p, upwards), len(model.weights) + 1
    carried = at_the_edge(heading, turns - 1, upwards)
    piece = turns if cores() == 1 else _PIECE
    cleared = [Semaphore(turns), *(Semaphore(0) for _ in range(board.rows))]

    def take_row(rank: int, row: int) -> None:
        to_payer = np.zeros(model.factors.shape[2])
        try:
            for first in range(0, turns, piece):
                cleared[rank].acquire()
                stop = min(first + piece, turns)
                _take_turns(heading, model, row, first, stop, carried, to_payer, adjusts)
                if first:  # the next row may now take the piece before this one
                    cleared[rank + 1].release()
        finally:
            cleared[rank + 1].release(turns)

    rows = range(board.rows)[:: -1 if upwards else 1]
    side_by_side(partial(take_row, *place) for place in enumerate(rows))


@kernel
def _take_turns(
    heading: Heading,
    model: Model,
    row: int,
    first: int,
    stop: int,
    carried: Array,
    to_payer: Array,
    adjusts: bool,
) -> None:
    """Move the prices before each of these strips, and then carry the strip before across."""
    for strip in range(first, stop):
        if adjusts and strip < len(carried):
            _adjust(heading, model, row, strip, carried[strip], to_payer)
        if strip > 0:
            cross_row(heading, model, row, strip - 1, carried)


@kernel
def _adjust(
    heading: Heading, model: Model, row: int, strip: int, behind: Array, to_payer: Array
) -> None:
    """Move the prices between a strip and the one before, and renew `to_payer` for the next.

    `to_payer` and `to_earner` are an overlap's weights to the strip on either side, leaving out
    the price between the two.
    """
    states, overlaps = len(behind), len(to_payer)
    unpriced, earned, to_earner = np.empty(states), np.ones(overlaps), np.zeros(overlaps)
    paid = model.factors[row, strip] if strip < model.factors.shape[1] else np.ones(overlaps)
    ahead, weights = model.messages[row, strip], model.weights[strip]
    left, right = heading.left, heading.right
    for state in range(np.uint64(states)):
        weight = behind[heading.predecessors[state]] * ahead[heading.reversed[state]]
        unpriced[state] = weight = weight * weights[heading.newest_row[state]]
        to_earner[left[state]] += weight * paid[right[state]]
    if strip > 0:
        shared = model.factors[row, strip - 1]
        to_chances(shared, to_payer, to_earner)
        reconcile(shared, to_payer, to_earner, (_LEAST_CHANCE, _LARGEST_FACTOR), True)
        np.divide(1.0, shared, earned)
    to_payer[:] = 0
    for state in range(np.uint64(states)):
        to_payer[right[state]] += unpriced[state] * earned[left[state]]
