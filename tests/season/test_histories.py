"""Histories in the layouts that people keep, each beside the matches that it means."""

import datetime
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import public_data, rows, write
from triptych import InputError
from triptych.jobs.season.history.layout_keys import Hints
from triptych.jobs.season.history.reading import read_history
from triptych.jobs.season.roster import read_roster
from triptych.sdk.sheets import Column, dates


def read(text, **hints):
    data = text if isinstance(text, bytes) else text.replace(" // ", "\n").encode()
    return read_history("f", data, Hints(**hints))


def spelt(history):
    """Like "A+B>C=D, C>A", with the members of a team and the teams of a tie sorted."""
    matches, names, found = history.matches, history.names.to_pylist(), []
    for first, end in pairwise(matches.teams):
        places = {}
        for team in range(first, end):
            members = matches.player[matches.seats[team] : matches.seats[team + 1]]
            places.setdefault(matches.place[team], []).append(
                "+".join(sorted(names[n] for n in members))
            )
        found.append(">".join("=".join(sorted(tied)) for tied in places.values()))
    return ", ".join(found)


DUELS = "Ash>Box, Box=Elm, Ash>Elm"
LAYOUTS = {
    "Visitor,Score,Home // A,24-10,B // C,3-20,A": "A>B, A>C",
    "Visitor/Neutral,PTS,Home/Neutral,PTS // A,99,B,101": "B>A",
    "Winner/tie,,Loser/tie,PtsW,PtsL // A,@,B,20,3 // A,,C,7,7": "A>B, A=C",
    "Player,Opponent,Result // A,B,W // C,D,L 3-1 // A,C,W 1-3": "A>B, D>C, A>C",
    "Team,Opponent,GF,GA // A,B,2,0 // A,C,1,1 // B,A,0,2 // C,A,1,1": "A>B, A=C",
    "p1,p2,score // A,B,4-6 6-3 [10-8] // A,C,6-3 6-7(2) (7-10) // A,(bye),6-0": "A>B, C>A",
    "home,away,result // A,B,2-1 HT 0-1 // A,B,1-1 (3-4 pens) // A,B,(4) 1-1 (3)": "A>B, B>A, A>B",
    "home,away,result // A,B,1-1 (0-1) // A,B,19:45 // A,B,0-1 (void) // A,B,-:-": "A=B",
    "home,away,home_score,away_score,status // A,B,0,0,FT // A,C,0,0,Postponed": "A=B",
    "game,player,score,winner // 1,A,20,x // 1,B,60,": "A>B",
    "game,player,score,winner // 1,A,20,B // 1,B,20,B": "B>A",
    "game,player,score // 1,A,2 // 1,B,6 // 1,Total,8 // 2,A,2 // 2,B,1 // 2,Total,3": "B>A, A>B",
    "race,name,laps,time,status // 1,A,9,30:00,OK // 1,B,5,19:00, // 1,C,9,2:00,DSQ": "A>B>C",
    "gameid,side,position,playername,result // 1,Red,top,A,0 // 1,Blue,top,B,1": "B>A",
    (
        "date,home_team,away_team,home_score,away_score // 2021-03-06,Ash,Box,10,9 // "
        "2021-03-06,Box,Elm,1,1 // 2021-03-07,Elm,Ash,0,3"
    ): DUELS,
    (
        "Div,Date,Time,HomeTeam,AwayTeam,FTHG,FTAG,FTR,HTHG,HTAG // "
        "E0,13/08/21,20:00,Box,Elm,1,1,D,1,0 // E0,13/08/21,15:00,Ash,Box,2,0,H,0,1 // "
        "E0,01/09/21,15:00,Elm,Ash,0,1,A,0,0"
    ): DUELS,
    "League // Home;Score;Away // Ash;2 - 1;Box // Box;0:0;Elm // Box;;Ash // Elm;1-4;Ash": DUELS,
    "Player 1,Player 2,Winner // Ash,Box,ash // Box,Elm,Draw // Elm,Ash,Ash": DUELS,
    "p1,p2,result // Ash,Box,1 // Box,Elm,0.5 // Elm,Ash,0": DUELS,
    "p1,p2,winner // Ash,Box,1 // Box,Elm,0 // Elm,Ash,2": DUELS,
    "model_a,model_b,winner // Ash,Box,model_a // Box,Elm,tie (bothbad) // Elm,Ash,model_b": DUELS,
    "A,B,Score A,Score B // Ash,Box,3,1 // Box,Elm,2,2 // Elm,Ash,-1,0 // Total,,4,3": DUELS,
    (
        "white,black,result,white_elo,black_elo // Ash,Box,1-0,1,9 // Box,Elm,½-½,1,9 // "
        "Elm,Box,*,1,9 // Elm,Ash,0-1,1,9"
    ): DUELS,
    "winner,loser,draw // Ash,Box,no // Box,Elm,yes // Ash,Elm,": DUELS,
    (
        "winner_id,winner_name,winner_rank,loser_id,loser_name,loser_rank,score,match_num // "
        "1,Ash,9,2,Box,1,6-3 0-6 7-6(2),1 // 2,Box,1,1,Ash,9,W/O,1"
    ): "Ash>Box, Box>Ash",
    "home,away,home_goals,away_goals,winner // Ash,Box,1,1,Box": "Box>Ash",
    "p1,p2,score // Ash,Box,7-6 0-6 7-6 // Ash,BYE,1-0": "Ash>Box",
    (
        "team1_player1,team1_player2,team2_player1,team2_player2,team1_score,team2_score // "
        "A,B,C,D,10,7 // A,-,B,C,4,10"
    ): "A+B>C+D, B+C>A",
    "player1a,player1b,player2a,player2b,winner // A,B,C,D,2": "C+D>A+B",
    "winner1,winner2,loser1,loser2 // A,B,C,D": "A+B>C+D",
    "Team A,Team B,Result // A / B,C / D,A // A / C,B / D,B": "A+B>C+D, B+D>A+C",
    'winners,losers // "A, B",C': "A+B>C",
    (
        "home,away,result // Tri & Tob,Box,H // Ant & Bar,Tri & Tob,A"
    ): "Tri & Tob>Box, Tri & Tob>Ant & Bar",
    (
        '[White "Ash"] // [Black "Box"] // [Result "1-0"] //  // 1. e4 {[Result "0-1"]} 1-0 //  '
        '// [White "?"] // [Black "Box"] // [Result "0-1"] //  // 0-1 // [Result "1/2-1/2"] '
        '// [White "Box"] // [Black "Elm"]'
    ): "Ash>Box, Box=Elm",
    '{"standings": [["A", 0, 0], ["B", 1, 2], ["C", 1, 2]]}': "A>B=C",
    (
        "season,round,player,rank // 2021,2,A,1 // 2021,2,B,2 // 2021,10,B,1 // 2021,10,A,2 // "
        "2022,2,C,1 // 2022,2,D,2"
    ): "A>B, B>A, C>D",
    (
        "year,race,driver,position // 2023,Spa,A,1 // 2023,Spa,B,2 // 2024,Spa,C,1 // 2024,Spa,D,2"
    ): "A>B, C>D",
    "race,name,year,place // 1,A,1990,1 // 1,B,1990,2 // 1,C,1984,3 // 1,D,1984,4": "A>B>C>D",
    "match,player,rank,date // 1,A,1,2024-01-01 10:01 // 1,B,2,2024-01-01 10:02": "A>B",
    "match,player,position // 1,A,DSQ // 1,B,2nd // 1,C,T1 // 1,D,\\N // 1,E,dnf": "C>B>A=D=E",
    "match,player,rank,position // 1,A,2,goalkeeper // 1,B,1,striker": "B>A",
    "match,player,rank,place,points // 1,A,2,5,9 // 1,B,1,3,0": "B>A",
    "game;name;points // 1;A;9,5 // 1;B;10 // 1;C;-2 // 1;D;DNF": "B>A>C>D",
    "race,runner,time // 1,A,1:00:02 // 1,B,59:59.5 // 1,C,9:10 // 1,D,DNF": "C>B>A>D",
    "match,player,team,result,score // 1,A,x,Loss,9 // 1,B,y,Win,1 // 1,C,Y,win,2": "B+C>A",
    "match,player,rank,team // 1,A,1,- // 1,B,1,- // 1,NA,3,red // 1,D,3,red": "A=B>D+NA",
    "match,player,rank // 2,A,2 // 2.0,B,1 // 2\u200b,C,3 // Total,,6": "B>A>C",
    "match,player,rank // aB,A,1 // aB,B,2 // Ab,C,1 // Ab,D,2": "A>B, C>D",
    (
        " match | player | rank // -------+--------+------ //  1 | A | 2 //  1 | B | 1 // (2 rows)"
    ): "B>A",
    'match, player, rank // 1, "A, a", 2 // match, player, rank // 1, B, 1,,': "B>A, a",
    (
        "date,match,player,rank // 2024-05-01,2,A,1 // 2024-05-01,2,B,2 // 2024-01-01,1,A,2 "
        "// ,1,B,1"
    ): "B>A, A>B",
    "date,winner,loser // 01/02/2024,A,B // 02/02/2024,B,A": "A>B, B>A",
}


