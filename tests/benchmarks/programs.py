"""Commands beside GNU parallel, and an app beside Hydra's joblib launcher, where installed."""

import importlib.util
import shutil
import sys

from tests.benchmarks.measure import COMMAND, afresh, in_turns, process, ratio
from tests.support import write

APP = """
import hydra
@hydra.main(version_base=None, config_path=".", config_name="app")
def main(cfg): return cfg.rate * cfg.steps
if __name__ == "__main__": main()
"""


def command():
    if not shutil.which("parallel"):
        return
    write("sim.c", '#include <stdio.h>\nint main(int n, char **w) { printf("y = %s\\n", w[1]); }')
    process("cc", "-O2", "-o", "sim", "sim.c")()
    ours = process(COMMAND, "run", "-m", "job.x=range(1000)", "--", "./sim", "{x}")
    peer = process("parallel", "./sim", "{}", ":::", *range(1000))
    first, stored, theirs = in_turns(afresh(ours, "results"), ours, peer)
    yield ratio(
        "1,000 runs of a trivial C program: time over GNU parallel", first, theirs, at_most=1.25
    )
    yield ratio("… all stored", stored, theirs, at_most=0.2)


def hydra_app():
    if not importlib.util.find_spec("hydra_plugins.hydra_joblib_launcher"):
        return
    write("app.py", APP), write("app.yaml", "rate: 1\nsteps: 5")
    words = sys.executable, "app.py", "-m", "rate=range(100)"
    ours, peer = (process(*words, f"hydra/launcher={name}") for name in ("triptych", "joblib"))
    times = in_turns(afresh(ours, "results"), peer, repeats=2)
    yield ratio("a Hydra app's 100 points: time over the joblib launcher", *times, at_most=1)


BENCHMARKS = (command, hydra_app)
