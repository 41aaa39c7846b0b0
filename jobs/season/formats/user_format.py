"""A user's own format: a function that is given the entrants and a way to play a match."""

from typing import Any

import numpy as np

from triptych.sdk import Function, InputError, excerpt

from .block import ROUNDS, Block, Rules
from .repeat import Repeat, begin, end, game


def play_own(own: Function, names: list[str], rules: Rules, block: Block, repeat: Repeat) -> None:
    """Play each of the block's repeats by calling the user's function, and check its places.

    A match's round is the one after the last that either side played in.
    """
    function = own.load()
    numbers = {name: number for number, name in enumerate(names)}
    rounds = [0] * len(names)

    def number_of(name: Any) -> int:
        if not isinstance(name, str) or name not in numbers:
            raise InputError(f"{excerpt(name)} is no entrant. Use the names in `players`.")
        return numbers[name]

    def play(first: str, second: str, draws: bool = False) -> str | None:
        one, other = number_of(first), number_of(second)
        if one == other:
            raise InputError(f"{excerpt(first)} cannot play itself.")
        repeat.effort[ROUNDS] = turn = max(rounds[one], rounds[other])
        rounds[one] = rounds[other] = turn + 1
        return (None, first, second)[
            game(repeat, one, other, rules.drawing if draws else _NO_DRAWS)
        ]

    for lane in range(len(block.low)):
        begin(rules, block, lane, repeat)
        rounds[:] = [0] * len(names)
        rng = np.random.default_rng(repeat.keys)
        standings = function([names[number] for number in repeat.seeds], play, rng)
        if not isinstance(standings, list | tuple) or not standings:
            raise InputError("a format must return a list of the entrants, the winner first.")
        ties = [[*map(number_of, t if isinstance(t, list | tuple) else [t])] for t in standings]
        placed = [number for tie in ties for number in tie]
        if len({*placed}) < len(placed):
            raise InputError("a format gave an entrant two places. List each once.")
        repeat.places[:], place = len(placed), 0
        for tie in ties:
            repeat.places[tie], place = place, place + len(tie)
        repeat.effort[ROUNDS] = max(rounds)
        end(block, lane, repeat)


_NO_DRAWS = np.float32(1)
