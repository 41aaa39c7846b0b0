"""A table's wanted columns, with messages that name the file and the line."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import SupportsIndex

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, excerpt
from .column import Column

_MISSING = r"|#N/A|#DIV/0!|#REF!|#VALUE!|#NAME\?|#NUM!"
_GROUPED = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_SPACED = r"[+-]?[0-9]{1,3}(?: [0-9]{3})+(?:[.,][0-9]+)?"
_NUMBER = r"\+?(?P<number>-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)"


@dataclass(frozen=True)
class Sheet:
    """The wanted columns of a table as text, and the place in its file of each row."""

    file: str
    columns: dict[str, Column]
    rows: Array
    """Each row's number, for `locate`."""
    locate: Callable[[int], tuple[str, str]]
    """Gives a file and a place in it, like "line 5"."""
    form: str = ""
    """How it was read, like "CSV in utf-8"."""
    has_decimal_commas: bool = False
    ignored: Sequence[str] = ()
    remarks: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Column:
        """Return a column, which is blank if the table has no such column."""
        return self.columns[name] if name in self.columns else Column.blank(len(self))

    def take(self, rows: Array) -> "Sheet":
        """Return a sheet of these rows, which keep their places in the file."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows])

    def notes(self, names: Iterable[str]) -> list[str]:
        """Return the remarks, after a note on any ignored columns. `names` are those read."""
        left_out = f"{self.file}: ignored the columns {', '.join(map(excerpt, self.ignored[:10]))}."
        unread = [f"{left_out} Those that are read: {', '.join(names)}."] if self.ignored else []
        return [*unread, *self.remarks]

    def place(self, row: SupportsIndex) -> str:
        """Return a row's place, such as "line 5", with its own file if that is an inner one."""
        file, place = self.locate(int(self.rows[row]))
        return place if file == self.file else f"{place} of {file.removeprefix(f'{self.file}: ')}"

    def remark(self, row: SupportsIndex, text: str) -> str:
        """Return a sentence about a row, which starts with its file and place."""
        return f"{', '.join(self.locate(int(self.rows[row])))}: {text}."

    def error(self, row: SupportsIndex, problem: str) -> InputError:
        """Return an InputError about a row, for the caller to raise."""
        return InputError(self.remark(row, problem))

    def refuse(self, is_wrong: Array, column: str, problem: str) -> None:
        """Raise InputError for the first row that is wrong, if any, and show its cell."""
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise self.error(row, f"{column} is {excerpt(self[column][row])}. {problem}")

    def filled(self, column: str, blanks: str = _MISSING) -> Column:
        """Return a column. Raise InputError if a cell matches the pattern `blanks`.

        By default that is a blank cell, or a spreadsheet's error such as #N/A.
        """
        if (is_blank := self[column].matches(blanks)).any():
            row = int(is_blank.argmax())
            shown = f" ({excerpt(cell)})" if (cell := self[column][row]) else ""
            raise self.error(row, f"the {column} is missing{shown}. Fill it in, or delete the row")
        return self[column]

    def texts(self, column: str) -> list[str]:
        """Return a column's cells as a list. Raise InputError if one is missing."""
        return list(self.filled(column))

    def numbers(
        self, column: str, low: float, high: float, whole: bool = False, small: bool = False
    ) -> Array:
        """Return a column as numbers from `low` to `high`, or raise InputError.

        A cell that is blank or absent gives NaN. One like 1.000 is refused as ambiguous, except in
        a `small` column, where it is never a thousand.
        """
        cells = self[column]
        if not small:
            problem = "That could be thousands or decimals. Write it like 1500"
            self.refuse(cells.matches(_GROUPED), column, problem)
        values = self.numbers_in(cells)
        fits = (low <= values) & (values <= high) & ((values == np.floor(values)) | (not whole))
        problem = f"Write a {'whole ' if whole else ''}number from {low} to {high}"
        self.refuse(~fits & ~cells.matches(""), column, problem)
        return values

    def numbers_in(self, cells: Column) -> Array:
        """Return the cells as numbers, with NaN where a cell is no number."""
        is_spaced = cells.matches(_SPACED)
        cells = cells.replaced(",", ".") if self.has_decimal_commas else cells
        values = cells.replaced("^−", "-").figures(_NUMBER)["number"]  # noqa: RUF001
        if is_spaced.any():
            values = np.where(is_spaced, cells.replaced(" ").figures(_NUMBER)["number"], values)
        return values


def on_lines(file: str, unit: str = "line") -> Callable[[int], tuple[str, str]]:
    """Return a `locate` function for rows that are numbered by their line, or other unit."""
    return lambda number: (file, f"{unit} {number}")
