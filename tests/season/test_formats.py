import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.season import naive, naive_competitions, naive_formats
from triptych.jobs.season.competition.design import design_of
from triptych.jobs.season.competition.lineup import Lineup
from triptych.jobs.season.competition.presets import preset
from triptych.jobs.season.competition.rules import TIEBREAKS, Competition
from triptych.jobs.season.competition.schedule import Game, Schedule
from triptych.jobs.season.competition.strengths import Strengths, plan_of
from triptych.jobs.season.formats import block
from triptych.jobs.season.formats.games import line_of
from triptych.jobs.season.formats.random_draws import strength_table
from triptych.jobs.season.formats.stages import play_plan
from triptych.jobs.season.model.balancing import fairest
from triptych.jobs.season.tournament.config import Config

pytestmark = pytest.mark.slow
SEEDS = st.integers(0, 999)


def block_of(count, seed, repeats=1):
    table = strength_table(np.linspace(2, 0, count), np.full(count, 0.5))
    return block.Block.of(table, seed, 0, repeats)


def plan_for(rules, count, draws=0.0, games=(), advance=0, is_logged=True):
    ratings, names = np.zeros(count), [*map(str, range(count))]
    lineup = Lineup(names, ratings, ratings, [""] * count, np.arange(count), True, [])
    design = design_of("", rules, lineup, Schedule("f", list(games)), {})
    return plan_of(design, Strengths(ratings, ratings, draws, 0, 0.2), advance, is_logged)


def preset_plan(format, count, is_logged=True, **keys):
    cfg = Config(format=format, players=count, **keys)
    advance = cfg.advance if format == "groups" else 0
    return plan_for(
        preset(cfg.asked().keys, count, 0, False), count, cfg.draws, (), advance, is_logged
    )


def play(plan, own):
    play_plan(plan, own, [""] * len(plan.seeds), log := np.zeros((999, 4), np.int32))
    return own.places[:, 0], own.effort[:, 0], log[: own.effort[0, 0]].tolist()


def played(format, count, seed, **keys):
    return play(preset_plan(format, count, **keys), block_of(count, seed))


@given(st.integers(2, 13), st.integers(1, 3), st.sampled_from([0, 0.3]), SEEDS)
def test_the_quick_round_robin_is_one_group_played_match_by_match(count, legs, draws, seed):
    keys = {"legs": legs, "draws": draws}
    places, effort, log = played("groups", count, seed, groups=1, advance=1, **keys)
    play(preset_plan("round_robin", count, False, **keys), quick := block_of(count, seed, 40))
    dead, points = naive_formats.dead_matches(log, count)
    assert Counter((*sorted(row[1:3]),) for row in log) == dict.fromkeys(
        itertools.combinations(range(count), 2), legs
    )
    assert quick.places[:, 0].tolist() == places.tolist()
    assert quick.effort[:, 0].tolist() == effort.tolist() and effort[block.DEAD] == dead
    assert np.array(points)[np.argsort(places)].tolist() == sorted(points, reverse=True)


