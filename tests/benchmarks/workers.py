"""What a second worker gains on one question. Every figure is of a whole command."""

from tests.benchmarks.measure import COMMAND, afresh, in_turns, process, ratio

QUESTIONS = {
    "a life sweep": "-m job=life job.density=10,20,30,40 job.soups=30000",
    "one Life world of side 400": "job=life job.size=400 job.soups=1 job.steps=6000",
    "thirty million round robins": "job=tournament job.format=round_robin job.repeats=3e7",
    "grid p=4 n=24, counted": "job=grid job.p=4 job.n=24 job.count=true",
    "a rated season of 500,000 players": (
        "job=season job.players=500000 job.rounds=200 job.queue=rating job.outcome=skill"
    ),
}


def second_worker():
    for name, keys in QUESTIONS.items():
        one, two = (
            afresh(process(COMMAND, "run", *keys.split(), f"executor.workers={n}"), "results")
            for n in (1, 2)
        )
        two()  # so that its kernels are compiled
        yield ratio(f"{name}: one worker's time over two's", *in_turns(one, two, repeats=1), 1.6)


BENCHMARKS = (second_worker,)
