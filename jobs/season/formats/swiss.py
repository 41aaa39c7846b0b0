"""The Swiss system: each round pairs those with equal points, and nobody meets anyone twice.

While each has met fewer than half of the rest, any two who are left over can be paired by taking
one other pair apart (the argument of Dirac's theorem). With more rounds than that a pairing could
lead to a dead end, so each round is then the best fitting unused one of a round robin.
"""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .block import ROUNDS, Block, Rules
from .repeat import Repeat, award, begin, by_score, end, game_for_points, meet, meetings, settle
from .round_robin import pairing

UNPLAYED = 2


@kernel
def play_swiss(rules: Rules, block: Block, repeat: Repeat, given: Array) -> None:
    """Play each of the block's repeats as a Swiss tournament.

    A bye is a win. Ties go by the sum of the opponents' points (Buchholz), and then by lot.
    `given` has the first rounds as a file lists them. By round and board, it has both entrants and
    1, 0, -1 or `UNPLAYED`.
    """
    players, most = len(repeat.seeds), max(rules.win, rules.draw)
    even = players + players % 2
    for lane in range(len(block.low)):
        begin(rules, block, lane, repeat)
        points, is_settled = np.zeros(players, np.int64), np.zeros(players, np.bool_)
        pairs, is_used = np.empty((rules.rounds, even // 2, 2), np.int64), np.zeros(even, np.bool_)
        for turn in range(rules.rounds):
            if turn < len(given):
                pairs[turn] = given[turn, :, :2]
            elif 2 * rules.rounds <= even:
                order = repeat.seeds[np.argsort(-points[repeat.seeds], kind="mergesort")]
                _pair(repeat, order, points, pairs[turn])
            else:
                _take_a_round(repeat.seeds, points, is_used, pairs[turn])
            reach = np.full(players, most * (rules.rounds - turn))
            settle(repeat.seeds, points, reach, 1, is_settled)
            for board, (one, other) in enumerate(pairs[turn]):
                if one == other:
                    meet(repeat, one, one)
                    points[one] += rules.win
                elif turn < len(given) and given[turn, board, 2] != UNPLAYED:
                    meet(repeat, one, other)
                    award(rules, points, one, other, given[turn, board, 2])
                else:
                    game_for_points(rules, repeat, one, other, points, is_settled)
            repeat.effort[ROUNDS] += 1
        scores = points * (most * rules.rounds**2 + 1)
        for one, other in pairs.reshape(-1, 2):
            scores[one] += points[other] * (one != other)
            scores[other] += points[one] * (one != other)
        ranks = np.searchsorted(np.sort(scores), scores)
        repeat.places[by_score(repeat, repeat.seeds, ranks)] = np.arange(players)
        end(block, lane, repeat)


@kernel
def _pair(repeat: Repeat, order: Array, points: Array, pairs: Array) -> None:
    """Fill `pairs` with a round in which, within a score, the top half meets the bottom half.

    A bye is a pairing with oneself, and goes to the lowest who has not had one.
    """
    waiting, count, left = list(order), 0, [order[0] for _ in range(0)]
    if len(order) % 2:
        at = len(waiting) - 1
        while meetings(repeat, waiting[at], waiting[at]):
            at -= 1
        pairs[-1, :] = waiting.pop(at)
    while waiting:
        own, level = waiting.pop(0), 0
        while level < len(waiting) and points[waiting[level]] == points[own]:
            level += 1
        middle = max(0, level - 1) // 2
        for step in range(len(waiting)):
            at = (
                step
                if step >= level
                else middle + step
                if middle + step < level
                else level - 1 - step
            )
            if not meetings(repeat, own, waiting[at]):
                pairs[count, 0], pairs[count, 1], count = own, waiting.pop(at), count + 1
                break
        else:
            left.append(own)
    while left:
        _fit_in(repeat, left.pop(), left.pop(), pairs, count)
        count += 1


@kernel
def _fit_in(repeat: Repeat, one: int, other: int, pairs: Array, count: int) -> None:
    """Pair two left-over entrants, who have already met, by taking another pair apart.

    Each takes one of the lowest pair that allows it. Failing that, one takes the bye, and the other
    meets whoever had it.
    """
    for at in range(count - 1, -1, -1):
        for side in range(2):
            mine, theirs = pairs[at, side], pairs[at, 1 - side]
            if not (meetings(repeat, one, mine) or meetings(repeat, other, theirs)):
                pairs[at, 1 - side], pairs[count, 0], pairs[count, 1] = one, other, theirs
                return
    resting = pairs[-1, 0]
    if meetings(repeat, one, one) or meetings(repeat, other, resting):
        one, other = other, one
    pairs[-1, :], pairs[count, 0], pairs[count, 1] = one, other, resting


@kernel
def _take_a_round(seeds: Array, points: Array, is_used: Array, pairs: Array) -> None:
    players, least, best = len(seeds), np.inf, 0
    for turn in range(2 * len(pairs) - 1):
        gaps = 0.0
        for board in range(len(pairs)):
            one, other = pairing(players, turn, board)
            gaps += (points[seeds[one]] - (points[seeds[other]] if other < players else 0)) ** 2
        if gaps < least and not is_used[turn]:
            least, best = gaps, turn
    is_used[best] = True
    for board in range(len(pairs)):
        one, other = pairing(players, best, board)
        pairs[board, 0], pairs[board, 1] = seeds[one], seeds[other if other < players else one]
