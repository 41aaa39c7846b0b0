"""The life job's task, which runs some rules, each on a range of soups."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel
from triptych.sdk.threads import cores

from .bit_slicing import coefficients
from .census import NO_SERIES, Census, census_for, clusters_of
from .crew import helpers, useful_cores
from .decay import layers_for
from .escapes import UNKNOWN, clusters_after, evolve_openly
from .evolve import Engine, engine_for, evolve
from .figures import Figure, classify_whole, figures_in
from .growth import Growth, growths_in
from .layout import cells_of, differences, dimensions, place, population
from .open_space import Law
from .random_fill import Recipe, fill, recipe_for
from .rle3 import write_rle3
from .rules import Rule

RECORD = np.dtype(
    [
        (name, "i8")
        for name in (
            "period",
            "settled_at",
            "initial",
            "final",
            "changing",
            "escaped",
            "ship_period",
        )
    ]
)
_THIN = 25
"""Growth that repeats lies along lines. Over this many cells for each of the side, it is chaos."""
_IN_SLABS_FROM = 192
"""A smaller world stays in the cache, so it is cut into slabs only for threads to share."""
_UPDATES_A_CALL = 2e10
"""A kernel cannot be interrupted, so calls stay short."""


class Setup(NamedTuple):
    """The settings that soups share: everything about a soup but its rule and its number."""

    seed: int
    size: int
    boundary: str
    region: float
    density: float
    symmetry: str
    steps: int
    pattern: Array | None
    generation: int = 0

    @property
    def margin(self) -> int:
        """Return the free cells on each side of the cube: 0 unless the boundary is open."""
        return margin_for(self.size, self.boundary)

    @property
    def world_size(self) -> int:
        """Return the side of the world that is stepped, which includes both margins."""
        return self.size + 2 * self.margin

    def engine(self, rule: Rule, soups: int, in_slabs: bool = False) -> Engine:
        """Return an engine for this world. `soups` decides if it is compiled for the rule."""
        is_torus = self.boundary == "torus"
        return engine_for(self.world_size, is_torus, rule, self.steps, soups, in_slabs)

    def recipe(self) -> Recipe:
        """Return the recipe from which the random soups are drawn."""
        return recipe_for(self.seed, self.size, self.region, self.density, self.symmetry)

    def memory(self, states: int = 2) -> int:
        """Estimate the bytes that a task needs, under a rule with this many states."""
        words = layers_for(states) * int(np.prod(dimensions(self.world_size + 2)))
        return 16 * 4 * words + 48 * self.steps


def margin_for(size: int, boundary: str) -> int:
    """Return the free cells on each side of an open world's cube, or 0 for other boundaries."""
    return max(19, size // 2) if boundary == "open" else 0


class Wanted(NamedTuple):
    """The optional results that a task is asked for, beside each soup's record."""

    series: bool
    census: bool
    finals: bool


class Sighting(NamedTuple):
    """A find of the census, with how often it was seen and the first soup that left it."""

    figure: Figure | Growth
    times: int
    first_soup: int


class Batch(NamedTuple):
    """The results of one task. Its arrays and lists are ordered by rule, then by soup."""

    rules: list[str]
    soups: range
    records: Array
    series: Array
    finals: list[str | None]
    sightings: list[list[Sighting]]


def run_soups(setup: Setup, rules: list[Rule], soups: range, wanted: Wanted) -> Batch:
    """Run each rule on each soup, or on the setup's pattern, and return the results."""
    records = np.zeros((len(rules), len(soups)), RECORD)
    series = np.zeros((*records.shape, (setup.steps + 1) * wanted.series), np.int64)
    batch = Batch([str(rule) for rule in rules], soups, records, series, [], [])
    recipe = setup.recipe() if setup.pattern is None else setup.recipe()._replace(cells=0)
    updates = setup.world_size**3 * (setup.steps + 1)
    at_once = 1 if wanted.finals or setup.margin else max(1, int(_UPDATES_A_CALL / updates))
    for index, (rule, engine, census) in enumerate(_engines(setup, rules, len(soups), wanted)):
        for first in range(0, len(soups), at_once):
            own = slice(first, first + at_once)
            if setup.pattern is not None or setup.margin:
                _begin(setup, recipe, engine, soups[first])
            if census and setup.margin:
                _run_openly(engine, census, setup.steps, records[index, own], series[index, first])
            else:
                _run(
                    engine,
                    recipe,
                    soups[first],
                    setup.steps,
                    records[index, own],
                    series[index, own],
                )
            if setup.pattern is not None and not records[index, first]["period"]:
                records[index, first]["ship_period"] = _ship_period(setup, rule, engine)
            if wanted.finals:
                cells = cells_of(engine.layout, engine.ring[0], engine.layout.inside)
                is_known = records[index, first]["period"] != UNKNOWN
                text = (
                    write_rle3(cells, rule, setup.world_size, setup.generation + setup.steps)
                    if is_known
                    else None
                )
                batch.finals.append(text)
        if census and wanted.census:
            batch.sightings.append(_take_census(setup, recipe, rule, engine, census, soups))
    return batch


def starting_cells(setup: Setup, soup: int) -> Array:
    """Return the live cells of a random soup at step 0, at their places in the world."""
    engine = setup.engine(Rule(0, 0), 0)
    fill(engine.layout, setup.recipe(), soup, engine.start)
    return cells_of(engine.layout, engine.start, engine.layout.inside)


def clusters_left(setup: Setup, engine: Engine, census: Census) -> tuple[list[Array], bool]:
    """Run `engine.start`, which this uses up. Return its ships and ash, and if it is still growing.

    It grows if it outgrew an open cube, or goes on sending out ships. Then `ring[0]` is its world.
    """
    if not setup.margin:
        return clusters_of(engine, census, setup.steps), False
    course = evolve_openly(engine, census, setup.steps, NO_SERIES)
    is_growing = course.period == UNKNOWN or bool(not course.period and course.ships)
    return clusters_after(engine, census, course), is_growing


def _engines(
    setup: Setup, rules: list[Rule], soups: int, wanted: Wanted
) -> Iterator[tuple[Rule, Engine, Census | None]]:
    """Yield each rule with an engine that is set to it, and a census if one is needed.

    Rules that differ only in counts share an engine. A rule alone may get code of its own.
    """
    threads = min(cores(), useful_cores(setup.world_size))
    in_slabs = threads > 1 or setup.world_size >= _IN_SLABS_FROM
    for _, group in itertools.groupby(rules, lambda rule: (rule.neighbourhood, rule.states)):
        alike = list(group)
        engine = setup.engine(alike[0], soups * (len(alike) == 1), in_slabs)
        census = census_for(engine.layout, alike[0]) if wanted.census or setup.margin else None
        with helpers(threads - 1, engine.board, engine.address, engine.coefficients):
            for rule, own in zip(alike, coefficients(alike), strict=True):
                engine.coefficients[:] = own
                yield rule, engine, census and census._replace(law=Law.of(rule))


def _ship_period(setup: Setup, rule: Rule, engine: Engine) -> int:
    """Return the period if the last world is one ship in flight, and otherwise 0.

    On a torus the ship may lie across the edge.
    """
    cells, size = cells_of(engine.layout, engine.ring[0], engine.layout.inside), setup.world_size
    if rule.states > 2 or not len(cells):
        return 0
    for axis in range(3) if setup.boundary == "torus" else ():
        taken = np.unique(cells[:, axis])
        after_the_gap = taken[np.diff(taken, prepend=taken[-1] - size).argmax()]
        cells[:, axis] = (cells[:, axis] - after_the_gap) % size
    figure = classify_whole(rule, cells)
    return figure.period if figure and figure.kind == "spaceship" else 0


def _begin(setup: Setup, recipe: Recipe, engine: Engine, soup: int) -> None:
    if setup.pattern is None:
        fill(engine.layout, recipe, soup, engine.start)
    else:
        place(engine.layout, setup.pattern + np.int16(setup.margin), engine.start)


def _run_openly(engine: Engine, census: Census, steps: int, record: Array, series: Array) -> None:
    inside = engine.layout.inside
    initial = population(engine.start, inside)
    period, settled_at, ships = evolve_openly(engine, census, steps, series)
    last, changing = engine.ring[0], differences(engine.ring[0], engine.ring[1], inside)
    record[0] = period, settled_at, initial, population(last, inside), changing, len(ships), 0


@kernel
def _run(
    engine: Engine, recipe: Recipe, first: int, steps: int, records: Array, series: Array
) -> None:
    """Run a soup for each record, from number `first` on, and fill in `records` and `series`.

    A recipe of no cells leaves `engine.start` as it is.
    """
    inside = engine.layout.inside
    for index in range(len(records)):
        if recipe.cells:
            fill(engine.layout, recipe, first + index, engine.start)
        record = records[index]
        record.initial = population(engine.start, inside)
        record.period, record.settled_at = evolve(engine, steps, series[index])
        record.final = population(engine.ring[0], inside)
        record.changing = differences(engine.ring[0], engine.ring[1], inside)


def _take_census(
    setup: Setup, recipe: Recipe, rule: Rule, engine: Engine, census: Census, soups: range
) -> list[Sighting]:
    if setup.pattern is not None and (whole := classify_whole(rule, setup.pattern)):
        return [Sighting(whole, 1, soups[0])]
    found: dict[str, Sighting] = {}
    for soup in soups:
        _begin(setup, recipe, engine, soup)
        clusters, is_growing = clusters_left(setup, engine, census)
        finds: list[Figure | Growth] = []
        if setup.pattern is not None:
            finds += growths_in(rule, setup.pattern)
        elif is_growing:
            finds += _growths_left(rule, engine)
        finds += [figure for own in clusters for figure in figures_in(rule, own.tobytes())]
        merge(found, [Sighting(find, 1, soup) for find in finds])
    return list(found.values())


def _growths_left(rule: Rule, engine: Engine) -> list[Growth]:
    """Return what keeps the engine's last world growing, unless that is chaos."""
    world, inside = engine.ring[0], engine.layout.inside
    if population(world, inside) > _THIN * engine.layout.size:
        return []
    return growths_in(rule, cells_of(engine.layout, world, inside))


def merge(found: dict[str, Sighting], later: list[Sighting]) -> None:
    """Add later sightings to `found`, by code. Counts add up, and the first soup is kept."""
    for sighting in later:
        if earlier := found.get(sighting.figure.code):
            sighting = Sighting(earlier.figure, earlier.times + sighting.times, earlier.first_soup)
        found[sighting.figure.code] = sighting
