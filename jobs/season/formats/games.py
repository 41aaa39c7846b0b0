"""Single games, as the stages that play all of a block's repeats side by side need them."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .block import MATCHES, ROUNDS, Block
from .random_draws import GOALS, MATCH, SEEDING, bits, key_of, result, uniform

BYE = -1


class Odds(NamedTuple):
    """What turns two strengths into a result and a score."""

    drawing: np.float32
    """Divides each side's odds of winning, which leaves room for a draw."""
    home: np.float32
    """Multiplies the odds of the side that is at home."""
    levels: Array
    """By entrant: its rating in coarse steps. The gap between two picks their score lines."""
    home_level: int
    lines: Array
    """By gap, result and draw of luck: both sides' goals. The results are win, draw and loss."""


class Context(NamedTuple):
    """What a stage is told of the stages before it. The last axis of an array is the repeat."""

    position: Array
    """By entrant: its place so far, with no ties."""
    opening: Array
    """By entrant: its group in the first stage."""
    meetings: int
    """The games that two entrants of one such group have had."""
    offset: int
    """Added to the number of each game, so that no two stages share their luck."""
    lots: int
    """Likewise for the number of each draw of lots."""
    log: Array
    """The first repeat's games: round, both entrants, and 1, 0 or -1. It may have no room."""


class Outcome(NamedTuple):
    """How a stage ended. The last axis of an array is the repeat."""

    order: Array
    """Its entrants, from first to last."""
    shared: Array
    """For each of those, the place that it takes. Those who share a place take the best."""
    rounds: list[Array]
    """Who is in each slot of each round."""
    by_group: Array | None = None
    """A table's entrants by place and then by group."""
    best_groups: Array | None = None
    """A bit for each group whose entrant is among the best of its place, like a best third."""
    totals: Array | None = None
    """By seat: a table's final marks."""
    next_results: Array | None = None
    """By seat: 1, 0 or -1, as its next fixture ended."""


@inner_kernel
def first_game(context: Context, lane: int, one: int, other: int) -> int:
    """Return the number that keys the luck of two entrants' first game in this stage."""
    have_met = context.opening[one, lane] == context.opening[other, lane]
    return int(context.offset + context.meetings * have_met)


@inner_kernel
def hurdles(drawing: np.float32, home: np.float32, edge: int) -> tuple[np.float32, np.float32]:
    """Return what divides a side's odds of winning, and of losing. `edge` is 1 at home, -1 away."""
    if edge > 0:
        return drawing / home, drawing * home
    if edge < 0:
        return drawing * home, drawing / home
    return drawing, drawing


@inner_kernel
def duel(
    block: Block, lane: int, one: int, other: int, number: int, win: np.float32, loss: np.float32
) -> int:
    """Return 1, 0 or -1 as `one` wins, draws or loses the pair's game of this number."""
    low, high, is_low = min(one, other), max(one, other), one < other
    luck = uniform(bits(block.low[lane], block.high[lane], key_of(MATCH, low, high, number)))
    first, second = block.strength[np.uint32(low), lane], block.strength[np.uint32(high), lane]
    wins, loses = result(luck, first, second, win if is_low else loss, loss if is_low else win)
    lead = int(wins) - int(loses & (not wins))
    return lead if is_low else -lead


@inner_kernel
def gap_of(odds: Odds, one: int, other: int, edge: int) -> int:
    """Return which of the sets of score lines suits a game."""
    gap = odds.levels[one] - odds.levels[other] + edge * odds.home_level + len(odds.lines) // 2
    return int(min(max(gap, 0), len(odds.lines) - 1))


@inner_kernel
def line_of(block: Block, lane: int, one: int, other: int, number: int, lines: int) -> int:
    """Return which of so many equally likely score lines a game has."""
    luck = bits(block.low[lane], block.high[lane], key_of(GOALS, one, other, number))
    return int(np.int64(luck) * lines >> 32)


@inner_kernel
def log_game(block: Block, log: Array, turn: int, one: int, other: int, lead: int) -> None:
    """Add a game of the first repeat to the log, if that has room. Call it before counting it."""
    if block.effort[MATCHES, 0] < len(log):
        row = log[block.effort[MATCHES, 0]]
        row[0], row[1], row[2], row[3] = block.effort[ROUNDS, 0] + turn, one, other, lead


@kernel
def draw_lots(block: Block, who: Array, seats: Array, number: int) -> None:
    """Shuffle the entrants in these seats of `who`, anew for each repeat."""
    for last in range(len(seats) - 1, 0, -1):
        key, own = key_of(SEEDING, last, 1, number), seats[last]
        for lane in range(len(block.low)):
            other = seats[np.int64(bits(block.low[lane], block.high[lane], key)) * (last + 1) >> 32]
            who[own, lane], who[other, lane] = who[other, lane], who[own, lane]


@kernel
def scatter(values: Array, rows: Array, into: Array) -> None:
    """Write each value into the row of `into` that `rows` names, in its own repeat."""
    for at in range(len(values)):
        own, row = values[at], rows[at]
        for lane in range(len(own)):
            into[np.uint32(row[lane]), lane] = own[lane]


@kernel
def gathered(values: Array, rows: Array) -> Array:
    """Return the values in the rows that `rows` names, each from its own repeat."""
    found = np.empty(rows.shape, values.dtype)
    for at in range(len(rows)):
        own, row = found[at], rows[at]
        for lane in range(len(own)):
            own[lane] = values[np.uint32(row[lane]), lane]
    return found
