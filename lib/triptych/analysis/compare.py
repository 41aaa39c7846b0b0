"""Compares the parameters and results of several runs."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..base.errors import TriptychError
from ..base.text import as_text
from ..runs.database import Row, distinct_names
from ..runs.differences import differing_tables, in_brief, values_by_key
from ..runs.manifest import effort_keys
from ..runs.results import Results
from ..views.blocks import Answer, Block, Estimate, Note, Table, counted
from . import searches
from .pooling_checks import made_differently
from .verify import file_problems, unchecked_in
from .view_loader import Views

_MAX_ROWS = 400
_MOST_NAMED = 4
_OWN_COLUMNS = ("parameter", "point", "result")


def what_differs(runs: Sequence[Results]) -> str:
    """Return, in words, which parameters differ, or else whether code or inputs do."""
    names = _column_names(runs)
    rows = _differing_parameters(runs, names)
    changes = [
        f"{row['parameter']} ({' against '.join(row[n] or 'none' for n in names)})" for row in rows
    ]
    more = f", and {len(changes) - _MOST_NAMED} more" if len(changes) > _MOST_NAMED else ""
    if changes:
        return f"The runs differ in {', '.join(changes[:_MOST_NAMED])}{more}."
    return " ".join(["The runs have the same parameters.", *made_differently(runs)])


def compare(runs: Sequence[Results], views: Views) -> Iterator[Block]:
    """Yield whether the runs' results are identical, what differs, and their key results.

    Raise TriptychError if a run's files have been altered.
    """
    names = _column_names(runs)
    for run in runs:
        if problem := next(file_problems(run), None):
            raise TriptychError(f"{run.path} was altered, so it differs: {problem}. Run it again.")
    tables = (table for other in runs[1:] for table in differing_tables(runs[0], other))
    if differing := list(dict.fromkeys(tables)):
        where = f"the table{'s' if len(differing) > 1 else ''} {', '.join(differing)}"
        yield Answer(f"The results differ, in {where}.")
    else:
        yield Answer("The results are identical: every result table holds the same rows.")
    for run, name in zip(runs, names, strict=True):
        if (state := run.manifest["state"]) != "complete":
            yield Answer(f"But {name} is {state}: not all its points finished.")
    yield from _each_at_its_best(runs, names, views)
    if rows := _differing_parameters(runs, names):
        yield Table("Parameters that differ", rows)
    else:
        yield Note("The parameters are the same.")
    yield from map(Note, made_differently(runs))
    yield from map(Note, dict.fromkeys(filter(None, map(unchecked_in, runs))))
    by_job: dict[str, dict[str, dict[int, Row]]] = {}
    for run, name in zip(runs, names, strict=True):
        for view in views.of(run):
            by_job.setdefault(view.job, {})[name] = {
                point: {view.headings.get(figure, figure): value for figure, value in own.items()}
                for point, own in view.key_results().items()
            }
    for job, results in by_job.items():
        rows = _side_by_side(job, dict(zip(names, runs, strict=True)), results)
        if len(results) > 1 and rows and all(_is_alone(row, names) for row in rows):
            yield Answer(f"The runs share no {job} point, so none can be compared with another.")
            if any(run.manifest.get("search") for run in runs):
                continue
        rows.sort(key=lambda row: len({str(row[name]) for name in names}) == 1)  # differences first
        values = (value for row in rows[:_MAX_ROWS] for value in row.values())
        has_intervals = any(isinstance(v, Estimate) and v.margin is not None for v in values)
        title = f"{job}: key results" + (" (± is a 95% interval)" if has_intervals else "")
        yield Table(title, rows[:_MAX_ROWS], len(rows))


def _each_at_its_best(runs: Sequence[Results], names: list[str], views: Views) -> Iterator[Block]:
    """Yield each run's answers, if any of the runs is a search.

    A search chooses its own points, so only its best says how it compares.
    """
    if not any(run.manifest.get("search") for run in runs):
        return
    for run, name in zip(runs, names, strict=True):
        if run.manifest.get("search"):
            kind, blocks = "a search", list(searches.summary(run, 1))
        else:
            kind = f"a sweep of {counted(len(run.parameters), 'point')}"
            blocks = [block for view in views.of(run) for block in view.summary(1)]
        said = " ".join(block.text for block in blocks if isinstance(block, Answer))
        yield Answer(f"{name} is {kind}. {said}")


def _is_alone(row: Row, names: list[str]) -> bool:
    return sum(row[name] is not None for name in names) < 2


def _column_names(runs: Sequence[Results]) -> list[str]:
    return [f"{name} (run)" if name in _OWN_COLUMNS else name for name in distinct_names(runs)]


def _values_by_key(run: Results) -> dict[str, list[str]]:
    inputs = run.manifest["inputs"].items()
    return values_by_key(run.manifest) | {f"SHA-256 of {k}": [v[:12]] for k, v in inputs}


def _differing_parameters(runs: Sequence[Results], names: list[str]) -> list[Row]:
    values = [_values_by_key(run) for run in runs]
    rows = []
    for key in dict.fromkeys(key for own in values for key in own):
        lists = [own.get(key, []) for own in values]
        if any(each != lists[0] for each in lists):
            shown = map(in_brief, lists)
            rows.append({"parameter": key, **dict(zip(names, shown, strict=True))})
    return rows


def _side_by_side(
    job: str, runs: dict[str, Results], results: dict[str, dict[int, Row]]
) -> list[Row]:
    """Return a row for each point and key result of a job, with a column for each run.

    Points are matched on the parameters that are swept inside any of the runs.
    """
    swept = dict.fromkeys(
        key
        for run in runs.values()
        for point in run.manifest["config"]["points"]
        for key in point
        if point["job"] == job and key != "job" and key not in effort_keys(run.manifest, job)
    )
    table: dict[tuple[str, str], dict[str, Any]] = {}
    for name, points in results.items():
        for point, figures in points.items():
            own = runs[name].parameters[point]
            label = " ".join(f"{key.removeprefix('job.')}={as_text(own.get(key))}" for key in swept)
            for figure, value in figures.items():
                table.setdefault((label, figure), dict.fromkeys(runs))[name] = value
    return [
        {**({"point": label} if swept else {}), "result": figure, **values}
        for (label, figure), values in table.items()
        if any(value is not None for value in values.values())
    ]
