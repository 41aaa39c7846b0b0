"""A search for the best config: Optuna's TPE proposes trials a wave at a time.

Each wave is chosen from all the waves before it and from nothing else, so the trials do not depend
on the number of workers. Resuming is replaying: the same proposals find their tasks in the store.
"""

import math
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from ..base.errors import InputError, excerpt, suggest
from ..base.lazy import import_quietly
from ..config.points import Point
from ..config.space import Dimension
from ..config.sweep import Sweep
from ..definitions.keys import keys_of
from ..definitions.kinds import plain
from ..rows.output import pieces_of
from ..runs import curves
from ..runs.cells import EXACT, is_number
from ..runs.database import connect, identifier, literal, sql_names
from ..runs.parquet import POINT, Piece
from ..runs.states import PointState
from .outcomes import PointResult


class Search:
    def __init__(self, sweep: Sweep) -> None:
        optuna = import_quietly("optuna")
        self._sweep, self._goal = sweep, sweep.search
        self._key = "search.minimize" if self._goal.minimize else "search.maximize"
        self._space = {name: _distribution(each) for name, each in sweep.request.space.items()}
        self._asked: list[Any] = []
        self._has_scored = False
        for loaded in sweep.jobs.values():
            loaded.recorder.roots.modules.add("optuna")
        level = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            seed = sweep.request.points[0].get("seed", 0) % 2**32
            # The liar counts a wave's earlier trials as bad ones, which spreads the wave out.
            sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True, multivariate=True)
            direction = self._key.removeprefix("search.")
            self._study = optuna.create_study(direction=direction, sampler=sampler)
        optuna.logging.set_verbosity(level)
        self._connection = connect(may_read_files=False, threads=1)  # so that sums repeat exactly
        self._sql = self._query()
        if all(schema is not None for schema in sweep.tables.values()):
            self._has_scored = True
            self._check_columns(sweep.tables)

    def waves(self) -> Iterator[list[Point]]:
        for first in range(0, self._goal.trials, self._goal.wave):
            count = min(self._goal.wave, self._goal.trials - first)
            with warnings.catch_warnings(action="ignore"):
                self._asked = [self._study.ask(self._space) for _ in range(count)]
            yield [self._sweep.add_trial(self._chosen(trial.params)) for trial in self._asked]

    def score(
        self, points: list[Point], results: list[PointResult], schemas: Mapping[str, pa.Schema]
    ) -> Iterator[tuple[Point, PointResult]]:
        """Gives each trial its objective, and yields those that fail for want of one."""
        if not self._has_scored and any(ended.state is not PointState.FAILED for ended in results):
            self._has_scored = True
            self._check_columns(schemas)
        for trial, point, ended in zip(self._asked, points, results, strict=True):
            if ended.state is not PointState.FAILED:
                try:
                    ended.objective = self._objective(point, ended, schemas)
                except ValueError as error:
                    ended.fail(f"{self._key}: {error}")
                    yield point, ended
            if ended.objective is None:
                # Told as the worst, so that the search leaves a region that fails.
                self._study.tell(trial, math.inf if self._goal.minimize else -math.inf)
            else:
                self._study.tell(trial, ended.objective)

    def _chosen(self, proposed: dict[str, Any]) -> dict[str, Any]:
        space = self._sweep.request.space
        return {name: (space[name].choices or {v: v})[v] for name, v in proposed.items()}

    def _query(self) -> str:
        text, tables = str(self._goal.objective), self._sweep.tables
        if re.match(r"(?i)\s*\(?\s*(select|from|with)\b", text):
            return text
        table, _, column = text.partition(".")
        if not re.fullmatch(r"\w+\.[^()]+", text):
            raise InputError(
                f"{self._key}={excerpt(text)} must be TABLE.COLUMN, like "
                f"{next(iter(tables))}.{text if text.isidentifier() else 'loss'}, or SQL like "
                f"'select max(loss) from {next(iter(tables))}'."
            )
        if table not in tables:
            raise InputError(f"{self._key}: the job has no table {table}. {suggest(table, tables)}")
        return f"select avg({identifier(column)}::double) from {identifier(table)}"

    def _check_columns(self, schemas: Mapping[str, Any]) -> None:
        table, _, column = str(self._goal.objective).partition(".")
        if table in schemas and column not in schemas[table].names:
            names = schemas[table].names
            raise InputError(
                f"{self._key}: {table} has no column {column}. {suggest(column, names)}"
            )
        empty = {name: schema.insert(0, POINT).empty_table() for name, schema in schemas.items()}
        ends = {name: each.ends[0] for name, each in self._sweep.request.space.items()}
        (loaded,) = self._sweep.jobs.values()
        usual = {f"job.{n}": k.default for n, k in keys_of(loaded.job.config).items()}
        try:
            self._rows(
                empty, {"seed": 0} | usual | self._sweep.request.points[0] | ends, "describe "
            )
        except ValueError as error:
            raise InputError(f"{self._key}: {error}") from None

    def _objective(
        self, point: Point, ended: PointResult, schemas: Mapping[str, pa.Schema]
    ) -> float:
        tables = {}
        for name in (name for name in schemas if name in self._sql.lower()):
            pieces = pieces_of(name, schemas[name], [(point.index, ended.output)])
            read = [
                pq.read_table(pa.BufferReader(p.data)) if isinstance(p, Piece) else p
                for p in pieces
            ]
            tables[name] = pa.concat_tables([schemas[name].insert(0, POINT).empty_table(), *read])
        if (end := self._end_of_its_curve(tables)) is not None:
            return end
        rows = self._rows(tables, point.parameters)
        value = rows[0][0] if len(rows) == 1 and len(rows[0]) == 1 else rows
        if not isinstance(value, int | float | Decimal) or math.isnan(value):
            raise ValueError(f"it must give one number, and gave {excerpt(value)}")
        return float(value)

    def _end_of_its_curve(self, tables: dict[str, pa.Table]) -> float | None:
        """None if the objective is SQL, or a mean over rows that repeat one measurement."""
        name, _, column = str(self._goal.objective).partition(".")
        if name not in tables or not is_number((table := tables[name]).field(column).type):
            return None

        def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
            yield from table.select(columns).to_batches()

        (loaded,) = self._sweep.jobs.values()
        layout = curves.layout_of(batches, table.schema, loaded.is_function)
        layout = layout if loaded.is_function else replace(layout, labels=())
        if not (layout.step or layout.labels or table.field(column).type == EXACT):
            return None
        ends = curves.ends(batches, layout, column)
        if len(ends) > 1:
            label, (_, (value, *_)) = layout.labels[0], next(iter(ends))
            rows = f"from {name} where {label} = {literal(str(value))}"
            figure = f"arg_max({column}, {layout.step})" if layout.step else f"avg({column})"
            raise ValueError(
                f"{column} differs by {label}. Choose with SQL, like: select {figure} {rows}"
            )
        if not ends or math.isnan(value := next(iter(ends.values())).value):
            raise ValueError(f"its last {column} is no finite number")
        return float(value)

    def _rows(
        self, tables: dict[str, pa.Table], given: dict[str, Any], verb: str = ""
    ) -> list[Any]:
        """The tables have the point's parameters joined, as in `triptych query`."""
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


def _distribution(dimension: Dimension) -> Any:
    """Choices go by their places, since Optuna takes only plain values."""
    from optuna import distributions

    low, high, is_log = dimension.low, dimension.high, dimension.is_log
    if dimension.choices is not None and dimension.is_ordered:
        return distributions.IntDistribution(0, len(dimension.choices) - 1)
    if dimension.choices is not None:
        return distributions.CategoricalDistribution(range(len(dimension.choices)))
    if dimension.is_whole:
        return distributions.IntDistribution(int(low), int(high), log=is_log)
    return distributions.FloatDistribution(low, high, log=is_log)
