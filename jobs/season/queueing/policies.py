"""Chooses who plays with whom, under the built-in policies.

Each policy lists candidates in the order that it prefers them, and the match takes the earliest
that make whole teams.

    fifo, priority   each ticket in turn, with the others in the queue's order
    window           each ticket in turn, with the nearest ratings within its reach
    batch            runs of neighbours in rating, chosen together for the whole pool
"""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import lean_kernel, signed

from .arrivals import is_gone, sweep
from .lobbies import balance, start
from .parties import find
from .world import BATCH, PRIORITY, WINDOW, Rows, Setup, World

LOOKAHEAD = 4
"""A batch's run passes over at most so many lobbies' worth of tickets."""


@lean_kernel
def match_up(setup: Setup, world: World, rows: Rows) -> None:
    """Make one pass over the queue, and start the matches that the policy and capacity allow."""
    clock = world.clock[0]
    if clock.seats < setup.smallest or clock.running == setup.capacity:
        return
    if setup.policy == BATCH:
        for server in range(len(world.regions)):
            _batch(setup, world, rows, server)
            sweep(world)
        return
    before, is_window = clock.matches, setup.policy == WINDOW
    is_plain = is_window and len(setup.parties) == 2  # solo tickets, which always fit
    for position in range(clock.waiting * is_window):
        world.tickets[world.ranked[position]].position = position
    if not (is_plain or _could_fill(setup, world)):
        return
    order = world.ranked if setup.policy == PRIORITY else world.queue
    for anchor in order[: clock.waiting]:
        if clock.seats < setup.smallest or clock.running == setup.capacity:
            break
        ticket = world.tickets[anchor]
        if is_gone(world, anchor):
            continue
        smallest = (
            setup.smallest if clock.now - ticket.arrived >= setup.short_after else setup.lobby
        )
        if clock.seats < smallest or (
            is_window and _seats_in_reach(setup, world, anchor, smallest) < smallest
        ):
            continue
        for server in setup.nearest[ticket.region]:
            if not _may_play(setup, world, anchor, server):
                continue
            count = (
                _nearest(setup, world, anchor, server)
                if is_window
                else _in_order(setup, world, order, anchor, server)
            )
            count, recipe = _choose(setup, world, count, smallest)
            if count:
                balance(setup, world, count, recipe)
                start(setup, world, rows, count, setup.book.teams[recipe], server)
                if not (is_plain or _could_fill(setup, world)):
                    sweep(world)
                    return
                break
    if clock.matches > before:
        sweep(world)


@lean_kernel
def _may_play(setup: Setup, world: World, slot: int, server: int) -> bool:
    ticket = world.tickets[slot]
    is_near = world.clock[0].now - ticket.arrived >= setup.opens[ticket.region, server]
    return bool(is_near) and not is_gone(world, slot)


@lean_kernel
def _could_fill(setup: Setup, world: World) -> bool:
    """Return whether any server has the parties for a match, to save trying each ticket in vain."""
    scratch, oldest = world.scratch, np.inf
    scratch.offered[:], scratch.least[:] = 0, 0
    for slot in world.queue[: world.clock[0].waiting]:
        oldest = oldest if is_gone(world, slot) else min(oldest, world.tickets[slot].arrived)
        for server in range(len(world.regions)):
            scratch.offered[server, world.tickets[slot].party_size] += _may_play(
                setup, world, slot, server
            )
    smallest = setup.smallest if world.clock[0].now - oldest >= setup.short_after else setup.lobby
    for server in range(len(world.regions)):
        if find(setup.book, scratch.least, scratch.offered[server], smallest, signed(0)) >= 0:
            return True
    return False


@lean_kernel
def _offer(setup: Setup, world: World, slot: int, server: int, count: int) -> int:
    """List a ticket as a candidate, and return the new number of candidates.

    It is left out if it may not play on the server, or if there are as many of its size as any
    match could take.
    """
    scratch, size = world.scratch, world.tickets[slot].party_size
    if scratch.most[size] == setup.book.most[size] or not _may_play(setup, world, slot, server):
        return count
    scratch.candidates[count] = slot
    scratch.most[size] += 1
    return count + 1


@lean_kernel
def _in_order(setup: Setup, world: World, order: Array, anchor: int, server: int) -> int:
    world.scratch.most[:] = 0
    count, enough = _offer(setup, world, anchor, server, signed(0)), setup.book.most.sum()
    for slot in order[: world.clock[0].waiting]:
        if count == enough:
            break
        count = count if slot == anchor else _offer(setup, world, slot, server, count)
    return count


@lean_kernel
def _reach(setup: Setup, world: World, slot: int) -> float:
    return float(setup.window + setup.widening * (world.clock[0].now - world.tickets[slot].arrived))


@lean_kernel
def _seats_in_reach(setup: Setup, world: World, anchor: int, enough: int) -> int:
    """Count the players within the anchor's reach, stopping at `enough`. It may overcount.

    Most tickets have too few, and counting is quicker than listing their neighbours.
    """
    ticket, reach, waiting = (
        world.tickets[anchor],
        _reach(setup, world, anchor),
        world.clock[0].waiting,
    )
    seats = ticket.party_size
    for step in (-1, 1):
        at = ticket.position + step
        while 0 <= at < waiting and seats < enough:
            other = world.tickets[world.ranked[at]]
            if abs(other.rating - ticket.rating) > reach:
                break
            seats, at = seats + other.party_size, at + step
    return int(seats)


