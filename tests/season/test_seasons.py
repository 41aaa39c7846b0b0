import contextvars
import itertools
import statistics
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare, spearmanr

from tests.season import naive
from tests.support import computed, result_tables, rows
from triptych.jobs.season import job as season_job
from triptych.jobs.season.config import SeasonConfig
from triptych.jobs.season.model import metrics
from triptych.jobs.season.model.queues import _best_first
from triptych.jobs.season.model.season import begin
from triptych.runtime.cores import granted_cores

QUEUES, MODES = ["fifo", "priority", "rating", "window"], ["solo", "duo", "squad", "teams"]
OPTIONS = st.fixed_dictionaries(
    {
        "players": st.integers(1, 60),
        "rounds": st.integers(1, 8),
        "lobby": st.sampled_from([6, 12]),
        "capacity": st.sampled_from([None, 1, 3]),
        "outcome": st.sampled_from(["uniform", "skill"]),
        "activity": st.sampled_from(["equal", "uneven"]),
        "teams": st.sampled_from(["random", "balanced"]),
        "newcomers": st.integers(0, 3),
        "leavers": st.sampled_from([0, 10]),
        "luck": st.sampled_from([0.3, 1]),
        "window": st.sampled_from([0.1, 1]),
        "widening": st.just(0.4),
        "batch": st.sampled_from([None, 2]),
        "score": st.sampled_from(["spicy", "mu", "elo"]),
    }
)


def overrides(options):
    return [f"job.{name}={'null' if value is None else value}" for name, value in options.items()]


@pytest.mark.slow
@pytest.mark.parametrize(("queue", "mode"), list(itertools.product(QUEUES, MODES)))
@settings(max_examples=8)
@given(options=OPTIONS, seed=st.integers(0, 99))
def test_a_season_agrees_with_its_twin_and_its_books_balance(run, queue, mode, options, seed):
    options = options | {
        "queue": queue,
        "mode": mode,
        "history": True,
        "ratings": True,
        "metrics_every": 99,
    }
    if (
        options["teams"] == "balanced"
    ):  # equal ratings differ in the twin's last digit, and sort apart
        options["score"] = "spicy"
    results = run("job=season", f"seed={seed}", *overrides(options))
    players, history, waits = naive.season(SeasonConfig(**options), seed)
    matches = rows(results, "season_matches")
    assert [tuple(row.values())[2:] for row in matches] == history
    for row, twin in zip(rows(results, "season_players"), players, strict=True):
        assert (row["spicy_index"], row["games"], row["wins"]) == (
            twin.spicy,
            twin.games,
            twin.wins,
        )
        assert (row["elo"], row["mu"], row["sigma"]) == pytest.approx(
            (twin.elo, twin.mu, twin.sigma), abs=1e-9
        )
        own = [match for match in matches if match["player"] == row["player"]]
        assert row["games"] == row["wins"] + row["losses"] == len({match["round"] for match in own})
        assert row["spicy_index"] == 1000 + sum(match["gain"] for match in own)
    (measured,) = rows(results, "season_metrics")
    for name, share in metrics.PERCENTILES.items():
        assert measured[f"wait_{name}"] == (
            np.percentile(waits, share, method="inverted_cdf") if waits else None
        )


@pytest.mark.parametrize(
    ("players", "gains"), [(5, [100, 75, 50, 25, 0]), (12, list(range(99, -1, -9))), (1, [])]
)
def test_the_specified_gains(run, players, gains):
    matches = rows(
        run("job=season", f"job.players={players}", "job.rounds=1", "job.history=true"),
        "season_matches",
    )
    assert [row["gain"] for row in sorted(matches, key=lambda row: row["rank"])] == gains


@pytest.mark.parametrize("count", [1, 3])
def test_a_large_queues_ratings_are_the_same_in_parts(count):
    season = begin(SeasonConfig(players=40_001).rules(0), 0)
    season.players["mu"] = order = np.random.default_rng(0).permutation(40_001)
    context = contextvars.copy_context()
    context.run(granted_cores.set, count)
    assert np.array_equal(context.run(season.ratings, "mu", order), order[order])


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("kind", [np.float32, np.int64])
def test_a_large_queue_is_sorted_in_parts_as_a_stable_sort_would(count, kind):
    scores = np.random.default_rng(0).integers(-999, 999, 100_001).astype(kind)
    context = contextvars.copy_context()
    context.run(granted_cores.set, count)
    assert np.array_equal(
        context.run(_best_first, scores, None, scores.dtype.kind == "i"),
        np.argsort(-scores, kind="stable"),
    )


def test_the_last_metrics_cover_a_whole_interval(run):
    measured = rows(run("job=season", "job.rounds=9", "job.metrics_every=4"), "season_metrics")
    assert [(row["round"], row["matches"]) for row in measured] == [(1, 100), (5, 400), (9, 400)]


def test_finishing_orders_are_uniform(run):
    results = run(
        "job=season", "job.players=4000", "job.lobby=4", "job.rounds=24", "job.history=true"
    )
    orders = Counter(
        map(tuple, results["season_matches"].to_table()["rank"].to_numpy().reshape(-1, 4))
    )
    assert len(orders) == 24 and chisquare(list(orders.values())).pvalue > 0.01


