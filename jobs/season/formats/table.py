"""Plays leagues and groups: stages whose fixtures are known, and which end in a table.

A *seat* is a place in the list of fixtures. Seats are numbered group by group, and the entrant in a
seat may differ between repeats. A *mark* holds points, goal difference and goals in one whole
number, so that one sum adds all three, and one comparison ranks by them.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .block import DEAD, MATCHES, ROUNDS, Block
from .games import (
    Context,
    Odds,
    Outcome,
    duel,
    first_game,
    gap_of,
    gathered,
    hurdles,
    line_of,
    log_game,
    scatter,
)
from .random_draws import GOALS, LOT, MATCH, bits, key_of, result, uniform

BITS = 21
SCORED, DIFFERENCE, POINTS = (1 << BITS) - 1, ((1 << BITS) - 1) << BITS, -1 << 2 * BITS
"""The masks of a mark's three parts."""
LEVEL = 1 << 2 * BITS - 1
"""The mark of nothing played. It keeps a negative difference from borrowing points."""
MARKS, WINS, AWAY_SCORED, AMONG_TIED, FAVOUR, LOTS = range(6)
"""What a table may be ranked by. The first three are the totals that it keeps."""


class Fixtures(NamedTuple):
    """The games that a table has still to play, group by group."""

    firsts: Array
    """Where each group's fixtures start, and where the last group's end."""
    sides: Array
    """Both seats, with any home side first."""
    edges: Array
    numbers: Array
    """These key their luck."""
    turns: Array
    """The round of each, from 0."""
    hurdles: Array
    """What divides the first side's odds of winning and of losing, if those were fitted."""


class Table(NamedTuple):
    """A league, or several groups, as it stands."""

    starts: Array
    """Each group's first seat, and the number of seats."""
    fixtures: Fixtures
    marks: Array
    """By set of score lines, result and line: both sides' marks. A set suits one gap in rating, or
    one fixture if the hurdles were fitted."""
    totals: Array
    """By total and seat: the results so far."""
    between: Array
    """By seat and opponent's seat: the marks so far. Empty if no tiebreak needs them."""
    order: Array
    """What ranks the seats, the most telling first: rows of a source and a mask."""
    favoured: Array
    """By entrant: whether it is known to have gone on, and so wins any lots."""
    next_fixtures: Array
    """By seat, or -1."""
    is_fixed: bool
    """Whether each seat has the same entrant in every repeat."""
    best_place: int
    best_count: int
    """So many of those in that place of their groups rank above the others. It may be 0."""
    top: int
    """If not 0, a game is dead once both sides are sure to be among so many, or sure not to be."""
    most: int
    """The most points that one game gives."""


def mark_of(points: Array, own: Array, against: Array) -> Array:
    """Return the marks for these points and goals."""
    points, own, against = (np.asarray(each).astype(np.int64) for each in (points, own, against))
    return np.asarray((points << 2 * BITS) + (own - against << BITS) + own)


def tiers_of(starts: Array) -> Array:
    """Return, by place and group, the number of that place when all are listed place by place.

    It is -1 where a group has no such place.
    """
    exists = np.arange(np.diff(starts).max())[:, None] < np.diff(starts)
    return np.where(exists, exists.cumsum().reshape(exists.shape) - 1, -1)


def play_table(
    table: Table, block: Block, context: Context, odds: Odds, who: Array, carried: Array | None
) -> Outcome:
    """Play a table's fixtures in each of the block's repeats, starting from any carried totals."""
    totals = np.repeat(table.totals[:, :, None], who.shape[1], 2)
    if carried is not None:
        totals += carried
        totals[MARKS] -= LEVEL
    tiers, results = tiers_of(table.starts), np.zeros(who.shape, np.int32)
    seats = np.empty_like(who)
    _play(table, block, context, odds, who, totals, tiers, seats, results)
    block.effort[ROUNDS] += table.fixtures.turns.max(initial=-1) + 1
    order = by_group = gathered(who, seats)
    sizes, best_groups = (tiers >= 0).sum(1), None
    shared = np.repeat(sizes.cumsum() - sizes, sizes)
    if table.best_count:
        rows = tiers[table.best_place]
        groups, rows = np.flatnonzero(rows >= 0), rows[rows >= 0]
        places = _across_groups(table, block, by_group[rows], totals, seats[rows])
        scatter(by_group[rows], rows[0] + places, order := by_group.copy())
        shared[rows[table.best_count :]] += table.best_count
        best_groups = ((places < table.best_count) << groups[:, None]).sum(0)
    return Outcome(order, shared, [], by_group, best_groups, totals, results)


