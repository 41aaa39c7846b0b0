"""Queues the tasks to compute, and sends short ones in bundles sized from their measured time."""

import heapq
import itertools
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..base.errors import RunError, TriptychError
from ..base.resources import Resources
from ..executors.interface import Executor, Sender, SharedBlock, Submission
from ..runtime.messages import Bundle, Cause, Reply, TaskFunction, TaskResult, WorkerFailure
from ..runtime.tracebacks import describe, traceback_of
from ..store.packing import size_of
from ..tracking.portable import Portable
from ..worker import failures
from .task import Task, shared_block

_MOST_TASKS = 1000
_MOST_HELD = 100
_MOST_BYTES = 4 << 20
_SHARED_FROM_BYTES = 50_000
_MEMORY_STEP = 2**26
"""Ray queues each distinct demand apart, so demands are rounded, and small ones dropped."""
_LOOK_AHEAD, _LOOK_AHEAD_BYTES = 1000, 64 << 20
"""On a cluster that can grow, streams are drawn this far, to learn how much work there is."""
_HORIZON, _SMALL_AHEAD = 6, 200
"""A stream runs ahead of its slowest task by so many windows, or by so many small results."""
_SLOW_FACTOR, _SLOW_SECONDS = 8, 3
_GPU_IS_FULL = re.compile(
    r"OutOfMemoryError|RESOURCE_EXHAUSTED|ResourceExhausted|_OUT_OF_MEMORY|_ALLOC_FAILED"
    r"|cudaErrorMemoryAllocation|(CUDA|HIP)( error:)? out of memory"
)


@dataclass(slots=True)
class _Cost:
    """The recent time and bytes of one function's tasks."""

    seconds: float = 0.0
    size: float = 0.0
    count: int = 0


@dataclass(slots=True)
class _Sent:
    tasks: list[Task]
    at: float
    is_abandoned: bool = False
    had_company: bool = False


