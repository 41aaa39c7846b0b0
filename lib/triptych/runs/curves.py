"""Finds what tells a point's rows apart, and the one figure that stands for them.

Rows that differ by a step are a curve, which its end stands for. Rows that differ by a label, such
as train and test, are kept apart. Only rows that repeat one measurement are averaged.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .column_types import as_floats

Batches = Callable[[list[str]], Iterator[pa.RecordBatch]]
"""Reads some columns of a table, in its order."""
_STEP = re.compile(
    r"(\w+_)?(epoch|step|iter|iteration|round|generation|episode|timestep|tick|day|year)s?|t|time",
    re.I,
)
_REPEAT = re.compile(
    r"(\w+_)?(fold|trial|rep|repeat|repetition|replica|replicate|sample|draw|seed|chain|walker|id"
    r"|particle|game|index|idx)|i|j",
    re.I,
)
_SAMPLED_ROWS, _FEW_LABELS = 20_000, 8


@dataclass(frozen=True)
class Layout:
    """The columns that tell a point's rows apart in a table: a step, labels and repeats."""

    has_many_rows: bool = False
    step: str | None = None
    is_falling: bool = False
    labels: tuple[str, ...] = ()
    repeats: tuple[str, ...] = ()
    """Columns that only number repeats, such as the folds of a cross-validation."""

    @property
    def has_an_end(self) -> bool:
        """Return whether the last row is an outcome, as at the last epoch but not the last rate."""
        return not self.has_many_rows or bool(_STEP.fullmatch(self.step or ""))

    @property
    def coordinates(self) -> tuple[str, ...]:
        """Return the names of the step, the labels and the repeats, in that order."""
        return (*filter(None, [self.step]), *self.labels, *self.repeats)


class End(NamedTuple):
    """The figure that stands for a point's rows: a curve's last value and step, or a mean."""

    value: float
    """The figure, which is NaN if there is no finite one."""
    step: Any = None
    left_out: int = 0
    """How many of the rows that were averaged had no finite value."""


def names_a_coordinate(name: str) -> bool:
    """Return whether a column's name says that it counts steps or repeats."""
    return bool(_STEP.fullmatch(name) or _REPEAT.fullmatch(name))


def layout_of(batches: Batches, schema: pa.Schema, is_inferred: bool) -> Layout:
    """Infer a table's layout from its first rows.

    In a table with a declared schema, only a column that is named like a step is taken for one.
    """
    if not _has_many_rows(batches):
        return Layout()
    texts = [f.name for f in schema if _is_text(f.type) or pa.types.is_temporal(f.type)]
    numbers = [f.name for f in schema if f.name != "point" and _is_plain_number(f.type)]
    names = ["point", *texts, *numbers]
    sample = _Sample(batches(names))
    varying = [name for name in names[1:] if sample.varies(name)]
    counters = [name for name in varying if name in numbers and sample.is_a_counter(name)]
    repeats = [n for n in varying if _REPEAT.fullmatch(n) and (n in numbers or n != "index")]
    named = [n for n in counters if _STEP.fullmatch(n) and n not in repeats]
    steps = sorted(named, key=lambda name: (not sample.is_ordered(name), name in ("t", "time")))[:1]
    labels = [n for n in varying if n in texts and n not in repeats and steps and sample.recurs(n)]
    others = [n for n in varying if n in texts or n in counters if n not in named]
    for name in (name for name in others if name not in (*labels, *repeats)):
        if sample.is_told_apart_by([*named, *labels, *repeats]):
            break
        is_a_label = name in texts and (steps or sample.is_shared(name))
        if is_a_label or (name in numbers and is_inferred):
            labels.append(name)
        elif name in numbers:
            repeats.append(name)
    if not steps and (ordered := [name for name in labels if not sample.is_text(name)]):
        steps = [max(ordered, key=sample.distinct)]
        labels.remove(steps[0])
    step = steps[0] if steps else None
    return Layout(True, step, bool(step and sample.falls(step)), tuple(labels), tuple(repeats))


