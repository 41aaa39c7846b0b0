"""Builds a run's summary, and `report.html`: a single file that works offline."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..base.text import as_text
from ..runs.differences import in_brief, place_of, versions_used
from ..runs.file_names import ARTIFACT_FILES, ARTIFACTS, REPORT
from ..runs.results import Results, unfinished_points
from ..runs.states import PointState
from ..views import charts
from ..views.blocks import Answer, Block, Note, Table, Verbatim, counted
from ..views.pages import render
from ..views.view import View
from . import gallery, logs, searches, studies
from .page import Page, Section, kind_of
from .view_loader import Views, headed

_TOP = 1000
_GLANCE = 15
"""A table of results with more rows than this comes after the charts."""
_LOGS, _LIVE = 20, 200


def report(run: Results, views: Views) -> Page:
    """Return the report of a run or a study."""
    manifest = run.manifest
    if "steps" in manifest:
        return _study_report(run, views)
    if run.is_unfinished:
        return _report_so_far(run, views)
    sections = (
        [Section("Caveats", caveats, is_a_caveat=True)]
        if (caveats := [*_warnings(run), *caveats_of(run)])
        else []
    )
    if unfinished := unfinished_points(run):
        warning = Answer(f"{counted(len(unfinished), 'point')} did not finish.")
        blocks = [
            warning,
            *logs.failures(run, None, _LOGS),
            Table("", unfinished[:_TOP], len(unfinished)),
        ]
        sections.append(Section("Unfinished", blocks, is_a_caveat=True))
    own_views = views.of(run)
    if manifest.get("search"):
        sections.append(Section("Search", [*searches.summary(run, 10), *searches.drawn(run)]))
    sections += [_section_of(view) for view in own_views]
    sections += _files_and_logs(run, own_views, None)
    sections += [Section("Config", list(_config(run))), Section("Time", list(_time(run)))]
    facts = (
        f"{counted(len(run.parameters), 'point')} · {manifest['state']} · "
        f"{manifest['created'][:16].replace('T', ' ')} UTC · {manifest['seconds']:.1f} s"
    )
    study = manifest.get("study")
    back = (f"The study {study}", f"../{quote(study)}/{REPORT}") if study else None
    return Page(run.name, facts, sections, back)


def point_report(run: Results, views: Views, point: int) -> Page:
    """Return the page of one point: its state, results, files and log."""
    own_views = views.of(run, point)
    state = next((r["state"] for r in unfinished_points(run) if r["point"] == point), None)
    state = state or (PointState.PRUNED.value if point in run.set_aside else PointState.DONE.value)
    keys = " ".join(f"{key}={as_text(value)}" for key, value in run.parameters[point].items())
    blocks: list[Block] = [Answer(f"The state of point {point} is {state}."), Verbatim(keys)]
    sections = [Section("Point", [*blocks, *_so_far(run), *logs.failures(run, point, 1)])]
    sections += [_section_of(view) for view in own_views]
    sections += _files_and_logs(run, own_views, point)
    return Page(f"{run.name}, point {point}", run.label(point), sections, (run.name, REPORT))


def _report_so_far(run: Results, views: Views) -> Page:
    progress, own_views = run.manifest["progress"], views.of(run)
    batches = run.reader("points")(["point", "state", "latest"])
    points = [row for batch in batches for row in batch.to_pylist()]
    points.sort(key=lambda row: (row["state"] != "running", row["state"] != PointState.FAILED))
    rows = [{"point": r["point"], "parameters": run.label(r["point"]), **r} for r in points[:_LIVE]]
    sections = [Section("Progress", [Answer(progress["words"]), *_so_far(run)])]
    if failed := sum(row["state"] == PointState.FAILED for row in points):
        blocks = [Answer(f"{counted(failed, 'point')} failed."), *logs.failures(run, None, _LOGS)]
        sections.append(Section("Failures", blocks))
    for view in (view for view in own_views if run.manifest["jobs"][view.job]["tables"]):
        answers = [block for block in view.summary(0) if isinstance(block, Answer)]
        sections.append(Section(view.job.capitalize(), [*answers, *view.charts()]))
    sections.append(Section("Points", [Table("", rows, len(points))]))
    sections += _files_and_logs(run, own_views, None)
    sections.append(Section("Command", [Verbatim(run.manifest["command"])]))
    return Page(run.name, f"{counted(len(points), 'point')} · {progress['state']}", sections)


def _so_far(run: Results) -> Iterator[Block]:
    if run.is_unfinished:
        yield Note("These figures are provisional: unfinished curves count by their latest rows.")
        if run.manifest["progress"]["is_thinned"]:
            yield Note("Long curves are thinned to a few hundred rows here. `query` has them all.")


def _files_and_logs(run: Results, views: list[View], point: int | None) -> Iterator[Section]:
    if run.manifest.get("artifacts"):
        points = [each for view in views for each in view.points_best_first()]
        if files := list(gallery.files_of(run, points if point is None else [point])):
            yield Section("Files", files)
    said = [Note(f"The run said: {text}") for text in run.manifest.get("notes", ())]
    if logged := [*logs.printed(run, point, _LOGS), *(said if point is None else ())]:
        yield Section("Logs", logged)


def _section_of(view: View) -> Section:
    def is_raw_and_long(block: Block) -> bool:
        return isinstance(block, Table) and block.title in view.run and len(block.rows) > _GLANCE

    blocks = [*searches.winners_rows(view, _TOP), *view.summary(_TOP), *view.charts()]
    blocks = sorted(headed(view, blocks), key=is_raw_and_long)
    meanings = {view.headings.get(name, name): text for name, text in view.columns.items()}
    return Section(view.job.capitalize(), blocks, view.about, meanings)


def _study_report(study: Results, views: Views) -> Page:
    sections = [Section("Steps", [studies.drawing(study), *studies.steps_table(study)])]
    for name, run in studies.runs_of(study):
        room = gallery.PAGE_BYTES // len(study.manifest["steps"])
        blocks = list(studies.of_step(name, [*summary(run, views, 10), *_warnings(run)]))
        if ARTIFACT_FILES in run:
            points = [point for view in views.of(run) for point in view.points_best_first()]
            blocks += gallery.files_of(run, points, f"../{run.name}/", room)
        sections.append(Section(f"Step {name}", blocks))
    sections.append(Section("Command", [Verbatim(study.manifest["command"])]))
    return Page(study.name, f"a study · {study.manifest['state']}", sections)


def _warnings(run: Results) -> list[Answer]:
    return [Answer(text) for text in run.manifest.get("warnings", ())]


def caveats_of(run: Results) -> Iterator[Block]:
    """Yield what qualifies a run's results: time limits, partial input, kept points, and so on."""
    if partial := sum(row["state"] == PointState.PARTIAL for row in unfinished_points(run)):
        yield Answer(
            f"{counted(partial, 'point')} met job.time_limit. Run again with more time to carry on."
        )
    for text in run.manifest.get("lacks", ()):
        yield Answer(f"This rests on part of its input: {text}.")
    for kept in run.manifest.get("kept", ()):
        points = kept["points"]
        yield Note(
            f"{counted(len(points), 'point')} ({in_brief([*map(str, points)])}) kept on your word, "
            f"though {kept['edit']}. `triptych rerun {run.name}` checks that."
        )
    if goal := run.manifest.get("precision"):
        width = f"{goal['within']:.3g}" + (" of the mean" if goal["relative"] else "")
        if wide := run.manifest["imprecise"]:
            yield Answer(
                f"For {counted(len(wide), 'setting')}, such as that of point {wide[0]}, "
                f"{goal['of']} is not known within {width}: a seed failed, or "
                "precision.max_seeds was met."
            )
        else:
            yield Note(f"At every setting, the mean of {goal['of']} is known within {width}.")


