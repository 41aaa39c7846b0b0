"""The step that moves the prices between two strips, when a board or a frame is tuned."""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel


@inner_kernel
def to_chances(factors: Array, to_payer: Array, to_earner: Array) -> None:
    """Turn the overlaps' weights to the strips on either side into chances, at today's prices."""
    payer_total = earner_total = 1e-300
    for overlap in range(len(factors)):
        to_payer[overlap] *= factors[overlap]
        to_earner[overlap] /= factors[overlap]
        payer_total += to_payer[overlap]
        earner_total += to_earner[overlap]
    for overlap in range(len(factors)):
        to_payer[overlap] /= payer_total
        to_earner[overlap] /= earner_total


@inner_kernel
def reconcile(
    factors: Array, payer: Array, earner: Array, limits: tuple[float, float], overshoots: bool
) -> None:
    """Move each overlap's factor so that two strips give it the same chance.

    `limits` are a chance that is added to both, so that an overlap which neither wants keeps its
    price, and the largest factor. Going half as far again (over-relaxation) converges faster.
    """
    least_chance, largest = limits
    for overlap in range(len(factors)):
        step = np.sqrt((earner[overlap] + least_chance) / (payer[overlap] + least_chance))
        factor = factors[overlap] * step * (np.sqrt(step) if overshoots else 1.0)
        factors[overlap] = min(max(factor, 1 / largest), largest)
