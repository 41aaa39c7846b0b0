"""Opens runs to SQL: each table is a view, with its points' parameters and a `run` column."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import duckdb
import pyarrow as pa

from ..base.errors import InputError
from ..base.units import Unit
from .column_notes import notes_of
from .column_types import EXACT, is_number
from .duckdb_connection import connect
from .frames import ordered_names
from .results import Results

Row = dict[str, Any]
_DURATIONS = {
    "s": ("seconds", 1e9),
    "ms": ("milliseconds", 1e6),
    "us": ("microseconds", 1e3),
    "ns": ("nanoseconds", 1.0),
}
_LISTINGS = {"show", "information_schema", "duckdb_views", "duckdb_columns"}


class Database:
    """A DuckDB database over some runs, in which tables of the same name form one view."""

    def __init__(
        self, runs: Sequence[Results], points: Sequence[Sequence[int] | None] | None = None
    ) -> None:
        """Open the runs. `points` narrows each run's views to those points."""
        self._spill = tempfile.TemporaryDirectory(prefix="triptych")
        self._connection = connect(temp_directory=self._spill.name)
        chosen = points or [None] * len(runs)
        self._runs = list(zip(runs, distinct_names(runs), chosen, strict=True))
        self.tables = list(dict.fromkeys(table for run in runs for table in run))
        self._unmade = set(self.tables)
        self.units: dict[tuple[str, str], Unit] = {}
        """The units of the columns that SQL has been run on, by table and name."""

    def add(self, name: str, table: pa.Table) -> None:
        """Add an Arrow table, which is listed first and hides any run's table of that name."""
        self._connection.register(name, table)
        self._unmade.discard(name)
        self.tables = [name, *(each for each in self.tables if each != name)]

    def rows(self, sql: str, *values: Any) -> list[Row]:
        """Run SQL with values for its placeholders, and return all its rows as dicts."""
        with _explained():
            self._make_views(sql)
            result = self._connection.execute(sql, values)
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        """Yield a query's result in batches, so that it can be of any size.

        The first batch is always there, and is empty: it carries the schema.
        """
        with _explained():
            self._make_views(sql)
            result = self._connection.sql(sql)
            if result is None:
                raise InputError("the SQL gives no rows to show. Try 'select * from points'.")
            reader = result.to_arrow_reader(100_000)
            given = reader.schema.names
            names = [n if given.index(n) == i else f"{n}_{i}" for i, n in enumerate(given)]
            nothing = [pa.nulls(0, kind) for kind in reader.schema.types]
            empty = pa.RecordBatch.from_arrays(nothing, schema=reader.schema)
            for batch in chain([empty], reader):
                yield batch.rename_columns(names)

    def columns(self, table: str) -> dict[str, str]:
        """Return the SQL type of each of a table's columns, in lower case, by name."""
        described = self.rows(f"describe {identifier(table)}")
        return {row["column_name"]: row["column_type"].lower() for row in described}

    def _make_views(self, sql: str) -> None:
        """Create only the views that the SQL may use, since each costs a look at every run."""
        words = set(re.findall(r"\w+", sql.lower()))
        for table in [t for t in self._unmade if t in words or words & _LISTINGS]:
            parts = [self._select(*run, table) for run in self._runs if table in run[0]]
            union = " union all by name ".join(parts)
            self._connection.execute(f"create view {identifier(table)} as {union}")
            self._unmade.remove(table)

    def _select(self, run: Results, name: str, chosen: Sequence[int] | None, table: str) -> str:
        narrowing = "" if chosen is None else f"where point in ({_numbers(chosen)})"
        own, of_points = (sql_names(run.column_names(each)) for each in (table, "points"))
        typed = ", ".join(map(partial(self._column, table), own, run.schema(table)))
        source = f"(select {typed} from {self._source(run, table)} own({_listed(own)}) {narrowing})"
        if table == "points":
            return f"select {literal(name)} as run, * from {source}"
        stored = run.column_names("points")
        keys, taken = run.parameter_columns(table, stored), {each.lower() for each in own}
        joined = "".join(
            f", p.{identifier(spelt)}"
            for key, spelt in zip(stored, of_points, strict=True)
            if key in keys and spelt.lower() not in taken
        )
        return (
            f"select {literal(name)} as run, t.*{joined} from {source} t "
            f"left join {self._source(run, 'points')} p({_listed(of_points)}) using (point)"
        )

    def _column(self, table: str, name: str, field: pa.Field) -> str:
        """Return the SQL for a column, with its categories' order and in the first run's unit."""
        column, unit = identifier(name), _unit_of(field)
        if names := ordered_names(field):
            return f"{column}::enum({', '.join(map(literal, names))}) as {column}"
        if not unit or (first := self.units.setdefault((table, name), unit)) == unit:
            return column
        is_plain = pa.types.is_duration(field.type) or is_number(field.type)
        if first.base != unit.base or not is_plain or field.type == EXACT:
            raise InputError(
                f"{name} is in {first.name} in one run, and in {unit.name} in another. "
                "Query them one at a time."
            )
        return "{0} * {1!r}::double + {2!r}::double as {0}".format(column, *unit.factors_to(first))

    def _source(self, run: Results, table: str) -> str:
        files = run.files(table)
        # DuckDB would need an extension for a URL, and reads these signs as wildcards.
        if run.location.is_local and not set("*?[") & set(run.location.path):
            return f"read_parquet([{', '.join(map(literal, files))}], hive_partitioning = false)"
        name = f"source_{id(run)}_{table}"
        self._connection.register(name, run[table])
        return identifier(name)


def _unit_of(field: pa.Field) -> Unit | None:
    """Return the unit of the numbers that SQL sees in a column, if they have one."""
    notes = notes_of(field)
    if pa.types.is_duration(field.type):
        name, scale = _DURATIONS[field.type.unit]
        return Unit(name, "nanoseconds", scale)
    if notes.dtype.startswith("period"):
        return Unit(name := f"{notes.dtype} since 1970", name)
    return notes.unit


def distinct_names(runs: Sequence[Results]) -> list[str]:
    """Return the runs' names, or their paths if two names are alike. Repeats are numbered."""
    names = [run.name for run in runs]
    if len(set(names)) < len(names):
        names = [run.path for run in runs]
    if len(set(names)) == len(names):
        return names
    return [n if names.index(n) == i else f"{n} ({i + 1})" for i, n in enumerate(names)]


def sql_names(names: Sequence[str]) -> list[str]:
    """Return column names that SQL can tell apart.

    SQL takes T and t for one name. Such columns become T_1 and t_2, so that neither is taken for
    the other.
    """
    folded = [name.lower() for name in names]
    return [
        name if folded.count(own) == 1 else f"{name}_{folded[: place + 1].count(own)}"
        for place, (name, own) in enumerate(zip(names, folded, strict=True))
    ]


def identifier(name: str) -> str:
    """Quote a name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Quote text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(identifier, names))


def _numbers(points: Sequence[int]) -> str:
    return ", ".join(str(int(point)) for point in points) or "null"


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise InputError(
            f"{str(error).strip()}\n`triptych query RUN` lists the tables and their columns, "
            "and `triptych verify RUN` checks the files."
        ) from None
