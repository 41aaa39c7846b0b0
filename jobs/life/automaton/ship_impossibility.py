"""Why some rules can have no spaceship. docs/ships.md proves each reason."""

import itertools
from functools import cache

import numpy as np

from .rules import NEIGHBOURHOODS, Rule

CLUMPS = {1: (1, 13), 2: (2, 18), 3: (6, 21), 4: (8, 23)}
"""Among all 26 neighbours. For a clump of so many cells that all touch: the lowest birth from
which a ship must have one, and the most neighbours that a cell of the rearmost clump has."""
_BY_COUNTING = {1: 1, 2: 5, 3: 7, 4: 9}
"""So many cells in a 3 x 3 square must hold such a clump."""


def is_searched(rule: Rule) -> bool:
    """Return whether the ship search draws from this rule, which counting does not rule out.

    A seed's ships depend on which rules it draws from, so finer proofs must not change those.
    """
    return obstacle(rule, by_counting=True) is None


def obstacle(rule: Rule, by_counting: bool = False) -> str | None:
    """Return why a rule can have no ship: `grows`, `confined` or `anchored`; or else None.

    With `by_counting`, clumps are shown to exist by counting alone, which rules out fewer rules.
    """
    if rule.birth & 2:
        return "grows"
    lowest_birth = (rule.birth & -rule.birth).bit_length() - 1
    if not rule.birth or lowest_birth >= _confining_birth(rule.neighbourhood):
        return "confined"
    for cells, (crowd, most) in {} if rule.neighbourhood else CLUMPS.items():
        crowd = _BY_COUNTING[cells] if by_counting else crowd
        needed = (2 << most) - (1 << cells - 1)
        is_sparse = cells == 2 and rule.birth & 0b11100 == 0b01000  # on 3, but not on 2 or 4
        if lowest_birth >= crowd and not is_sparse and rule.survival & needed == needed:
            return "anchored"
    return None


@cache
def _confining_birth(neighbourhood: str) -> int:
    """Return the lowest birth count from which no figure can leave a bounded region.

    It is more neighbours than a cell has on one side of a plane, for three independent slants.
    """
    normals = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if any(each)])
    behind = (normals @ np.array(NEIGHBOURHOODS[neighbourhood]).T > 0).sum(axis=1)
    most = next(n for n in np.unique(behind) if np.linalg.matrix_rank(normals[behind <= n]) == 3)
    return int(most) + 1
