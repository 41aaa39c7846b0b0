"""Chooses who plays this round, and with whom.

A queue is an array of players, longest-waiting first.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, Function
from triptych.sdk.draws import Key, below, branch, fraction
from triptych.sdk.kernels import inner_kernel, kernel, signed
from triptych.sdk.threads import cores, side_by_side

from .players import Habits

_WORTH_SHARING = 30_000


class Policy(NamedTuple):
    """The rules by which a season's queue fills lobbies. `capacity` is matches in a round."""

    queue: str | Function
    score: str
    lobby: int
    team_size: int
    capacity: int | None
    window: float
    widening: float


@kernel
def join(waiting: Array, habits: Habits, number: int, arrival_key: Key, order_key: Key) -> Array:
    """Return a round's queue: those who wait and have not left, then arrivals in random order."""
    queue, length = np.empty(len(habits.joins) + 1, np.uint32), 0
    is_waiting = np.zeros(len(habits.joins), np.bool_)
    for player in waiting:
        is_waiting[player] = True
        queue[length] = player
        length += habits.leaves[player] > number
    stayed = length
    for player in range(len(habits.joins)):
        comes = (habits.joins[player] <= number) & (number < habits.leaves[player])
        if len(habits.activity):
            comes &= fraction(branch(arrival_key, player)) < habits.activity[player]
        queue[np.uint64(length)] = player
        length += comes & ~is_waiting[player]
    shuffle(queue[stayed:length], order_key)
    return queue[:length]


@inner_kernel
def shuffle(items: Array, key: Key) -> None:
    """Shuffle the items in place, by Fisher and Yates's method."""
    for last in range(len(items) - 1, 0, -1):
        own, other = np.uint64(last), np.uint64(below(branch(key, last), last + 1))
        items[own], items[other] = items[other], items[own]


def call_up(
    policy: Policy, ratings: Callable[[str, Array], Array], queue: Array, waited: Array
) -> tuple[Array, Array]:
    """Return the players who play, lobby after lobby, and those who stay in the queue.

    Only the last lobby may be short.
    """
    seats = _seats(policy, len(queue))
    if policy.queue == "fifo" or not seats:
        return queue[:seats], queue[seats:]
    if policy.queue == "rating":
        scores = ratings(policy.score, queue[:seats])
        return _best_first(scores, queue), queue[seats:]
    if policy.queue == "priority":
        chosen = _best_first(ratings("spicy", queue), is_exact=True)[:seats]
    else:
        scores = ratings(policy.score, queue).astype(np.float32)
        spread = scores.std(dtype=np.float64)
        reach = (policy.window + policy.widening * waited[queue]) * spread
        chosen = _windows(scores, _best_first(scores), reach, policy.lobby, seats)
    return queue[chosen], np.delete(queue, chosen)


def _seats(policy: Policy, queued: int) -> int:
    lobbies, rest = divmod(queued, policy.lobby)
    teams = rest // policy.team_size
    seats = lobbies * policy.lobby + (teams * policy.team_size if teams >= 2 else 0)
    return min(seats, policy.capacity * policy.lobby) if policy.capacity else seats


def parts_of(values: Array) -> list[slice]:
    """Return a slice of the values for each core that is worth waking."""
    count = max(1, min(cores(), len(values) // _WORTH_SHARING))
    return [
        slice(len(values) * at // count, len(values) * (at + 1) // count) for at in range(count)
    ]


def _best_first(scores: Array, items: Array | None = None, is_exact: bool = False) -> Array:
    """Return the items, or else the indices, from the highest score down. Ties keep their order.

    Scores are compared as float32, unless they are whole numbers and `is_exact`. Sorting score and
    position as one word is several times faster than a stable sort.
    """
    words, ordered = np.empty(len(scores), np.uint64), np.empty(len(scores), np.uint32)
    parts, top = parts_of(scores), int(scores.max()) if is_exact else 0x7FFFFFFF

    def pack(part: slice) -> None:
        own = scores[part] if is_exact else scores[part].astype(np.float32).view(np.int32)
        _pack(own, not is_exact, top, part.start, words[part])

    def sort(part: slice) -> None:
        words[part].sort()
        places = words[part].astype(np.uint32)
        ordered[part] = places if items is None else items.take(places)

    side_by_side(partial(pack, part) for part in parts)
    for part in parts[:-1]:  # one cut at a time is vectorised
        words[part.start :].partition(part.stop - part.start)
    side_by_side(partial(sort, part) for part in parts)
    return ordered


@kernel
def _pack(scores: Array, are_floats: bool, top: int, first: int, words: Array) -> None:
    """Write a word for each score that sorts from the highest down, and ends in its position."""
    for index in range(len(scores)):
        score = signed(scores[index])
        if are_floats and score < 0:  # so that the bits sort as the floats do
            score = -(score & 0x7FFFFFFF)
        words[index] = (top - score) << 32 | first + index


@kernel
def _windows(scores: Array, order: Array, reach: Array, lobby: int, seats: int) -> Array:
    """Return the places in the queue that the `window` policy seats, lobby after lobby.

    Each player in turn takes the nearest scores in reach, if they fill a lobby.
    """
    count = len(order)
    above, under = np.full(count, -1), np.full(count, -1)
    for rank in range(1, count):
        above[order[rank]], under[order[rank - 1]] = order[rank - 1], order[rank]
    chosen, filled, is_taken = np.empty(seats, np.uint32), 0, np.zeros(count, np.bool_)
    for anchor in range(count):
        if is_taken[anchor] or filled == seats:
            continue
        size, found, up, down = min(lobby, seats - filled), 1, above[anchor], under[anchor]
        chosen[filled] = anchor
        while found < size:
            gap_up = np.float64(scores[up]) - scores[anchor] if up >= 0 else np.inf
            gap_down = np.float64(scores[anchor]) - scores[down] if down >= 0 else np.inf
            if min(gap_up, gap_down) > reach[anchor]:
                break
            if gap_up <= gap_down:
                chosen[filled + found], up = up, above[up]
            else:
                chosen[filled + found], down = down, under[down]
            found += 1
        if found == size:
            for seat in range(filled, filled + size):
                is_taken[chosen[seat]] = True
            filled += size
            if up >= 0:
                under[up] = down
            if down >= 0:
                above[down] = up
    return chosen[:filled]
