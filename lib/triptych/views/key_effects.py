"""Charts that any sweep can have: each result against each swept key."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..base.text import as_brief_text, as_text
from ..runs.ranking import Setting, hashable
from . import charts
from .blocks import Block, Chart, Estimate, Note, counted
from .summaries import short

_MOST_LINES = len(charts.COLOURS)
_MOST_MARKERS = 5000
_LOG = {"type": "log"}


def effects(result: str, means: Mapping[Setting, Estimate], keys: list[str]) -> Iterator[Block]:
    """Yield a chart of a result's means against each swept key.

    Two keys that fill enough of a grid get a heat map too.
    """
    levels = [ordered({setting[place] for setting in means}) for place in range(len(keys))]
    if (
        len(keys) == 2
        and min(map(len, levels)) > 2
        and math.prod(map(len, levels)) <= 4 * len(means)
    ):
        yield _heat_map(result, means, keys, levels)
    for place, key in enumerate(keys):
        lines: dict[Setting, dict[Any, Estimate]] = {}
        for setting, mean in means.items():
            lines.setdefault(setting[:place] + setting[place + 1 :], {})[setting[place]] = mean
        others = [short(name) for name in keys if name != key]
        if len(lines) <= _MOST_LINES:
            traces = [_line(others, *line, levels[place]) for line in lines.items()]
            has_bars = any(mean.margin is not None for mean in means.values())
            title = f"{result} against {short(key)}" + (
                " (95% intervals over seeds)" if has_bars else ""
            )
            yield charts.chart(title, traces, short(key), result, xaxis=axis_for(levels[place]))
        else:
            pairs = [(setting[place], mean) for setting, mean in means.items()]
            marker = f"each setting of {', '.join(others)}"
            yield from scatter(result, key, pairs, marker, [_named(keys, each) for each in means])


def scatter(
    result: str,
    key: str,
    pairs: list[tuple[Any, Any]],
    marker: str,
    names: Sequence[str] = (),
    is_log: bool = False,
) -> Iterator[Block]:
    """Yield a chart with a marker for each pair, and its name on hover.

    A height may be an `Estimate`. Too many pairs are thinned evenly, and a note says so.
    """
    every = -(-len(pairs) // _MOST_MARKERS) or 1
    shown = [(x, y.mean if isinstance(y, Estimate) else y) for x, y in pairs[::every]]
    margins = [y.margin if isinstance(y, Estimate) else None for _, y in pairs[::every]]
    levels = ordered({hashable(x) for x, _ in shown})
    trace = charts.line(result, placed([x for x, _ in shown], levels), (y for _, y in shown))
    trace |= {"mode": "markers", "opacity": 0.6, "text": [charts.text(n) for n in names[::every]]}
    if any(margin is not None for margin in margins):
        trace["error_y"] = _bars(margins)
        marker += "; 95% intervals over seeds"
    title = f"{result} against {short(key)} (a marker for {marker})"
    heights = axis_for(ordered({y for _, y in shown}))
    across = dict(_LOG) if is_log else axis_for(levels)
    yield charts.chart(title, [trace], short(key), result, xaxis=across, yaxis=heights)
    if len(shown) < len(pairs):
        yield Note(f"{counted(len(shown), 'marker')} of {len(pairs):,} are drawn, evenly spaced.")


def axis_for(levels: Sequence[Any]) -> dict[str, Any]:
    """Return the Plotly axis that suits sorted values: categories, logarithmic or linear."""
    if not _are_numbers(levels):
        return {"type": "category", "categoryarray": placed(levels, levels)}
    is_wide = len(levels) > 2 and levels[0] > 0 and levels[-1] >= 50 * levels[0]
    is_crowded = is_wide and levels[len(levels) // 2] < levels[-1] / 5
    return dict(_LOG) if is_crowded else {}


def placed(values: Sequence[Any], levels: Sequence[Any]) -> list[Any]:
    """Return values as their axis takes them: as numbers if all `levels` are, else as text."""
    return [*values] if _are_numbers(levels) else [charts.text(as_text(v)) for v in values]


def _line(
    others: list[str], setting: Setting, means: Mapping[Any, Estimate], levels: list[Any]
) -> charts.Trace:
    name = _named(others, setting)
    xs = [level for level in levels if level in means]
    bars = _bars([means[x].margin for x in xs])
    mode = "lines+markers" if _are_numbers(levels) else "markers"
    heights = [means[x].mean for x in xs]
    return charts.line(name or "mean", placed(xs, levels), heights, mode=mode, error_y=bars)


def _named(keys: list[str], setting: Setting) -> str:
    return " ".join(f"{short(k)}={as_brief_text(v)}" for k, v in zip(keys, setting, strict=True))


def _bars(margins: list[float | None]) -> dict[str, Any]:
    return {"type": "data", "array": margins, "thickness": 1}


def _heat_map(
    result: str, means: Mapping[Setting, Estimate], keys: list[str], levels: list[list[Any]]
) -> Chart:
    cells = [[means[x, y].mean if (x, y) in means else None for x in levels[0]] for y in levels[1]]
    x, y = ([charts.text(as_brief_text(level)) for level in each] for each in levels)
    trace = {"type": "heatmap", "x": x, "y": y, "z": cells, "colorscale": "Viridis"}
    names, axis = list(map(short, keys)), {"type": "category", "showgrid": False}
    title = f"{result} by {' and '.join(names)}"
    return charts.chart(title, [trace], *names, xaxis=axis, yaxis=axis)


def _are_numbers(values: Any) -> bool:
    return all(type(value) in (int, float) for value in values)


def ordered(values: set[Any]) -> list[Any]:
    """Return a key's values in order: as numbers if all are, and else as text."""
    return sorted(values) if _are_numbers(values) else sorted(values, key=as_text)
