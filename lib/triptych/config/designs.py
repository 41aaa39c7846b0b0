"""Designs that are not a full grid: lists of points, samples, tied keys and conditions."""

import difflib
import inspect
import math
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ..base.errors import InputError, excerpt, suggest
from ..base.text import as_text, say
from ..definitions.input_file import InputFile
from ..definitions.key_types import plain
from ..definitions.keys import Key
from ..jobspec.points import LABELS
from ..jobspec.space import Dimension, check_point_count
from .overrides import Assignment
from .settings import SampleConfig

if TYPE_CHECKING:
    from ..sheets.sheet import Sheet

_OF_POINTS = ("point", "state", "error", "traceback", "run", "objective", "trial", "confirms")
_TOTAL = r"(?i)(grand |sub-?)?totals?:?|sum:?"
_DOTTED = r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+"

Row = dict[str, Any]


def rows_given(points: Any) -> list[Row]:
    """Return the rows of a list of dicts, a data frame or an Arrow table.

    The null cells of a frame or a table are left out.
    """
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
    """Return the rows of a file of points, which is Parquet or a spreadsheet.

    A blank cell leaves its key as it is. A column that is no key is a label.
    """
    from ..sheets.reading import read_sheet

    if not file.data.strip():
        raise InputError(f"{file.name} is empty. Write a line of keys, then a line for each point.")
    if file.data.startswith(b"PAR1"):
        try:
            rows = rows_given(file.table())
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"cannot read {file.name} as Parquet ({error}). Save it again."
            ) from None
        others = [c for c in file.table().column_names if c != "job" and not _is_a_key(c, keys)]
        labels = _label_names(file.name, others, keys)
        return [
            _labelled({c: plain(v) if c in labels else v for c, v in row.items()}, labels)
            for row in rows
        ]
    names = {name: (name.removeprefix("job."),) for name in keys} | {"job": ()}
    sheet = read_sheet(file.name, file.data, names, [])
    if not sheet.columns:
        raise InputError(
            f"{file.name}: no column is a key. {suggest(''.join(sheet.ignored[:1]), keys)}"
        )
    if labels := _label_names(file.name, sheet.ignored, keys):
        sheet = read_sheet(file.name, file.data, names | dict.fromkeys(labels, ()), [])
    sheet = _without_its_total(sheet, keys)
    check_point_count(len(sheet), [file.name])
    columns = {name: _values(sheet, name, keys.get(name)) for name in sheet.columns}
    is_blank = {name: cells.matches("") for name, cells in sheet.columns.items()}
    return [
        _labelled({n: values[row] for n, values in columns.items() if not is_blank[n][row]}, labels)
        for row in range(len(sheet))
    ]


def _is_a_key(column: str, keys: Mapping[str, Key]) -> bool:
    return column.startswith("job.") or any(
        f"{full_name(column, keys)}.".startswith(f"{k}.") for k in keys
    )


def _label_names(file: str, headings: Sequence[str], keys: Mapping[str, Key]) -> dict[str, str]:
    """Return the column of the table `points` for each heading that is no key.

    A heading that looks like a misspelt key raises InputError.
    """
    names, bare = {}, [name.removeprefix("job.").lower() for name in keys]
    for heading in headings:
        name = "_".join(re.findall(r"\w+", heading.lower())) or "label"
        if name.startswith("job_") or difflib.get_close_matches(name, bare, 1, 0.7):
            raise InputError(
                f"{file}: the column {excerpt(heading)} is no key. {suggest(heading, keys)}"
            )
        names[heading] = f"label_{name}" if name in _OF_POINTS else name
    if names:
        say(f"{file}: kept as labels, since they are no keys: {', '.join(names)}.")
    return names


def _labelled(row: Row, labels: Mapping[str, str]) -> Row:
    own = {name: value for name, value in row.items() if name not in labels}
    return own | ({LABELS: {name: row.get(c) for c, name in labels.items()}} if labels else {})


