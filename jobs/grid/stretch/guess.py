"""Guesses the shape of a formula from solved squares. A wrong guess only fails to be proved."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .chains import Terms

_CONFIRMATIONS = 8


class Guess(NamedTuple):
    """The n from which the minima seem to follow a quadratic for each residue of a modulus."""

    first_n: int
    modulus: int


def guess(minima: Sequence[int]) -> Guess | None:
    """Return where the minima for n = 1, 2, ... start to follow a quadratic for each residue.

    The gain from n to n + modulus then rises evenly: with each n, if the residues differ only by
    constants, and otherwise with each modulus. None means that they show no such pattern.
    """
    values = np.array(minima)
    for modulus in range(1, len(values) // 2):
        gains = values[modulus:] - values[:-modulus]
        for lag in (1, modulus):
            rises = gains[lag:] - gains[:-lag]
            first = int(np.flatnonzero(rises != rises[-1]).max(initial=-1)) + 1
            if len(rises) - first > max(_CONFIRMATIONS, modulus):
                return Guess(first + 1, modulus)
    return None


def quadratic(terms: Terms, n: int, period: int) -> tuple[Fraction, Fraction, Fraction]:
    """Return the terms as a, b and c of a n^2 + b n + c, for the squares n, n + period, ..."""
    a = Fraction(terms.both, period**2)
    b = Fraction(terms.rows + terms.cols, period) - 2 * a * n
    return a, b, terms.base - a * n * n - b * n
