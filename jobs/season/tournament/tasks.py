"""The tournament job's tasks. Each gives whole numbers, so batches add up to the same."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from ..competition.design import Step
from ..formats.block import ITS_SQUARE, LANES, MATCHES, Block, count_places, tally
from ..formats.games import BYE
from ..formats.random_draws import strength_table
from ..formats.repeat import LOGGED
from ..formats.stages import Plan, play_plan
from ..formats.table import Table
from ..ratings.elo import RATE

DRAWN_SLOTS = 32
"""A round of up to so many slots is counted slot by slot, and a larger one as a whole."""
_KEPT_MARKS = 1 << 20


class Setup(NamedTuple):
    """All that a task needs to play repeats."""

    plan: Plan
    names: list[str]
    ratings: Array
    deviations: Array
    steps: list[Step]
    is_under_way: bool
    """Whether there are results so far. Then stakes are counted, and not the format's figures."""
    seed: int


class Counts(NamedTuple):
    """A batch's totals."""

    places: Array
    """By entrant and place."""
    sums: Array
    stakes: Array
    """By entrant, the result of its next match, and place."""
    slots: Array
    """By row of `slot_rows`, and entrant."""


def slot_rows(steps: list[Step]) -> Array:
    """Return where each step's rows of counts start, and where the last one's end."""
    sizes = [step.slots if step.round >= 0 and step.slots <= DRAWN_SLOTS else 1 for step in steps]
    return np.cumsum([0, *sizes])


def play_repeats(setup: Setup, first: int, count: int) -> Counts:
    """Play `count` repeats from number `first` on, and return their totals."""
    players, rows = len(setup.names), slot_rows(setup.steps)
    has_stakes = setup.is_under_way and isinstance(setup.plan.stages[0].play, Table)
    shapes = (
        (players, players),
        ITS_SQUARE + 1,
        (players * has_stakes, 3, players),
        (rows[-1], players),
    )
    counts = Counts(*(np.zeros(shape, np.int64) for shape in shapes))
    for block in _blocks(setup, first, count):
        played = play_plan(setup.plan, block, setup.names, np.zeros((0, 4), np.int32))
        count_places(block, counts.places)
        if not setup.is_under_way:
            tally(block, counts.sums)
        if has_stakes and (results := played[0].outcome.next_results) is not None:
            _count_stakes(played[0].who, results, block.places, counts.stakes)
        for step, low, high in zip(setup.steps, rows, rows[1:], strict=False):
            who, outcome = played[step.stage]
            _count_slots(
                who if step.round < 0 else outcome.rounds[step.round], counts.slots[low:high]
            )
    return counts


def first_repeat(setup: Setup) -> Array:
    """Play the first repeat, and return its first games: round, both entrants, and 1, 0 or -1."""
    (block,), log = _blocks(setup, 0, 1), np.zeros((LOGGED, 4), np.int32)
    play_plan(setup.plan, block, setup.names, log)
    return np.asarray(log[: block.effort[MATCHES, 0]])


def _blocks(setup: Setup, first: int, count: int) -> Iterator[Block]:
    """Yield `count` unplayed repeats from number `first` on, in blocks.

    If the plan holds the ratings, a block's strengths are only the departures from them.
    """
    leads = RATE * setup.ratings * (setup.plan.ratings is None)
    table, lanes = strength_table(leads, RATE * setup.deviations), LANES
    for own in (stage.play for stage in setup.plan.stages):
        if isinstance(own, Table) and len(own.between):
            lanes = min(lanes, _KEPT_MARKS // (len(own.fixtures.sides) + 1))
    for start in range(first, first + count, lanes):
        yield Block.of(table, setup.seed, start, min(lanes, first + count - start))


@kernel
def _count_stakes(who: Array, results: Array, places: Array, stakes: Array) -> None:
    for seat in range(len(who)):
        for lane in range(who.shape[1]):
            entrant = who[seat, lane]
            stakes[entrant, 1 - results[seat, lane], places[entrant, lane]] += 1


@kernel
def _count_slots(who: Array, counts: Array) -> None:
    for slot in range(len(who)):
        entrants, own = who[slot], counts[slot % len(counts)]
        for lane in range(0 if entrants[0] == BYE else len(entrants)):
            own[np.uint32(entrants[lane])] += 1
