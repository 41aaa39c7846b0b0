"""Competitions from a file of rules, beside exact odds and with results so far."""

import itertools
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import triptych
from tests.season import naive_competitions as naive
from tests.support import command, result_tables, rows, write
from triptych.jobs.season.competition.scoring import odds_of

pytestmark = pytest.mark.slow
RATINGS = dict(
    zip("ABCDEFGHI", (1800, 1720, 1690, 1600, 1560, 1500, 1480, 1400, 1330), strict=True)
)
LETTERS = "ABCDEFGHIJKL"


@pytest.fixture
def play(run):
    """Plays some rules among the first entrants, after any results."""

    def call(rules, count, results=None, *keys, groups=None):
        lines = [
            f"{name},{RATINGS[name]},{groups[at] if groups else ''}"
            for at, name in enumerate(list(RATINGS)[:count])
        ]
        write("e.csv", "\n".join(["name,rating,group", *lines])), write("c.yaml", rules)
        if results:
            write("r.csv", results.replace(" // ", "\n"))
            keys = *keys, "job.file=r.csv", "job.teams=e.csv"
        return run(
            "job=tournament",
            "job.entrants=e.csv",
            "job.competition=c.yaml",
            "job.repeats=4e5",
            *keys,
        )

    return call


def reached(results, name, stage=None):
    found = rows(results, "tournament_rounds")
    return {
        r["player"]: r["probability"]
        for r in found
        if r["round"] == name and stage in (None, r["stage"])
    }


def places(results):
    return {(r["player"], r["place"]): r["probability"] for r in rows(results, "tournament_odds")}


def assert_near(found, exact):
    for key, chance in found.items():
        own = exact.get(key, 0)
        assert chance == pytest.approx(own, abs=4.5 * np.sqrt(abs(own * (1 - own)) / 4e5) + 1e-9), (
            key
        )


def assert_rounds(results, exact):
    for slots, name in ((1, "winner"), (2, "final")):
        assert_near({(team, slots): p for team, p in reached(results, name).items()}, exact)


def beats(one, other):
    return naive.chances(RATINGS[one] - RATINGS[other])[1]


def mixed(weighted):
    whole = defaultdict(float)
    for chance, odds in weighted:
        for key, value in odds.items():
            whole[key] += chance * value
    return whole


def test_a_given_draw_with_byes_and_names(play):
    results = play("stages: [{kind: bracket, draw: [1, 2, C, bye, 6, 4, bye, 5]}]", 6)
    assert_rounds(results, naive.bracket(["A", "B", "C", None, "F", "D", None, "E"], beats))


def test_reseeding_gives_the_best_left_the_worst_left(play):
    def reseeded(slots):
        own = sorted(slots)
        return [[own[at] for at in ((0, 3, 1, 2) if len(own) == 4 else range(len(own)))]]

    results = play("stages: [{kind: bracket, pairing: reseeded}]", 7)
    assert_rounds(results, naive.bracket(["A", None, *"DEBGCF"], beats, reseeded))


def test_an_open_draw_keeps_the_ties_that_are_known(play):
    def drawn(slots):
        return list(itertools.permutations(slots))

    results = play(
        "stages: [{kind: bracket, pairing: random}]", 8, "p1,p2,result // A,H, // B,C,0-1"
    )
    starts = [["A", "H", "C", None, *rest] for rest in ("DEFG", "DFEG", "DGEF")]
    exact = mixed((1 / 3, naive.bracket(start, beats, drawn)) for start in starts)
    assert_rounds(results, exact)


@pytest.mark.parametrize(
    ("games", "state", "sign"),
    [(None, (0, 0), 1), ("A,B,90-99 // A,B,80-70 // B,A,9-1", (1, 2), 1), ("B,A,1-0", (0, 1), -1)],
)
def test_a_series_follows_its_courts_from_where_it_stands(play, games, state, sign):
    rules = "home: 150\nstages: [{kind: bracket, best_of: 7, courts: 2-2-1-1-1}]"
    results = play(rules, 2, games and f"home,away,score // {games}")
    exact = naive.series(80, sign * 150 * np.array([1, 1, -1, -1, 1, -1, 1]), *state)
    assert_near(reached(results, "winner"), {"A": exact, "B": 1 - exact})


