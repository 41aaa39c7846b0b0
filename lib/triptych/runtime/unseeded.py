"""Notices a task that draws random numbers which nobody seeded."""

from collections.abc import Collection
from typing import Any

from . import seeding
from .facts.outline import UNSEEDED

ADVICE = (
    "Its result is stored under its arguments, so a rerun, another seed= and a second call with "
    "the same arguments all give that one result. Pass it run.seed and a number of its own, and "
    "draw from numpy.random.default_rng([seed, number])."
)


def drew_unseeded(before: dict[str, Any], names: Collection[str]) -> bool:
    """Return whether a task drew without a seed.

    `before` has the states of the global generators that were unseeded as it began, and `names`
    are those that its functions used.
    """
    if UNSEEDED in names:
        return True
    after = seeding.states() if before else {}
    has_drawn = any(after.get(name) != state for name, state in before.items())
    return has_drawn and not any("seed" in name for name in names)
