"""Defines what is drawn at random for each player: a skill, and habits."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import Key, branch, fraction
from triptych.sdk.kernels import kernel

MAX_PLAYERS = 20_000_000
NEVER = 2**31 - 1
SKILL, ACTIVITY, STAY, ARRIVAL, QUEUE, TEAMS, RESULT, LUCK = range(8)
"""What a season's random draws are for."""


class Habits(NamedTuple):
    """Arrays, by player, of how often each queues, when each joins and leaves, and its band.

    None of it depends on the queue or the score, so policies can be compared.
    """

    activity: Array
    """The chance of queueing in a round; empty if everyone always does."""
    joins: Array
    leaves: Array
    """The first round without the player."""
    band: Array
    """The third of true skill: 0 is the weakest."""


@kernel
def fractions(key: Key, count: int) -> Array:
    """Return `count` uniform draws strictly between 0 and 1, each fixed by key and index."""
    drawn = np.empty(count)
    for index in range(count):
        drawn[index] = fraction(branch(key, index))
    return drawn


def normal_skills(uniform: Array) -> Array:
    """Return a standard normal skill for each two uniform draws, by Box and Muller's transform."""
    return np.asarray(np.sqrt(-2 * np.log(uniform[0::2])) * np.cos(2 * np.pi * uniform[1::2]))
