"""Reads a list of entrants from a file or a replay's run, or draws their ratings."""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputFile
from triptych.sdk.sheets import Dialect, read_sheet

from ..history import names as spelling
from .schedule import group_in

_NAMES = {
    "name": ("player", "team", "entrant", "player name", "team name", "country", "club"),
    "rating": ("elo", "elo rating", "rtg"),
    "deviation": ("rd", "sd", "rating deviation"),
    "group": ("pool", "conference"),
    "seed": ("seeding",),
}


class Entrant(NamedTuple):
    """One row of a list of entrants. A number that is not given is NaN."""

    name: str
    rating: float = np.nan
    """On Elo's scale."""
    deviation: float = np.nan
    group: str = ""
    seed: float = np.nan


class Listing(NamedTuple):
    """A list of entrants, in its file's order."""

    file: str
    rows: list[Entrant | None]
    """None stands for a bye."""
    notes: list[str]

    @property
    def entrants(self) -> list[Entrant]:
        """Return the rows that are not byes."""
        return [row for row in self.rows if row]


@lru_cache(maxsize=2)
def read_listing(file: InputFile, dialect: Dialect, needs_ratings: bool) -> Listing:
    """Return the entrants in a table of names, which may have ratings, groups and seeds."""
    required = ["name", "rating"] if needs_ratings else ["name"]
    whole = read_sheet(file.name, file.data, _NAMES, required, dialect)
    is_bye = whole["name"].matches(r"\W*bye\W*")
    sheet, names = spelling.each_once(whole.take(np.flatnonzero(~is_bye)))
    if needs_ratings:
        sheet.filled("rating")
    if not sheet["group"].matches("").all():
        sheet.filled("group")
    ratings: Array = sheet.numbers("rating", -10_000, 10_000)
    columns = ratings, sheet.numbers("deviation", 0, 2000), map(group_in, sheet["group"])
    rows: list[Entrant | None] = [*map(Entrant, names, *columns, sheet.numbers("seed", 0, 10**6))]
    for at in np.flatnonzero(is_bye):
        rows.insert(at, None)
    notes = [] if file.source else sheet.notes(_NAMES)
    if 0 < np.abs(ratings).max(initial=0) < 100:
        notes.append(
            f"{file.name}: ratings are taken on Elo's scale, where 400 is odds of 10 to 1."
        )
    return Listing(file.name, rows, notes)


def drawn_listing(count: int, spread: float, seed: int) -> Listing:
    """Return entrants whose ratings are drawn from a normal distribution around 1500."""
    normal, chances = NormalDist(), np.random.default_rng(seed).uniform(1e-9, 1 - 1e-9, count)
    ratings = np.array([1500 + spread * normal.inv_cdf(chance) for chance in -np.sort(-chances)])
    names = (f"Seed {number + 1}" for number in range(count))
    return Listing("the drawn entrants", [*map(Entrant, names, ratings.round(1))], [])
