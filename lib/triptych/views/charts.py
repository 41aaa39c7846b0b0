"""Plotly figures as plain data. Building them through plotly.py would cost seconds."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .blocks import Chart

Trace = dict[str, Any]
COLOURS = [
    "#2563eb", "#ea580c", "#059669", "#9333ea", "#db2777", "#0891b2", "#a16207", "#64748b"
]  # fmt: skip

_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "diamond-open", "square-open", "x")


def colours(count: int) -> list[str]:
    """Return at least `count` different colours. Past `COLOURS`, hues follow the golden angle."""
    more = range(count - len(COLOURS))
    return [*COLOURS, *(f"hsl({n * 137.5 % 360:.1f},65%,{(32, 58, 45)[n % 3]}%)" for n in more)]


def style(number: int) -> dict[str, dict[str, str]]:
    """Return the dashes and the marker for the trace with this number."""
    return {"line": {"dash": _DASHES[number % 4]}, "marker": {"symbol": _SYMBOLS[number % 4]}}


def told_apart(traces: Sequence[Trace]) -> list[Trace]:
    """Return the traces with varied dashes and markers, so that one on another still shows."""
    styled = []
    for index, trace in enumerate(traces):
        own = {part: usual | trace.get(part, {}) for part, usual in style(index).items()}
        styled.append(trace | own if trace.get("type") == "scatter" else trace)
    return styled


def text(value: object) -> str:
    """Return a value as a label, escaped because Plotly reads tags and `%{...}` in those."""
    return html.escape(str(value), quote=False).replace("%{", "%&#123;")


def line(name: str, x: Iterable[Any], y: Iterable[Any], **style: Any) -> Trace:
    """Return the trace of one line. `style` adds Plotly's own keys, or overrides them."""
    return {"type": "scatter", "mode": "lines", "name": text(name), "x": [*x], "y": [*y], **style}


def lines(
    rows: Iterable[Mapping[str, Any]], name: str, x: str, y: str, **style: Any
) -> list[Trace]:
    """Return a line of column `y` against column `x` for each value of the column `name`."""
    groups: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        groups.setdefault(row[name], []).append(row)
    return [
        line(label, (row[x] for row in group), (row[y] for row in group), **style)
        for label, group in groups.items()
    ]


def bars(name: str, labels: Iterable[str], lengths: Iterable[Any]) -> Trace:
    """Return a trace of horizontal bars, one for each label."""
    names = [text(label) for label in labels]
    return {"type": "bar", "orientation": "h", "name": text(name), "y": names, "x": [*lengths]}


def chart(title: str, traces: Sequence[Trace], x: str, y: str, **layout: Any) -> Chart:
    """Return a chart of the traces, with `x` and `y` as the titles of its axes.

    `layout` adds Plotly's own keys, or overrides them.
    """
    axis = {"gridcolor": "#e8eaee", "zeroline": False, "automargin": True}
    base: dict[str, Any] = {
        "xaxis": {
            **axis,
            "title": {"text": text(x)},
            **_ticks(traces, "x", layout),
            **layout.pop("xaxis", {}),
        },
        "yaxis": {
            **axis,
            "title": {"text": text(y), "standoff": 8},
            **_ticks(traces, "y", layout),
            **layout.pop("yaxis", {}),
        },
        "colorway": colours(len(traces)),
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "height": 380,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#30363f"},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        "hoverlabel": {"namelength": -1},
    }
    return Chart(title, {"data": told_apart(traces), "layout": base | layout})


def _ticks(traces: Sequence[Trace], axis: str, layout: dict[str, Any]) -> dict[str, Any]:
    """Return ticks one apart for a short range of whole numbers, where Plotly marks halves."""
    values = [value for trace in traces for value in trace.get(axis, ()) if value is not None]
    if layout.get(f"{axis}axis", {}).get("type") == "log":
        return _log_ticks([value for value in values if 0 < value < math.inf])
    if "type" in layout.get(f"{axis}axis", {}) or "barmode" in layout or not values:
        return {}
    has_bars = any(f"error_{axis}" in trace for trace in traces)
    is_whole = not has_bars and all(type(value) is int for value in values)
    return {"dtick": 1} if is_whole and max(values) - min(values) <= 12 else {}


def _log_ticks(values: list[float]) -> dict[str, Any]:
    """Return at most about seven ticks for a log axis, each labelled in full."""
    low, high = (math.log10(pick(values, default=1)) for pick in (min, max))
    is_far_from_one = low < -4 or high > 5
    if high - low < (1.5 if is_far_from_one else 0.5):
        return {"exponentformat": "e", "minorloglabels": "complete", "nticks": 4}
    if high - low > 2.5 or is_far_from_one:
        return {"exponentformat": "power", "dtick": math.ceil((high - low) / 6)}
    powers, digits = (
        range(math.floor(low) - 2, math.ceil(high) + 3),
        (1, 2, 5) if high - low < 1.5 else (1, 3),
    )
    ticks = [float(f"{digit}e{power}") for power in powers for digit in digits]
    return {"tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}


def bar_chart(title: str, traces: Sequence[Trace], x: str) -> Chart:
    """Return a chart of stacked horizontal bars, which grows taller with their number."""
    rows = len(traces[0]["y"]) if traces else 0
    yaxis = {"type": "category", "autorange": "reversed", "ticksuffix": " "}
    return chart(title, traces, x, "", barmode="stack", yaxis=yaxis, height=120 + 26 * rows)
