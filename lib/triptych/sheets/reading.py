"""Reads a file's bytes as one sheet, whatever its format and however many tables it holds."""

import bisect
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from ..base.errors import InputError
from .archives import members
from .column import Column
from .delimited import read_csv
from .formats import Dialect, check_size
from .headings import ByName, Names, Reader, plain
from .parquet_and_excel import read_parquet, read_workbook
from .sheet import Sheet

_USUAL = Dialect()


def read_sheet(
    file: str, data: bytes, names: Names, required: Sequence[str], dialect: Dialect = _USUAL
) -> Sheet:
    """Return the wanted columns of all the tables in a file, as one sheet.

    `names` maps each wanted column to its other headings.
    """
    reader = ByName(names, required)
    tables = [read_columns(*member, reader, dialect) for member in members(file, data)]
    return joined(file, [sheet for sheets in tables for sheet in sheets])


def read_columns(file: str, data: bytes, reader: Reader, dialect: Dialect) -> list[Sheet]:
    """Return the table in a CSV or Parquet file, or the chosen sheets of a workbook."""
    if data.startswith(b"PAR1"):
        return [read_parquet(file, data, reader)]
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(file, data, reader, dialect)
    return [_without_headings(read_csv(file, data, reader, dialect))]


def _without_headings(sheet: Sheet) -> Sheet:
    """Return the sheet without rows that repeat its headings, as in files put end to end."""
    if len(sheet.columns) < 2:
        return sheet
    is_heading, named = np.ones(len(sheet), bool), np.zeros(len(sheet), int)
    for name in sheet.columns:
        is_named = sheet[name].matches(r"\W*" + r"[\W_]*".join(plain(name)) + r"\W*")
        is_heading &= is_named | sheet[name].matches("")  # a reader may name a bare column
        named += is_named
        if not is_heading.any():
            return sheet
    return sheet.take(np.flatnonzero(~is_heading | (named < 2)))


def joined(file: str, sheets: Sequence[Sheet]) -> Sheet:
    """Return the sheets end to end as one. Raise InputError if it has no rows or too many.

    A column that one sheet lacks is blank there.
    """
    starts = [0, *accumulate(map(len, sheets))]
    check_size(file, 0, starts[-1])
    if not starts[-1]:
        raise InputError(f"{file} has {'headings but ' if sheets else ''}no rows. Add some.")
    if len(sheets) == 1:
        return replace(sheets[0], file=file)
    origins = [(sheet.rows, sheet.locate) for sheet in sheets]

    def locate(row: int) -> tuple[str, str]:
        rows, own = origins[part := bisect.bisect_right(starts, row) - 1]
        return own(int(rows[row - starts[part]]))

    names = dict.fromkeys(name for sheet in sheets for name in sheet.columns)
    forms = list(dict.fromkeys(sheet.form for sheet in sheets))
    return Sheet(
        file,
        {n: Column.joined([sheet[n] for sheet in sheets]) for n in names},
        np.arange(starts[-1]),
        locate,
        f"{len(sheets):,} tables ({'; '.join(forms[:3])}{'; and more' if len(forms) > 3 else ''})",
        any(sheet.has_decimal_commas for sheet in sheets),
        list(dict.fromkeys(heading for sheet in sheets for heading in sheet.ignored)),
        [remark for sheet in sheets for remark in sheet.remarks][:3],
    )
