import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

import triptych
from tests.season.naive_queue import Twin
from tests.support import computed, result_tables, rows, write
from triptych.base.text import as_override
from triptych.engine.plan import Plan
from triptych.jobs.season.matchmaker import job, simulation
from triptych.jobs.season.matchmaker.config import Config

pytestmark = pytest.mark.slow
ABROAD = {
    "regions": {"eu": 3, "na": 2, "oc": 1},
    "latency": {"eu": {"eu": 30, "na": 70}, "na": {"oc": 90}},
}
SHAPES = [
    {"lobby": 4},
    {"lobby": 5, "parties": [3, 1, 1], "min_lobby": 3},
    {"lobby": 6, "mode": "teams", "parties": [2, 2, 1]},
    {"lobby": 6, "mode": "teams", "parties": [1, 2, 1], "min_lobby": 4},
    {"lobby": 10, "mode": "teams", "parties": [0, 1, 1]},
    {"lobby": 6, "mode": "duo", "min_lobby": 4},
]
OPTIONS = st.fixed_dictionaries(
    {
        "arrivals": st.sampled_from([0.2, 0.6]),
        "quiet": st.sampled_from([100, 30]),
        "patience": st.sampled_from([None, 25]),
        "again": st.sampled_from([0, 40]),
        "capacity": st.sampled_from([None, 4]),
        "players": st.sampled_from([20, 500]),
        "warmup": st.sampled_from([0, 3]),
        "score": st.sampled_from(["mu", "elo", "spicy"]),
        "widening": st.sampled_from([0.01, 0.05]),
        "period": st.sampled_from([None, 3]),
    }
)
SMALL = {"hours": 0.06, "duration": 17.3, "short_after": 12, "window": 0.3, "peak": 4}


def play(run, **options):
    return run(
        "job=matchmaker", *(f"job.{name}={as_override(value)}" for name, value in options.items())
    )


def frame(results, table="tickets"):
    return results[f"matchmaker_{table}"].to_table().to_pandas()


@pytest.mark.parametrize("queue", ["fifo", "priority", "window", "batch"])
@settings(max_examples=20)
@given(
    options=OPTIONS,
    shape=st.sampled_from(SHAPES),
    regions=st.sampled_from([{}, ABROAD]),
    seed=st.integers(0, 99),
)
def test_the_kernel_equals_its_twin_ticket_for_ticket(queue, options, shape, regions, seed):
    cfg = Config(queue=queue, **SMALL, **options, **shape, **regions)
    stride = simulation.play_stride(cfg.game(), seed, 0, 0, None, job._part_of(None, None))
    found, twin = stride.rows[0][1].to_pylist(), Twin(cfg, seed)
    assert [(r["party_size"], r["region"], r["match"], r["team"]) for r in found] == [
        (t.size, twin.names[t.region], t.match, t.team) for t in twin.tickets
    ]
    for name in ("arrived", "wait", "rating"):
        assert [row[name] for row in found] == pytest.approx(
            [getattr(t, name) for t in twin.tickets], abs=1e-6
        )


