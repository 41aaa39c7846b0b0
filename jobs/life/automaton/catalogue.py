"""The ships found so far for some rules of one neighbourhood, and where to look next."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from .figures import Figure
from .flights import SIDE
from .rule_ranges import RuleRange
from .rules import Rule, parse_rule
from .ship_search import Briefing, Find, kind_of
from .symmetry import shortest_move

_TARGETS = 1 << 14
_FOR_OPEN_RULES = 0.2
"""The share of flights under rules that have no ship. The others look for new speeds."""
_WHERE_SHIPS_ARE = 20
"""An open rule is tried this much more if some rule with its lowest birth has a ship."""
_PARENTS_A_SPEED = 4
_RARE_COUNT = 14
"""Small figures seldom meet more neighbours, so counts from here are taken as alike."""


class Entry(NamedTuple):
    """A ship in the catalogue, its range of rules, and whether it gave a rule its first ship."""

    find: Find
    rules: RuleRange
    is_first_for_a_rule: bool


def speed_of(ship: Figure) -> tuple[int, ...]:
    """Return a ship's three distances and its period, in lowest terms, in any orientation."""
    neighbourhood = parse_rule(ship.least_rule).neighbourhood
    parts = (*shortest_move(neighbourhood, (ship.dx, ship.dy, ship.dz)), ship.period)
    return tuple(part // math.gcd(*parts) for part in parts)


class Catalogue:
    """The smallest known ship of each speed and range, and which of the rules have a ship."""

    def __init__(self, rules: list[Rule]) -> None:
        self.lives = np.array([rule.lives for rule in rules], np.int64)
        self.has_ship = np.zeros(len(rules), bool)
        self.entries: dict[int, Entry] = {}
        self._traits = np.array([_traits(rule) for rule in rules]).T
        self._pioneers: dict[tuple[int, ...], tuple[int, ...]] = {}
        """For each speed and lowest birth, the traits of the first rule seen to have it."""

    def add(self, find: Find) -> None:
        """Record a find, keeping the first of the smallest ships of each speed in each range."""
        ship, traits = find.figure, _traits(find.rule)
        rules = RuleRange.between(parse_rule(ship.least_rule), parse_rule(ship.greatest_rule))
        kind = int(kind_of(rules.met, rules.needed, ship.period, ship.dx, ship.dy, ship.dz))
        if kind not in self.entries:
            held = rules.holds(self.lives)
            self.entries[kind] = Entry(find, rules, bool((held > self.has_ship).any()))
            self.has_ship |= held
            self._pioneers.setdefault((*speed_of(ship), traits[0]), traits)
        elif ship.cells < self.entries[kind].find.figure.cells:
            self.entries[kind] = self.entries[kind]._replace(find=find)

    def smallest_first(self) -> list[Entry]:
        """Return the entries in order of their cells, and then of their period."""
        return sorted(
            self.entries.values(), key=lambda e: (e.find.figure.cells, e.find.figure.period)
        )

    def briefing(self) -> Briefing:
        """Return what the next round needs: rules to try, ships to mutate and sizes to beat."""
        kinds, parents = sorted(self.entries), self._parents()
        fewest = np.array([self.entries[kind].find.figure.cells for kind in kinds], np.int64)
        cells = [np.zeros((0, 3), np.int16), *(entry.find.cells for entry in parents)]
        facts = [(find.group, rules.met, rules.needed) for find, rules, _ in parents]
        groups, met, needed = np.array(facts, np.int64).reshape(-1, 3).T.copy()
        ships = np.concatenate(cells), np.cumsum(list(map(len, cells))), groups, met, needed
        return Briefing(self._targets(), *ships, np.array(kinds, np.uint64), fewest)

    def _parents(self) -> list[Entry]:
        """Return the ships to mutate: those that fit the box, and are recent or a rule's first.

        Only the latest few of each speed count, as the speed of light would crowd out the rest.
        """
        parents, counts = [], Counter[tuple[int, ...]]()
        for entry in reversed(self.entries.values()):
            counts[speed := speed_of(entry.find.figure)] += 1
            is_wanted = entry.is_first_for_a_rule or counts[speed] <= _PARENTS_A_SPEED
            if is_wanted and entry.find.cells.max() < SIDE - 2:
                parents.append(entry)
        return parents

    def _targets(self) -> Array:
        """Return the rules for the next round, each as often as it should be tried.

        The weights are whole numbers, so that every machine draws the same rules.
        """
        is_hopeful = np.isin(self._traits[0], self._traits[0, self.has_ship])
        if_open = np.select([self.has_ship, is_hopeful], [0, _WHERE_SHIPS_ARE], 1)
        wanted = int(_FOR_OPEN_RULES * _TARGETS) if if_open.any() else 0
        drawn = [self._draw(if_open, wanted), self._draw(self._promise(), _TARGETS - wanted)]
        return np.concatenate(drawn)

    def _promise(self) -> Array:
        """Weigh each rule by how common its traits are among the rules that gave new speeds."""
        pioneers = np.array(list(self._pioneers.values()), np.int64).reshape(-1, len(self._traits))
        promise: Array = np.full(len(self.lives), 1 << 16)
        for traits, seen in zip(self._traits, pioneers.T, strict=True):
            votes = 1 + 3 * np.bincount(seen, minlength=_RARE_COUNT + 1)
            shares = (votes[traits] << 30) // np.bincount(traits)[traits]
            promise = promise * shares // shares.max() << 4
        return promise + 1

    def _draw(self, weights: Array, count: int) -> Array:
        """Pick `count` rules evenly by weight, from a start that moves as ships are found."""
        totals = weights.cumsum()
        places = (
            (np.arange(count) + (len(self.entries) * 0.618 + 0.5) % 1) * totals[-1] / max(count, 1)
        )
        drawn: Array = self.lives[totals.searchsorted(places, "right")]
        return drawn


def _traits(rule: Rule) -> tuple[int, ...]:
    """Return a rule's lowest and highest birth and survival counts, capped at _RARE_COUNT."""
    ends = [end for mask in (rule.birth, rule.survival) for end in (mask & -mask, mask)]
    return tuple(min(end.bit_length() - 1, _RARE_COUNT) if end else _RARE_COUNT for end in ends)
