"""Draws the charts that several runs share over one another."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..runs.database import distinct_names
from ..runs.results import Results
from ..views import charts
from ..views.blocks import Block, Chart, Note, counted
from ..views.view import View
from .view_loader import Views


def overlaid(runs: Sequence[Results], views: Views) -> Iterator[Block]:
    """Yield each line chart that several runs share as one chart, and a note on the rest."""
    alike: dict[tuple[str, str], dict[str, Chart]] = {}
    names = distinct_names(runs)
    for run, name in zip(runs, names, strict=True):
        for view in views.of(run):
            for block in view.charts():
                if isinstance(block, Chart):
                    alike.setdefault(("" if type(view) is View else view.job, block.title), {})[
                        name
                    ] = block
    shared = {
        key: own for key, own in alike.items() if len(own) > 1 and all(map(_is_lines, own.values()))
    }
    every = [trace for own in shared.values() for c in own.values() for trace in c.figure["data"]]
    labels = list(dict.fromkeys(trace.get("name") for trace in every))
    colours = dict(zip(labels, charts.colours(len(labels)), strict=False))
    for (_, title), own in shared.items():
        has_settings = any(len(chart.figure["data"]) > 1 for chart in own.values())
        traces = [
            _restyled(trace, name, names.index(name), colours if has_settings else None)
            for name, chart in own.items()
            for trace in chart.figure["data"]
        ]
        layout = next(iter(own.values())).figure.get("layout", {})
        axes = {axis: _unbounded(layout.get(axis, {})) for axis in ("xaxis", "yaxis")}
        layout = layout | axes | {"showlegend": True}
        yield Chart(title, {"data": traces, "layout": layout})
    if left_out := len(alike) - len(shared):
        yield Note(
            f"Not overlaid: {counted(left_out, 'chart')} of bars or maps, or of one run alone. "
            "Each run's own report has them, and says what its charts leave out."
        )


def _is_lines(chart: Chart) -> bool:
    return all(trace.get("type", "scatter") == "scatter" for trace in chart.figure["data"])


def _restyled(
    trace: charts.Trace, run: str, number: int, colours: dict[Any, str] | None
) -> charts.Trace:
    """Return a trace named after its run, whose number picks its dashes and markers.

    With `colours`, each setting has its own colour in every run and chart. Otherwise each run has.
    """
    colour = colours[trace.get("name")] if colours else charts.colours(number + 1)[number]
    styles = {
        part: trace.get(part, {}) | own | {"color": colour}
        for part, own in charts.style(number).items()
    }
    return (
        trace | styles | {"name": charts.text(run) + (f": {trace.get('name')}" if colours else "")}
    )


def _unbounded(axis: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in axis.items() if key != "range"}
