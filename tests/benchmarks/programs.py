"""Commands beside GNU parallel, and an app beside Hydra's joblib launcher, where installed."""

import importlib.util
import os
import shutil
import sys

from tests.benchmarks.measure import COMMAND, afresh, in_turns, process, ratio
from tests.support import write
from triptych.worker.client import ONE_THREAD

APP = """
import hydra
@hydra.main(version_base=None, config_path=".", config_name="app")
def main(cfg): return cfg.rate * cfg.steps
if __name__ == "__main__": main()
"""
SCRIPTS = {
    "pandas and SciPy": """
import sys
import numpy as np, pandas as pd
from scipy import stats
rng = np.random.default_rng(int(sys.argv[1]))
frame = pd.DataFrame({"group": rng.integers(5, size=1000), "y": rng.normal(size=1000)})
print("p =", stats.f_oneway(*(each for _, each in frame.groupby("group").y)).pvalue)
""",
    "torch": """
import sys
import torch
torch.manual_seed(int(sys.argv[1]))
x, model = torch.randn(256, 8), torch.nn.Linear(8, 1)
optimizer = torch.optim.Adam(model.parameters())
for _ in range(50):
    optimizer.zero_grad()
    (loss := (model(x) - x[:, :1]).square().mean()).backward()
    optimizer.step()
print("loss =", loss.item())
""",
}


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


def scripts():
    for name, text in SCRIPTS.items() if shutil.which("parallel") else ():
        write("fit.py", text)
        ours = process(
            COMMAND, "run", "-m", "job.x=range(40)", "--", sys.executable, "fit.py", "{x}"
        )
        one_thread = os.environ | ONE_THREAD
        peer = process(
            "parallel", sys.executable, "fit.py", "{}", ":::", *range(40), env=one_thread
        )
        times = in_turns(peer, afresh(ours, "results"), repeats=1)
        yield ratio(f"40 runs of a script with {name}: speed over GNU parallel", *times, at_least=5)


def hydra_app():
    if not importlib.util.find_spec("hydra_plugins.hydra_joblib_launcher"):
        return
    write("app.py", APP), write("app.yaml", "rate: 1\nsteps: 5")
    words = sys.executable, "app.py", "-m", "rate=range(100)"
    ours, peer = (process(*words, f"hydra/launcher={name}") for name in ("triptych", "joblib"))
    times = in_turns(afresh(ours, "results"), peer, repeats=2)
    yield ratio("a Hydra app's 100 points: time over the joblib launcher", *times, at_most=1)


BENCHMARKS = (command, scripts, hydra_app)
