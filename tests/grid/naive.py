"""Slow, obvious twins of the grid kernels."""

import functools
import itertools

import numpy as np


def runs(rows, cols, p):
    for y, x, (down, right) in itertools.product(
        range(rows), range(cols), [(0, 1), (1, 0), (1, 1), (1, -1)]
    ):
        cells = [(y + i * down, x + i * right) for i in range(p)]
        if all(0 <= a < rows and 0 <= b < cols for a, b in cells):
            yield [a * cols + b for a, b in cells]


def pictures_within(rows, cols, p, budget):
    """Every grid with at most `budget` whites, in order. Tries both colours for each cell."""
    grids, every_run = np.zeros(1, np.int64), list(runs(rows, cols, p))
    for cell in range(rows * cols):
        grids = np.stack([grids, grids | 1 << cell], axis=1).ravel()
        grids = grids[np.unpackbits(grids.view(np.uint8)).reshape(-1, 64).sum(axis=1) <= budget]
        for run in every_run:
            if max(run) == cell:
                grids = grids[grids & sum(1 << each for each in run) != 0]
    return [
        "/".join("".join("#."[grid >> y * cols + x & 1] for x in range(cols)) for y in range(rows))
        for grid in grids.tolist()
    ]


@functools.cache
def optimal_pictures(rows, cols, p):
    budgets = itertools.count(rows * (cols // p))
    return next(filter(None, (pictures_within(rows, cols, p, budget) for budget in budgets)))


def fewest_whites(rows, cols, p):
    return optimal_pictures(rows, cols, p)[0].count(".")


def overlap_chances(p, prices, strip, shares, beta):
    """A strip's chances by row and overlap, on its left and its right. Weighs every filling."""
    (rows, pairs, overlaps), width = prices.shape, len(shares)
    pictures = "".join(pictures_within(rows, width, p, rows * width)).replace("/", "")
    white = (np.array(list(pictures)) == ".").reshape(-1, rows, width)
    padded = np.pad(white, [(0, 0), (p - 2, 0), (0, 0)], constant_values=True)
    states = np.stack([padded[:, row : row + p - 1] for row in range(rows)], axis=1)
    places = 1 << np.arange((p - 1) * (width - 1))[::-1]
    left, right = (
        side.reshape(len(white), rows, -1) @ places for side in (states[..., :-1], states[..., 1:])
    )
    cost = white @ shares
    cost += prices[range(rows), strip, right] if strip < pairs else 0
    cost -= prices[range(rows), strip - 1, left] if strip > 0 else 0
    weights = np.exp(-beta * cost.sum(axis=1))
    return [
        np.array([np.bincount(row, weights, overlaps) for row in side.T]) / weights.sum()
        for side in (left, right)
    ]


def classes(pictures):
    def images(picture):
        cells = np.array([list(row) for row in picture.split("/")])
        turned = [np.rot90(side, turns) for side in (cells, cells.T) for turns in range(4)]
        return frozenset(image.tobytes() for image in turned if image.shape == cells.shape)

    return len({images(picture) for picture in pictures})
