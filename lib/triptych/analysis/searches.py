"""What a search found, for any job."""

import itertools
import shlex
from collections.abc import Iterator
from typing import Any

from ..base.text import as_override
from ..runs.results import Results
from ..views import charts, effects
from ..views.blocks import Answer, Block, Note, Table, Verbatim, counted

_OF_THE_SEARCH = ("search.", "name=", "overwrite=")


def summary(run: Results, top: int) -> Iterator[Block]:
    search, scores = run.manifest["search"], _scores(run)
    goal = "lowest" if search["minimize"] else "highest"
    ranked = sorted(scores, key=scores.__getitem__, reverse=goal == "highest")
    failed = len(run.parameters) - len(scores)
    trials = counted(len(run.parameters), "trial") + f", of which {failed:,} failed" * bool(failed)
    if not ranked:
        yield Answer(f"The search has no result: {trials}.")
        return
    rows = [
        {"point": point, "objective": scores[point], **_chosen(run, point)}
        for point in ranked[:top]
    ]
    yield Table("Best trials", rows, len(ranked))
    ties = sum(score == scores[ranked[0]] for score in scores.values()) - 1
    yield Answer(
        f"In {trials}, the {goal} {search['minimize'] or search['maximize']} is "
        f"{scores[ranked[0]]:.6g}, at point {ranked[0]}"
        + (f" and {counted(ties, 'other')}." if ties else ".")
    )
    yield Note("To run the best config:")
    yield Verbatim(_command_for(run, ranked[0]))


def drawn(run: Results) -> Iterator[Block]:
    search, scores = run.manifest["search"], _scores(run)
    if not scores:
        return
    best = list(itertools.accumulate(scores.values(), min if search["minimize"] else max))
    traces = [
        charts.line("trials", scores, scores.values(), mode="markers", opacity=0.6),
        charts.line("best so far", scores, best, line={"shape": "hv"}),
    ]
    heights = effects.axis_for(sorted(set(scores.values())))
    yield charts.chart("The best so far", traces, "trial", "objective", yaxis=heights)
    for key in search["space"]:
        pairs = [(run.parameters[point].get(key), score) for point, score in scores.items()]
        yield from effects.scatter("objective", key, pairs, "each trial; other keys vary too")


def _scores(run: Results) -> dict[int, float]:
    objectives = run["points"].to_table(["objective"])["objective"].to_pylist()
    return {point: score for point, score in enumerate(objectives) if score is not None}


def _chosen(run: Results, point: int) -> dict[str, Any]:
    space, own = run.manifest["search"]["space"], run.parameters[point]
    return {k: v for k, v in own.items() if any(f"{k}.".startswith(f"{name}.") for name in space)}


def _command_for(run: Results, point: int) -> str:
    chosen, words = _chosen(run, point), shlex.split(run.manifest["command"])
    if typed := next((word for word in words if word.startswith("job=<")), None):
        own = run.parameters[point]
        values = {k.removeprefix("job."): v for k, v in own.items() if k != "job"}
        given = [f"{k}={v!r}" if k.isidentifier() else f"**{ {k: v}!r}" for k, v in values.items()]
        return f"triptych.sweep({typed.partition(':')[2]}, {', '.join(given)})"
    dropped = (*_OF_THE_SEARCH, *(f"{name}=" for name in run.manifest["search"]["space"]))
    kept = [w for w in words if w != "-m" and not w.lstrip("+").startswith(dropped)]
    if any(word.startswith("experiment=") for word in kept):
        kept += ["~search", "~name"]
    return shlex.join([*kept, *(f"{name}={as_override(value)}" for name, value in chosen.items())])
