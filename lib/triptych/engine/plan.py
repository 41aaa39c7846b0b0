"""Implements the `Run` that a job's plan is given."""

from collections.abc import AsyncIterator, Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from ..base.errors import InputError
from ..base.fingerprint import fingerprint
from ..definitions.run import MAX_TASKS, Run
from ..jobspec.points import Point
from ..runtime.live_rows import on_unused_checkpoint
from ..runtime.messages import TaskFunction
from .checkpoints import Checkpoints
from .job_state import JobState
from .stream import Stream
from .task import Needs, Shared, Task, TaskError, TaskQueue

Value = TypeVar("Value")


class Plan(Run):
    """One point's running plan."""

    def __init__(self, point: Point, job: JobState, queue: TaskQueue, priority: int) -> None:
        self.seed, self.seconds = point.seed, 0.0
        self.point, self.job, self.priority = point, job, priority
        self.output = job.new_output()
        self.fraction, self.note = 0.0, ""
        self.is_running, self.is_partial, self.is_pruned = True, False, False
        self.keys_out: set[bytes] = set()
        """The keys of the tasks that it waits for."""
        self.kept_across: set[str] = set()
        self._queue = queue
        self._tasks_made = 0

    async def one(
        self,
        function: Callable[..., Value],
        *args: Any,
        memory: int = 0,
        keep: bool = True,
        cores: int = 1,
    ) -> Value:
        """Run one task, or take it from the store, and return its value."""
        task = self._task(
            self.job.calls.task_function(function), Needs(int(memory), cores, keep), args
        )
        self._queue.request(task)
        await task
        value: Value = self.take(task)
        return value

    async def stream(
        self,
        function: Callable[..., Value],
        calls: Iterable[Any],
        *,
        split: Callable[[Value], Iterable[Any]] | None = None,
        memory: int = 0,
        keep: bool = True,
        cores: int = 1,
    ) -> AsyncIterator[Value]:
        """Run a task for each call, and yield the values in order. Closing it cancels the rest."""
        target, needs = self.job.calls.task_function(function), Needs(int(memory), cores, keep)
        stream = Stream(self._queue, target, lambda a: self._task(target, needs, a), calls, split)
        try:
            while task := stream.front():
                if task.result is None:
                    await task
                stream.pop()
                yield self.take(task)
        finally:
            stream.cancel()

    def shared(self, function: Callable[..., Value], *args: Any, memory: int = 0) -> Shared[Value]:
        """Return a handle on a value, which is computed only if a task that takes it must run."""
        calls = self.job.calls
        producer = self._task(calls.task_function(function), Needs(int(memory), 1, False), args)
        key = calls.key(producer.function, args)
        calls.pack(producer)
        return Shared(key, producer)

    def emit(self, table: str, rows: Any) -> None:
        """Add rows to one of the point's tables."""
        self.output.add(table, rows)

    def progress(self, done: float, total: float, note: str = "") -> None:
        """Set the point's fraction done and its note, for the progress display."""
        self.fraction, self.note = min(1.0, done / total) if total else 0.0, note

    def say(self, message: str) -> None:
        """Tell the user something, once for all points."""
        self._queue.say(message)

    def warn(self, message: str) -> None:
        """Tell the user something that qualifies the results, now and in the report's answer."""
        self._queue.warn(message)

    def out_of_time(self, limit: float | None) -> bool:
        """Return whether the point has used `limit` task seconds. If so, it ends as `partial`."""
        met = limit is not None and self.seconds >= limit
        self.is_partial |= met
        return met

    def checkpoint(self, state: Any, *, final: bool = False) -> None:
        """Save `state` and the rows so far, if a checkpoint is due or this is the `final` one."""
        self.checkpoints.save(state, self.seconds, final)

    def restore(self) -> Any:
        """Return the last checkpoint's state, and bring back its rows and task seconds.

        Return None if there is no usable one, and tell the user why if its facts have changed.
        """
        if (restored := self.checkpoints.restore()) is None:
            if why := self.checkpoints.why_not:
                self.say(on_unused_checkpoint(why))
            return None
        state, self.seconds = restored
        self.kept_across |= self.checkpoints.kept_across
        self.output.add_row("tasks", ("checkpoint", self.seconds, None, None, True, None, None, 0))
        return state

    @cached_property
    def checkpoints(self) -> Checkpoints:
        """Return the point's checkpoints, which are keyed by its job, its config and its Python."""
        loaded = self.job.loaded
        job = loaded.module, loaded.typed, loaded.declared_as, self.job.calls.python
        key = fingerprint((*job, self.point.question))
        return Checkpoints(bytes.fromhex(key), self.output, self.job)

    def take(self, task: Task) -> Any:
        """Note a finished task in the table `tasks`, and hand over its value."""
        done = task.result
        assert done
        row = task.function.name, done.seconds, done.host, done.worker, task.cached, done.log
        self.output.add_row("tasks", (*row, done.peak_memory, task.attempts))
        self.job.cache.traces_used.update(done.traces)
        if done.error is not None:
            raise TaskError(done.error, done.traceback)
        if task.cached or done.files is not None:
            self.kept_across |= self.job.cache.edits_in(done.traces)
        self.seconds += done.seconds
        if done.files is not None:
            self.output.add_files(done.files)
        value, task.value = task.value, None
        return value

    def _task(self, target: TaskFunction, needs: Needs, args: tuple[Any, ...]) -> Task:
        self._tasks_made += 1
        if self._tasks_made > MAX_TASKS:
            raise InputError(f"a point may run {MAX_TASKS:,} tasks. Give each task more work.")
        key = self.job.calls.key(target, args) if needs.is_kept else b""
        return Task(self, target, args, key, needs)
