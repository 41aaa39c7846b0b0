"""Reads Parquet files and workbooks. Their cells have types, but are spelt as text like others."""

import datetime
import fnmatch
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.errors import InputError, amount_of_memory, excerpt, suggest
from ..definitions.input_reader import MAX_INPUT_BYTES
from .column import Column
from .formats import TITLE_ROWS, Dialect, check_cells, check_size
from .headings import Reader, others
from .sheet import Sheet, on_lines

_BATCH = 2048
"""Parquet rows unpacked at once. A small file can repeat one long text in millions of rows."""


def read_parquet(file: str, data: bytes, reader: Reader) -> Sheet:
    """Return the wanted columns of a Parquet file as text. A damaged file raises InputError."""
    import pyarrow.parquet as pq

    try:
        source = pq.ParquetFile(pa.BufferReader(data))
        check_size(file, source.metadata.num_columns, rows := source.metadata.num_rows)
        headings = source.schema_arrow.names
        places, columns = reader.places(file, headings), {}
        for name, place in places.items():
            batches = source.iter_batches(_BATCH, columns=[headings[place]], use_threads=False)
            texts = pa.chunked_array(_texts(file, name, batches), pa.string())
            columns[name] = Column.of(texts).tidy()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        problem = f"cannot read {file} as Parquet ({str(error)[:100]})"
        raise InputError(f"{problem}. Save it again.") from None
    numbers, ignored = np.arange(1, rows + 1), others(headings, places)
    return Sheet(file, columns, numbers, on_lines(file, "row"), "Parquet", ignored=ignored)


def _texts(file: str, name: str, batches: Iterator[pa.RecordBatch]) -> list[pa.Array]:
    texts, unpacked, first = [], 0, 1
    for batch in batches:
        cells = batch[0]
        if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type):
            cells = pa.compute.binary_join(cells.cast(pa.list_(pa.string())), "|")
        elif pa.types.is_duration(cells.type):
            cells = pa.compute.divide(cells.cast(pa.duration("ns")).cast(pa.int64()), 1e9)
        texts.append(cells.cast(pa.string()))
        check_cells(name, texts[-1], lambda row, first=first: f"{file}, row {first + row}")  # type: ignore[misc]
        if (unpacked := unpacked + batch.nbytes) > MAX_INPUT_BYTES:
            limit = amount_of_memory(MAX_INPUT_BYTES)
            raise InputError(f"{file}: the column {name} unpacks to over {limit}. Split the file.")
        first += len(batch)
    return texts


def read_workbook(file: str, data: bytes, reader: Reader, dialect: Dialect) -> list[Sheet]:
    """Return the sheets whose headings fit best, among those that `dialect` names.

    If it names none, all are tried, and a tie raises InputError.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [n for n in book.sheet_names if _is_named(n, dialect.sheet or "*")]
        pages = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in names}
    except CalamineError as error:
        problem = f"cannot read {file} as a workbook ({str(error)[:100]})"
        raise InputError(f"{problem}. Save it as CSV.") from None
    if not pages:
        raise InputError(
            f"{file} has no such sheet. {suggest(dialect.sheet or '', book.sheet_names)}"
        )
    tops = {name: _heading_row(rows, reader) for name, rows in pages.items()}
    most = max(likeness for likeness, _ in tops.values())
    fitting = [name for name in pages if tops[name][0] == most]
    if len(fitting) > 1 and most and not dialect.sheet:
        raise InputError(
            f"{file}: the sheets {', '.join(map(excerpt, fitting[:6]))} all have such a table. "
            "Name one with job.sheet, or take them all with 'job.sheet=*'."
        )
    return [_page(file, name, pages[name], tops[name][1], reader) for name in fitting]


def _is_named(name: str, pattern: str) -> bool:
    return name == pattern or fnmatch.fnmatchcase(name.lower(), pattern.lower())


def _heading_row(rows: list[list[Any]], reader: Reader) -> tuple[float, int]:
    likenesses = [reader.likeness([*map(_spelt, row)]) for row in rows[:TITLE_ROWS]] or [0]
    return max(likenesses), likenesses.index(max(likenesses))


def _page(file: str, title: str, rows: list[list[Any]], top: int, reader: Reader) -> Sheet:
    where, headings = f"{file}: {title}", [*map(_spelt, rows[top])] if rows else []
    places, columns = reader.places(where, headings), {}
    kept = [n for n in range(top + 1, len(rows)) if any(cell != "" for cell in rows[n])]
    for name, place in places.items():
        cells = pa.array([_spelt(rows[number][place]) for number in kept], pa.string())
        check_cells(name, cells, lambda row: f"{where}, row {kept[row] + 1}")
        columns[name] = Column.of(cells).tidy()
    form, ignored = f"the sheet {excerpt(title)}", others(headings, places)
    numbers = np.array(kept, np.int64) + 1
    return Sheet(where, columns, numbers, on_lines(where, "row"), form, ignored=ignored)


def _spelt(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes:.0f}:{seconds:09.6f}"
    if isinstance(cell, float):
        # A workbook keeps 15 digits of a number, so a longer one shows as rounded. The last 0
        # tells 1.5000 from a thousand and a half.
        is_whole = cell.is_integer() and abs(cell) < 1e15
        return f"{cell:.0f}" if is_whole else f"{cell:.5E}" if abs(cell) >= 1e15 else _decimal(cell)
    return str(cell)


def _decimal(number: float) -> str:
    return repr(number) + ("0" if len(repr(number).partition(".")[2]) == 3 else "")
