"""Rechecks grids and certificates in plain NumPy. It shares no code with the solver.

A certificate cuts the board into parts, and the whites that each part needs add up to a bound:

    packing        blocks (p = 2)        strips
    a a a b        a a b b               a a a . .
    d . . b        a a b b               . b b b .      Strips overlap, so they share each
    d . . b        c c d d               . . c c c      white's cost, and trade at prices
    d c c c        c c d d                              that cancel on any real grid.

A run needs one white and a block all but one. A strip's least cost is found by dynamic programming
(the Viterbi algorithm), from the top down where the solver works from the bottom up.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

UNIT = 2048
"""What one white costs in a strip certificate."""
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))
_NEVER = 1 << 40


def whites_in(pictures: list[str], rows: int, cols: int, p: int) -> list[int]:
    """Return each grid's number of whites. Raise ValueError unless all solve the puzzle."""
    black = _black(pictures, rows, cols)
    for cells in _runs(rows, cols, p):
        if np.logical_and.reduce([black[:, y, x] for y, x in cells]).any():
            raise ValueError(f"a grid has {p} blacks in a line")
    return [int(count) for count in (~black).sum(axis=(1, 2))]


def whites_in_relative(
    pictures: list[str], rows: int, cols: int, shapes: Any, is_torus: bool, symmetry: str
) -> list[int]:
    """Return each grid's number of whites, for a relative of the puzzle.

    The forbidden shapes are lists of (row, column). Raise ValueError if a grid has one in black, or
    lacks the symmetry.
    """
    grids = _black(pictures, rows, cols)
    for black in grids:
        if any(not np.array_equal(black, image) for image in _images(black, symmetry)):
            raise ValueError(f"a grid lacks the symmetry {symmetry}")
        for shape in shapes:
            height, width = np.max(shape, axis=0)
            beyond = [(0, height), (0, width)]
            around = np.pad(black, beyond, "wrap") if is_torus else np.pad(black, beyond)
            if np.all([around[y : y + rows, x : x + cols] for y, x in shape], axis=0).any():
                raise ValueError("a grid has a forbidden shape in black")
    return [int(count) for count in (~grids).sum(axis=(1, 2))]


def _images(grid: NDArray[Any], symmetry: str) -> list[NDArray[Any]]:
    mirrored, turned = grid[:, ::-1], grid[::-1, ::-1]
    return {
        "none": [],
        "mirror": [mirrored],
        "mirror2": [mirrored, turned],
        "half_turn": [turned],
        "diagonal": [grid.T],
        "diagonal2": [grid.T, turned],
        "quarter_turn": [mirrored.T],
        "full": [grid.T, mirrored],
    }[symmetry]


def _black(pictures: list[str], rows: int, cols: int) -> NDArray[Any]:
    lines = [picture.split("/") for picture in pictures]
    if any(len(own) != rows or any(len(line) != cols for line in own) for own in lines):
        raise ValueError(f"a grid is not {rows} by {cols}")
    signs = np.frombuffer("".join(pictures).replace("/", "").encode(), np.uint8)
    if not np.isin(signs, list(b"#.")).all():
        raise ValueError("a grid holds a sign other than # and .")
    return np.asarray(signs.reshape(-1, rows, cols) == ord("#"))


def certified_bound(kind: str, width: int | None, data: bytes, rows: int, cols: int, p: int) -> int:
    """Return how many whites a certificate proves necessary, whatever numbers it holds.

    Raise ValueError if it is malformed.
    """
    rows, cols = max(rows, cols), min(rows, cols)
    numbers = np.frombuffer(data, "<i2").astype(np.int64)
    if kind == "packing":
        return _packing_bound(numbers.reshape(-1, 4), rows, cols, p)
    if kind == "blocks" and p == 2:
        return _block_bound(numbers.reshape(-1, 4), rows, cols)
    if kind != "strips" or not width or not 0 < width <= cols or not 0 < width * (p - 1) <= 20:
        raise ValueError("the certificate is of no known kind")
    prices = numbers.reshape(rows, cols - width, 1 << (width - 1) * (p - 1))
    return _strip_bound(prices, width, cols, p)


