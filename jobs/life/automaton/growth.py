"""Tells growth that repeats from chaos, and names it: a gun, a puffer or a replicator.

As in Goucher's apgsearch, a gun or a puffer is known by a population that gains the same in every
period. Its *engine* is what is left without the clusters that repeat alone.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from .figures import canonical, classify_whole, hashed, pattern_of
from .open_space import Law, find_cycle, span
from .rules import Rule
from .sparse import clusters, next_keys, to_cells, to_keys
from .symmetry import shortest_move

_MOST_CELLS = 4000
"""A pattern is not followed beyond this population."""
_LENGTHS = (64, 128, 256, 512)
"""The steps after which growth is judged. It must have been steady for the second half of them."""
_PERIODS_SEEN = 4
_LARGEST_SEED, _WIDEST_SEED, _SEEDS_A_WORLD = 1000, 256, 8
_LARGEST_LEFT, _LONGEST_LEFT = 200, 64
"""An object that is left has at most so many cells, and a period and a width of at most so many."""


class Growth(NamedTuple):
    """A pattern that grows for ever in a way that repeats. It is a row of `life_growth`."""

    code: str
    kind: str
    cells: int
    period: int
    dx: int
    dy: int
    dz: int
    gain: int
    leaves: str
    steps: int
    rle3: str


def growths_in(rule: Rule, world: Array) -> list[Growth]:
    """Return the guns, puffers and replicators among a world's cells, each confirmed alone."""
    if not 0 < len(world) <= _MOST_CELLS:
        return []
    pieces = clusters(world)
    seeds = sorted((own for own in pieces if _code_of(rule, _key(own)) is None), key=len)
    found = [own for seed in seeds[:_SEEDS_A_WORLD] if (own := _growth_of(rule, _key(seed)))]
    # An engine may need parts that lie apart, or that repeat alone, as a gun's blocks do.
    if not found and len(pieces) > 1 and (whole := _growth_of(rule, _key(world))):
        found = [whole]
    return list({own.code: own for own in found}.values())


def _key(cells: Array) -> bytes:
    return to_cells(to_keys(cells - cells.min(axis=0))).tobytes()


def _cells(key: bytes) -> Array:
    return np.frombuffer(key, np.int16).reshape(-1, 3).copy()