def ends(batches: Batches, layout: Layout, column: str) -> dict[tuple[int, tuple[Any, ...]], End]:
    """Return the figure that stands for a column's rows, by point and labels.

    A curve ends at the last step where the column has a value.
    """
    if not layout.step and not layout.labels:
        return {(point, ()): end for point, end in _means(batches, column).items()}
    labels = "".join(f", l{n}" for n in range(len(layout.labels)))
    repeats = "".join(f", r{n}" for n in range(len(layout.repeats)))
    last = f"{'min' if layout.is_falling else 'max'}(s) over (partition by p{labels}{repeats})"
    # One value that is not finite spoils the end of a curve, while a plain mean leaves it out.
    mean = "favg(v)" if layout.step else "favg(v) filter (isfinite(v))"
    rows = _query(
        batches,
        layout,
        column,
        f"select p, {mean}, max(s), count_if(not isfinite(v)){labels} "
        f"from (from t qualify s = {last}) group by all order by p, min(n)",
    )
    return {
        (point, tuple(own)): End(_finite(value), step if layout.step else None, int(bad))
        for point, value, step, bad, *own in rows
    }


def along(
    batches: Batches, layout: Layout, column: str, settings: dict[int, int], most: int
) -> list[tuple[Any, ...]]:
    """Return each curve's mean over the points of a setting, at about `most` of its steps.

    A row has the setting's number, the step, the mean, its deviation, the number of points in it,
    and the labels. `settings` gives the number of each point's setting.
    """
    labels = "".join(f", l{n}" for n in range(len(layout.labels)))
    finite = "from t join settings using (p) where isfinite(v)"
    own = f"select g, p, s, favg(v) v{labels} {finite} group by all"
    means = f"select g, s, favg(v), stddev(v), count(*){labels} from ({own}) group by all"
    count, place = (f"over (partition by g{labels}{order})" for order in ("", " order by s"))
    spaced = f"(row_number() {place} - 1) % (1 + count(*) {count} // {most}) = 0"
    sql = f"from ({means}) qualify {spaced} or s = max(s) {count} order by g{labels}, s"
    return _query(batches, layout, column, sql, settings)


class _Sample:
    """A table's first rows, point by point."""

    def __init__(self, batches: Iterator[pa.RecordBatch]) -> None:
        rows, taken = [], 0
        for batch in batches:
            rows.append(batch.slice(0, _SAMPLED_ROWS - taken))
            if (taken := taken + len(rows[-1])) >= _SAMPLED_ROWS:
                break
        table = pa.Table.from_batches(rows)
        self._types = dict(zip(table.column_names, table.schema.types, strict=True))
        self._columns: dict[str, list[Any]] = table.to_pydict()
        numbers = [name for name, kind in self._types.items() if _is_plain_number(kind)]
        # A curve over uneven values, such as sizes or temperatures, has them first, and then more.
        self._first_number = numbers[1] if len(numbers) > 2 and len(table) > 2 else None
        points = self._columns["point"]
        starts = [0, *(n for n in range(1, len(points)) if points[n] != points[n - 1]), len(points)]
        self._spans = list(pairwise(starts))

    def _by_point(self, name: str) -> list[list[Any]]:
        own = (self._columns[name][start:end] for start, end in self._spans)
        return [[value for value in values if value is not None] for values in own]

    def is_text(self, name: str) -> bool:
        return _is_text(self._types[name])

    def distinct(self, name: str) -> int:
        return len(set(self._columns[name]))

    def varies(self, name: str) -> bool:
        return any(len(set(values)) > 1 for values in self._by_point(name))

    def is_ordered(self, name: str) -> bool:
        return all(_is_sorted(values) for values in self._by_point(name))

    def falls(self, name: str) -> bool:
        longest = max(self._by_point(name), key=len)
        return (
            bool(next(a > b for a, b in pairwise(longest) if a != b))
            if len(set(longest)) > 1
            else False
        )

    def is_shared(self, name: str) -> bool:
        """Return whether the points go through the same values in order, as far as each gets."""
        longest = max(own := self._by_point(name), key=len)
        return all(values == longest[: len(values)] for values in own)

    def is_a_counter(self, name: str) -> bool:
        """Return whether the job seems to have set a column's values, and not measured them."""
        firsts = [list(dict.fromkeys(values)) for values in self._by_point(name)]
        if not all(map(_is_sorted, firsts)):
            return False
        if _STEP.fullmatch(name):
            return self.is_ordered(name) or pa.types.is_integer(self._types[name])
        is_first = name == self._first_number or pa.types.is_integer(self._types[name])
        return all(_is_even(values) for values in firsts) or (is_first and self.is_shared(name))

    def recurs(self, name: str) -> bool:
        """Return whether a few labels take turns in a column, as train and test do."""
        changes = max(sum(a != b for a, b in pairwise(each)) for each in self._by_point(name))
        return self.distinct(name) <= min(_FEW_LABELS, changes) and self.is_shared(name)

    def is_told_apart_by(self, names: list[str]) -> bool:
        rows = list(zip(*(self._columns[name] for name in ("point", *names)), strict=True))
        return len(set(rows)) == len(rows)


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_dictionary(kind))


