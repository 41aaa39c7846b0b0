"""Reads CSV in any spreadsheet's dialect. DuckDB reads the rows, once the headings are found."""

import contextlib
import csv
import io
import itertools
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..base.errors import InputError
from .column import Column
from .formats import MAX_ROWS, TITLE_ROWS, Dialect, check_cells, check_size, text_of
from .headings import Reader, others
from .sheet import Sheet

MAX_LINE = 1_000_000
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SPARE = 16
"""Empty cells that a row may have past the headings."""
_WATCHED = 200
"""A row is empty if so many of its first cells are, and all that are read."""
_END = "\x02"
"""Put after the last line. An open quote swallows it, where DuckDB would drop the rest unsaid."""
_EMPTY = r"[\s\x00\x{a0}]*|[-+=:| ]*---[-+=:| ]*"
_ROW_COUNT = r"(?i)\s*(\(\d+ rows?( affected)?\)|\d+ rows? (selected|in set).*)\s*"
_DATA, _LAST, _BLANK, _COUNT, _RAGGED = range(5)
_OPEN_QUOTE = "a quote is misplaced. Close it, or double it"


def read_csv(file: str, data: bytes, reader: Reader, dialect: Dialect) -> Sheet:
    """Return the wanted columns of a CSV file, without its titles and blank rows.

    The encoding and the separator are found from the file, unless `dialect` gives them. A ragged
    row or an open quote raises InputError.
    """
    text, encoding = text_of(file, data, dialect)
    text = text.rstrip("\x1a")
    _check_lines(file, text)
    separator, line, headings = _find_headings(text, reader, dialect.separator)
    if dialect.is_headless:
        line, headings = line - 1, [str(number + 1) for number in range(len(headings))]
    check_size(f"{file}, line {line}", len(headings))
    places = reader.places(file, headings)
    body = "".join(text.split("\n", line)[line:])
    del text
    locate = _locator(file, body, separator, line)
    table = _rows(body, separator, places, headings, locate)
    check_size(file, 0, len(table))
    form = f"CSV with {_SEPARATORS.get(separator, repr(separator))}, in {encoding}"
    sheet = Sheet(file, {}, np.arange(len(table), dtype=np.int32), locate, form, separator != ",")
    kinds = table["kind"].to_numpy()
    if _LAST not in kinds[-1:]:
        raise InputError(f"{', '.join(locate(MAX_ROWS))}: {_OPEN_QUOTE}.")
    if (faulty := np.flatnonzero(kinds == _RAGGED)).size:
        row = int(faulty[0])
        raise sheet.error(row, _ragged(table["cells"][row].as_py(), headings, separator))
    columns = {}
    for name, place in places.items():
        check_cells(name, table[f"c{place}"], lambda row: ", ".join(locate(row)))
        columns[name] = Column.of(table[f"c{place}"])
    del table
    remarks = [
        sheet.remark(row, "left out a count of rows") for row in np.flatnonzero(kinds == _COUNT)[:1]
    ]
    sheet = replace(sheet, columns=columns, ignored=others(headings, places), remarks=remarks)
    sheet = sheet.take(np.flatnonzero(kinds == _DATA))
    return replace(sheet, columns={name: sheet[name].tidy(is_guarded=True) for name in columns})


