"""Tracebacks, and what tasks printed."""

from collections.abc import Iterator

from ..runs.results import Results
from ..views.blocks import Block, Note, Verbatim, counted


def of_points(run: Results, point: int | None, most: int) -> Iterator[Block]:
    """At most so many tracebacks, and as many logs. A failed point's logs come first."""
    from pyarrow.dataset import field, scalar

    if "log" not in run.column_names("tasks"):
        return
    chosen = scalar(True) if point is None else field("point") == point
    wanted = chosen & (field("state") == "failed")
    failed = run["points"].to_table(["point", "error", "traceback"], filter=wanted)
    for row in failed.slice(0, most).to_pylist():
        yield Note(f"Point {row['point']} ({run.label(row['point'])}) failed: {row['error']}")
        yield from [Verbatim(row["traceback"].rstrip())] if row["traceback"] else []
    logged = chosen & field("log").is_valid()
    is_failed = field("point").isin(failed["point"].combine_chunks())
    shown = 0
    for part in (logged & is_failed, logged & ~is_failed):
        for row in run["tasks"].head(most - shown, filter=part).to_pylist():
            shown += 1
            yield Note(f"{row['function']}, of point {row['point']}, printed:")
            yield Verbatim(row["log"].rstrip())
    left_out = max(0, len(failed) - most), run["tasks"].count_rows(filter=logged) - shown
    if any(left_out):
        yield Note(
            f"Left out: {counted(left_out[0], 'traceback')} and {counted(left_out[1], 'log')}. "
            "They are in the columns points.traceback and tasks.log."
        )


def printing_points(run: Results) -> int:
    from pyarrow.dataset import field

    if "log" not in run.column_names("tasks"):
        return 0
    return len(run["tasks"].to_table(["point"], filter=field("log").is_valid())["point"].unique())
