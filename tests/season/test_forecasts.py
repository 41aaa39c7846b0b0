import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import triptych
from tests.season.test_histories import read, spelt
from tests.season.test_tournaments import league
from tests.support import public_data, rows, write
from triptych import InputError
from triptych.jobs.season.ratings.goals import score_lines

CASES = Path(__file__).with_name("histories")


@pytest.mark.parametrize(
    ("name", "matches"),
    {
        "bye_na": "Ash>Birch, Cedar>Ash, Cedar>Elm",
        "shootout_columns": "Ash>Birch, Cedar>Ash, Cedar>Birch",
        "schedule_date": "Ash>Cedar, Birch>Cedar, Ash>Birch",
        "cricket": "Ash>Birch, Cedar>Birch, Cedar>Ash",
        "corners": "Ash>Birch, Elm>Cedar, Elm>Ash",
        "row_as_heading": "Birch>Ash, Cedar>Elm, Elm>Ash",
        "two_g": "Ash>Birch, Ash>Cedar, Cedar>Birch",
        "team_rows": "Ash+Birch>Cedar+Elm, Ash+Birch>Cedar+Elm",
        "team_log": "Ash>Birch, Birch>Cedar",
        "tennis_pts": "Ash>Birch, Ash>Cedar, Birch>Cedar",
        "tennis_pts_na": "Ash>Birch, Ash>Cedar, Birch>Cedar",
        "tennis_blank": "Ash>Birch, Ash>Cedar",
        "afl": "Birch>Ash, Birch>Cedar",
        "bout": "Ash>Birch, Elm>Cedar, Ash=Elm, Birch>Cedar",
    }.items(),
)
def test_a_real_layout_is_read_with_no_keys(name, matches):
    history = read((CASES / f"{name}.csv").read_bytes())
    assert spelt(history) == matches and not history.fixtures.matches.total
    assert name != "schedule_date" or not history.matches.edge[-2:].any()


def case(name):
    return read((CASES / f"{name}.csv").read_bytes())


def margins(history):
    return (history.matches.points[::2] - history.matches.points[1::2]).tolist()


@pytest.mark.parametrize("name", ["early", "early_hda"])
def test_a_seasons_first_match_is_read(name):
    assert (spelt(case(name)), case(name).fixtures.matches.total) == ("Ash>Birch", 11)


def test_a_score_is_checked_against_the_rest_of_its_file():
    assert margins(case("tennis_pts")) == margins(case("tennis_pts_na")) == [2, 1, 2]
    assert margins(case("afl")) == [7, 9]
    assert (
        spelt(read("home,away,home_score,away_score,result // A,B,9,7,2 // A,B,0,1,-1"))
        == "A>B, B>A"
    )
    text = (CASES / "afl.csv").read_text().replace("behinds", "minors")
    with pytest.raises(InputError, match=r"could be part of the score.*3\*team1finalgoals\+"):
        read(text)
    sums = {
        f"{n}_score": f"6*team{at}finalgoals+team{at}finalminors"
        for at, n in enumerate(("first", "second"), 1)
    }
    assert margins(read(text, **sums)) == [7, 9]


def test_neutral_ground_may_be_a_word_under_location():
    assert case("nflverse").matches.edge.reshape(-1, 2).any(1).tolist() == [True, False, True]


def test_openfootballs_json_is_read_in_its_old_and_new_layouts():
    one = {"team1": "A", "team2": "B", "date": "2026-01-01"}
    scores = [{"ft": [1, 1], "et": [1, 3]}, {"ft": [0, 0], "p": [4, 2]}, [2, 2], {}]
    history = read(json.dumps({"matches": [one | {"score": score} for score in scores]}).encode())
    assert (spelt(history), margins(history)) == ("B>A, A>B, A=B", [2, 0, 0])
    assert history.fixtures.matches.total == 1
    old = one | {"team1": {"name": "C"}, "score1": 1, "score2": 1, "score1p": 5, "score2p": 4}
    history = read(json.dumps({"rounds": [{"name": "Final", "matches": [old]}]}).encode())
    assert (spelt(history), history.details.labels[0]) == ("C>B", "Final")


