"""Fork Knight's own format: each round deals everyone into lobbies of twelve, for its points."""

import math

import numpy as np

from triptych.sdk.kernels import kernel

from ..ratings.specified import gain
from .block import DEAD, MATCHES, ROUNDS, Block, Rules
from .random_draws import LOBBY
from .repeat import Repeat, begin, by_score, drawn, end, settle, shuffle

SIZE, _MOST_GAINED = 12, 100


@kernel
def play_lobbies(rules: Rules, block: Block, repeat: Repeat) -> None:
    """Play each of the block's repeats as rounds of random lobbies, ranked by total points.

    Finishing times are exponential, which gives any two entrants the odds of their ratings. The
    last lobby takes those who are left, unless that is one.
    """
    players = len(repeat.seeds)
    for lane in range(len(block.low)):
        begin(rules, block, lane, repeat)
        points, is_settled = np.zeros(players, np.int64), np.zeros(players, np.bool_)
        queue, times = np.arange(players), np.empty(players)
        for turn in range(rules.rounds):
            reach = np.full(players, _MOST_GAINED * (rules.rounds - turn))
            settle(queue, points, reach, 1, is_settled)
            shuffle(repeat, queue, LOBBY, turn)
            for player in range(players):
                luck = (drawn(repeat, LOBBY, player, 0, turn) + 0.5) / 2**32
                times[player] = -math.log(luck) / repeat.strength[player]
            for start in range(0, players - 1, SIZE):
                lobby = queue[start : start + SIZE]
                for player in lobby:
                    place = 0
                    for other in lobby:
                        place += times[other] < times[player]
                    points[player] += gain(place, len(lobby))
                repeat.effort[MATCHES] += 1
                repeat.effort[DEAD] += is_settled[lobby].all()
        repeat.effort[ROUNDS] = rules.rounds
        repeat.places[by_score(repeat, queue, points)] = np.arange(players)
        end(block, lane, repeat)
