"""Tunes a frame's prices, with the step that tunes a board's, until neighbours' chances agree.

The sweeps are its own, since a frame's bands repeat and its chains are joined end to end.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from ..solver.price_step import reconcile, to_chances
from .frame import LAPS, UNIT, Frame, Prices, Tables

_LEAST_CHANCE = 1e-40
_LEAST_WEIGHT = 1e-140
_LARGEST_FACTOR = 1e70
_LIMITS = _LEAST_CHANCE, _LARGEST_FACTOR


class _Row(NamedTuple):
    """The tables that every row of a frame shares."""

    tables: Tables
    weights: Array
    kinds: Array
    cuts: Array
    band: tuple[int, int]


def no_prices(frame: Frame) -> Prices:
    """Return a frame's prices, all zero."""
    tables, rows = frame.tables, frame.rows + frame.period
    across = np.zeros((rows, frame.strips - 1, int(tables.left.max()) + 1), np.int32)
    return Prices(across, np.zeros((frame.strips, len(tables.left)), np.int32))


def anneal(frame: Frame, prices: Prices, beta: float, sweeps: int) -> Prices:
    """Return better prices, after `sweeps` sweeps down and up the rows at this beta."""
    tables, reach = frame.tables, np.log(_LARGEST_FACTOR)
    across, down = (np.exp((own * (-beta / UNIT)).clip(-reach, reach)) for own in prices)
    weights = np.exp(tables.costs * (-beta / UNIT)) * tables.is_legal
    row = _Row(tables, weights, frame.kinds, frame.cuts, (frame.band.start, frame.band.stop))
    messages = np.zeros((len(across), *down.shape))
    ends: dict[bool, list[Array]] = {}
    for sweep in range(2 * sweeps + 1):  # the first one only lays down messages
        is_up = sweep % 2 == 0
        ends[is_up] = []
        for chain in frame.chains:
            carried = _entering(frame, chain, down, is_up)
            for at in reversed(chain) if is_up else chain:
                if sweep:
                    _adjust(row, across[at], carried, messages[at])
                messages[at] = carried
                _cross(row, across[at], carried, is_up, is_up and at == chain.start)
            ends[is_up].append(carried)
        if sweep and frame.period:
            _adjust_joins(down, ends[False][:2], ends[True][1:])
    across[:, np.arange(across.shape[1])] = across[:, frame.cuts]
    tuned = (np.log(own) * (-UNIT / beta) for own in (across, down))
    return Prices(*(own.round().astype(np.int32) for own in tuned))


def _entering(frame: Frame, chain: range, down: Array, is_up: bool) -> Array:
    """Return the weights of the states in the row where a sweep enters a chain."""
    if not is_up and chain.start:
        return down.copy()
    if not is_up:  # the rows above the board are white
        older_rows = np.arange(down.shape[1]) >> frame.tables.width
        return np.asarray(np.ones_like(down) * (older_rows == older_rows[-1]))
    carried = np.ones_like(down)
    if chain != frame.chains[-1]:
        for own, earned in zip(carried, down, strict=True):
            _pass_on(frame.tables, frame.tables.is_legal / earned, own, True)
    return carried


def _adjust_joins(down: Array, arriving: list[Array], leaving: list[Array]) -> None:
    def chances(weights: Array) -> Array:
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    is_legal = leaving[0] > 0
    top, band_end = (chances(own / down * is_legal) for own in arriving)
    band_start, bottom = (chances(own * down) for own in leaving)
    earned, paid = top + LAPS * band_end, bottom + LAPS * band_start
    down *= np.sqrt((earned + _LEAST_CHANCE) / (paid + _LEAST_CHANCE))
    down.clip(1 / _LARGEST_FACTOR, _LARGEST_FACTOR, out=down)


@kernel
def _cross(row: _Row, factors: Array, carried: Array, is_up: bool, stays: bool) -> None:
    """Add this row's weight to each strip's, and unless it `stays`, carry that to the next row."""
    tables, free = row.tables, np.ones(factors.shape[1])
    weighed = np.empty(carried.shape[1])
    for strip in range(len(carried)):
        paid = factors[row.cuts[strip]] if strip < len(row.cuts) else free
        earned = 1 / factors[row.cuts[strip - 1]] if strip else free
        own, weights = carried[strip], row.weights[row.kinds[strip]]
        for state in range(np.uint64(len(own))):
            price = paid[tables.right[state]] * earned[tables.left[state]]
            weighed[state] = own[state] * weights[state] * price
        if stays:
            own[:] = weighed / weighed.sum()
        else:
            _pass_on(tables, weighed, own, is_up)


@kernel
def _pass_on(tables: Tables, weighed: Array, following: Array, is_up: bool) -> None:
    """Set `following` to the scaled total weight of the states that each state can meet.

    `weighed` is overwritten.
    """
    count, patterns = len(weighed), 1 << tables.width
    for bit in range(tables.width):
        step = 1 << bit if is_up else count // patterns << bit
        if step < 8:
            for state in range(np.uint64(count // 2)):
                black = state + (state & ~np.uint64(step - 1))
                weighed[black] += weighed[black + np.uint64(step)]
            continue
        for start in range(0, count, 2 * step):
            for state in range(np.uint64(start), np.uint64(start + step)):
                weighed[state] += weighed[state + np.uint64(step)]
    scale = 1 / (1e-300 + (weighed[::patterns] if is_up else weighed[: count // patterns]).sum())
    meets = tables.after if is_up else tables.before
    for state in range(np.uint64(count)):
        following[state] = max(weighed[meets[state]] * scale, _LEAST_WEIGHT)


@kernel
def _adjust(row: _Row, factors: Array, behind: Array, ahead: Array) -> None:
    """Move one row's prices from the left; those around the band last, as they are one table."""
    tables, (first, end), overlaps = row.tables, row.band, factors.shape[1]
    free, unpriced = np.ones(overlaps), np.empty(behind.shape[1])
    to_payer, to_earner = np.zeros(overlaps), np.zeros(overlaps)
    into_band, out_of_band = np.zeros(overlaps), np.zeros(overlaps)
    for strip in range(len(behind)):
        paid = factors[row.cuts[strip]] if strip < len(row.cuts) else free
        weights, one, other = row.weights[row.kinds[strip]], behind[strip], ahead[strip]
        to_earner[:] = 0
        for state in range(np.uint64(len(unpriced))):
            unpriced[state] = weight = one[state] * other[state] * weights[state]
            to_earner[tables.left[state]] += weight * paid[tables.right[state]]
        shared = factors[row.cuts[strip - 1]] if strip else free
        if strip:
            to_chances(shared, to_payer, to_earner)
        if first < end and strip in (first, end):
            into_band += to_payer * (1 if strip == first else LAPS)
            out_of_band += to_earner * (LAPS if strip == first else 1)
        elif strip:
            reconcile(shared, to_payer, to_earner, _LIMITS, True)
        earned = 1 / shared
        to_payer[:] = 0
        for state in range(np.uint64(len(unpriced))):
            to_payer[tables.right[state]] += unpriced[state] * earned[tables.left[state]]
    if first < end:
        reconcile(factors[first - 1], into_band, out_of_band, _LIMITS, False)
