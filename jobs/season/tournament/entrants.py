"""Reads a tournament's entrants from a file or a replay's run, or draws them."""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputFile
from triptych.sdk.sheets import Dialect, read_sheet

from ..history import names as spelling

_NAMES = {
    "name": ("player", "team", "entrant", "player name", "team name"),
    "rating": ("elo", "elo rating", "rtg"),
    "deviation": ("rd", "sd", "rating deviation"),
}


class Entrants(NamedTuple):
    """A tournament's entrants, with ratings on Elo's scale.

    The highest rating is first, except in a league, whose teams keep the history's order.
    """

    names: list[str]
    ratings: Array
    deviations: Array
    """NaN where none is given."""
    notes: list[str]

    def first(self, count: int) -> "Entrants":
        """Return only the first `count` entrants."""
        return Entrants(
            self.names[:count], self.ratings[:count], self.deviations[:count], self.notes
        )


@lru_cache(maxsize=2)
def read_entrants(file: InputFile, dialect: Dialect) -> Entrants:
    """Return the entrants in a table of names and ratings, the highest rating first."""
    sheet = read_sheet(file.name, file.data, _NAMES, ["name", "rating"], dialect)
    sheet, names = spelling.each_once(sheet)
    sheet.filled("rating")
    ratings, deviations = (
        sheet.numbers("rating", -10_000, 10_000),
        sheet.numbers("deviation", 0, 2000),
    )
    notes = [] if file.source else sheet.notes(_NAMES)
    if 0 < np.abs(ratings).max() < 100:
        notes.append(
            f"{file.name}: ratings are taken on Elo's scale, where 400 is odds of 10 to 1."
        )
    order = np.argsort(-ratings, kind="stable")
    return Entrants([names[row] for row in order], ratings[order], deviations[order], notes)


def drawn_entrants(count: int, spread: float, seed: int) -> Entrants:
    """Return entrants whose ratings are drawn from a normal distribution around 1500."""
    normal, chances = NormalDist(), np.random.default_rng(seed).uniform(1e-9, 1 - 1e-9, count)
    ratings = np.array([1500 + spread * normal.inv_cdf(chance) for chance in -np.sort(-chances)])
    names = [f"Seed {number + 1}" for number in range(count)]
    return Entrants(names, ratings.round(1), np.full(count, np.nan), [])