@pytest.mark.parametrize("first_leg", [None, 2, 0, -1])
def test_two_legs_are_decided_by_their_goals(play, first_leg):
    odds = odds_of(np.array([1800.0, 1720.0]), 0.3, 100, np.log(2.7 / 2))

    def margins(edge):
        gap = odds.levels[0] - odds.levels[1] + edge * odds.home_level + len(odds.lines) // 2
        chances = naive.chances(80 + 100 * edge, 0.3)
        return [
            (a - b, chances[lead] / 128)
            for lead in (1, 0, -1)
            for a, b in odds.lines[gap, 1 - lead]
        ]

    first = margins(-1) if first_leg is None else [(first_leg, 1)]
    decider = naive.chances(180)[1]
    exact = sum(
        p * q * (decider if x + y == 0 else x + y > 0) for x, p in first for y, q in margins(1)
    )
    games = None if first_leg is None else f"home,away,score // B,A,3-{3 + first_leg}"
    results = play("draws: 0.3\nhome: 100\nstages: [{kind: bracket, legs: 2}]", 2, games)
    assert_near(reached(results, "winner"), {"A": exact, "B": 1 - exact})


@pytest.mark.parametrize(
    "played", [[], [("A", "D", -1), ("B", "E", 0), ("C", "F", 1), ("I", "C", 0)]]
)
def test_groups_with_best_runners_up_meet_their_exact_odds(play, played):
    rules = """
    draws: 0.3
    stages:
      - {kind: groups, tiebreaks: [], best: {place: 2, count: 1}, points: {win: 1, draw: 0.5}}
      - {kind: bracket, draw: [1A, 2ABC, 1B, 1C]}
    """
    lines = [f"{a},{b},{'DHA'[lead]}" for a, b, lead in played]
    results = play(
        rules, 9, lines and " // ".join(["home,away,result", *lines]), groups="xyzxyzxyz"
    )
    groups = [
        naive.tables(own, RATINGS, 0.3, [g for g in played if g[0] in own], (1, 0.5, 0))
        for own in ("ADG", "BEH", "CFI")
    ]
    draws = defaultdict(float)
    for ends in itertools.product(*(group.items() for group in groups)):
        (a, b, c), seconds = (order for (order, _), _ in ends), {o[1]: p[1] for (o, p), _ in ends}
        for order in (orders := naive.by_lot(seconds, seconds.get)):
            draws[a[0], order[0], b[0], c[0]] += np.prod([chance for _, chance in ends]) / len(
                orders
            )
    assert_rounds(
        results, mixed((chance, naive.bracket(draw, beats)) for draw, chance in draws.items())
    )
    assert {place for _, place in places(results)} == {1, 2, 3, 5, 7}


def test_play_offs_reorder_only_the_places_that_feed_them(play):
    rules = """
    draws: 0.2
    prizes: {promoted: 2}
    stages: [{kind: league, tiebreaks: []}, {kind: bracket, from: 2-3}]
    """
    exact = defaultdict(float)
    for ((first, second, third, last), _), chance in naive.tables("ABCD", RATINGS, 0.2).items():
        for winner, loser in ((second, third), (third, second)):
            for place, name in enumerate((first, winner, loser, last), 1):
                exact[name, place] += chance * beats(winner, loser)
    assert_near(places(results := play(rules, 4)), exact)
    assert_near(reached(results, "promoted"), {n: exact[n, 1] + exact[n, 2] for n in "ABCD"})


def test_a_loser_can_feed_a_later_stage_and_a_rematch_has_new_luck(play):
    rules = """
    stages:
      - {kind: bracket, name: upper, from: 1-2}
      - {kind: bracket, name: lower, from: [upper 2, seeds 3]}
      - {kind: bracket, name: last, from: [upper 1, lower 1]}
    """
    exact = defaultdict(float)
    for up, down in ("AB", "BA"):
        for back, out in ((down, "C"), ("C", down)):
            for winner, loser in ((up, back), (back, up)):
                exact[winner, 1] += beats(up, down) * beats(back, out) * beats(winner, loser)
    assert_near({k: p for k, p in places(play(rules, 3)).items() if k[1] == 1}, exact)