def _is_plain_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _is_sorted(values: list[Any]) -> bool:
    return values in (sorted(values), sorted(values, reverse=True))


def _is_even(values: list[Any]) -> bool:
    gaps = [b - a for a, b in pairwise(values)]
    is_whole = all(isinstance(value, int) for value in values)
    return (is_whole or len(gaps) > 1) and all(math.isclose(gap, gaps[0]) for gap in gaps)


def _has_many_rows(batches: Batches) -> bool:
    last = -1
    for batch in (batch for batch in batches(["point"]) if len(batch)):
        points = batch["point"].to_numpy()
        if points[0] == last or (points[1:] == points[:-1]).any():
            return True
        last = points[-1]
    return False


def _means(batches: Batches, column: str) -> dict[int, End]:
    totals: dict[int, tuple[float, int, int]] = {}
    for batch in (batch for batch in batches(["point", column]) if len(batch)):
        points, values = batch["point"].to_numpy(), as_floats(batch[column])
        starts = np.flatnonzero(np.diff(points, prepend=-1))
        finite = np.isfinite(values)
        parts = np.where(finite, values, 0), finite.astype(int), (~finite).astype(int)
        sums = (np.add.reduceat(part, starts).tolist() for part in parts)
        for point, *own in zip(points[starts].tolist(), *sums, strict=True):
            total, count, bad = totals.get(point, (0.0, 0, 0))
            totals[point] = total + own[0], count + own[1], bad + own[2]
    return {
        p: End(total / n if n else math.nan, None, bad) for p, (total, n, bad) in totals.items()
    }


def _decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _finite(value: float | None) -> float:
    return value if value is not None and math.isfinite(value) else math.nan


def _query(
    batches: Batches, layout: Layout, column: str, sql: str, settings: dict[int, int] | None = None
) -> list[tuple[Any, ...]]:
    """Run SQL over the rows where a column has a value, and return its result.

    Their table `t` has the point p, row number n, step s, value v, labels l0… and repeats r0….
    """
    from .duckdb_connection import connect

    names = {"p": "point", "s": layout.step or "point"}
    names |= {f"l{n}": name for n, name in enumerate(layout.labels)}
    names |= {f"r{n}": name for n, name in enumerate(layout.repeats)}

    def renamed() -> Iterator[pa.RecordBatch]:
        seen = 0
        for batch in batches(list(dict.fromkeys([*names.values(), column]))):
            own = {alias: _decoded(batch[name]) for alias, name in names.items()}
            own |= {"n": np.arange(seen, seen := seen + len(batch)), "v": as_floats(batch[column])}
            yield pa.record_batch(own).filter(batch[column].is_valid())

    if (first := next(rows := renamed(), None)) is None:
        return []
    with connect(may_read_files=False, threads=1) as connection:  # so that sums repeat exactly
        stream = pa.RecordBatchReader.from_batches(first.schema, chain([first], rows))
        # A stream can be read once, and DuckDB may scan a table twice for a window.
        connection.register("stream", stream)
        connection.execute("create temporary table t as from stream")
        if settings:
            connection.register("settings", pa.table({"p": [*settings], "g": [*settings.values()]}))
        return list(connection.sql(sql).fetchall())
