import heapq
import pickle
import time
from pathlib import Path
from unittest.mock import patch

from tests.benchmarks.measure import (
    JOBS,
    Figure,
    execute,
    fresh_out,
    in_turns,
    inline,
    ratio,
    running_ray,
    seconds,
    usage,
)
from tests.cluster.slow_s3 import slow_s3
from tests.support import command
from triptych.executors import factory
from triptych.executors.interface import Executor
from triptych.runtime.messages import Reply, TaskResult
from triptych.store.packing import pack

LOADS = "job=loads", "--config-dir", JOBS


def bare(count):
    import ray

    square = ray.remote(lambda number: number * number)
    return lambda: ray.get([square.remote(number) for number in range(count)])


def files_in(store):
    return sum(path.is_file() for path in Path(store).rglob("*"))


def tasks():
    many = "job=loads", "job.tasks=50000"
    with slow_s3() as query, running_ray(2):

        def far():
            execute(*many, f"out=s3://runs/{time.time_ns()}?{query}")

        plain, local, remote = in_turns(bare(50_000), lambda: execute(*many), far, repeats=2)
        yield ratio("50,000 trivial tasks, stored: rate over bare Ray tasks", plain, local, 4)
        yield ratio("… with `out` on S3 at 30 ms a request, over a local `out`", local, remote, 0.5)
        execute("job=loads", "job.tasks=100000", "out=short")
    yield Figure(
        "files in the store after 100,000 short tasks", files_in("short/.store"), "", at_most=1000
    )


class WaitingSlots(Executor):
    """Stands in for a cluster: each slot only waits a second for each task."""

    def __init__(self, slots):
        self.workers, self.capacity = slots, 2 * slots
        self._free_at, self._ends = [0.0] * slots, []

    def submit(self, submission):
        pickle.dumps(submission.bundle)
        end = max(time.monotonic(), self._free_at[0]) + len(submission.bundle.calls)
        heapq.heapreplace(self._free_at, end)
        heapq.heappush(self._ends, (end, id(submission), submission))

    def wait(self, seconds):
        time.sleep(max(0, min(seconds, self._ends[0][0] - time.monotonic())))
        done, ended = tuple(TaskResult(pack(1, None), seconds=1.0)), []
        while self._ends and self._ends[0][0] <= time.monotonic():
            submission = heapq.heappop(self._ends)[2]
            ended.append((submission, Reply([done] * len(submission.bundle.calls), {})))
        return ended


def cores_fed():
    slots, each = 5000, 40
    with patch.object(factory, "executor_for", lambda *_: WaitingSlots(slots)):
        spent = seconds(lambda: execute("job=loads", f"job.tasks={slots * each}", "out=fed"))
    yield Figure(
        "5,000 stand-in slots that only wait, kept busy with 1 s tasks",
        100 * each / spent,
        "%",
        90,
        detail=f"200,000 tasks in {spent:.1f} s; {files_in('fed/.store')} files",
    )


def driver_memory():
    few, many = (
        usage("run", *LOADS, f"job.tasks={n}", fresh_out()).driver_gb for n in (10_000, 100_000)
    )
    detail = f"{few:.3f} GB and {many:.3f} GB"
    yield Figure(
        "driver memory at 100,000 tasks, over 10,000", many / few, "x", at_most=1.1, detail=detail
    )
    used = usage("run", *LOADS, "job.rows=125e6", fresh_out())
    yield Figure(
        "… for a task that emits 1 GB",
        used.driver_gb,
        "GB",
        at_most=1.5,
        detail=f"{used.seconds:.0f} s",
    )


def start_up():
    inline("job=loads", "out=results")
    for words in (["list"], ["query", "select count(*) from tasks"]):
        yield Figure(
            f"`triptych {words[0]}`",
            seconds(lambda words=words: command(*words), 3),
            "s",
            at_most=1,
        )


BENCHMARKS = (tasks, cores_fed, driver_memory, start_up)
