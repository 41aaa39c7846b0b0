import contextlib
import csv
import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given

from tests.fuzzing import mutants
from tests.season import naive
from tests.season.test_histories import LAYOUTS
from tests.support import public_data, result_tables, rows
from triptych import InputError
from triptych.jobs.season.history.layout_keys import Hints
from triptych.jobs.season.history.reading import read_history
from triptych.jobs.season.ratings import replayed
from triptych.jobs.season.roster import read_roster

NAMES = ["007", "NA", "Zoé, la fourchette", '<b>"x";y']
ROSTER = [
    ["name", "level", "spicy_index", "mu"],
    *([n, str(i), f"1{i}00", "25.5"] for i, n in enumerate(NAMES)),
]
HISTORY = [
    ["match", "player", "rank"],
    *([m, n, str((i * int(m)) % 5 + 1)] for m in "123" for i, n in enumerate(NAMES)),
]


def as_csv(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(table)
    return text.getvalue()


def as_parquet(table):
    data = io.BytesIO()
    columns = {name: list(cells) for name, *cells in zip(*table, strict=True)}
    pq.write_table(
        pa.table(columns | {table[0][2]: [float(c) for c in columns[table[0][2]]]}), data
    )
    return data.getvalue()


SAVINGS = {
    "semicolons": lambda t: as_csv(
        [[c.replace(".", ",") for c in row] for row in t], delimiter=";"
    ).encode(),
    "tabs in UTF-16": lambda t: as_csv(t, delimiter="\t").encode("utf-16"),
    "BOM and CRLF": lambda t: as_csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "Windows": lambda t: as_csv(t, quoting=csv.QUOTE_ALL).encode("cp1252"),
    "headings": lambda t: as_csv(
        [[f" {h.title().replace('_', ' ')} " for h in t[0]], *t[1:]]
    ).encode(),
    "column order": lambda t: as_csv([["note", *row[::-1], ""] for row in t]).encode(),
    "title and gaps": lambda t: as_csv(
        [["Player list", "", ""], [], *t[:2], ["", "", ""], *t[2:], []]
    ).encode(),
    "a year for a title": lambda t: as_csv([["2026", "", ""], *t]).encode(),
    "sep line": lambda t: ("sep=;\n" + as_csv(t, delimiter=";")).encode(),
    "parquet": as_parquet,
}


@pytest.mark.slow
@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    ("keys", "table"),
    [("job=season job.roster", ROSTER), ("job=replay job.file", HISTORY)],
    ids=["roster", "history"],
)
def test_files_as_people_save_them(run, keys, table, saving):
    Path("clean").write_text(as_csv(table))
    Path("saved").write_bytes(SAVINGS[saving](table))
    clean, saved = (run(*f"{keys}={name}".split(), f"out=of-{name}") for name in ("clean", "saved"))
    assert result_tables(clean) == result_tables(saved)
    people = rows(saved, "season_players" if table is ROSTER else "replay_players")
    assert [row.get("name", row["player"]) for row in people] == NAMES


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("roster", "name\nA\n\nB\nA\n", "line 5: 'A' is also on line 2"),
        (
            "roster",
            "name;spicy_index\nA;1.000\n",
            "line 2: spicy_index is '1.000'. That could be thousands",
        ),
        ("roster", "name,spicy_indx\nA,5\n", "meant as spicy_index"),
        ("roster", "name,level\nA,B,3\n", "line 2: it has 3 cells"),
        ("roster", 'name,level\n"A,1\nB,2\n', "line 2: a quote is misplaced"),
        ("roster", "name,games,wins,losses\nA,5,3,1\n", "line 2: games is not wins plus losses"),
        ("roster", "3\nA 1 1000 0 0 0 0\n", "line 1: it announces '3' players, and 1 follow"),
        ("roster", "1\nA 1 lots 0 0 0 0\n", "line 2: spicy_index is 'lots'"),
        ("roster", "name;elo\nA;1,500\n", "could be thousands"),
        ("roster", "name,games\nA,10\n", "line 2: games needs wins or losses"),
        ("roster", "name,level\nA,1\n-,1\n", "line 3: the name is missing"),
        ("roster", "name\nZoé M\nZoe\u0301\xa0M\n", "is also on line 2"),
        ("file", "match,player,rank\n1,A,1\n#REF!,B,2\n", "line 3: the match is missing"),
        ("roster", "name\n", "no rows"),
        ("file", "match,player,rank\n1,A,1\n1,B,\n", "line 3: the rank is missing"),
        ("file", "match,player,rank\n1,A,1\n1,B,two\n", "line 3: rank is 'two'"),
        (
            "file",
            "match,player,rank\n1,A,1\n1,A,2\n",
            "line 3: 'A' is in this match already, on line 2",
        ),
        (
            "file",
            "match,player,rank,team\n1,A,1,x\n1,B,2,x\n",
            "line 3: this team has another rank",
        ),
        ("file", "match,player\n1,A\n", "no column is headed 'rank'"),
        ("file", "PK\x03\x04", "cannot unpack"),
        ("file", "PAR1", "as Parquet"),
    ],
)
def test_a_fault_names_its_line(refusal, key, text, words):
    Path("f.csv").write_text(text)
    assert words in refusal("job=season" if key == "roster" else "job=replay", f"job.{key}=f.csv")


