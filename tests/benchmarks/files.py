"""Large results, and the files that tasks leave."""

import shutil
import sys

from tests.benchmarks.measure import COMMAND, Figure, afresh, in_turns, less, process, ratio, usage
from tests.support import write

CODE = """
import os, triptych
def array(rng):
    return {"field": rng.random((3536, 3536))}
def large(out: triptych.Folder, n: int = 0, size: int = 10**8):
    (out / "data").write_bytes(os.urandom(size))
    return n
def small(out: triptych.Folder, count: int = 10_000):
    out.mkdir(exist_ok=True)
    for number in range(count):
        (out / f"{number}.txt").write_text(str(number))
    return count
"""


def memory():
    write("sim.py", CODE)
    for count in (8, 24):
        used = usage("run", "-m", "job=sim.py:array", f"seed=range({count})")
        name = f"{count} results of 100 MB, the largest process"
        yield Figure(name, used.largest_gb, "GB", at_most=1, detail=f"{used.seconds:.0f} s")
        shutil.rmtree("results")


def hits():
    write("sim.py", CODE)
    words = COMMAND, "run", "-m", "job=sim.py:large", "job.n=range(10)", "report=false"
    hit, start = process(*words, "name=a"), process(*words, "job.size=1", "name=b")
    times = [], [], []
    hit(), start()
    for _ in range(3):
        shutil.rmtree("results/a"), shutil.rmtree("results/b"), process("sync")()
        copy = process("cp", "-r", "results/a/artifacts", "copy")
        for own, (spent,) in zip(times, in_turns(hit, start, copy, repeats=1), strict=True):
            own.append(spent)
        shutil.rmtree("copy")
    yield ratio(
        "a hit on 1 GB of files: the whole command, over `cp`", times[0], times[2], at_most=1.5
    )
    yield ratio("… less the same command with files of a byte", less(*times[:2]), times[2])


def small_files():
    write("sim.py", CODE)
    words = COMMAND, "run", "job=sim.py:small"
    bare = "import pathlib, sim; sim.small(pathlib.Path('bare'), {})"
    many, one, written, start = in_turns(
        *(afresh(process(*words, f"job.count={n}"), "results") for n in (10_000, 1)),
        *(afresh(process(sys.executable, "-c", bare.format(n)), "bare") for n in (10_000, 1)),
    )
    writing = less(written, start)
    added = less(less(many, one), writing)
    yield ratio(
        "10,000 small files: the time added, over that of writing them", added, writing, at_most=2
    )


BENCHMARKS = (memory, hits, small_files)
