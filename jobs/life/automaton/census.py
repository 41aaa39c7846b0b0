"""Gathers a soup's clusters: the ships that reach a wall on the way, then the ash."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel, signed

from .evolve import Engine, advance, evolve
from .layout import (
    Layout,
    cells_of,
    copy,
    is_alive,
    new_worlds,
    population,
    solid_cube,
    toggle,
    wrap,
)
from .open_space import MAX_SPAN, Law, find_cycle, has_moved, span, tidied
from .rules import Rule

MAX_CLUSTER = 1000
_MAX_SHIP, _MAX_SHIP_PERIOD, _SHIP_GROWTH = 128, 64, 6
_SHELL = 2
"""Layers watched at each wall, every second step. Nothing crosses them faster."""
_LONGEST_ENVELOPE = 256
NO_SERIES = np.empty(0, np.int64)
_CROWDED = 20
"""A world with more than one cell in this many alive is not ash."""


class Census(NamedTuple):
    """The rule, the watched shell at the walls, and the scratch memory for finding clusters."""

    law: Law
    shell: Array
    most_in_shell: int
    """With more live cells in the shell, the soup itself is at the wall, and no ship is sought."""
    ash: Array
    envelope: Array
    unvisited: Array
    oversized: Array
    queue: Array


def census_for(layout: Layout, rule: Rule) -> Census:
    """Return a census for worlds of this layout, under this rule."""
    shell = layout.inside ^ solid_cube(layout, _SHELL)
    ash, envelope, unvisited, oversized = new_worlds(len(layout.word_of), 4)
    most = max(64, 6 * _SHELL * layout.size**2 // 100)
    queue = np.empty((MAX_CLUSTER + 125, 3), np.int16)
    return Census(Law.of(rule), shell, most, ash, envelope, unvisited, oversized, queue)


def clusters_of(engine: Engine, census: Census, steps: int) -> list[Array]:
    """Run `engine.start`, which this uses up, and return its clusters, tidied."""
    clusters: list[Array] = []
    while True:
        period, settled_at = evolve(engine, steps, NO_SERIES)
        census.ash[:] = engine.ring[0]
        if engine.layout.margin:
            is_time_to_go_round = period >= engine.layout.size
            caught_at, ships = (
                0,
                _take_orbiting(engine, census, period) if is_time_to_go_round else [],
            )
            steps = period
        else:
            caught_at, ships = _watch_walls(engine, census, settled_at)
        if not ships:
            return clusters + split_ash(engine, census, period)
        clusters += ships
        steps -= caught_at


@kernel
def _watch_walls(engine: Engine, census: Census, steps: int) -> tuple[int, list[Array]]:
    """Replay the soup until ships arrive at a wall. The world without them is the new start."""
    world, spare = engine.ring[0], engine.ring[1]
    copy(engine.start, world)
    census.envelope[:] = 0  # here, what was in the shell two steps ago
    for moment in range(0, steps, 2):
        if 0 < population(world, census.shell) <= census.most_in_shell:
            ships = take_ships(engine.layout, census, world, census.shell, signed(0))
            if ships:
                copy(world, engine.start)
                return moment, ships
        for index in range(world.size):
            census.envelope.flat[index] = world.flat[index] & census.shell.flat[index]
        advance(engine, world, spare)
        advance(engine, spare, world)
    return steps, [census.queue for _ in range(0)]


@kernel
def _take_orbiting(engine: Engine, census: Census, period: int) -> list[Array]:
    """Follow a torus's cycle until ships are clear of all else. The rest is the new start.

    They must go before the ash is split, since a ship's track would join all that it passes.
    """
    copy(census.ash, engine.ring[0])
    census.envelope[:] = 0
    for moment in range(min(period, _MAX_SHIP_PERIOD) * _is_ash(engine.layout, census.ash)):
        world = engine.ring[moment % 2]
        ships = take_ships(engine.layout, census, world, engine.layout.inside, period)
        if ships:
            wrap(engine.layout, world)
            copy(world, engine.start)
            return ships
        advance(engine, world, engine.ring[1 - moment % 2])
    return [census.queue for _ in range(0)]


@kernel
def take_ships(
    layout: Layout, census: Census, world: Array, within: Array, cycle: int
) -> list[Array]:
    """Erase the ships that have a cell `within`, and not near `census.envelope`, and return them.

    On a torus that repeats, a ship must be back in its place after the `cycle`.
    """
    queue, size, ships = census.queue, layout.size, [census.queue for _ in range(0)]
    most, longest, growth = signed(_MAX_SHIP), signed(_MAX_SHIP_PERIOD), signed(_SHIP_GROWTH)
    _begin_floods(census, world)
    for seed in cells_of(layout, world, within):
        is_arriving = layout.margin or not _has_cell_near(layout, census.envelope, seed)
        found = _flood(layout, census, world, seed, most) if is_arriving else 0
        if not found:
            continue
        cells = tidied(queue[:found])
        period, is_ship, later = find_cycle(census.law, cells, longest, growth)
        for axis in range(3 * is_ship):
            moved = (later[0, axis] - cells[0, axis]) * (cycle // period)
            is_ship &= cycle % period == 0 and moved % size == 0
        if is_ship and has_moved(cells, later):
            ships.append(cells)
            for i in range(found):
                toggle(layout, world, queue[i, 0] % size, queue[i, 1] % size, queue[i, 2] % size)
    return ships


@inner_kernel
def _is_ash(layout: Layout, world: Array) -> bool:
    return 0 < population(world, layout.inside) <= max(MAX_CLUSTER, layout.size**3 // _CROWDED)


@kernel
def split_ash(engine: Engine, census: Census, period: int) -> list[Array]:
    """Return the tidied clusters of `census.ash`, or none if it is empty or too crowded.

    Cells share a cluster if they come near each other over the cycle. Clusters that are too large
    are left out.
    """
    layout, clusters = engine.layout, [census.queue for _ in range(0)]
    if not _is_ash(layout, census.ash):
        return clusters
    _trace_envelope(engine, census, min(period, _LONGEST_ENVELOPE))
    _begin_floods(census, census.envelope)
    for seed in cells_of(layout, census.ash, layout.inside):
        found = _flood(layout, census, census.envelope, seed, signed(MAX_CLUSTER))
        alive = _keep_alive(layout, census.ash, census.queue, found)
        if alive and span(census.queue[:alive]) < MAX_SPAN:
            clusters.append(tidied(census.queue[:alive]))
    return clusters


@inner_kernel
def _has_cell_near(layout: Layout, world: Array, cell: Array) -> bool:
    for z in _around(layout, cell[2]):
        for y in _around(layout, cell[1]):
            for x in _around(layout, cell[0]):
                if is_alive(layout, world, x, y, z):
                    return True
    return False


@inner_kernel
def _trace_envelope(engine: Engine, census: Census, period: int) -> None:
    """Set `census.envelope` to every cell that is alive at some step of the ash's cycle."""
    copy(census.ash, census.envelope)
    copy(census.ash, engine.ring[0])
    for moment in range(1, period):
        phase = engine.ring[moment % 2]
        advance(engine, engine.ring[1 - moment % 2], phase)
        for index in range(phase.size):
            census.envelope.flat[index] |= phase.flat[index]


