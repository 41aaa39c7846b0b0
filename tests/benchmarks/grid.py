import subprocess
import sys

import triptych
from tests.benchmarks.measure import (
    Figure,
    inline,
    task_seconds,
    usage,
)
from tests.support import ROOT, rows

NOISE, RIVALS, RIVALS_LIMIT = 0.25, ("highs", "cpsat"), 4


def peer(name, *keys, limit=300):
    words = [sys.executable, "-m", "tests.benchmarks.solvers", name, str(limit), *keys]
    minimum, spent = subprocess.check_output(words, cwd=ROOT, text=True).split()
    return int(minimum), float(spent)


def ours(*keys):
    inline("job=grid", "job.n=7", "job.p=4,6")
    results = inline("job=grid", *keys)
    optima = rows(results, "grid_optima")
    assert all(row["proved"] for row in optima)
    return optima[0]["min_white"], max(task_seconds(results))


def against_solvers():
    (minimum, spent), highs, cpsat = ours("job.n=11"), *(peer(name, "job.n=11") for name in RIVALS)
    assert minimum == highs[0] == cpsat[0]
    detail = f"{spent:.2f} s; HiGHS {highs[1]:.1f} s, CP-SAT {cpsat[1]:.1f} s"
    yield Figure(
        "grid p=4 n=11, over the better solver",
        min(highs[1], cpsat[1]) / spent,
        "x",
        15,
        detail=detail,
    )


def large_sizes():
    ours("job.n=7")
    for sizes, name, limit in (("32", "n=32", 60), ("40", "n=40", 120)):
        used = usage("run", "-m", "job=grid", "job.p=3,4", f"job.n={sizes}", "executor=inline")
        results = triptych.load("latest")
        assert all(row["proved"] for row in rows(results, "grid_optima"))
        yield Figure(f"grid p=3 and 4, {name}", max(task_seconds(results)), "s", at_most=limit)
        yield Figure("… peak memory", used.driver_gb, "GB", at_most=1)
    yield Figure(
        "grid p=5, slowest n up to 40", ours("job.p=5", "job.n=range(1,41)")[1], "s", at_most=1
    )


def p6():
    (minimum, spent), highs = ours("job.n=13", "job.p=6"), peer("highs", "job.n=13", "job.p=6")
    assert minimum == highs[0]
    yield Figure("grid p=6 n=13", spent, "s", at_most=60, detail=f"HiGHS {highs[1]:.1f} s")


def worst_of(kind, boards):
    ratios = {}
    for board in boards:
        minimum, spent = ours(*(keys := [f"job.{key}" for key in board.split()]))
        rivals = [peer(name, *keys, limit=RIVALS_LIMIT) for name in RIVALS]
        assert all(found in (minimum, -1) for found, _ in rivals)
        ratios[board] = spent / max(NOISE, min(seconds for _, seconds in rivals))
    detail = "; ".join(f"{ratio:.2f} at {board}" for board, ratio in ratios.items())
    name = f"{kind}, `auto`'s time over the better of plain HiGHS and CP-SAT, at worst"
    return Figure(name, max(ratios.values()), "x", at_most=1.5, detail=detail)


def auto_against_solvers():
    """These are the boards on which `auto` has done worst."""
    plain = (6, 15), (7, 24), (7, 25), (8, 16), (9, 13), (11, 28), (12, 20)
    yield worst_of("grid", [f"p={p} n={n}" for p, n in plain])
    straight = "p=4 n=30", "p=4 n=60", "p=3 n=40", "p=5 n=11 boundary=torus"
    relatives = [f"{board} directions=[rows,columns]" for board in straight]
    relatives += ["p=2 n=40 directions=[knight]", "p=6 n=20 symmetry=mirror2"]
    yield worst_of("a relative", relatives)


BENCHMARKS = (against_solvers, large_sizes, p6, auto_against_solvers)
