"""A file's own structure is understood, or else asked for."""

import itertools
import re
from pathlib import Path

import pytest

import triptych
from tests.season.test_competitions import places, reached
from tests.season.test_tournaments import league
from tests.support import result_tables, rows, write

pytestmark = pytest.mark.slow
CASES = Path(__file__).with_name("histories")
HEAD = "round,home,away,score"
TABLE = [
    f"Matchday {1 + at},{a},{b},{int(a < b)}-{int(b < a)}"
    for at, (a, b) in enumerate(itertools.permutations("ABCDEF", 2))
]
BARE = [line.split(",", 1)[1] for line in TABLE]
SPLIT = [
    f"{half} 31,{a},{b},0-1"
    for half, teams in (("Top", "ABC"), ("Bottom", "DEF"))
    for a, b in itertools.permutations(teams, 2)
]


def keys_for(*lines):
    write("f.csv", "\n".join(lines))
    return "job=tournament", "job.file=f.csv", "job.repeats=3000"


def winners(results):
    return {name for name, chance in reached(results, "winner").items() if chance}


def test_a_cup_is_played_as_a_cup(run, cli):
    done = cli("run", "job=tournament", f"job.file={CASES}/final_to_play.csv")
    assert winners(triptych.load("latest")) == {"Ash", "Fir"} and "relegated" not in done.out
    finalists = reached(run("job=tournament", f"job.file={CASES}/semis_to_play.csv"), "final")
    assert (
        finalists["Ash"] + finalists["Cedar"]
        == pytest.approx(1)
        == finalists["Fir"] + finalists["Pine"]
    )


def test_a_cup_may_be_listed_backwards_with_byes_and_a_walkover(run):
    lines = "round,p1,p2,winner", "F,A,E,", "SF,A,C,A", "SF,E,F,", "QF,C,D,C", "QF,F,G,F"
    assert winners(results := run(*keys_for(*lines))) == {"A", "E"}
    assert places(results)["F", 3] == places(results)["D", 5] == 1


def test_play_offs_follow_their_league(run, cli):
    late = "Semi-finals,F,C,2-0", "Semi-finals,E,D,1-1", "Semi-finals,C,F,", "Semi-finals,D,E,"
    done = cli("run", *keys_for(HEAD, *TABLE, *late))
    assert "Likeliest to win the play-offs" in done.out and "is one game" in done.err
    assert winners(results := triptych.load("latest")) == {*"CDEF"} and places(results)["A", 1] == 1
    shipped = run(*keys_for(HEAD, *TABLE, *late[:2]), "job.competition=league_with_playoffs")
    assert reached(shipped, "promoted")["B"] == 1 > reached(shipped, "promoted")["F"] > 0


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([HEAD, *TABLE, "Final,TBD,TBD,"], "does not say who goes on"),
        ([HEAD, *TABLE, "Semi-finals,F,C,2-0"], "do not make one bracket"),
        ([HEAD, *TABLE, "Play-offs,F,C,2-0"], "how many rounds follow"),
        ([HEAD, *TABLE, "SF,F,C,2-0", "SF,E,D,1-0"], "first of several games"),
        ([HEAD, *TABLE, "Final,A,B,2-0", "Final,A,B,2-0", "Final,B,A,2-0"], "has 3 games"),
        (
            ["home,away,score", *BARE, "F,C,1-0", "E,D,"],
            "more games after",
        ),
        (["playoff,home,away,score", *(f"0,{n}" for n in BARE), "1,F,C,2-0"], "rounds follow"),
        ([HEAD, *TABLE, *SPLIT], "splits into"),
        (["p1,p2,winner", "A,B,A", "C,D,C", "A,C,"], "looks like a cup"),
        (["group,home,away,score", "A,A,B,1-0", "A,B,E,", "B,C,D,1-1", "B,C,F,"], "has groups"),
        (["home,away,score", "A,B,1-0", "C,D,1-1"], "only begun"),
        (["home,away,score", "A,B,1-0", "C,D,1-1", "A,C,", "B,D,"], "fixtures may be missing"),
    ],
)
def test_an_unclear_structure_is_refused_with_keys_that_work(run, refusal, lines, words):
    message = refusal(*(keys := keys_for(*lines)))
    offers = re.findall(r"job\.(?!sql)\w+=(?!FILE)\w+(?: job\.\w+=\w+)?", message)
    assert words in message and offers
    for offer in offers:
        assert rows(run(*keys, *offer.split()), "tournament_odds")


