"""Finds, in order, the rows that can follow a prefix within a bound, and never lists the others.

Strips overlap in all columns but one, so a row is a walk: a pattern for the first strip, then one
more cell for each strip after it. A pass from the right finds the cheapest way to end each walk.
"""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, signed

from .board import Board
from .strips import ILLEGAL, Bounds

Row = np.uint64
_BLOCKED = 1 << 24


@inner_kernel
def survey(board: Board, bounds: Bounds, grid: Array, row: int, walks: Array) -> int:
    """Fill `walks[strip, pattern]` with the least cost from there on; return the least of all."""
    width, count = np.uint64(bounds.width), np.uint64(len(walks))
    patterns = np.uint64(1) << width
    full, half = patterns - np.uint64(1), patterns >> np.uint64(1)
    forced = _forced_whites(board, grid, row)
    for shift in range(count):
        strip = count - np.uint64(1) - np.uint64(shift)
        state = np.uint64(0)
        for age in range(board.p - 2, 0, -1):
            above = (grid[row - age] >> np.uint64(shift)) & full if age <= row else full
            state = (state | above) << width
        needed = np.uint32((forced >> np.uint64(shift)) & full)
        for pattern in range(patterns):
            cost = np.int32(bounds.rest[row, strip, state + pattern])
            is_legal = (cost != ILLEGAL) & (np.uint32(np.uint32(pattern) & needed) == needed)
            walks[strip, pattern] = cost if is_legal else np.int32(_BLOCKED)
        if shift:
            after = strip + np.uint64(1)
            for tail in range(half):
                onward = min(walks[after, tail + tail], walks[after, tail + tail + np.uint64(1)])
                walks[strip, tail] += onward
                walks[strip, tail + half] += onward
    least = _BLOCKED
    for pattern in range(patterns):
        least = min(least, walks[0, pattern])
    return least


@inner_kernel
def next_child(walks: Array, slack: int, previous: Row, is_first: bool) -> tuple[Row, int]:
    """Return the first row after `previous` that costs at most `slack`, and its cost.

    The cost is -1 if there is none. With `is_first`, `previous` is ignored.
    """
    count, patterns = walks.shape
    first = 0
    if not is_first:
        first = signed(previous >> np.uint64(count - 1))
        pattern, cost, turn, turn_cost = first, signed(walks[0, first]), 0, 0
        for strip in range(1, count):
            pattern = (pattern << 1) & (patterns - 1)
            black, white = walks[strip, pattern], walks[strip, pattern + 1]
            cost -= min(black, white)
            is_white = signed((previous >> np.uint64(count - 1 - strip)) & np.uint64(1))
            if not is_white and cost + white <= slack:
                turn, turn_cost = strip, cost + white
            cost += white if is_white else black
            pattern += is_white
        if turn:
            start = (previous >> np.uint64(count - 1 - turn)) | np.uint64(1)
            return _finish(walks, slack, start, turn, turn_cost)
        first += 1
    for pattern in range(first, patterns):
        if walks[0, pattern] <= slack:
            return _finish(walks, slack, np.uint64(pattern), 0, signed(walks[0, pattern]))
    return np.uint64(0), -1


@inner_kernel
def _finish(walks: Array, slack: int, start: Row, strip: int, cost: int) -> tuple[Row, int]:
    """Extend a walk to the right edge, black wherever the slack allows."""
    count, patterns = walks.shape
    for onward in range(strip + 1, count):
        start <<= np.uint64(1)
        pattern = signed(start & np.uint64(patterns - 1))
        black, white = walks[onward, pattern], walks[onward, pattern + 1]
        cost -= min(black, white)
        is_white = cost + black > slack
        cost += white if is_white else black
        start |= np.uint64(is_white)
    return start, cost


@inner_kernel
def _forced_whites(board: Board, grid: Array, row: int) -> Row:
    if row < board.p - 1:
        return np.uint64(0)
    full = ~np.uint64(0) >> np.uint64(64 - board.cols)
    down = down_left = down_right = full
    for age in range(1, board.p):
        black = ~grid[row - age] & full
        down &= black
        down_left &= black << np.uint64(age)
        down_right &= black >> np.uint64(age)
    return down | down_left | down_right
