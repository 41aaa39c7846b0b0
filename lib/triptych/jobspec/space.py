"""The values that one key may take, in a sweep or a search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import Any, NamedTuple

from ..base.errors import InputError, excerpt

MAX_POINTS = 100_000


class Form(Enum):
    """What the right side of an override is: one value, or one of the kinds of sweep."""

    VALUE = auto()
    CHOICE = auto()
    RANGE = auto()
    INTERVAL = auto()
    GLOB = auto()


class Parsed(NamedTuple):
    """The right side of an override, parsed into its form and its content."""

    form: Form
    content: Any


@dataclass(frozen=True)
class Dimension:
    """The values that a search may try for one key: an interval, or a list of choices."""

    low: float = 0
    high: float = 0
    is_whole: bool = False
    is_log: bool = False
    choices: list[Any] | None = None
    is_ordered: bool = False
    """Whether neighbouring choices are alike, as a range's are."""

    @property
    def ends(self) -> list[Any]:
        """The values to check before a search starts: both ends, or every unordered choice."""
        if self.choices is None:
            return [self.low, self.high]
        return [self.choices[0], self.choices[-1]] if self.is_ordered else self.choices

    def holding(self, key: str, value: Any) -> Any:
        """Return a listed point's value as the search would give it, or raise InputError."""
        if self.choices is not None and value in self.choices:
            return self.choices[self.choices.index(value)]
        is_inside = type(value) in (int, float) and self.low <= value <= self.high
        if self.choices is None and is_inside and not (self.is_whole and value % 1):
            return int(value) if self.is_whole else float(value)
        raise InputError(
            f"points has {key}={excerpt(value)}, which the search could not try. Widen {key}."
        )


def check_point_count(count: int, keys: Sequence[str], limit: int = MAX_POINTS) -> None:
    """Raise an InputError that names the swept keys if `count` points are over the limit."""
    if count > limit:
        raise InputError(
            f"the sweep over {', '.join(keys)} has {count:,} points, and the limit is "
            f"{limit:,}. Narrow it, or split it into several runs."
        )


def range_of(ends: tuple[Any, Any, Any], key: str, text: str) -> list[Any]:
    """Return the values of a range, given its start, stop and step.

    It uses decimal arithmetic, where 0.1 + 0.2 is 0.3. An empty or overlong range raises
    InputError.
    """
    start, stop, step = (Decimal(str(number)) for number in ends)
    steps_forward = all(number.is_finite() for number in (start, stop, step)) and step != 0
    count = math.ceil((stop - start) / step) if steps_forward else 0
    if count <= 0:
        raise InputError(f"{key}={text} is empty. range(a,b) runs from a up to b-1.")
    check_point_count(count, [key])
    kind = int if all(isinstance(number, int) for number in ends) else float
    return [kind(start + index * step) for index in range(count)]
