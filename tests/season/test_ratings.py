import itertools
import math
import random
from pathlib import Path

import elo_mmr_py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

import triptych
from tests.season.naive_ratings import TWINS
from tests.support import public_data, rows, write
from triptych.jobs.season.ratings import forecast_metrics, glicko, replayed
from triptych.jobs.season.ratings.catalogue import KINDS
from triptych.jobs.season.ratings.matches import Forecasts, Matches

pytestmark = pytest.mark.slow


def as_arrays(matches):
    seats = [
        (match, number, place, player, edge, points)
        for match, (_, teams) in enumerate(matches)
        for number, (players, place, edge, points) in enumerate(teams)
        for player in players
    ]
    return Matches.of(
        *map(np.array, zip(*seats, strict=True)), np.array([day for day, _ in matches])
    )


def invented(rng, count, sizes, largest_team=2):
    matches, day = [], 0
    for _ in range(count):
        size, players, day = (
            rng.choice(sizes),
            rng.sample(range(200), 200),
            day + rng.choice([0, 40]),
        )
        players = players if max(sizes) > 9 else [player for player in players if player < 12]
        points, has_points = (
            sorted((rng.randrange(size + 1) for _ in range(size)), reverse=True),
            rng.random() < 0.6,
        )
        teams = [
            (
                [players.pop() for _ in range(rng.randint(1, largest_team))],
                points.index(own),
                rng.random() < 0.4,
                own if has_points else math.nan,
            )
            for own in points
        ]
        matches.append((day, teams))
    return matches


@pytest.mark.parametrize("name", KINDS)
@settings(max_examples=12)
@given(seed=st.integers(0, 999), sizes=st.sampled_from([(2,), (2, 3, 6), (2, 45)]))
def test_a_score_equals_its_twin(name, seed, sizes):
    rng, kind = random.Random(seed), KINDS[name]
    changed = {
        own: rng.uniform(-1, 1) * kind.steps[own]
        if own in kind.steps
        else value * rng.uniform(0.6, 1.6)
        for own, value in kind.usual._asdict().items()
    }
    parameters, matches = kind.usual._replace(**changed), invented(rng, 10, sizes)
    found = kind(200, parameters).play(as_arrays(matches))
    for ours, theirs in zip(
        found, zip(*TWINS[name](parameters, matches), strict=True), strict=True
    ):
        assert list(ours) == pytest.approx(
            [*itertools.chain(*theirs)], rel=1e-4 if 45 in sizes else 1e-7
        )


def test_glickmans_own_example():
    score = glicko.Glicko2(4, glicko.Parameters())
    score.state["rating"], score.state["variance"] = (
        (1700, 1550, 1500, 1400),
        np.square(np.array([300, 100, 200, 30]) / glicko.SCALE),
    )
    score.play(as_arrays([(0, [([n], n, False, math.nan) for n in range(4)])]))
    assert (score.state["rating"][2], score.deviations(0)[2]) == pytest.approx(
        (1464.06, 151.52), abs=0.01
    )
    assert score.state["volatility"][2] == pytest.approx(0.05999, abs=1e-5)


@pytest.mark.parametrize(("count", "sizes", "within"), [(12, (5, 150), 0.02), (80, (5, 150), 3)])
def test_elo_mmr_agrees_with_its_authors_package(count, sizes, within):
    """Past twelve games a player's oldest performances are merged, which the package puts off."""
    matches = [
        (0, [(p, place, False, x) for p, place, _, x in teams])
        for _, teams in invented(random.Random(0), count, sizes, 1)
    ]
    contests = [
        elo_mmr_py.Contest(
            [(str(t[0][0]), t[1], t[1] + sum(o[1] == t[1] for o in teams) - 1) for t in teams]
        )
        for _, teams in matches
    ]
    (score := KINDS["elo_mmr"](200, KINDS["elo_mmr"].usual)).play(as_arrays(matches))
    theirs = elo_mmr_py.rate_latest(contests)
    players = np.array([*map(int, theirs)])
    assert list(score.ratings(players)) == pytest.approx(
        [p.mu for p in theirs.values()], abs=within
    )
    assert list(score.deviations(0)[players]) == pytest.approx([p.sig for p in theirs.values()])


@given(st.integers(0, 999))
def test_pairs_are_counted_as_one_by_one(seed):
    matches = invented(rng := random.Random(seed), 3, (2, 9, 100), 1)
    arrays = as_arrays(matches)
    forecasts, found = Forecasts.room_for(arrays), []
    forecasts.strength[:] = [rng.randrange(20) for _ in arrays.place]
    for first, end in itertools.pairwise(arrays.teams):
        pairs = [
            (a, b)
            for a, b in itertools.combinations(range(first, end), 2)
            if arrays.place[a] < arrays.place[b]
        ]
        found.append(
            (
                len(pairs),
                sum(np.sign(forecasts.strength[a] - forecasts.strength[b]) + 1 for a, b in pairs)
                / 2,
            )
        )
    assert list(zip(*forecast_metrics.marks(arrays, forecasts)[:2], strict=True)) == found


