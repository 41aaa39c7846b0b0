"""How a job's results are summarised and drawn. A job with no view of its own gets this one."""

import io
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any

import pyarrow as pa

from ..base.errors import InputError
from ..base.text import as_text
from ..runs import formats
from ..runs.database import Database, Row, identifier, sql_names
from ..runs.results import Results
from . import effects
from .blocks import Answer, Block, Note, Table, counted
from .commands import Choice, Command, Flag
from .statistics import from_moments

_MOST_CHARTED = 8


@dataclass(frozen=True)
class Check:
    point: int
    holds: bool
    verdict: str


class View:
    """The points of one job in one run."""

    about = ""
    """A sentence on what the job is, to open its part of a report."""
    columns: Mapping[str, str] = MappingProxyType({})
    """What the columns of its tables mean."""
    flags: tuple[Flag, ...] = ()
    commands: tuple[Command, ...] = ()

    def __init__(self, run: Results, job: str, points: list[int]) -> None:
        self.run = run
        self.job = job
        self.points = points
        self.data = Database([run], [None if len(points) == len(run.parameters) else points])

    def summary(self, top: int) -> Iterator[Block]:
        """The answer and the key results, with at most `top` rows a table."""
        from pyarrow.dataset import field

        for table in self.run.manifest["jobs"][self.job]["tables"]:
            own = self.run[table].filter(field("point").isin(self.points))
            yield Answer(f"{table} has {counted(count := own.count_rows(), 'row')}.")
            yield from self._by_setting(table, top)
            yield Table(table, self.labelled(formats.rows_of(own.head(top))), count)

    def details(self, choice: Choice) -> Iterator[Block]:
        """For `triptych show`."""
        return self.summary(max(choice.top, 50))

    def charts(self) -> Iterator[Block]:
        """What the report adds to the summary. By default, each result against each swept key."""
        if self.run.manifest.get("search") or len(self.points) == 1:
            return
        tables = self.run.manifest["jobs"][self.job]["tables"]
        results = [(table, column) for table in tables for column in self._numbers_in(table)]
        for table, column in results[:_MOST_CHARTED]:
            name, values = (
                column if len(tables) == 1 else f"{table}.{column}",
                self._values(table, column),
            )
            if self.run.manifest["tables"][table]["rows"] > len(self.run.parameters):
                name = f"mean {name}"
            if self._swept and values:
                means = effects.over_seeds(values, self.run.parameters, self._swept)
                yield from effects.effects(name, means, self._swept)
            elif values:
                pairs = [(self.parameters(point)["seed"], value) for point, value in values.items()]
                yield from effects.scatter(name, "seed", pairs, "each point")
            if (rows := self._not_finite(table, column)) or len(values) < len(self.points):
                points = counted(len(self.points) - len(values), "point")
                yield Note(
                    f"Left out of {name}: {counted(rows, 'row')} with no finite value, "
                    f"and {points} with none."
                )
        if left_out := [column for _, column in results[_MOST_CHARTED:]]:
            yield Note(f"Not drawn: {', '.join(left_out)}. `triptych query` gives them.")

    def key_results(self) -> dict[int, Row]:
        """For `triptych compare`: a few figures for each point."""
        found: dict[int, Row] = {point: {} for point in self.points}
        for table in self.run.manifest["jobs"][self.job]["tables"]:
            for column in self._numbers_in(table):
                value = f"{identifier(column)}::double"
                means = self.means(value, f"{identifier(table)} where isfinite({value})")
                for point, mean in means.items():
                    found[point][f"{table}.{column}"] = mean
        return found

    def verify(self) -> Iterator[Check]:
        """Checks beyond the files' checksums."""
        return iter(())

    def export(self, choice: Choice) -> bytes:
        raise InputError(
            f"job {self.job} has no export of its own. "
            "`triptych query RUN SQL --csv` writes any table."
        )

    def warn(self, text: str) -> None:
        """For `export`, whose own output may be the standard one."""
        print(f"Warning: {text}", file=sys.stderr)

    def as_file(self, sql: str, suffix: str) -> bytes:
        """A query's rows as `.parquet` or `.json`, or else as CSV, for `export`."""
        file = io.BytesIO()
        formats.write(self.data.batches(sql), file, suffix)
        return file.getvalue()

    def means(self, value: str, source: str) -> dict[int, Any]:
        """For each point, the mean of a SQL expression with its interval."""
        sql = f"select point, avg({value}) m, stddev({value}) s, count({value}) n from {source}"
        rows = self.data.rows(f"{sql} group by point")
        return {row["point"]: from_moments(row["m"], row["s"], row["n"]) for row in rows}

    def parameters(self, point: int) -> dict[str, Any]:
        return self.run.parameters[point]

    def label(self, point: int) -> str:
        return self.run.label(point)

    def labelled(self, rows: list[Row]) -> list[Row]:
        """Put what each row's point stands for after its number."""
        if len(self.points) == 1:
            return [{k: v for k, v in row.items() if k != "point"} for row in rows]
        return [{"point": r["point"], "parameters": self.label(r["point"]), **r} for r in rows]

    def only_point(self) -> int:
        if len(self.points) > 1:
            raise InputError(
                f"the run has {len(self.points):,} {self.job} points. Choose one with --point, "
                f"like --point {self.points[0]} ({self.label(self.points[0])})."
            )
        return self.points[0]

    @cached_property
    def _swept(self) -> list[str]:
        return effects.swept_keys([self.parameters(point) for point in self.points])

    def _numbers_in(self, table: str) -> list[str]:
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
        schema = self.run[table].schema
        columns = list(zip(sql_names(schema.names), schema.types, strict=True))[1:]
        names = [name for name, kind in columns if any(is_kind(kind) for is_kind in kinds)]
        # A function that returns its own arguments has not measured them.
        return [name for name in names if name != "seed" and f"job.{name}" not in self._swept]

    def _values(self, table: str, column: str) -> dict[int, float]:
        """By point, the mean of a column's finite values."""
        value = f"{identifier(column)}::double"
        sql = (
            f"select point, favg({value}) as mean from {identifier(table)} where isfinite({value})"
        )
        return {row["point"]: row["mean"] for row in self.data.rows(f"{sql} group by 1 order by 1")}

    def _not_finite(self, table: str, column: str) -> int:
        condition = f"isfinite({identifier(column)}::double) is not true"
        (row,) = self.data.rows(f"select count(*) as n from {identifier(table)} where {condition}")
        return int(row["n"])

    def _by_setting(self, table: str, top: int) -> Iterator[Block]:
        """Where seeds repeat the settings, each result's mean over them."""
        if len({self.parameters(point)["seed"] for point in self.points}) < 2:
            return
        rows: dict[Any, Row] = {}
        for column in (columns := self._numbers_in(table))[:_MOST_CHARTED]:
            means = effects.over_seeds(
                self._values(table, column), self.run.parameters, self._swept
            )
            for setting, mean in means.items():
                keys = dict(
                    zip(map(effects.short, self._swept), map(as_text, setting), strict=True)
                )
                rows.setdefault(setting, keys)[column] = mean
        some = f" of the first {_MOST_CHARTED} results" * (len(columns) > _MOST_CHARTED)
        title = f"Means{some} over seeds (± is a 95% interval)"
        yield Table(title, list(rows.values())[:top], len(rows))
