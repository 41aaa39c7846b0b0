"""Short tasks on the test Slurm, beside submitit and dask-jobqueue where they are installed."""

import importlib.util
import sys

import triptych
from tests.benchmarks.measure import COMMAND, Figure, afresh, in_turns, process, ratio, seconds
from tests.slurm.cluster import is_possible, two_nodes
from tests.support import rows, write

WORKERS = 2
TASK = """
import time
def nap(n: int, seconds: float = 0.01):
    began = time.time()
    time.sleep(seconds)
    return {"began": began, "ended": time.time()}
"""
SUBMITIT = """
import submitit, sys, task
executor = submitit.AutoExecutor(folder="logs")
executor.update_parameters(timeout_min=5, slurm_array_parallelism={workers})
[job.result() for job in executor.map_array(task.nap, range(int(sys.argv[1])))]
"""
DASK = """
import dask_jobqueue, distributed, task
if __name__ == "__main__":
    here = {{"host": "127.0.0.1", "dashboard_address": None}}
    with dask_jobqueue.SLURMCluster(cores=1, memory="2GB", scheduler_options=here) as cluster:
        cluster.scale({workers})
        with distributed.Client(cluster) as client:
            client.gather(client.map(task.nap, range(1000)))
"""


def tasks():
    write("task.py", TASK)
    with two_nodes() as slurm:

        def inside(*words):
            return process(*slurm.prefix, *words, env=slurm.environment)

        sweep = (
            COMMAND,
            "run",
            "-m",
            "job=task.py:nap",
            "executor=slurm",
            f"executor.workers={WORKERS}",
        )
        ours = afresh(inside(*sweep, "job.n=range(1000)", "report=false"), "results")
        ours()
        if importlib.util.find_spec("dask_jobqueue"):
            write("with_dask.py", DASK.format(workers=WORKERS))
            times = in_turns(ours, inside(sys.executable, "with_dask.py"))
            yield ratio("1,000 tasks of 10 ms on Slurm: time over dask-jobqueue", *times, at_most=1)
        if importlib.util.find_spec("submitit"):
            write("with_submitit.py", SUBMITIT.format(workers=WORKERS))
            theirs = 20 * seconds(inside(sys.executable, "with_submitit.py", 50))
            name = "… over submitit with a job each, from its time for 50"
            yield ratio(name, [seconds(ours)], [theirs], at_most=0.1)
        inside(*sweep, "job.n=range(200)", "job.seconds=1")()
        naps = rows(triptych.load("latest"), "results")
        spans = slurm.ask("squeue", "-h", "-t", "all", "-S", "i", "-o", "%M").split()[-WORKERS:]
        granted = sum(60 * int(span[:-3]) + int(span[-2:]) for span in spans)
        busy = sum(nap["ended"] - nap["began"] for nap in naps)
        name = "200 tasks of 1 s: the share of granted time that is busy, start and end included"
        yield Figure(name, busy / granted, "", at_least=0.9)


BENCHMARKS = (tasks,) if is_possible() else ()
