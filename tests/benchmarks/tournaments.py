"""A league and a World Cup, each played a million times, beside vectorised NumPy."""

import itertools

import numpy as np
import yaml

from tests.benchmarks.measure import in_turns, inline, ratio, task_seconds
from tests.support import rows, write
from triptych.jobs.season.competition.rules import SHIPPED
from triptych.jobs.season.competition.scoring import odds_of

TEAMS, DEVIATION, DRAWS = 20, 50, 0.25
RATINGS = np.linspace(1750, 1350, TEAMS)
KEYS = "job=tournament", "job.entrants=e.csv", "job.format=round_robin", "job.legs=2"
KEYS += f"job.deviation={DEVIATION}", f"job.draws={DRAWS}", "report=false"


def with_numpy(repeats, batch=1000):
    """The same model in single precision, in batches that stay in the cache."""
    rng, hurdle = np.random.default_rng(0), np.float32((1 + DRAWS) / (1 - DRAWS))
    first, second = np.nonzero(~np.eye(TEAMS, dtype=bool))
    at_home, away = (np.eye(TEAMS, dtype=np.float32)[side] for side in (first, second))
    counts, leads = np.zeros(TEAMS * TEAMS, int), (RATINGS - 1500).astype(np.float32)
    for _ in range(repeats // batch):
        true = leads + DEVIATION * rng.standard_normal((batch, TEAMS), np.float32)
        strength = np.exp(true * np.float32(np.log(10) / 400))
        own, other = strength[:, first], strength[:, second]
        luck = rng.random(own.shape, np.float32)
        won, lost = (
            luck * (own + hurdle * other) < own,
            luck * (other + hurdle * own) >= hurdle * own,
        )
        won, lost = won.astype(np.float32), lost.astype(np.float32)
        points = (1 + 2 * won - lost) @ at_home + (1 + 2 * lost - won) @ away
        order = np.argsort(-points - rng.random(points.shape), axis=1)
        counts += np.bincount((order * TEAMS + np.arange(TEAMS)).ravel(), minlength=TEAMS**2)
    return counts.reshape(TEAMS, TEAMS) / repeats


def round_robin():
    write("e.csv", "name,rating\n" + "\n".join(f"T{n},{r:.4f}" for n, r in enumerate(RATINGS)))
    title, found = rows(inline(*KEYS, "job.repeats=1e6"), "tournament_odds")[0], []
    inside = []
    whole, theirs = in_turns(
        lambda: inside.extend(task_seconds(inline(*KEYS, "job.repeats=1e6"))),
        lambda: found.append(with_numpy(10**6)),
    )
    assert abs(found[0][0, 0] - title["probability"]) < 6 * title["error"]
    name = "a million 20-team double round robins: NumPy's time over our tasks', on one core"
    yield ratio(name, theirs, inside, at_least=10)
    yield ratio("… over the whole run's, with the start of its process", theirs, whole)


def cups_with_numpy(ratings, repeats, batch=1000):
    """The same rules and score lines. Repeats lie along the last axis, which is the faster way."""
    rules = yaml.load((SHIPPED / "world_cup_2026.yaml").read_text(), yaml.BaseLoader)["stages"][1]
    draw, rng, odds = (
        rules["draw"],
        np.random.default_rng(0),
        odds_of(ratings, 0.3, 0, np.log(1.35)),
    )
    thirds, allocation = (
        [at for at, word in enumerate(draw) if word[0] == "3"],
        np.zeros((4096, 8), int),
    )
    for word in rules["allocation"].split():
        allocation[sum(1 << ord(c) - 65 for c in word)] = [ord(c) - 65 for c in word]
    one, other = np.array([*itertools.combinations(range(4), 2)]).T
    levels = odds.levels.reshape(12, 4).T
    sets = 3 * (levels[one] - levels[other] + len(odds.lines) // 2).clip(0, len(odds.lines) - 1)
    own, against = odds.lines.astype(np.int32).reshape(-1, 2).T
    marks = [
        (3 * (a > b) + (a == b) << 16) + (a - b << 8) + a
        for a, b in ((own, against), (against, own))
    ]
    marks, counts, lanes = np.array(marks, np.int32), np.zeros((7, 48), int), np.arange(batch)
    leads = (ratings - ratings.mean()).astype(np.float32)[:, None]

    def totals(gains):
        return np.array([gains[0][one == n].sum(0) + gains[1][other == n].sum(0) for n in range(4)])

    def places(keys):
        return (keys[None] > keys[:, None]).sum(1, dtype=np.int8)

    for _ in range(repeats // batch):
        true = leads + DEVIATION * rng.standard_normal((48, batch), np.float32)
        strength = np.exp(true * np.float32(np.log(10) / 400))
        first, second = (strength.reshape(12, 4, -1).swapaxes(0, 1)[side] for side in (one, other))
        luck = rng.random(first.shape, np.float32)
        won = luck * (first + odds.drawing * second) < first
        lost = luck * (second + odds.drawing * first) >= odds.drawing * first
        line = (sets[..., None] + 1 - won + lost) * 128 + rng.integers(0, 128, won.shape, np.int8)
        gains = marks[0].take(line), marks[1].take(line)
        whole = totals(gains) + (1 << 15)
        place = places(whole >> 16)
        for _ in range(2):
            is_tied = place[one] == place[other]
            place = places(totals([g * is_tied for g in gains]) - (place.astype(np.int32) << 24))
        lots = rng.integers(0, 1 << 24, whole.shape)
        place = places((whole - (place.astype(int) << 24) << 24) + lots)
        seats = [sum(n * (place[n] == at) for n in range(1, 4)) for at in range(3)]
        ranked = np.array(seats) + 4 * np.arange(12)[:, None]
        keys = np.take_along_axis((whole.astype(int) << 24) + lots, seats[2][None], 0)[0]
        best = (1 << np.arange(12)) @ (places(keys) < 8)
        slots = ranked[[int(w[0]) - 1 for w in draw], [ord(w[1]) - 65 for w in draw]]
        slots[thirds] = ranked[2][allocation[best].T, lanes]
        for turn in range(6):
            counts[turn] += np.bincount(slots.ravel(), minlength=48)
            if turn < 5:
                sides = strength.take(slots * batch + lanes)
                luck = rng.random((len(slots) // 2, batch), np.float32)
                slots = np.where(
                    luck * (sides[::2] + sides[1::2]) < sides[::2], slots[::2], slots[1::2]
                )
    return counts[:6] / repeats


def world_cup():
    ratings = np.random.default_rng(1).normal(1750, 170, 48).round()
    lines = [f"T{n},{rating},{chr(65 + n // 4)}" for n, rating in enumerate(ratings)]
    write("g.csv", "\n".join(["name,rating,group", *lines]))
    keys = "job=tournament", "job.competition=world_cup_2026", "job.entrants=g.csv", "report=false"
    keys += f"job.deviation={DEVIATION}", "job.repeats=1e6"
    ours, inside, found = rows(inline(*keys), "tournament_rounds"), [], []
    whole, theirs = in_turns(
        lambda: inside.extend(task_seconds(inline(*keys))),
        lambda: found.append(cups_with_numpy(ratings, 10**6)),
    )
    for row in (row for row in ours if row["stage"] == "knockout"):
        twin = found[0][row["step"] - 1, int(row["player"][1:])]
        assert abs(twin - row["probability"]) < 7 * row["error"], (row, twin)
    yield ratio(
        "a million World Cups: NumPy's time over our tasks', on one core",
        theirs,
        inside,
        at_least=5,
    )
    yield ratio("… over the whole run's, with the start of its process", theirs, whole)


BENCHMARKS = (round_robin, world_cup)