@pytest.mark.slow
def test_an_old_match_with_no_result_is_not_among_the_next(cli):
    lines = [
        "2019-01-01,A,B,",
        "2026-01-02,A,C,w/o",
        "2026-01-03,B,C,postponed",
        "2026-03-01,C,A,1-0",
    ]
    write("f.csv", "\n".join(["date,home,away,score", *lines, "2026-03-08,B,A,"]))
    said = cli("run", "job=replay", "job.file=f.csv").err
    coming = rows(triptych.load("latest"), "replay_forecasts")
    assert [row["first"] + row["second"] for row in coming] == ["BC", "BA"]
    assert "before the last result: 1." in said and "line 3: left out a match that is void" in said


def test_a_file_with_no_headings_is_refused_with_the_keys_that_read_it():
    with pytest.raises(InputError, match="no headings") as refused:
        read(data := (CASES / "no_header.csv").read_bytes())
    keys = dict(re.findall(r"job\.(\w+)=(\d+)", str(refused.value)))
    keys |= {side: [keys[side]] for side in ("first", "second")}
    assert spelt(read(data, **keys)) == "ASH>BIR, BIR>ASH, CED>ASH"


@pytest.mark.parametrize(
    ("text", "matches"),
    {
        '% made by {tool // [White "A"] // [Black "B"] // [Result "1-0"] // 1. e4 {x} 1-0': "A>B",
        "home,away,winner // NA,EU,NA // EU,NA,EU // EU,SA,NA": "NA>EU, EU>NA",
        "h,a,hg,ag,hpen,apen // A,B,1,1,2,5 // A,B,2,0,1,3 // A,B,0,1,1,1": "A=B, A>B, B>A",
        "birth_date,winner,loser // 1990-05-01,A,B // 1980-01-01,B,A": "A>B, B>A",
    }.items(),
)
def test_what_only_looks_like_those_cases(text, matches):
    assert spelt(read(text)) == matches


def test_sql_reshapes_any_layout_and_sees_no_other_file():
    text = "Spieltag;Heim;Gast;T;T // 2;A;B;10;9 // 1;B;C;0;0"
    sql = (
        'select Heim home, Gast away, T - "5" home_score, 0 away_score from file order by Spieltag'
    )
    assert spelt(read(text, sql=sql)) == "B=C, A>B"
    write("other.csv", "winner,loser\nA,B")
    refused = {"from 'other.csv'": "job.sql: ", "select x from file": "has Spieltag"}
    for sql, words in (refused | {"-- a comment": "gives no rows"}).items():
        with pytest.raises(InputError, match=words):
            read(text, sql=sql)


@pytest.mark.parametrize(
    ("text", "fixtures"),
    {
        "home,away,result // A,B,H // B,A, // A,C,postponed // A,B,void // A,TBD,": "BA AC",
        "date,p1,p2,score // 2026-01-01,A,B,1-0 // 2026-03-01,A,B, // 2026-02-01,B,A,9:00": "BA AB",
        "race,name,place // 1,A,1 // 1,B,2 // 2,C, // 2,A, // 2,B,": "CAB",
        "year,race,name,place // 1,x,A,1 // 1,x,B,2 // 2,x,B, // 2,x,A,": "BA",
        "game,player,winner // 1,A,x // 1,B,": "",
    }.items(),
)
def test_rows_with_no_result_are_fixtures(text, fixtures):
    own = read(text).fixtures
    names = "".join(own.names.take(own.matches.player).to_pylist())
    assert " ".join(names[a:b] for a, b in pairwise(own.matches.teams)) == fixtures