def _rows(
    body: str,
    separator: str,
    places: dict[str, int],
    headings: list[str],
    locate: Callable[[int], tuple[str, str]],
) -> pa.Table:
    """Return the wanted columns, with each row's `kind` and a ragged row's number of `cells`.

    The query's first case is only for speed: a whole row whose first wanted cell starts with no
    blank or rule.
    """
    import duckdb

    count, width = len(headings), _width(headings)
    wanted, spare = sorted({*places.values()}), range(width, count + _SPARE)
    watched = _listed(sorted({*range(min(count, _WATCHED)), *wanted, *spare[:_SPARE]}))
    sql = f"""select {_listed(wanted)}, case
            when c{width} is null and c{wanted[-1]} is not null and ascii(c{wanted[0]}) > 47
                and ascii(c{wanted[0]}) not in (58, 61, 124, 160) and c1 is not null then {_DATA}
            when c0 = $end and c1 is null then {_LAST}
            when regexp_full_match(concat({watched}), $empty) then {_BLANK}
            when c1 is null and regexp_full_match(c0, $counted) then {_COUNT}
            when c{wanted[-1]} is null
                or trim(concat({_listed(spare[:_WATCHED])})) != '' then {_RAGGED}
            else {_DATA} end::tinyint as kind,
            case when kind = {_RAGGED} then list_count([{watched}]) end::smallint as cells
        from read_csv($path, auto_detect = false, header = false, delim = $separator, quote = '"',
            escape = '"', new_line = '\\n', null_padding = true, nullstr = chr(1), parallel = false,
            max_line_size = {4 * MAX_LINE}, buffer_size = {8 * MAX_LINE}, columns = $columns)"""
    values = {"end": _END, "empty": _EMPTY, "counted": _ROW_COUNT, "separator": separator}
    columns = {f"c{place}": "varchar" for place in range(count + _SPARE)}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        with (path := Path(folder, "rows")).open("w", encoding="utf-8", newline="") as copy:
            copy.writelines([body, f"\n{_END}\n"])
        try:
            query = database.sql(sql, params=values | {"path": str(path), "columns": columns})
            return query.to_arrow_table(1 << 17)
        except duckdb.Error as error:
            line = int(found[1]) if (found := re.search(r"on Line: (\d+)", str(error))) else 1
            is_wide = "Expected Number of Columns" in str(error)
            problem = (
                _ragged(f"over {count + _SPARE}", headings, separator) if is_wide else _OPEN_QUOTE
            )
            raise InputError(f"{', '.join(locate(-line))}: {problem}.") from None


def _listed(places: Iterable[int]) -> str:
    return ", ".join(f"c{place}" for place in places)


def _width(headings: list[str]) -> int:
    return max(place for place, heading in enumerate(headings) if heading.strip()) + 1


def _ragged(cells: object, headings: list[str], separator: str) -> str:
    return (
        f"it has {cells} cells under {_width(headings)} headings. "
        f"Fill the row, and put quotes around text with {separator!r} in it"
    )


def _locator(file: str, body: str, separator: str, above: int) -> Callable[[int], tuple[str, str]]:
    """Return a function that gives the file and the line of a row.

    DuckDB numbers the rows, and not the lines, which are counted only for a message. A number below
    0 counts empty lines as rows too, from -1, as DuckDB's errors do. One past the end gives the
    last row.
    """

    def locate(row: int) -> tuple[str, str]:
        records = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
        line, end, left = 1, 0, row if row >= 0 else -row - 1
        try:
            for cells in records:
                line, end = end + 1, records.line_num
                if (left := left - (bool(cells) or row < 0)) < 0:
                    break
        except csv.Error:  # a cell that never ends
            line = end + 1
        return file, f"line {above + line}"

    return locate


def _check_lines(file: str, text: str) -> None:
    start = 0
    while len(text) - start > MAX_LINE:
        if (end := text.rfind("\n", start, start + MAX_LINE + 1)) < 0:
            line = text.count("\n", 0, start) + 1
            raise InputError(
                f"{file}, line {line}: it has over {MAX_LINE:,} characters. "
                "Delete the columns that are not needed, and give each row a line."
            )
        start = end + 1


def _find_headings(text: str, reader: Reader, given: str | None) -> tuple[str, int, list[str]]:
    """Return the separator, the number of the line of headings, and its cells.

    Of the first lines, it is the first that looks most like headings under some separator.
    """
    lines = text[: 2 * MAX_LINE].split("\n", TITLE_ROWS)[:TITLE_ROWS]
    best, most = (",", 1, [lines[0][:200]]), (0.0, 0, 0)
    for (number, line), separator in itertools.product(enumerate(lines, 1), given or _SEPARATORS):
        with contextlib.suppress(csv.Error):  # a cell too long to be a heading
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if (own := (reader.likeness(cells), -number, len(cells))) > most or (
                not most[0] and number == 1 and len(cells) > len(best[2])
            ):
                best, most = (separator, number, cells), max(own, most)
    return best
