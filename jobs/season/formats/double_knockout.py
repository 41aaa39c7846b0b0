"""The double knockout, in which it takes two losses to go out."""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .block import ROUNDS, Block, Rules
from .bracket import standard_draw
from .games import BYE
from .repeat import Repeat, begin, end, game


@kernel
def play_double_knockout(rules: Rules, block: Block, repeat: Repeat) -> None:
    """Play each of the block's repeats as a double knockout.

    A first loss drops an entrant to the lower bracket, whose winner must win the final twice.
    Those who go out in the same round share a place.
    """
    draw = standard_draw(len(repeat.seeds))
    for lane in range(len(block.low)):
        begin(rules, block, lane, repeat)
        left, is_crossed = len(repeat.seeds), True
        upper, lower = _round(rules, repeat, np.where(draw == BYE, BYE, repeat.seeds[draw]))
        repeat.effort[ROUNDS] += 1
        while len(upper) > 1:
            before = left
            upper, dropped = _round(rules, repeat, upper)
            lower, out = _round(rules, repeat, lower)
            left = _place(repeat, out, left)
            repeat.effort[ROUNDS] += 1
            # Those who drop come in from the other end each time, which puts off rematches.
            joined = np.empty(2 * len(lower), np.int64)
            joined[::2], joined[1::2] = lower, dropped[::-1].copy() if is_crossed else dropped
            lower, out = _round(rules, repeat, joined)
            left, is_crossed = _place(repeat, out, left), not is_crossed
            repeat.effort[ROUNDS] += left < before
        finalists = np.array([upper[0], lower[0]])
        for _ in range(2):
            champion, out = _round(rules, repeat, finalists)
            repeat.effort[ROUNDS] += 1
            if champion[0] == upper[0]:
                break
        repeat.places[champion[0]], repeat.places[out[0]] = 0, 1
        end(block, lane, repeat)


@kernel
def _round(rules: Rules, repeat: Repeat, slots: Array) -> tuple[Array, Array]:
    """Play a series with no draws between neighbours, and return the winners and losers."""
    winners, losers = np.empty(len(slots) // 2, np.int64), np.empty(len(slots) // 2, np.int64)
    for at in range(len(winners)):
        one, other, wins, losses = slots[2 * at], slots[2 * at + 1], 0, 0
        while one != BYE and other != BYE and 2 * max(wins, losses) < rules.best_of:
            has_won = game(repeat, one, other, np.float32(1)) > 0
            wins, losses = wins + has_won, losses + (not has_won)
        goes_on = other == BYE or wins > losses
        winners[at], losers[at] = (one, other) if goes_on else (other, one)
    return winners, losers


@kernel
def _place(repeat: Repeat, out: Array, left: int) -> int:
    """Give those who go out a shared place, and return how many are still in."""
    for player in out:
        left -= player != BYE
    for player in out:
        if player != BYE:
            repeat.places[player] = left
    return left
