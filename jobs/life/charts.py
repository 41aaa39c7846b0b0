"""Life's charts: outcomes, population curves and the atlas."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from triptych.sdk import charts
from triptych.sdk.views import Block, Note, Row, View

from .automaton.behaviour import BEHAVIOURS, OUTCOMES
from .automaton.rules import FAMILIES, family

_CURVE_POINTS = 250
_MOST_BARS, _MOST_CURVES = 60, 16
_MOST_MAPS, _MOST_PIXELS = 4, 200_000
_BAR = {"thickness": 10, "orientation": "h", "outlinewidth": 0}


def outcomes(view: View) -> Iterator[Block]:
    """Yield a bar chart of the soups' outcomes by point and rule, and a note of any left out."""
    shares = ", ".join(f"avg((outcome = '{name}')::int) as {name}" for name in OUTCOMES)
    rows = view.data.rows(
        f"select point, rule, job_density, {shares} from life_runs group by all order by 1, 2"
    )
    rows, total = rows[:_MOST_BARS], len(rows)
    labels = [_series_name(view, row) for row in rows]
    met = [name for name in OUTCOMES if name in OUTCOMES[:4] or any(row[name] for row in rows)]
    traces = [charts.bars(name, labels, (row[name] for row in rows)) for name in met]
    yield charts.bar_chart("Outcomes by rule and density", traces, "share of soups")
    yield from _left_out(len(rows), total, "life_runs")


def populations(view: View) -> Iterator[Block]:
    """Yield a chart of the mean population at each step, if the run stored series."""
    rows = view.data.rows(
        "select point, rule, job_density, step, avg(population) as population from life_series"
        f" where step % (job_steps // {_CURVE_POINTS} + 1) = 0 group by 1, 2, 3, 4"
        " having count(population) = count(*)"
        f" qualify dense_rank() over (order by point, rule) <= {_MOST_CURVES} order by 1, 2, 4"
    )
    if rows:
        named = [{**row, "name": _series_name(view, row)} for row in rows]
        traces = charts.lines(named, "name", "step", "population")
        yield charts.chart(
            "Mean population", traces, "step", "live cells", yaxis={"type": "log", "dtick": 1}
        )
        (total,) = view.data.rows("select count(*) n from life_rules where job_series")
        yield from _left_out(len(traces), total["n"], "life_series")


def _left_out(drawn: int, total: int, table: str) -> Iterator[Block]:
    if drawn < total:
        yield Note(
            f"The first {drawn} of {total:,} are drawn. `triptych query` gives all, from {table}."
        )


def atlas(view: View) -> Iterator[Block]:
    """Yield maps of each rule's behaviour and final density, for the first few points."""
    for point, rows in _mapped(view, "rule, behaviour, density", "life_rules"):
        colours = ["#eef1f5", "#2563eb", "#f59e0b", "#db2777", "#1f2937"]
        kinds = {row["rule"]: BEHAVIOURS.index(row["behaviour"]) for row in rows}
        yield from _map(view, point, "Behaviour", kinds, _categories(BEHAVIOURS, colours))
        densities = {row["rule"]: round(row["density"], 3) for row in rows}
        yield from _map(
            view, point, "Final density", densities, {"colorscale": "Viridis", "colorbar": _BAR}
        )
    yield from _unmapped(view)


def verdicts(view: View, table: str, names: tuple[str, ...]) -> Iterator[Block]:
    """Yield a map of each rule's verdict in `table`, for the first few points.

    `names` has the verdict on a rule with a figure, `open`, and each reason's first words.
    """
    colours = ["#2563eb", "#fde68a", "#d1d5db", "#9ca3af", "#4b5563"]
    style = _categories(names, colours[: len(names)])
    kind = "coalesce(split_part(reason, ' along', 1), verdict)"
    for point, rows in _mapped(view, f"rule, {kind} as kind", table):
        if len(rows) > 1:
            kinds = {row["rule"]: names.index(row["kind"]) for row in rows}
            yield from _map(view, point, "Verdict", kinds, style)
    yield from _unmapped(view)


def _mapped(view: View, columns: str, table: str) -> Iterator[tuple[int, list[Row]]]:
    for point in view.points[:_MOST_MAPS]:
        yield point, view.data.rows(f"select {columns} from {table} where point = ?", point)


def _unmapped(view: View) -> Iterator[Block]:
    if len(view.points) > _MOST_MAPS:
        yield Note(
            f"The first {_MOST_MAPS} of {len(view.points):,} points are mapped. "
            "`triptych query` gives the others."
        )


def _categories(names: Sequence[str], colours: list[str]) -> dict[str, Any]:
    count = len(names)
    steps = [[(i + edge) / count, colour] for i, colour in enumerate(colours) for edge in (0, 1)]
    legend = {"tickvals": list(range(count)), "ticktext": list(names), **_BAR}
    return {"colorscale": steps, "zmin": -0.5, "zmax": count - 0.5, "colorbar": legend}


def _map(
    view: View, point: int, what: str, values: dict[str, Any], style: dict[str, Any]
) -> Iterator[Block]:
    """Yield a heat map with one pixel a rule: survival down, and the rest of the rule across."""
    title = f"{what} by rule" + (f", {view.label(point)}" if len(view.points) > 1 else "")
    asked = str(view.parameters(point)["job.rule"]).lower()
    order = map(str, family(asked)) if asked in FAMILIES else values
    halves = [rule.split("/", 1) for rule in order]
    survivals, births = (list(dict.fromkeys(side)) for side in zip(*halves, strict=True))
    if asked not in FAMILIES:
        survivals, births = sorted(survivals, key=_counts), sorted(births, key=_counts)
    if len(survivals) * len(births) > _MOST_PIXELS:
        yield Note(
            f"{title} is not drawn: the rules are too scattered. `triptych query` gives them."
        )
        return
    cells = [[values.get(f"{s}/{b}") for b in births] for s in survivals]
    hover = "%{y}/%{x}<extra></extra>"
    trace = {"type": "heatmap", "x": births, "y": survivals, "z": cells, "hovertemplate": hover}
    axis = {"type": "category", "nticks": 14}
    yield charts.chart(
        title,
        [trace | style],
        "birth",
        "survival",
        xaxis=axis,
        yaxis=axis,
        height=620,
        meta="rules",
    )


def _counts(half: str) -> tuple[list[int], str]:
    return [int(count) for count in re.findall(r"\d+", half.removeprefix("3D"))], half


def _series_name(view: View, row: Row) -> str:
    others = re.sub(r"\b(rule|density)=(\[.*?\]|\S+) ?|^life$", "", view.label(row["point"]))
    return f"{row['rule']} at {row['job_density']:g}% {others}".strip()
