"""Reads tables as people keep them: CSV, Parquet, workbooks, and archives of those."""

from ..base.text import decode
from ..sheets.archives import Member, members
from ..sheets.column import Column
from ..sheets.dates import Dates, dates, time_of_day
from ..sheets.formats import Dialect, opening_of, text_of
from ..sheets.headings import plain
from ..sheets.reading import joined, read_columns, read_sheet
from ..sheets.sheet import Sheet, on_lines

__all__ = [
    "Column",
    "Dates",
    "Dialect",
    "Member",
    "Sheet",
    "dates",
    "decode",
    "joined",
    "members",
    "on_lines",
    "opening_of",
    "plain",
    "read_columns",
    "read_sheet",
    "text_of",
    "time_of_day",
]
