"""Settles who takes part in a competition, with their numbers, seeds and groups."""

import difflib
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError, excerpt

from ..formats.games import BYE
from ..formats.random_draws import MOST_ENTRANTS
from .entrants import Entrant, Listing
from .schedule import Schedule


class Lineup(NamedTuple):
    """A competition's entrants, numbered by rating, or else as their history first names them."""

    names: list[str]
    ratings: Array
    deviations: Array
    """Both on Elo's scale, and NaN where they are not given."""
    groups: list[str]
    seeds: Array
    """The entrants, in seeding order."""
    is_seeded: bool
    """Whether that order has any meaning."""
    listed: list[int]
    """The entrants and byes, as a file of entrants lists them. Empty if none does."""


def lineup_of(
    field: Listing | None, rated: Listing | None, schedule: Schedule | None, known: list[str]
) -> Lineup:
    """Return the lineup of a `field`, or else of the schedule's teams, or raise `InputError`.

    Their ratings are in `rated`. Without that, they must be among the `known` names of a history.
    """
    games = schedule.games if schedule else []
    teams = dict.fromkeys(name for game in games for name in (game.first, game.second))
    rows = field.entrants if field else [*map(Entrant, teams)]
    file = field.file if field else schedule.file if schedule else ""
    if not 2 <= len(rows) <= MOST_ENTRANTS:
        advice = "Check job.since" if schedule else "Set job.players to take the best"
        raise InputError(
            f"{file} has {len(rows):,} entrants, not 2 to {MOST_ENTRANTS:,}. {advice}."
        )
    ratings = {row.name: row for row in rated.entrants} if rated else {}
    order = {name: at for at, name in enumerate(ratings if rated else known)}
    for row in rows:
        if row.name not in order:
            source = rated.file if rated else schedule.file if schedule else ""
            raise InputError(f"{file}: {unknown_name(row.name, source, list(order))}")
    by_number = sorted(rows, key=lambda r: (-ratings[r.name].rating if rated else 0, order[r.name]))
    numbers = {row.name: at for at, row in enumerate(by_number)}
    own = [ratings.get(row.name, row) for row in by_number]
    seeds = [row.seed for row in by_number]
    if not rated and np.isnan(seeds).all():  # the order of a list of teams is their seeding
        seeds = [*map([row.name for row in rows].index, numbers)] if field else seeds
    groups = {row.name: row.group for row in rows if row.group}
    for game in () if groups else games:
        if game.group and not game.is_knockout:
            groups = {game.first: game.group, game.second: game.group} | groups
    return Lineup(
        list(numbers),
        np.array([row.rating if rated else np.nan for row in own]),
        np.array([row.deviation for row in own]),
        [groups.get(name, "") for name in numbers],
        np.argsort(seeds, kind="stable"),
        bool(rated or field),
        [numbers[row.name] if row else BYE for row in field.rows] if field else [],
    )


def unknown_name(name: str, source: str, names: list[str]) -> str:
    """Return the words that say that a name is not in a file, and how to mend that."""
    (near,) = difflib.get_close_matches(name, names, 1, 0.5) or ["Its Other Name"]
    return (
        f"{excerpt(name)} is not in {source}. If it has another name there, add it like "
        f"'job.aliases=[\"{name[:40]}:{near[:40]}\"]'."
    )
