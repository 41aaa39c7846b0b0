"""Checks guns, puffers and replicators with NumPy alone, and no code or reader of the search."""

import itertools
import re
from collections import Counter
from typing import Any

import numpy as np

from .checker import STEPS, Row, cells_in, read_rule

Cells = frozenset[tuple[int, ...]]
_NEAR = list(itertools.product(range(-2, 3), repeat=3))
_SIDE = 1 << 12


def grows_as_stated(row: Row) -> bool:
    """Return whether a row of `life_growth` is borne out by running its pattern for its steps."""
    period, move, seed = row["period"], (row["dx"], row["dy"], row["dz"]), cells_in(row["rle3"])
    history = _run(row["rule"], seed, row["steps"])
    if len(seed) != row["cells"] or row["gain"] <= 0 or row["steps"] < 4 * period:
        return False
    if row["kind"] == "replicator":
        tile, *later = map(_as_set, history[::period])
        copies = [_copies(world, tile) for world in later]
        is_stated = row["leaves"] == f"{copies[0]} copies of itself"
        is_stated &= len(later[0]) - len(tile) == row["gain"]
        return bool(is_stated and min(copies) > 1 and _moved(tile, move) <= later[0])
    sizes = [len(world) for world in history[row["steps"] // 2 :]]
    if {after - before for before, after in zip(sizes, sizes[period:], strict=False)} != {
        row["gain"]
    }:
        return False
    (old_engine, old), (engine, new) = (
        _sorted_out(row["rule"], history[at]) for at in (-1 - period, -1)
    )
    stated = Counter[str]()
    for count, prefix in re.findall(r"(\d+) x (\w+)_", row["leaves"]):
        stated[prefix] += int(count)
    if row["leaves"] != "a trail" and (old + stated != new or len(old_engine) != len(engine)):
        return False
    if row["kind"] == "gun":
        fires = bool(stated) and all(prefix.startswith("xq") for prefix in stated)
        return fires and engine == old_engine and not any(move)
    return row["kind"] == "puffer" and _leads(old_engine, engine, move)


def _run(rule: str, cells: Any, steps: int) -> list[Any]:
    table, suffix = read_rule(rule)
    history, shape = [cells], (_SIDE,) * 3
    for _ in range(steps):
        alive = np.ravel_multi_index(tuple(history[-1].T), shape, mode="wrap")
        around = (history[-1][:, None] + np.array(STEPS[suffix])).reshape(-1, 3)
        votes = np.concatenate([np.ravel_multi_index(tuple(around.T), shape, mode="wrap"), alive])
        places, voter = np.unique(votes, return_inverse=True)
        cases = np.bincount(voter, [1] * len(around) + [27] * len(alive)).astype(int)
        wrapped = np.array(np.unravel_index(places[table[cases]], shape)).T
        history.append((wrapped + _SIDE // 2) % _SIDE - _SIDE // 2)
    return history


def _as_set(cells: Any) -> Cells:
    return frozenset(map(tuple, cells.tolist()))


def _moved(cells: Cells, move: Any) -> Cells:
    return frozenset((x + move[0], y + move[1], z + move[2]) for x, y, z in cells)


def _copies(world: Cells, tile: Cells) -> int:
    """Return how many copies of the tile make up the world, or 0 if it is not made of them."""
    count = 0
    while world:
        copy = _moved(tile, np.subtract(min(world), min(tile)).tolist())
        if not copy <= world:
            return 0
        world, count = world - copy, count + 1
    return count


def _leads(before: Cells, after: Cells, move: tuple[int, int, int]) -> bool:
    """Return whether the engine's front, along some axis on which it moves, is the same, moved."""

    def front(cells: Cells, axis: int) -> Cells:
        furthest = max((cell[axis] * move[axis] for cell in cells), default=0)
        return frozenset(cell for cell in cells if cell[axis] * move[axis] == furthest)

    moving = [axis for axis in range(3) if move[axis] and before]
    return any(_moved(front(before, axis), move) & front(after, axis) for axis in moving)


def _sorted_out(rule: str, world: Any) -> tuple[Cells, Counter[str]]:
    """Return a world's engine, and how many clusters repeat alone, by the start of their code."""
    engine, counts, rest = Cells(), Counter[str](), set(_as_set(world))
    while rest:
        cluster = [rest.pop()]
        for x, y, z in cluster:
            near = rest & {(x + a, y + b, z + c) for a, b, c in _NEAR}
            cluster += near
            rest -= near
        if prefix := _prefix(rule, np.array(sorted(cluster))):
            counts[prefix] += 1
        else:
            engine |= set(cluster)
    return engine, counts


def _prefix(rule: str, cells: Any) -> str | None:
    """Return how the code of a cluster begins, or None if it is large or does not soon repeat."""
    start, width = _as_set(cells), np.ptp(cells, axis=0).max()
    later = cells
    for period in range(1, 65 if len(start) <= 200 and width <= 64 else 0):
        later = _run(rule, later, 1)[1]
        if not 0 < len(later) <= 3 * len(start) + 128 or np.ptp(later, axis=0).max() > width + 16:
            break
        if len(later) == len(start) and _copies(_as_set(later), start):
            if _as_set(later) != start:
                return f"xq{period}"
            return f"xp{period}" if period > 1 else f"xs{len(start)}"
    return None
