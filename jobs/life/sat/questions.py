"""The solver's tasks. Each puts one question for a block of rules, as an array of `Rule.lives`.

An answer rests on only some of a rule's counts, so it crosses off every rule that shares those.
Work is counted in the solver's conflicts, so the answers do not depend on the machine.
"""

import itertools
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from ..automaton.figures import Figure, classify_whole
from ..automaton.rule_ranges import RuleRange
from ..automaton.rules import parse_rule, rule_of
from .boxes import Box, Motion, Triple
from .formula import DEAD, Cell, Formula, World

ANY_SIZE = 1 << 30
_FEWEST_CONFLICTS = 300
"""The smallest budget that one rule gets, however many others wait."""


class Find(NamedTuple):
    """A figure that the solver found, with its range of rules and the box that held it."""

    figure: Figure
    rules: RuleRange
    box: Box


class Window(NamedTuple):
    """The surroundings of a still life's first cell, with cells ordered along `slant`, and then
    by x, y and z. Every cell within `reach` of it must stay as it is."""

    slant: Triple
    reach: int

    def __str__(self) -> str:
        return "first cell along ({},{},{}), within {}".format(*self.slant, self.reach)


def search_box(
    box: Box, motion: Motion, lives: Array, sizes: Array, is_fewest: bool, conflicts: int
) -> tuple[list[Find], Array]:
    """Search a box for a figure under each rule, with fewer cells than its entry in `sizes`.

    Returns the finds, and a mask of the rules for which the box provably holds no smaller figure.
    With `is_fewest`, the search goes on under a rule that has a find.
    """
    formula, cells = Formula(motion.neighbourhood), np.argwhere(np.ones(box.sides))
    literals = _recurring(formula, box, motion, cells)
    finds, sizes = [], sizes.copy()
    is_left, is_closed = np.ones(len(lives), bool), np.zeros(len(lives), bool)
    for at, share in _turns(formula, is_left, conflicts, len(cells)):
        own, size = int(lives[at]), int(sizes[at])
        smaller = formula.fewer_than(size, literals.tolist()) if size <= len(cells) else []
        answer = formula.ask(formula.rule(own) + smaller, share)
        if answer:
            finds.append(find := _named(cells[formula.values(literals)], own, box, motion))
            is_held = find.rules.holds(lives)
            sizes[is_held] = np.minimum(sizes[is_held], find.figure.cells)
            is_left &= is_fewest | ~is_held
        elif answer is None:
            is_left[at] = False
        else:
            is_closed |= ((lives ^ own) & formula.to_blame() == 0) & (sizes <= size)
            is_left &= ~is_closed
    return finds, is_closed


def rule_out(window: Window, neighbourhood: str, lives: Array, conflicts: int) -> Array:
    """Return a mask of the rules under which no still life of any size can have a first cell."""
    formula = Formula(neighbourhood)

    @cache
    def world(cell: Cell) -> int:
        return DEAD if (np.dot(cell, window.slant), *cell) < (0, 0, 0, 0) else formula.new()

    formula.add(world((0, 0, 0)))
    inside = list(itertools.product(range(-window.reach, window.reach + 1), repeat=3))
    for cell in inside:
        formula.step(world, cell, world(cell))
    is_left, is_out = np.ones(len(lives), bool), np.zeros(len(lives), bool)
    for at, share in _turns(formula, is_left, conflicts, 0):
        answer, is_left[at] = formula.ask(formula.rule(own := int(lives[at])), share), False
        if answer is not None:
            met = formula.counts_met(world, inside) if answer else formula.to_blame()
            is_alike = (lives ^ own) & met == 0
            is_left &= ~is_alike
            is_out |= is_alike & (not answer)
    return is_out


def _turns(formula: Formula, is_left: Array, most: int, salt: int) -> Iterator[tuple[int, int]]:
    """Yield a rule's index and its share of conflicts, for as long as `is_left` marks it.

    It stops after `most` conflicts. Each box has its own order, so that the same rules are not
    always the ones that miss their turn.
    """
    for at in np.argsort((np.arange(len(is_left)) + salt) * 2654435761 % 2**32).tolist():
        while is_left[at]:
            if (left := most - formula.conflicts) <= 0:
                return
            yield at, max(_FEWEST_CONFLICTS, left // int(is_left.sum()))


def _recurring(formula: Formula, box: Box, motion: Motion, cells: Array) -> Array:
    """Add clauses for a figure of exactly this motion, and return its first phase's literals."""
    _, orbit = np.unique(box.leaders(cells), axis=0, return_inverse=True)
    period, free = motion.period, range(orbit.max() + 1)
    phases = [np.array([formula.new() for _ in free])[orbit] for _ in range(period)]

    def placed(phase: int, offset: Array) -> World:
        own = dict(zip(map(tuple, (cells + offset).tolist()), phases[phase].tolist(), strict=True))
        return lambda cell: own.get(cell, DEAD)

    for phase in range(period):
        # A box moves by a cell at most, so the next one lies within this one's border.
        move = motion.offset(phase + 1) - motion.offset(phase)
        now, later = placed(phase, 0 * move), placed((phase + 1) % period, move)
        around = np.argwhere(np.ones(np.add(box.sides, 2))) - 1
        for cell in map(tuple, around[(box.leaders(around) == around).all(1)].tolist()):
            formula.step(now, cell, later(cell))
    formula.add(*np.unique(phases[0]).tolist())
    for times in range(2, period + 1):
        if not any(part % times for part in (period, *motion.shift)):
            pairs = zip(phases[0].tolist(), phases[period // times].tolist(), strict=True)
            formula.differ(dict.fromkeys(pairs))
    return np.asarray(phases[0])


def _named(cells: Array, lives: int, box: Box, motion: Motion) -> Find:
    figure = classify_whole(rule_of(lives, motion.neighbourhood), cells.astype(np.int16))
    if not figure or (figure.period, (figure.dx, figure.dy, figure.dz)) != motion[:2]:
        raise RuntimeError("the solver's figure does not run as it should")
    ends = parse_rule(figure.least_rule), parse_rule(figure.greatest_rule)
    return Find(figure, RuleRange.between(*ends), box)
