"""Plays a competition: a list of stages, each fed by places in the ones before.

Everyone starts in seeding order. A stage then reorders its own entrants, among the places that they
held. So the winner of a play-off among places 3 to 6 comes third.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, Function
from triptych.sdk.kernels import inner_kernel, kernel

from .block import MATCHES, ROUNDS, Block, Rules
from .bracket import Bracket, play_bracket
from .double_knockout import play_double_knockout
from .games import BYE, Context, Odds, Outcome, draw_lots, gathered, scatter
from .lobbies import play_lobbies
from .repeat import Repeat
from .round_robin import play_round_robin
from .swiss import play_swiss
from .table import AMONG_TIED, LEVEL, MARKS, Table, play_table
from .user_format import play_own

_A_STAGE = 1 << 16
"""More than the games that a pair, or a list of fixtures, can have in one stage."""


class Format(NamedTuple):
    """A stage that one kernel plays whole, among entrants numbered from 0."""

    kind: str | Function
    rules: Rules
    given: Array
    """A Swiss tournament's rounds so far, as `play_swiss` takes them."""


class Allocation(NamedTuple):
    """Which of the best of a place, such as the best thirds, goes to which seat."""

    stage: int
    seats: Array
    groups: Array
    """By the stage's `best_groups`, and by seat: the row of its `by_group` that fills the seat."""


class Feed(NamedTuple):
    """Where a stage's entrants come from."""

    sources: Array
    """By seat: 0 for the seeds, or else a stage's number from 1."""
    rows: Array
    """By seat: the place in its source, or a bye. A table's `by_group` follows its places."""
    allocation: Allocation | None
    pins: Array
    """Rows of a seat, and the entrant that is known to be in it."""
    lots: list[Array]
    """The sets of seats whose entrants are drawn among them."""


class Stage(NamedTuple):
    """One stage: how it is played, and by whom."""

    play: Table | Bracket | Format
    feed: Feed
    carries: bool = False
    """Whether a table starts from the totals that its entrants have from earlier tables."""


class Plan(NamedTuple):
    """A competition, ready to be played."""

    seeds: Array
    """The entrants, in seeding order."""
    stages: list[Stage]
    odds: Odds
    ratings: Array | None
    """By entrant: a factor on its strength, where a block has only the departure from it."""


class Played(NamedTuple):
    """One stage as it was played: who was in each seat, and how it ended."""

    who: Array
    outcome: Outcome


def play_plan(plan: Plan, block: Block, names: list[str], log: Array) -> list[Played]:
    """Play a competition in each of the block's repeats, and fill in its places and effort.

    One `Format` among everyone is played on the block itself, and gives no stages back.
    """
    first, everyone = plan.stages[0], np.arange(len(plan.seeds))
    is_alone = len(plan.stages) == 1 and plan.ratings is None
    if (
        is_alone
        and isinstance(first.play, Format)
        and np.array_equal(plan.seeds[first.feed.rows], everyone)
    ):
        _play_format(first.play, block, names, log)
        return []
    return play_stages(plan, block, names, log)


def play_stages(plan: Plan, block: Block, names: list[str], log: Array) -> list[Played]:
    """Play the stages in turn, each in all of the block's repeats."""
    players = len(plan.seeds)
    rated = block
    if plan.ratings is not None:
        rated = block._replace(strength=block.strength * plan.ratings[:, None])
    block.places[plan.seeds] = np.arange(players)[:, None]
    position, opening = block.places.copy(), np.zeros_like(block.places)
    played, meetings = list[Played](), 0
    for number, (own, feed, carries) in enumerate(plan.stages):
        # The second stage counts on from the first, so that all formats meet the same luck.
        offset = _A_STAGE * number if number > 1 else 0
        context = Context(position, opening, meetings, offset, _A_STAGE * number, log)
        who = entrants_of(feed, plan.seeds, played, block, context.lots)
        if isinstance(own, Table):
            carried = _carried(played, who, players) if carries else None
            source = block if len(own.fixtures.hurdles) else rated
            outcome = play_table(own, source, context, plan.odds, who, carried)
        elif isinstance(own, Bracket):
            outcome = play_bracket(own, rated, context, plan.odds, who)
        else:
            outcome = _play_apart(own, rated, who, number, names, log)
        played.append(Played(who, outcome))
        shared = np.broadcast_to(
            outcome.shared.reshape(len(outcome.order), -1), outcome.order.shape
        )
        _reorder(outcome.order, shared, position, block.places)
        if not number:
            meetings = _A_STAGE // 2
            if isinstance(own, Table) and len(plan.stages) > 1:
                meetings = int(own.fixtures.numbers.max(initial=-1)) + 1
                groups = np.repeat(np.arange(len(own.starts) - 1), np.diff(own.starts))
                scatter(np.broadcast_to(groups[:, None], who.shape), who, opening)
    return played


