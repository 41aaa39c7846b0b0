"""Reads a roster of players from the course's own player file, CSV or Parquet."""

import re
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError, excerpt
from triptych.sdk.sheets import Column, Dialect, Sheet, on_lines, opening_of, read_sheet, text_of

from .history import names as spelling
from .model.roster_fields import COURSE_FIELDS, RATING_FIELDS
from .ratings.specified import NEW_PLAYER, PLAYER

_NAMES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*COURSE_FIELDS, *RATING_FIELDS), ()),
    "name": ("player", "player name", "nickname", "username"),
    "level": ("lvl",),
    "spicy_index": ("spicy",),
    "games": ("games played", "played"),
    "wins": ("won", "games won", "victories"),
    "losses": ("lost", "games lost", "defeats"),
    "in_queue": ("queued",),
}
_COURSE_OPENING = re.compile(
    r"(?i)\s*[0-9]+[ \t,;]*(?=\n|$)(?![\s,;]*(?:.*[,;\t\"])?(?:name|player)\W*?[,;\t\n])"
)
"""A count, unless headings follow it: then it is a title."""
_LARGEST = 10**9
_FLAGS = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


class Roster(NamedTuple):
    """The players that a file lists, with their records, and notes on how it was read."""

    names: list[str]
    levels: Array
    records: Array
    queued: Array
    is_rated: bool
    notes: list[str]


def read_roster(file: str, data: bytes, encoding: str | None = None) -> Roster:
    """Return the roster in a file's bytes. Missing values are those of a new player."""
    sheet, names = spelling.each_once(_table(file, data, Dialect(encoding)))
    records = np.full(len(names), NEW_PLAYER, PLAYER)
    records["games"], records["wins"] = _games_and_wins(sheet)
    given = {
        "spicy": sheet.numbers("spicy_index", -_LARGEST, _LARGEST, whole=True),
        "elo": sheet.numbers("elo", -10_000, 10_000),
        "mu": sheet.numbers("mu", -10_000, 10_000, small=True),
        "variance": sheet.numbers("sigma", 0, 10_000, small=True) ** 2,
        "skill": sheet.numbers("skill", -10_000, 10_000, small=True),
    }
    for field, values in given.items():
        records[field] = np.where(np.isnan(values), records[field], values)
    levels = np.nan_to_num(sheet.numbers("level", 0, _LARGEST, whole=True), nan=1).astype(np.int32)
    is_rated = not all(np.isnan(given[field]).all() for field in ("elo", "mu", "variance"))
    notes = [
        f"{file}: read as {sheet.form}. job.encoding names another encoding.",
        *sheet.notes(_NAMES),
        *spelling.doubts(sheet, sheet["name"], np.arange(len(sheet))),
    ]
    skills = given["skill"][~np.isnan(given["skill"])]
    if len(skills) > 9 and not 0.2 < skills.std() < 5:
        notes.append(
            f"{file}: skill has a deviation of {skills.std():.3g}, "
            "where job.luck expects about 1. Rescale either."
        )
    return Roster(names, levels, records, _queued(sheet), is_rated, notes)


def _table(file: str, data: bytes, dialect: Dialect) -> Sheet:
    if _COURSE_OPENING.match(opening_of(data).replace("\r", "\n")):
        return _course_file(file, *text_of(file, data, dialect))
    return read_sheet(file, data, _NAMES, ["name"], dialect)


def _games_and_wins(sheet: Sheet) -> tuple[Array, Array]:
    """Return each player's games and wins. Any two of games, wins and losses give the third."""
    games, wins, losses = (
        sheet.numbers(n, 0, _LARGEST, whole=True) for n in ("games", "wins", "losses")
    )
    if (faulty := np.flatnonzero((games > 0) & np.isnan(wins) & np.isnan(losses))).size:
        row = int(faulty[0])
        raise sheet.error(row, "games needs wins or losses beside it. Add one, or drop games")
    wins = np.nan_to_num(np.where(np.isnan(wins), games - losses, wins))
    losses = np.nan_to_num(np.where(np.isnan(losses), games - wins, losses))
    games = np.where(np.isnan(games), wins + losses, games)
    if (faulty := np.flatnonzero((games != wins + losses) | (np.minimum(wins, losses) < 0))).size:
        row = int(faulty[0])
        raise sheet.error(row, "games is not wins plus losses. Correct one of them")
    return games, wins


def _queued(sheet: Sheet) -> Array:
    flags = [re.sub(r"^([01])[.,]0+$", r"\1", cell.lower()) for cell in sheet["in_queue"]]
    for row, flag in enumerate(flags):
        if flag not in _FLAGS:
            raise sheet.error(row, f"in_queue is {excerpt(flag)}. Write 0 or 1")
    return np.flatnonzero([_FLAGS[flag] for flag in flags]).astype(np.uint32)


def _course_file(file: str, text: str, encoding: str) -> Sheet:
    """Read the course's player file: a count, and then seven fields a line.

    Only the name may have spaces in it.
    """
    lines = [
        (n, bare) for n, line in enumerate(text.split("\n"), 1) if (bare := line.strip(" \t,;\x1a"))
    ]
    (count_line, count), *lines = lines
    if not lines or count.strip().lstrip("0") != str(len(lines)):
        raise InputError(
            f"{file}, line {count_line}: it announces {excerpt(count)} players, and {len(lines):,} "
            "follow. Correct the count, or the list."
        )
    rows = [line.rsplit(None, len(COURSE_FIELDS) - 1) for _, line in lines]
    for (number, _), row in zip(lines, rows, strict=True):
        if len(row) < len(COURSE_FIELDS):
            raise InputError(
                f"{file}, line {number}: write {' '.join(COURSE_FIELDS)}, with spaces between."
            )
    columns = {n: Column.of([row[i].strip() for row in rows]) for i, n in enumerate(COURSE_FIELDS)}
    numbers = np.array([number for number, _ in lines])
    return Sheet(file, columns, numbers, on_lines(file), f"the course's file, in {encoding}")