@kernel
def _play(
    table: Table,
    block: Block,
    context: Context,
    odds: Odds,
    who: Array,
    totals: Array,
    tiers: Array,
    seats: Array,
    results: Array,
) -> None:
    fixtures, lanes = table.fixtures, len(block.low)
    leads, lines = np.empty(lanes, np.int32), np.empty(lanes, np.int32)
    left, is_open = np.zeros(len(who), np.int64), np.ones(who.shape, np.int32)
    for at in range(len(fixtures.sides)):
        left[fixtures.sides[at, 0]] += 1
        left[fixtures.sides[at, 1]] += 1
    is_kept = len(table.between) > 0
    gains = np.empty((max(1, is_kept * np.diff(fixtures.firsts).max()), 2, lanes), np.int64)
    for group in range(len(table.starts) - 1):
        low, high, first = table.starts[group], table.starts[group + 1], fixtures.firsts[group]
        for at in range(first, fixtures.firsts[group + 1]):
            one, other = fixtures.sides[at, 0], fixtures.sides[at, 1]
            if table.top and (at == first or fixtures.turns[at] != fixtures.turns[at - 1]):
                _find_open(table, totals[MARKS, low:high], left[low:high], is_open[low:high])
            if table.is_fixed:
                _play_fixed(
                    table, block, context, odds, at, who[one, 0], who[other, 0], leads, lines
                )
            else:
                _play_drawn(table, block, context, odds, at, who[one], who[other], leads, lines)
            _record(table, one, other, leads, lines, gains[(at - first) * is_kept], totals)
            log_game(block, context.log, fixtures.turns[at], who[one, 0], who[other, 0], leads[0])
            block.effort[MATCHES, 0] += 1
            left[one], left[other] = left[one] - 1, left[other] - 1
            for lane in range(lanes if table.top else 0):
                block.effort[DEAD, lane] += 1 ^ (is_open[one, lane] | is_open[other, lane])
            for seat, sign in ((one, 1), (other, -1)):
                for lane in range(lanes if table.next_fixtures[seat] == at else 0):
                    results[seat, lane] = sign * leads[lane]
        places = _ranked(table, block, group, who[low:high], totals, gains)
        for seat in range(low, high):
            own = places[seat - low]
            for lane in range(lanes):
                seats[np.uint32(tiers[np.uint32(own[lane]), group]), lane] = seat
    for lane in range(1, lanes):
        block.effort[MATCHES, lane] += len(fixtures.sides)


@inner_kernel
def _play_fixed(
    table: Table,
    block: Block,
    context: Context,
    odds: Odds,
    at: int,
    one: int,
    other: int,
    leads: Array,
    lines: Array,
) -> None:
    """Play a fixture whose sides are the same in all repeats, which lets the loop vectorise."""
    fixtures, count = table.fixtures, np.uint64(table.marks.shape[2])
    win, loss = hurdles(odds.drawing, odds.home, fixtures.edges[at])
    own = gap_of(odds, one, other, fixtures.edges[at])
    if len(fixtures.hurdles):
        win, loss, own = fixtures.hurdles[at, 0], fixtures.hurdles[at, 1], at
    number = context.offset + context.meetings + fixtures.numbers[at]
    key, goals_key = key_of(MATCH, one, other, number), key_of(GOALS, one, other, number)
    low, high, first, second = block.low, block.high, block.strength[one], block.strength[other]
    for lane in range(len(low)):
        luck = uniform(bits(low[lane], high[lane], key))
        wins, loses = result(luck, first[lane], second[lane], win, loss)
        leads[lane] = np.int32(wins) - np.int32(loses & (not wins))
    for lane in range(len(low)):
        line = np.int64(np.uint64(bits(low[lane], high[lane], goals_key)) * count >> np.uint64(32))
        lines[lane] = (3 * own + 1 - leads[lane]) * np.int64(count) + line


@inner_kernel
def _play_drawn(
    table: Table,
    block: Block,
    context: Context,
    odds: Odds,
    at: int,
    ones: Array,
    others: Array,
    leads: Array,
    lines: Array,
) -> None:
    """Play a fixture whose sides differ between repeats."""
    edge, count = table.fixtures.edges[at], table.marks.shape[2]
    win, loss = hurdles(odds.drawing, odds.home, edge)
    for lane in range(len(leads)):
        one, other = ones[lane], others[lane]
        number = first_game(context, lane, one, other) + table.fixtures.numbers[at]
        leads[lane] = lead = duel(block, lane, one, other, number, win, loss)
        line = line_of(block, lane, one, other, number, count)
        lines[lane] = (3 * gap_of(odds, one, other, edge) + 1 - lead) * count + line


