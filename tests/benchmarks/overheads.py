"""What the task process and its watching cost. Every figure is of a whole command."""

import os
import sys
import time
from pathlib import Path

import triptych
from tests.benchmarks.measure import (
    COMMAND,
    Figure,
    afresh,
    in_turns,
    less,
    process,
    ratio,
    task_seconds,
)
from tests.support import write

READS = """
import json, time
def f(n: int = 0):
    end = time.perf_counter() + 0.01
    value = json.loads(open("data.json").read())
    while time.perf_counter() < end:
        pass
    return value
"""
# A template would make a plain `import` ahead of the task.
IMPORTS = """
from importlib import import_module
def f():
    return len([import_module(name) for name in ("pandas", "scipy.stats")])
"""


def asking_for_help():
    times = in_turns(process(COMMAND, "--help"), process(sys.executable, "-c", "pass"), repeats=9)
    yield ratio("`triptych --help`, over `python -c pass`", *times, at_most=5)


def cold_tour():
    cold = os.environ | {"XDG_CACHE_HOME": str(Path("cold").absolute())}
    (times,) = in_turns(afresh(process(COMMAND, "run", env=cold), "cold"), repeats=1)
    yield Figure("the tour with no kernel compiled", times[0], "s", at_most=60)


def watching():
    write("sim.py", READS), write("late.py", IMPORTS)
    write("data.json", "1"), time.sleep(2)  # a file any fresher is hashed at every opening

    def ours(*words):
        return afresh(
            process(COMMAND, "run", "-m", *words, "executor.workers=1", "report=false"), "results"
        )

    many, one, loop, once = in_turns(
        ours("job=sim.py:f", "job.n=range(501)"),
        ours("job=sim.py:f"),
        process(sys.executable, "-c", "import sim; [sim.f(n) for n in range(501)]"),
        process(sys.executable, "-c", "import sim; sim.f()"),
    )
    name = "watching: 500 tasks of 10 ms that read a file, over a plain loop"
    yield ratio(name, less(many, one), less(loop, once), at_most=1.1)
    timed = "import time, late; t = time.perf_counter(); late.f(); print(time.perf_counter() - t)"
    watched, bare = [], []
    for _ in range(5):
        ours("job=late.py:f")()
        watched += task_seconds(triptych.load("latest"))
        bare.append(float(process(sys.executable, "-c", timed)().stdout))
    yield ratio(
        "a task's first import of pandas and scipy.stats, over Python's", watched, bare, at_most=1.5
    )


BENCHMARKS = (asking_for_help, cold_tour, watching)
