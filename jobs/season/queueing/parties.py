"""Lists the sets of parties that make a match, once, so that a queue only has to look them up.

5 against 5:   4+1 | 3+2     is the recipe   one of 1, one of 2, one of 3, one of 4
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError
from triptych.sdk.kernels import lean_kernel

MOST_RECIPES = 20_000
Counts = tuple[int, ...]
"""Numbers of parties, indexed by their size."""


class Recipes(NamedTuple):
    """Every mix of party sizes that makes a match, with those of the largest matches first."""

    counts: Array
    """The number of parties, by recipe and party size."""
    players: Array
    teams: Array
    """By recipe. With no teams it is 1: a party shares a lobby, and each plays alone."""
    packings: Array
    """By recipe, team and party size: one way to seat them."""
    most: Array
    """By party size, the most parties that any recipe has."""


def recipes(sizes: list[int], shapes: list[tuple[int, int]]) -> Recipes:
    """Return the recipes for parties of these sizes. Raises InputError if there are too many.

    `shapes` are the matches that may start, largest first, as teams and the players in each.
    """
    found, width = list[tuple[Counts, list[Counts]]](), max(sizes) + 1
    for teams, size in shapes:
        fills = list(_limited(_fills(sorted(sizes, reverse=True), size, width)))
        packed: dict[Counts, list[Counts]] = {(0,) * width: []}
        for _ in range(teams):
            packed, before = {}, packed
            for counts, packing in before.items():
                for fill in fills:
                    total = tuple(map(sum, zip(counts, fill, strict=True)))
                    if total not in packed:
                        packed[total] = [*packing, fill]
                _check(len(packed) + len(found))
        found += packed.items()
    packings = np.zeros((len(found), shapes[0][0], width), np.int16)
    for own, (_, packing) in zip(packings, found, strict=True):
        own[: len(packing)] = packing
    counts, teams_of = packings.sum(axis=1, dtype=np.int64), packings.any(axis=2).sum(axis=1)
    return Recipes(
        counts, counts @ np.arange(width), teams_of, packings, counts.max(axis=0, initial=0)
    )


def _fills(sizes: list[int], room: int, width: int) -> Iterator[Counts]:
    size, *smaller = sizes
    for count in range(room // size, -1, -1):
        left = room - count * size
        if left and not smaller:
            continue
        for rest in _fills(smaller, left, width) if smaller else [(0,) * width]:
            yield (*rest[:size], count, *rest[size + 1 :])


def _limited(fills: Iterator[Counts]) -> Iterator[Counts]:
    for count, fill in enumerate(fills):
        _check(count**2 // 100)
        yield fill


def _check(count: int) -> None:
    if count > MOST_RECIPES:
        raise InputError(
            f"job.parties can fill a match in over {MOST_RECIPES:,} ways, which is the limit. "
            "Allow fewer sizes of party, lower job.lobby, or raise job.min_lobby."
        )


@lean_kernel
def find(book: Recipes, least: Array, most: Array, smallest: int, start: int) -> int:
    """Return the first recipe from `start` that fits, or -1 if none does.

    It must have at least `smallest` players, and from `least` to `most` parties of each size.
    """
    for recipe in range(start, len(book.players)):
        if book.players[recipe] < smallest:
            break
        fits = True
        for size in range(1, len(least)):
            fits &= least[size] <= book.counts[recipe, size] <= most[size]
        if fits:
            return recipe
    return -1
