"""Summarises and draws what a search found, for any job."""

import itertools
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..base.text import as_override
from ..runs.file_names import FRONT, LOGGED
from ..runs.results import Results
from ..runs.states import PointState
from ..views import charts, key_effects
from ..views.blocks import Answer, Block, Note, Table, Verbatim, cell_text, counted
from ..views.previews import first_rows
from ..views.statistics import estimate
from ..views.summaries import short
from ..views.view import View

_FATES = {PointState.PRUNED: "were pruned", PointState.FAILED: "failed"}
_OF_THE_SEARCH = ("search.", "name=", "overwrite=", "points=", "where=")


def summary(run: Results, top: int) -> Iterator[Block]:
    """Yield a search's best trials and how to run the best, or else its Pareto front."""
    goals, trials = _goals(run), _trials(run)
    states = Counter(trial["state"] for trial in trials.values())
    fates = [f"{states[state]:,} {words}" for state, words in _FATES.items() if states[state]]
    count = counted(len(trials), "trial") + (f", of which {' and '.join(fates)}" if fates else "")
    if stopped := run.manifest.get("stopped"):
        yield Note(f"The search ended early, as {stopped['reason']}.")
    if not (scores := _scores(run, next(iter(goals)))):
        yield Answer(f"The search has no result: {count}.")
        return
    if len(goals) > 1:
        front = run[FRONT].to_table().to_pylist()
        rows = [_with_its_keys(run, row) for row in front[:top]]
        yield Table("The Pareto front", rows, len(front))
        yield Answer(
            f"In {count}, {len(front):,} are beaten by no other on every goal. "
            f"They are in the table {FRONT}."
        )
        return
    way, text = goals["objective"]
    goal, ranked = _without_its_table(text), _best_first(scores, way)
    column = "objective" if goal == "point" else _name_of(text)
    rows = [_with_its_keys(run, {"point": p, column: scores[p]}) for p in ranked[:top]]
    yield Table("Best trials", rows, len(ranked))
    ties = sum(score == scores[ranked[0]] for score in scores.values()) - 1
    confirmed = run.manifest.get("confirmed")
    mean = f"mean over {confirmed['seeds']} seeds of " if confirmed else ""
    yield Answer(
        f"The best config is {_in_words(run, ranked[0])}. In {count}, it has the "
        f"{'lowest' if way == 'minimize' else 'highest'} {mean}{goal}: "
        f"{scores[ranked[0]]:.6g}, at point {ranked[0]}"
        + (f" and {counted(ties, 'other')}." if ties else ".")
    )
    if confirmed:
        yield Answer(_confirmation(confirmed["values"], confirmed["seeds"]))
    if study := run.manifest.get("study"):  # its keys may name steps, which a command cannot
        step = run.manifest["name"].removeprefix(f"{study}-")
        yield Note(f"To run the best config, give a later step `best: {step}`.")
        return
    yield Note("To run the best config:")
    yield Verbatim(_command_for(run, ranked[0]))


def _best_first(scores: dict[int, float], way: str) -> list[int]:
    return sorted(scores, key=scores.__getitem__, reverse=way == "maximize")


def winners_rows(view: View, top: int) -> Iterator[Block]:
    """Yield the best trial's first rows in each table, for a search with one goal.

    A job with a view of its own chooses what to show, so it gets none.
    """
    if type(view) is not View or not view.run.manifest.get("search"):
        return
    goals = _goals(view.run)
    scores = _scores(view.run, "objective") if len(goals) == 1 else {}
    for point in _best_first(scores, goals["objective"][0])[:1] if scores else ():
        for table in view.run.manifest["jobs"][view.job]["tables"]:
            rows, count = first_rows(view.run, table, [point], top)
            yield from [Table(f"The best trial's {table}", rows, count)] if count else []


def _with_its_keys(run: Results, row: dict[str, Any]) -> dict[str, Any]:
    """Return a trial's row with the keys that the search chose added to it.

    A key keeps its `job.` only where a result has its name.
    """
    chosen = _chosen(run, row["point"]).items()
    return row | {key if short(key) in row else short(key): value for key, value in chosen}


def _in_words(run: Results, point: int) -> str:
    chosen = _chosen(run, point).items()
    return " ".join(f"{short(key)}={cell_text(value)}" for key, value in chosen)


