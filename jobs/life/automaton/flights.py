"""Trial flights: a small symmetric figure runs under one rule, in a box that follows it.

    draw a figure, or change a known ship -> step, and move it back to the box's centre
      -> a shape that recurs after the box has moved is a ship

A symmetry lasts for ever, and leaves few ways to go wrong, so most ships found have one. When a
figure outgrows the box its nose may be cut off and flown alone, which frees a ship from its debris.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import below, branch
from triptych.sdk.kernels import inner_kernel, kernel, lean_kernel, lowest_bit, signed

from .bit_slicing import TOTALS
from .layout import dimensions
from .rules import ALIVE
from .stepper import compile_stepper, step

SIDE = 16
MOST_STEPS = 200
_PLANES, _, _ROW = dimensions(SIDE)
_WORDS = _PLANES * _ROW
_NOW, _NEXT = _WORDS, 3 * _WORDS
"""Where the two worlds start, with an empty one on each side."""
_ENDED, _OUTGROWN = 0, -1


class Box(NamedTuple):
    """The small world in which a figure is flown, with its stepper, rule and history."""

    stepper: int
    coefficients: Array
    memory: Array
    places: Array
    """For each row of a world, a bit for its y and a bit for its z."""
    hashes: Array
    travelled: Array
    """How far the box has moved by each step, with the three axes packed in one number."""


def box_for(neighbourhood: str) -> Box:
    """Return an empty box that can run any two-state rule of this neighbourhood."""
    z, y = np.divmod(np.arange(SIDE * _ROW), _ROW)
    places = np.where(y < SIDE, 1 << y | 1 << SIDE + z, 0).astype(np.uint32)
    address = compile_stepper(SIDE, neighbourhood, None).address
    rule, memory = np.zeros(2 * TOTALS, np.uint32), np.zeros(5 * _WORDS, np.uint32)
    history = np.zeros(MOST_STEPS, np.uint64), np.zeros(MOST_STEPS, np.int64)
    return Box(address, rule, memory, places, *history)


@inner_kernel
def begin(box: Box, lives: int) -> None:
    """Empty the box and set its rule, as `logic.coefficients` would."""
    box.memory[_NEXT : _NEXT + _WORDS] = 0
    table = _spread(lives & (1 << ALIVE) - 1) | _spread(lives >> ALIVE) << 3
    table ^= (table & 0x5555555555555555) << 1
    table ^= (table & 0x3333333333333333) << 2
    table ^= (table & 0x0F0F0F0F0F0F0F0F) << 4
    table ^= (table & 0x00FF00FF00FF00FF) << 8
    table ^= (table & 0x0000FFFF0000FFFF) << 16
    table ^= table << 32
    for index in range(2 * TOTALS):
        box.coefficients[index] = -(table >> index & 1)


@inner_kernel
def _spread(bits: int) -> int:
    """Return the bits spread out, so that bit n moves to bit 2n."""
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFF
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FF
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | bits << 2) & 0x3333333333333333
    return (bits | bits << 1) & 0x5555555555555555


@inner_kernel
def put(box: Box, x: int, y: int, z: int, is_alive: int) -> None:
    """Set one cell of the box's figure to 1 (alive) or 0 (dead)."""
    at = np.uint64(_NEXT + (z + 1) * _ROW + y)
    box.memory[at] = box.memory[at] & ~(1 << x) | is_alive << x


@inner_kernel
def put_images(box: Box, group: Array, sides: tuple[int, int, int], key: np.uint64) -> None:
    """Toggle a random cell of the block of these sides at the corner, and its images."""
    width, height, depth = sides
    x, y = below(branch(key, 0), width), below(branch(key, 1), height)
    z = below(branch(key, 2), depth)
    is_alive = 1 - (box.memory[_NEXT + (z + 1) * _ROW + y] >> x & 1)
    x, y, z = 2 * x - width + 1, 2 * y - height + 1, 2 * z - depth + 1  # from the centre, doubled
    for which in range(len(group)):
        a = group[which, 0, 0] * x + group[which, 0, 1] * y + group[which, 0, 2] * z + width - 1
        b = group[which, 1, 0] * x + group[which, 1, 1] * y + group[which, 1, 2] * z + height - 1
        c = group[which, 2, 0] * x + group[which, 2, 1] * y + group[which, 2, 2] * z + depth - 1
        put(box, a >> 1, b >> 1, c >> 1, is_alive)


