"""The hunt for one figure of a wanted kind. Each attempt depends on its number alone."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import below, branch, fraction, root
from triptych.sdk.kernels import kernel, signed

from .census import census_for
from .evolve import Engine, advance
from .figures import Figure, figures_in
from .layout import copy, differences, population, wrap
from .open_space import Law, find_cycle, tidied
from .random_fill import fill, recipe_for
from .rules import Rule
from .soups import Setup, clusters_left

STRATEGIES = ("tiny", "pruning", "soup")
_PRUNING_DENSITY, _PRUNING_STEPS, _OLD_AGE = 3, 25, 4
_KEPT = _OLD_AGE + 1
_TINY_GROWTH = 8


class Find(NamedTuple):
    """A figure of the wanted kind, with the attempt and the strategy that found it."""

    attempt: int
    strategy: str
    figure: Figure


def hunt(setup: Setup, rule: Rule, want: str, strategy: str, attempts: range) -> Find | None:
    """Return the first find among these attempts, or None. `auto` takes the strategies in turn."""
    engine = setup.engine(rule, len(attempts))
    census = census_for(engine.layout, rule)
    soups = setup.recipe()
    sparse = recipe_for(setup.seed, setup.size, 100, _PRUNING_DENSITY, setup.symmetry)
    for attempt in attempts:
        own = STRATEGIES[attempt % len(STRATEGIES)] if strategy == "auto" else strategy
        if own == "tiny":
            clusters = _settle_tiny_soup(census.law, setup.seed, attempt, setup.steps)
        else:
            fill(engine.layout, soups if own == "soup" else sparse, attempt, engine.start)
            is_worth_it = own == "soup" or _prune(engine)
            clusters = clusters_left(setup, engine, census)[0] if is_worth_it else []
        for cluster in clusters:
            for figure in figures_in(rule, cluster.tobytes()):
                if figure.kind == want:
                    return Find(attempt, own, figure)
    return None


@kernel
def _settle_tiny_soup(law: Law, seed: int, attempt: int, steps: int) -> list[Array]:
    """Run a tiny soup, and return a list of one phase of its cycle, or an empty list.

    The soup is a handful of cells in a box of side 3 or 4, too few to turn to chaos every time.
    """
    key = branch(root(seed), attempt)
    side = 3 + below(branch(key, 0), 2)
    cells = np.empty((5 + int(fraction(branch(key, 1)) ** 2 * side**3 / 3), 3), np.int16)
    filled, volume = 0, side**3
    for at in range(volume):
        if below(branch(key, 2 + at), volume - at) < len(cells) - filled:
            cells[filled, 0], cells[filled, 1], cells[filled, 2] = (
                at % side,
                at // side % side,
                at // side**2,
            )
            filled += 1
    period, _, phase = find_cycle(law, cells, steps, signed(_TINY_GROWTH))
    return [tidied(phase) for _ in range(period > 0)]


@kernel
def _prune(engine: Engine) -> bool:
    """Run the 2011 search, and return whether it left a still world in `engine.start`.

    Once a cell is old, all younger ones are erased, until the rest stays put. An empty world does
    not count. `ring` holds the last five worlds, so the old cells are those alive in all of them.
    """
    ring, layout, old = engine.ring, engine.layout, engine.start
    ring[:] = 0
    copy(engine.start, ring[0])
    for moment in range(1, _PRUNING_STEPS + 1):
        before, now = ring[(moment - 1) % _KEPT], ring[moment % _KEPT]
        advance(engine, before, now)
        if differences(before, now, layout.inside) == 0:
            copy(now, engine.start)
            return population(now, layout.inside) > 0
        copy(ring[0], old)
        for world in ring[1:_KEPT]:
            for at in range(old.size):
                old.flat[at] &= world.flat[at]
        if population(old, layout.inside):
            wrap(layout, old)
            copy(old, now)
    return False
