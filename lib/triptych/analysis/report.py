"""`report.html` and the viewer: single files that work offline."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import jinja2
from markupsafe import Markup

from ..base.text import as_text
from . import charts
from .blocks import Answer, Block, Chart, Figures, Note, Table, Verbatim, cell_text, counted
from .compare import compare
from .database import Database, distinct_names
from .formats import json_value
from .results import Results
from .views import unfinished_points, views_of

_TOP = 100

Section = tuple[str, list[Block]]


def report(run: Results) -> str:
    manifest = run.manifest
    sections: list[Section] = []
    if unfinished := unfinished_points(run):
        warning = Answer(f"{counted(len(unfinished), 'point')} did not finish.")
        sections.append(("Unfinished", [warning, Table("", unfinished[:_TOP], len(unfinished))]))
    for view in views_of(run):
        sections.append((view.job.capitalize(), [*view.summary(_TOP), *view.charts()]))
    sections += [("Config", list(_config(run))), ("Time", list(_time(run)))]
    facts = (
        f"{counted(len(run._parameters), 'point')} · {manifest['state']} · "
        f"{manifest['created'][:16].replace('T', ' ')} UTC · {manifest['seconds']:.1f} s"
    )
    return _page(run.name, facts, sections)


def comparison(runs: Sequence[Results]) -> str:
    names = distinct_names(runs)
    commands: list[Block] = [Verbatim(run.manifest["command"]) for run in runs]
    sections = [("Comparison", list(compare(runs))), ("Commands", commands)]
    return _page(" against ".join(names), counted(len(runs), "run"), sections)


def viewer(title: str, rle3: str | None, boundary: str) -> str:
    start = {"rle3": rle3, "boundary": boundary}
    return _templates().get_template("viewer.html").render(title=title, start=start)


def _config(run: Results) -> Iterator[Block]:
    manifest = run.manifest
    yield Verbatim(manifest["command"])
    for job, shared in manifest["config"]["common"].items():
        yield Note(f"Every {job} point has:")
        yield Verbatim(" ".join(f"{key}={as_text(value)}" for key, value in shared.items()))
    points = [
        {"point": index, "job": point["job"], "parameters": run._label(index)}
        for index, point in enumerate(run._parameters[:_TOP])
    ]
    if len(points) > 1:
        yield Table("Points", points, len(run._parameters))
    about = {**manifest["versions"], **manifest["inputs"]}
    yield Table("Versions and input files", [{"name": k, "value": v} for k, v in about.items()])


def _time(run: Results) -> Iterator[Block]:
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
        labels = [f"{row['point']}: {run._label(row['point'])}"[:44] for row in slowest]
        bars = charts.bars("seconds", labels, (row["s"] for row in slowest))
        yield charts.bar_chart("The slowest points", [bars], "task seconds")


def _page(title: str, facts: str, sections: list[Section]) -> str:
    blocks = [block for _, own in sections for block in own]
    return (
        _templates()
        .get_template("report.html")
        .render(
            title=title,
            facts=facts,
            answers=[block.text for block in blocks if isinstance(block, Answer)],
            sections=sections,
            plotly=_plotly() if any(isinstance(block, Chart) for block in blocks) else None,
            has_figures=any(isinstance(block, Figures) for block in blocks),
        )
    )


def _plotly() -> Markup:
    spec = find_spec("plotly")
    assert spec and spec.origin
    script = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    return Markup(script.read_text(encoding="utf-8"))


def _white_cells(picture: str) -> str:
    """An SVG path with a square for each white cell."""
    return "".join(
        f"M{x}.08 {y}.08h.84v.84h-.84z"
        for y, row in enumerate(picture.split("/"))
        for x, cell in enumerate(row)
        if cell == "."
    )


@cache
def _templates() -> jinja2.Environment:
    folder = files("triptych.analysis.pages")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(str(folder)), autoescape=True, trim_blocks=True
    )
    templates.policies["json.dumps_function"] = lambda value, **_: json.dumps(
        json_value(value), separators=(",", ":")
    )
    templates.filters.update(
        cell=cell_text, white_cells=_white_cells, kind=lambda block: type(block).__name__
    )
    templates.globals.update(
        inline=lambda name: Markup((folder / name).read_text(encoding="utf-8")),
    )
    return templates
