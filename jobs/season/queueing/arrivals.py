"""Decides who joins the queue, and who leaves it unmatched.

Every draw is keyed by its ticket, so all policies meet the same arrivals, the same patience and the
same luck.
"""

import math

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import Key, below, branch, fraction
from triptych.sdk.kernels import lean_kernel, signed

from .world import (
    GAVE_UP,
    KEPT,
    PATIENCE,
    PRIORITY,
    SIZE,
    TIME,
    WHO,
    Rows,
    Setup,
    World,
)

RATING_STEPS = 2**20
"""A ticket's rating is rounded to so many steps in a deviation. That hides the rounding in the
running sums, and makes a team's sum exact."""
_TRIES = 16


@lean_kernel
def draw_next(setup: Setup, world: World, number: int) -> None:
    """Draw region `number`'s next arrival into `world.upcoming`.

    Arrivals are a Poisson stream at the peak's rate, thinned to the hour's (Lewis and Shedler).
    """
    region, arrival = world.regions[number], world.upcoming[number]
    while arrival.time < setup.end:
        key = branch(region.key, region.drawn)
        region.drawn += 1
        arrival.time -= math.log(fraction(branch(key, TIME))) / (region.rate * (1 + setup.swing))
        if setup.swing:
            level = 1 + setup.swing * math.cos(
                2 * math.pi * (arrival.time / 3600 - region.peak) / 24
            )
            if fraction(branch(key, KEPT)) * (1 + setup.swing) > level:
                continue
        size, drawn = 1, fraction(branch(key, SIZE))
        while drawn > setup.parties[size]:
            size += 1
        arrival.key, arrival.party_size, arrival.region = key, size, number
        arrival.quantile, arrival.wait, arrival.visit = np.nan, np.nan, -1
        return


@lean_kernel
def arrive(setup: Setup, world: World, arrivals: Array, at: int) -> bool:
    """Give `arrivals[at]` a slot and idle players, and put its ticket in the queue.

    Return False if the slots or the reserve of players have run out.
    """
    clock, people, arrival = world.clock[0], world.people, arrivals[at]
    if not clock.free or clock.reserve < arrival.party_size:
        return False
    clock.free -= 1
    slot = world.free[clock.free]
    for member in range(arrival.party_size):
        key = branch(branch(arrival.key, WHO), member)
        world.members[slot, member] = player = _idle_player(
            world, arrival.region, arrival.quantile, key
        )
        people.is_busy[player] = True
    ticket = world.tickets[slot]
    ticket.key, ticket.party_size, ticket.region = arrival.key, arrival.party_size, arrival.region
    ticket.visit = arrival.visit if arrival.visit >= 0 else clock.visits
    ticket.logged_wait = arrival.wait
    clock.visits += 1
    enqueue(setup, world, slot)
    return True


@lean_kernel
def _idle_player(world: World, number: int, quantile: float, key: Key) -> int:
    clock, people, region = world.clock[0], world.people, world.regions[number]
    for attempt in range(_TRIES):
        if np.isnan(quantile):
            player = region.first + below(branch(key, attempt), region.players)
        else:  # near the skill that the log gives, and less near with each try
            near = abs(quantile + (fraction(branch(key, attempt)) - 0.5) * (attempt + 1) ** 2 / 200)
            rank = min(int(min(near, 2 - near) * region.players), region.players - 1)
            player = people.by_skill[region.first + rank]
        if not people.is_busy[player]:
            return int(player)
    clock.reserve -= 1
    clock.borrowed += 1
    return int(people.reserve[clock.reserve])


@lean_kernel
def enqueue(setup: Setup, world: World, slot: int) -> None:
    """Put a slot's party in the queue as a new ticket, with its rating and its deadline."""
    clock, people, ticket = world.clock[0], world.people, world.tickets[slot]
    rating = spicy = skill = 0.0
    for member in range(ticket.party_size):
        player = world.members[slot, member]
        rating, spicy = rating + people.ratings[player], spicy + people.records[player].spicy
        skill += people.records[player].skill
    mean = clock.total / max(clock.rated, 1)
    variance = clock.squares / max(clock.rated, 1) - mean**2
    is_spread = variance > 1e-10 * (1 + mean**2)
    standard = (rating / ticket.party_size - mean) / math.sqrt(variance) if is_spread else 0.0
    ticket.rating = np.rint(standard * RATING_STEPS) / RATING_STEPS
    ticket.order = -spicy / ticket.party_size if setup.policy == PRIORITY else ticket.rating
    ticket.ticket, ticket.arrived, ticket.queued = clock.tickets, clock.now, clock.waiting
    ticket.skill, ticket.match, ticket.deadline = skill / ticket.party_size, -1, np.inf
    if setup.patience < np.inf:  # Rayleigh: the longer the wait so far, the likelier to leave
        drawn = -math.log(fraction(branch(ticket.key, PATIENCE)))
        ticket.deadline = clock.now + setup.patience * math.sqrt(4 / math.pi * drawn)
    place = clock.waiting
    world.queue[place] = slot
    while place and world.tickets[world.ranked[place - 1]].order > ticket.order:
        world.ranked[place] = world.ranked[place - 1]
        place -= 1
    world.ranked[place] = slot
    clock.deadline = min(clock.deadline, ticket.deadline)
    clock.tickets, clock.waiting = clock.tickets + 1, clock.waiting + 1
    clock.seats += ticket.party_size


@lean_kernel
def give_up(world: World, rows: Rows) -> None:
    """Close each ticket whose deadline has come, and free its players."""
    clock = world.clock[0]
    if clock.deadline > clock.now:
        return
    clock.deadline = np.inf
    for slot in world.queue[: clock.waiting]:
        deadline = world.tickets[slot].deadline
        if deadline <= clock.now:
            close(world, rows, slot, signed(GAVE_UP), deadline)
            release(world, slot)
        else:
            clock.deadline = min(clock.deadline, deadline)
    sweep(world)


@lean_kernel
def close(world: World, rows: Rows, slot: int, outcome: int, when: float) -> None:
    """Write a ticket's row, with its outcome and its wait until `when`.

    The ticket stays in the queue's arrays, with no deadline, until they are swept.
    """
    clock, ticket = world.clock[0], world.tickets[slot]
    ticket.outcome, ticket.wait = outcome, when - ticket.arrived
    rows.tickets[clock.ticket_rows] = ticket
    clock.ticket_rows, clock.seats = clock.ticket_rows + 1, clock.seats - ticket.party_size
    ticket.deadline = np.nan


@lean_kernel
def is_gone(world: World, slot: int) -> bool:
    """Return whether a slot's ticket has been closed, though it may not be swept yet."""
    return bool(np.isnan(world.tickets[slot].deadline))


@lean_kernel
def sweep(world: World) -> None:
    """Remove the closed tickets from `world.queue` and `world.ranked`."""
    clock, kept = world.clock[0], 0
    for order in (world.queue, world.ranked):
        kept = 0
        for slot in order[: clock.waiting]:
            order[kept] = slot
            kept += not is_gone(world, slot)
    clock.waiting = kept


@lean_kernel
def release(world: World, slot: int) -> None:
    """Free a ticket's slot and its players, and return any borrowed ones to the reserve."""
    clock, people = world.clock[0], world.people
    for member in range(world.tickets[slot].party_size):
        player = world.members[slot, member]
        people.is_busy[player] = False
        if player >= len(people.by_skill):
            people.reserve[clock.reserve] = player
            clock.reserve += 1
    world.free[clock.free] = slot
    clock.free += 1
