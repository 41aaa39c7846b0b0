"""One repeat of a block, for formats in which who meets whom depends on the results."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .block import DEAD, MATCHES, ROUNDS, Block, Rules
from .random_draws import LOT, MATCH, SEEDING, bits, key_of, result, uniform

LOGGED = 20_000
_MEETINGS = 1 << 20


class Repeat(NamedTuple):
    """The working state of one repeat, whose arrays are reused for the next."""

    keys: Array
    strength: Array
    seeds: Array
    """The entrants, in the order that the draw takes them."""
    places: Array
    effort: Array
    met: Array
    """By pair: its meetings, plus `base`. So it need not be cleared for the next repeat."""
    base: Array
    log: Array
    """The first matches: round, both entrants, and 1, 0 or -1."""

    @classmethod
    def room_for(cls, players: int) -> "Repeat":
        """Return a blank state with room for this many entrants."""
        lists = np.zeros(players, np.int64), np.zeros(players, np.int64), np.zeros(3, np.int64)
        meetings = np.zeros((players, players), np.int64), np.zeros(1, np.int64)
        drawn = np.zeros(2, np.uint32), np.zeros(players, np.float32)
        return cls(*drawn, *lists, *meetings, np.zeros((LOGGED, 4), np.int32))


@kernel
def begin(rules: Rules, block: Block, lane: int, repeat: Repeat) -> None:
    """Reset `repeat` to the start of the block's repeat `lane`, and order its seeds."""
    repeat.keys[0], repeat.keys[1] = block.low[lane], block.high[lane]
    repeat.base[0] += _MEETINGS
    repeat.effort[:] = 0
    for player in range(len(repeat.seeds)):
        repeat.strength[player], repeat.seeds[player] = block.strength[player, lane], player
    if not rules.is_seeded:
        shuffle(repeat, repeat.seeds, SEEDING, 0)


@kernel
def end(block: Block, lane: int, repeat: Repeat) -> None:
    """Copy a finished repeat's places and effort into the block, at `lane`."""
    for player in range(len(repeat.seeds)):
        block.places[player, lane] = repeat.places[player]
    for what in range(3):
        block.effort[what, lane] = repeat.effort[what]


@inner_kernel
def drawn(repeat: Repeat, purpose: int, one: int, other: int, number: int) -> np.uint32:
    """Return the random bits of one draw in this repeat."""
    return bits(repeat.keys[0], repeat.keys[1], key_of(purpose, one, other, number))


@inner_kernel
def shuffle(repeat: Repeat, items: Array, purpose: int, number: int) -> None:
    """Shuffle `items` in place, with this repeat's draws for `purpose` and `number`."""
    for last in range(len(items) - 1, 0, -1):
        other = np.int64(drawn(repeat, purpose, last, 1, number)) * (last + 1) >> 32
        items[last], items[other] = items[other], items[last]


@inner_kernel
def meetings(repeat: Repeat, one: int, other: int) -> int:
    """Return how many times two entrants have met in this repeat."""
    return int(max(0, repeat.met[min(one, other), max(one, other)] - repeat.base[0]))


@inner_kernel
def meet(repeat: Repeat, one: int, other: int) -> int:
    """Count a meeting of two entrants, and return how many there were before."""
    before = meetings(repeat, one, other)
    repeat.met[min(one, other), max(one, other)] = repeat.base[0] + before + 1
    return before


@kernel
def game(repeat: Repeat, one: int, other: int, drawing: np.float32) -> int:
    """Play and log one game, and return 1, 0 or -1 as `one` wins, draws or loses."""
    low, high = min(one, other), max(one, other)
    luck = uniform(drawn(repeat, MATCH, low, high, meet(repeat, low, high)))
    wins, loses = result(luck, repeat.strength[low], repeat.strength[high], drawing, drawing)
    lead = (int(wins) - int(loses)) * (1 if one == low else -1)
    if repeat.effort[MATCHES] < LOGGED:
        row = repeat.log[repeat.effort[MATCHES]]
        row[0], row[1], row[2], row[3] = repeat.effort[ROUNDS], one, other, lead
    repeat.effort[MATCHES] += 1
    return lead


@inner_kernel
def award(rules: Rules, points: Array, one: int, other: int, lead: int) -> None:
    """Give both sides their points for a game that `one` won, drew or lost."""
    points[one] += rules.win * (lead > 0) + rules.draw * (lead == 0)
    points[other] += rules.win * (lead < 0) + rules.draw * (lead == 0)


@inner_kernel
def game_for_points(
    rules: Rules, repeat: Repeat, one: int, other: int, points: Array, is_settled: Array
) -> None:
    """Play one game and award its points. It counts as dead if both sides are settled."""
    award(rules, points, one, other, game(repeat, one, other, rules.drawing))
    repeat.effort[DEAD] += is_settled[one] and is_settled[other]


@kernel
def settle(members: Array, points: Array, reach: Array, top: int, is_settled: Array) -> None:
    """Mark in `is_settled` those who are sure to be among the `top`, or sure not to be.

    That must hold whatever points up to `reach` each still gains.
    """
    now, most = np.sort(points[members]), np.sort(points[members] + reach[members])
    for player in members:
        is_out = now[-top] > points[player] + reach[player]
        is_in = top == len(members) or most[-top - 1] < points[player]
        is_settled[player] = is_out or is_in


@kernel
def by_score(repeat: Repeat, members: Array, scores: Array) -> Array:
    """Return the members in order of score, the highest first, with ties broken by lot."""
    keys = np.empty(len(members), np.int64)
    for at, player in enumerate(members):
        keys[at] = -(scores[player] << 32) - np.int64(drawn(repeat, LOT, player, 0, 0))
    return np.asarray(members[np.argsort(keys, kind="mergesort")])
