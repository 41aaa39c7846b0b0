"""Computes the one number that a search or a precision goal takes from a point."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow as pa

from ..base.errors import InputError, excerpt, suggest
from ..definitions.key_types import plain
from ..engine.outcomes import PointResult
from ..engine.waves import Schemas, table_of
from ..jobspec.points import Point
from ..runs import curves
from ..runs.column_types import EXACT, is_number
from ..runs.database import identifier, literal, sql_names
from ..runs.duckdb_connection import connect
from ..runs.file_names import LOGGED
from ..runs.parquet import POINT


class Objective:
    """A goal's expression, either TABLE.COLUMN or SQL, which gives one number for each point."""

    def __init__(self, key: str, text: str, tables: Mapping[str, Any]) -> None:
        """Parse a goal's text. `key` names the config key that gave it, for messages."""
        self.key, self.text = key, text
        self._connection = connect(may_read_files=False, threads=1)  # so that sums repeat exactly
        self.table, self.column = "", ""
        if re.match(r"(?i)\s*\(?\s*(select|from|with)\b", text):
            return
        self.table, _, self.column = text.partition(".")
        if not re.fullmatch(r"\w+\.[^()]+", text):
            raise InputError(
                f"{key}={excerpt(text)} must be TABLE.COLUMN, like "
                f"{next(iter(tables))}.{text if text.isidentifier() else 'loss'}, or SQL like "
                f"'select max(loss) from {next(iter(tables))}'."
            )
        if self.table not in tables:
            hint = suggest(self.table, tables)
            raise InputError(f"{key}: the job has no table {self.table}. {hint}")

    @property
    def _sql(self) -> str:
        if not self.table:
            return self.text
        return f"select avg({identifier(self.column)}::double) from {identifier(self.table)}"

    def check(self, schemas: Schemas, parameters: dict[str, Any]) -> None:
        """Raise InputError unless the goal fits the tables' columns and one point's parameters."""
        logged = schemas[LOGGED].names if LOGGED in schemas else []
        if self.table and self.column in logged and self.column not in schemas[self.table].names:
            self.table = LOGGED
        if self.table and self.column not in (names := schemas[self.table].names):
            hint = suggest(self.column, [*names, *logged])
            raise InputError(f"{self.key}: {self.table} has no column {self.column}. {hint}")
        empty = {name: schema.insert(0, POINT).empty_table() for name, schema in schemas.items()}
        try:
            if not (self.table and schemas[self.table].field(self.column).type == EXACT):
                self._rows(empty, parameters, "describe ")
        except ValueError as error:
            raise InputError(f"{self.key}: {error}") from None

    def of(self, point: Point, result: PointResult, schemas: Schemas) -> float:
        """Return the goal's value for a point. Raise ValueError if the point has none."""
        used = (name for name in schemas if name in self._sql.lower())
        tables = {name: table_of(name, schemas[name], point, result) for name in used}
        if self.table and (end := self._end(tables[self.table], point)) is not None:
            return end
        rows = self._rows(tables, point.parameters)
        value = rows[0][0] if len(rows) == 1 and len(rows[0]) == 1 else rows
        if not isinstance(value, int | float | Decimal) or math.isnan(value):
            raise ValueError(f"it must give one number, and gave {excerpt(value)}")
        return float(value)

    def _end(self, table: pa.Table, point: Point) -> float | None:
        """Return the last value of the column's curve.

        Return None if the column is not numeric, or if the rows only repeat one measurement.
        """
        column, is_function = self.column, point.loaded.is_function
        if not is_number(kind := table.field(column).type):
            return None

        def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
            yield from table.select(columns).to_batches()

        layout = curves.layout_of(batches, table.schema, is_function)
        layout = layout if is_function else replace(layout, labels=())
        if not (layout.step or layout.labels or kind == EXACT):
            return None
        ends = curves.ends(batches, layout, column)
        if len(ends) > 1:
            label, (_, (value, *_)) = layout.labels[0], next(iter(ends))
            figure = f"arg_max({column}, {layout.step})" if layout.step else f"avg({column})"
            sql = f"select {figure} from {self.table} where {label} = {literal(str(value))}"
            raise ValueError(f"{column} differs by {label}. Choose with SQL, like: {sql}")
        if not ends or math.isnan(value := next(iter(ends.values())).value):
            raise ValueError(f"its last {column} is no finite number")
        return float(value)

    def _rows(
        self, tables: dict[str, pa.Table], given: dict[str, Any], verb: str = ""
    ) -> list[Any]:
        """Run the goal's SQL and return its rows. Raise ValueError if it fails.

        The tables have the point's parameters joined, as in `triptych query`.
        """
        names = sql_names([name.replace(".", "_") for name in given])
        values = dict(zip(names, map(plain, given.values()), strict=True))
        try:
            self._connection.register("points", pa.Table.from_pylist([values]))
            for name, table in tables.items():
                table = table.rename_columns(sql_names(table.column_names))
                joined = [k for k in values if k not in table.column_names and k in self._sql]
                for key in joined:
                    table = table.append_column(key, pa.repeat(values[key], len(table)))
                self._connection.register(name, table)
            return list(self._connection.execute(verb + self._sql).fetchall())
        except (duckdb.Error, pa.ArrowException) as error:
            raise ValueError(" ".join(str(error).split("LINE")[0].split())) from None
