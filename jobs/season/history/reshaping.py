"""Reshapes tables that need work before their layout can be told."""

import io
import itertools
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triptych.sdk import InputError
from triptych.sdk.sheets import Column, Sheet

from .headings import is_data

_WHOLE, _DECIMAL = r"-?(?:0|[1-9]\d{0,14})|", r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?|"


def queried(sheet: Sheet, sql: str) -> bytes:
    """Return a query's rows as Parquet. The query sees only the sheet, as the table `file`."""
    import duckdb
    import pyarrow.parquet as pq

    table = pa.table({name: _typed(cells) for name, cells in sheet.columns.items()})
    with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as database:
        database.register("file", table)
        try:
            if (selected := database.sql(sql)) is None:
                raise duckdb.Error("This gives no rows.")
            rows = selected.to_arrow_table()
        except duckdb.Error as error:
            cause = str(error).splitlines()[0][:200]
            columns = ", ".join(list(sheet.columns)[:15])
            raise InputError(f"job.sql: {cause} Select from `file`, which has {columns}.") from None
    pq.write_table(rows, file := io.BytesIO())
    return file.getvalue()


def headless_refusal(sheet: Sheet) -> InputError:
    """Return the error for a table with no headings, which suggests the columns to name.

    Those are the two columns that share most names, and the two numbers after their details.
    """
    columns = list(sheet.columns.values())[:200]
    names = [set() if c.matches(_DECIMAL).any() else {*c.values.to_pylist()} for c in columns]
    pairs = [
        (len(names[a] & names[b]), -a, -b)
        for a, b in itertools.combinations(range(len(columns)), 2)
        if names[a] & names[b] and not np.any(pc.equal(columns[a].arrow(), columns[b].arrow()))
    ]
    advice = "Name its columns by number, like job.first=2 job.second=3 job.result=4"
    if pairs:
        _, first, second = (abs(each) for each in max(pairs))
        is_number = [cells.matches(_WHOLE).all() for cells in columns]
        between = [first + 1, second + 1] if second - first == 2 else []
        after = (at for at in range(2 * second - first, len(columns) - 1))
        for one, other in [*([between] if between else []), *((at, at + 1) for at in after)]:
            if other < len(columns) and is_number[one] and is_number[other]:
                dated = " job.date=1" if is_data([columns[0][0]]) else ""
                advice = (
                    "Name its columns by number. If these are the sides and their scores, add "
                    f"job.first={first + 1} job.second={second + 1} job.first_score={one + 1} "
                    f"job.second_score={other + 1}{dated}"
                )
                break
    return InputError(f"{sheet.file} has no headings. {advice}.")


def with_sides_apart(sheet: Sheet, column: str) -> tuple[Sheet, list[str]]:
    """Split cells like "Ash vs. Birch" in two, and return the sheet and the new headings."""
    pattern = r"(.+?) (?:vs?\.?|versus|[-\x{2013}]) (.+)"
    sheet.refuse(~sheet[column].matches(f"{pattern}|"), column, "Write it like Ash vs. Birch")
    names = [f"{column} (first)", f"{column} (second)"]
    sides = [sheet[column].replaced(f"^{pattern}$", part).tidy() for part in (r"\1", r"\2")]
    rest = {name: cells for name, cells in sheet.columns.items() if name != column}
    return replace(sheet, columns=dict(zip(names, sides, strict=True)) | rest), names


def _typed(cells: Column) -> pa.Array:
    """Return a column as an Arrow array, with blanks as null, and numeric if all are numbers."""
    texts = pc.if_else(pc.equal(cells.values, ""), None, cells.values)
    for pattern, kind in ((_WHOLE, pa.int64()), (_DECIMAL, pa.float64())):
        if cells.matches(pattern).all():
            return texts.cast(kind).take(cells.codes)
    return texts.take(cells.codes)