@pytest.mark.parametrize(("text", "matches"), LAYOUTS.items())
def test_a_layout_is_read_as_it_is_meant(text, matches):
    assert spelt(read(text)) == matches


@pytest.mark.parametrize(
    ("text", "words", "hints", "matches"),
    [
        (
            "match,player,position,rank // 1,A,1,2 // 1,B,2,1",
            "'rank' and 'position' put",
            {"rank": "position"},
            "A>B",
        ),
        (
            "match,player,time,points // 1,A,5,1 // 1,B,6,2",
            "job.points=points",
            {"points": "points"},
            "B>A",
        ),
        ("match,player,result // 1,A,70 // 1,B,68", "job.rank=result", {"rank": "result"}, "B>A"),
        (
            "date,winner,loser // 01/02/2024,A,B // 02/01/2024,B,A",
            "01 February 2024 or 02 January 2024",
            {"dates": "dmy"},
            "B>A, A>B",
        ),
        (
            "date,winner,loser // 2024-02-01,A,B // soon,A,C // 2024-01-01,B,A",
            "line 3: date is 'soon'",
            {"order": "file"},
            "A>B, A>C, B>A",
        ),
        (
            "p1,p2,p3,p4,winner // A,B,C,D,2",
            "third side",
            {"first": ["p1", "p2"], "second": ["p3", "p4"]},
            "C+D>A+B",
        ),
        (
            "p1,p2,winner // A,B,0 // A,B,1",
            "first side or the second",
            {"result": "first"},
            "A>B, A>B",
        ),
        (
            "home,away,home_score,away_score,result // A,B,1,2,H",
            "different winners",
            {"result": "result"},
            "A>B",
        ),
        (
            "Heim;Gast;TH;TG // A;B;1;2",
            "no column is headed",
            {"first": ["heim"], "second": ["gast"], "first_score": "TH", "second_score": "TG"},
            "B>A",
        ),
        ("match,player,rank,team // 1,A,1,x // 1,B,2,x", "job.team=none", {"team": "none"}, "A>B"),
        (
            "match,player,rank,team // 1,A,1,NA // 1,B,1,NA // 1,C,2,EU",
            "may be a team, or none",
            {"team": "none"},
            "A=B>C",
        ),
        (
            "evening,player,rank // x,A,1 // x,B,2 // y,A,2 // y,B,1",
            "job.match=",
            {"match": ["evening"]},
            "A>B, B>A",
        ),
    ],
)
def test_two_readings_are_refused_until_a_key_chooses(text, words, hints, matches):
    with pytest.raises(InputError, match=words):
        read(text)
    assert spelt(read(text, **hints)) == matches


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("match,player,rank // 1,A,1 // NA,B,1", r"line 3: the match is missing \('NA'\)"),
        ("match,player,rank // 1,A,1 // 1,-,2", "line 3: the player is missing"),
        ("match,player,rank // 7.12346E+15,A,1", "line 2: .* A spreadsheet has rounded"),
        ("match,player,rank // 1,A,1 // 1,B,2 // 1,C,thrid", "line 4: rank is 'thrid'"),
        ("match,player,time // 1,A,1:31:02 // 1,B,+5.4", "line 3: .* Write a whole time"),
        ("home,away,home_score,away_score // A,B,1,", "line 2: .* both sides a score"),
        ("home,away,result // A,B,H // A,B,maybe", "line 3: result is 'maybe'"),
        ("Away,Home,Score // A,B,24-10", "line 2: .* Whose score is first"),
        ("home,away,score // A,B,2-1 maybe", "line 2: score is '2-1 maybe'"),
        ("winner,loser // A,A", "line 2: 'A' is in this match twice"),
        ("home,away // A,B", "no column says who won"),
        ('match,rank,player // 1,1,A //  // 1,2,"B // 1,3,C', "line 4: a quote is misplaced"),
        (
            'match,rank,player // 1,1,"A // a" //  // 1,2,"B"b // 1,3,C',
            "line 5: a quote is misplaced",
        ),
        ('{"standings": [3]}', "write a contest as"),
    ],
)
def test_a_fault_is_named(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("match,player,rank // 1,Ann,1 // 1,ann,2", "different players: 'Ann' and 'ann'"),
        ("match,player,rank // 1,A,1 // 1,B,2 // 2,A,1 // 2,B,0", "line 5: a rank of 0 wins"),
        ("event,player,rank,result // 1,A,5,win // 1,B,2,loss", "'result' disagrees with 'rank'"),
        ("date,winner,loser" + " // 2024-01-01,A,B // 2024-01-02,B,C" * 2, "second half repeats"),
        ("match,player,rank // 1,A,1 // 1,NA,2", "line 3: 'NA' counts as a player"),
        ("date,winner,loser // 2024-05-01,A,B // 2024-01-01,B,A", "not in date order"),
        ("winner,winner_id,loser,loser_id // A,1,B,2 // A,3,B,2", "'A' has several ids"),
        (
            "home,away,result // A,B,H // A,B,abandoned",
            "line 3: left out a match that is void",
        ),
        (
            "winner,loser,note // A,B,x",
            "read as CSV with commas, in ascii, a row a match: 'winner' beat 'loser'",
        ),
    ],
)
def test_the_user_is_told(text, words):
    assert words in " ".join(read(text).notes)


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "2021-03-26",
            "20210326",
            "20210326.0",
            "2021.03.26",
            "2021/3/26",
            "26/03/2021",
            "3/26/21",
            "26.3.2021",
            "26-Mar-21",
        ),
        *(
            "Fri, 26 Mar 2021",
            "March 26th, 2021",
            "44281",
            "1616716800",
            "1616716800000",
            "2021-03-26T00:00:00Z",
        ),
        *(
            "2021-03-26 01:30:00+01:30",
            "25/03/2021 7:00 PM -05:00",
            "2021-03-26 12:00 AM",
            "20210326000000",
        ),
    ],
)
def test_dates_as_people_spell_them(spelling):
    assert np.nanmax(dates(Column.of([spelling]))) == 1616716800