@kernel
def _record(
    table: Table, one: int, other: int, leads: Array, lines: Array, gains: Array, totals: Array
) -> None:
    """Add a fixture's results to the totals, and keep both sides' marks in `gains`."""
    marks, own, theirs = table.marks.reshape(-1), gains[0], gains[1]
    first, second = totals[MARKS, one], totals[MARKS, other]
    for lane in range(len(leads)):
        at = np.uint32(2 * lines[lane])
        own[lane], theirs[lane] = marks[at], marks[at + np.uint32(1)]
    for lane in range(len(leads)):
        first[lane] += own[lane]
        second[lane] += theirs[lane]
    if len(totals) > WINS:
        first, second, away = totals[WINS, one], totals[WINS, other], totals[AWAY_SCORED, other]
        for lane in range(len(leads)):
            first[lane] += leads[lane] > 0
            second[lane] += leads[lane] < 0
            away[lane] += theirs[lane] & SCORED


@kernel
def _find_open(table: Table, marks: Array, left: Array, is_open: Array) -> None:
    """Mark the seats of a group that may yet end among its top, and may yet end outside it."""
    size, lanes = marks.shape
    points = (marks >> 2 * BITS).astype(np.int32)
    for seat in range(size):
        ahead, rivals = np.zeros(lanes, np.int32), np.zeros(lanes, np.int32)
        own, reach = points[seat], table.most * left[seat]
        for other in range(size):
            theirs, their_reach = points[other], table.most * left[other]
            for lane in range(lanes):
                ahead[lane] += theirs[lane] > own[lane] + reach
                rivals[lane] += theirs[lane] + their_reach >= own[lane]
        for lane in range(lanes):
            is_open[seat, lane] = (ahead[lane] < table.top) & (rivals[lane] > table.top)


@kernel
def _ranked(
    table: Table, block: Block, group: int, who: Array, totals: Array, gains: Array
) -> Array:
    """Return the places of one group's seats."""
    low, high = table.starts[group], table.starts[group + 1]
    places, values = np.zeros(who.shape, np.int64), np.empty(who.shape, np.int64)
    for source, mask in table.order:
        if source < AMONG_TIED:
            places = _refined(places, totals[source, low:high], mask)
            continue
        if source == AMONG_TIED:
            _among_tied(table, group, gains, places, values)
        else:
            _draw_lots(table, block, who, source, table.is_fixed, values)
        places = _refined(places, values, mask)
    return places


@kernel
def _across_groups(table: Table, block: Block, who: Array, totals: Array, seats: Array) -> Array:
    """Return the places of entrants from different groups, who have not met."""
    places, values = np.zeros(who.shape, np.int64), np.empty(who.shape, np.int64)
    for source, mask in table.order:
        if source < AMONG_TIED:
            places = _refined(places, gathered(totals[source], seats), mask)
        elif source > AMONG_TIED:
            _draw_lots(table, block, who, source, False, values)
            places = _refined(places, values, mask)
    return places


@kernel
def _among_tied(table: Table, group: int, gains: Array, places: Array, values: Array) -> None:
    """Fill `values` with each seat's marks from its games against those who share its place."""
    low, first, lanes = table.starts[group], table.fixtures.firsts[group], places.shape[1]
    values[:] = LEVEL
    for seat in range(len(places)):
        for other in range(len(places)):
            mark = table.between[low + seat, low + other]
            own, mine, theirs = values[seat], places[seat], places[other]
            for lane in range(lanes if mark else 0):
                own[lane] += mark & -np.int64(mine[lane] == theirs[lane])
    for at in range(first, table.fixtures.firsts[group + 1]):
        sides = table.fixtures.sides[at]
        mine, theirs = places[sides[0] - low], places[sides[1] - low]
        for side in range(2):
            own, gain = values[sides[side] - low], gains[at - first, side]
            for lane in range(lanes):
                own[lane] += gain[lane] & -np.int64(mine[lane] == theirs[lane])


@kernel
def _draw_lots(
    table: Table, block: Block, who: Array, source: int, is_fixed: bool, values: Array
) -> None:
    """Fill `values` with each entrant's lot, or with whether it is favoured."""
    low, high = block.low, block.high
    for seat in range(len(who)):
        own, entrants = values[seat], who[seat]
        if source == FAVOUR:
            for lane in range(len(own)):
                own[lane] = table.favoured[entrants[lane]]
        elif is_fixed:
            key = key_of(LOT, entrants[0], 0, 0)
            for lane in range(len(own)):
                own[lane] = bits(low[lane], high[lane], key)
        else:
            for lane in range(len(own)):
                own[lane] = bits(low[lane], high[lane], key_of(LOT, entrants[lane], 0, 0))


@kernel
def _refined(places: Array, values: Array, mask: int) -> Array:
    """Return the places with their ties broken by the masked values, the highest first."""
    finer = places.copy()
    for seat in range(len(places)):
        place, value, own = places[seat], values[seat], finer[seat]
        for other in range(seat):
            their_place, their_value, theirs = places[other], values[other], finer[other]
            for lane in range(len(own)):
                is_level = place[lane] == their_place[lane]
                mine, others = value[lane] & mask, their_value[lane] & mask
                own[lane] += is_level & (others > mine)
                theirs[lane] += is_level & (mine > others)
    return finer
