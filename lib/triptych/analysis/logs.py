"""Shows a run's tracebacks, and what its tasks printed."""

import re
from collections.abc import Iterator
from typing import Any

from ..runs.results import Results
from ..views.blocks import Block, Note, Verbatim, counted

_MOST_NAMED = 12


def of_points(run: Results, point: int | None, most: int) -> Iterator[Block]:
    """Yield the failures and then the logs of one point, or of all; at most `most` of each."""
    yield from failures(run, point, most)
    yield from printed(run, point, most)


def failures(run: Results, point: int | None, most: int) -> Iterator[Block]:
    """Yield each failure once, with its traceback and the points that met it.

    Errors of one kind that were raised at one place are one failure.
    """
    if "traceback" not in run.column_names("points"):
        return
    alike: dict[str, list[dict[str, Any]]] = {}
    for row in _failed(run, point, ["point", "error", "traceback"]).to_pylist():
        places = re.findall(r'(?m)^ *File ".*', row["traceback"] or "")
        kind = row["error"].partition(":")[0]
        alike.setdefault(f"{places}{kind}" if places else row["error"], []).append(row)
    for first, *others in list(alike.values())[:most]:
        yield Note(f"Point {first['point']} ({run.label(first['point'])}) failed: {first['error']}")
        if others:
            named = "; ".join(run.label(row["point"]) for row in others[:_MOST_NAMED])
            more = "; …" if len(others) > _MOST_NAMED else ""
            yield Note(f"{counted(len(others), 'other point')} failed there too: {named}{more}")
        yield from [Verbatim(first["traceback"].rstrip())] if first["traceback"] else []
    if len(alike) > most:
        yield Note(f"{len(alike) - most:,} other failures are in the column points.traceback.")


def printed(run: Results, point: int | None, most: int) -> Iterator[Block]:
    """Yield up to `most` logs of what tasks printed. Those of failed points come first."""
    from pyarrow.dataset import field, scalar

    if "log" not in run.column_names("tasks"):
        return
    chosen = scalar(True) if point is None else field("point") == point
    failed = _failed(run, point, ["point"])
    logged = chosen & field("log").is_valid()
    is_failed = field("point").isin(failed["point"].combine_chunks())
    shown = 0
    for part in (logged & is_failed, logged & ~is_failed):
        for row in run["tasks"].head(most - shown, filter=part).to_pylist():
            shown += 1
            yield Note(f"{row['function']}, of point {row['point']}, printed:")
            yield Verbatim(row["log"].rstrip())
    if left_out := run["tasks"].count_rows(filter=logged) - shown:
        yield Note(f"Left out: {counted(left_out, 'log')}. They are in the column tasks.log.")


def _failed(run: Results, point: int | None, columns: list[str]) -> Any:
    from pyarrow.dataset import field

    wanted = field("state") == "failed"
    wanted = wanted if point is None else wanted & (field("point") == point)
    return run["points"].to_table(columns, filter=wanted)


def printing_points(run: Results) -> int:
    """Return how many points have a task that printed something."""
    from pyarrow.dataset import field

    if "log" not in run.column_names("tasks"):
        return 0
    return len(run["tasks"].to_table(["point"], filter=field("log").is_valid())["point"].unique())