def test_the_first_side_has_its_edge_but_not_on_neutral_ground_or_as_the_winner():
    home = read("home,away,home_score,away_score,neutral // A,B,0,2,FALSE // A,B,3,0,TRUE").matches
    assert home.edge.tolist() == [False, True, False, False]
    assert (home.points[::2] - home.points[1::2]).tolist() == [2, 3]
    assert not read("winner,loser // A,B").matches.edge.any()


@pytest.mark.slow
@given(
    st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=9), min_size=1, max_size=5),
    st.randoms(),
)
def test_rows_in_any_order_give_each_match_its_standings(lobbies, rng):
    lobbies = [ranks * (30 if len(ranks) == 9 else 1) for ranks in lobbies]
    seats = [
        (match, f"p{n}", rank)
        for match, ranks in enumerate(lobbies)
        for n, rank in enumerate(ranks)
    ]
    rng.shuffle(seats)
    expected = [
        ">".join(
            "=".join(sorted(f"p{n}" for n, r in enumerate(ranks) if r == rank))
            for rank in sorted({*ranks})
        )
        for ranks in (lobbies[match] for match in dict.fromkeys(seat[0] for seat in seats))
        if len(ranks) > 1
    ]
    assert spelt(
        read("match,player,rank" + "".join(" // {},{},{}".format(*seat) for seat in seats))
    ) == ", ".join(expected)


