"""Tunes the strips' prices, so that neighbours agree on their overlaps.

    strip k      a b b b b .        Each strip has its own chance for every pattern of `b`. If k
    strip k+1    . b b b b c        favours a pattern more than k+1 does, its price rises: k pays
                                    more for it and k+1 earns more, until the two agree.

A filling's chance goes as exp(-beta * cost), and `messages` sums those chances. The rounds raise
beta, which is annealing: the chances gather on the cheapest fillings, and strips that agree on
those give a tight bound. Floats only choose the prices: `strips.freeze` proves what they give.
"""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .board import Board
from .message_passing import Heading, Model, at_the_edge, cross_row, heading_of
from .price_step import reconcile, to_chances
from .strips import SCALE, strips_of

_LEAST_CHANCE = 1e-60
_LARGEST_FACTOR = 1e100
"""With the floor under the messages, this keeps every product within a float's range."""
_LARGEST_PRICE = 3 * SCALE


def tune(board: Board, prices: Array, beta: float, sweeps: int) -> Array:
    """Return better prices, after sweeping up and down the rows in turn."""
    strips = strips_of(board.cols, board.p)
    count, states = len(strips.shares), len(strips.left)
    if count == 1:
        return prices
    factors = prices * (-beta / SCALE)
    reach = np.log(_LARGEST_FACTOR)
    np.exp(factors.clip(-reach, reach, out=factors), out=factors)
    weights = np.where(strips.shares < 0, 0, np.exp(strips.shares * (-beta / SCALE)))
    model = Model(weights, factors, np.zeros((board.rows, count, states)))
    for sweep in range(sweeps + 1):  # the first one only lays down messages
        _sweep(board, model, upwards=sweep % 2 == 0, adjusts=sweep > 0)
    np.log(factors, out=factors)
    factors *= -SCALE / beta
    factors.clip(-_LARGEST_PRICE, _LARGEST_PRICE, out=factors)
    return np.asarray(factors.round(out=factors), np.int16)


def _sweep(board: Board, model: Model, upwards: bool, adjusts: bool) -> None:
    heading = heading_of(board.cols, board.p, upwards)
    carried = at_the_edge(heading, len(model.weights), upwards)
    for row in range(board.rows)[:: -1 if upwards else 1]:
        if adjusts:
            _adjust_row(heading, model, row, carried)
        cross_row(heading, model, row, carried)


@kernel
def _adjust_row(heading: Heading, model: Model, row: int, carried: Array) -> None:
    """Move the prices of one row, pair by pair from the left."""
    count, states = carried.shape
    overlaps = model.factors.shape[2]
    unpriced, free, earned = np.empty(states), np.ones(overlaps), np.ones(overlaps)
    # An overlap's weight to the strip on either side, leaving out the price between the two.
    to_payer, to_earner = np.zeros(overlaps), np.zeros(overlaps)
    left, right = heading.left, heading.right
    for strip in range(count):
        paid = model.factors[row, strip] if strip < count - 1 else free
        behind, ahead, weights = carried[strip], model.messages[row, strip], model.weights[strip]
        to_earner[:] = 0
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
