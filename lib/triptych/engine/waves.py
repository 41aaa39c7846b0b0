"""Chooses a run's points a wave at a time. A plain sweep is one wave."""

from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.parquet as pq

from ..jobspec.points import Point
from ..rows.output import pieces_of
from ..runs.manifest import Manifest
from ..runs.parquet import POINT, Piece
from .outcomes import PointResult

Schemas = Mapping[str, pa.Schema]


class Waves:
    """The source of a run's points. This base class gives them all as one wave.

    Each wave may depend on the results of those before it, and on nothing else. So the points do
    not depend on the workers, and resuming is replaying.
    """

    def __init__(self, points: list[Point]) -> None:
        self._points = points
        self.tables: dict[str, pa.Table] = {}
        """Further tables for the run folder."""
        self.findings: Manifest = {}
        """Further fields for the manifest."""

    def waves(self) -> Iterator[list[Point]]:
        """Yield each wave's points. Their results go to `take` before the next wave is drawn."""
        yield self._points

    def take(
        self, points: list[Point], results: list[PointResult], schemas: Schemas
    ) -> Iterator[tuple[Point, PointResult]]:
        """Take in the last wave's results, and yield the points that fail for want of a figure."""
        return iter(())


def table_of(name: str, schema: pa.Schema, point: Point, result: PointResult) -> pa.Table:
    """Return one point's rows of a table as an Arrow table, with the column `point` first."""
    pieces = pieces_of(name, schema, [(point.index, result.output)])
    read = [pq.read_table(pa.BufferReader(p.data)) if isinstance(p, Piece) else p for p in pieces]
    return pa.concat_tables([schema.insert(0, POINT).empty_table(), *read])