def packed(kind, files):
    whole = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(whole, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
    else:
        level = {"compresslevel": 1} if kind == "bz2" else {}  # it is part of the file's mark
        with tarfile.open(fileobj=whole, mode=f"w:{kind}", **level) as archive:
            for name, text in files.items():
                (entry := tarfile.TarInfo(name)).size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
    return whole.getvalue()


RACES = {
    "2.csv": "Name,Place\nA,1\nB,2\n",
    "10.csv": "name;place\nC;2\nD;1\n",
    "README.txt": "Races",
    ".x.csv": "?",
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["zip", "gz", "bz2", "xz", "", "folder", "glob"])
def test_many_files_are_one_history(run, cli, kind):
    for name, text in RACES.items():
        write(f"data/{name}", text)
    if not (name := {"folder": "data", "glob": "data/*.csv"}.get(kind)):
        Path(name := "all").write_bytes(packed(kind, RACES))
    found = rows(run("job=replay", f"job.file={name}"), "replay_predictions")
    assert [(row["match"], row["player"]) for row in found[:4]] == [
        (0, "A"),
        (0, "B"),
        (1, "D"),
        (1, "C"),
    ]
    if kind in ("folder", "glob"):
        assert "own input" in cli("export", "-o", "data/2.csv").err
    if kind == "folder":
        write("data/11.csv", "name,place\nA,1\nC,2\n")
        assert rows(run("job=replay", "job.file=data"), "replay_scores")[0]["matches"] == 3


def test_contests_go_by_time_and_then_by_the_archives_order():
    contests = {
        f"{name}.json": json.dumps(
            {"time_seconds": 10**9 + when, "standings": [[name, 0, 0], ["Z", 1, 1]]}
        )
        for name, when in (("C", 5), ("B", 0), ("A", 5))
    }
    assert spelt(read(packed("gz", contests))) == "B>Z, C>Z, A>Z"


def test_compressed_files_and_their_faults(monkeypatch):
    text = b"winner,loser\n" + b"A,B\n" * 1000
    assert (
        read(gzip.compress(text)).matches.total == read(lzma.compress(text)).matches.total == 1000
    )
    for data, words in (
        (gzip.compress(text)[:-20], "cannot unpack f"),
        (packed("zip", {"a.csv": text, "b.csv": text}), "b.csv is a copy of"),
        (packed("zip", {"a.csv": text, "b.csv": "name,place\nA,1"}), "not laid out like"),
        (packed("zip", {"a.csv": text, "b.csv": "winner,loser\n\nA,A"}), "f: b.csv, line 3"),
    ):
        with pytest.raises(InputError, match=words):
            read(data)
    monkeypatch.setattr("triptych.sheets.archives.MAX_INPUT_BYTES", 3000)
    for data in (gzip.compress(text), packed("zip", {"a.csv": text})):
        with pytest.raises(InputError, match="unpacks to over"):
            read(data)


def test_a_workbook_is_read_from_the_sheet_that_fits():
    book, day = openpyxl.Workbook(), datetime.date
    book.active.append(["Notes on the league"])
    page = book.create_sheet("2024")
    for row in (
        ["Results"],
        [],
        ["Date", "Home", "Away", "Home goals", "Away goals"],
        [day(2024, 2, 1), 7, "B", 1.125, 1],
        [],
        [day(2024, 1, 2), "B", 7, 3, 0],
    ):
        page.append(row)
    book.save("b.xlsx")
    assert spelt(read(Path("b.xlsx").read_bytes())) == "B>7, 7>B"
    book.copy_worksheet(page)
    book.save("b.xlsx")
    with pytest.raises(InputError, match=r"job\.sheet"):
        read(data := Path("b.xlsx").read_bytes())
    assert [read(data, sheet=name).matches.total for name in ("2024", "*")] == [2, 4]


@pytest.mark.parametrize(
    "text", ["{}Grand Total,3\n", "Total,3\n{}", "{}(2 rows)\n", "{}Sum,3\nAverage,1\n"]
)
def test_a_roster_leaves_out_its_totals(text):
    roster = read_roster("f", ("name,level\n" + text.format("A,1\nB,2\n")).encode())
    assert roster.names == ["A", "B"] and "left out" in " ".join(roster.notes)


def test_an_encoding_can_be_named(run, refusal):
    Path("r.csv").write_bytes("name\n山田\n鈴木\n".encode("shift_jis"))
    assert "job.encoding" in read_roster("f", Path("r.csv").read_bytes()).notes[0]
    found = rows(run("job=season", "job.roster=r.csv", "job.encoding=shift_jis"), "season_players")
    assert [row["name"] for row in found] == ["山田", "鈴木"]
    assert "line 2: it is not utf-8" in refusal(
        "job=season", "job.roster=r.csv", "job.encoding=utf-8"
    )
    assert "no encoding klingon" in refusal("job=replay", "job.file=r.csv", "job.encoding=klingon")


@pytest.mark.parametrize(
    ("name", "counts"), [("results.csv.gz", (49_520, 337)), ("codeforces.tar.gz", (337, 35_333))]
)
def test_the_public_histories_load_as_they_are(name, counts):
    history = read((public_data("season") / "real" / name).read_bytes())
    assert (history.matches.total, len(history.names)) == counts