@lean_kernel
def _nearest(setup: Setup, world: World, anchor: int, server: int) -> int:
    """List the candidates within the anchor's reach, nearest first, and return their number.

    Where two are as near, the lower rating goes first.
    """
    world.scratch.most[:] = 0
    tickets, ranked, reach = world.tickets, world.ranked, _reach(setup, world, anchor)
    rating, down, up = (
        tickets[anchor].rating,
        tickets[anchor].position - 1,
        tickets[anchor].position + 1,
    )
    count, enough = _offer(setup, world, anchor, server, signed(0)), setup.book.most.sum()
    while count < enough:
        below = rating - tickets[ranked[down]].rating if down >= 0 else np.inf
        above = tickets[ranked[up]].rating - rating if up < world.clock[0].waiting else np.inf
        if min(below, above) > reach:
            break
        count = _offer(setup, world, ranked[down if below <= above else up], server, count)
        down, up = (down - 1, up) if below <= above else (down, up + 1)
    return count


@lean_kernel
def _choose(setup: Setup, world: World, count: int, smallest: int) -> tuple[int, int]:
    """Put a match in `scratch.chosen`, and return its number of tickets (0 if none) and recipe.

    It is the largest match with the first candidate in it, and of those the one with the earliest
    others.
    """
    scratch, taken, recipe = world.scratch, 0, signed(0)
    scratch.least[:] = 0
    for slot in scratch.candidates[:count]:
        size = world.tickets[slot].party_size
        scratch.least[size] += 1
        fitting = find(setup.book, scratch.least, scratch.most, smallest, recipe)
        if fitting >= 0:
            scratch.chosen[taken] = slot
            taken, recipe, smallest = taken + 1, fitting, setup.book.players[fitting]
        elif taken:
            scratch.least[size] -= 1
        else:
            break
    return taken, recipe


@lean_kernel
def _batch(setup: Setup, world: World, rows: Rows, server: int) -> None:
    """Start the runs of neighbours in rating that have the most gain in all, on one server.

    Dynamic programming along the ratings finds them. Where there is no room for them all, those
    with the most gain start.
    """
    clock, best, gains = world.clock[0], world.scratch.gains[0], world.scratch.gains[1]
    best[clock.waiting] = 0
    for first in range(clock.waiting - 1, -1, -1):
        gain, after, _, _ = _run(setup, world, first, server)
        is_taken = gain >= 0 and gain + best[after] >= best[first + 1]
        best[first] = gain + best[after] if is_taken else best[first + 1]
        gains[first], world.tickets[world.ranked[first]].position = gain, after if is_taken else -1
    first, runs, starts = 0, 0, best
    while first < clock.waiting:
        after = world.tickets[world.ranked[first]].position
        if after >= 0:
            starts[runs], gains[runs] = first, gains[first]
            runs += 1
        first = max(after, first + 1)
    for _ in range(runs - (setup.capacity - clock.running)):
        least = 0
        for run in range(runs):
            least = run if gains[run] < gains[least] else least
        gains[least] = np.inf
    for run in range(runs):
        if gains[run] < np.inf:
            _, _, count, recipe = _run(setup, world, int(starts[run]), server)
            balance(setup, world, count, recipe)
            start(setup, world, rows, count, setup.book.teams[recipe], server)


@lean_kernel
def _run(setup: Setup, world: World, first: int, server: int) -> tuple[float, int, int, int]:
    """Choose the match that runs upwards from place `first` in `world.ranked`.

    Return its gain, the place after it, its number of tickets and its recipe. With no match, the
    gain is -1. Each player gains their reach, less their distance from the match's mean rating.
    """
    clock, scratch, tickets, count = world.clock[0], world.scratch, world.tickets, signed(0)
    if not _may_play(setup, world, world.ranked[first], server):
        return -1.0, first + 1, 0, 0
    scratch.most[:] = 0
    enough, seen = setup.book.most.sum(), 0
    for slot in world.ranked[first : clock.waiting]:
        if count == enough or seen == LOOKAHEAD * setup.lobby:
            break
        count, seen = (
            _offer(setup, world, slot, server, count),
            seen + _may_play(setup, world, slot, server),
        )
    count, recipe = _choose(setup, world, count, setup.smallest)
    players, mean, oldest, gain = setup.book.players[recipe], 0.0, np.inf, 0.0
    for slot in scratch.chosen[:count]:
        mean += tickets[slot].party_size * tickets[slot].rating / players
        oldest = min(oldest, tickets[slot].arrived)
    if not count or (players < setup.lobby and clock.now - oldest < setup.short_after):
        return -1.0, first + 1, 0, 0
    for slot in scratch.chosen[:count]:
        gain += tickets[slot].party_size * (
            _reach(setup, world, slot) - abs(tickets[slot].rating - mean)
        )
    after = first
    while world.ranked[after] != scratch.chosen[count - 1]:
        after += 1
    return gain, after + 1, count, recipe
