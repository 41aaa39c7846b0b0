"""Reads the tables in a history's file, or makes them from chess games or JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from triptych.sdk import InputError
from triptych.sdk.sheets import (
    Column,
    Dialect,
    Member,
    Sheet,
    joined,
    members,
    on_lines,
    opening_of,
    read_columns,
    text_of,
)

from .columns import Everything, Headings, HeadlessError
from .json_files import json_table
from .layout_keys import Hints
from .reshaping import headless_refusal, queried

PART = "(the file)"
"""A column that tells the tables of an archive apart."""
_DATA = {".csv", ".tsv", ".parquet", ".pgn", ".json", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PACKED = re.compile(r"\.(gz|bz2|xz|zst)$")
_PGN_OPENING = re.compile(r'(?m)^\s*\[(?:Event|White|Site|Date) +".*"\s*\]')
_PGN_PIECE = re.compile(
    r'\[[ \t]*(\w+)\s+"(.*?)"\s*\](?=\s*(?:\[|$|[\d{*;]))|\{[^}]*\}|;.*|^%.*', re.M
)
_PGN_TAGS = ("White", "Black", "Result", "Date", "UTCDate", "UTCTime")


def table_in(file: str, data: bytes, hints: Hints) -> Sheet:
    """Return the file's tables as one sheet, reshaped by `job.sql` if that is given."""
    if not hints.sql:
        return _joined_tables(file, data, Headings(hints), hints)
    whole = _joined_tables(file, data, Everything(), hints)
    name = f"{file} after job.sql"
    sheet = joined(name, read_columns(name, queried(whole, hints.sql), Headings(hints), Dialect()))
    return replace(sheet, form=f"{whole.form}, through job.sql", remarks=whole.remarks)


def _joined_tables(file: str, data: bytes, headings: Headings | Everything, hints: Hints) -> Sheet:
    inside = members(file, data)
    kinds = [PurePosixPath(_PACKED.sub("", each.name.lower())).suffix for each in inside]
    wanted = _DATA if _DATA & {*kinds} else {".txt"} if ".txt" in kinds else {*kinds}
    parts = [each for each, kind in zip(inside, kinds, strict=True) if kind in wanted]
    seen: dict[bytes, str] = {}
    for name, content in parts:
        if (first := seen.setdefault(content, name)) != name and content.count(b"\n") > 3:
            raise InputError(f"{name} is a copy of {first}, and would be played twice. Delete it.")
    sheets = [sheet for part in parts for sheet in _tables(part, headings, hints)]
    whole = joined(file, sheets)
    if len(sheets) > 1:
        numbers = Column.of([str(number) for number in range(len(sheets))])
        part = numbers.take(np.repeat(np.arange(len(sheets)), [len(sheet) for sheet in sheets]))
        whole = replace(whole, columns=whole.columns | {PART: part})
    if skipped := [e.name for e, kind in zip(inside, kinds, strict=True) if kind not in wanted]:
        more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
        whole = replace(
            whole, remarks=[*whole.remarks, f"{skipped[0]}{more}: skipped, as no table."]
        )
    return whole


def _tables(part: Member, headings: Headings | Everything, hints: Hints) -> list[Sheet]:
    opening = opening_of(part.data)
    if _PGN_OPENING.search(opening):
        sheet = _games(part.name, *text_of(*part, hints.dialect()))
    elif re.match(r'\s*(\[\s*)?\{\s*"', opening):
        sheet = json_table(part.name, *text_of(*part, hints.dialect()))
    else:
        try:
            return read_columns(*part, headings, hints.dialect())
        except HeadlessError:
            sheet, *_ = read_columns(
                *part, Everything(), hints.dialect()._replace(is_headless=True)
            )
        if not (hints.sql or hints.first or hints.player):
            raise headless_refusal(sheet)
    places = headings.places(part.name, names := list(sheet.columns))
    return [replace(sheet, columns={name: sheet[names[at]].tidy() for name, at in places.items()})]


def _games(file: str, text: str, encoding: str) -> Sheet:
    """Read Portable Game Notation as a row a game, from the tags outside comments alone."""
    starts, games = [], []
    for start, tags in _tag_sections(text):
        starts.append(start)
        games.append([tags.get(name, "") for name in _PGN_TAGS])
    columns = {}
    for place, name in enumerate(_PGN_TAGS):
        column = Column.of([game[place] for game in games]).replaced(r"\\(.)", r"\1")
        if name.endswith("Date"):
            column = column.replaced(r"^\?.*").replaced(r"\?\?", "01")
        if (
            name in _PGN_TAGS[:3]
            or not column.matches("").any()
            or (name == "Date" and column.values[1:])
        ):
            columns[name] = column

    def locate(start: int) -> tuple[str, str]:
        return on_lines(file)(text.count("\n", 0, start) + 1)

    return Sheet(file, columns, np.array(starts), locate, f"PGN in {encoding}")


def _tag_sections(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    tags, start, end = dict[str, str](), 0, 0
    for piece in _PGN_PIECE.finditer(text):
        if name := piece[1]:
            if tags and (name in tags or text[end : piece.start()].strip()):
                yield start, tags
                tags = {}
            start, tags[name] = start if tags else piece.start(), piece[2]
        end = piece.end() if name or not text[end : piece.start()].strip() else end
    if tags:
        yield start, tags
