"""How a world lies in memory: `world[1 + z, word, y]` holds 32 cells of a row.

A row's cells are dealt out to its words like cards: x goes to word x % words, bit x // words. So
the neighbours along x are the same bit of the words on either side, and only the first and last
word need a shift. Vectors run along y. Dead planes and slots pad the ends.

A torus is a world two cells larger, whose outer layer copies the opposite face. Under a rule
with decay, more layers of planes follow the live cells: see `decay`.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import count_bits, inner_kernel, kernel, lowest_bit

MAX_SIZE = 1024
_ALIGN = 16
"""Words in the widest vector."""
_PADDED_ABOVE = 224
"""Planes a whole number of kilobytes apart crowd one another out of the cache, so these are not."""


class Layout(NamedTuple):
    """The size of a world, and the word and bit that hold each x of a row."""

    size: int
    margin: int
    """1 on a torus, else 0."""
    words: int
    word_of: Array
    bit_of: Array
    inside: Array
    """A world in which every real cell is alive."""


def dimensions(extent: int) -> tuple[int, int, int]:
    """Return the array shape for a world of `extent` cells a side: planes, words and slots."""
    words, vectors = -(-extent // 32), extent // _ALIGN + 1
    if extent > _PADDED_ABOVE:
        words, vectors = words + (words % 16 == 0), vectors | 1
    return extent + 2, words, vectors * _ALIGN


def new_worlds(extent: int, count: int, layers: int = 1) -> Array:
    """Return `count` empty worlds, aligned for vectors, with dead words before and after them."""
    planes, words, slots = dimensions(extent)
    shape = (count, layers * planes, words, slots)
    memory = np.zeros(np.prod(shape) + 3 * _ALIGN, np.uint32)
    start = _ALIGN + -(memory.ctypes.data // 4) % _ALIGN
    return memory[start : start + np.prod(shape)].reshape(shape)


def layout_of(size: int, torus: bool) -> Layout:
    """Return the layout of a world of `size` cells a side, with dead walls or as a torus."""
    margin = int(torus)
    extent = size + 2 * margin
    words = dimensions(extent)[1]
    bit, word = np.divmod(np.arange(extent, dtype=np.uint32), words)
    layout = Layout(size, margin, words, word, np.uint32(1) << bit, np.zeros(0))
    return layout._replace(inside=solid_cube(layout, 0))


def solid_cube(layout: Layout, inset: int) -> Array:
    """Return a world in which every cell is alive, except within `inset` cells of a wall."""
    (world,) = new_worlds(len(layout.word_of), 1)
    span = range(layout.margin + inset, layout.margin + layout.size - inset)
    row = np.zeros(layout.words, np.uint32)
    np.bitwise_or.at(row, layout.word_of[span], layout.bit_of[span])
    if span:
        world[1 + span.start : 1 + span.stop, :, span.start : span.stop] = row[:, None]
    return np.asarray(world)


@inner_kernel
def is_alive(layout: Layout, world: Array, x: int, y: int, z: int) -> bool:
    """Return whether the cell at (x, y, z) is alive. The bounds are not checked."""
    at, plane, slot = _place(layout, x, y, z)
    return bool(world[plane, layout.word_of[at], slot] & layout.bit_of[at])


@inner_kernel
def toggle(layout: Layout, world: Array, x: int, y: int, z: int) -> None:
    """Flip the cell at (x, y, z). On a torus, `wrap` must follow before the next step."""
    at, plane, slot = _place(layout, x, y, z)
    world[plane, layout.word_of[at], slot] ^= layout.bit_of[at]


@inner_kernel
def _place(layout: Layout, x: int, y: int, z: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    margin = layout.margin
    return np.uint64(x + margin), np.uint64(z + margin + 1), np.uint64(y + margin)


@inner_kernel
def wrap(layout: Layout, world: Array) -> None:
    """On a torus, copy each face to the layer outside the opposite one."""
    if not layout.margin:
        return
    size = layout.size
    for z in range(2, size + 2):
        for ghost, source in ((0, size), (size + 1, 1)):
            bit, source_bit = layout.bit_of[ghost], layout.bit_of[source]
            word, source_word = layout.word_of[ghost], layout.word_of[source]
            for y in range(1, size + 1):
                copied = bit if world[z, source_word, y] & source_bit else np.uint32(0)
                world[z, word, y] = world[z, word, y] & ~bit | copied
        for word in range(layout.words):
            world[z, word, 0], world[z, word, size + 1] = world[z, word, size], world[z, word, 1]
    for word in range(layout.words):
        for y in range(size + 2):
            world[1, word, y], world[size + 2, word, y] = (
                world[size + 1, word, y],
                world[2, word, y],
            )


@inner_kernel
def are_equal(one: Array, other: Array) -> bool:
    """Return whether two worlds hold the same words, in every layer."""
    unlike = np.uint32(0)
    for index in range(one.size):
        unlike |= one.flat[index] ^ other.flat[index]
    return not unlike


@inner_kernel
def copy(source: Array, target: Array) -> None:
    """Overwrite the world `target` with `source`."""
    for index in range(source.size):
        target.flat[index] = source.flat[index]


@inner_kernel
def population(world: Array, within: Array) -> int:
    """Count the live cells that are also alive in the mask `within`."""
    total = 0
    for index in range(within.size):
        total += count_bits(np.uint32(world.flat[index] & within.flat[index]))
    return total


@inner_kernel
def differences(one: Array, other: Array, within: Array) -> int:
    """Count the cells of the mask `within` that are alive in only one of two worlds."""
    total = 0
    for index in range(within.size):
        total += count_bits(np.uint32((one.flat[index] ^ other.flat[index]) & within.flat[index]))
    return total


@kernel
def cells_of(layout: Layout, world: Array, within: Array) -> Array:
    """Return the (x, y, z) of the live cells that are also alive in the mask `within`."""
    cells, count = np.empty((population(world, within), 3), np.int16), 0
    planes, words, slots = within.shape
    for plane in range(planes):
        for word in range(words):
            for slot in range(slots):
                bits = np.uint64(world[plane, word, slot] & within[plane, word, slot])
                while bits:
                    cells[count, 0] = lowest_bit(bits) * words + word - layout.margin
                    cells[count, 1], cells[count, 2] = (
                        slot - layout.margin,
                        plane - 1 - layout.margin,
                    )
                    bits &= bits - np.uint64(1)
                    count += 1
    return cells


@kernel
def place(layout: Layout, cells: Array, world: Array) -> None:
    """Overwrite `world` so that only these cells, which must be distinct, are alive."""
    world[:] = 0
    for index in range(len(cells)):
        toggle(layout, world, cells[index, 0], cells[index, 1], cells[index, 2])
    wrap(layout, world)