@pytest.mark.parametrize(
    "data",
    [
        "Player\nname\nZoé\nLéa\n".encode(),
        "name\nZoé\nLéa\n".encode("cp1252"),
        "name\nZoé\nLéa\n".encode("utf-16-le"),
        "2\nZoé 1 1 0 0 0 0\nLéa 1 1 0 0 0 0\n".encode("utf-8-sig"),
    ],
)
def test_odd_rosters_keep_their_names(data):
    assert read_roster("f", data).names == ["Zoé", "Léa"]


def test_other_words_for_columns():
    (record,) = read_roster("f", b"Name\tPlayed\tWon\tLost\tMu\nA\t10\t7\t3\t25,123\n").records
    assert (record["games"], record["wins"], record["mu"]) == (10, 7, 25.123)
    history = read_history(
        "f", b"match,player,team name,rank\n1,A,x,1\n1,B,x,1\n1,C,y,2\n", Hints()
    )
    assert history.matches.teams.tolist() == [0, 2]


def test_the_user_hears_what_was_ignored_and_keeps_the_file(cli):
    text = "Name;Niveau;Skill\n" + "".join(f"p{n};3;1\xa0{n}00\n" for n in range(10))
    Path("r.csv").write_text(text)
    _, out, err = cli(
        "run",
        "-m",
        "job=season",
        "job.roster=r.csv",
        "seed=1,2",
        "job.capacity=1",
        "executor=inline",
    )
    assert err.count("ignored the columns 'Niveau'") == 1 and "deviation of 287" in err
    assert "10 players, with seats for 12 a round" in out
    assert (
        cli("export", "--point", 0, "-o", "r.csv").status == 2 and Path("r.csv").read_text() == text
    )


def test_a_changed_file_is_never_answered_from_the_store(run):
    for index in (1000, 2000):
        Path("r.csv").write_text(f"name,spicy\nA,{index}\n")
        assert (
            rows(run("job=season", "job.roster=r.csv"), "season_players")[0]["spicy_index"] == index
        )


@pytest.mark.slow
@pytest.mark.parametrize("file", ["next.csv", "next.parquet", "next.txt"])
def test_one_season_follows_another(run, cli, file):
    Path("r.csv").write_text(as_csv([*ROSTER, ["=1+1", "1", "5", "20"]]))
    keys = (
        "job=season",
        "job.outcome=skill",
        "job.newcomers=1",
        "job.rounds=3",
        "job.capacity=1",
        "job.lobby=2",
    )
    before = rows(run(*keys, "job.roster=r.csv"), "season_players")
    assert cli("export", "-o", file).status == 0
    after = rows(run(*keys, f"job.roster={file}"), "season_players")
    assert len({row["name"] for row in after}) == len(before) + 2
    for old, new in zip(before, after, strict=False):
        assert (old["name"], old["level"], old["spicy_index"]) == (
            new["name"],
            new["level"],
            new["spicy_index"] - new["progression"],
        )
        assert (old["skill"] == new["skill"]) or file == "next.txt"
    assert file != "next.csv" or "'=1+1" in Path(file).read_text()


@pytest.mark.parametrize("name", ["f1_solo", "f1_teams"])
def test_real_histories_give_openskills_ratings(run, name):
    folder = public_data("season")
    found = {
        row["player"]: row
        for row in rows(run("job=replay", f"job.file={folder / name}.csv"), "replay_players")
    }
    expected = list(csv.DictReader((folder / f"{name}.openskill.csv").read_text().splitlines()))
    assert len(found) == len(expected)
    for row in expected:
        for column in ("games", "mu", "sigma"):
            assert found[row["player"]][column] == pytest.approx(float(row[column]), abs=1e-9)


def efron(ratings, ranks):
    """The documented rule for ties, from its definition: (mu, sigma) after one match."""
    variances = [sigma**2 + (25 / 300) ** 2 for _, sigma in ratings]
    c = sum(variance + (25 / 6) ** 2 for variance in variances) ** 0.5
    chances = [[] for _ in ranks]
    for turn, rank in enumerate(sorted(ranks)):
        present = 1 - (turn - sorted(ranks).index(rank)) / ranks.count(rank)
        weights = [
            2.718281828459045 ** (mu / c) * (present if r == rank else r > rank)
            for (mu, _), r in zip(ratings, ranks, strict=True)
        ]
        for own, weight in zip(chances, weights, strict=True):
            own.append(weight / sum(weights))
    return [
        (
            mu + v / c * (1 - sum(ps)),
            (v * max(1 - v**1.5 / c**3 * sum(p * (1 - p) for p in ps), 1e-4)) ** 0.5,
        )
        for (mu, _), v, ps in zip(ratings, variances, chances, strict=True)
    ]


