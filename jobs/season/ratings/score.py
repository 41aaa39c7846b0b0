"""The base class of every score beyond the first three (the spicy index, Elo and mu)."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from triptych.sdk import Array

from .matches import Forecasts, Matches


class Score(ABC):
    """A rating system that holds some players' ratings, and updates them from each match shown."""

    usual: ClassVar[Any] = ()
    """The score's default parameters, as a named tuple."""
    steps: ClassVar[dict[str, float]] = {}
    """A large change in each parameter that may have either sign. The rest are fitted by logs."""
    fixed: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def __init__(self, players: int, parameters: Any) -> None: ...

    @abstractmethod
    def play(self, matches: Matches) -> Forecasts:
        """Forecast each match, and then learn from it."""

    @abstractmethod
    def ratings(self, players: Array) -> Array:
        """Return the current ratings of the players with these numbers."""

    @abstractmethod
    def deviations(self, day: float) -> Array:
        """Return every player's rating deviation as of a day; NaN for a score that has none."""
