import itertools
import math
from pathlib import Path

import numpy as np
import pytest

import triptych
from tests.season import naive_formats
from tests.support import command, result_tables, rows, write

pytestmark = pytest.mark.slow
RATINGS = [1800, 1700, 1650, 1500, 1500, 1380]
KING = """
def king(players, play, rng):
    holder, out = players[-1], []
    for name in reversed(players[:-1]):
        winner = play(holder, name)
        out.insert(0, holder if winner == name else name)
        holder = winner
    return [holder, out[0], out[1:]]
"""


def entrants(ratings):
    lines = [f"P{seed};{rating}" for seed, rating in enumerate(ratings)]
    write("e.csv", "Entrants\n\nPlayer;ELO\n" + "\n".join(lines[2:] + lines[:2]))
    return "job=tournament", "job.entrants=e.csv"


def league(teams=8, played=0.5, seed=0, year=2026):
    """A double round robin in which each team is a little weaker than the last."""
    rng, names, lines = np.random.default_rng(seed), [f"T{n}" for n in range(teams)], []
    pairs = rng.permutation(list(itertools.permutations(range(teams), 2)))
    for at, (home, away) in enumerate(pairs):
        rates = np.exp(0.3 + np.array([1, -1]) * (0.15 + (away - home) / teams))
        goals = ",".join(map(str, rng.poisson(rates))) if at < played * len(pairs) else ","
        date = np.datetime64(f"{year}-01-01") + at * 300 // len(pairs)
        lines.append(f"{date},{names[home]},{names[away]},{goals}\n")
    return "date,home,away,home_goals,away_goals\n" + "".join(lines)


def assert_exact(results, exact):
    odds = rows(results, "tournament_odds")
    misses = [
        (r["probability"] - exact[int(r["player"][1:]), r["place"]]) / r["error"] for r in odds
    ]
    assert max(map(abs, misses)) < 4 and 0.3 < np.mean(np.square(misses)) < 2
    assert sum(row["probability"] for row in odds) == pytest.approx(
        len({r["player"] for r in odds})
    )


@pytest.mark.parametrize(("count", "best_of"), [(6, 1), (5, 3), (4, 1)])
def test_a_knockout_meets_its_exact_odds(run, count, best_of):
    results = run(*entrants(RATINGS[:count]), f"job.best_of={best_of}", "job.repeats=1e6")
    assert_exact(results, naive_formats.knockout_odds(RATINGS[:count], best_of))


@pytest.mark.parametrize(("count", "draws", "legs"), [(4, 0.25, 1), (3, 0, 2), (5, 0.1, 1)])
def test_a_round_robin_meets_its_exact_odds(run, count, draws, legs):
    keys = "job.format=round_robin", f"job.draws={draws}", f"job.legs={legs}", "job.repeats=1e7"
    results = run(*entrants(RATINGS[:count]), *keys)
    assert_exact(results, naive_formats.round_robin_odds(RATINGS[:count], draws, legs))


def test_doubt_about_a_rating_lowers_the_favourites_odds(run):
    write("e.csv", "name,rating,rd\nA,1700,200\nB,1500,\n")
    results = run("job=tournament", "job.entrants=e.csv", "job.deviation=150", "job.repeats=1e6")
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    exact = weights @ (1 / (1 + 10 ** (-(200 + 250 * nodes) / 400))) / math.sqrt(2 * math.pi)
    first = rows(results, "tournament_odds")[0]
    assert abs(first["probability"] - exact) < 4 * first["error"] and exact < 0.71


def test_odds_are_the_same_on_any_executor_and_batch_size(run):
    write("own.py", KING), write("l.csv", league())
    formats = "knockout,double_knockout,round_robin,swiss,groups,lobbies,own.py:king"
    for keys in (
        (f"job.format={formats}", "job.players=13", "job.deviation=40", "job.draws=0.2"),
        ("job.file=l.csv",),
    ):
        keys = "job=tournament", "job.repeats=700", *keys
        done = command("run", "-m", *keys, "executor=ray", "job.batch=97", "out=ray")
        assert done.returncode == 0, done.stderr
        assert result_tables(triptych.load("latest", "ray")) == result_tables(run(*keys))


def test_an_own_format_meets_the_same_luck(run):
    write("own.py", "def one(players, play, rng): return [play(*players)]\n" + KING)
    results = run(*entrants(RATINGS[:2]), "job.format=knockout,own.py:one", "job.repeats=3000")
    chances = [row["probability"] for row in rows(results, "tournament_odds")]
    assert chances[:4] == chances[4:]
    results = run(*entrants(RATINGS), "job.format=own.py:king", "job.repeats=500")
    assert {row["place"] for row in rows(results, "tournament_odds")} == {1, 2, 3}
    assert [rows(results, "tournament_formats")[0][n] for n in ("matches", "rounds")] == [5, 5]


def test_formats_are_compared(cli):
    done = cli("run", "experiment=tournament_formats", "job.repeats=300", "executor=inline")
    assert "rounds=10 crowns the best" in done.out.splitlines()[0] and "dead matches" in done.out


