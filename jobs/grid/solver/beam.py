"""Finds a good grid fast, by keeping only the most promising prefixes of each length."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import branch
from triptych.sdk.kernels import count_bits, kernel

from .board import Board, whites_in
from .next_rows import next_child, survey
from .strips import SCALE, Bounds

_REACH = 2 * SCALE
"""How far above the best prefix the others may lie."""
_CHILD = np.dtype([("bound", "i8"), ("frontier", "u8"), ("parent", "i8"), ("row", "u8")])


class Beam(NamedTuple):
    """The prefixes that are kept, best first, each with its lower bound."""

    grids: Array
    bounds: Array


def beam_search(board: Board, bounds: Bounds, width: int) -> Array:
    """Return the best grid found by keeping at most `width` prefixes at each row."""
    bounds.rest.flags.writeable = bounds.offsets.flags.writeable = False
    beam = Beam(np.zeros((1, board.rows), np.uint64), np.array([bounds.root]))
    for row in range(board.rows):
        best = _best_children(board, bounds, beam, row, width)
        beam = Beam(beam.grids[best["parent"]], best["bound"].copy())
        beam.grids[:, row] = best["row"]
    return np.asarray(beam.grids[whites_in(beam.grids).argmin()].copy())


def _best_children(board: Board, bounds: Bounds, beam: Beam, row: int, width: int) -> Array:
    """Gather children, and each time the buffer fills, cut it back and lower the limit."""
    children = np.empty(3 * width, _CHILD)
    kept, limit = 0, -1
    while True:
        filled, limit = _gather(board, bounds, beam, row, children, kept, limit)
        ranked = children[np.argsort(children["bound"][:filled], kind="stable")]
        _, firsts = np.unique(ranked["frontier"], return_index=True)
        best = ranked[np.sort(firsts)[:width]]
        if filled < len(children):
            return best
        # The last child stays at the end of the buffer, which is where gathering resumes.
        kept = len(best)
        children[:kept] = best
        limit = int(best["bound"][-1]) - 1 if kept == width else limit


@kernel
def _gather(
    board: Board, bounds: Bounds, beam: Beam, row: int, children: Array, filled: int, limit: int
) -> tuple[int, int]:
    walks = np.empty((bounds.rest.shape[1], 1 << bounds.width), np.int32)
    is_first = filled == 0
    first_parent, child = (0, np.uint64(0)) if is_first else (children[-1].parent, children[-1].row)
    for parent in range(first_parent, len(beam.grids)):
        if filled and beam.bounds[parent] > limit:
            break
        grid, spent, frontier = beam.grids[parent], bounds.offsets[row], np.uint64(0)
        for above in range(row):
            spent += SCALE * count_bits(grid[above])
        for above in range(max(0, row - board.p + 2), row):
            frontier = branch(frontier ^ grid[above], 0)
        least = spent + survey(board, bounds, grid, row, walks)
        if not filled:
            limit = least + _REACH
        while True:
            child, cost = next_child(walks, limit - spent, child, is_first)
            is_first = cost < 0
            if is_first:
                break
            entry = children[filled]
            entry.bound, entry.parent, entry.row = spent + cost, parent, child
            entry.frontier = frontier ^ child
            filled += 1
            if filled == len(children):
                return filled, limit
    return filled, limit
