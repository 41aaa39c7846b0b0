import shutil

from tests.benchmarks.measure import Figure, in_turns, inline
from tests.support import command


def timed(name, times, limit):
    low, middle, high = sorted(times)
    return Figure(name, middle, "s", at_most=limit, detail=f"{low:.3g} to {high:.3g} in 3 runs")


def listing():
    for number in range(50):
        made = inline("job=season", "job.rounds=1", f"seed={number}", "out=results")
        for copy in range(19):
            shutil.copytree(made.path, f"{made.path}-{copy}")
    assert command("list").stdout.count("complete") == 1000
    yield timed("`triptych list` over 1,000 runs", *in_turns(lambda: command("list")), 2)


BENCHMARKS = (listing,)