@lru_cache(maxsize=1 << 14)
def _growth_of(rule: Rule, key: bytes) -> Growth | None:
    """Return what a seed is, or what its simplest part is if that grows alone."""
    seed, law = _cells(key), Law.of(rule)
    if len(seed) > _LARGEST_SEED or span(seed) > _WIDEST_SEED:
        return None
    history = [to_keys(seed)]
    for steps in _LENGTHS:
        while len(history) <= steps and 0 < len(history[-1]) <= _MOST_CELLS:
            history.append(next_keys(law, history[-1]))
        if steps == _LENGTHS[0] and (found := _replicator(rule, history)):
            return _simplest(rule, found, history[: 2 * found.period + 1])
        if len(history) <= steps:
            break
        populations = np.array([*map(len, history)])[steps // 2 :]
        for period in range(1, steps // (2 * _PERIODS_SEEN) + 1):
            gains = populations[period:] - populations[:-period]
            if (gains == 0).all():
                return None
            if (gains == gains[0]).all() and (found := _gun_or_puffer(rule, history, period)):
                return _simplest(rule, found, history[-1:])
    return None


def _simplest(rule: Rule, found: Growth, later: list[Array]) -> Growth:
    """Return the growth of a smaller piece of the later phases, if there is one of the kind."""
    pieces = {_key(own) for keys in later for own in _engines(rule, to_cells(keys))}
    for key in sorted(pieces, key=lambda key: (len(key), key))[:_SEEDS_A_WORLD]:
        is_smaller = len(_cells(key)) < found.cells
        if is_smaller and (simpler := _growth_of(rule, key)) and simpler.kind == found.kind:
            return simpler
    return found


def _replicator(rule: Rule, history: list[Array]) -> Growth | None:
    """Return the seed as a replicator, if each period leaves nothing but copies of it."""
    seed = history[0]
    for period in range(1, (len(history) - 1) // _PERIODS_SEEN + 1):
        later = history[period::period][:_PERIODS_SEEN]
        if len(later[0]) > len(seed) and all(_is_tiled(keys, seed) for keys in later):
            cells, copies = to_cells(seed), len(later[0]) // len(seed)
            dx, dy, dz = (to_cells(later[0])[-1] - cells[-1]).tolist()
            code = f"yr{period}_{hashed(canonical(rule, cells, 1).astype('<i2').tobytes())}"
            gain, leaves = len(later[0]) - len(seed), f"{copies} copies of itself"
            steps, rle3 = _PERIODS_SEEN * period, pattern_of(rule, cells)
            return Growth(
                code, "replicator", len(seed), period, dx, dy, dz, gain, leaves, steps, rle3
            )
    return None


def _is_tiled(keys: Array, tile: Array) -> bool:
    """Return whether cells are two or more copies of a tile. The first cell must begin a copy."""
    if len(keys) % len(tile) or len(keys) <= len(tile):
        return False
    while len(keys):
        copy = tile - tile[0] + keys[0]
        if not np.isin(copy, keys).all():
            return False
        keys = np.setdiff1d(keys, copy)
    return True


def _gun_or_puffer(rule: Rule, history: list[Array], period: int) -> Growth | None:
    """Name a seed whose population grows steadily, if its engine and what it leaves repeat too."""
    gain = len(history[-1]) - len(history[-1 - period])
    worlds = [to_cells(keys) for keys in history[-1 - 2 * period :: period]]
    parts = [_engines(rule, world) for world in worlds]
    if gain <= 0 or not all(parts):
        return None
    first, second, last = (np.concatenate(own) for own in parts)
    move = _advance(second, last)
    if _advance(first, second) != move:
        return None
    counts = [Counter(_objects(rule, world)) for world in worlds]
    left = counts[2] - counts[1]
    is_all = len(first) == len(last) and counts[0] + left == counts[1] <= counts[2]
    is_fixed = np.array_equal(to_keys(second), to_keys(last))
    is_gun = is_fixed and is_all and all(code.startswith("xq") for code in left)
    if not (is_gun or any(move)):
        return None
    kind, seed = "gun" if is_gun else "puffer", to_cells(history[0])
    leaves = ", ".join(f"{left[code]} x {code}" for code in sorted(left)) if is_all else "a trail"
    traits = period, shortest_move(rule.neighbourhood, move), gain, leaves
    code = f"y{kind[0]}{period}_{hashed(repr(traits).encode())}"
    (dx, dy, dz), steps, rle3 = move, len(history) - 1, pattern_of(rule, seed)
    return Growth(code, kind, len(seed), period, dx, dy, dz, gain, leaves, steps, rle3)


def _advance(before: Array, after: Array) -> tuple[int, int, int]:
    """Return the move of an engine's leading cell, towards the side that has gained most ground."""
    sides = [(axis, sign) for axis in range(3) for sign in (1, -1)]
    axis, sign = max(
        sides, key=lambda s: (after[:, s[0]] * s[1]).max() - (before[:, s[0]] * s[1]).max()
    )
    old, new = (own[np.lexsort((*own.T, sign * own[:, axis]))[-1]] for own in (before, after))
    dx, dy, dz = (new - old).tolist()
    return dx, dy, dz


def _engines(rule: Rule, world: Array) -> list[Array]:
    return [own for own in clusters(world) if _code_of(rule, _key(own)) is None]


def _objects(rule: Rule, world: Array) -> Iterator[str]:
    return filter(None, (_code_of(rule, _key(own)) for own in clusters(world)))


@lru_cache(maxsize=1 << 16)
def _code_of(rule: Rule, key: bytes) -> str | None:
    """Return a cluster's code, or None if it is large or does not soon repeat alone."""
    cells = _cells(key)
    if len(cells) > _LARGEST_LEFT or span(cells) > _LONGEST_LEFT:
        return None
    repeats = find_cycle(Law.of(rule), cells, _LONGEST_LEFT, 16)[1]
    return figure.code if repeats and (figure := classify_whole(rule, cells)) else None
