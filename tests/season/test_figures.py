"""Forecasts that learn from other figures, and the bookmakers as a peer."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import triptych
from tests.season.test_histories import read
from tests.support import rows, write
from triptych.jobs.season.ratings import blend

HEAD = "Date,HomeTeam,AwayTeam,FTHG,FTAG,HS,AS,B365H,B365D,B365A"


def seasons():
    """Rows in which shots tell strength better than goals do, and the odds know it."""
    from scipy.stats import skellam

    rng, found = np.random.default_rng(0), []
    skill = rng.normal(0, 0.3, 12)
    for _ in range(8):
        for home, away in rng.permutation(list(itertools.permutations(range(12), 2))):
            skill = 0.998 * skill + rng.normal(0, 0.02, 12)
            rates = np.exp(0.2 + np.array([1, -1]) * (0.1 + skill[home] - skill[away]))
            chances = skellam.sf(0, *rates), skellam.pmf(0, *rates), skellam.cdf(-1, *rates)
            day = np.datetime64("2010-01-01") + len(found)
            odds = (1 / (0.97 * np.array(chances) + 0.02)).round(3)
            found.append(
                [day, f"T{home}", f"T{away}", *rng.poisson(rates), *rng.poisson(20 * rates), *odds]
            )
    return found


def replayed(run, lines, *keys):
    write("l.csv", "\n".join([HEAD, *(",".join(map(str, line)) for line in lines)]))
    return run("job=replay", "job.file=l.csv", "job.fit=true", "job.scores=[kalman]", *keys)


@pytest.mark.slow
def test_shots_sharpen_the_forecasts(run):
    scores = {
        r["score"]: r for r in rows(replayed(run, seasons(), "job.odds=none"), "replay_scores")
    }
    assert scores["blend"]["rps"] < scores["kalman"]["rps"] - 0.002 and "bookmakers" not in scores
    bare = replayed(run, seasons(), "job.odds=none", "job.figures=none")
    assert "blend" not in {row["score"] for row in rows(bare, "replay_scores")}


@pytest.mark.slow
def test_no_forecast_uses_its_own_match(run):
    lines, at = seasons(), 800
    lines.append([lines[-1][0] + 1, "T0", "T1", "", "", "", "", 2.0, 3.5, 4.0])
    changed = [list(line) for line in lines]
    changed[at][5:] = 0, 90, 15.0, 8.0, 1.15
    one, other = (
        {
            (r["match"], r["player"]): r
            for r in rows(replayed(run, own), "replay_predictions")
            if r["score"] == "blend"
        }
        for own in (lines, changed)
    )
    assert all(one[key] == other[key] for key in one if key[0] <= at)
    assert any(one[key]["p_win"] != other[key]["p_win"] for key in one if key[0] > at)
    coming = rows(triptych.load("latest"), "replay_forecasts")
    changed[-1][7:] = 15.0, 8.0, 1.15
    assert rows(replayed(run, changed), "replay_forecasts") == coming


@pytest.mark.slow
def test_the_bookmakers_are_judged_beside_the_scores_and_never_picked(run, cli):
    lines = seasons()
    lines[-1][7:], lines[-2][7:] = ("", "", ""), (0, 0, 0)
    results = replayed(run, lines, "job.figures=none")
    errors = {}
    for row in rows(results, "replay_predictions"):
        _, home, _, own, against, *_ = lines[row["match"]]
        if row["player"] == home and row["held_out"] and row["score"] != "spicy":
            assert row["p_win"] + row["p_draw"] + row["p_loss"] == pytest.approx(1)
            error = (
                (row["p_win"] - (own > against)) ** 2 + (row["p_loss"] - (own < against)) ** 2
            ) / 2
            errors.setdefault(row["score"], []).append(error)
    scores = {row["score"]: row for row in rows(results, "replay_scores")}
    assert all(scores[name]["rps"] == pytest.approx(np.mean(own)) for name, own in errors.items())
    gaps, elo = np.array(errors["elo"][:-2]) - errors["bookmakers"], scores["elo"]
    assert (elo["priced_matches"], elo["rps_gap"]) == (526, pytest.approx(gaps.mean()))
    assert elo["rps_gap_margin"] == pytest.approx(1.9645 * gaps.std(ddof=1) / 526**0.5, rel=1e-3)
    assert scores["bookmakers"]["rps"] < scores["kalman"]["rps"]
    assert rows(results, "replay_strengths")[0]["score"] != "bookmakers"
    shown = cli("show").out
    assert "The bookmakers forecast" in shown and "best by the bookmakers" not in shown
    assert "bookmakers: draw" in Path(results.path, "report.html").read_text()


@pytest.mark.parametrize(
    ("text", "chances"),
    {
        "home,away,result,odds_home,odds_draw,odds_away // A,B,A,2,4,4": [0.5, 0.25, 0.25],
        "team1;team2;score;odds1;oddsX;odds2 // A;B;1-0;1,8;3,6;3,6": [0.5, 0.25, 0.25],
        "Winner,Loser,B365W,B365L // A,B,1.2,4.8": [0.8, 0, 0.2],
        "home,away,result,home_moneyline,away_moneyline // A,B,H,-150,125": [0.5745, 0, 0.4255],
        "home,away,result,HC,AC // A,B,H,2,2": None,
    }.items(),
)
def test_odds_are_found_by_their_headings_and_their_values(text, chances):
    found = read(text).details.chances
    assert found is None if chances is None else found[0] == pytest.approx(chances, abs=1e-4)


@pytest.mark.slow
@given(
    st.lists(
        st.tuples(st.permutations("ABCD"), st.sampled_from([np.nan, -3, 0, 5])),
        min_size=1,
        max_size=9,
    )
)
def test_a_figure_is_followed_as_by_its_twin(games):
    lines = [f"2020-01-{3 * at + 1:02},{a},{b},H" for at, ((a, b, *_), _) in enumerate(games)]
    history = read(" // ".join(["date,home,away,result", *lines]))
    own, gaps = (
        blend.Filter(2.0, 0.3, 0.5, 0.01, 0.2, -0.4),
        np.array([gap for _, gap in games], float),
    )
    state, expected, usual = {}, [], []
    for at, ((one, other, *_), gap) in enumerate(games):
        for name in (one, other):
            level, variance, last = state.get(name, (np.mean(usual or [0]) - 0.4, 0.99, at))
            state[name] = [level, variance + 0.01 + 0.2 * 3 * (at - last) / 365, at]
        (a, a_var, _), (b, b_var, _) = state[one], state[other]
        expected += [a, b]
        if not np.isnan(gap):
            whole, miss = a_var + b_var + 0.5, gap / 2 - 0.3 - (a - b)
            state[one][:2] = a + a_var / whole * miss, a_var * (1 - a_var / whole)
            state[other][:2] = b - b_var / whole * miss, b_var * (1 - b_var / whole)
        usual.append((state[one][0] + state[other][0]) / 2)
    assert blend._follow(own, gaps, history.matches, 4)[0] == pytest.approx(expected)