def closing_words(run: Results, top: int) -> Iterator[Block]:
    """Yield the summary that is printed when a run ends.

    A run of several jobs gives only each one's question and answers.
    """
    views = run.views or Views()
    if len(run.manifest["jobs"]) == 1:
        yield from summary(run, views, top)
        return
    for view in views.of(run):
        yield Note(f"{view.job.capitalize()}. {view.about}".strip())
        yield from (Answer(f"  {own.text}") for own in view.summary(top) if isinstance(own, Answer))
        yield Note("")
    yield from _about_the_run(run, top)


def summary(run: Results, views: Views, top: int) -> Iterator[Block]:
    """Yield what a run found and its caveats, with at most `top` rows in a job's table."""
    if "steps" in run.manifest:
        yield from studies.steps_table(run)
    if not run.manifest.get("search"):
        for view in views.of(run):
            yield from headed(view, view.summary(top))
    yield from _about_the_run(run, top)


def _about_the_run(run: Results, top: int) -> Iterator[Block]:
    yield from caveats_of(run)
    if files := run.manifest.get("artifacts"):
        yield Note(f"The tasks left {counted(len(files), 'file')} in {run.path}/{ARTIFACTS}.")
    if unfinished := unfinished_points(run):
        yield Table("Unfinished points", unfinished[:top], len(unfinished))
    if run.manifest.get("search"):
        yield from searches.summary(run, 5)