@pytest.mark.parametrize("rate", [0.9, 1.4, 100])
def test_score_lines_add_up_to_the_chances(rate):
    lines = score_lines(np.log(rate), np.array([0.5, 0.2, 0.3]))
    sums = np.tril(lines, -1).sum(), np.trace(lines), np.triu(lines, 1).sum()
    assert sums == pytest.approx((0.5, 0.2, 0.3))
    assert (lines.sum(0) + lines.sum(1)) @ np.arange(len(lines)) == pytest.approx(
        2 * rate, rel=0.35
    )


@pytest.mark.slow
def test_fixtures_are_forecast_as_things_stand_and_change_nothing_else(run):
    text = league(teams=20, played=0.8)
    write("l.csv", text + "2026-12-01,T0,New,,\n" + 2 * "2026-12-02,T0,T19,,\n")
    write("played.csv", "\n".join(line for line in text.split() if not line.endswith(",")))
    results, bare = (
        run("job=replay", f"job.file={n}.csv", "job.fit=true") for n in ("l", "played")
    )
    for table in ("replay_players", "replay_scores", "replay_ratings"):
        assert rows(results, table) == rows(bare, table)
    *_, new, one, again = forecasts = rows(results, "replay_forecasts")
    assert len(forecasts) == 79 and new["second"] == "New" and one | {"fixture": 78} == again
    assert one["p_first"] > 0.7 > 0.1 > one["p_second"] and one["first_score"] > 2
    assert all(r["p_first"] + r["p_draw"] + r["p_second"] == pytest.approx(1) for r in forecasts)
    assert np.mean([row["p_draw"] for row in forecasts]) == pytest.approx(0.2, abs=0.07)
    for row in rows(results, "replay_players"):
        games = [line.split(",") for line in text.split() if row["player"] in line.split(",")]
        draws = sum(game[3] == game[4] != "" for game in games)
        assert (row["draws"], row["wins"] + row["losses"]) == (draws, row["games"] - draws)
    assert all(
        (row["rps"] is None) == (row["score"] == "spicy") for row in rows(results, "replay_scores")
    )


@pytest.mark.slow
def test_each_side_of_a_lobby_gets_its_chance_to_win(run):
    races = [f"{race},{name},{place + 1}" for race in range(9) for place, name in enumerate("ABC")]
    write("r.csv", "\n".join(["race,name,place", *races, "9,C,", "9,A,", "9,B,"]))
    forecasts = rows(run("job=replay", "job.file=r.csv"), "replay_forecasts")
    last, first, second = (row["p_first"] for row in forecasts)
    assert first > second > last and first + second + last == pytest.approx(1)


@pytest.mark.slow
def test_a_history_with_no_finished_match_gets_a_plain_message(refusal):
    for text in ("race,name,place\n1,A,\n1,B,", "race,name,place\n1,A,1\n2,B,1"):
        write("f.csv", text)
        assert "f.csv has no finished match" in refusal("job=replay", "job.file=f.csv")


@pytest.mark.slow
def test_the_football_history(run):
    results = run(
        "job=replay", f"job.file={public_data('season')}/real/results.csv.gz", "job.fit=true"
    )
    (spain,) = (row for row in rows(results, "replay_players") if row["player"] == "Spain")
    assert (spain["wins"], spain["draws"], spain["losses"]) == (468, 183, 140)
    assert min(row["rps"] or 1 for row in rows(results, "replay_scores")) < 0.17


@pytest.mark.slow
def test_ten_players_split_evenly(run):
    keys = "job.lobby=10 job.mode=teams job.teams=balanced job.rounds=1 job.history=true"
    roster = CASES / "ten_players.csv"
    seats = rows(run("job=season", f"job.roster={roster}", *keys.split()), "season_matches")
    mu = [int(line.split(",")[1]) for line in roster.read_text().split()[1:]]
    assert sum(mu[seat["player"]] for seat in seats if seat["team"]) == 133