def _runs(rows: int, cols: int, p: int) -> list[list[tuple[slice, slice]]]:
    """Return, by direction, the slices that hold the 1st, 2nd, ... p-th cell of its runs."""
    found = []
    for down, right in _STEPS:
        height, length = rows - (p - 1) * down, cols - (p - 1) * abs(right)
        if height > 0 and length > 0:
            corners = [(i * down, i * right + (p - 1) * (right < 0)) for i in range(p)]
            found.append([(slice(y, y + height), slice(x, x + length)) for y, x in corners])
    return found


def _packing_bound(runs: NDArray[Any], rows: int, cols: int, p: int) -> int:
    """Return the number of runs, once they are seen to share no cell. Each needs a white."""
    y, x = (runs[:, [axis]] + runs[:, [axis + 2]] * np.arange(p) for axis in (0, 1))
    is_straight = {(down, right) for down, right in runs[:, 2:].tolist()} <= set(_STEPS)
    is_inside = ((y >= 0) & (y < rows) & (x >= 0) & (x < cols)).all()
    if not (is_straight and is_inside and np.unique(y * cols + x).size == y.size):
        raise ValueError("the certificate's runs overlap, bend or leave the grid")
    return len(runs)


def _block_bound(blocks: NDArray[Any], rows: int, cols: int) -> int:
    """Return the whites that disjoint blocks of up to 2 x 2 need, for p = 2.

    Any two cells of such a block make a run of two, so all but one are white.
    """
    covered = np.zeros((rows, cols), np.int64)
    for y, x, height, width in blocks:
        covered[y : y + height, x : x + width] += 1
    if covered.max() > 1 or (blocks < 0).any() or (blocks[:, 2:] > 2).any():
        raise ValueError("the certificate's blocks overlap or are too large")
    return int(covered.sum()) - len(blocks)


def _strip_bound(prices: NDArray[Any], width: int, cols: int, p: int) -> int:
    """Return the sum of the strips' cheapest fillings, rounded up to whole whites.

    Prices are by row, pair of strips and overlap.
    """
    patterns, strips = 1 << width, cols - width + 1
    states = _all_patches(p - 1, width)  # a state is the last p-1 rows
    # By the row that leaves the state, the rows that stay, and the row that enters.
    barred = np.where(_has_run(states, width, p), _NEVER, 0).reshape(patterns, -1, patterns)
    left_overlap, right_overlap = _numbers(states[..., :-1]), _numbers(states[..., 1:])
    total = 0
    for strip in range(strips):
        newest_row_cost = states[:, -1] @ shares_of(strip, strips, width)
        cheapest = np.where(states.all(axis=(1, 2)), 0, _NEVER)  # above the board all is white
        for row_prices in prices:
            cheapest = (cheapest.reshape(patterns, -1, 1) + barred).min(axis=0).ravel()
            cheapest += newest_row_cost
            cheapest += row_prices[strip][right_overlap] if strip < strips - 1 else 0
            cheapest -= row_prices[strip - 1][left_overlap] if strip > 0 else 0
            cheapest = cheapest.clip(max=_NEVER)
        total += int(cheapest.min())
    return -(-total // UNIT)


def _all_patches(height: int, width: int) -> NDArray[Any]:
    """Return every patch of a size.

    Patch i spells i in binary, in reading order, with 1 for white.
    """
    bits = np.arange(1 << height * width)[:, None] >> np.arange(height * width)[::-1] & 1
    return bits.reshape(-1, height, width)


def _numbers(patches: NDArray[Any]) -> NDArray[Any]:
    """Return each patch's place in `_all_patches`."""
    bits = patches.reshape(len(patches), -1)
    return np.asarray(bits @ (1 << np.arange(bits.shape[1])[::-1]))


def _has_run(states: NDArray[Any], width: int, p: int) -> NDArray[Any]:
    """Return, by the row above a state and the state, whether those p rows hold a black run."""
    black = np.ones((1 << width, len(states), p, width), bool)
    black[:, :, 0], black[:, :, 1:] = _all_patches(1, width) == 0, states == 0
    found = np.zeros(black.shape[:2], bool)
    for cells in _runs(p, width, p):
        found |= np.logical_and.reduce([black[..., y, x] for y, x in cells]).any(axis=(2, 3))
    return found


def shares_of(strip: int, strips: int, width: int) -> list[int]:
    """Return what a strip pays for a white in each of its columns.

    A column's shares add up to UNIT.
    """
    shares = []
    for col in range(strip, strip + width):
        covering = range(max(0, col - width + 1), min(col, strips - 1) + 1)
        shares.append((UNIT + covering.index(strip)) // len(covering))
    return shares
