"""What a second worker gains on one question.

Each is timed as a whole command, less the same command on a tiny input, which is its start-up.
"""

from statistics import median

from tests.benchmarks.measure import COMMAND, afresh, in_turns, less, process, ratio

RATED = "job=season job.queue=rating job.outcome=skill"
QUESTIONS = {
    "grid p=6 n=14": ("job=grid job.p=6", "job.n=14", "job.n=8", 1.7),
    "grid p=6 n=17": ("job=grid job.p=6", "job.n=17", "job.n=12", 1.7),
    "grid p=4 n=24, counted": ("job=grid job.p=4 job.count=true", "job.n=24", "job.n=9", 1.6),
    "a Life world of side 400": (
        "job=life job.size=400 job.soups=1",
        "job.steps=6000",
        "job.steps=20",
        1.6,
    ),
    "a rated season of 500,000": (
        f"{RATED} job.rounds=200",
        "job.players=5e5",
        "job.players=24",
        1.6,
    ),
}


def command(keys, workers):
    return afresh(process(COMMAND, "run", *keys.split(), f"executor.workers={workers}"), "results")


def second_worker():
    for name, (keys, large, tiny, target) in QUESTIONS.items():
        actions = [command(f"{keys} {size}", n) for n in (1, 2) for size in (large, tiny)]
        actions[2]()  # so that its kernels are compiled
        one, start, two, start_of_two = in_turns(*actions, repeats=5)
        figure = ratio(
            f"{name}: one worker over two", less(one, start), less(two, start_of_two), target
        )
        whole = f"; whole commands {median(one):.1f} s and {median(two):.1f} s"
        yield figure._replace(detail=figure.detail + whole)


BENCHMARKS = (second_worker,)
