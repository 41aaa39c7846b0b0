"""How a job's results are summarised and drawn. A job with no view of its own gets this one."""

import io
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from ..base.errors import InputError
from ..runs import query_output
from ..runs.column_notes import with_unit
from ..runs.column_types import EXACT
from ..runs.file_names import LOGGED
from ..runs.ranking import ranked
from ..runs.results import Results, unfinished_points
from .blocks import Answer, Block, Note, Table, counted
from .commands import Choice, Command, Flag
from .plots import against_keys, curves_of, importance_of
from .previews import first_rows
from .statistics import estimate, from_moments
from .summaries import MOST_RESULTS, TableSummary, lower_is_better

if TYPE_CHECKING:
    from ..runs.database import Database

Row = dict[str, Any]


@dataclass(frozen=True)
class Check:
    """The outcome of checking one point: whether it holds, and the verdict in words."""

    point: int
    holds: bool
    verdict: str


class View:
    """Summarises, draws, checks and exports the points of one job in one run."""

    about = ""
    """A sentence on what the job is, to open its part of a report."""
    columns: Mapping[str, str] = MappingProxyType({})
    """What the columns of its tables mean."""
    headings: Mapping[str, str] = MappingProxyType({})
    """The reader's words for a column, where they are not its name."""
    goals: Mapping[str, str] = MappingProxyType({})
    """The key results by which one run can be better than another, each with "min" or "max"."""
    flags: tuple[Flag, ...] = ()
    commands: tuple[Command, ...] = ()

    def __init__(self, run: Results, job: str, points: list[int]) -> None:
        self.run = run
        self.job = job
        self.points = points

    @cached_property
    def data(self) -> "Database":
        """Return a database for SQL on the run's tables, limited to this view's points."""
        from ..runs.database import Database

        is_whole = len(self.points) == len(self.run.parameters)
        return Database([self.run], [None if is_whole else self.points])

    def summary(self, top: int) -> Iterator[Block]:
        """Yield the answer and the key results, with at most `top` rows a table."""
        for table, summary in self._summaries.items():
            rows, count = first_rows(self.run, table, self.points, top)
            is_ranked = not self.run.manifest.get("search")  # a search ranks its own trials
            answers = list(summary.answers()) if is_ranked else []
            size = f"{table} has {counted(count, 'row')}."
            if self.run.is_unfinished:
                texts = [each.text for each in answers if isinstance(each, Answer)]
                answers = [Answer(f"So far, {text[0].lower()}{text[1:]}") for text in texts]
            yield from answers or [Answer(size) if is_ranked else Note(size)]
            yield from summary.means(top) if is_ranked else ()
            yield Table(table, self.labelled(rows), count)

    def details(self, choice: Choice) -> Iterator[Block]:
        """Return the blocks that `triptych show` prints. By default, a longer summary."""
        return self.summary(max(choice.top, 50))

    def charts(self) -> Iterator[Block]:
        """Yield what the report adds: by default the curves, and each result against each key."""
        pairs = [(own, column) for own in self._summaries.values() for column in own.columns]
        is_a_search = bool(self.run.manifest.get("search"))
        for summary, column in pairs[:MOST_RESULTS]:
            prefix = f"{summary.table}." if len(self._summaries) > 1 else ""
            yield from curves_of(summary, column, prefix)
            yield from () if is_a_search else against_keys(summary, column, prefix)
        for summary in self._summaries.values():
            yield from importance_of(summary, summary.main_column) if summary.main_column else ()
        if left_out := [column for _, column in pairs[MOST_RESULTS:]]:
            yield Note(f"Not drawn: {', '.join(left_out)}. `triptych query` gives them.")

    def key_results(self) -> dict[int, Row]:
        """Return a few figures for each point, for `triptych compare`."""
        from ..runs.database import identifier, sql_names

        found: dict[int, Row] = {point: {} for point in self.points}
        for table, summary in self._summaries.items():
            schema = self.run.schema(table)
            in_sql = dict(zip(schema.names, sql_names(schema.names), strict=True))
            for column in summary.columns:
                if (
                    summary.layout.step
                    or summary.layout.labels
                    or schema.field(column).type == EXACT
                ):
                    for (point, labels), end in summary.ends(column).items():
                        name = f"{table}.{summary.name_of(column)} {summary.labels_of(labels)}"
                        found.get(point, {})[name.strip()] = estimate([end.value])
                    continue
                value = f"{identifier(in_sql[column])}::double"
                means = self.means(value, f"{identifier(table)} where isfinite({value})")
                for point, mean in means.items():
                    found[point][with_unit(f"{table}.{in_sql[column]}", schema.field(column))] = (
                        mean
                    )
        return found

    def goal_of(self, figure: str) -> str | None:
        """Return "min" or "max" for a key result, or None if neither way is known to be better."""
        if type(self).key_results is not View.key_results or figure in self.goals:
            return self.goals.get(figure)
        for way, text in (self.run.manifest.get("search") or {}).get("goals", {}).values():
            if text.partition(".")[2] == figure.partition(".")[2].partition(" ")[0]:
                return str(way[:3])
        return {True: "min", False: "max", None: None}[lower_is_better(figure.partition(".")[2])]

    def entrants(self, point: int) -> dict[str, Row]:
        """Return a few figures for each team or player of a point, for `triptych compare`."""
        return {}

    def points_best_first(self) -> list[int]:
        """Return the view's points, with the best setting's first where that is known."""
        for summary in self._summaries.values() if type(self) is View else ():
            if column := summary.main_column:
                is_lowest = self.goal_of(f"{summary.table}.{column}") != "max"
                order = (
                    p for each in ranked(summary.repeats(column), is_lowest) for p in each.points
                )
                own = sorted(order, key=self.run.set_aside.__contains__)
                return list(dict.fromkeys([*own, *self.points]))
        return self.points

    def verify(self) -> Iterator[Check]:
        """Return the job's checks beyond the files' checksums. By default there are none."""
        return iter(())

    def export(self, choice: Choice) -> bytes:
        """Return the file that `triptych export` writes. By default, raise InputError."""
        raise InputError(
            f"job {self.job} has no export of its own. "
            "`triptych query RUN SQL --csv` writes any table."
        )

    def warn(self, text: str) -> None:
        """Print a warning on stderr, since `export` may be writing its file to stdout."""
        print(f"Warning: {text}", file=sys.stderr)

    def as_file(self, sql: str, suffix: str) -> bytes:
        """Return a query's rows as `.parquet` or `.json`, or else as CSV, for `export`."""
        file = io.BytesIO()
        query_output.write(self.data.batches(sql), file, suffix)
        return file.getvalue()

    def means(self, value: str, source: str) -> dict[int, Any]:
        """Return, for each point, the mean of a SQL expression with its interval."""
        sql = f"select point, avg({value}) m, stddev({value}) s, count({value}) n from {source}"
        rows = self.data.rows(f"{sql} group by point")
        return {row["point"]: from_moments(row["m"], row["s"], row["n"]) for row in rows}

    def parameters(self, point: int) -> dict[str, Any]:
        """Return a point's parameters by their full keys, such as `job.n`."""
        return self.run.parameters[point]

    def label(self, point: int) -> str:
        """Return the text that tells a point from the others of its job."""
        return self.run.label(point)

    def labelled(self, rows: list[Row]) -> list[Row]:
        """Put what each row's point stands for after its number."""
        if len(self.points) == 1:
            return [{k: v for k, v in row.items() if k != "point"} for row in rows]
        return [{"point": r["point"], "parameters": self.label(r["point"]), **r} for r in rows]

    def only_point(self) -> int:
        """Return the view's one point. If it has several, raise InputError to ask for one."""
        if len(self.points) > 1:
            raise InputError(
                f"the run has {len(self.points):,} {self.job} points. Choose one with --point, "
                f"like --point {self.points[0]} ({self.label(self.points[0])})."
            )
        return self.points[0]

    @cached_property
    def _summaries(self) -> dict[str, TableSummary]:
        """Return a summary of each of the job's tables.

        A view of a whole job counts its failed points too, as seeds that are missing.
        """
        every = [p for p, own in enumerate(self.run.parameters) if own["job"] == self.job]
        failed = {row["point"] for row in unfinished_points(self.run)}
        is_whole = set(every) - failed <= set(self.points)
        points = every if is_whole else self.points
        if self.run.is_unfinished:
            waiting = {r["point"] for r in unfinished_points(self.run) if r["state"] == "waiting"}
            points = [point for point in self.points if point not in waiting] or self.points
        tables = self.run.manifest["jobs"][self.job]["tables"]
        filled = [table for table in tables if self.run.manifest["tables"][table]["rows"]]
        shown = filled if LOGGED in filled or self.run.is_unfinished else tables
        return {table: TableSummary(self.run, table, points) for table in shown}
