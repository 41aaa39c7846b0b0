"""The ship search's task: a trial flight for each of a range of seeds."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import below, branch, fraction, root
from triptych.sdk.kernels import count_bits, inner_kernel, kernel, signed

from .figures import Figure, figures_and_cells
from .flights import SIDE, Box, begin, box_for, cells_in, fly, put, put_images
from .open_space import Law, counts_met, find_cycle, has_moved, next_cells, tidied
from .rules import Rule, rule_of
from .symmetry import ship_symmetries

_MUTATED, _LARGE, _ROOMY, _CUT = 0.2, 0.4, 0.25, 0.06
"""The shares of seeds that start from a known ship, or from a large block; that may fill twice the
usual rows; and whose nose is tried alone."""
_ROWS = 20
_ONE = np.uint64(1)


class Briefing(NamedTuple):
    """What a task is told of the earlier rounds of the search. Rules are as `Rule.lives`."""

    targets: Array
    """The rules to draw from, each as often as it should be tried."""
    cells: Array
    """The cells of the known ships, one ship after another."""
    starts: Array
    groups: Array
    met: Array
    needed: Array
    kinds: Array
    """Sorted: a number for each speed and range that has a ship."""
    fewest: Array
    """The number of cells in each kind's smallest ship."""


class Find(NamedTuple):
    """A ship that the search found, with the rule and the seed that gave it."""

    figure: Figure
    cells: Array
    """The ship's cells as it flew, so that `group` still holds."""
    group: int
    rule: Rule
    seed: int


class _Symmetries(NamedTuple):
    matrices: Array
    starts: Array
    headings: Array


def search(seed: int, neighbourhood: str, briefing: Briefing, seeds: range) -> list[Find]:
    """Fly a trial for each seed, and return the ships that are new or smaller than known ones.

    The briefing says which are known. The ships come in the order of their seeds.
    """
    groups, headings = zip(*ship_symmetries(neighbourhood), strict=True)
    starts = np.cumsum([0, *map(len, groups)])
    symmetries = _Symmetries(np.concatenate(groups), starts, np.array(headings))
    offsets = Law.of(Rule(0, 0, neighbourhood)).offsets
    box, key = box_for(neighbourhood), np.uint64(root(seed))
    flown = _try_seeds(box, offsets, symmetries, briefing, key, seeds.start, seeds.stop)
    return [
        Find(
            figure,
            part,
            group if len(part) == len(cells) else 0,
            rule_of(lives, neighbourhood),
            number,
        )
        for number, lives, group, cells in flown
        for figure, part in figures_and_cells(rule_of(lives, neighbourhood), cells)
        if figure.kind == "spaceship"
    ]


@kernel
def kind_of(met: int, needed: int, period: int, dx: int, dy: int, dz: int) -> np.uint64:
    """Return a hash of a ship's range of rules, period and shift, the same in any direction."""
    x, y, z = abs(dx), abs(dy), abs(dz)
    speed = period + (max(x, y, z) << 12) + (min(x, y, z) << 24) + (x + y + z << 36)
    return branch(branch(root(met), needed), speed)


@kernel
def _try_seeds(
    box: Box,
    offsets: Array,
    symmetries: _Symmetries,
    briefing: Briefing,
    key: np.uint64,
    first: int,
    end: int,
) -> list[tuple[int, int, int, Array]]:
    found = [(0, 0, 0, briefing.cells) for _ in range(0)]
    fewest = {_ONE: 0}
    for number in range(first, end):
        lives, group, period = _try_seed(box, symmetries, briefing, branch(key, number))
        if not period:
            continue
        law, cells = Law(lives, offsets), tidied(cells_in(box))
        period, from_start, later = find_cycle(law, cells, period, signed(SIDE))
        if not from_start or not has_moved(cells, later):
            continue  # two hashes were alike by chance
        met, size = counts_met(law, cells, period)
        dx, dy, dz = (
            signed(later[0, 0] - cells[0, 0]),
            signed(later[0, 1] - cells[0, 1]),
            signed(later[0, 2] - cells[0, 2]),
        )
        kind = kind_of(met, met & lives, period, dx, dy, dz)
        at = np.searchsorted(briefing.kinds, kind)
        if at < len(briefing.kinds) and briefing.kinds[at] == kind and briefing.fewest[at] <= size:
            continue
        if kind not in fewest or size < fewest[kind]:
            fewest[kind] = size
            for _ in range(below(branch(key, -number), period)):  # any phase may mutate best
                cells = next_cells(law, cells)
            found.append((number, lives, group, tidied(cells)))
    return found


