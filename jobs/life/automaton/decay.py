"""Rules with more than two states. A cell that fails to survive decays, a stage at each step, and
until it is empty it neither counts as a neighbour nor can be born.

The live cells step as under any rule. Each cell's stage, or 0, is a binary number with a digit in
each further layer of the world, so that one operation moves 32 cells on.
"""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import lean_kernel

_word = np.uint32


def layers_for(states: int) -> int:
    """Return the layers in a world: one of live cells, and one for each bit of the stage."""
    return 1 + (states - 2).bit_length()


@lean_kernel
def decay(stages: int, inside: Array, spare: Array, source: Array, target: Array) -> np.uint64:
    """Finish a step whose live cells are in `target`. Returns a hash of the source's stages."""
    size, digits = inside.size, source.size // inside.size - 1
    old, new = source.reshape((digits + 1, size)), target.reshape((digits + 1, size))
    scratch = spare.reshape((digits + 1, size))
    decaying, unfinished = scratch[0], scratch[1]
    digest = _word(0)
    decaying[:], unfinished[:] = 0, 0
    for digit in range(digits):
        before, last = old[1 + digit], _word(-(stages >> digit & 1))
        for at in range(size):
            decaying[at] |= before[at]
            unfinished[at] |= before[at] ^ last
            mixed = _word(_word(before[at] ^ before[at] >> _word(15)) * _word(at * 0x9E3779B2 + 1))
            digest = _word(digest + _word(mixed ^ mixed >> _word(13)))
        digest = _word(digest * _word(0x2C1B3C6D))
    was_alive, is_alive, real = old[0], new[0], inside.reshape(size)
    carry = decaying
    for at in range(size):
        is_alive[at] &= ~decaying[at]
        carry[at] |= was_alive[at] & ~is_alive[at] & real[at]
    for digit in range(digits):
        before, after = old[1 + digit], new[1 + digit]
        for at in range(size):
            after[at] = (before[at] ^ carry[at]) & unfinished[at]
            carry[at] &= before[at]
    return np.uint64(digest) << np.uint64(32)
