"""Real histories, from the folder that TRIPTYCH_PUBLIC_DATA names, beside their peers."""

import json
import math
import os
import tarfile
from pathlib import Path

import elo_mmr_py
import numpy as np
import pandas as pd
from scipy.optimize import minimize

from tests.benchmarks.measure import Figure, in_turns, inline, ratio, usage
from tests.support import rows

REAL = Path(os.getenv("TRIPTYCH_PUBLIC_DATA", "absent"), "season/real").absolute()
LEAGUES = REAL.with_name("leagues")


def scores(results):
    return {row["score"]: row for row in rows(results, "replay_scores")}


def elo_leads(games, k, advantage, has_draws=False):
    """The winner's lead before each match. For a draw it is NaN, or else the home side's."""
    ratings, leads = {}, []
    for home, away, is_neutral, sign in games:
        lead = ratings.get(home, 0) - ratings.get(away, 0) + advantage * (not is_neutral)
        change = k * ((sign + 1) / 2 - 1 / (1 + 10 ** (-lead / 400)))
        ratings[home], ratings[away] = ratings.get(home, 0) + change, ratings.get(away, 0) - change
        leads.append(lead * sign if sign else lead if has_draws else math.nan)
    return np.array(leads)


def log_loss(leads):
    return np.log1p(10 ** (-leads[~np.isnan(leads)] / 400)).mean()


def ordered_logit_rps(games, tuned):
    leads, half = elo_leads(games, *tuned, has_draws=True) / 174, len(games) // 2
    drew = np.array([not game[3] for game in games])

    def chances(x):
        return (1 / (1 + np.exp(x[1] - side * x[0] * leads)) for side in (1, -1))

    def loss(x):
        won, lost = chances(x)
        return -np.log(np.where(drew, 1 - won - lost, won))[:half].mean()

    won, lost = chances(minimize(loss, (1, 0.6), method="Nelder-Mead").x)
    return ((won - ~drew) ** 2 + lost**2)[half:].mean() / 2


def football():
    table = pd.read_csv(file := REAL / "results.csv.gz")
    signs = np.sign(table.home_score - table.away_score).tolist()
    games, half = (
        list(zip(table.home_team, table.away_team, table.neutral, signs, strict=True)),
        len(table) // 2,
    )
    tuned = minimize(
        lambda x: log_loss(elo_leads(games[:half], *x)), (32, 50), method="Nelder-Mead"
    ).x
    leads = elo_leads(games, *tuned)[half:]
    ours = scores(inline("job=replay", f"job.file={file}", "job.fit=true"))["kalman"]
    assert ours["held_out_duels"] == (~np.isnan(leads)).sum()
    peer = "Elo tuned to K = {:.0f} and {:.0f} at home".format(*tuned)
    yield Figure(
        "football, `kalman`'s held-out log loss",
        ours["held_out_log_loss"],
        "",
        at_most=0.475,
        detail=f"{peer}: {log_loss(leads):.4f}",
    )
    detail = f"that Elo with an ordered logit: {ordered_logit_rps(games, tuned):.4f}"
    yield Figure("… ranked probability score", ours["rps"], "", at_most=0.17, detail=detail)
    right = (np.nanmean(np.sign(leads)) + 1) / 2
    yield Figure(
        "… and accuracy", ours["held_out_accuracy"], "", 0.768, detail=f"that Elo: {right:.4f}"
    )
    spent = usage(
        "run", "job=replay", f"job.file={file}", "job.fit=true", "executor=inline"
    ).seconds
    yield Figure("… the whole command, fitting four scores", spent, "s", at_most=30)


