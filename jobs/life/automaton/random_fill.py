"""Random soups: an exact number of cells in a centred cube, the same for every rule."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import below, branch, root
from triptych.sdk.kernels import inner_kernel, kernel, lowest_bit

from .layout import Layout, is_alive, toggle, wrap
from .symmetry import SOUP_SYMMETRIES


class Recipe(NamedTuple):
    """How soups are drawn: the seed, the side of their cube, its live cells and its symmetry."""

    seed: int
    side: int
    cells: int
    symmetries: Array
    drawn: Array
    """Scratch: a bit for each cell of the cube."""


def recipe_for(seed: int, size: int, region: float, density: float, symmetry: str) -> Recipe:
    """Return the recipe for soups in a cube of `size`. `region` and `density` are per cent."""
    side = max(1, _per_cent(region, size))
    cells, drawn = max(1, _per_cent(density, side**3)), np.zeros(side**3 // 64 + 1, np.uint64)
    return Recipe(seed, side, cells, SOUP_SYMMETRIES[symmetry], drawn)


def _per_cent(share: float, whole: int) -> int:
    return int(Fraction(str(share)) * whole / 100)


@kernel
def fill(layout: Layout, recipe: Recipe, soup: int, world: Array) -> None:
    """Overwrite `world` with the soup of this number.

    A symmetric soup keeps the drawn cells that come first among their images, and those images.
    """
    _draw(recipe, soup)
    world[:] = 0
    side, corner = recipe.side, (layout.size - recipe.side) // 2
    row_start = y = z = 0
    for word in range(len(recipe.drawn)):
        bits = recipe.drawn[word]
        while bits:
            index = 64 * word + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            while index >= row_start + side:
                row_start, y = row_start + side, y + 1
                if y == side:
                    y, z = 0, z + 1
            if len(recipe.symmetries) == 1:
                toggle(layout, world, corner + index - row_start, corner + y, corner + z)
            else:
                _set_images(layout, recipe, world, (index - row_start, y, z))
    wrap(layout, world)


@inner_kernel
def _draw(recipe: Recipe, soup: int) -> None:
    """Mark a soup's cells in `recipe.drawn`, by Floyd's sampling: one draw each, with no retry."""
    key, drawn, volume = branch(root(recipe.seed), soup), recipe.drawn, recipe.side**3
    one, six, low = np.uint64(1), np.uint64(6), np.uint64(63)
    drawn[:] = 0
    for last in range(volume - recipe.cells, volume):
        cell = np.uint64(below(branch(key, last), last + 1))
        is_taken = (drawn[cell >> six] >> (cell & low)) & one
        cell += (np.uint64(last) - cell) * is_taken
        drawn[cell >> six] |= one << (cell & low)


@inner_kernel
def _set_images(layout: Layout, recipe: Recipe, world: Array, cell: tuple[int, int, int]) -> None:
    corner = (layout.size - recipe.side) // 2
    for which in range(len(recipe.symmetries)):
        if _image(recipe, which, cell) < cell:
            return
    for which in range(len(recipe.symmetries)):
        x, y, z = _image(recipe, which, cell)
        if not is_alive(layout, world, corner + x, corner + y, corner + z):
            toggle(layout, world, corner + x, corner + y, corner + z)


@inner_kernel
def _image(recipe: Recipe, which: int, cell: tuple[int, int, int]) -> tuple[int, int, int]:
    matrix, last = recipe.symmetries[which], recipe.side - 1
    x, y, z = 2 * cell[0] - last, 2 * cell[1] - last, 2 * cell[2] - last  # from the centre, doubled
    return (
        (matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + last) // 2,
        (matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + last) // 2,
        (matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + last) // 2,
    )
