"""The charts of a job with no view of its own: its curves, and each result against each key."""

from collections.abc import Iterator
from typing import Any

from ..runs import curves
from . import charts, key_effects
from .blocks import Block, Note, counted
from .key_importance import key_importance
from .statistics import from_moments
from .summaries import TableSummary

_MOST_CURVES, _MOST_STEPS, _MOST_LABELS = 12, 500, 4


def against_keys(summary: TableSummary, column: str, prefix: str) -> Iterator[Block]:
    """Yield charts of a column against each swept key, or against the seed if there is none.

    Notes say what they leave out. `prefix` goes before the column's name.
    """
    estimates = [pair for pair in summary.estimates(column) if pair[0].values]
    every_label = list(dict.fromkeys(each.labels for each, _ in estimates))
    for labels in every_label[:_MOST_LABELS] if len(summary.points) > 1 else ():
        name = (
            prefix + summary.name_of(column) + (f" ({summary.labels_of(labels)})" if labels else "")
        )
        own = [(each, mean) for each, mean in estimates if each.labels == labels]
        if summary.keys:
            yield from key_effects.effects(name, {r.setting: mean for r, mean in own}, summary.keys)
        else:
            seeds = summary.run.parameters
            pairs = [(seeds[point]["seed"], value) for point, value in own[0][0].values.items()]
            yield from key_effects.scatter(name, "seed", pairs, "each point")
    if len(summary.points) > 1 and len(every_label) > _MOST_LABELS:
        yield Note(f"Not drawn: {column} for {len(every_label) - _MOST_LABELS:,} more labels.")
    yield from summary.left_out(column)
    with_values = {point for each, _ in estimates for point in each.values}
    if lacking := len(summary.points) - len(with_values):
        fate = (
            "failed or gave no finite"
            if not summary.run.is_unfinished
            else "failed or had yet to give"
        )
        yield Note(f"{counted(lacking, 'point')} {fate} {column}.")


def importance_of(summary: TableSummary, column: str) -> Iterator[Block]:
    """Yield which keys matter most for a column, under its first labels if it has any."""
    known = [each for each in summary.repeats(column) if each.values]
    labels = known[0].labels if known else ()
    known = [e for e in known if e.labels == labels and not summary.run.set_aside & {*e.points}]
    name = summary.name_of(column) + (f" ({summary.labels_of(labels)})" if labels else "")
    return key_importance(name, {each.setting: each.mean for each in known}, summary.keys)


def curves_of(summary: TableSummary, column: str, prefix: str) -> Iterator[Block]:
    """Yield a chart of a column against the table's step, if it has one, for the best settings."""
    if not summary.layout.step:
        return
    layout, settings = summary.layout, list(summary.settings)
    chosen = summary.best_first(column)[:_MOST_CURVES]
    numbers = {p: n for s in chosen for n in [settings.index(s)] for p in summary.settings[s]}
    reader = summary.run.reader(summary.table)
    lines: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
    for number, step, mean, deviation, count, *labels in curves.along(
        reader, layout, column, numbers, _MOST_STEPS
    ):
        margin = from_moments(mean, deviation, count).margin
        lines.setdefault((number, *labels), []).append((step, mean, margin, count))
    has_bars = summary.has_seeds and not summary.ignores_the_seed(column)
    traces = []
    for (number, *labels), steps in list(lines.items())[: 2 * _MOST_CURVES]:
        xs, ys, margins, _ = zip(*steps, strict=True)
        words = summary.words_for(settings[number]), summary.labels_of(tuple(labels))
        traces.append(charts.line(" ".join(filter(None, words)) or column, xs, ys))
        if has_bars:
            traces[-1]["error_y"] = {"array": [*margins], "thickness": 0.5, "width": 0}
    if not traces:
        return
    heights = key_effects.axis_for(sorted({y for trace in traces for y in trace["y"]}))
    title = f"{prefix}{column} against {layout.step}" + (
        " (means and 95% intervals over seeds)" if has_bars else ""
    )
    yield charts.chart(title, traces, str(layout.step), column, yaxis=heights)
    if len(settings) > len(chosen) or len(lines) > len(traces):
        yield Note(f"{counted(len(traces), 'curve')} are drawn, of {len(settings):,} settings.")
    if any(len({count for *_, count in steps}) > 1 for steps in lines.values()):
        yield Note(
            "Some seeds stop early or are not finite, so a mean has fewer of them at some steps."
        )