def test_a_later_table_carries_its_points(play):
    rules = """
    stages:
      - {kind: league, tiebreaks: []}
      - {kind: league, name: top, from: 1-2, carry: true, tiebreaks: []}
    """
    results = play(rules, 3, "home,away,result // A,B,A // B,C,H // C,A,A")
    assert_near(reached(results, "top"), {"A": 1, "B": 1})
    assert_near({"A": places(results)["A", 1]}, {"A": beats("A", "B") / 2})


def test_a_swiss_goes_on_from_its_rounds_so_far(play):
    first = "white,black,result // A,C,0-1 // B,D,0-1"
    odds = places(play("stages: [{kind: swiss}]", 4, first))
    assert_near({n: odds[n, 1] for n in "ABCD"}, {"C": beats("C", "D"), "D": beats("D", "C")})
    rules = "stages: [{kind: swiss}, {kind: bracket, from: 1-2}]"
    finalists = reached(play(rules, 4, f"{first} // C,D, // A,B,1-0"), "final")
    assert finalists["B"] == 0 and finalists["C"] > beats("C", "D")


def test_bonuses_count_in_the_table_and_in_the_games_to_come(play):
    rules = """
    goals: 40
    stages:
      - kind: league
        points: {win: 4, draw: 2}
        bonuses: [{lost_by: 7}, {figure: tries, scored: 4}]
    """
    games = "home,away,home_score,away_score,home_tries,away_tries // A,B,30,24,4,1 // C,A,9,17,0,2"
    results = play(rules, 3, games)
    assert {r["player"]: r["points"] for r in rows(results, "tournament_players")} == {
        "A": 9,
        "B": 1,
        "C": 0,
    }
    assert places(results)["A", 1] == 1
    # With 3 more points, B stays ahead of C by losing narrowly, so the bonus shows in its chance.
    ahead = places(play(rules, 3, games, "job.adjustments=[B:3,A:9]"))["B", 2]
    plain = rules.replace("{lost_by: 7}, ", "")
    assert ahead > places(play(plain, 3, games, "job.adjustments=[B:3,A:9]"))["B", 2] + 0.05


def world_cup(played=0):
    """Writes the groups, and the first rounds of results, in which the earlier team wins 1-0."""
    teams = [(f"{group}{group.lower()}{n}", group) for group in LETTERS for n in range(4)]
    lines = [
        f"{name};Group {group};{2000 - 100 * int(name[2]) - at}"
        for at, (name, group) in enumerate(teams)
    ]
    write("groups.csv", "\n".join(["Team;Group;Elo", *lines]))
    matches = []
    for turn, pairs in enumerate([(0, 1, 2, 3), (0, 2, 1, 3), (0, 3, 1, 2)]):
        for at, group in itertools.product((0, 2), LETTERS):
            one, other = (f"{group}{group.lower()}{n}" for n in pairs[at : at + 2])
            match = {
                "round": f"Matchday {turn + 1}",
                "date": f"2026-06-{11 + turn}",
                "group": f"Group {group}",
            }
            score = {"score": {"ft": [1 + LETTERS.index(group), 0]}} if turn < played else {}
            matches.append(match | {"team1": one, "team2": other} | score)
    matches.append(
        {"round": "Round of 32", "date": "2026-06-28", "team1": "1E", "team2": "3A/B/C/D/F"}
    )
    write("cup.json", json.dumps({"name": "Cup", "matches": matches}))
    return (
        "job=tournament",
        "job.competition=world_cup_2026",
        "job.entrants=groups.csv",
        "job.repeats=2e4",
    )


def test_the_world_cup_runs_from_its_groups_before_a_match_and_halfway(run):
    before = run(*world_cup())
    for name, count in (("round of 32", 32), ("round of 16", 16), ("winner", 1)):
        assert sum(reached(before, name, "knockout").values()) == pytest.approx(count)
    assert {place for _, place in places(before)} == {1, 2, 3, 4, 5, 9, 17, 33, 37}
    assert rows(before, "tournament_formats")[0]["matches"] == 104
    with_fixtures = reached(run(*world_cup(), "job.file=cup.json"), "round of 32")
    assert with_fixtures == pytest.approx(reached(before, "round of 32"), abs=0.025)
    halfway = reached(run(*world_cup(2), "job.file=cup.json"), "round of 32")
    assert halfway["Aa0"] > 0.99 and halfway["Ll3"] < 0.05 < halfway["Aa2"] < 1


