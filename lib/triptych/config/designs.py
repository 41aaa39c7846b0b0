"""Designs that are not a full grid: points listed in a table, and points kept by a condition."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from ..base.errors import InputError, excerpt, suggest
from ..base.text import as_text, say
from ..definitions.inputs import InputFile
from ..definitions.keys import Key
from ..definitions.kinds import plain
from ..runs.database import connect, sql_names
from ..sheets.reading import read_sheet
from ..sheets.sheet import Sheet
from .overrides import Assignment, check_point_count

Row = dict[str, Any]


def rows_given(points: Any) -> list[Row]:
    """From a list of dicts, a data frame or an Arrow table."""
    if hasattr(points, "iloc"):
        points = pa.Table.from_pandas(points, preserve_index=False)
    if hasattr(points, "__arrow_c_stream__"):
        rows = pa.table(points).to_pylist()
        points = [{name: value for name, value in row.items() if value is not None} for row in rows]
    rows = list(points) if isinstance(points, Iterable) else []
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise InputError("points must be a file's name, a DataFrame, or a list of dicts.")
    return [{str(name): value for name, value in row.items()} for row in rows]


def rows_in(file: InputFile, keys: Mapping[str, Key]) -> list[Row]:
    """A blank cell leaves its key as it is."""
    if file.data.startswith(b"PAR1"):
        try:
            return rows_given(file.table())
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"cannot read {file.name} as Parquet ({error}). Save it again."
            ) from None
    names = {name: (name.removeprefix("job."),) for name in keys} | {"job": ()}
    sheet = read_sheet(file.name, file.data, names, [])
    for heading in sheet.ignored:
        raise InputError(
            f"{file.name}: the column {excerpt(heading)} is no key. {suggest(heading, keys)}"
        )
    check_point_count(len(sheet), [file.name])
    columns = {name: _values(sheet, name, keys.get(name)) for name in sheet.columns}
    is_blank = {name: cells.matches("") for name, cells in sheet.columns.items()}
    return [
        {name: values[row] for name, values in columns.items() if not is_blank[name][row]}
        for row in range(len(sheet))
    ]


def _values(sheet: Sheet, name: str, declared: Key | None) -> list[Any]:
    cells = list(sheet[name])
    if declared is None or (declared.is_text and declared.kind):
        return cells
    kind = type(declared.default) if declared.kind is object else declared.kind
    if kind in (int, float) and not declared.item_kind and "null" not in cells:
        is_whole = declared.kind is int
        numbers = sheet.numbers(name, -1e300, 1e300, whole=is_whole, small=not is_whole).tolist()
        return [int(c) if c.isdecimal() else n for c, n in zip(cells, numbers, strict=True)]
    read = {}
    for cell in dict.fromkeys(cells):
        is_decimal = sheet.has_decimal_commas and cell.replace(",", "", 1).lstrip("-").isdigit()
        read[cell], *more = Assignment(name, cell.replace(",", ".") if is_decimal else cell).values(
            declared
        )
        if more:
            raise sheet.error(cells.index(cell), f"{name} is {excerpt(cell)}. Give one value")
    return [read[cell] for cell in cells]


def full_name(column: str, keys: Mapping[str, Key]) -> str:
    """`n`, `job.n` and `job_n` all mean job.n."""
    spellings = {name.replace(".", "_"): name for name in keys}
    if column in ("job", "seed") or column.startswith("job."):
        return column
    return f"job.{column}" if f"job.{column}" in keys else spellings.get(column, f"job.{column}")


def meeting(condition: str, rows: list[Row], keys: Mapping[str, Key]) -> list[bool]:
    """For each row of parameters, whether it meets an SQL condition."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {
        name.replace(".", "_"): _column([row.get(name) for row in rows], keys.get(name))
        for name in names
    }
    columns = dict(zip(sql_names(list(columns)), columns.values(), strict=True))
    with connect(may_read_files=False) as connection:
        connection.register("points", pa.table(columns))
        try:
            found = connection.sql(f"select (\n{condition}\n) from points").to_arrow_table()
        except Exception as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"where={excerpt(condition)}: {cause} It can use {', '.join(columns)}."
            ) from None
    if found.shape != (len(rows), 1) or found[0].type != pa.bool_():
        raise InputError(
            f"where={excerpt(condition)} is no condition. Write it like job_p <= job_n."
        )
    if found[0].null_count:
        say(f"where= is null for {found[0].null_count:,} points, as a key in it is not set.")
    return [bool(each) for each in found[0].to_pylist()]


def _column(values: list[Any], declared: Key | None) -> Any:
    if not (declared and declared.is_text):
        try:
            return pa.array([plain(value) for value in values])
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array([None if v is None else as_text(plain(v)) for v in values], pa.string())
