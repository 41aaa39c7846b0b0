"""Small figures in unbounded space, as lists of (x, y, z) sorted by z, then y, then x."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel, signed

from .rules import ALIVE, NEIGHBOURHOODS, Rule

Shift = tuple[int, int, int]
MAX_SPAN = 128
"""A step takes memory for a figure's whole bounding box."""


class Law(NamedTuple):
    """A rule in the form that kernels take: `Rule.lives` and the offsets of the neighbours."""

    lives: int
    offsets: Array

    @classmethod
    def of(cls, rule: Rule) -> "Law":
        """Return the law of a two-state rule."""
        offsets = np.array(NEIGHBOURHOODS[rule.neighbourhood], np.int64)
        return cls(rule.lives, offsets)


@kernel
def _counts_around(law: Law, cells: Array) -> Array:
    """Count each cell's live neighbours, in the bounding box and one layer around it.

    The result is a flat array, with ALIVE added at live cells.
    """
    x0, y0, z0 = _lowest(cells)
    x1, y1, z1 = _highest(cells)
    width, height, depth = x1 - x0 + 3, y1 - y0 + 3, z1 - z0 + 3
    counts = np.zeros(width * height * depth, np.uint8)
    for i in range(len(cells)):
        at = cells[i, 0] - x0 + 1 + width * (cells[i, 1] - y0 + 1 + height * (cells[i, 2] - z0 + 1))
        counts[at] += ALIVE
        for k in range(len(law.offsets)):
            step = law.offsets[k, 0] + width * (law.offsets[k, 1] + height * law.offsets[k, 2])
            counts[np.uint64(at + step)] += 1
    return counts


@kernel
def counts_met(law: Law, cells: Array, period: int) -> tuple[int, int]:
    """Return the counts that occur in a cycle, laid out as `Rule.lives`, and its fewest cells."""
    met, fewest = 1, len(cells)
    for _ in range(period):
        for count in _counts_around(law, cells):
            met |= 1 << signed(count)
        cells = next_cells(law, cells)
        fewest = min(fewest, len(cells))
    return met, fewest


@kernel
def next_cells(law: Law, cells: Array) -> Array:
    """Return the live cells after one step, sorted."""
    if not len(cells):
        return cells
    x0, y0, z0 = _lowest(cells)
    x1, y1, z1 = _highest(cells)
    counts = _counts_around(law, cells)
    alive = 0
    for at in range(len(counts)):
        alive += law.lives >> counts[at] & 1
    following, filled, at = np.empty((alive, 3), np.int16), 0, 0
    for z in range(z0 - 1, z1 + 2):
        for y in range(y0 - 1, y1 + 2):
            for x in range(x0 - 1, x1 + 2):
                if law.lives >> counts[np.uint64(at)] & 1:
                    following[filled, 0], following[filled, 1], following[filled, 2] = x, y, z
                    filled += 1
                at += 1
    return following


@kernel
def tidied(cells: Array) -> Array:
    """Return the cells sorted, and moved so that the lowest x, y and z are 0."""
    kept = next_cells(Law(1 << ALIVE, np.empty((0, 3), np.int64)), cells)
    corner = _lowest(kept)
    for index in range(len(kept)):
        for axis in range(3):
            kept[index, axis] -= corner[axis]
    return kept


@kernel
def find_cycle(law: Law, cells: Array, steps: int, growth: int) -> tuple[int, bool, Array]:
    """Follow sorted cells until their shape repeats, by Brent's method.

    Returns the period, whether the cycle includes the start, and a phase of the cycle. The period
    is 0 if they die, outlast `steps`, or grow by more than `growth` cells across.
    """
    widest, most = span(cells) + growth, len(cells) * 3 + growth * 8
    now = marker = cells
    marked_at = 0
    for moment in range(1, steps + 1):
        now = next_cells(law, now)
        if not 0 < len(now) <= most or span(now) > widest:
            break
        if _same_shape(now, cells):
            return moment, True, now
        if _same_shape(now, marker):
            return moment - marked_at, False, now
        if moment & (moment - 1) == 0:
            marker, marked_at = now, moment
    return 0, False, now


@kernel
def parts_of(law: Law, cells: Array, period: int) -> Array:
    """Label a periodic figure's cells alike if they touch, or descend from cells that do."""
    linked = np.zeros((3, 3, 3), np.bool_)
    linked[1, 1, 1] = True
    for k in range(len(law.offsets)):
        linked[law.offsets[k, 0] + 1, law.offsets[k, 1] + 1, law.offsets[k, 2] + 1] = True
    leaders = np.arange(len(cells))
    now, labels = cells, np.arange(len(cells))
    for _ in range(period):
        _join_touching(linked, now, labels, now, labels, leaders)
        following = next_cells(law, now)
        inherited = np.full(len(following), -1)
        _join_touching(linked, now, labels, following, inherited, leaders)
        now, labels = following, inherited
    for index in range(len(cells)):
        leaders[_leader(leaders, labels[index])] = _leader(leaders, index)
    for index in range(len(cells)):
        labels[index] = _leader(leaders, index)
    return labels


@inner_kernel
def _join_touching(
    linked: Array, cells: Array, labels: Array, others: Array, their_labels: Array, leaders: Array
) -> None:
    for j in range(len(others)):
        for i in range(len(cells)):
            dx, dy = others[j, 0] - cells[i, 0], others[j, 1] - cells[i, 1]
            dz = others[j, 2] - cells[i, 2]
            if max(abs(dx), abs(dy), abs(dz)) <= 1 and linked[dx + 1, dy + 1, dz + 1]:
                if their_labels[j] < 0:
                    their_labels[j] = labels[i]
                leaders[_leader(leaders, their_labels[j])] = _leader(leaders, labels[i])


@inner_kernel
def _leader(leaders: Array, label: int) -> int:
    while leaders[label] != label:
        leaders[label] = leaders[leaders[label]]
        label = leaders[label]
    return label


@inner_kernel
def has_moved(before: Array, after: Array) -> bool:
    """Return whether two sorted figures of the same shape lie in different places."""
    return bool(
        before[0, 0] != after[0, 0] or before[0, 1] != after[0, 1] or before[0, 2] != after[0, 2]
    )


@inner_kernel
def _same_shape(one: Array, other: Array) -> bool:
    if len(one) != len(other):
        return False
    for index in range(len(one)):
        for axis in range(3):
            if one[index, axis] - one[0, axis] != other[index, axis] - other[0, axis]:
                return False
    return True


@inner_kernel
def span(cells: Array) -> int:
    """Return the largest difference between the cells' coordinates along any one axis."""
    low, high = _lowest(cells), _highest(cells)
    return max(high[0] - low[0], high[1] - low[1], high[2] - low[2])


@inner_kernel
def _lowest(cells: Array) -> Shift:
    x = y = z = 1 << 30
    for i in range(len(cells)):
        x, y, z = min(x, cells[i, 0]), min(y, cells[i, 1]), min(z, cells[i, 2])
    return x, y, z


@inner_kernel
def _highest(cells: Array) -> Shift:
    x = y = z = -(1 << 30)
    for i in range(len(cells)):
        x, y, z = max(x, cells[i, 0]), max(y, cells[i, 1]), max(z, cells[i, 2])
    return x, y, z
