"""A league played a million times, beside vectorised NumPy."""

import numpy as np

from tests.benchmarks.measure import in_turns, inline, ratio, task_seconds
from tests.support import rows, write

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


BENCHMARKS = (round_robin,)
