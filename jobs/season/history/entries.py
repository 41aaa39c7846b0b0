"""The form that both layouts are read into: an entry for each player in each match."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triptych.sdk import Array, InputError
from triptych.sdk.sheets import Column


class Entries(NamedTuple):
    """A history as columns, with an entry for each player in each match that was played."""

    row: Array
    """The entry's row in the sheet."""
    match: Array
    """Numbered in the order that the file first names them."""
    player: Column
    team: Array
    result: Array
    """Lower is better."""
    points: Array
    """NaN where the result has no size."""
    has_edge: Array
    """Whether the entry's side may have an advantage."""
    reading: str
    """How the columns were taken, in words."""
    used: list[str]
    notes: list[str]
    totals: Array | None = None
    """By row of the sheet: both sides' scores together."""


def no_result(file: str) -> InputError:
    """Return the error for a file that has no finished match."""
    return InputError(f"{file} has no finished match, so there is nothing to rate. Add a result.")


def crossed(one: Array, other: Array) -> Array:
    """Return a code for each item's pair of values, numbered in order of first appearance."""
    pairs = pa.array((one.astype(np.int64) << 32) + other)
    return np.asarray(pairs.dictionary_encode().indices.to_numpy())


def firsts(groups: Array) -> Array:
    """Return each group's first row. Groups must be numbered in order of first appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))


def least(groups: Array, values: Array) -> Array:
    """Return each group's least value, which is NaN only if the group has nothing else."""
    found = np.full(groups.max(initial=-1) + 1, np.nan)
    np.fmin.at(found, groups, values)
    return found


def distinct_pairs(one: Array, other: Array) -> int:
    """Return how many different pairs of values two columns of codes hold."""
    (pairs := (one.astype(np.int64) << 32) + other).sort()
    return int(np.count_nonzero(pairs[1:] != pairs[:-1])) + bool(len(pairs))