@inner_kernel
def _begin_floods(census: Census, world: Array) -> None:
    copy(world, census.unvisited)
    census.oversized[:] = 0


@inner_kernel
def _flood(layout: Layout, census: Census, world: Array, seed: Array, most: int) -> int:
    """Queue the cells linked to `seed` by gaps of one cell at most; on a torus, unwrapped.

    Returns their number, or 0 if they were visited before or are more than `most`.
    """
    queue, size = census.queue, layout.size
    if not is_alive(layout, census.unvisited, seed[0], seed[1], seed[2]):
        return 0
    toggle(layout, census.unvisited, seed[0], seed[1], seed[2])
    queue[0, 0], queue[0, 1], queue[0, 2] = seed[0], seed[1], seed[2]
    done, found, fits = 0, 1, True
    while done < found and fits:
        xs, ys = _around(layout, queue[done, 0]), _around(layout, queue[done, 1])
        for z in _around(layout, queue[done, 2]):
            for y in ys:
                for x in xs:
                    a, b, c = (x % size, y % size, z % size) if layout.margin else (x, y, z)
                    if not is_alive(layout, world, a, b, c):
                        continue
                    if is_alive(layout, census.unvisited, a, b, c):
                        toggle(layout, census.unvisited, a, b, c)
                        queue[found, 0], queue[found, 1], queue[found, 2] = x, y, z
                        found += 1
                    elif is_alive(layout, census.oversized, a, b, c):
                        fits = False
        done, fits = done + 1, fits and found <= most
    for i in range(0 if fits else found):
        toggle(layout, census.oversized, queue[i, 0] % size, queue[i, 1] % size, queue[i, 2] % size)
    return found if fits else 0


@inner_kernel
def _around(layout: Layout, at: int) -> range:
    if layout.margin:
        return range(at - 2, at + 3)
    return range(max(at - 2, 0), min(at + 3, layout.size))


@inner_kernel
def _keep_alive(layout: Layout, world: Array, cells: Array, count: int) -> int:
    """Move the cells that are alive to the front, and return their number."""
    kept, size = 0, layout.size
    for index in range(count):
        x, y, z = cells[index, 0], cells[index, 1], cells[index, 2]
        if is_alive(layout, world, x % size, y % size, z % size):
            cells[kept, 0], cells[kept, 1], cells[kept, 2] = x, y, z
            kept += 1
    return kept
