"""Draws the charts that several runs share over one another."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..runs.database import distinct_names
from ..runs.results import Results
from ..views import charts
from ..views.blocks import Block, Chart, Note, counted
from .view_loader import Views


def overlaid(runs: Sequence[Results], views: Views) -> Iterator[Block]:
    """Yield each line chart that several runs share as one chart, and a note on the rest."""
    alike: dict[tuple[str, str], dict[str, Chart]] = {}
    for run, name in zip(runs, distinct_names(runs), strict=True):
        for view in views.of(run):
            for block in view.charts():
                if isinstance(block, Chart):
                    alike.setdefault((view.job, block.title), {})[name] = block
    shared = {
        key: own for key, own in alike.items() if len(own) > 1 and all(map(_is_lines, own.values()))
    }
    for (_, title), own in shared.items():
        traces = [
            _renamed(trace, name, len(chart.figure["data"]))
            for name, chart in own.items()
            for trace in chart.figure["data"]
        ]
        layout = next(iter(own.values())).figure.get("layout", {})
        axes = {axis: _unbounded(layout.get(axis, {})) for axis in ("xaxis", "yaxis")}
        layout = layout | axes | {"colorway": charts.colours(len(traces)), "showlegend": True}
        yield Chart(title, {"data": charts.told_apart(traces), "layout": layout})
    if left_out := len(alike) - len(shared):
        yield Note(
            f"Not overlaid: {counted(left_out, 'chart')} of bars or maps, or of one run alone. "
            "Each run's own report has them, and says what its charts leave out."
        )


def _is_lines(chart: Chart) -> bool:
    return all(trace.get("type", "scatter") == "scatter" for trace in chart.figure["data"])


def _renamed(trace: charts.Trace, run: str, siblings: int) -> charts.Trace:
    """Return a trace named after its run.

    It loses its own colour and dashes, which would be the other runs' too.
    """
    styles = {
        part: {key: value for key, value in trace[part].items() if key not in ("color", "dash")}
        for part in ("line", "marker")
        if part in trace
    }
    return (
        trace
        | styles
        | {"name": charts.text(run) + (f": {trace.get('name')}" if siblings > 1 else "")}
    )


def _unbounded(axis: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in axis.items() if key != "range"}