@lean_kernel
def fly(box: Box, cuts: int, most_rows: int, heading: Array, key: np.uint64) -> int:
    """Fly the figure, and return the period of the ship that is left in the box, or 0.

    A figure may fill `most_rows` rows along x. If it outgrows that or the box, its nose is flown
    alone, up to `cuts` times. Its symmetries must keep `heading`.
    """
    for cut in range(cuts + 1):
        period = _follow(box, most_rows)
        if period != _OUTGROWN or cut == cuts:
            break
        _keep_nose(box, heading, branch(key, cut))
    return max(period, 0)


@inner_kernel
def _follow(box: Box, most_rows: int) -> int:
    now, following = box.memory[_NOW : _NOW + _WORDS], box.memory[_NEXT : _NEXT + _WORDS]
    travelled = 0
    for moment in range(MOST_STEPS):
        xs = others = rows = np.uint32(0)
        for index in range(SIDE * _ROW):
            row = following[_ROW + index]
            xs, rows = np.uint32(xs | row), np.uint32(rows + np.uint32(row != 0))
            others = np.uint32(others | box.places[index] & np.uint32(-(row != 0)))
        if not xs:
            return _ENDED
        dx, dy, dz = (
            _off_centre(signed(xs)),
            _off_centre(signed(others) & 0xFFFF),
            _off_centre(signed(others) >> SIDE),
        )
        if max(dx, dy, dz) == SIDE or rows > most_rows:
            return _OUTGROWN
        source = box.memory[_NEXT + (dz + 1) * _ROW + dy :]
        left, right = np.uint32(max(-dx, 0) & 15), np.uint32(max(dx, 0) & 15)
        for index in range(SIDE * _ROW):
            now[_ROW + index] = np.uint32(np.uint32(source[index] << left) >> right)
        travelled += dx + (dy << 16) + (dz << 32)
        digest = step(box.stepper, now, following, box.coefficients, 0, SIDE)
        for earlier in range(moment):
            if box.hashes[earlier] == digest:
                return moment - earlier if box.travelled[earlier] != travelled else _ENDED
        box.hashes[moment], box.travelled[moment] = digest, travelled
    return _ENDED


@inner_kernel
def _off_centre(occupied: int) -> int:
    """Return the figure's offset from the middle of an axis, or SIDE if it has no room to grow."""
    low = lowest_bit(np.uint64(occupied))
    smeared = signed(occupied) >> low
    for shift in (1, 2, 4, 8):
        smeared |= smeared >> shift
    length = lowest_bit(np.uint64(smeared + 1))
    return SIDE if length > SIDE - 2 else low - (SIDE - length) // 2


@inner_kernel
def _keep_nose(box: Box, heading: Array, key: np.uint64) -> None:
    sign, furthest = 2 * below(branch(key, 0), 2) - 1, -4 * SIDE
    length = 2 + below(branch(key, 1), 4 * (heading[0] + heading[1] + heading[2]))
    for is_cutting in (False, True):
        for z in range(SIDE):
            for y in range(SIDE):
                at = np.uint64(_NEXT + (z + 1) * _ROW + y)
                row, reach = signed(box.memory[at]), sign * (heading[1] * y + heading[2] * z)
                while row:
                    x = lowest_bit(np.uint64(row))
                    own = reach + sign * heading[0] * x
                    if is_cutting and own <= furthest - length:
                        box.memory[at] ^= 1 << x
                    furthest, row = max(furthest, own), row & (row - 1)


@kernel
def cells_in(box: Box) -> Array:
    """Return the (x, y, z) of the live cells in the box."""
    cells, count = np.empty((SIDE**3, 3), np.int16), 0
    for z in range(SIDE):
        for y in range(SIDE):
            row = signed(box.memory[_NEXT + (z + 1) * _ROW + y])
            while row:
                cells[count, 0], cells[count, 1], cells[count, 2] = lowest_bit(np.uint64(row)), y, z
                count, row = count + 1, row & (row - 1)
    return cells[:count].copy()