@settings(max_examples=400)
@given(st.integers(2, 17), st.sampled_from([0.2, 0.5, 0.5, 0.6, 1]), SEEDS)
def test_swiss_never_repeats_a_match_or_a_bye(count, share, seed):
    even = count + count % 2
    rounds = max(1, min(even - 1, int(share * even)))
    places, _, log = played("swiss", count, seed, rounds=rounds, draws=0.2)
    assert len({frozenset(row[1:3]) for row in log}) == len(log) == rounds * (count // 2)
    assert len({(row[0], side) for row in log for side in row[1:3]}) == 2 * len(log)
    games = Counter(side for row in log for side in row[1:3])
    assert min(games[n] for n in range(count)) >= rounds - 1
    points = np.array(naive_formats.dead_matches(log, count)[1])
    points += [3 * (rounds - games[n]) for n in range(count)]
    assert (np.diff(points[np.argsort(places)]) <= 0).all()


def test_swiss_opens_with_top_half_against_bottom_half_and_then_pairs_equal_scores():
    _, _, log = played("swiss", 8, 0)
    assert [row[1:3] for row in log[:4]] == [[0, 4], [1, 5], [2, 6], [3, 7]]
    winners = {row[1] if row[3] > 0 else row[2] for row in log[:4]}
    assert all((row[1] in winners) == (row[2] in winners) for row in log[4:8])


@given(st.integers(2, 20), SEEDS)
def test_in_a_double_knockout_all_but_the_winner_lose_twice(count, seed):
    places, _, log = played("double_knockout", count, seed)
    losses = Counter(row[2] if row[3] > 0 else row[1] for row in log)
    assert all((losses[n] == 2) == (places[n] > 0) and losses[n] <= 2 for n in range(count))
    assert all((places < place).sum() == place for place in places)


@given(st.integers(8, 20), SEEDS)
def test_groups_send_their_best_on(count, seed):
    places, _, log = played("groups", count, seed, groups=4, advance=2)
    points = naive_formats.dead_matches(log[:-7], count)[1]
    assert {side for row in log[-7:] for side in row[1:3]} == {*np.flatnonzero(places < 8)}
    assert all(
        points[a] >= points[b]
        for row in log[:-7]
        for a, b in (row[1:3], row[2:0:-1])
        if places[a] < 8 <= places[b]
    )


def test_one_lobby_is_won_in_proportion_to_strength():
    table = strength_table(np.log([4.0, 2, 1, 1]), np.zeros(4))
    own = block.Block.of(table, 0, 0, 40_000)
    play(preset_plan("lobbies", 4, rounds=1), own)
    assert (own.places == 0).mean(1) == pytest.approx([0.5, 0.25, 0.125, 0.125], abs=0.008)


@given(st.lists(st.integers(0, 3), min_size=2, max_size=5), SEEDS)
def test_the_tally_has_the_mean_correlation_over_ties(marks, seed):
    own, count = block_of(len(marks), seed), len(marks)
    own.places[:, 0] = places = np.array([sum(other > mark for other in marks) for mark in marks])
    block.count_places(own, counts := np.zeros((count, count), np.int64))
    block.tally(own, sums := np.zeros(6, np.int64))
    assert counts.argmax(1).tolist() == places.tolist()
    twin = naive_formats.mean_correlation(places, own.strength[:, 0])
    assert sums[block.CORRELATION] / block.UNIT == pytest.approx(twin, abs=1e-4)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), max_size=12),
    st.lists(st.sampled_from(TIEBREAKS), max_size=4),
    st.sampled_from(["order", "random"]),
    SEEDS,
)
def test_a_table_is_ranked_by_its_tiebreaks(scores, tiebreaks, seeding, seed):
    pairs = itertools.permutations(range(4), 2) if seeding == "order" else ()
    results = [(*pair, *score) for pair, score in zip(pairs, scores, strict=False)]
    games = [
        Game(str(a), str(b), 1, int(np.sign(x - y)), (x, y), row=at)
        for at, (a, b, x, y) in enumerate(results)
    ]
    stage = {"kind": "league", "legs": 2, "tiebreaks": tiebreaks, "seeding": seeding}
    plan = plan_for(Competition(stages=[stage]), 4, 0.4, games)
    places, _, log = play(plan, own := block_of(4, seed))
    lines, numbers = plan.odds.lines, plan.stages[0].play.fixtures.numbers
    for (_, one, other, lead), number in zip(log, numbers, strict=True):
        goals = lines[0, 1 - lead, line_of(own, 0, one, other, number, lines.shape[2])]
        results.append((one, other, *(goals if goals.any() else (lead > 0, lead < 0))))
    keys = naive_competitions.ranking(range(4), results, tiebreaks)
    assert sorted(pair[:2] for pair in results) == list(itertools.permutations(range(4), 2))
    assert [keys[team] for team in np.argsort(places)] == sorted(keys.values(), reverse=True)


@given(st.sampled_from([(2, 2), (2, 5), (3, 3), (4, 3), (5, 2), (2, 7)]), st.randoms())
def test_balanced_teams_are_the_fairest_split(shape, rng):
    teams, size = shape
    values = -np.sort([-rng.randint(0, 40) * 1.0 for _ in range(teams * size)])
    assert fairest(values, teams).tolist() == naive.fairest(values, teams)
    every = naive.splits(teams, size)
    sums = np.array([(every == team) @ values for team in range(teams)])
    assert np.ptp(np.bincount(fairest(values, teams), values)) == np.ptp(sums, axis=0).min()


@pytest.mark.parametrize("teams", [2, 10])
def test_a_large_lobby_is_split_evenly_and_more_fairly_than_by_a_snake(teams):
    values = -np.sort(-np.random.default_rng(0).lognormal(size=60))
    own, snake = fairest(values, teams), np.tile(np.r_[:teams, teams - 1 : -1 : -1], 30 // teams)
    assert np.ptp(np.bincount(own)) == 0
    assert np.ptp(np.bincount(own, values)) < np.ptp(np.bincount(snake, values)) / 1.5