def _name_of(goal: str) -> str:
    return "objective" if " " in goal else _without_its_table(goal)


def _without_its_table(goal: str) -> str:
    return goal.removeprefix("results.").removeprefix(f"{LOGGED}.")


def drawn(run: Results) -> Iterator[Block]:
    """Yield a search's charts: its progress and each key's effect, or its goals' trade-offs."""
    search, goals = run.manifest["search"], _goals(run)
    if not (scores := _scores(run, next(iter(goals)))):
        return
    if len(goals) > 1:
        yield from (_front(run, *pair) for pair in itertools.combinations(list(goals)[:4], 2))
        return
    best = list(itertools.accumulate(scores.values(), min if search["minimize"] else max))
    traces = [
        charts.line("trials", scores, scores.values(), mode="markers", opacity=0.6),
        charts.line("best so far", scores, best, line={"shape": "hv"}),
    ]
    heights = key_effects.axis_for(sorted(set(scores.values())))
    goal = _name_of(goals["objective"][1])
    yield charts.chart("The best so far", traces, "trial", goal, yaxis=heights)
    for key, span in search["space"].items():
        pairs = [(run.parameters[point].get(key), score) for point, score in scores.items()]
        marker = "each trial" + ("; other keys vary too" if len(search["space"]) > 1 else "")
        yield from key_effects.scatter(goal, key, pairs, marker, is_log=bool(span.get("is_log")))


def _confirmation(values: list[float], seeds: int) -> str:
    if not values:
        return f"It failed on all of {seeds} fresh seeds."
    found, lost = estimate(values), seeds - len(values)
    interval = f" ± {found.margin:.2g} (95% interval)" if found.margin else ""
    return (
        f"On {counted(len(values), 'fresh seed')} it gives {found.mean:.6g}{interval}"
        + (f", and it failed on {lost} more." if lost else ".")
        + " Quote this figure, since the winner's own is flattered by the choice."
    )


def _front(run: Results, x: str, y: str) -> Block:
    front = sorted(run[FRONT].to_table([x, y]).to_pylist(), key=lambda row: row[x])
    every, goals = [_scores(run, name).values() for name in (x, y)], _goals(run)
    best = [[row[name] for row in front] for name in (x, y)]
    traces = [
        charts.line("trials", *every, mode="markers", opacity=0.5),
        charts.line("Pareto front", *best, mode="markers", marker={"size": 11}),
    ]
    return charts.chart("The trade-off", traces, *(" ".join(goals[name]) for name in (x, y)))


def _goals(run: Results) -> dict[str, list[str]]:
    search = run.manifest["search"]
    way = "minimize" if search["minimize"] else "maximize"
    return dict(search.get("goals") or {"objective": [way, search[way]]})


def _trials(run: Results) -> dict[int, dict[str, Any]]:
    """Return each trial's row of the table `points`, by its first point.

    A trial failed if any of its seeds did.
    """
    names = [
        n for n in run.column_names("points") if n in ("state", "trial", "confirms", *_goals(run))
    ]
    rows = (row for batch in run.reader("points")(names) for row in batch.to_pylist())
    firsts, trials = dict[int, int](), dict[int, dict[str, Any]]()
    for point, row in enumerate(rows):
        if not row.get("confirms"):
            trial = trials.setdefault(firsts.setdefault(row.get("trial", point), point), row)
            trial |= {"state": row["state"]} if row["state"] == PointState.FAILED else {}
    return trials


def _scores(run: Results, goal: str) -> dict[int, float]:
    return {point: row[goal] for point, row in _trials(run).items() if row[goal] is not None}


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
    end = words.index("--") if "--" in words else len(words)
    words, program = words[:end], words[end:]
    several = ["-m"] if "confirmed" in run.manifest else []
    dropped = (*_OF_THE_SEARCH, *(f"{name}=" for name in run.manifest["search"]["space"]))
    kept = [w for w in words if w != "-m" and not w.lstrip("+").startswith(dropped)]
    if any(word.startswith("experiment=") for word in kept):
        kept += ["~search", "~name", "~points", "~where"]
    best = [f"{name}={as_override(value)}" for name, value in chosen.items()]
    return shlex.join([*kept, *several, *best, *program])
