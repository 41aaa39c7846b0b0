"""Tells whether a frame's unnamed index counts the steps of a series, or only numbers samples.

Each point gives its evidence, and the run decides once, so that all its points are treated alike.
"""

import hashlib
import math
from collections import Counter

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..runs.column_notes import Notes, field_with
from ..runs.column_types import as_floats, is_number
from ..runs.curves import names_a_coordinate

STEP = "step"
_SAMPLES, _SERIES = "samples", "series"
_FEWEST_TO_TEST = 5


def with_its_index(table: pa.Table, index: Array) -> pa.Table:
    """Return a frame's table with its index first, if nothing else could tell its rows apart."""
    if len(table) < 2 or not table.num_columns or not _is_even(index) or index[1] < index[0]:
        return table
    if any(names_a_coordinate(f.name) or not is_number(f.type) for f in table.schema):
        return table
    columns = [as_floats(column) for column in table.columns]
    if len(columns) > 1 and any(map(_is_even, columns)):
        return table
    field = field_with(STEP, pa.int64(), Notes(as_index=_evidence(columns, index)))
    return table.add_column(0, field, pa.array(index, pa.int64()))


def counts_steps(evidence: Counter[str]) -> bool:
    """Return whether most points are series, and do not share a first column to run along."""
    has_an_axis = len(evidence) == 1 and next(iter(evidence)) not in (_SAMPLES, _SERIES)
    return 2 * evidence[_SAMPLES] < evidence.total() and not has_an_axis


def _evidence(columns: list[Array], index: Array) -> str:
    """Return `_SAMPLES` or `_SERIES`, or for a series whose first column is sorted, its hash."""
    if len(index) < _FEWEST_TO_TEST:
        return _SAMPLES if index[-1] == len(index) - 1 else _SERIES
    finite = (column[np.isfinite(column)] for column in columns)
    varying = [own for own in finite if len(own) >= _FEWEST_TO_TEST and own.min() < own.max()]
    if not varying or 2 * sum(map(_follows_itself, varying)) < len(varying):
        return _SAMPLES
    gaps = np.diff(columns[0])
    if len(columns) > 1 and ((gaps > 0).all() or (gaps < 0).all()):
        return hashlib.sha256(columns[0].tobytes()).hexdigest()[:16]
    return _SERIES


def _follows_itself(values: Array) -> bool:
    """Return whether each value lies near the last, by von Neumann's ratio.

    The ratio is about 2 for independent samples, and must be two standard errors lower.
    """
    count, scaled = len(values), values / np.abs(values).max()
    ratio = np.square(np.diff(scaled)).sum() / (count * scaled.var())
    return bool(ratio < min(1.2, 2 - 4 * math.sqrt((count - 2) / (count**2 - 1))))


def _is_even(values: Array) -> bool:
    with np.errstate(all="ignore"):
        gaps = np.diff(values.astype(float))
        return bool(gaps[0] != 0 and np.allclose(gaps, gaps[0], rtol=1e-9, atol=0))
