"""Defines what a simulation is given, the state that it holds, and the rows that it writes."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from ..ratings.specified import Result
from .parties import Recipes

FIFO, PRIORITY, WINDOW, BATCH, OWN = range(5)
POLICIES = ("fifo", "priority", "window", "batch")
MATCHED, GAVE_UP, WAITING = range(3)
MOST_WAITING = 20_000
TIME, KEPT, SIZE, PATIENCE, AGAIN, WHO, LUCK = range(7)
"""What a ticket's random draws are for."""


def _record(**kinds: str) -> np.dtype[np.void]:
    fields = [(name, kind) for kind, names in kinds.items() for name in names.split()]
    return np.dtype(fields, align=True)


TICKET = _record(
    u8="key",
    i8="ticket visit match",
    f8="arrived wait deadline ends logged_wait rating order skill spread gap latency",
    i4="party_size region queued team outcome position",
)
"""`order` is what `World.ranked` goes by, and `position` its place there."""
MATCH = _record(
    i8="match",
    f8="started longest_wait skill_spread team_gap rating_spread latency",
    i4="server players teams",
)
ARRIVAL = _record(u8="key", i8="visit", f8="time quantile wait", i4="party_size region")
"""`quantile` is of skill, and NaN for anyone. `wait` is the one that a log gives."""
REGION = _record(u8="key", i8="first players drawn", f8="rate peak")
CLOCK = _record(
    f8="now deadline total squares",
    i8="ticks tickets matches visits read waiting seats playing head running free reserve "
    "borrowed rated ticket_rows match_rows teams is_rated",
)
"""`deadline` is the first in the queue, and `total` and `squares` sum the `rated` players' ratings.
`waiting` tickets hold `seats` players, and `playing` tickets are in `running` matches."""


class Setup(NamedTuple):
    """The fixed rules of one pool, which is a set of regions that can meet."""

    policy: int
    period: float
    window: float
    widening: float
    lobby: int
    smallest: int
    short_after: float
    capacity: int
    duration: float
    patience: float
    again: float
    luck: float
    elo_k: float
    score: int
    """An index into SCORES, or one past them."""
    end: float
    swing: float
    """The amplitude of the daily curve of arrivals, as a share of its mean."""
    parties: Array
    """By size, the share of parties that are no larger."""
    book: Recipes
    latency: Array
    opens: Array
    """By region and server: the milliseconds, and the wait after which they are put up with."""
    nearest: Array
    """By region, the servers: its own first, and then from the nearest."""


class People(NamedTuple):
    """A pool's players: their records and ratings, and who is queueing or playing."""

    records: Array
    ratings: Array
    is_busy: Array
    by_skill: Array
    """Each region's players from the weakest, end to end."""
    reserve: Array
    """A stack of those who come when a region's own are busy."""


class Scratch(NamedTuple):
    """Working arrays that are made once, so that the kernels need not allocate any."""

    candidates: Array
    chosen: Array
    least: Array
    most: Array
    """`least` and `most` are counts of parties, by size."""
    offered: Array
    """The counts of parties that may play, by server and size."""
    sums: Array
    seated: Array
    gains: Array
    result: Result
    fresh: Array
    """By seat of `result`, the ratings from a score that no kernel keeps."""


class World(NamedTuple):
    """The changing state of a pool's simulation: its clock, players, tickets and queue."""

    clock: Array
    people: People
    regions: Array
    upcoming: Array
    """Each region's next arrival."""
    tickets: Array
    members: Array
    free: Array
    """Tickets stand in slots, and the arrays below hold slots too."""
    queue: Array
    """The waiting tickets, oldest first."""
    ranked: Array
    playing: Array
    """A ring buffer of the tickets in play, match after match."""
    scratch: Scratch


class Rows(NamedTuple):
    """Buffers for the rows of closed tickets and started matches. The clock counts those filled."""

    tickets: Array
    matches: Array


def new_world(setup: Setup, people: People, regions: Array, slots: int) -> World:
    """Return a world at time 0, with an empty queue and room for `slots` tickets at once."""
    clock, width, room = np.zeros(1, CLOCK), len(setup.parties), MOST_WAITING + 2 * setup.lobby
    rated = people.ratings[people.records["games"] > 0]
    clock["rated"], clock["total"], clock["squares"] = (
        len(rated),
        rated.sum(),
        np.square(rated).sum(),
    )
    clock["free"], clock["reserve"], clock["deadline"] = slots, len(people.reserve), np.inf
    scratch = Scratch(
        np.zeros(room, np.int32),
        np.zeros(setup.lobby, np.int32),
        np.zeros(width, np.int64),
        np.zeros(width, np.int64),
        np.zeros((len(regions), width), np.int64),
        np.zeros((2, setup.lobby)),
        np.zeros((setup.lobby, width), np.int64),
        np.zeros((2, room + 1)),
        Result.room_for(setup.lobby),
        np.zeros(setup.lobby),
    )
    queue, ranked = np.zeros((2, room), np.int32)
    held = (
        np.zeros(slots, TICKET),
        np.zeros((slots, width - 1), np.int32),
        np.arange(slots, dtype=np.int32),
    )
    upcoming, playing = np.zeros(len(regions), ARRIVAL), np.zeros(slots, np.int32)
    return World(clock, people, regions, upcoming, *held, queue, ranked, playing, scratch)