def test_a_half_played_league_gives_title_and_relegation_odds(cli):
    write("l.csv", text := league())
    done = cli(
        "run", "job=tournament", "job.file=l.csv", "job.adjustments=['T0:-2']", "job.relegated=1"
    )
    assert "Likeliest to win: T" in done.out and "Likeliest to be relegated, in last" in done.out
    results, points = triptych.load("latest"), dict.fromkeys([f"T{n}" for n in range(8)], 0)
    for _, home, away, own, other in (line.split(",") for line in text.split()[1:29]):
        points[home] += (1, 3, 0)[np.sign(int(own) - int(other))]
        points[away] += (1, 0, 3)[np.sign(int(own) - int(other))]
    points["T0"] -= 2
    assert {row["player"]: row["points"] for row in rows(results, "tournament_players")} == points
    odds = {(r["player"], r["place"]): r["probability"] for r in rows(results, "tournament_odds")}
    by_result = dict.fromkeys(odds, 0)
    for row in rows(results, "tournament_stakes"):
        by_result[row["player"], row["place"]] += row["probability"] * row["repeats"] / 100_000
    assert by_result == pytest.approx(odds)
    assert "final place" in Path(results.path, "report.html").read_text()


def test_one_match_left_is_decided_as_the_table_demands(run):
    lines = ["A,B,1,0", "B,C,5,0", "C,A,0,0", "A,D,0,0", "D,C,0,0", "B,D,,"]
    write("l.csv", "home,away,home_goals,away_goals\n" + "\n".join(lines))
    stakes = rows(run("job=tournament", "job.file=l.csv"), "tournament_stakes")
    places = {(r["player"], r["result"]): r["place"] for r in stakes if r["probability"] == 1}
    assert (places["B", "win"], places["B", "draw"], places["B", "loss"]) == (1, 2, 3)


def test_earlier_seasons_teach_the_ratings_and_give_no_points(run, refusal):
    old, new = league(played=1, year=2024).splitlines(), league().splitlines()
    write("l.csv", "\n".join(old + new[1:]))
    assert "job.since=" in refusal("job=tournament", "job.file=l.csv")
    dated = run("job=tournament", "job.file=l.csv", "job.since=2026-01-01")
    write("s.csv", "\n".join([f"season,{old[0]}", *(f"{n[:4]},{n}" for n in old[1:] + new[1:])]))
    assert result_tables(run("job=tournament", "job.file=s.csv")) == result_tables(dated)
    assert sum(row["played"] for row in rows(dated, "tournament_players")) == 56


def test_slips_in_a_leagues_file_are_refused_or_told(cli, refusal):
    *lines, last = league().splitlines()
    write("typo.csv", "\n".join([*lines, last.replace(",T", ",t", 1)]))
    assert "Spell each team one way" in refusal("job=tournament", "job.file=typo.csv")
    assert "in fixtures alone" in cli("run", "job=replay", "job.file=typo.csv").err
    write("twice.csv", "\n".join([*lines, lines[1], last.replace(",,", ",P,P")]))
    said = cli("run", "job=tournament", "job.file=twice.csv", "job.repeats=9").err
    assert "most teams play 14 matches" in said and said.count(" 15") == 2
    assert "Drop job.draws" in refusal("job=tournament", "job.file=twice.csv", "job.draws=0.2")


def test_a_replays_run_gives_the_entrants(run):
    write("l.csv", league(played=1))
    run("job=replay", "job.file=l.csv", "job.fit=true", "name=rated")
    best = sorted(rows(triptych.load("rated"), "replay_strengths"), key=lambda r: -r["rating"])
    for name in ("rated", "results/rated"):
        own = rows(
            run("job=tournament", f"job.entrants={name}", "job.players=4"), "tournament_players"
        )
        assert [(r["player"], r["rating"]) for r in own] == [
            (r["player"], r["rating"]) for r in best[:4]
        ]


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("name,rating // A,1500 // A,1400", "job.entrants=f", "line 3: 'A' is also on line 2"),
        ("name,rating // A,1500 // B,", "job.entrants=f", "line 3: the rating is missing"),
        ("name,rating // A,1500", "job.entrants=f", "has 1 entrants"),
        ("", "job.best_of=2", "odd number"),
        ("", "job.format=swiss job.players=6 job.rounds=6", "can play 5"),
        ("", "job.format=groups job.groups=9", "do not fill 9 groups"),
        ("", "job.since=2026-01-01", "Add job.file"),
        ("home,away,result // A,B,", "job.file=f", "no finished match"),
        ("home,away,result // A,B,H // C,D,", "job.file=f", "different leagues"),
        ("home,away,result // A,B,H // B,A,", "job.file=f job.tiebreaks=scored", "lacks scores"),
    ],
)
def test_bad_input_is_refused(refusal, text, keys, words):
    write("f", text.replace(" // ", "\n"))
    assert words in refusal("job=tournament", *keys.split())
