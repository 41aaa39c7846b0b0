"""Plays a knockout bracket, in all of a block's repeats at once.

A *tie* is what two entrants play to go on: one game, a series, or legs whose goals are added up.
Those who go out in the same round share a place.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel, signed

from .block import MATCHES, ROUNDS, Block
from .games import (
    BYE,
    Context,
    Odds,
    Outcome,
    draw_lots,
    duel,
    first_game,
    gap_of,
    gathered,
    hurdles,
    line_of,
    log_game,
)
from .random_draws import MATCH, bits, key_of, result, uniform

PLAYED, WINS, LOSSES, GOALS_FOR, GOALS_AGAINST, WINNER, DECIDER, HOST = range(8)
"""The columns of a known tie. The last three are entrants, or -1: who went on, who won a shoot-out,
and who is at home in the first game."""


class Round(NamedTuple):
    """How one round's ties are played."""

    legs: int
    best_of: int
    courts: Array
    """By game: 1 if the better seed is at home, -1 if it is away, and 0 on neutral ground."""


class Known(NamedTuple):
    """The ties that a file lists, as far as they have been played."""

    numbers: Array
    """By entrant and opponent: the tie's row, or -1. Empty if no tie is known."""
    ties: Array
    """A row for each tie as each of its sides sees it."""


class Bracket(NamedTuple):
    """A knockout's rounds, and what is known of its ties."""

    rounds: list[Round]
    lots: list[list[Array]]
    """By round after the first: the sets of slots whose entrants are drawn among them."""
    is_reseeded: bool
    known: Known


@kernel
def standard_draw(entrants: int) -> Array:
    """Return the seed, or a bye, in each slot of the usual draw.

    Seed 1 meets the last, and 1 and 2 can meet only in the final. The highest seeds get the byes.
    """
    size = 1
    while size < entrants:
        size *= 2
    slots, filled = np.zeros(size, np.int64), 1
    while filled < size:
        for at in range(filled - 1, -1, -1):
            slots[2 * at], slots[2 * at + 1] = slots[at], 2 * filled - 1 - slots[at]
        filled *= 2
    for at in range(size):
        if slots[at] >= entrants:
            slots[at] = BYE
    return slots