def _without_its_total(sheet: "Sheet", keys: Mapping[str, Key]) -> "Sheet":
    """Return a sheet without its last row, if that row is a total of the others."""
    import numpy as np

    for name, cells in sheet.columns.items():
        if len(sheet) > 1 and re.fullmatch(_TOTAL, last := cells[len(sheet) - 1]):
            is_text = name in keys and (keys[name].is_text or keys[name].kind is object)
            if not (is_text and last in list(cells)[:-1]) and (not is_text or last[0].isupper()):
                say(sheet.remark(len(sheet) - 1, "left out, as it is a total"))
                return sheet.take(np.arange(len(sheet) - 1))
    return sheet


def zipped(axes: Mapping[str, list[Any]]) -> list[Row]:
    """Return a row for each position in some keys' values, which must be equally many."""
    if len({len(values) for values in axes.values()}) > 1 or not all(axes.values()):
        counts = ", ".join(f"{name} has {len(values)}" for name, values in axes.items())
        raise InputError(f"zip needs keys with as many values each, and {counts}.")
    return [dict(zip(axes, row, strict=True)) for row in zip(*axes.values(), strict=True)]


def sampled(space: Mapping[str, Dimension], config: SampleConfig) -> list[Row]:
    """Return `config.points` rows, drawn by Sobol's sequence or a Latin hypercube."""
    if not space:
        raise InputError("there is nothing to sample. Give a key like 'job.x=interval(0,1)'.")
    import numpy as np
    from scipy.stats import qmc

    method: Any = qmc.Sobol if config.method == "sobol" else qmc.LatinHypercube
    # SciPy 1.15 renamed it. Given a generator and not a number, both draw the same points.
    keyword = "rng" if "rng" in inspect.signature(method).parameters else "seed"
    generator = np.random.default_rng(config.seed)
    with warnings.catch_warnings():  # Sobol is most even at a power of two
        warnings.simplefilter("ignore")
        shares = method(len(space), **{keyword: generator}).random(config.points).tolist()
    names = sorted(space)  # so that the order of the overrides changes nothing
    return [
        {n: _at(space[n], share) for n, share in zip(names, row, strict=True)} for row in shares
    ]


def _at(dimension: Dimension, share: float) -> float:
    low, high = dimension.low, dimension.high + dimension.is_whole
    value = low * (high / low) ** share if dimension.is_log else low + (high - low) * share
    return min(math.floor(value), int(dimension.high)) if dimension.is_whole else value


def _values(sheet: "Sheet", name: str, declared: Key | None) -> list[Any]:
    cells = list(sheet[name])
    if declared is None or (declared.is_text and declared.kind):
        return cells
    if _writes_decimal_commas(sheet):
        problem = "That could be thousands or decimals. Write it like 1500 or 1,5"
        sheet.refuse(sheet[name].matches(_DOTTED), name, problem)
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


def _writes_decimal_commas(sheet: "Sheet") -> bool:
    """Return whether a sheet may have decimal commas, and nothing shows that it uses points."""
    if not sheet.has_decimal_commas:
        return False
    columns = sheet.columns.values()
    if any(cells.matches(r"[+-]?[0-9.]+,[0-9]+").any() for cells in columns):
        return True
    return not any((c.matches(r"[+-]?[0-9]*\.[0-9]+") & ~c.matches(_DOTTED)).any() for c in columns)


def full_name(column: str, keys: Mapping[str, Key]) -> str:
    """Return the dotted key that a column stands for: `n`, `job.n` and `job_n` all mean job.n."""
    spellings = {name.replace(".", "_"): name for name in keys}
    if column in ("job", "seed") or column.startswith("job."):
        return column
    return f"job.{column}" if f"job.{column}" in keys else spellings.get(column, f"job.{column}")


def meeting(condition: str, rows: list[Row], keys: Mapping[str, Key]) -> list[bool]:
    """Return, for each row of parameters, whether it meets an SQL condition."""
    from ..runs.database import sql_names
    from ..runs.duckdb_connection import connect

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
