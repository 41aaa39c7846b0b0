"""Still lifes, oscillators and spaceships: confirming them, telling them apart, naming them."""

import base64
import hashlib
import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from .history import in_open_space
from .open_space import MAX_SPAN, Law, counts_met, find_cycle, next_cells, parts_of, tidied
from .rle3 import write_rle3
from .rule_ranges import RuleRange
from .rules import Rule
from .sparse import clusters, to_keys
from .symmetry import symmetries_of

MAX_PERIOD = 1024
GROWTH = 16
"""How much wider than in its first phase a figure may become."""
_MAX_WHOLE = 20_000
_MAX_SPLITS_TRIED = 256


class Figure(NamedTuple):
    """A still life, oscillator or spaceship: its code, motion, pattern and range of rules."""

    code: str
    kind: str
    cells: int
    period: int
    dx: int
    dy: int
    dz: int
    rle3: str
    least_rule: str
    greatest_rule: str


@lru_cache(maxsize=1 << 16)
def figures_in(rule: Rule, cluster: bytes) -> tuple[Figure, ...]:
    """Return the objects in a cluster, each confirmed alone in open space.

    `cluster` holds tidied int16 cells as bytes, so that the answer can be cached.
    """
    cells = np.frombuffer(cluster, np.int16).reshape(-1, 3).copy()
    return tuple(figure for figure, _ in figures_and_cells(rule, cells))


def figures_and_cells(rule: Rule, cells: Array) -> list[tuple[Figure, Array]]:
    """Return each object in a tidied cluster, with its cells in the phase and pose found there."""
    return [(_named(rule, part.tobytes()), part) for part in _objects(Law.of(rule), cells)]


def classify_whole(rule: Rule, cells: Array) -> Figure | None:
    """Return the pattern as one figure, in its own phase and orientation.

    Returns None if it is empty, too large, or not seen to come back to its first shape.
    """
    if not _is_small(cells):
        return None
    cells = tidied(cells)
    period, from_start, later = find_cycle(Law.of(rule), cells, MAX_PERIOD, 2 * GROWTH)
    if not from_start:
        return None
    return _figure(rule, canonical(rule, cells, period), cells, period, later[0] - cells[0])


def _is_small(cells: Array) -> bool:
    return 0 < len(cells) <= _MAX_WHOLE and int(np.ptp(cells, axis=0).max()) < MAX_SPAN


def _objects(law: Law, cells: Array, reach: int = 2) -> list[Array]:
    period, from_start, _ = find_cycle(law, cells, MAX_PERIOD, GROWTH)
    if from_start:
        return [tidied(part) for part in _split(law, cells, period)]
    # Not periodic as a whole: held by a wall, say, or with a ship leaving. Its pieces may be.
    for nearness in range(reach, 0, -1):
        if len(pieces := clusters(cells, nearness)) > 1:
            return [found for piece in pieces for found in _objects(law, piece, nearness - 1)]
    return []


def _split(law: Law, cells: Array, period: int) -> list[Array]:
    """Cut a periodic cluster wherever both sides run alone exactly as they run together."""
    labels = parts_of(law, cells, period)
    parts = sorted(set(labels.tolist()))
    sizes = range(1, len(parts) // 2 + 1)
    choices = itertools.chain.from_iterable(itertools.combinations(parts, size) for size in sizes)
    for chosen in itertools.islice(choices, _MAX_SPLITS_TRIED):
        inside = np.isin(labels, chosen)
        if _are_independent(law, cells, cells[inside], cells[~inside], period):
            return [*_split(law, cells[inside], period), *_split(law, cells[~inside], period)]
    return [cells]


def _are_independent(law: Law, whole: Array, one: Array, other: Array, period: int) -> bool:
    for _ in range(period):
        whole, one, other = (next_cells(law, cells) for cells in (whole, one, other))
        if not np.array_equal(to_keys(np.concatenate([one, other])), to_keys(whole)):
            return False
    return True


@lru_cache(maxsize=1 << 16)
def _named(rule: Rule, tidy_cells: bytes) -> Figure:
    law, cells = Law.of(rule), np.frombuffer(tidy_cells, np.int16).reshape(-1, 3).copy()
    period, _, _ = find_cycle(law, cells, MAX_PERIOD, 4 * GROWTH)
    form = canonical(rule, cells, period)
    _, _, later = find_cycle(law, form, period, 8 * GROWTH)
    return _figure(rule, form, form, period, later[0] - form[0])


def canonical(rule: Rule, cells: Array, period: int) -> Array:
    """Return a figure's canonical form, which is the same for every phase and orientation.

    Of the phases with fewest cells, in every orientation, it is the one that sorts first. A shear
    can stretch a phase, so only the orientations in which it is narrowest count.
    """
    phases = in_open_space(rule, cells, period - 1)
    fewest = min(map(len, phases))
    smallest = np.array([phase for phase in phases if len(phase) == fewest], np.int64)
    turned = smallest[:, None] @ symmetries_of(rule.neighbourhood)
    turned -= turned.min(axis=2, keepdims=True)
    widths = turned.max(axis=(2, 3))
    turned = turned[widths == widths.min(axis=1, keepdims=True)]
    keys = to_keys(turned).astype(">i8")
    first = min(range(len(keys)), key=lambda index: keys[index].tobytes())
    return tidied(turned[first].astype(np.int16))


def _figure(rule: Rule, form: Array, shown: Array, period: int, shift: Array) -> Figure:
    kind, prefix = ("oscillator", f"xp{period}") if period > 1 else ("still", f"xs{len(form)}")
    if shift.any():
        kind, prefix = "spaceship", f"xq{period}"
    code = f"{prefix}_{hashed(form.astype('<i2').tobytes())}"
    dx, dy, dz = shift.tolist()
    met, _ = counts_met(Law.of(rule), shown, period)
    rules = RuleRange(met, met & rule.lives, rule.neighbourhood)
    text, ends = pattern_of(rule, shown), (str(rules.least), str(rules.greatest))
    return Figure(code, kind, len(shown), period, dx, dy, dz, text, *ends)


def hashed(data: bytes) -> str:
    """Return the end of a code: twelve letters and digits that stand for the data."""
    return base64.b32encode(hashlib.sha256(data).digest())[:12].decode().lower()


def pattern_of(rule: Rule, cells: Array) -> str:
    """Return tidied cells as RLE3, at the centre of a cube that leaves them some room."""
    size = max(25, int(cells.max()) + 1 + GROWTH)
    return write_rle3(cells + (size - 1 - cells.max(axis=0)) // 2, rule, size)
