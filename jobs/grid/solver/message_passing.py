"""Sums the weights of all the ways to fill a strip, a row at a time.

    ? ? ? ? ?    |     `carried`: the weight of the rows behind, which this sweep brings
    # . # # #    v
    # # # . #          a state: p-1 rows
    . # # # #    ^
    ? ? ? ? ?    |     `messages`: the weight of the rows ahead, left by the sweep before

The two multiply to give a state's chance. This is the sum-product algorithm on a chain, also called
forward-backward: see Kschischang, Frey and Loeliger, "Factor graphs and the sum-product algorithm",
IEEE Transactions on Information Theory, 2001.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .strips import strips_of

_LEAST_WEIGHT = 1e-130
"""Keeps the product of two messages from rounding to zero."""


class Heading(NamedTuple):
    """Tables by state for a sweep. Going up is going down with each state's rows reversed."""

    width: int
    predecessors: Array
    """Where `carried` holds the total weight of the states that may come before this one."""
    reversed: Array
    """The same rows as the opposite sweep numbers them."""
    left: Array
    right: Array
    newest_row: Array
    """The state's lowest row on the board, whose whites it pays for."""


class Model(NamedTuple):
    """The weights, price factors and messages that the sweeps share while prices are tuned."""

    weights: Array
    """exp(-beta * share of the whites), by strip and row pattern."""
    factors: Array
    """exp(-beta * price), by row, pair of strips and overlap."""
    messages: Array
    """By row, strip and state: the weight that the last sweep brought there."""


@cache
def heading_of(cols: int, p: int, upwards: bool) -> Heading:
    """Return the tables by state for a sweep up or down a board of this width."""
    strips = strips_of(cols, p)
    width, state = strips.width, np.arange(len(strips.left))
    full, oldest = (1 << width) - 1, (p - 2) * width
    flipped = sum((state >> age * width & full) << oldest - age * width for age in range(p - 1))
    # Read backwards, a state forces whites on the row before it.
    predecessors = strips.forced[flipped].astype(int) << oldest | state >> width
    upright = np.asarray(flipped if upwards else state)
    tables = (predecessors, flipped, strips.left[upright], strips.right[upright], upright & full)
    return Heading(width, *(np.asarray(table, np.uint16) for table in tables))


def at_the_edge(heading: Heading, strips: int, upwards: bool) -> Array:
    """Return the weights that a sweep carries into its first row. Any state may end a strip."""
    states = len(heading.predecessors)
    carried = np.ones((strips, states))
    if not upwards:  # the rows above the board are white
        newer_rows = states >> heading.width
        carried[:, np.arange(states) % newer_rows != newer_rows - 1] = 0
    return carried


@kernel
def cross_row(heading: Heading, model: Model, row: int, strip: int, carried: Array) -> None:
    """Leave a strip's message at this row, and carry its weights on to the next."""
    count, states = carried.shape
    free = np.ones(model.factors.shape[2])
    paid = model.factors[row, strip] if strip < count - 1 else free
    earned = 1 / model.factors[row, strip - 1] if strip > 0 else free
    own, message, weights = carried[strip], model.messages[row, strip], model.weights[strip]
    for state in range(np.uint64(states)):
        message[state] = own[heading.predecessors[state]]
    total = 1e-300
    for state in range(np.uint64(states)):
        price = paid[heading.right[state]] * earned[heading.left[state]]
        own[state] = message[state] * weights[heading.newest_row[state]] * price
        total += own[state]
    scale = 1 / total
    for state in range(np.uint64(states)):
        own[state] = max(own[state] * scale, _LEAST_WEIGHT)
    _sum_over_supersets(own, heading.width)


@kernel
def _sum_over_supersets(values: Array, bits: int) -> None:
    """Replace each entry by the sum of those with the same or more of its high bits set."""
    for bit in range(1, bits + 1):
        half = len(values) >> bit
        for start in range(0, len(values), 2 * half):
            black, white = values[start : start + half], values[start + half : start + 2 * half]
            for index in range(half):
                black[index] += white[index]
