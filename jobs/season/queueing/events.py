"""Moves the clock from one event to the next, and stops when it needs Python.

At the same instant, tickets give up first, then a match ends, then a ticket arrives, and then the
periodic pass is made. `fifo` and `priority` also make a pass after each arrival and each match.
"""

import math

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import by_reference, lean_kernel, signed

from ..ratings.specified import SCORES
from .arrivals import arrive, close, draw_next, give_up, sweep
from .lobbies import balance, decide, finish, start
from .policies import match_up
from .world import MOST_WAITING, OWN, PRIORITY, WAITING, Rows, Setup, World

OVER, ROWS_FULL, TO_RATE, TO_ASK, CROWDED = range(5)


@lean_kernel
def open_doors(whole_setup: Setup, whole_world: World) -> None:
    """Draw each region's first arrival."""
    for region in range(len(whole_world.regions)):
        draw_next(by_reference(whole_setup), by_reference(whole_world), region)


@lean_kernel
def advance(whole_setup: Setup, whole_world: World, log: Array, whole_rows: Rows) -> int:
    """Handle events until the simulation ends or needs Python, and return the reason.

    That is OVER, ROWS_FULL, TO_RATE (a score that no kernel keeps must see a result), TO_ASK (a
    designer's queue is due a pass) or CROWDED (there is no room for more tickets). `log` holds a
    log's arrivals, of which those from `clock.read` are still to come.
    """
    setup, world, rows = (
        by_reference(whole_setup),
        by_reference(whole_world),
        by_reference(whole_rows),
    )
    clock = world.clock[0]
    while clock.ticket_rows + clock.waiting + setup.lobby < len(rows.tickets):
        ends = world.tickets[world.playing[clock.head]].ends if clock.playing else np.inf
        source, at = world.upcoming, 0
        for region in range(1, len(source)):
            at = region if source[region].time < source[at].time else at
        is_logged = clock.read < len(log)
        if is_logged:
            source, at = log, clock.read
        ticks = max(clock.ticks + 1, math.ceil(clock.now / setup.period))
        passes = max(clock.now, ticks * setup.period) if clock.seats >= setup.smallest else np.inf
        clock.now = min(ends, source[at].time, passes, setup.end)
        give_up(world, rows)
        if clock.now == setup.end:
            for slot in world.queue[: clock.waiting]:
                close(world, rows, slot, signed(WAITING), clock.now)
            return OVER
        if clock.now == ends:
            if not clock.is_rated:
                decide(setup, world)
                if setup.score == len(SCORES):
                    return TO_RATE
            clock.is_rated = False
            finish(setup, world)
        elif clock.now == source[at].time:
            if not arrive(setup, world, source, at):
                return CROWDED
            clock.read += is_logged
            if not is_logged:
                draw_next(setup, world, at)
        else:
            clock.ticks = ticks
            if setup.policy == OWN:
                return TO_ASK
        if clock.waiting > MOST_WAITING:
            return CROWDED
        if setup.policy <= PRIORITY or (clock.ticks == ticks and setup.policy != OWN):
            match_up(setup, world, rows)
    return ROWS_FULL


@lean_kernel
def start_chosen(
    whole_setup: Setup,
    whole_world: World,
    whole_rows: Rows,
    count: int,
    recipe: int,
    server: int,
    has_teams: bool,
) -> None:
    """Start a match that a designer's own queue chose, balancing it unless it `has_teams`."""
    setup, world, rows = (
        by_reference(whole_setup),
        by_reference(whole_world),
        by_reference(whole_rows),
    )
    if not has_teams:
        balance(setup, world, count, recipe)
    start(setup, world, rows, count, setup.book.teams[recipe], server)
    sweep(world)