def play_bracket(
    bracket: Bracket, block: Block, context: Context, odds: Odds, slots: Array
) -> Outcome:
    """Play a bracket from its first round's slots, in each of the block's repeats."""
    rounds, gone = [], []
    for number, (own, lots) in enumerate(zip(bracket.rounds, bracket.lots, strict=True)):
        if number and bracket.is_reseeded:
            by_seed = np.argsort(gathered(context.position, slots), axis=0)
            slots = gathered(slots, by_seed[standard_draw(len(slots))].astype(np.int32))
        for at, seats in enumerate(lots):
            draw_lots(block, slots, seats, context.lots + 1024 * number + at)
        rounds.append(slots)
        winners, losers = np.empty((2, len(slots) // 2, slots.shape[1]), np.int32)
        _play_round(own, bracket.known, block, context, odds, slots, winners, losers)
        block.effort[ROUNDS] += 1
        slots = winners
        gone.append(losers)
    tiers = [tier[tier[:, 0] != BYE] for tier in (slots, *reversed(gone))]
    sizes = np.array([len(tier) for tier in tiers])
    return Outcome(
        np.concatenate(tiers), np.repeat(sizes.cumsum() - sizes, sizes), [*rounds, slots]
    )


@kernel
def _play_round(
    own: Round,
    known: Known,
    block: Block,
    context: Context,
    odds: Odds,
    slots: Array,
    winners: Array,
    losers: Array,
) -> None:
    fresh = np.array([0, 0, 0, 0, 0, -1, -1, -1], np.int32)
    is_plain = own.legs == own.best_of == 1 and not (own.courts[0] or len(known.ties))
    games = block.effort[MATCHES]
    for at in range(len(winners)):
        ones, others, won, lost = slots[2 * at], slots[2 * at + 1], winners[at], losers[at]
        if ones[0] == BYE or others[0] == BYE:
            for lane in range(len(ones)):
                won[lane], lost[lane] = max(ones[lane], others[lane]), BYE
        elif is_plain and not len(context.log):
            _play_plain(block, context, ones, others, won, lost)
            for lane in range(len(ones)):
                games[lane] += 1
        else:
            for lane in range(len(ones)):
                one, other = ones[lane], others[lane]
                row = known.numbers[one, other] if len(known.ties) else -1
                tie = known.ties[row] if row >= 0 else fresh
                won[lane] = _winner(own, tie, block, context, odds, lane, one, other)
                lost[lane] = one + other - won[lane]


@kernel
def _play_plain(
    block: Block, context: Context, ones: Array, others: Array, won: Array, lost: Array
) -> None:
    """Play one neutral game in each repeat. Looking up comes first, so that the rest vectorises."""
    lanes, even, low, high = len(ones), np.float32(1), block.low, block.high
    first, second = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    numbers, strength = np.empty(lanes, np.int32), block.strength
    for lane in range(lanes):
        one, other = np.uint32(ones[lane]), np.uint32(others[lane])
        first[lane], second[lane] = strength[min(one, other), lane], strength[max(one, other), lane]
        numbers[lane] = first_game(context, lane, signed(one), signed(other))
    for lane in range(lanes):
        lower, higher = min(ones[lane], others[lane]), max(ones[lane], others[lane])
        luck = uniform(bits(low[lane], high[lane], key_of(MATCH, lower, higher, numbers[lane])))
        wins, _ = result(luck, first[lane], second[lane], even, even)
        won[lane], lost[lane] = lower if wins else higher, higher if wins else lower


@inner_kernel
def _winner(
    own: Round,
    tie: Array,
    block: Block,
    context: Context,
    odds: Odds,
    lane: int,
    one: int,
    other: int,
) -> int:
    """Play what is left of a tie, and return the entrant that goes on."""
    if tie[WINNER] >= 0:
        return int(tie[WINNER])
    is_seed = context.position[one, lane] < context.position[other, lane]
    if tie[HOST] >= 0:
        is_seed = (tie[HOST] == one) == (own.courts[0] > 0)
    first, game, sign = first_game(context, lane, one, other), tie[PLAYED], 1 if is_seed else -1
    ahead, behind, needed = tie[WINS], tie[LOSSES], own.best_of
    if own.legs > 1:
        margin = tie[GOALS_FOR] - tie[GOALS_AGAINST]
        for leg in range(game, own.legs):
            edge = sign * own.courts[leg]
            win, loss = hurdles(odds.drawing, odds.home, edge)
            lead = duel(block, lane, one, other, first + leg, win, loss)
            line = line_of(block, lane, one, other, first + leg, odds.lines.shape[2])
            goals = odds.lines[gap_of(odds, one, other, edge), 1 - lead, line]
            margin += goals[0] - goals[1]
            _count(block, context, lane, one, other, lead)
        if margin:
            return one if margin > 0 else other
        if tie[DECIDER] >= 0:
            return int(tie[DECIDER])
        # Extra time and a shoot-out count as one more game, on the last leg's ground.
        game, ahead, behind = own.legs, 0, 0
    while 2 * max(ahead, behind) < needed:
        edge = sign * own.courts[min(game, len(own.courts) - 1)]
        win, loss = hurdles(np.float32(1), odds.home, edge)
        has_won = duel(block, lane, one, other, first + game, win, loss) > 0
        ahead, behind, game = ahead + has_won, behind + (not has_won), game + 1
        if own.legs == 1:
            _count(block, context, lane, one, other, 1 if has_won else -1)
    return one if ahead > behind else other


@inner_kernel
def _count(block: Block, context: Context, lane: int, one: int, other: int, lead: int) -> None:
    if lane == 0:
        log_game(block, context.log, 0, one, other, lead)
    block.effort[MATCHES, lane] += 1
