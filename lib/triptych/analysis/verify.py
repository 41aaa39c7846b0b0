"""`triptych verify`: checks a run's files against their checksums, then runs its jobs' checks."""

from collections.abc import Iterator

from ..base.errors import InputError, TriptychError
from ..base.text import as_text
from ..runs.file_names import METADATA_TABLES
from ..runs.manifest import changed_files, listed_files
from ..runs.results import Results, unfinished_points
from ..runs.states import PointState, RunState
from ..runtime.tracebacks import describe
from ..views.blocks import Answer, Block, Note
from ..views.view import View
from .view_loader import Views


def verify(run: Results, views: Views, point: int | None) -> Iterator[Block]:
    """Yield each check's verdict as it comes. Raise TriptychError at the end unless all hold."""
    problems = list(file_problems(run))
    for step in run.manifest.get("steps", ()):
        yield from verify(run.step(step["step"]), views, None)
    problems += [
        f"point {row['point']} failed"
        for row in unfinished_points(run)
        if row["state"] == PointState.FAILED
    ]
    unchecked, checks = [], 0
    try:
        for view in views.of(run, point):
            if type(view).verify is View.verify and run.manifest["jobs"][view.job].get("checks"):
                cause = views.problem_with(run, view.job) or "its view no longer has any"
                unchecked.append(f"job {view.job} has checks that could not be loaded: {cause}")
            for check in view.verify():
                checks += 1
                mark = "ok" if check.holds else "FAILED"
                label = view.label(check.point)
                yield Note(f"{mark}  point {check.point} ({label}): {check.verdict}")
                problems += [] if check.holds else [f"point {check.point} failed its check"]
    except Exception as error:
        if not problems and isinstance(error, InputError):
            raise
        unchecked.append(f"a check could not finish: {describe(error)}")
    if problems:
        raise TriptychError(
            f"{run.path} does not hold: {'; '.join(problems[:5])}. Run it again, with --force."
        )
    if unchecked:
        raise TriptychError(f"{run.path} matches its checksums, but {'; '.join(unchecked)}.")
    yield from [Note(note)] if (note := unchecked_in(run)) else []
    rest = ", and every check passed" if checks else ". Its jobs make no further check"
    yield Answer(f"{run.path} holds: its files match their checksums{rest}.")


def file_problems(run: Results) -> Iterator[str]:
    """Yield a message for each file that differs from what the run wrote, or was added."""
    for path in changed_files(run.location, run.manifest):
        yield f"{path} is not what the run wrote"
    if unchecked_in(run):
        yield from _problems_in_metadata(run)
    for path in sorted(run.location.files().keys() - listed_files(run.manifest).keys()):
        if path.endswith(".parquet") and path.split("/")[0] in run:
            yield f"{path} is no part of it"


def unchecked_in(run: Results) -> str | None:
    """Return a note on what cannot be checked in a run that lacks checksums, else None."""
    if None not in listed_files(run.manifest).values():
        return None
    return (
        f"{run.name} is an older run. It has no checksum for points and tasks, which are only held "
        "against its manifest, and it cannot show which source files and data it read."
    )


def _problems_in_metadata(run: Results) -> Iterator[str]:
    try:
        tables = {name: run[name].to_table() for name in METADATA_TABLES}
    except (OSError, ValueError):
        yield "points or tasks cannot be read"
        return
    for name, table in tables.items():
        if len(table) != run.manifest["tables"][name]["rows"]:
            yield f"{name} is not what the run wrote"
    for index, (row, own) in enumerate(
        zip(tables["points"].to_pylist(), run.parameters, strict=False)
    ):
        stated = {"point": index, **own}
        stated |= {"state": "done"} if run.manifest["state"] == RunState.COMPLETE else {}
        if any(row.get(k.replace(".", "_")) not in (v, as_text(v)) for k, v in stated.items()):
            yield "points is not what the run wrote"
            return