@pytest.mark.parametrize("source", ["own", "public"])
def test_ties_follow_the_documented_rule(run, source):
    file = Path("h.csv") if source == "own" else public_data("season") / "f1_ties.csv"
    Path("h.csv").write_text(
        "match,player,rank\n1,A,1\n1,B,1\n1,C,3\n2,C,1\n2,A,2\n2,D,2\n2,B,2\n2,E,9\n"
    )
    matches, ratings = {}, {}
    for row in csv.DictReader(file.read_text().splitlines()):
        matches.setdefault(row["match"], {})[row["player"]] = int(row["rank"])
    for ranks in matches.values():
        after = efron([ratings.get(name, (25, 25 / 3)) for name in ranks], list(ranks.values()))
        ratings.update(zip(ranks, after, strict=True))
    for row in rows(run("job=replay", f"job.file={file}"), "replay_players"):
        assert (row["mu"], row["sigma"]) == pytest.approx(ratings[row["player"]], abs=1e-9)


def test_tied_winners_gain_alike_and_more_than_the_next(run):
    Path("h.csv").write_text("match,player,rank\n1,A,1\n1,B,1\n1,C,2\n1,D,3\n1,E,4\n")
    a, b, c, *_ = rows(run("job=replay", "job.file=h.csv"), "replay_players")
    assert [each["spicy_index"] for each in (a, b, c)] == [1100, 1100, 1050]
    assert (b["wins"], b["draws"]) == (0, 1)
    assert a["mu"] == b["mu"] > c["mu"] and a["elo"] == b["elo"] > c["elo"]


def test_uneven_teams_agree_with_openskill(run):
    Path("h.csv").write_text(
        "match,player,rank,team\n1,A,2,x\n1,B,1,\n2,A,1,\n1,C,2,x\n2,B,2,y\n2,C,2,y\n3,A,1,\n"
    )
    a, b, c = twins = [naive.Player(n, 0, 1, 1, 9) for n in range(3)]
    naive.rate([[b], [a, c]])
    naive.rate([[a], [b, c]])
    for row, twin in zip(
        rows(run("job=replay", "job.file=h.csv"), "replay_players"), twins, strict=True
    ):
        assert (row["games"], row["mu"], row["sigma"], row["elo"]) == pytest.approx(
            (2, twin.mu, twin.sigma, twin.elo)
        )


def test_an_empty_name_is_not_the_working_folder(refusal):
    Path("h.csv").write_text("winner,loser\nA,B\n")
    assert "it is empty" in refusal("job=replay", "job.file=")


def test_the_best_predictors_are_named(run, cli):
    """The regular's index passes the expert's by games played; ratings are not fooled."""
    games = [("Expert", "Regular"), ("Regular", "Novice"), ("Regular", "Novice")] * 20
    lines = (f"{n},{winner},1\n{n},{loser},2\n" for n, (winner, loser) in enumerate(games))
    Path("h.csv").write_text("match,player,rank\n" + "".join(lines))
    scores = {
        r["score"]: r["pair_accuracy"]
        for r in rows(run("job=replay", "job.file=h.csv"), "replay_scores")
    }
    assert scores["spicy"] == 2 / 3 < scores["mu"]
    assert "between Elo and the Plackett-Luce rating is within noise" in " ".join(
        cli("show").out.split()
    )


def test_a_match_past_101_entrants_is_pointed_out(run, cli):
    Path("h.csv").write_text("match,player,rank\n" + "".join(f"1,p{n},{n}\n" for n in range(102)))
    assert {
        row["spicy_index"] for row in rows(run("job=replay", "job.file=h.csv"), "replay_players")
    } == {1000}
    assert "gives everyone 0" in cli("show").out


@given(
    mutants(as_csv(ROSTER), as_csv(ROSTER, delimiter=";"), "2\nA 1 1000 5 3 2 0\nB 2 900 0 0 0 1\n")
)
def test_fuzzed_rosters_are_read_or_refused(text):
    with contextlib.suppress(InputError):
        roster = read_roster("f", text.encode())
        assert len(set(roster.names)) == len(roster.records) > 0


@pytest.mark.slow
@given(
    mutants(
        as_csv(HISTORY),
        "match,player,rank,team\n1,A,1,x\n1,B,1,x\n1,C,2,\n",
        *(text.replace(" // ", "\n") for text in LAYOUTS),
    )
)
def test_fuzzed_histories_are_read_or_refused(text):
    with contextlib.suppress(InputError):
        history = read_history("f", text.encode(), Hints())
        replayed.play(records := replayed.new_records(len(history.names)), history.matches, 32.0)
        assert records["games"].sum() == len(history.matches.player)
