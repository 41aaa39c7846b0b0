"""Slow, obvious twins of the grid kernels."""

import itertools

import numpy as np


def runs(rows, cols, p):
    for y, x, (down, right) in itertools.product(
        range(rows), range(cols), [(0, 1), (1, 0), (1, 1), (1, -1)]
    ):
        cells = [(y + i * down, x + i * right) for i in range(p)]
        if all(0 <= a < rows and 0 <= b < cols for a, b in cells):
            yield [a * cols + b for a, b in cells]


def optimal_pictures(rows, cols, p):
    """Tries every grid."""
    grids = np.arange(1 << rows * cols)
    for run in runs(rows, cols, p):
        grids = grids[grids & sum(1 << cell for cell in run) != 0]
    best = grids[np.bitwise_count(grids) == np.bitwise_count(grids).min()]
    return {
        "/".join("".join("#."[grid >> y * cols + x & 1] for x in range(cols)) for y in range(rows))
        for grid in best.tolist()
    }


def classes(pictures):
    def images(picture):
        cells = np.array([list(row) for row in picture.split("/")])
        turned = [np.rot90(side, turns) for side in (cells, cells.T) for turns in range(4)]
        return frozenset(image.tobytes() for image in turned if image.shape == cells.shape)

    return len({images(picture) for picture in pictures})
