"""Computes how much of a lobby a performance x beats, as a sum of logistic curves.

Each team adds weight * logistic(rate * (x - centre)). Every team of a match asks this one curve, so
a large lobby tabulates it once, and cubic Hermite interpolation answers to about a
hundred-thousandth. That makes a match linear in its size.
"""

import math
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

_FEW, _MOST_NODES, _STEP = 32, 1500, 0.4
_LOW, _SPACING, _NODES = range(3)


class Field(NamedTuple):
    """A lobby's logistic curves, one for each team, and room for a table of their sum."""

    centre: Array
    rate: Array
    weight: Array
    """These three are by team, for the caller to fill."""
    heights: Array
    slopes: Array
    grid: Array
    powers: Array
    ratios: Array


@kernel
def new_field(teams: int) -> Field:
    """Return an empty field with room for this many teams."""
    own, table = np.zeros((5, teams)), np.zeros((2, _MOST_NODES + 1))
    return Field(own[0], own[1], own[2], table[0], table[1], np.zeros(3), own[3], own[4])


@inner_kernel
def tabulate(field: Field, count: int) -> None:
    """Tabulate the curve of the first `count` teams, for `beaten` to interpolate.

    It makes no table for a small lobby, or for one that would need too many nodes.
    """
    field.grid[_NODES] = 0
    if count <= _FEW:
        return
    low, high, steepest, reach = np.inf, -np.inf, 0.0, math.log(count) + 1
    for team in range(count):
        low = min(low, field.centre[team] - reach / field.rate[team])
        high = max(high, field.centre[team] + reach / field.rate[team])
        steepest = max(steepest, field.rate[team])
    spacing = _STEP / steepest
    if not (high - low) / spacing < _MOST_NODES - 2:
        return
    nodes = int((high - low) / spacing) + 2
    for team in range(count):
        field.powers[team] = math.exp(field.rate[team] * (field.centre[team] - low))
        field.ratios[team] = math.exp(-field.rate[team] * spacing)
    for node in range(nodes):
        height = slope = 0.0
        for team in range(count):
            chance = 1 / (1 + field.powers[team])
            field.powers[team] *= field.ratios[team]
            height += field.weight[team] * chance
            slope += field.weight[team] * field.rate[team] * chance * (1 - chance)
        field.heights[node], field.slopes[node] = height, slope * spacing
    field.grid[_LOW], field.grid[_SPACING], field.grid[_NODES] = low, spacing, nodes


@inner_kernel
def summed(field: Field, first: int, end: int, x: float) -> tuple[float, float]:
    """Return the height and slope at x of the curve of the teams from `first` to `end` alone."""
    height = slope = 0.0
    for team in range(first, end):
        chance = 1 / (1 + math.exp(field.rate[team] * (field.centre[team] - x)))
        height += field.weight[team] * chance
        slope += field.weight[team] * field.rate[team] * chance * (1 - chance)
    return height, slope


@inner_kernel
def beaten(field: Field, count: int, x: float) -> tuple[float, float]:
    """Return the whole curve's height and slope at x. Call `tabulate` first."""
    at = (x - field.grid[_LOW]) / field.grid[_SPACING]
    if not 0 <= at < field.grid[_NODES] - 1:
        return summed(field, 0, count, x)
    node = int(at)
    t, rise = at - node, field.heights[node + 1] - field.heights[node]
    first, second = field.slopes[node], field.slopes[node + 1]
    square, cube = 3 * rise - 2 * first - second, first + second - 2 * rise
    height = field.heights[node] + t * (first + t * (square + t * cube))
    return height, (first + t * (2 * square + 3 * t * cube)) / field.grid[_SPACING]


@inner_kernel
def performance(field: Field, count: int, target: float, x: float, first: int, end: int) -> float:
    """Return where the curve reaches `target`, with the teams from `first` to `end` counted twice.

    It uses Newton's method from x, within a bracket.
    """
    low, high, unit = -np.inf, np.inf, 1 / field.rate[first]
    for _ in range(200):
        height, slope = beaten(field, count, x)
        again, steeper = summed(field, first, end, x)
        x, low, high, moved = newton(x, height + again - target, slope + steeper, low, high, unit)
        if moved < 1e-7:
            break
    return x


@inner_kernel
def newton(
    x: float, excess: float, slope: float, low: float, high: float, unit: float
) -> tuple[float, float, float, float]:
    """Take one step of Newton's method towards the zero of a rising function.

    Return the new x, the two ends of its bracket, and how many of `unit` it moved.
    """
    low, high = (low, x) if excess > 0 else (x, high)
    better = x - max(-2 * unit, min(2 * unit, excess / max(slope, 1e-300)))
    better = better if low <= better <= high else (low + high) / 2
    return better, low, high, abs(better - x) / unit
