"""Lists a pattern's live cells at each step, from step 0."""

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .evolve import Engine, advance, engine_for
from .layout import cells_of, place
from .open_space import Law, next_cells
from .rules import Rule


def in_open_space(rule: Rule, cells: Array, steps: int) -> list[Array]:
    """Return the live cells at each step from 0 to `steps`, in unbounded space."""
    law, phases = Law.of(rule), [cells]
    for _ in range(steps):
        phases.append(next_cells(law, phases[-1]))
    return phases


def in_a_cube(rule: Rule, cells: Array, size: int, torus: bool, steps: int) -> list[Array]:
    """Return the live cells at each step from 0 to `steps`, within dead walls or on a torus."""
    engine = engine_for(size, torus, rule, 0, 0)
    place(engine.layout, cells, engine.ring[0])
    return _followed(engine, steps)


@kernel
def _followed(engine: Engine, steps: int) -> list[Array]:
    phases = []
    for moment in range(steps + 1):
        phases.append(cells_of(engine.layout, engine.ring[moment % 2], engine.layout.inside))
        advance(engine, engine.ring[moment % 2], engine.ring[1 - moment % 2])
    return phases
