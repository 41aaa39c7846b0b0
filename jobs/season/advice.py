"""Says what a run of seasons shows about scores and queues.

Nothing is called best unless the seasons' intervals say so, and no key is suggested that the run
has or could not use.
"""

from collections.abc import Iterator

from triptych.sdk.views import Answer, Block, Note, Row, View, counted, estimate

from .comparing import choices_of, is_below, leaders, rivals
from .wording import SCORE_NAMES, THREE, listed

_POLICY_KEYS = ("queue", "score", "window", "widening", "teams")
_MOST_ANSWERS = 4


def answers(view: View) -> Iterator[Block]:
    """Yield the run's size, its best scores and queues, and any cautions about them."""
    (totals,) = view.data.rows(
        "select sum(matches)::bigint as matches, count(distinct (point, season)) as seasons,"
        " max(job_lobby // case job_mode when 'solo' then 1 when 'duo' then 2 when 'squad' then 3"
        " else job_lobby end) as teams from season_metrics"
    )
    yield Answer(
        f"{counted(totals['matches'], 'match', 'matches')} in "
        f"{counted(totals['seasons'], 'season')}."
    )
    settings = [view.parameters(point) for point in view.points]
    skilled = [own for own in settings if own["job.outcome"] == "skill"]
    if not totals["matches"]:
        yield Note("No match could start: a match needs two whole teams that the queue accepts.")
    elif not skilled:
        uneven = (
            " job.activity=uneven"
            if all(own["job.activity"] != "uneven" for own in settings)
            else ""
        )
        yield Note(
            f"Results are pure chance here. To judge queues and scores, add "
            f"job.outcome=skill{uneven}."
        )
    elif all(own["job.seasons"] == 1 for own in skilled):
        yield Note(
            "One season has no intervals, so no score or queue is called best. Raise job.seasons."
        )
    else:
        yield from _scores(view)
        yield from _queues(view)
    yield from _cautions(view)
    if totals["teams"] > 101:
        yield Note("A match of more than 101 teams gives everyone 0 under the specified formula.")


def last_scores(view: View) -> dict[int, dict[str, Row]]:
    """Return each season's final correlation and accuracy, as lists, by point and score."""
    parts = [
        f"select point, season, round, job_rounds, '{s}' as score, {s}_correlation as correlation,"
        f" {s}_accuracy as accuracy from season_metrics"
        for s in THREE
    ]
    if "season_scores" in view.run:
        parts.append(
            "select point, season, round, job_rounds, score, correlation, accuracy from "
            "season_scores"
        )
    found: dict[int, dict[str, Row]] = {}
    for row in view.data.rows(
        "select point, score, list(correlation order by season) as correlation, "
        "list(accuracy order by season) as accuracy"
        f" from ({' union all '.join(parts)}) where round = job_rounds group by all order by 1, 2"
    ):
        found.setdefault(row["point"], {})[row["score"]] = row
    return found


def _scores(view: View) -> Iterator[Block]:
    verdicts: dict[str, list[int]] = {}
    for point, scores in last_scores(view).items():
        costs = {
            name: [None if c is None else -c for c in own["correlation"]]
            for name, own in scores.items()
        }
        if not (close := leaders(costs, costs.__getitem__)) or len(costs[close[0]]) == 1:
            continue
        names = sorted(SCORE_NAMES.get(name, name) for name in close)
        if not is_below(costs[close[0]], [0] * len(costs[close[0]])):
            verdict = "No score is shown to follow true skill"
        elif len(close) == 1:
            verdict = f"True skill is ranked best by {names[0]}"
        else:
            verdict = f"At ranking true skill, {listed(names)} are within noise of each other"
        verdicts.setdefault(verdict, []).append(point)
    for verdict, points in verdicts.items():
        some = listed([view.label(point) for point in points], 3)
        yield Answer(f"{verdict}{f', with {some}' if len(points) < len(view.points) else ''}.")


def _queues(view: View) -> Iterator[Block]:
    sql = (
        "select point, list(skill_spread order by season) as spread, list(wait_p99 order by "
        "season) as wait"
    )
    last = {
        row["point"]: row
        for row in view.data.rows(f"{sql} from season_metrics where round = job_rounds group by 1")
    }
    games = [
        (game, points) for game, points in rivals(view, _POLICY_KEYS).items() if len(points) > 1
    ]

    def unused(point: int) -> tuple[str, ...]:
        return (
            ()
            if view.parameters(point)["job.queue"] == "window"
            else ("job.window", "job.widening")
        )

    for game, points in games[:_MOST_ANSWERS]:
        names, where = choices_of(view, points, unused), f"With {game}: " if game else ""
        points = [point for point in points if None not in last[point]["spread"]]
        if len(points) < 2:
            continue
        close = leaders(points, lambda point: last[point]["spread"])
        if len(close) > 1:
            some = listed([names[point] for point in close], 4)
            yield Answer(f"{where}{some} are within noise of each other for even lobbies.")
            continue
        best = last[close[0]]
        quicker = [names[point] for point in points if is_below(last[point]["wait"], best["wait"])]
        yield Answer(
            f"{where}{names[close[0]]} has the most even lobbies, with a skill spread of "
            f"{estimate(best['spread'])}"
            + (f", but longer waits than {listed(quicker[:4])}" if quicker else "")
            + "."
        )
    if games:
        yield Note(
            "Rounds hide what a queue costs in waiting. job=matchmaker gives that in seconds."
        )
    if more := games[_MOST_ANSWERS:]:
        yield Note(f"Queues are not compared in {counted(len(more), 'further setting')}.")


def _cautions(view: View) -> Iterator[Block]:
    """Yield notes on what makes a low spread of skill count for less than it seems.

    Short matches are not reported with a roster, which may bring games of its own.
    """
    found: dict[str, list[str]] = {}
    for row in view.data.rows(
        "select point, sum(matches) as matches, sum(waiting) as waiting, any_value(seats) as seats,"
        " min(matches) filter (round = job_rounds) as fewest from season_metrics join"
        " (select point, sum(games) as seats from season_players group by 1) using (point)"
        " group by 1 having sum(matches) > 0 order by 1"
    ):
        own, label = view.parameters(row["point"]), view.label(row["point"])
        size = row["seats"] / row["matches"]
        if not own["job.roster"] and size < 0.95 * own["job.lobby"]:
            shown = f"{label} ({size:.1f} of {own['job.lobby']} players)"
            found.setdefault("Many matches are short, on average", []).append(shown)
        rounds_measured = -(-own["job.rounds"] // own["job.metrics_every"])
        if (
            not own["job.capacity"]
            and row["waiting"] / rounds_measured > row["seats"] / own["job.rounds"]
        ):
            shown = f"{label} ({counted(int(row['matches']), 'match', 'matches')})"
            found.setdefault("More players wait than play", []).append(shown)
        if not row["fewest"] and own["job.ratings"]:
            caution = "A season's last rounds had no match, so the lobbies' figures leave it out"
            found.setdefault(caution, []).append(label)
    for caution, labels in found.items():
        yield Note(f"{caution}: {listed(labels, 4)}.")