def test_the_defaults_wait_as_queueing_theory_says(run):
    """A lobby of k fills in a mean wait of (k - 1) / 2 lambda."""
    tickets = frame(play(run, arrivals=2.5, hours=10))
    assert len(tickets) == pytest.approx(90_000, rel=0.015) and list(tickets.ticket) == list(
        range(len(tickets))
    )
    assert (tickets.match.dropna() == tickets.ticket[tickets.match.notna()] // 12).all()
    assert (
        tickets.wait.mean() == pytest.approx(11 / 5, rel=0.02) and tickets.match.isna().sum() < 12
    )


@pytest.mark.parametrize("queue", ["window", "batch", "priority"])
def test_littles_law_holds(run, queue):
    """Poisson arrivals see the queue's mean length, which is their rate times their mean wait."""
    tickets = frame(play(run, queue=queue, hours=12, patience=60, capacity=48))
    assert tickets.queued.mean() == pytest.approx(tickets.wait.mean(), rel=0.03)


def test_giving_up_meets_theory(run):
    """In duels, whoever comes to an empty queue is matched if the next comes in time."""
    tickets = frame(play(run, arrivals=0.1, hours=200, lobby=2, patience=10))
    met = quad(lambda t: 0.1 * math.exp(-0.1 * t - math.pi / 4 * (t / 10) ** 2), 0, math.inf)[0]
    assert tickets.match.isna().mean() == pytest.approx((1 - met) / (1 + met), rel=0.03)


def test_the_daily_curve_has_its_peak_and_its_quiet(run):
    tickets = frame(
        play(run, arrivals=3, quiet=25, regions={"a": 1, "b": 2}, peak=20.5, ahead={"a": 14})
    )
    by_hour = tickets.groupby(["region", tickets.arrived // 3600]).size()
    assert by_hour["a"][18] / by_hour["a"][6] == pytest.approx(0.25, abs=0.02)
    assert by_hour["b"][20] == pytest.approx(2 * 3600 * 1.6, rel=0.03)


@pytest.mark.parametrize(
    ("mode", "lobby", "size"), [("teams", 10, 5), ("squad", 12, 3), ("teams", 30, 15)]
)
def test_parties_fill_whole_teams_and_the_metrics_are_the_tickets(run, mode, lobby, size):
    results = play(
        run,
        mode=mode,
        lobby=lobby,
        parties=[5, 2, 1],
        queue="window",
        hours=3,
        patience=90,
        starving=50,
        **ABROAD,
    )
    tickets, matches = frame(results), frame(results, "matches").set_index("match")
    assert (
        set(tickets.groupby(["match", "team"]).party_size.sum()) == {size}
        and tickets.ticket.is_unique
    )
    assert (tickets.latency.dropna() <= (60 + tickets.wait[tickets.match.notna()])).all()
    assert (tickets.arrived + tickets.wait).groupby(tickets.match).min().tolist() == pytest.approx(
        matches.started.tolist()
    )
    tickets["spread"] = tickets.match.map(matches.skill_spread)
    parts = {
        "hour": (tickets.arrived // 3600).astype(int),
        "region": tickets.region,
        "party_size": tickets.party_size,
    }
    measured = [row for row in rows(results, "matchmaker_metrics") if row["split"] != "skill"]
    for row in measured:
        own = (
            tickets
            if row["split"] == "all"
            else tickets[parts[row["split"]].astype(str) == row["part"]]
        )
        assert (row["tickets"], row["gave_up"], row["starved"]) == (
            len(own),
            sum(own.outcome == "gave_up"),
            sum(own.wait > 50),
        )
        assert (
            0.996
            <= row["wait_p95"] / np.percentile(own.wait, 95, method="inverted_cdf")
            <= 1.000001
        )
        assert (row["wait_mean"], row["skill_spread"]) == pytest.approx(
            (own.wait.mean(), own.spread.mean())
        )
    assert len(measured) == 10


def test_a_matchs_fairness_is_that_of_its_players(run):
    results = play(run, mode="teams", lobby=4, hours=0.1)
    tickets, matches = frame(results), frame(results, "matches")
    means = tickets.groupby(["match", "team"]).skill.mean().unstack()
    assert list(matches.team_gap) == pytest.approx(list(abs(means[0] - means[1])), abs=1e-5)
    assert list(matches.skill_spread) == pytest.approx(
        list(tickets.groupby("match").skill.std(ddof=0)), abs=1e-5
    )


def test_policies_meet_the_same_tickets_and_only_clear_leads_are_named(run, cli):
    keys = "job=matchmaker", "job.hours=1", "job.quiet=50", "job.queue=fifo,priority,window"
    tickets = frame(run(*keys, "job.repeats=3"))
    fifo, _, window = (
        own[["repeat", "arrived", "party_size"]].to_numpy() for _, own in tickets.groupby("point")
    )
    assert (fifo == window).all()
    said = " ".join(cli("show").out.split())
    assert (
        "queue=window has the most even lobbies" in said
        and "within noise of each other for the lowest 95th" in said
    )
    run(*keys)
    assert "has the" not in cli("show").out and "Raise job.repeats" in " ".join(
        cli("show").out.split()
    )


def test_regions_that_never_mix_run_apart(run):
    results = play(run, regions={"eu": 1, "na": 1}, hours=0.5, repeats=2)
    tickets = frame(results)
    assert len(computed(results)) == 4 and not tickets.duplicated(["repeat", "ticket"]).any()
    assert set(
        tickets.groupby(["repeat", "match"]).region.agg(lambda own: (len(own), own.nunique()))
    ) == {(12, 1)}


@pytest.mark.parametrize("score", ["mu", "glicko2", "elo_mmr", "kalman"])
def test_ratings_learn_from_nothing(run, score):
    tickets = frame(
        play(
            run,
            score=score,
            warmup=0,
            players=300,
            duration=20,
            hours=2,
            queue="window",
            widening=0.1,
        )
    )
    assert (
        not tickets.rating[:12].any() and tickets.rating[-1000:].corr(tickets.skill[-1000:]) > 0.75
    )


@pytest.mark.parametrize("source", ["drawn", "logged"])
def test_strides_change_nothing_and_resume(run, cli, monkeypatch, source):
    write(
        "log.csv",
        "arrived,region\n" + "".join(f"{n / 3},{'ab'[n % 3 // 2]}\n" for n in range(3000)),
    )
    keys = [
        "job=matchmaker",
        "job.queue=window",
        "job.again=30",
        "job.repeats=2",
        "job.duration=60",
    ]
    keys += (
        ["job.log=log.csv"] if source == "logged" else ["job.hours=0.5", "job.regions={a:1,b:1}"]
    )
    whole = run(*keys, "out=whole")
    small = {"ROWS_A_PIECE": 120, "MOST_WAITING": 200}
    for name, value in small.items():
        monkeypatch.setattr(job, name, value)
    in_tasks = {(simulation.__name__, name): value for name, value in small.items()}
    monkeypatch.setattr("triptych.jobspec.notebook_reload.set_by_hand", lambda _: in_tasks)
    monkeypatch.setattr("triptych.engine.checkpoints._SPACING", 0)
    checkpoint = Plan.checkpoint

    def interrupted(*args, **options):
        checkpoint(*args, **options)
        raise KeyboardInterrupt

    cut = result_tables(run(*keys, "out=cut"))
    with monkeypatch.context() as patch:
        patch.setattr(Plan, "checkpoint", interrupted)
        assert cli("run", *keys, "executor=inline").status == 130
    resumed = run(*keys)
    assert "checkpoint" in resumed.frame("tasks").function.tolist()
    assert result_tables(resumed) == cut
    for table, by in (
        ("tickets", ["ticket"]),
        ("matches", ["match"]),
        ("metrics", ["split", "part"]),
    ):
        one, other = (
            frame(each, table).sort_values(["repeat", *by], ignore_index=True)
            for each in (whole, resumed)
        )
        pd.testing.assert_frame_equal(one, other)


LOGS = {
    "seconds": """arrived,party_size,region,wait
        72000,1,NA,4
        72001.5,1,na,
        72003,2,NA,9
        72070,1,NA,3""",
    "newest first": """Timestamp;Party;Zone;Wait time
        31/03/2024 20:01:10;1;NA;3
        31/03/2024 20:00:03;2;NA;9
        31/03/2024 20:00:01,5;1;NA;-
        31/03/2024 20:00:00;1;NA;4""",
    "date and time": """date,time,size,region,queue_time
        2024-03-31,8:00:00 PM,1,NA,0:04
        2024-03-31,8:00:01.5 PM,1,NA,
        2024-03-31,8:00:03 PM,2,NA,0:09
        2024-03-31,8:01:10 PM,1,NA,0:03""",
}


@pytest.mark.parametrize("form", [*LOGS, "parquet"])
def test_a_log_is_replayed_beside_its_real_waits(run, cli, form):
    write("log", LOGS.get(form, LOGS["seconds"]))
    if form == "parquet":
        table = pd.read_csv("log", keep_default_na=False, na_values=[""])
        table.assign(
            arrived=pd.Timestamp("2024-03-31") + pd.to_timedelta(table.arrived, "s")
        ).to_parquet("log")
    found = rows(play(run, log="log", lobby=4), "matchmaker_tickets")
    assert [
        (r["arrived"], r["region"], r["wait"], r["match"], r["logged_wait"]) for r in found
    ] == [
        (72000, "NA", 3, 0, 4),
        (72001.5, "NA", 1.5, 0, None),
        (72003, "NA", 0, 0, 9),
        (72070, "NA", 600, None, 3),
    ]
    assert (
        "real waits beside" in cli("show").out
        and "Real and simulated" in next(Path().glob("results/*/report.html")).read_text()
    )


def test_a_logs_ratings_pick_players_of_that_skill(run):
    ratings = np.random.default_rng(0).normal(1500, 200, 600)
    pd.DataFrame({"time": range(600), "mmr": ratings}).to_csv("log.csv")
    assert np.corrcoef(frame(play(run, log="log.csv")).skill, ratings)[0, 1] > 0.97


def test_an_own_queue_can_equal_a_shipped_one_and_an_edit_shows(run):
    text = (
        "def queue(tickets, pool):\n    return [tickets[n : n + 4] for n in range(0, "
        "len(tickets) - 3, 4)]\n"
    )
    write("rules/mine.py", text)
    keys = {"lobby": 4, "mode": "teams", "hours": 0.15}
    own, fifo = frame(play(run, queue="rules/mine.py:queue", **keys)), frame(play(run, **keys))
    assert (own[["match", "team"]][:500] == fifo[["match", "team"]][:500]).all(axis=None)
    write(
        "rules/mine.py",
        text.replace("tickets[n : n + 4]", "[tickets[n : n + 2], tickets[n + 2 : n + 4]]"),
    )
    assert list(frame(play(run, queue="rules/mine.py:queue", **keys)).team[:8]) == [0, 0, 1, 1] * 2


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("[[t[0]] * 4]", "ticket 0 is used twice"),
        ("[t[:1]]", "hold 1 players, and a match takes 2 to 4"),
        ("[t[:2]]", "short match, and none has waited job.short_after=60"),
        ("[[t[:1], t[1:4]]] * (len(t) > 3)", "play 1 against 3, and need 2 teams of 2"),
        ("t", "list of tickets, for each match"),
        ("[[[0, 1], [2, 3]]]", "is no ticket"),
        ("[t[:4]] * (len(t) > 3)", "share none of their `servers` yet"),
    ],
)
def test_an_illegal_match_is_a_clear_error(cli, answer, words):
    write("mine.py", f"def queue(t, pool):\n    return {answer}\n")
    keys = (
        "job.lobby=4 job.min_lobby=2 job.mode=teams job.regions={a:1,b:1} job.latency={a:{b:500}}"
    )
    status, out, err = cli(
        "run", "job=matchmaker", "job.queue=mine.py:queue", *keys.split(), "executor=inline"
    )
    said = " ".join((out + err).split())
    assert (
        status == 1
        and "job.queue=mine.py:queue made an illegal match at second" in said
        and words in said
    )


def test_a_queue_that_cannot_keep_up_says_so(run):
    with pytest.raises(triptych.RunError, match="cannot keep up"):
        play(run, arrivals=100, capacity=1)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("job.mode=duo job.parties=[1,1,1]", "a party of 3 can never play"),
        ("job.mode=teams job.lobby=10 job.parties=[0,1]", "a party of 2 can never play"),
        ("job.regions={eu:1} job.latency={eu:{us:3}}", "job.latency names 'us'"),
        ("job.arrivals=5000 job.hours=5000", "the limit is"),
        ("job.lobby=200 job.parties=[1,1,1,1,1,1,1,1]", "over 20,000 ways"),
        ("job.queue=windw", "Did you mean window"),
        ("job.queue=absent.py:f", "there is no file absent.py"),
        ("job.log=log.csv", "line 3: arrived is 'soon'"),
    ],
)
def test_impossible_games_are_refused(refusal, keys, words):
    write("log.csv", "arrived\n1\nsoon\n3\n")
    assert words in refusal("job=matchmaker", *keys.split())


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("job.arrivals=1.001,1.002", "With arrivals=1.002: 95% of tickets"),
        ("job.players=30", "job.players are too few"),
        ("job.regions={a:1,b:1} job.latency={a:{a:9,b:70}}", "none at home for b"),
        ("job.widening=0.1,0.2", "change only job.queue=window and batch"),
        (
            "job.lobby=6 job.mode=teams job.parties=[1,4] job.queue=window",
            "still waiting at the end",
        ),
    ],
)
def test_a_run_says_when_its_model_is_strained(cli, keys, words):
    _, out, err = cli(
        "run", "-m", "job=matchmaker", "job.hours=1", *keys.split(), "executor=inline"
    )
    assert words in " ".join((out + err).split())