def peer_accuracy(contests, players):
    before = [{} for _ in contests]
    for name, player in players.items():
        for earlier, event in zip([None, *player.events], player.events, strict=False):
            before[event.contest_index][name] = earlier.rating_mu if earlier else 1500
    right = pairs = 0
    for contest, ratings in list(zip(contests, before, strict=True))[len(contests) // 2 :]:
        rating, place = np.array(
            [(ratings.get(name, 1500), low) for name, low, _ in contest.standings]
        ).T
        calls = np.sign(rating[:, None] - rating)[place[:, None] < place]
        right, pairs = right + (calls + 1).sum() / 2, pairs + len(calls)
    return right / pairs


def codeforces():
    file, found = REAL / "codeforces.tar.gz", {}

    def peer():
        with tarfile.open(file) as archive:
            read = [json.load(archive.extractfile(entry)) for entry in archive if entry.isfile()]
        contests = [
            elo_mmr_py.Contest([*map(tuple, c["standings"])], time_seconds=c["time_seconds"])
            for c in read
        ]
        found["peer"] = contests, elo_mmr_py.rate(contests)

    def ours(*keys):
        return lambda: found.update(scores(inline("job=replay", f"job.file={file}", *keys)))

    ours("job.fit=true")()
    theirs, plain, fitted = in_turns(peer, ours("job.scores=[elo_mmr]"), ours("job.fit=true"))
    floor, others = (
        peer_accuracy(*found["peer"]),
        f"fitted `elo_mmr` {found['elo_mmr']['held_out_accuracy']:.4f}",
    )
    detail = f"Elo-MMR-Py {floor:.4f}; {others}"
    yield Figure(
        "Codeforces, `kalman`'s held-out pairs called right",
        found["kalman"]["held_out_accuracy"],
        "",
        round(floor, 4),
        detail=detail,
    )
    yield ratio(
        "… Elo-MMR-Py's time on two cores, over a run with `elo_mmr` on one", theirs, plain, 1
    )
    yield ratio("… and over a run that fits four scores", theirs, fitted, 1)


def two_million_rows():
    rng, count = np.random.default_rng(0), 2_000_000
    names, days = (
        np.array([f"player {n}" for n in range(100_000)]),
        pd.date_range("2020-01-01", periods=1000).date,
    )
    first, seat = rng.integers(0, len(names), count), np.arange(count) % 10
    when = np.array([*map(str, days)])[np.arange(count) // 2000]
    layouts = {
        "a row a player": {
            "date": when,
            "match": np.arange(count) // 10,
            "player": names[(first[::10].repeat(10) + 997 * seat) % len(names)],
            "rank": seat + 1,
        },
        "a row a match": {
            "date": when,
            "home": names[first],
            "away": names[first - 1 - seat],
            "home_score": seat % 4,
            "away_score": first % 3,
        },
    }
    for layout, columns in layouts.items():
        pd.DataFrame(columns).to_csv("large.csv", index=False)
        pd.DataFrame(columns)[:100].to_csv("small.csv", index=False)
        inline("job=replay", "job.file=small.csv")
        used = usage("run", "job=replay", "job.file=large.csv")
        yield Figure(
            f"two million rows, {layout}: the whole command", used.seconds, "s", at_most=10
        )
        yield Figure("… peak memory of its largest process", used.largest_gb, "GB", at_most=1)


def leagues():
    for name in ("premier", "bundesliga", "serie_a", "la_liga") if LEAGUES.is_dir() else ():
        found = scores(inline("job=replay", f"job.file={LEAGUES / name}", "job.fit=true"))
        own, kalman, bookmakers = (found[score] for score in ("blend", "kalman", "bookmakers"))
        detail = f"`kalman` {kalman['rps']:.4f}; Bet365 {bookmakers['rps']:.4f}; behind it by "
        detail += f"{own['rps_gap']:.4f} ± {own['rps_gap_margin']:.4f}"
        detail += f" over {own['priced_matches']:,} matches"
        target = 0.1949 if name == "premier" else round(kalman["rps"] - 0.0018, 4)
        yield Figure(
            f"{name}, `blend`'s held-out ranked probability score",
            own["rps"],
            "",
            None,
            target,
            detail,
        )


BENCHMARKS = (*((football, codeforces) if REAL.is_dir() else ()), leagues, two_million_rows)
