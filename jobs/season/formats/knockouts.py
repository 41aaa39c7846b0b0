"""Single and double knockouts, and groups that lead to one. Those who go out in the same round
share a place."""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .block import ROUNDS, Block, Rules
from .repeat import Repeat, begin, by_score, end, game, game_for_points, settle
from .round_robin import pairing

_BYE = -1


@kernel
def play_knockout(rules: Rules, block: Block, repeat: Repeat) -> None:
    """Play each of the block's repeats as a single knockout."""
    for lane in range(len(block.low)):
        begin(rules, block, lane, repeat)
        _knock_out(rules, repeat, repeat.seeds)
        end(block, lane, repeat)


@kernel
def play_double_knockout(rules: Rules, block: Block, repeat: Repeat) -> None:
    """Play each of the block's repeats as a double knockout.

    A first loss drops an entrant to the lower bracket, whose winner must win the final twice.
    """
    for lane in range(len(block.low)):
        begin(rules, block, lane, repeat)
        left, is_crossed = len(repeat.seeds), True
        upper, lower = _round(rules, repeat, _bracket(repeat.seeds))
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
def play_groups(rules: Rules, block: Block, repeat: Repeat) -> None:
    """Play each of the block's repeats as round-robin groups and then a knockout.

    Seeds snake across the groups. Winners are seeded first in the knockout, then runners-up.
    """
    players, groups = len(repeat.seeds), rules.groups
    tier, column = np.arange(players) // groups, np.arange(players) % groups
    homes, largest = np.where(tier % 2, groups - 1 - column, column), tier[-1] + 1
    for lane in range(len(block.low)):
        begin(rules, block, lane, repeat)
        standings, rounds = np.full((largest, groups), _BYE), 0
        points = np.zeros(players, np.int64)
        for group in range(groups):
            members, repeat.effort[ROUNDS] = repeat.seeds[homes == group], 0
            _play_group(rules, repeat, members, points)
            standings[: len(members), group] = by_score(repeat, members, points)
            rounds = max(rounds, repeat.effort[ROUNDS])
        repeat.effort[ROUNDS], left = rounds, players
        for position in range(largest - 1, rules.advance - 1, -1):
            left = _place(repeat, standings[position], left)
        _knock_out(rules, repeat, standings[: rules.advance].ravel())
        end(block, lane, repeat)


@kernel
def _play_group(rules: Rules, repeat: Repeat, members: Array, points: Array) -> None:
    size, most = len(members), max(rules.win, rules.draw)
    reach = np.full(len(points), most * rules.legs * (size - 1))
    is_settled = np.zeros(len(points), np.bool_)
    for _ in range(rules.legs):
        for turn in range(size - 1 + size % 2):
            settle(members, points, reach, rules.advance, is_settled)
            for board in range((size + 1) // 2):
                one, other = pairing(size, turn, board)
                if other < size:
                    one, other = members[one], members[other]
                    game_for_points(rules, repeat, one, other, points, is_settled)
                    reach[one], reach[other] = reach[one] - most, reach[other] - most
            repeat.effort[ROUNDS] += 1


@kernel
def _knock_out(rules: Rules, repeat: Repeat, seeds: Array) -> None:
    slots, left = _bracket(seeds), len(seeds)
    while len(slots) > 1:
        slots, out = _round(rules, repeat, slots)
        left = _place(repeat, out, left)
        repeat.effort[ROUNDS] += 1
    repeat.places[slots[0]] = 0


@kernel
def _bracket(seeds: Array) -> Array:
    """Return the first round's slots in the standard draw.

    Seed 1 meets the last, and 1 and 2 can meet only in the final. The highest seeds get the byes.
    """
    size = 1
    while size < len(seeds):
        size *= 2
    slots, filled = np.zeros(size, np.int64), 1
    while filled < size:
        for at in range(filled - 1, -1, -1):
            slots[2 * at], slots[2 * at + 1] = slots[at], 2 * filled - 1 - slots[at]
        filled *= 2
    for at in range(size):
        slots[at] = seeds[slots[at]] if slots[at] < len(seeds) else _BYE
    return slots


@kernel
def _round(rules: Rules, repeat: Repeat, slots: Array) -> tuple[Array, Array]:
    """Play a series with no draws between neighbours, and return the winners and losers."""
    winners, losers = np.empty(len(slots) // 2, np.int64), np.empty(len(slots) // 2, np.int64)
    for at in range(len(winners)):
        one, other, wins, losses = slots[2 * at], slots[2 * at + 1], 0, 0
        while one != _BYE and other != _BYE and 2 * max(wins, losses) < rules.best_of:
            has_won = game(repeat, one, other, np.float32(1)) > 0
            wins, losses = wins + has_won, losses + (not has_won)
        goes_on = other == _BYE or wins > losses
        winners[at], losers[at] = (one, other) if goes_on else (other, one)
    return winners, losers


@kernel
def _place(repeat: Repeat, out: Array, left: int) -> int:
    """Give those who go out a shared place, and return how many are still in."""
    for player in out:
        left -= player != _BYE
    for player in out:
        if player != _BYE:
            repeat.places[player] = left
    return left