def places_in(source: int, seeds: Array, played: list[Played], lanes: int) -> Array:
    """Return who is in each row of a source: the seeds if it is 0, or else a stage."""
    if not source:
        return np.broadcast_to(seeds.astype(np.int32)[:, None], (len(seeds), lanes))
    own = played[source - 1].outcome
    return own.order if own.by_group is None else np.concatenate([own.order, own.by_group])


def entrants_of(feed: Feed, seeds: Array, played: list[Played], block: Block, number: int) -> Array:
    """Return who is in each seat of a stage, in each repeat. `number` keys its lots."""
    lanes = len(block.low)
    who = np.full((len(feed.rows), lanes), BYE, np.int32)
    for source in set(feed.sources.tolist()):
        seats = np.flatnonzero((feed.sources == source) & (feed.rows != BYE))
        who[seats] = places_in(source, seeds, played, lanes)[feed.rows[seats]]
    if feed.allocation:
        own = played[feed.allocation.stage - 1].outcome
        assert own.by_group is not None
        rows = np.ascontiguousarray(feed.allocation.groups[own.best_groups].T, np.int32)
        who[feed.allocation.seats] = gathered(own.by_group, rows)
    _pin(who, feed.pins)
    for at, seats in enumerate(feed.lots):
        draw_lots(block, who, seats, number + at)
    return who


def _carried(played: list[Played], who: Array, players: int) -> Array:
    """Return the totals that these entrants have, each from the latest table that it was in."""
    by_entrant = np.zeros((AMONG_TIED, players, who.shape[1]), np.int64)
    by_entrant[MARKS] = LEVEL
    for before, outcome in played:
        if outcome.totals is not None:
            np.put_along_axis(by_entrant, before[None], outcome.totals, 1)
    return np.take_along_axis(by_entrant, who[None], 1)


def _play_format(own: Format, block: Block, names: list[str], log: Array) -> None:
    if own.kind == "round_robin":
        play_round_robin(own.rules, block)
        return
    kernels: dict[str, Callable[..., None]] = {
        "swiss": partial(play_swiss, given=own.given),
        "double_knockout": play_double_knockout,
        "lobbies": play_lobbies,
    }
    kind = own.kind
    play = partial(play_own, kind, names) if isinstance(kind, Function) else kernels[kind]
    play(own.rules, block, repeat := Repeat.room_for(len(block.places)))
    log[:] = repeat.log[: len(log)]


def _play_apart(
    own: Format, block: Block, who: Array, number: int, names: list[str], log: Array
) -> Outcome:
    """Play a format among some of the entrants, on a block of their own with luck of its own."""
    low = block.low ^ np.uint32(0x9E3779B9 * number % 2**32)
    places, effort = np.zeros_like(who), np.zeros_like(block.effort)
    part = Block(low, block.high, gathered(block.strength, who), places, effort)
    _play_format(
        own, part, [names[each] for each in who[:, 0]], rest := log[block.effort[MATCHES, 0] :]
    )
    games = rest[: effort[MATCHES, 0]]
    games[:, 0] += block.effort[ROUNDS, 0]
    games[:, 1:3] = who[games[:, 1:3], 0]
    block.effort[:] += effort
    seats = np.argsort(places, axis=0, kind="stable").astype(np.int32)
    return Outcome(gathered(who, seats), gathered(places, seats), [])


@kernel
def _pin(who: Array, pins: Array) -> None:
    """Put entrants into their known seats. Whoever was there takes the seat that is left."""
    for seat, entrant in pins:
        for lane in range(who.shape[1]):
            if who[seat, lane] != entrant:
                for other in range(len(who)):
                    if who[other, lane] == entrant:
                        who[other, lane] = who[seat, lane]
                who[seat, lane] = entrant


@kernel
def _reorder(order: Array, shared: Array, position: Array, places: Array) -> None:
    """Give a stage's entrants, in its order, the positions that they held between them."""
    count, lanes = order.shape
    held = np.empty((count, lanes), np.int32)
    for at in range(count):
        entrants, own = order[at], held[at]
        for lane in range(lanes if count < len(position) else 0):
            own[lane] = position[np.uint32(entrants[lane]), lane]
    is_top = count == len(position) or _highest(held) < count
    for at in range(count):
        if is_top:
            held[at] = at
        for lower in range(0 if is_top else at, 0, -1):  # an insertion sort, in all repeats at once
            above, below = held[lower - 1], held[lower]
            for lane in range(lanes):
                one, other = above[lane], below[lane]
                above[lane], below[lane] = min(one, other), max(one, other)
    for at in range(count):
        entrants, own, tier = order[at], held[at], shared[at]
        for lane in range(lanes):
            entrant = np.uint32(entrants[lane])
            position[entrant, lane] = own[lane]
            places[entrant, lane] = held[np.uint32(tier[lane]), lane]


@inner_kernel
def _highest(values: Array) -> int:
    """Return the highest value. Numba's own `max` does not vectorise."""
    highest = np.int32(0)
    for row in values:
        for lane in range(len(row)):
            highest = max(highest, row[lane])
    return int(highest)
