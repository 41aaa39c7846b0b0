"""What a process for each task, and the record of what it ran, cost. Start-up is included."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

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

WITH_JOBLIB = """
import sys, joblib, pandas
from sim import f
cached = joblib.Memory("memory", verbose=0).cache(f)
rows = joblib.Parallel(-1)(joblib.delayed(cached)(n) for n in range(int(sys.argv[1])))
pandas.DataFrame(rows).to_parquet("rows.parquet")
"""
SUMS = """
def f(n: int = 0):
    return {"total": sum(i * i for i in range(n % 7, 25_000))}
"""
COMPILED = """
import numba

@numba.njit
def walk(steps):
    x = 0.0
    for step in range(steps):
        x = 0.999 * x + step % 7
    return x

def f(n: int = 0):
    return {"x": walk(100_000 + n)}
"""
FITS = """
import numpy as np, pandas as pd
from sklearn.ensemble import RandomForestRegressor

def f(n: int = 0):
    table = pd.DataFrame(np.random.default_rng(n).random((400, 6)), columns=list("abcdef"))
    table["y"] = table.a * table.b + table.groupby(table.c.round(1)).d.transform("mean")
    model = RandomForestRegressor(55, random_state=n).fit(table.drop(columns="y"), table.y)
    return {"score": model.score(table.drop(columns="y"), table.y)}
"""
TRAINS = """
import torch

def f(n: int = 0):
    torch.manual_seed(n)
    x = torch.randn(256, 16)
    model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(50):
        optimizer.zero_grad()
        loss = (model(x) - x[:, :1] ** 2).square().mean()
        loss.backward()
        optimizer.step()
    return {"loss": loss.item()}
"""
CALLS = """
import time

class Node:
    def __init__(self, depth):
        self.depth = depth

    def size(self):
        return 1 + sum(Node(self.depth - 1).size() for _ in range(2)) if self.depth else 1

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

def f(n: int = 0):
    times = []
    for _ in range(25):
        started = time.perf_counter()
        fib(26), Node(14).size()
        times.append(time.perf_counter() - started)
    return min(times)
"""


def sweep_of(count, *words):
    return process(COMMAND, "run", "-m", "job=sim.py:f", f"job.n=range({count})", *words)


def beside_joblib(name, source, count, at_most, repeats=3):
    write("sim.py", source), write("peer.py", WITH_JOBLIB)
    sweep_of(2)(), process(sys.executable, "peer.py", 2)()
    ours, peer = sweep_of(count), process(sys.executable, "peer.py", count)
    times = in_turns(afresh(ours, "results"), afresh(peer, "memory"), repeats=repeats)
    yield ratio(f"{name}: time over a script with joblib", *times, at_most=at_most)


def trivial():
    source = "def f(n: int = 0):\n    return {'square': n * n}"
    yield from beside_joblib("40 trivial points", source, 40, 1.0, repeats=9)
    times = in_turns(sweep_of(40), process(sys.executable, "peer.py", 40), repeats=7)
    yield ratio("… all stored", *times, at_most=0.6)


def sums():
    return beside_joblib("10,000 plain sums of 1 ms", SUMS, 10_000, 1.1, repeats=2)


def compiled():
    return beside_joblib("200 calls of a Numba function", COMPILED, 200, 1.1, repeats=5)


def fits():
    yield from beside_joblib("200 fits of 100 ms, with pandas and scikit-learn", FITS, 200, 1.15, 2)
    shared, peer = sweep_of(200, "isolation=shared"), process(sys.executable, "peer.py", 200)
    times = in_turns(afresh(shared, "results"), afresh(peer, "memory"), repeats=1)
    yield ratio("… with `isolation=shared`", *times)


def trainings():
    write("sim.py", TRAINS), sweep_of(2)()

    def one_by_one():
        runs = [process(sys.executable, "-c", f"import sim; sim.f({n})") for n in range(40)]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda run: run(), runs))

    ours = afresh(sweep_of(40), "results")
    (before,), (plain,), (after,) = in_turns(ours, one_by_one, ours, repeats=1)
    name = "40 short torch trainings: speed over a new Python for each"
    yield ratio(name, [plain, plain], [before, after], at_least=10)


def recording():
    write("sim.py", CALLS)
    ours, plain = [], []
    for _ in range(7):
        afresh(sweep_of(1), "results")()
        ours.append(triptych.load("latest").frame().value[0])
        plain.append(float(process(sys.executable, "-c", "import sim; print(sim.f())")().stdout))
    yield ratio("call-heavy Python in a task, over plain Python", ours, plain, at_most=1.02)


def many_inputs():
    for number in range(50_000):
        write(f"data/{number // 500}/{number}", "1")
    body = "return sum(int(p.read_text()) for p in Path(f'data/{n}').iterdir()) if reads else 0"
    write("sim.py", f"from pathlib import Path\ndef f(n: int = 0, reads: bool = True):\n    {body}")
    time.sleep(8)  # a file any fresher is hashed at every check
    many, none = (
        process(COMMAND, "run", "-m", "job=sim.py:f", "job.n=range(100)", f"job.reads={reads}")
        for reads in ("true", "false")
    )
    many()
    each = sum(task_seconds(triptych.load("latest"))) / 50_000
    none(), many(), none()
    added = sorted(less(*in_turns(many, none, repeats=5)))
    detail = (
        f"{added[0]:.2f} to {added[-1]:.2f} in 5 runs; "
        f"the first run took {each * 1e6:.0f} µs a file"
    )
    yield Figure(
        "a repeat with 50,000 input files, less one with none", added[2], "s", None, 2, detail
    )
    (listing,) = in_turns(process(COMMAND, "list"), repeats=5)
    yield Figure("… `triptych list` beside that run", sorted(listing)[2], "s")


BENCHMARKS = (trivial, sums, compiled, fits, trainings, recording, many_inputs)
