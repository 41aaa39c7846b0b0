"""The keys that overrule each guess about a file."""

import re
from dataclasses import dataclass
from typing import Literal

from triptych.sdk import InputError, key
from triptych.sdk.sheets import Dialect

NONE = "none"
"""In place of a heading: use no column for this."""
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


@dataclass
class Hints:
    """The keys that say how to read a history. One that is None is left to be guessed."""

    encoding: str | None = key(None, "of the text, such as shift_jis", usual="guessed", added=True)
    separator: str | None = key(
        None,
        "between cells: comma, semicolon, tab, bar, space, or itself",
        usual="guessed",
        added=True,
    )
    sheet: str | None = key(
        None, "a workbook's sheet, or * for all that fit", usual="guessed", added=True
    )
    match: list[str] | None = key(
        None, "a row a player: the columns that name a match", usual="guessed", added=True
    )
    player: str | None = key(None, "… the player's column", usual="guessed", added=True)
    team: str | None = key(None, "… the team's column, or none", usual="guessed", added=True)
    rank: str | None = key(
        None,
        "… the result's column, if lower is better: a place or a time",
        usual="guessed",
        added=True,
    )
    points: str | None = key(
        None, "… the result's column, if higher is better", usual="guessed", added=True
    )
    first: list[str] | None = key(
        None, "a row a match: the first side's columns", usual="guessed", added=True
    )
    second: list[str] | None = key(None, "… the second side's", usual="guessed", added=True)
    first_score: str | None = key(
        None,
        "… the column of the first side's score, a sum like 3*goals+points, or none",
        usual="guessed",
        added=True,
    )
    second_score: str | None = key(None, "… the second side's", usual="guessed", added=True)
    result: str | None = key(
        None,
        "… the column that says who won; first, if that side did; or none",
        usual="guessed",
        added=True,
    )
    joiner: str | None = key(
        None,
        "… what stands between a side's players in one cell, or none",
        usual="guessed",
        added=True,
    )
    neutral: str | None = key(
        None, "… the column that marks neutral ground, or none", usual="guessed", added=True
    )
    stage: list[str] | None = key(
        None, "… the columns of the stage and the round, or none", usual="guessed", added=True
    )
    group: str | None = key(None, "… the group's column, or none", usual="guessed", added=True)
    overtime: str | None = key(
        None, "… the column that marks overtime, or none", usual="guessed", added=True
    )
    figures: list[str] | None = key(
        None, "… both sides' other figures, in pairs, or none", usual="guessed", added=True
    )
    odds: list[str] | None = key(
        None, "… the odds of a win, any draw and a loss, or none", usual="guessed", added=True
    )
    advantage: bool | None = key(
        None, "whether the first side may have an advantage", usual="guessed", added=True
    )
    date: str | None = key(None, "the date's column, or none", usual="guessed", added=True)
    dates: Literal["dmy", "mdy"] | None = key(
        None, "how to read 01/02/2024", usual="guessed", added=True
    )
    order: Literal["date", "file"] = key("date", "the order of play", added=True)

    sql: str | None = key(
        None,
        "a DuckDB query that reshapes the table `file` first",
        is_one_value=lambda text: bool(re.match(r"(?i)(select|from|with|unpivot|pivot)\s", text)),
        added=True,
    )

    def dialect(self) -> Dialect:
        """Return the encoding, separator and sheet for the table reader, or raise `InputError`."""
        separator = _SEPARATORS.get(self.separator or "", self.separator)
        if separator is not None and len(separator.encode()) != 1:
            raise InputError(f"job.separator must be one character, or {', '.join(_SEPARATORS)}.")
        return Dialect(self.encoding, separator, self.sheet)