def test_elo_in_a_crowd_is_elo():
    rng, count = np.random.default_rng(0), 10_001
    matches = [
        (0, [([p], n // 2 * 2, False, math.nan) for n, p in enumerate(rng.permutation(count))])
        for _ in range(2)
    ]
    three = replayed.play(
        records := replayed.new_records(count), arrays := as_arrays(matches), 100.0
    )
    before, places = three.elo.rating[count:], arrays.place[count:]
    for seat in (0, 77, count - 1):
        won = (np.sign(places - places[seat]) + 1) / 2 - 1 / (
            1 + 10 ** ((before - before[seat]) / 400)
        )
        assert records["elo"][arrays.player[count + seat]] == pytest.approx(
            before[seat] + 100 * won.sum() / (count - 1), abs=1e-3
        )


def league(count=1200):
    rng = np.random.default_rng(1)
    skills, home = rng.normal(0, 0.45, 30), rng.integers(0, 30, count)
    away = (home + rng.integers(1, 30, count)) % 30
    lead = skills[home] - skills[away] + 0.3
    columns = {
        "home": home,
        "away": away,
        "home_score": rng.poisson(2 * np.exp(lead / 2)),
        "away_score": rng.poisson(2 * np.exp(-lead / 2)),
    }
    return pd.DataFrame({"date": pd.date_range("2020-01-01", periods=count), **columns})


OWN = (
    "def wins(teams, ranks):\n    for team, rank in zip(teams, ranks):\n        for player in "
    "team:\n            player['rating'] += (rank == 1) - 0.5\n"
)


def replay(run, table, *keys):
    table.to_csv("h.csv", index=False)
    results = run("job=replay", "job.file=h.csv", *keys)
    return results, results["replay_predictions"].to_table().to_pandas()


@pytest.mark.parametrize("layout", ["duels", "lobbies"])
def test_no_prediction_knows_its_own_result_or_a_later_one(run, layout):
    write("mine.py", OWN)
    if layout == "duels":
        table, cut = league(200), 130
        changed = table.copy()
        changed.loc[cut:, ["home_score", "away_score"]] = (
            3 * table.loc[cut:, ["away_score", "home_score"]].to_numpy()
        )
    else:
        rng, cut = np.random.default_rng(0), 12
        seats = [
            (m, p, rng.integers(1, 30)) for m in range(20) for p in rng.permutation(60 + 5 * m)[:40]
        ]
        table = pd.DataFrame(seats, columns=["match", "player", "rank"])
        changed = table.assign(rank=np.where(table.match < cut, table["rank"], 31 - table["rank"]))
    one, other = (
        replay(run, each, "job.fit=true", "job.scores=[mine.py:wins]")[1]
        .set_index(["match", "score", "player"])
        .sort_index()[["rating", "win_probability"]]
        for each in (table, changed)
    )
    assert one.index.levels[1].size == 8 and one.loc[:cut].equals(other.loc[:cut])
    assert (one.rating != other.rating).groupby("score").any().all()


def test_the_scores_are_what_the_predictions_give_and_fitting_pays(run, cli):
    results, predictions = replay(run, league(), "job.fit=true")
    scores = {row["score"]: row for row in rows(results, "replay_scores")}
    assert (predictions.held_out == (predictions.match >= 600)).all()
    duels = predictions[
        predictions.held_out
        & (predictions.groupby(["score", "match"])["rank"].transform("max") == 2)
    ]
    chances = (
        duels[duels["rank"] == 1]
        .pivot(index="match", columns="score", values="win_probability")
        .drop(columns="spicy")
    )
    losses = -np.log(chances)
    for score, own in chances.items():
        gaps = losses[score] - losses[losses.mean().idxmin()]
        assert (
            scores[score]["held_out_accuracy"],
            scores[score]["held_out_log_loss"],
        ) == pytest.approx(((np.sign(own - 0.5).mean() + 1) / 2, losses[score].mean()))
        assert scores[score]["log_loss_margin"] == pytest.approx(1.965 * gaps.sem(), rel=0.01)
    assert scores["kalman"]["held_out_log_loss"] < scores["elo"]["held_out_log_loss"]
    assert all(
        row["value"] > 0
        for row in rows(results, "replay_parameters")
        if row["parameter"] == "advantage"
    )
    assert (
        "Leaderboard by" in cli("show").out
        and "Leaderboard by elo_mmr" in cli("show", "--score", "elo_mmr").out
    )
    assert len(cli("export").out.splitlines()) == 31


def test_a_column_of_winners_is_no_advantage(run, cli):
    table = (
        league(400)
        .query("home_score > away_score")
        .set_axis(["date", "player1", "player2", "score1", "score2"], axis=1)
    )
    results, _ = replay(run, table, "job.fit=true")
    assert {
        row["value"]
        for row in rows(results, "replay_parameters")
        if row["parameter"] == "advantage"
    } == {0}


def test_no_score_wins_on_chance_and_a_short_streak_does_not_lead(run, cli):
    rng = np.random.default_rng(0)
    replay(
        run,
        pd.DataFrame([rng.permutation(20)[:2] for _ in range(400)], columns=["winner", "loser"]),
    )
    assert "within noise" in " ".join(cli("show").out.split())
    table = league()
    table.loc[1191:, ["home", "home_score", "away_score"]] = 99, 1, 0
    results, _ = replay(run, table)
    assert max(rows(results, "replay_players"), key=lambda row: row["mu"])["player"] == "99"
    assert not cli("export").out.splitlines()[1].strip('"').startswith("99")


def test_elos_k_is_a_key(run):
    write("h.csv", "winner,loser\nA,B\n")
    assert [
        r["elo"]
        for r in rows(run("job=replay", "job.file=h.csv", "job.elo_k=10"), "replay_players")
    ] == [1505, 1495]
    played = run("job=season", "job.players=2", "job.rounds=1", "job.ratings=true", "job.elo_k=10")
    assert {row["elo"] for row in rows(played, "season_players")} == {1505, 1495}


def test_a_season_follows_the_further_scores_as_a_replay_of_it_does(run):
    write("mine.py", OWN)
    scores = "job.scores=[glicko2,elo_mmr,kalman,mine.py:wins]"
    season = run(
        "job=season",
        "job.players=40",
        "job.rounds=9",
        "job.mode=duo",
        "job.outcome=skill",
        "job.history=true",
        scores,
    )
    history = season["season_matches"].to_table().to_pandas()
    history["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(history["round"], "D")
    replayed, _ = replay(run, history[["date", "match", "player", "team", "rank"]], scores)
    theirs = {
        (row["score"], int(row["player"])): row["rating"]
        for row in rows(replayed, "replay_ratings")
    }
    ours = season["season_ratings"].to_table().to_pandas()
    assert (
        list(ours.rating)
        == pytest.approx([theirs[each] for each in zip(ours.score, ours.player, strict=True)])
        and len(ours) == 160
    )
    skills = [row["skill"] for row in rows(season, "season_players")]
    for row in rows(season, "season_scores")[-4:]:
        assert row["correlation"] == pytest.approx(
            spearmanr(skills, ours.rating[ours.score == row["score"]]).statistic
        )


def test_a_queue_and_its_teams_can_go_by_an_own_score(run):
    """This score is the spicy index of a duel, less its start."""
    write("mine.py", OWN.replace("(rank == 1) - 0.5", "100 * (rank == 1)"))
    keys = (
        "job=season job.players=36 job.rounds=8 job.mode=teams job.teams=balanced "
        "job.queue=rating job.history=true"
    )
    own, spicy = (
        rows(run(*keys.split(), f"job.score={score}"), "season_matches")
        for score in ("mine.py:wins", "spicy")
    )
    assert own == spicy != rows(run(*keys.split()), "season_matches")


def test_a_season_takes_an_own_queue_and_an_own_match_and_can_be_rerun(run, cli):
    write(
        "rules/mine.py",
        "def newest(tickets, pool):\n    return [sorted(tickets, key=lambda t: -t.id)[:4]]\n"
        "def by_id(teams, rng):\n    return [max(team[0].id, 3) for team in teams]\n"
        "def mute(teams, rng): pass\n"
        "def three(tickets, pool): return [tickets[:3], tickets[3:]]\n",
    )
    keys = "job=season", "job.players=6", "job.rounds=1", "job.lobby=4", "job.history=true"
    results = run(
        *keys, "job.queue=rules/mine.py:newest", "job.match=rules/mine.py:by_id", "name=own"
    )
    assert [(r["player"], r["rank"], r["gain"]) for r in rows(results, "season_matches")] == [
        (5, 1, 99),
        (4, 2, 66),
        (3, 3, 33),
        (2, 3, 33),
    ]
    for key, words in (
        ("job.match=rules/mine.py:mute", "a number for each of the 4 teams"),
        ("job.queue=rules/mine.py:three", "second short match"),
    ):
        with pytest.raises(triptych.RunError, match=words):
            run(*keys, key)
    Path("rules/mine.py").unlink()
    assert "reproduced" in cli("rerun", "own").out


def test_a_function_typed_in_python_can_be_a_score():
    def games(teams, ranks):
        for (player,) in teams:
            player["rating"] += 1

    results = triptych.run(
        ["job=season", "executor=inline"], points=[{"players": 2, "rounds": 3, "score": games}]
    )
    assert [row["rating"] for row in rows(results, "season_ratings")] == [3, 3]


def test_the_public_histories_meet_their_marks(run, cli):
    folder = public_data("season") / "real"
    football = rows(
        run("job=replay", f"job.file={folder}/results.csv.gz", "job.fit=true"), "replay_scores"
    )[-1]
    assert (
        football["held_out_duels"] == 18_996
        and football["held_out_log_loss"] < 0.475
        and football["held_out_accuracy"] > 0.768
    )
    contests = run("job=replay", f"job.file={folder}/codeforces.tar.gz", "job.fit=true")
    assert rows(contests, "replay_scores")[-1]["held_out_accuracy"] > 0.6801
