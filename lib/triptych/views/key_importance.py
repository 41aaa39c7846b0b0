"""Says which swept keys a result depends on most, and draws any two of them together."""

import itertools
import math
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from ..base.text import as_brief_text
from ..runs.ranking import Setting
from . import charts
from .blocks import Block, Chart, Note, Share, Table
from .key_effects import ordered
from .summaries import short

_MOST_LEVELS, _MOST_KEYS, _FEWEST_SETTINGS = 12, 8, 4


def key_importance(result: str, means: Mapping[Setting, float], keys: list[str]) -> Iterator[Block]:
    """Yield each key's share of a result's variance, and a heat map for each pair of keys."""
    values = list(means.values())
    if len(keys) < 2 or len(values) < _FEWEST_SETTINGS or len(set(values)) < 2:
        return
    groups = {key: _grouped([each[place] for each in means]) for place, key in enumerate(keys)}
    is_a_grid = math.prod(len(names) for _, names in groups.values()) == len(values)
    shares = {key: _share(values, own, is_a_grid) for key, (own, _) in groups.items()}
    order = sorted(keys, key=lambda key: -shares[key])
    rows = [{"key": short(key), "share of the variation": Share(shares[key])} for key in order]
    yield Table(f"Which keys matter most for {result}", rows)
    yield Note(
        "A share is how much of the variation between settings one key explains alone. The rest "
        "comes from keys that act together, and from noise."
        + ("" if is_a_grid else " These settings are no full grid, so the shares are rough.")
    )
    if len(keys) > 2 or not is_a_grid:
        yield _pairs(result, values, {key: groups[key] for key in order[:_MOST_KEYS]})
    if len(keys) > _MOST_KEYS:
        yield Note(f"Only the first {_MOST_KEYS} keys are drawn in pairs.")


def _grouped(values: list[Any]) -> tuple[list[int], list[str]]:
    """Return each value's group, and the groups' names. Many numbers are put in a few ranges."""
    levels = ordered(set(values))
    are_numbers = all(type(level) in (int, float) for level in levels)
    is_many = len(levels) > min(_MOST_LEVELS, max(3, len(values) // 2)) and are_numbers
    count = min(8, max(2, round(len(values) ** 0.4))) if is_many else len(levels)
    group_of = {level: place * count // len(levels) for place, level in enumerate(levels)}
    parts = [list(own) for _, own in itertools.groupby(levels, group_of.get)]
    names = [
        f"{own[0]:.3g} to {own[-1]:.3g}" if is_many else as_brief_text(own[0]) for own in parts
    ]
    return [group_of[value] for value in values], names


def _share(values: list[float], groups: list[int], is_a_grid: bool) -> float:
    """Return the share of the variance that lies between groups.

    Off a grid, chance alone explains some, which is taken off as in an adjusted R squared.
    """
    scale = max(map(abs, values))
    by_group: dict[int, list[float]] = {}
    for value, group in zip(values, groups, strict=True):
        by_group.setdefault(group, []).append(value / scale)
    mean = fmean(value / scale for value in values)
    total = sum((value / scale - mean) ** 2 for value in values)
    share = sum(len(own) * (fmean(own) - mean) ** 2 for own in by_group.values()) / (total or 1)
    if not is_a_grid:
        share = 1 - (1 - share) * (len(values) - 1) / max(len(values) - len(by_group), 1e-9)
    return round(max(share, 0), 12) if len(by_group) < len(values) else 0


def _pairs(result: str, values: list[float], groups: dict[str, Any]) -> Chart:
    """Return heat maps of the mean result by two keys, with a menu to choose the keys."""
    pairs, buttons = list(itertools.combinations(groups, 2)), []
    traces: list[charts.Trace] = []
    for pair in pairs:
        (xs, x_names), (ys, y_names) = (groups[key] for key in pair)
        cells: dict[tuple[int, int], list[float]] = {}
        for x, y, value in zip(xs, ys, values, strict=True):
            cells.setdefault((x, y), []).append(value)
        heights = [
            [fmean(cells[x, y]) if (x, y) in cells else None for x in range(len(x_names))]
            for y in range(len(y_names))
        ]
        x_title, y_title = (charts.text(short(key)) for key in pair)
        names = {"x": [*map(charts.text, x_names)], "y": [*map(charts.text, y_names)]}
        style = {"type": "heatmap", "colorscale": "Viridis", "colorbar": {"thickness": 12}}
        label = f"{x_title} and {y_title}"
        traces.append(names | style | {"z": heights, "name": label, "visible": not traces})
        titles = {"xaxis.title.text": x_title, "yaxis.title.text": y_title}
        shown = {"visible": [each == pair for each in pairs]}
        buttons.append({"label": label, "method": "update", "args": [shown, titles]})
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.02, "yanchor": "bottom"}
    axis = {"type": "category", "showgrid": False}
    return charts.chart(
        f"Mean {result} by any two keys",
        traces,
        *map(short, pairs[0]),
        xaxis=axis,
        yaxis=axis,
        updatemenus=[menu] if len(pairs) > 1 else [],
        showlegend=False,
    )