def test_the_best_thirds_go_where_the_regulations_put_them(run):
    """The thirds of A to H have the best goal difference."""
    slots = rows(run(*world_cup(3), "job.file=cup.json"), "tournament_bracket")
    first = {r["slot"]: r["player"] for r in slots if r["round"] == "round of 32"}
    assert [first[n] for n in (2, 4, 14, 16, 22, 24, 30, 32)] == [
        f"{g}{g.lower()}2" for g in "CFBAHEGD"
    ]
    assert "Knockout" in Path(triptych.load("latest").path, "report.html").read_text()


def test_a_competition_is_the_same_on_any_executor_and_batch_size(run):
    keys = *world_cup(1), "job.file=cup.json", "job.repeats=700"
    done = command("run", *keys, "executor=ray", "job.batch=97", "out=ray")
    assert done.returncode == 0, done.stderr
    assert result_tables(triptych.load("latest", "ray")) == result_tables(run(*keys))


def test_the_champions_league_draws_eight_opponents_and_spares_its_top_eight(run):
    results = run("job=tournament", "job.competition=champions_league", "job.repeats=2000")
    games = [(r["first"], r["second"]) for r in rows(results, "tournament_matches")]
    assert len(games) == 189 and len({frozenset(game) for game in games[:144]}) == 144
    for team in range(1, 37):
        hosts = [a for a, b in games[:144] if b == f"Seed {team}"]
        assert sorted((int(name[5:]) - 1) // 9 for name in hosts) == [0, 1, 2, 3]
    assert sum(reached(results, "play-offs").values()) == pytest.approx(24)


def test_the_other_shipped_competitions_run(run):
    teams = [
        f"{side}{n},{side},{n},{1700 - 20 * n}" for side in ("East", "West") for n in range(1, 9)
    ]
    write("nba.csv", "\n".join(["team,conference,seed,elo", *teams]))
    results = run("job=tournament", "job.competition=nba_playoffs", "job.entrants=nba.csv")
    assert sum(
        p for name, p in reached(results, "finals").items() if "East" in name
    ) == pytest.approx(1)
    write("draw.csv", "player,rating\nC,1690\nBye,\nA,1800\nB,1720")
    results = run(
        "job=tournament", "job.competition=tennis_draw", "job.entrants=draw.csv", "job.repeats=4e5"
    )
    assert_rounds(results, naive.bracket(["C", None, "A", "B"], beats))
    results = run("job=tournament", "job.competition=league_with_playoffs", "job.repeats=999")
    assert sum(reached(results, "promoted").values()) == pytest.approx(3)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("stages:\n  - kind: league\n    leg: 2", "c.yaml, line 3: 'leg' is no key here"),
        ("stages:\n  - kind: league\n    points: {win: 0.3}", "line 3: win: "),
        ("stages: [{kind: cup}]", "line 1: "),
        ("stages: [", "it is not YAML"),
        ("", "write keys and values"),
        ("entrants: 9\nstages: [{kind: league}]\nrelegated: 9", "job.relegated=9"),
        ("stages: [{kind: league}, {kind: bracket}]", "stage 'bracket': it needs `from`"),
        ("stages: [{kind: league}, {kind: bracket, from: 1-17}]", "has no place 17"),
        ("stages: [{kind: groups}, {kind: bracket, from: [1, 1A]}]", "can be the same entrant"),
        ("stages: [{kind: groups}, {kind: bracket, draw: [1A, 3BC]}]", "needs `best`"),
        ("stages: [{kind: bracket, draw: [1, 2, 3]}]", "Fill it up to 4"),
        ("stages: [{kind: bracket, draw: [1/2, 3]}]", "once for each of its places"),
        ("stages: [{kind: bracket, legs: [2, 1]}]", "Give one, or 4"),
        ("stages: [{kind: bracket, best_of: 5, courts: 2-2}]", "must add up to"),
        ("stages: [{kind: league, points: {overtime_loss: 1}}]", "overtime: 0.2"),
    ],
)
def test_bad_rules_are_refused(refusal, rules, words):
    write("c.yaml", rules)
    assert words in refusal("job=tournament", "job.competition=c.yaml")