@inner_kernel
def _try_seed(
    box: Box, symmetries: _Symmetries, briefing: Briefing, key: np.uint64
) -> tuple[int, int, int]:
    lives = briefing.targets[below(branch(key, 0), len(briefing.targets))]
    if len(briefing.groups) and fraction(branch(key, 1)) < _MUTATED:
        ship = below(branch(key, 2), len(briefing.groups))
        lives, group = _rule_near(briefing, ship, branch(key, 3)), briefing.groups[ship]
        begin(box, lives)
        sides = _put_ship(box, briefing.cells[briefing.starts[ship] : briefing.starts[ship + 1]])
        changes = below(branch(key, 4), 4)
    else:
        group = below(branch(key, 2), len(symmetries.headings))
        begin(box, lives)
        own = symmetries.matrices[symmetries.starts[group] : symmetries.starts[group + 1]]
        sides = _sides_for(own, branch(key, 3))
        volume = sides[0] * sides[1] * sides[2]
        changes = 2 + int(fraction(branch(key, 4)) ** 2 * (3 + 0.6 * volume / len(own)))
    own = symmetries.matrices[symmetries.starts[group] : symmetries.starts[group + 1]]
    for change in range(changes):
        put_images(box, own, sides, branch(key, 6 + change))
    cuts = 2 * (fraction(branch(key, -1)) < _CUT)
    most_rows = (_ROWS + 4 * len(own)) << (fraction(branch(key, -2)) < _ROOMY)
    return lives, group, fly(box, cuts, most_rows, symmetries.headings[group], branch(key, 5))


@inner_kernel
def _rule_near(briefing: Briefing, ship: int, key: np.uint64) -> int:
    """Draw a few target rules, and return the one that differs least from what the ship needs."""
    best, nearest = 0, 64
    for draw in range(12):
        lives = briefing.targets[below(branch(key, draw), len(briefing.targets))]
        wrong = lives & briefing.met[ship] ^ briefing.needed[ship]
        distance = count_bits(wrong) + 2 * count_bits(wrong & 0x7F)
        if distance < nearest:
            best, nearest = lives, distance
    return best


@inner_kernel
def _put_ship(box: Box, cells: Array) -> tuple[int, int, int]:
    """Put a ship in the box, and return the sides of the block that holds it.

    The block has a free layer all round, where cells may be added.
    """
    width = height = depth = 0
    for index in range(len(cells)):
        x, y, z = cells[index, 0] + 1, cells[index, 1] + 1, cells[index, 2] + 1
        put(box, x, y, z, signed(1))
        width, height, depth = max(width, x + 2), max(height, y + 2), max(depth, z + 2)
    return width, height, depth


@inner_kernel
def _sides_for(group: Array, key: np.uint64) -> tuple[int, int, int]:
    """Draw the sides of a block that the group maps onto itself."""
    is_large = fraction(branch(key, 3)) < _LARGE
    most = 3 + len(group) // 2 + is_large * (1 + len(group) // 4 % 2)
    width, height = 1 + below(branch(key, 0), most), 2 + below(branch(key, 1), most - 1)
    depth = 1 + below(branch(key, 2), 3 + 2 * is_large)
    for which in range(len(group)):
        if group[which, 0, 1] or group[which, 1, 0]:
            width = height
        if group[which, 2, 0] or group[which, 2, 1]:
            depth = width = height = min(height, 5)
    return width, height, depth
