"""Compares the parameters and results of several runs."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..base.errors import InputError, TriptychError
from ..base.text import as_brief_text, as_text
from ..runs.database import Row, distinct_names
from ..runs.differences import differing_tables, in_brief, values_by_key
from ..runs.manifest import effort_keys
from ..runs.results import Results
from ..views.blocks import Answer, Block, Estimate, Note, Table, Verbatim, cell_text, counted
from ..views.statistics import estimate
from ..views.view import View
from . import searches, studies
from .overlaid_charts import overlaid
from .page import Page, Section
from .pooling_checks import made_differently
from .verdicts import Rival, verdicts
from .verify import file_problems, unchecked_in
from .view_loader import Views

_MAX_ROWS = 400
_MOST_NAMED = 4
_OWN_COLUMNS = ("parameter", "point", "result")


def comparison(runs: Sequence[Results], views: Views) -> Page:
    """Return a page that compares several runs or studies, with their shared charts overlaid."""
    sections = [Section("Comparison", list(_unshared_steps(runs)))] if _are_studies(runs) else []
    for step, own in _parts(runs):
        blocks, drawn = _compare(own, views), list(overlaid(own, views))
        if step:
            sections.append(Section(f"Step {step}", [*studies.of_step(step, blocks), *drawn]))
        else:
            sections.append(Section("Comparison", list(blocks)))
            sections += [Section("Charts", drawn)] if drawn else []
    sections.append(Section("Commands", [Verbatim(run.manifest["command"]) for run in runs]))
    shown = [section for section in sections if section.blocks]
    return Page(" against ".join(distinct_names(runs)), counted(len(runs), "run"), shown)


def compare(runs: Sequence[Results], views: Views) -> Iterator[Block]:
    """Yield which run is better, what differs, and their key results. Studies go step by step.

    Raise TriptychError if a run's files have been altered.
    """
    for step, own in _parts(runs):
        yield from studies.of_step(step, _compare(own, views)) if step else _compare(own, views)
    yield from _unshared_steps(runs) if _are_studies(runs) else ()


def _are_studies(runs: Sequence[Results]) -> bool:
    found = [run.name for run in runs if "steps" in run.manifest]
    if 0 < len(found) < len(runs):
        raise InputError(f"{found[0]} is a study. Compare it with studies, or name a step's run.")
    return bool(found)


def _parts(runs: Sequence[Results]) -> Iterator[tuple[str, Sequence[Results]]]:
    """Yield each step that several studies have, with its runs, or else the runs themselves."""
    if not _are_studies(runs):
        yield "", runs
        return
    by_step: dict[str, list[Results]] = {}
    for step, run in (pair for study in runs for pair in studies.runs_of(study)):
        by_step.setdefault(step, []).append(run)
    yield from ((step, own) for step, own in by_step.items() if len(own) > 1)


def _unshared_steps(runs: Sequence[Results]) -> Iterator[Block]:
    every = dict.fromkeys(step["step"] for run in runs for step in run.manifest["steps"])
    for run, name in zip(runs, distinct_names(runs), strict=True):
        if lacking := every.keys() - dict(studies.runs_of(run)).keys():
            yield Answer(f"{name} has no run of {', '.join(sorted(lacking))} to compare.")


def _what_differs(runs: Sequence[Results]) -> str:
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


def _compare(runs: Sequence[Results], views: Views) -> Iterator[Block]:
    names = _column_names(runs)
    for run in runs:
        if problem := next(file_problems(run), None):
            raise TriptychError(f"{run.path} was altered, so it differs: {problem}. Run it again.")
    by_job: dict[str, dict[str, Rival]] = {}
    for run, name in zip(runs, names, strict=True):
        for view in views.of(run):
            by_job.setdefault(view.job, {})[name] = Rival(view, view.key_results())
    # Two functions of different names can still give the same results.
    if len(by_job) > 1 and all(len(run.manifest["jobs"]) == 1 for run in runs):
        together = {name: rival for own in by_job.values() for name, rival in own.items()}
        if all(type(rival.view) is View for rival in together.values()):
            by_job = {" and ".join(by_job): together}
    for rivals in by_job.values():
        yield from verdicts(rivals, _swept(rivals))
    yield Answer(_what_differs(runs))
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
    for job, rivals in by_job.items():
        yield from _entrants(rivals)
        rows = _side_by_side(names, rivals)
        if len(rivals) > 1 and rows and all(_is_alone(row, names) for row in rows):
            yield Answer(f"The runs share no {job} point, so none can be compared with another.")
            if any(run.manifest.get("search") for run in runs):
                continue
        rows.sort(key=lambda row: (_is_alone(row, names), len({str(row[n]) for n in names}) == 1))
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


def _swept(rivals: dict[str, Rival]) -> list[str]:
    """Return the keys that are swept inside any of the runs, by which their points are matched."""
    keys = (
        key
        for view, _ in rivals.values()
        for point in view.run.manifest["config"]["points"]
        for key in point
        if point["job"] == view.job and key not in effort_keys(view.run.manifest, view.job)
    )
    return [key for key in dict.fromkeys(keys) if key not in ("job", "seed", "job.seed")]


def _side_by_side(names: list[str], rivals: dict[str, Rival]) -> list[Row]:
    """Return a row for each setting and key result, with a column for each run."""
    swept = _swept(rivals)
    table: dict[tuple[str, str], Row] = {}
    for name, (view, results) in rivals.items():
        repeats: dict[tuple[str, str], list[Any]] = {}
        for point, figures in results.items():
            values = [view.parameters(point).get(key) for key in swept]
            pairs = zip(swept, values, strict=True)
            label = " ".join(f"{k.removeprefix('job.')}={as_brief_text(v)}" for k, v in pairs)
            for figure, value in figures.items():
                heading = {
                    **({"point": label} if swept else {}),
                    "result": view.headings.get(figure, figure),
                }
                table.setdefault(key := (as_text(values), figure), heading | dict.fromkeys(names))
                repeats.setdefault(key, []).append(value)
        for key, own in repeats.items():
            table[key][name] = _over_seeds(own)
    return [row for row in table.values() if any(row[name] is not None for name in names)]


def _over_seeds(values: list[Any]) -> Any:
    means = [value.mean if isinstance(value, Estimate) else value for value in values]
    if len(values) == 1:
        return values[0]
    if all(isinstance(mean, int | float | None) for mean in means):
        return estimate(means)
    return in_brief(list(dict.fromkeys(map(cell_text, values))))


def _entrants(rivals: dict[str, Rival]) -> Iterator[Block]:
    """Yield a table of the teams or players of several runs, from each one's first point."""
    every = {name: view.entrants(view.points[0]) for name, (view, _) in rivals.items()}
    if len(every := {name: own for name, own in every.items() if own}) < 2:
        return
    view = next(iter(rivals.values())).view
    entrants = list(dict.fromkeys(entrant for own in every.values() for entrant in own))
    shared = [each for each in entrants if all(each in own for own in every.values())]
    figures = dict.fromkeys(name for own in every.values() for row in own.values() for name in row)
    rows = [
        {"name": entrant}
        | {
            f"{view.headings.get(figure, figure)}: {run}": own.get(entrant, {}).get(figure)
            for figure in figures
            for run, own in every.items()
        }
        for entrant in list(dict.fromkeys([*shared, *entrants]))[:_MAX_ROWS]
    ]
    (first, old), *_, (last, new) = every.items()
    main = next(iter(figures))
    changes = {e: abs((new[e].get(main) or 0) - (old[e].get(main) or 0)) for e in shared}
    if any(changes.values()):
        most = max(changes, key=changes.__getitem__)
        yield Answer(
            f"{most} differs most in {view.headings.get(main, main)}: "
            f"{cell_text(old[most][main])} in {first}, and {cell_text(new[most][main])} in {last}."
        )
    has_more = any(len(rival.view.points) > 1 for rival in rivals.values())
    yield Table(
        "Team by team" + (", at each run's first point" if has_more else ""), rows, len(entrants)
    )