class Dispatcher:
    """The queue in front of an executor, which bundles tasks and retries lost ones."""

    def __init__(
        self, executor: Executor, sender: Sender, say: Callable[[str], None], has_several_jobs: bool
    ) -> None:
        self._executor, self._sender, self._say = executor, sender, say
        self._queue: list[tuple[int, int, Task]] = []
        """A heap by point, then by arrival: early points finish, and free their memory, first."""
        self._arrivals = itertools.count()
        self._sent: dict[Submission, _Sent] = {}
        self._costs: dict[TaskFunction, _Cost] = {}
        self._sizes: dict[TaskFunction, int] = {}
        self._last_size, self._last_demand = 1, sender.demand
        self._large_functions: dict[TaskFunction, SharedBlock] = {}
        self._memory_seen: dict[TaskFunction, int] = {}
        self._unsent: list[tuple[Task, TaskResult]] = []
        self._has_cancelled, self._has_several_jobs = False, has_several_jobs
        self._held: list[Task] = []
        """A function's first task may be compiling. Meanwhile, other jobs' tasks go first."""
        self._alone: list[Task] = []
        """The tasks that wait until no other task runs."""
        self.starting_seconds = 0.0

    @property
    def free(self) -> int:
        """Return how many more bundles the executor has room for."""
        return self._executor.capacity - len(self._sent)

    @property
    def wants_more(self) -> bool:
        """Return whether the queue is short enough that further points should be started."""
        return len(self._queue) < self.free * self._last_size and len(self._held) < _MOST_HELD

    @property
    def must_wait(self) -> bool:
        """Return whether bundles are out, and no unsent task's failure is ready to collect."""
        return bool(self._sent) and not self._unsent

    def window(self, function: TaskFunction) -> tuple[int, int]:
        """Return how many of a stream's tasks may be under way, and how many ahead of the first."""
        window = self._executor.capacity * self._sizes.get(function, 1)
        cost = self._costs.get(function)
        room = int(_LOOK_AHEAD_BYTES / (cost.size + 1)) if cost else 0
        if self._executor.can_grow:
            window = max(window, min(_LOOK_AHEAD + window, room))
        return window, max(_HORIZON * window, min(_SMALL_AHEAD, room) if cost and cost.count else 0)

    def add(self, task: Task) -> None:
        """Queue a task, behind those of earlier points, or set it aside if it must run alone."""
        if task.runs_alone:
            self._alone.append(task)
            return
        if task.function not in self._costs:
            self._costs[task.function] = _Cost(size=len(task.packed))
        heapq.heappush(self._queue, (task.plan.priority, next(self._arrivals), task))

    def notice_cancelling(self) -> None:
        """Note that tasks were cancelled, so that the next `launch` abandons unwanted bundles."""
        self._has_cancelled = True

    def launch(self, points_to_come: int) -> None:
        """Send bundles while the executor has room, and tell one that can grow how much work waits.

        `points_to_come` counts the plans that are yet to start or resume, and so may add tasks.
        """
        if self._has_cancelled:
            self._abandon_cancelled()
        while self._alone and not self._sent:
            if not (task := self._alone.pop(0)).cancelled and task.plan.is_running:
                self._send([task], 1)
        while self._queue and self.free > 0 and not self._is_clearing:
            if self._has_several_jobs and self._is_on_trial(self._queue[0][2].function):
                self._held.append(heapq.heappop(self._queue)[2])
            elif tasks := self._next_bundle():
                self._send(tasks, len(self._sent) + 1 + len(self._queue) + points_to_come)
        has_no_other_work = not (points_to_come and self.wants_more) and not self._is_clearing
        while self._held and has_no_other_work and len(self._sent) < self._executor.workers:
            if not (task := self._held.pop(0)).cancelled and task.plan.is_running:
                self._send([task], len(self._sent) + 1 + len(self._held) + points_to_come)
        if self._executor.can_grow:
            waiting = (len(self._queue) + points_to_come) // self._last_size
            self._executor.show_demand({self._last_demand: len(self._sent) + waiting})

    def collect(self) -> Iterator[tuple[Task, TaskResult]]:
        """Yield each task that has ended, with its result. Queue again those to be retried."""
        if self._unsent:
            unsent, self._unsent = self._unsent, []
            yield from unsent
            return
        for submission, answer in self._executor.wait(0):
            sent, held, self._held = self._sent.pop(submission), self._held, []
            for task in held:
                self.add(task)
            if isinstance(answer, WorkerFailure):
                yield from self._lost(sent, answer)
            else:
                yield from self._replied(sent, answer)

    def yielded(self) -> Iterator[tuple[Task, int, list[dict[str, Any]]]]:
        """Yield each lot of rows that running tasks have sent since the last call.

        Each comes as the task, the number of its first row (or a code like `NOTE`), and the rows.
        """
        for submission, sent in self._sent.items():
            while submission.rows:
                place, start, rows = submission.rows.popleft()
                yield from ((task, start, rows) for task in sent.tasks[place : place + 1])

    def under_way(self) -> Iterator[Task]:
        """Yield the first task of each bundle that a worker should have by now."""
        return (s.tasks[0] for s in itertools.islice(self._sent.values(), self._executor.workers))

    def slow(self) -> Iterator[tuple[Task, float, float]]:
        """Yield each task that has been out far longer than others of its function.

        It may be running or waiting for a worker. With it come the seconds since it was sent, and
        the usual seconds of one task.
        """
        for sent in itertools.islice(self._sent.values(), self._executor.workers):
            task, spent = sent.tasks[0], time.monotonic() - sent.at
            cost = self._costs[task.function]
            if spent < _SLOW_SECONDS:
                return
            if cost.count >= 2 and spent > _SLOW_FACTOR * cost.seconds * len(sent.tasks):
                yield task, spent, cost.seconds

    @property
    def _bundle_seconds(self) -> float:
        """Return the seconds of work to put in a bundle.

        That is long enough that the driver spends little on each, and a kill still loses little.
        """
        return min(1.0, max(0.1, 0.002 * self._executor.workers))

    @property
    def _is_clearing(self) -> bool:
        """Return whether a task must run alone, now or when those under way have ended."""
        only = self._sent.values() if len(self._sent) == 1 else ()
        return bool(self._alone) or any(sent.tasks[0].runs_alone for sent in only)

    def _is_on_trial(self, function: TaskFunction) -> bool:
        out = (sent.tasks[0].function for sent in self._sent.values())
        return not self._costs[function].count and function in out

    def _next_bundle(self) -> list[Task]:
        share = -(-len(self._queue) // self.free)
        tasks, room, size = list[Task](), 1.0, 0
        while self._queue and len(tasks) < share and room > 1e-9 and size < _MOST_BYTES:
            task = self._queue[0][2]
            part = 1.0 if task.losses else 1 / self._sizes.get(task.function, 1)
            if tasks and (part > room + 1e-9 or not _go_together(tasks[0], task)):
                break
            heapq.heappop(self._queue)
            if not task.cancelled and task.plan.is_running:
                tasks.append(task)
                room, size = room - part, size + len(task.packed)
        return tasks

    def _send(self, tasks: list[Task], bundles_in_sight: int) -> None:
        executor, first, job = self._executor, tasks[0], tasks[0].plan.job
        functions: dict[TaskFunction, int] = {}
        calls = [
            (
                functions.setdefault(task.function, len(functions)),
                task.packed,
                tuple(shared.block.name for shared in task.shared) if task.shared else (),
                task.key,
                task.earlier_keys,
            )
            for task in tasks
        ]
        blocks = [shared.block for task in tasks for shared in task.shared]
        large = {each: self._block_of(each) for each in functions if _is_large(each)}
        asked = self._sender.demand
        memory = max(first.needs.memory, self._memory_seen.get(first.function, 0))
        memory = max(asked.memory, memory // _MEMORY_STEP * _MEMORY_STEP)
        try:
            if executor.can_grow and not self._sent:
                executor.show_demand({self._demand(None, memory): bundles_in_sight})
            executor.start()
            idle_share = executor.workers // bundles_in_sight
            cores = max(1, min(first.needs.cores, executor.cores_of_a_node, idle_share))
            self._last_demand = self._demand(None, memory)
            bundle = Bundle(
                job.spec,
                [large[each].name if each in large else each for each in functions],
                calls,
                0.4 + self._bundle_seconds,
                asked.threads if asked.cpus else cores,
                job.cache.known_traces,
            )
            submission = Submission(
                self._sender,
                bundle,
                {block.name: block for block in (*blocks, *large.values())},
                first.function.name,
                self._demand(cores, memory),
                max(asked.memory, first.needs.memory),
            )
            executor.submit(submission)
        except RunError:
            raise
        except TriptychError as error:
            failure = TaskResult(b"", describe(error), traceback_of(error))
            self._unsent += [(task, failure) for task in tasks]
            return
        self._sent[submission] = _Sent(tasks, time.monotonic())
        if len(self._sent) > 1 and executor.workers > 1:
            for sent in self._sent.values() if len(self._sent) == 2 else [self._sent[submission]]:
                sent.had_company = True

    def _demand(self, cores: int | None, memory: int) -> Resources:
        """Return the run's demand, with the cores and memory that a plan asks for a task."""
        asked = self._sender.demand
        cpus = asked.cpus or (None if cores == 1 else cores)
        is_same = (cpus, memory) == (asked.cpus, asked.memory)
        return asked if is_same else replace(asked, cpus=cpus, memory=memory)

    def _block_of(self, function: TaskFunction) -> SharedBlock:
        if function not in self._large_functions:
            self._large_functions[function] = shared_block(function)
        return self._large_functions[function]

    def _abandon_cancelled(self) -> None:
        self._has_cancelled = False
        for submission, sent in self._sent.items():
            is_unwanted = all(task.cancelled or not task.plan.is_running for task in sent.tasks)
            if is_unwanted and not sent.is_abandoned:
                sent.is_abandoned = True
                self._executor.abandon(submission)

    def _replied(self, sent: _Sent, reply: Reply) -> Iterator[tuple[Task, TaskResult]]:
        tasks = sent.tasks
        tasks[0].plan.job.learn(reply, self._say)
        done = [(t, TaskResult(*each)) for t, each in zip(tasks, reply.results, strict=False)]
        if reply.death:
            rest = replace(sent, tasks=tasks[len(done) :])
            yield from self._lost(rest, failures.failure_from(*reply.death, culprit=0))
        for task in () if reply.death else tasks[len(done) :]:
            self.add(task)
        self.starting_seconds += reply.starting_seconds
        totals: dict[TaskFunction, _Cost] = {}
        for task, result in done:
            task.attempts += 1
            total = totals.get(task.function) or totals.setdefault(task.function, _Cost())
            total.seconds += result.seconds + reply.starting_seconds / len(done)
            total.size += len(task.packed) + size_of(result.payload)
            total.count += 1
            if result.error and sent.had_company and _GPU_IS_FULL.search(result.error):
                self._say(
                    f"{task.function.name} ran out of a GPU's "
                    "memory beside other tasks, so it runs "
                    "again alone. To give each task a GPU of its own, add resources.gpus=1."
                )
                task.runs_alone = True
                self.add(task)
            elif not self._is_retried(task, result):
                yield task, result
        for function, total in totals.items():
            self._measure(function, total)

    def _is_retried(self, task: Task, result: TaskResult) -> bool:
        """Queue a task again if it has failed and has a retry left, and return whether it has."""
        if result.error is None or task.retries >= self._sender.context.retries:
            return False
        task.retries += 1
        self._say(f"{task.function.name} failed, and is tried again: {result.error}")
        self.add(task)
        return True

    def _measure(self, function: TaskFunction, total: _Cost) -> None:
        """Update a function's estimated cost and its bundle size from tasks that have ended.

        An estimate rises at once and falls slowly, and a bundle grows with what is known.
        """
        cost = self._costs[function]
        seconds, size = total.seconds / total.count, total.size / total.count
        cost.seconds = max(seconds, (cost.seconds + seconds) / 2)
        cost.size = max(size, (cost.size + size) / 2)
        cost.count += total.count
        fitting = min(self._bundle_seconds / (cost.seconds + 1e-6), _MOST_BYTES / (cost.size + 1))
        self._last_size = max(1, min(int(fitting), _MOST_TASKS, 2 * cost.count))
        self._sizes[function] = self._last_size

    def _lost(self, sent: _Sent, loss: WorkerFailure) -> Iterator[tuple[Task, TaskResult]]:
        """Queue a lost bundle's tasks again, and yield a failure for one that is out of tries.

        Where it is not known which task is to blame, they all go again one by one.
        """
        tasks = sent.tasks
        if loss.cause is Cause.MEMORY and not sent.is_abandoned:
            name = tasks[0].function.name
            self._say(
                f"Ray's memory monitor killed {name}. It runs again with that much set aside."
            )
            self._memory_seen[tasks[0].function] = loss.memory
        suspects = tasks if loss.culprit is None else tasks[loss.culprit :][:1]
        for task in tasks:
            is_blamed = task in suspects and loss.cause is not Cause.UNFIT_NODE
            task.losses += is_blamed
            task.attempts += is_blamed
            is_alone = is_blamed and len(suspects) == 1
            if not is_alone or task.losses < failures.tries(loss.cause, task.function):
                self.add(task)
                continue
            timeout = self._sender.context.timeout
            result = failures.result_of_failure(loss, task.function.name, timeout)
            if not self._is_retried(task, result):
                yield task, result


def _go_together(first: Task, other: Task) -> bool:
    return first.plan.job is other.plan.job and (
        first.needs is other.needs
        or (first.needs.memory // _MEMORY_STEP, first.needs.cores)
        == (other.needs.memory // _MEMORY_STEP, other.needs.cores)
    )


def _is_large(function: TaskFunction) -> bool:
    return isinstance(function.code, Portable) and len(function.code.data) > _SHARED_FROM_BYTES
