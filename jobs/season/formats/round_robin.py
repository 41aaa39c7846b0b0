"""Everyone plays everyone, for points alone.

This is the plainest table. It has a kernel of its own, which is faster than the general one.
"""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .block import DEAD, MATCHES, ROUNDS, Block, Rules, rank
from .random_draws import LOT, MATCH, bits, key_of, result, uniform


@inner_kernel
def pairing(players: int, turn: int, board: int) -> tuple[int, int]:
    """Return who meets on a board in a turn, by the circle method, the lower number first.

    If `players` is odd, that number stands for the bye.
    """
    circle = players - 1 + players % 2
    one, other = (turn + board) % circle, (turn - board) % circle if board else circle
    return min(one, other), max(one, other)


@kernel
def all_pairings(players: int) -> Array:
    """Return every game of one leg, in order: its turn, and both entrants."""
    games, count = np.empty((players * (players - 1) // 2, 3), np.int64), 0
    for turn in range(players - 1 + players % 2):
        for board in range((players + 1) // 2):
            one, other = pairing(players, turn, board)
            if other < players:
                games[count, 0], games[count, 1], games[count, 2], count = (
                    turn,
                    one,
                    other,
                    count + 1,
                )
    return games


@kernel
def play_round_robin(rules: Rules, block: Block) -> None:
    """Play all the block's repeats at once as a round robin, with ties broken by lot.

    Points are floats, since Numba would widen whole numbers and halve the speed.
    """
    players, lanes = block.places.shape
    points, left = (
        np.zeros((players, lanes), np.float32),
        np.full(players, rules.legs * (players - 1)),
    )
    matters, turns = np.ones((players, lanes), np.int32), players - 1 + players % 2
    most, dead = max(rules.win, rules.draw), block.effort[DEAD]
    for leg in range(rules.legs):
        for turn in range(turns):
            is_late = 2 * left.min() <= rules.legs * (players - 1) + 1
            if is_late:
                _find_contenders(points, most * left, matters)
            for board in range((players + 1) // 2):
                one, other = pairing(players, turn, board)
                if other < players:
                    _play(rules, block, one, other, key_of(MATCH, one, other, leg), points)
                    left[one], left[other] = left[one] - 1, left[other] - 1
                    mine, theirs = matters[one], matters[other]
                    for lane in range(lanes if is_late else 0):
                        dead[lane] = np.int32(
                            dead[lane] + np.int32(1 ^ (mine[lane] | theirs[lane]))
                        )
    scores = points.astype(np.int32)
    _add_lots(block, scores, most * rules.legs * players)
    rank(scores, block.places)
    block.effort[MATCHES] = rules.legs * players * (players - 1) // 2
    block.effort[ROUNDS] = rules.legs * turns


@inner_kernel
def _play(rules: Rules, block: Block, one: int, other: int, key: np.uint32, points: Array) -> None:
    low, high, first, second = block.low, block.high, block.strength[one], block.strength[other]
    mine, theirs, drawing = points[one], points[other], rules.drawing
    gain, draw = np.float32(rules.win - rules.draw), np.float32(rules.draw)
    for lane in range(len(low)):
        luck = uniform(bits(low[lane], high[lane], key))
        wins, loses = result(luck, first[lane], second[lane], drawing, drawing)
        won, lost = np.float32(wins), np.float32(loses)  # a branch would stop the vectorising
        mine[lane] += draw + gain * won - draw * lost
        theirs[lane] += draw + gain * lost - draw * won


@kernel
def _find_contenders(points: Array, reach: Array, matters: Array) -> None:
    """Mark in `matters` those who may still win, or nobody if only one may."""
    players, lanes = points.shape
    top, count = np.zeros(lanes, np.int32), np.zeros(lanes, np.int32)
    for player in range(players):
        own = points[player]
        for lane in range(lanes):
            top[lane] = np.maximum(top[lane], np.int32(own[lane]))
    for player in range(players):
        own, may, more = points[player], matters[player], np.float32(reach[player])
        for lane in range(lanes):
            may[lane] = np.int32(own[lane] + more) >= top[lane]
        for lane in range(lanes):
            count[lane] += may[lane]
    for lane in range(lanes):
        count[lane] = count[lane] > 1
    for player in range(players):
        may = matters[player]
        for lane in range(lanes):
            may[lane] = np.int32(may[lane] & count[lane])


@inner_kernel
def _add_lots(block: Block, points: Array, most: int) -> None:
    """Shift the points up, and put random lots in the bits that they leave free."""
    free = 0
    while (most + 1) << (free + 1) < 2**31:
        free += 1
    up, down = np.uint32(free), np.uint32(32 - free)
    for player in range(len(points)):
        own, key = points[player], key_of(LOT, player, 0, 0)
        for lane in range(len(own)):
            own[lane] = own[lane] << up | np.int32(
                bits(block.low[lane], block.high[lane], key) >> down
            )
