import contextlib
import shutil
import subprocess
import time
from pathlib import Path
from unittest.mock import patch

from tests.benchmarks.measure import Figure, in_turns, inline
from tests.support import command, write
from triptych.config import saving
from triptych.engine import previous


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


def keeping():
    """The time in the steps that save a run's sources, ask git, and keep the run it replaces."""
    spent = []

    def stopwatch(step):
        def watched(*args):
            started = time.perf_counter()
            result = step(*args)
            spent[-1] += time.perf_counter() - started
            return result

        return watched

    subprocess.run(["git", "init", "-q"], check=True)
    Path("input").write_bytes(bytes(5 * 10**6))
    steps = (saving.SavedFiles, "__init__"), (saving.SavedFiles, "write"), (saving, "origin_of")
    steps += (previous, "find"), (previous, "succession")
    with contextlib.ExitStack() as stack:
        for module, name in steps:
            stack.enter_context(patch.object(module, name, stopwatch(getattr(module, name))))
        for edit in range(4):
            write("sim.py", f"import triptych\ndef f(file: triptych.InputFile): return {edit}")
            spent.append(0)
            inline("job=sim.py:f", "job.file=input", "seed=range(100)", "out=results")
    yield timed(
        "saving sources, git and a 5 MB input, and keeping the last version", spent[1:], 0.3
    )


BENCHMARKS = (listing, keeping)