def test_metrics_match_their_definitions(run):
    keys = (
        "job=season",
        "job.players=60",
        "job.outcome=skill",
        "job.history=true",
        "job.metrics_every=1",
    )
    before = rows(run(*keys, "job.rounds=4"), "season_players")
    results = run(*keys, "job.rounds=5")
    after, measured, lobbies = (
        rows(results, "season_players"),
        rows(results, "season_metrics")[-1],
        defaultdict(list),
    )
    for row in sorted(rows(results, "season_matches")[-60:], key=lambda row: row["rank"]):
        lobbies[row["match"]].append(before[row["player"]])
    pairs = [pair for lobby in lobbies.values() for pair in itertools.combinations(lobby, 2)]
    for score, column in {"spicy": "spicy_index", "elo": "elo", "mu": "mu"}.items():
        truth = spearmanr([row["skill"] for row in after], [row[column] for row in after]).statistic
        right = statistics.fmean((np.sign(a[column] - b[column]) + 1) / 2 for a, b in pairs)
        assert (measured[f"{score}_correlation"], measured[f"{score}_accuracy"]) == pytest.approx(
            (truth, right)
        )
    assert measured["predictability"] == pytest.approx(
        statistics.fmean(a["skill"] > b["skill"] for a, b in pairs)
    )
    spread = statistics.fmean(
        statistics.pstdev(p["skill"] for p in lobby) for lobby in lobbies.values()
    )
    assert measured["skill_spread"] == pytest.approx(spread, abs=1e-6)


def test_policies_meet_the_same_players_and_starvation_shows(run):
    keys = "job.players=240", "job.outcome=skill", "job.activity=uneven", "job.capacity=8"
    results = run("job=season", "job.queue=fifo,priority", *keys)
    people = [(row["skill"], row["activity"]) for row in rows(results, "season_players")]
    fifo, priority = [row for row in rows(results, "season_metrics") if row["round"] == 100]
    assert people[:240] == people[240:] and fifo["wait_p99"] < 5 < 50 < priority["wait_p99_low"]
    assert fifo["mu_correlation"] > 0.9 > fifo["spicy_correlation"]


@pytest.mark.slow
@pytest.mark.parametrize("history", [True, False])
def test_long_seasons_equal_short_ones_and_resume_from_a_checkpoint(run, cli, monkeypatch, history):
    keys = (
        "job=season",
        "job.players=50",
        "job.rounds=30",
        "job.seasons=3",
        "job.queue=rating",
        f"job.history={history}",
    )
    expected = result_tables(run(*keys, "out=whole"))
    monkeypatch.setitem(season_job._GAMES_A_TASK, history, 4000)
    monkeypatch.setattr("triptych.engine.checkpoints._SPACING", 0)
    emit = season_job._emit

    def interrupted(cfg, plan, season):
        if season.round == 20:
            raise KeyboardInterrupt
        emit(cfg, plan, season)

    with monkeypatch.context() as patch:
        patch.setattr(season_job, "_emit", interrupted)
        assert cli("run", *keys, "executor=inline").status == 130
    resumed = run(*keys)
    assert result_tables(resumed) == expected
    assert len(computed(resumed)) == 24 - (4 if history else 12)


def test_a_match_shows_the_indices_as_they_stood(run, cli):
    Path("r.txt").write_text("2\nKnifeLord 15 1500 0 0 0 1\nForkMaster 10 1200 5 3 2 1\n")
    matches = rows(
        run("job=season", "job.roster=r.txt", "job.rounds=3", "job.history=true"), "season_matches"
    )
    cards = ["[KnifeLord | Lvl: 15 | Spicy: {}]", "[ForkMaster | Lvl: 10 | Spicy: {}]"]
    winner, rule = int(matches[1]["rank"] == 1), "=" * 40
    after = [cards[p].format((1500, 1200)[p] + 100 * (p == winner)) for p in (winner, 1 - winner)]
    assert cli("show", "--match", 0).out.splitlines() == [
        rule,
        "MATCH INFORMATION",
        rule,
        "Participants: 2",
        "-" * 40,
        f"1. {cards[0].format(1500)}",
        f"2. {cards[1].format(1200)}",
        rule,
        "",
        rule,
        "MATCH RESULTS",
        rule,
        f"1. {after[0]} (+100)",
        f"2. {after[1]} (+0)",
        rule,
    ]
    assert (
        cards[winner].format((1600, 1300)[winner])
        in cli("show", "--match", 1).out.split("RESULTS")[0]
    )
    assert "ForkMaster" in cli("show", "--player", "ForkMaster").out
    assert "has 3 matches" in cli("show", "--match", 3).err


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("job.mode=duo job.lobby=5", "whole teams"),
        ("job.players=1e9", "from 1 to 20,000,000"),
        ("job.outcome=skill job.ratings=false", "needs ratings"),
        ("job.newcomers=1e7", "limit"),
    ],
)
def test_impossible_seasons_are_refused(refusal, keys, words):
    assert words in refusal("job=season", *keys.split())


SKILLED = "job.outcome=skill job.activity=uneven job.players=480"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "said", "unsaid"),
    [
        (f"{SKILLED} job.queue=fifo,rating", "One season has no intervals", "ranked best"),
        (f"{SKILLED} job.seasons=3 job.queue=fifo,rating", "rating has the most even", "are short"),
        (f"{SKILLED} job.seasons=3 job.queue=fifo,rating job.players=30", "are short", "Raise"),
        (
            f"{SKILLED} job.seasons=3 job.score=mu,elo",
            "within noise of each other for",
            "most even",
        ),
        (f"{SKILLED} job.seasons=3 job.luck=1000", "No score is shown", "ranked best"),
        (
            "job.outcome=skill job.players=30 job.queue=window",
            "More players wait than",
            "are short",
        ),
        ("job.activity=uneven", "add job.outcome=skill.", "job.activity"),
        ("job.outcome=skill job.players=1", "No match could start", "add job"),
    ],
)
def test_advice_is_only_what_the_intervals_support(run, cli, keys, said, unsaid):
    run("job=season", *keys.split())
    shown = " ".join(cli("show").out.split())
    assert said in shown and unsaid not in shown
