"""Runs a soup in open space, as a larger cube whose walls nothing may touch.

A ship that comes near a wall has escaped and is taken out. Anything else has outgrown the cube.
"""

from typing import NamedTuple

from triptych.sdk import Array
from triptych.sdk.kernels import kernel, signed

from .census import Census, split_ash, take_ships
from .evolve import Engine, advance, evolve
from .layout import copy, population

UNKNOWN = -1
"""The period, and the later populations, of a soup that has outgrown its cube."""


class Course(NamedTuple):
    """What became of a soup in open space: its period, when it settled, and its escaped ships."""

    period: int
    settled_at: int
    ships: list[Array]


def evolve_openly(engine: Engine, census: Census, steps: int, series: Array) -> Course:
    """Run `engine.start` as `evolve` does, but take out the ships that reach a wall.

    This uses `engine.start` up. The period is UNKNOWN if anything else reaches a wall.
    """
    ships, done = list[Array](), 0
    while True:
        period, settled_at = evolve(engine, steps - done, series[done:])
        copy(engine.ring[0], census.ash)
        moment, escaped, has_outgrown = _watch(
            engine, census, min(steps - done, settled_at + period)
        )
        ships += escaped
        if has_outgrown:
            series[done + moment + 1 :] = UNKNOWN
        if has_outgrown or not escaped:
            copy(engine.start if has_outgrown else census.ash, engine.ring[0])
            _step_once(engine)
            return Course(UNKNOWN if has_outgrown else period, done + settled_at, ships)
        done += moment


def clusters_after(engine: Engine, census: Census, course: Course) -> list[Array]:
    """Return a soup's escaped ships and, unless it outgrew the cube, the clusters of its ash."""
    has_ash = course.period != UNKNOWN
    return course.ships + (split_ash(engine, census, course.period) if has_ash else [])


@kernel
def _step_once(engine: Engine) -> None:
    advance(engine, engine.ring[0], engine.ring[1])


@kernel
def _watch(engine: Engine, census: Census, steps: int) -> tuple[int, list[Array], bool]:
    """Replay until something is near a wall. The world then, less its ships, is the new start."""
    world, spare = engine.ring[0], engine.ring[1]
    copy(engine.start, world)
    census.envelope[:] = 0
    for moment in range(0, steps, 2):
        if population(world, census.shell):
            ships = take_ships(engine.layout, census, world, census.shell, signed(0))
            copy(world, engine.start)
            return moment, ships, population(world, census.shell) > 0
        advance(engine, world, spare)
        advance(engine, spare, world)
    return steps, [census.queue for _ in range(0)], False
