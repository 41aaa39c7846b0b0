"""Counter-based random numbers: a draw depends on what it is for, never on who makes it.

    trial = branch(root(seed), number)          # a key for each thing that is drawn
    below(branch(trial, i), 100)                # its i-th draw

`branch` is SplitMix64's output function.
"""

import numpy as np

from .kernels import kernel

Key = np.uint64


@kernel
def branch(key: Key, counter: int) -> Key:
    """Return the key of child number `counter` of a key. The same inputs give the same key."""
    mixed = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def root(seed: int) -> Key:
    """Return the key from which all of a seed's draws branch."""
    return branch(np.uint64(0), seed)


@kernel
def below(key: Key, bound: int) -> int:
    """Draw a whole number from 0 to bound - 1, for a bound up to 2**32, with bias under 2**-32."""
    if not 0 < bound <= 2**32:
        raise ValueError("below() takes a bound from 1 to 2**32")
    half, size = np.uint64(32), np.uint64(bound)
    low_part = ((key & np.uint64(0xFFFFFFFF)) * size) >> half
    return int(np.int64(((key >> half) * size + low_part) >> half))


@kernel
def fraction(key: Key) -> float:
    """Draw a uniform number that is strictly between 0 and 1."""
    return (float(np.int64(key >> np.uint64(12))) + 0.5) * 2.0**-52
