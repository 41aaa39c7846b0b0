"""Runs a world until it repeats or its steps are up."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel, lean_kernel, signed

from .bit_slicing import coefficients
from .crew import LEAP, board_for, hash_after, take_pass
from .decay import decay, layers_for
from .layout import Layout, are_equal, copy, layout_of, new_worlds, population, wrap
from .rules import Rule
from .stepper import compile_stepper, step

_RING = 4
_ONE_RULE_FROM = 1e9
"""Cell updates past which compiling for the rule pays for itself."""


class Engine(NamedTuple):
    """A compiled stepper, with the memory that it needs to run a world and to find its cycle."""

    layout: Layout
    address: int
    coefficients: Array
    start: Array
    """The world at step 0."""
    ring: Array
    """The world at step t is `ring[t % 4]`; the last two are spares."""
    hashes: Array
    """The world's hash at each step."""
    steps_by_hash: Array
    """An open-addressed table of step + 1."""
    stages: int
    """The number of stages of decay, which is 0 under a two-state rule."""
    spare: Array
    board: Array
    """Where threads share out the slabs of a pass. It is empty if a step is taken whole."""
    leaps: bool
    """Whether a pass can take several steps. Wrapping and decay need each step to be complete."""


def engine_for(
    size: int, torus: bool, rule: Rule, steps: int, soups: int, in_slabs: bool = False
) -> Engine:
    """Return an engine for runs of up to `steps` steps, compiled for the rule if that pays.

    If `soups` is 0, its `coefficients` may be changed to any rule that differs only in counts.
    """
    layout = layout_of(size, torus)
    extent = len(layout.word_of)
    pays = size**3 * steps * soups >= _ONE_RULE_FROM
    address = compile_stepper(extent, rule.neighbourhood, rule if pays else None).address
    board = board_for(extent) if in_slabs else np.zeros(0, np.int64)
    leaps = in_slabs and not torus and rule.states == 2
    worlds = new_worlds(extent, _RING + 4, layers_for(rule.states))
    table = np.zeros(4 << steps.bit_length(), np.int32)
    hashes = np.zeros(steps + 1, np.uint64)
    parts = worlds[0], worlds[1:-1], hashes, table, rule.states - 2, worlds[-1]
    return Engine(layout, address, coefficients([rule])[0], *parts, board, leaps)


@inner_kernel
def advance(engine: Engine, source: Array, target: Array) -> np.uint64:
    """Write the world that follows `source` into `target`, and return the source's hash."""
    if len(engine.board):
        _pass(engine, source, target, target, signed(1))
        digest = hash_after(engine.board, signed(0))
    else:
        digest = step(
            engine.address, source, target, engine.coefficients, 0, len(engine.layout.word_of)
        )
    if engine.stages:
        digest += decay(engine.stages, engine.layout.inside, engine.spare, source, target)
    wrap(engine.layout, target)
    return digest


@kernel
def evolve(engine: Engine, steps: int, series: Array) -> tuple[int, int]:
    """Run `engine.start`, and return its period and the step at which its cycle starts.

    Returns (0, steps) if no cycle was seen. Leaves the world of the last step in `ring[0]`, and
    the next in `ring[1]`. Fills `series`, unless it is empty, with the population at every step.
    """
    ring, now, earlier, landed, next_leap = engine.ring, -1, -1, 0, 0
    copy(engine.start, ring[0])
    while now < steps and earlier < 0:
        now += 1
        if engine.leaps and not len(series) and next_leap <= now <= steps - 2:
            next_leap = now + min(LEAP, (steps - now - 2) // _RING * _RING + 2)
            landed = next_leap if _leap(engine, now, next_leap) else now
            if landed > now:
                now = landed - 1
                continue
        if len(series):
            series[now] = population(ring[now % _RING], engine.layout.inside)
        engine.hashes[now] = advance(engine, ring[now % _RING], ring[(now + 1) % _RING])
        earlier = _remember(engine, now, max(landed - 1, now - _RING + 2))
    _forget(engine, now)
    period = now - earlier if earlier >= 0 else 0
    for later in range(now + 1, len(series)):
        series[later] = series[later - period]
    for _ in range((steps - now) % period if period else 0):
        advance(engine, ring[now % _RING], ring[(now + 1) % _RING])
        now += 1
    copy(ring[now % _RING], ring[0])
    advance(engine, ring[0], ring[1])
    return period, earlier if period else steps


@inner_kernel
def _pass(engine: Engine, source: Array, odd: Array, even: Array, steps: int) -> None:
    take_pass(engine.board, engine.address, engine.coefficients, (source, odd, even), steps)


@lean_kernel
def _leap(engine: Engine, now: int, stop: int) -> bool:
    """Go on to step `stop` in one pass, or return False if a world on the way may be a repeat.

    The steps are 2 more than a multiple of the ring's length, so the last two worlds land in their
    places. The worlds at `now` and the step before are left alone, for going on step by step.
    """
    ring, hashes = engine.ring, engine.hashes
    odd, even = ring[(now + 1) % _RING], ring[(now + 2) % _RING]
    _pass(engine, ring[now % _RING], odd, even, stop - now)
    for moment in range(now, stop):
        hashes[moment] = hash_after(engine.board, moment - now)
        if engine.steps_by_hash[_next_alike(engine, moment, _slot(engine, moment))]:
            return False
        for earlier in range(now, moment):
            if hashes[earlier] == hashes[moment]:
                return False
    for moment in range(now, stop):
        engine.steps_by_hash[_next_alike(engine, moment, _slot(engine, moment))] = moment + 1
    return True


@inner_kernel
def _remember(engine: Engine, now: int, oldest: int) -> int:
    """Return the earlier step that had the same world, or else record this one and return -1.

    An equal hash only proposes a step, and the cells are then compared. The ring holds the worlds
    from step `oldest` on.
    """
    table, ring = engine.steps_by_hash, engine.ring
    slot = _next_alike(engine, now, _slot(engine, now))
    while table[slot]:
        earlier = signed(table[slot] - 1)
        index = earlier % _RING if earlier >= oldest else _replay(engine, earlier)
        if are_equal(ring[index], ring[now % _RING]):
            return int(earlier)
        slot = _next_alike(engine, now, (slot + 1) & (len(table) - 1))
    table[slot] = now + 1
    return -1


@inner_kernel
def _next_alike(engine: Engine, moment: int, slot: int) -> int:
    """Return the first slot from this one on that is empty, or has a step with the same hash."""
    table, hashes = engine.steps_by_hash, engine.hashes
    while table[slot] and hashes[table[slot] - 1] != hashes[moment]:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inner_kernel
def _forget(engine: Engine, last: int) -> None:
    table = engine.steps_by_hash
    for past in range(last + 1):
        slot = _slot(engine, past)
        while table[slot]:
            table[slot] = 0
            slot = (slot + 1) & (len(table) - 1)


@inner_kernel
def _slot(engine: Engine, moment: int) -> int:
    return signed(engine.hashes[moment] >> np.uint64(32)) & (len(engine.steps_by_hash) - 1)


@inner_kernel
def _replay(engine: Engine, steps: int) -> int:
    """Run the start for so many steps in the spares, and return the result's place in the ring."""
    ring, leaps = engine.ring, steps // LEAP * engine.leaps
    copy(engine.start, ring[_RING])
    for _ in range(leaps):
        _pass(engine, ring[_RING], ring[_RING + 1], ring[_RING], signed(LEAP))
    for past in range(leaps * LEAP, steps):
        advance(engine, ring[_RING + past % 2], ring[_RING + 1 - past % 2])
    return _RING + steps % 2