def test_a_league_that_splits_carries_each_teams_own_points(run):
    halves = "{kind: league, name: %s, from: league %s, legs: 2, carry: true}"
    stages = "{kind: league, legs: 2}", halves % ("top", "1-3"), halves % ("bottom", "4-6")
    write("c.yaml", f"stages: [{', '.join(stages)}]")
    late = [line.replace("0-1", "0-3") if ",F," in line else line for line in SPLIT]
    results = run(*keys_for(HEAD, *TABLE, *late), "job.competition=c.yaml")
    assert [places(results)[name, 1 + at] for at, name in enumerate("ABCDEF")] == [1] * 6
    table = {r["player"]: (r["played"], r["points"]) for r in rows(results, "tournament_players")}
    assert table == {name: (14, 36 - 6 * at) for at, name in enumerate("ABCDEF")}


def test_a_side_with_no_other_game_is_still_to_be_decided(run, refusal):
    late = "Semi-finals,F,C,", "Semi-finals,E,D,", "Final,Sieger HF,Sieger HF2,"
    assert winners(run(*keys_for(HEAD, *TABLE, *late))) == {*"CDEF"}
    named = [line.replace(",F,", ",Fulham FC,") for line in TABLE]
    assert "spell it one way" in refusal(*keys_for(HEAD, *named, "Final,Fulham,C,"))


def test_play_offs_after_a_partial_round_robin_are_not_counted_as_its_games(refusal):
    rounds = [f"{a},{b},1-0" for a, b in zip("ABCDEFGH", "BCDEFGHA", strict=True)] * 2
    keys = keys_for("home,away,score", *rounds, "A,C,1-0", "B,D,1-0", "A,B,0-1")
    assert "more games after" in refusal(*keys, "job.complete=false")


def test_half_a_season_is_completed_and_nobody_is_relegated_unasked(cli):
    head, *games = (line.split(",") for line in league(played=1).split())
    played = [",".join(game) for game in (head, *games) if game is head or game[1] < game[2]]
    coming = [",".join([*game[:3], ","]) for game in games if game[1] > game[2]]
    write("all.csv", "\n".join(played + coming)), write("half.csv", "\n".join(played))
    odds = []
    for name in ("all", "half"):
        done = cli("run", "job=tournament", f"job.file={name}.csv")
        assert ("made 28 missing fixtures" in done.err) == (name == "half")
        assert done.status == 0 and "relegated" not in done.out
        odds.append(places(triptych.load("latest")))
    assert odds[1] == pytest.approx(odds[0], abs=0.012)


def test_a_loss_in_overtime_can_give_a_point(run, refusal):
    keys = "job=tournament", "job.win=2", "job.overtime_loss=1"
    table = rows(run(*keys, f"job.file={CASES}/hockey.csv"), "tournament_players")
    assert {row["player"]: row["points"] for row in table} == {"Birch": 4, "Cedar": 2, "Ash": 2}
    write("l.csv", league())
    assert "job.overtime=none" in refusal(*keys, "job.file=l.csv")


def test_points_can_be_halves(run):
    keys = keys_for("white,black,result", "A,B,1/2-1/2", "B,C,1-0", "C,A,")
    table = rows(run(*keys, "job.win=1", "job.draw=0.5"), "tournament_players")
    assert {row["player"]: row["points"] for row in table} == {"A": 0.5, "B": 1.5, "C": 0}
    keys = (
        "job=tournament",
        "job.format=swiss,round_robin,groups",
        "job.draws=0.3",
        "job.repeats=500",
    )
    halves, whole = run(*keys, "job.win=1", "job.draw=0.5"), run(*keys, "job.win=2")
    assert result_tables(halves) == result_tables(whole)


def test_ratings_may_come_from_elsewhere_under_other_names(run, refusal):
    write("e.csv", "name,rating\nAsh,1900\nBirch,1500\nCedar,1500\nOak,2000")
    keys = *keys_for(HEAD, "SF,Ash FC,Birch,", "SF,Cedar,Oak,2-0"), "job.entrants=e.csv"
    assert 'job.aliases=["Ash FC:Ash"]' in refusal(*keys)
    odds = reached(run(*keys, 'job.aliases=["Ash FC:Ash"]'), "winner")
    assert odds["Ash"] == pytest.approx((10 / 11) ** 2, abs=0.03) and odds["Oak"] == 0


@pytest.mark.parametrize(
    "keys",
    [
        "job.rounds=3",
        "job.format=swiss job.legs=2",
        "job.draws=0.2",
        "job.win=2",
        "job.stage=round",
        "job.competition=champions_league job.format=swiss",
        "job.competition=champions_league job.legs=2",
    ],
)
def test_a_key_that_has_no_effect_is_refused(refusal, keys):
    assert keys.split()[-1].partition("=")[0] in refusal(
        "job=tournament", "job.players=36", *keys.split()
    )


def test_a_key_may_be_of_use_to_only_some_formats_of_a_sweep(run):
    results = run("job=tournament", "job.format=knockout,swiss", "job.rounds=3", "job.repeats=9")
    assert [row["rounds"] for row in rows(results, "tournament_formats")] == [4, 3]
    results = run("job=tournament", "job.legs=2", "job.repeats=9")
    assert rows(results, "tournament_formats")[0]["matches"] == 30
