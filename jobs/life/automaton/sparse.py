"""Patterns that are too long for a bounding box, as a sorted array of one number for each cell."""

import numpy as np

from triptych.sdk import Array

from .open_space import Law
from .rules import ALIVE, Rule

_BITS = 16
_PLACES = np.array([1, 1 << _BITS, 1 << 2 * _BITS])
_MIDDLE = 1 << _BITS - 1


def to_keys(cells: Array) -> Array:
    """Return a set of cells, or several, as sorted numbers. A move adds the same to each."""
    return np.sort((cells.astype(np.int64) + _MIDDLE) @ _PLACES)


def to_cells(keys: Array) -> Array:
    """Return the cells that numbers stand for, sorted by z, then y, then x."""
    return np.asarray((keys[:, None] // _PLACES) % (1 << _BITS) - _MIDDLE, np.int16)


def next_keys(law: Law, keys: Array) -> Array:
    """Return the live cells after one step."""
    # A live cell is listed among its neighbours, so that it is there even if it has none.
    near, counts = np.unique(keys[:, None] + [0, *(law.offsets @ _PLACES)], return_counts=True)
    counts[near.searchsorted(keys)] += ALIVE - 1
    return np.asarray(near[law.lives >> counts & 1 == 1])


def followed(rule: Rule, cells: Array, steps: int) -> list[Array]:
    """Return the live cells at each step from 0 to `steps`."""
    law, history = Law.of(rule), [to_keys(cells)]
    for _ in range(steps):
        history.append(next_keys(law, history[-1]))
    return history


def clusters(cells: Array, reach: int = 2) -> list[Array]:
    """Return the groups of cells that are linked by steps of up to `reach` along each axis."""
    from scipy.sparse import coo_array, csgraph  # most soups never need them
    from scipy.spatial import KDTree

    pairs = KDTree(cells).query_pairs(reach, p=np.inf, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(len(cells),) * 2)
    count, labels = csgraph.connected_components(links, directed=False)
    return [cells[labels == label] for label in range(count)]
