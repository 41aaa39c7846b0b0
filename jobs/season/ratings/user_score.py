"""A user's own score: a Python function that is shown each match."""

import itertools
import math
from typing import Any

import numpy as np

from triptych.sdk import Array, Function, InputError, excerpt

from .matches import Forecasts, Matches
from .score import Score


class Own(Score):
    """A score that a user's function keeps, in a dict for each player whose rating starts at 0."""

    def __init__(self, players: int, function: Function) -> None:
        self._function = function
        self._players: list[dict[str, Any]] = [{"rating": 0.0} for _ in range(players)]

    def play(self, matches: Matches) -> Forecasts:
        """Call the function with each match's teams and ranks, and return the forecasts.

        A team's strength is its mean rating before the match, and there are no chances. Raises
        InputError if the function returns a value.
        """
        update, forecasts, ratings = self._function.load(), Forecasts.room_for(matches), []
        seated = [self._players[number] for number in matches.player.tolist()]
        seats, ranks = matches.seats.tolist(), (matches.place + 1).tolist()
        for first, end in itertools.pairwise(matches.teams.tolist()):
            ratings += [self._rating(player) for player in seated[seats[first] : seats[end]]]
            teams = [seated[seats[team] : seats[team + 1]] for team in range(first, end)]
            if update(teams, ranks[first:end]) is not None:
                raise InputError(
                    f"{self._function.name} returned a value, which would be lost. "
                    'Set each player["rating"], and return nothing.'
                )
        forecasts.rating[:] = ratings
        if ratings:
            forecasts.strength[:] = np.add.reduceat(ratings, seats[:-1]) / np.diff(seats)
        return forecasts

    def ratings(self, players: Array) -> Array:
        """Return these players' ratings. Raises InputError if one is not a finite number."""
        return np.array([self._rating(self._players[number]) for number in players.tolist()])

    def deviations(self, day: float) -> Array:
        """Return the "deviation" that the function set for each player, or NaN if it set none."""
        return np.array([player.get("deviation", np.nan) for player in self._players], float)

    def _rating(self, player: dict[str, Any]) -> float:
        rating = player.get("rating")
        if not isinstance(rating, int | float | np.number) or not math.isfinite(rating):
            raise InputError(
                f"{self._function.name} set a rating to {excerpt(rating)}. Keep it a number."
            )
        return float(rating)
