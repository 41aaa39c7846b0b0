import math
import os
import shutil
import subprocess
import sys

import triptych
from tests.benchmarks.measure import (
    Figure,
    execute,
    in_turns,
    inline,
    ratio,
    running_ray,
    seconds,
    task_seconds,
    usage,
)
from tests.grid.test_relatives import KINGS, TROMINOES
from tests.support import ROOT, rows, write
from triptych.jobs.grid.solver.board import Board
from triptych.jobs.grid.solver.standing import construct

LIMIT = float(os.getenv("TRIPTYCH_BENCH_GRID_SECONDS", "15"))
NOISE = 0.25


def peer(name, n, p, limit=300):
    words = [sys.executable, "-m", "tests.benchmarks.solvers", name, str(n), str(p), str(limit)]
    minimum, spent = subprocess.check_output(words, cwd=ROOT, text=True).split()
    return int(minimum), float(spent)


def ours(*keys):
    inline("job=grid", "job.n=7", "job.p=4,6")
    results = inline("job=grid", *keys)
    optima = rows(results, "grid_optima")
    assert all(row["proved"] for row in optima)
    return optima[0]["min_white"], max(task_seconds(results))


def against_solvers():
    (minimum, spent), highs, cpsat = ours("job.n=11"), peer("highs", 11, 4), peer("cpsat", 11, 4)
    assert minimum == highs[0] == cpsat[0]
    detail = f"{spent:.2f} s; HiGHS {highs[1]:.1f} s, CP-SAT {cpsat[1]:.1f} s"
    yield Figure(
        "grid p=4 n=11, over the better solver",
        min(highs[1], cpsat[1]) / spent,
        "x",
        15,
        detail=detail,
    )
    (_, spent), (_, old) = ours("job.n=9"), ours("job.n=9", "job.method=baseline")
    yield Figure(
        "grid p=4 n=9, over the 1999 method",
        old / spent,
        "x",
        detail=f"{spent:.2f} s against {old:.1f} s",
    )


def large_sizes():
    ours("job.n=7")
    for sizes, name, limit in (("range(4,33)", "slowest n up to 32", 60), ("40", "n=40", 120)):
        used = usage("run", "-m", "job=grid", "job.p=3,4", f"job.n={sizes}", "executor=inline")
        results = triptych.load("latest")
        assert all(row["proved"] for row in rows(results, "grid_optima"))
        yield Figure(f"grid p=3 and 4, {name}", max(task_seconds(results)), "s", at_most=limit)
        yield Figure("… peak memory", used.driver_gb, "GB", at_most=1)
    yield Figure(
        "grid p=5, slowest n up to 40", ours("job.p=5", "job.n=range(1,41)")[1], "s", at_most=1
    )


def p6():
    (minimum, spent), highs = ours("job.n=13", "job.p=6"), peer("highs", 13, 6)
    assert minimum == highs[0]
    yield Figure("grid p=6 n=13", spent, "s", at_most=60, detail=f"HiGHS {highs[1]:.1f} s")


def counting():
    spent, keys = {}, ("job=grid", "job.n=24", "job.count=true")
    for workers in (1, 2):
        with running_ray(workers):
            execute(*keys, "job.n=11,12")
            (spent[workers],) = in_turns(lambda: execute(*keys))
    yield ratio("grid p=4 n=24 proved and counted, two workers over one", spent[1], spent[2], 1.7)


def auto_against_the_better():
    """Boards that the constructions leave open, until two in a row defeat both peers."""

    def spent(method, n, p, *keys):
        results = inline("job=grid", f"job.n={n}", f"job.p={p}", f"job.method={method}", *keys)
        return task_seconds(results)[0] if rows(results, "grid_optima")[0]["proved"] else math.inf

    spent("doll", 9, 6)
    for p in range(6, 13):
        ratios, doll, defeats = {}, 0, 0
        for n in (n for n in range(p + 1, 65) if not construct(Board(n, n, p)).is_proved):
            minimum, highs = peer("highs", n, p, LIMIT)
            best = highs if minimum > 0 else LIMIT
            if doll < math.inf:  # it need not outlast HiGHS, and once far behind it stays so
                doll = spent("doll", n, p, f"job.time_limit={min(LIMIT, 200 * max(best, 0.01))}")
            defeats = defeats + 1 if minimum < 0 and doll > LIMIT else 0
            if defeats == 2:
                break
            if not defeats:
                auto = spent("auto", n, p, f"job.time_limit={4 * LIMIT}")
                ratios[n] = auto / max(NOISE, min(best, doll))
        worst = max(ratios, key=ratios.get)
        name = f"grid p={p}, auto's time over the better of the doll and plain HiGHS, at worst"
        detail = f"at n={worst}; {len(ratios)} boards to n={max(ratios)}"
        yield Figure(name, ratios[worst], "x", at_most=2, detail=detail)


def auto_against_both_solvers():
    """Each solver alone gets the same local search first. A board that both miss is left out."""
    write("trominoes.txt", TROMINOES), write("kings.txt", KINGS)
    sets = {
        "p = 6 to 12": [f"job.p={p} job.n={n}" for p, n in ((6, 11), (7, 13), (8, 15), (12, 19))],
        "the relatives": [
            "job.shapes=trominoes.txt job.n=11",
            "job.shapes=kings.txt job.n=8",
            "job.p=3 job.symmetry=full job.n=23",
            "job.p=4 job.boundary=torus job.n=7",
        ],
    }

    def spent(board, method):
        keys = *board.split(), f"job.method={method}", f"job.time_limit={LIMIT}"
        results = inline("job=grid", *keys)
        return task_seconds(results)[0] if rows(results, "grid_optima")[0]["proved"] else math.inf

    for name, boards in sets.items():
        best = {b: max(NOISE, min(spent(b, "highs"), spent(b, "core"))) for b in boards}
        ratios = {b: spent(b, "auto") / best[b] for b in boards if best[b] < math.inf}
        detail = ", ".join(f"{ratio:.2f} at {b.replace('job.', '')}" for b, ratio in ratios.items())
        name = f"grid, {name}: auto's time over the better of HiGHS and cores, at worst"
        yield Figure(name, max(ratios.values()), "x", at_most=2, detail=detail)


def theorems():
    for p, limit in ((3, 600), (4, 7200)):
        used = usage("run", "job=grid_formula", f"job.p={p}", "executor.workers=2")
        assert all(row["proved"] for row in rows(triptych.load("latest"), "grid_formulas"))
        yield Figure(f"grid p={p} for every n, on two workers", used.seconds, "s", at_most=limit)
        usage("export", "latest", "-o", f"p{p}.zip")
        shutil.unpack_archive(f"p{p}.zip", f"p{p}")
        spent = seconds(
            lambda p=p: subprocess.run(
                [sys.executable, f"p{p}/check.py"], check=True, capture_output=True
            ),
            1,
        )
        yield Figure("… its check.py", spent, "s", at_most=60 if p == 3 else None)


BENCHMARKS = (
    against_solvers,
    large_sizes,
    p6,
    counting,
    auto_against_the_better,
    auto_against_both_solvers,
    theorems,
)