def summary_html(run: Results) -> str:
    """Return a run's summary for a notebook: text and tables, with no script or style."""
    blocks = list(summary(run, run.views or Views(), 10))
    return render(Path(__file__).with_name("summary.html"), run=run, blocks=blocks, kind_of=kind_of)


def _config(run: Results) -> Iterator[Block]:
    manifest = run.manifest
    yield Verbatim(manifest["command"])
    if study := manifest.get("study"):
        yield Note(f"This is a step of {study}, and runs only by that study's own command.")
    for job, shared in manifest["config"]["common"].items():
        yield Note(f"Every {job} point has:")
        yield Verbatim(" ".join(f"{key}={as_text(value)}" for key, value in shared.items()))
    points = [
        {"point": index, "job": point["job"], "parameters": run.label(index)}
        for index, point in enumerate(run.parameters[:_TOP])
    ]
    if len(points) > 1:
        yield Table("Points", points, len(run.parameters))
    about = {**versions_used(manifest), **manifest["inputs"]}
    read = [each for each in manifest.get("dependencies", ()) if _is_worth_showing(each)]
    for each in read[:_TOP]:
        if each["name"] != "python":
            about.setdefault(each["shown"] + place_of(each, manifest), each["digest"])
    if git := manifest.get("git"):
        about["git commit"] = git["commit"] + (
            " with uncommitted changes" if not git["clean"] else ""
        )
    if left_out := manifest.get("points_left_out"):
        yield Note(f"where= left out {counted(left_out, 'point')}.")
    if len(read) > _TOP:
        yield Note(f"{len(read) - _TOP:,} more things that it read are listed in manifest.json.")
    yield Table("Versions and input files", [{"name": k, "value": v} for k, v in about.items()])


def _is_worth_showing(fact: dict[str, Any]) -> bool:
    """Return whether a fact is about something that a reader could look at, and that exists."""
    is_a_thing = fact["kind"] not in ("imports", "search", "environment", "given", "kept")
    return is_a_thing and not fact.get("is_triptychs") and fact["digest"] != "absent"


def _time(run: Results) -> Iterator[Block]:
    from ..runs.database import Database

    data = Database([run])
    rows = data.rows(
        'select job, function, count(*) as tasks, count_if(cached)::bigint as "from the store",'
        " sum(seconds) as seconds, count(distinct (host, worker)) as workers"
        " from tasks group by all order by seconds desc"
    )
    yield Table("Task seconds by function", rows)
    slowest = data.rows(
        "select point, sum(seconds) s from tasks group by all order by s desc limit 12"
    )
    if len(slowest) > 1:
        labels = [f"{row['point']}: {run.label(row['point'])}"[:44] for row in slowest]
        bars = charts.bars("seconds", labels, (row["s"] for row in slowest))
        yield charts.bar_chart(f"The {len(slowest)} slowest points", [bars], "task seconds")
