"""Drives every point's plan, answers tasks from the store, and sends the rest to be computed."""

import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Any

from ..base import interrupts
from ..base.errors import RunError
from ..executors.interface import Executor, Sender
from ..executors.pool import Waiting
from ..jobspec.points import Point
from ..runs.file_names import LOGGED
from ..runs.manifest import Manifest
from ..runs.states import PointState
from ..runtime import unseeded
from ..runtime.facts.recording import recording
from ..runtime.live_rows import METRICS, NOTE, PRINTED
from ..runtime.messages import TaskFunction, TaskResult
from ..runtime.tracebacks import post_mortem, traceback_of, with_advice
from ..store.packing import unpack
from ..store.store import Store
from ..views.blocks import cell_text
from .dispatch import Dispatcher
from .job_state import JobState
from .live_writer import LiveWriter
from .outcomes import PointResult
from .plan import Plan
from .progress import Display, Status
from .task import Shared, Task, TaskError, shared_block

_REPORT_SECONDS = 0.2
_TURN_SECONDS = 0.05
"""Plans run for at most this long before the workers are seen to."""
_FAILURES_SAID = 10
_MANY_STARTS, _MOST_KEPT = 8, 100


class Scheduler:
    """The loop that advances the points' plans, and the queue to which they hand their tasks."""

    def __init__(
        self,
        jobs: dict[tuple[str, str | None], JobState],
        executor: Executor | None,
        store: Store,
        display: Display,
        status: Status,
        label: Callable[[Point], str],
        sender: Sender,
        live: LiveWriter | None,
    ) -> None:
        """Set up a run. With no executor it is a dry run: an unstored task fails, saying why."""
        self._jobs, self._executor, self._store, self._display = jobs, executor, store, display
        self._is_debugged, self._keeps_edits = (
            sender.context.is_debugged,
            sender.context.keeps_edits,
        )
        self._dispatcher = Dispatcher(executor or Executor(), sender, self.say, len(jobs) > 1)
        self.status, self._label, self._live = status, label, live
        self._plans: dict[Plan, Coroutine[Any, Any, None]] = {}
        self._woken: deque[Plan] = deque()
        self._computing: dict[bytes, list[Task]] = {}
        """By key: the task that is being computed, then the same task as others asked for it."""
        self._results: dict[int, PointResult] = {}
        self._next_report = 0.0
        self._said: dict[str, bool] = {}
        """The messages so far, each with whether it is a warning."""

    def run(self, points: Iterable[Point]) -> Waiting[list[PointResult]]:
        """Run some points' plans to their ends, and return their results in the same order.

        Between turns it yields the seconds for which it can wait on the executor.
        """
        unstarted, dispatcher = deque(points), self._dispatcher
        indices = [point.index for point in unstarted]
        try:
            while unstarted or self._plans:
                turn_ends = time.monotonic() + _TURN_SECONDS
                while self._woken or (unstarted and dispatcher.wants_more):
                    self._resume(self._woken.popleft() if self._woken else self._start(unstarted))
                    if time.monotonic() > turn_ends:
                        break
                dispatcher.launch(len(unstarted) + len(self._woken))
                can_go_on = self._woken or (unstarted and dispatcher.wants_more)
                yield _REPORT_SECONDS if dispatcher.must_wait and not can_go_on else 0
                if self._executor:
                    self._collect()
                self._report()
        finally:
            for plan in self._plans.values():
                plan.close()
        return [self._results.pop(index) for index in indices]

    def request(self, task: Task) -> None:
        """Answer a task from the store, or queue it. Equal tasks under way are computed once."""
        job = task.plan.job
        if task.key and (stored := job.cache.recall(task.key)) and self._reuse(task, stored):
            return
        job.earlier_keys.remember(task.function)
        # A task whose result was lost comes here again, packed and without its arguments.
        if task.key and not task.packed and (self._keeps_edits or task.function.folder):
            task.earlier_keys = job.earlier_keys.of(task)
        if task.key and self._keeps_edits:
            kept = job.cache.recall_across_edits(task.key, task.earlier_keys, job.code_facts())
            if kept and self._reuse(task, kept):
                return
        if self._executor is None:
            why = task.plan.checkpoints.why_not or job.cache.why_not(task.key)
            self._settle(task, TaskResult(b"", why))
            return
        if not task.packed:
            job.calls.pack(task)
        task.args = ()
        if task.key:
            alike = self._computing.setdefault(task.key, [])
            alike.append(task)
            task.plan.keys_out.add(task.key)
            if len(alike) > 1:
                return
        self._queue_when_ready(task)

    def cancel(self, task: Task) -> None:
        """Cancel an unfinished task. If other plans wait for an equal one, theirs is queued."""
        if task.result is None and not task.cancelled:
            task.cancelled = True
            task.listeners.clear()
            self._dispatcher.notice_cancelling()
            self._hand_over(task)

    def window(self, function: TaskFunction) -> tuple[int, int]:
        """Return how many of a stream's tasks may be under way, and how many ahead of the first."""
        return self._dispatcher.window(function)

    def say(self, message: str) -> None:
        """Tell the user something, once for all points."""
        self._display.say_once(message)
        if len(self._said) < _MOST_KEPT:
            self._said.setdefault(message, False)

    def warn(self, message: str) -> None:
        """Tell the user something that qualifies the results."""
        self.say(message)
        if sum(self._said.values()) < _MOST_KEPT:
            self._said[message] = True

    def said(self) -> Manifest:
        """Return the manifest's fields for what the run has told its user."""
        said = self._said.items()
        warnings = [text for text, is_a_warning in said if is_a_warning]
        return {"warnings": warnings, "notes": [text for text, _ in said if text not in warnings]}

    def remark_on_starting(self, seconds: float) -> None:
        """Say so if starting tasks took most of a run that lasted so many seconds."""
        starting, count = self._dispatcher.starting_seconds, self.status.computed_tasks
        workers = min(self._executor.workers, count) if self._executor else 0
        if count >= _MANY_STARTS and starting > max(1, seconds / 2) * workers:
            self.say(
                "Starting tasks took most of this run, "
                f"{1000 * starting / count:,.0f} ms each. Move "
                "imports and costly values to the module's top level, and give Numba's functions "
                "cache=True. Or add isolation=shared, if no task can change another."
            )

    def _start(self, unstarted: deque[Point]) -> Plan:
        point = unstarted.popleft()
        run = Plan(point, self._jobs[point.loaded.job.name, point.python], self, point.index)
        self._plans[run] = _plan_of(point, run)
        return run

    def _resume(self, run: Plan) -> None:
        self._on_behalf_of(run, self._advance, run)

    def _advance(self, run: Plan) -> None:
        try:
            awaited = self._plans[run].send(None)
        except StopIteration:
            run.output.flush()
            self._end(run, None)
            return
        if not isinstance(awaited, Task):
            raise TypeError("a plan can await only run.one and run.stream, and not asyncio")
        awaited.listeners.append(lambda _: self._woken.append(run))

    def _on_behalf_of(self, run: Plan, action: Callable[..., None], *args: Any) -> None:
        """Run some of a job's code. Its errors fail its point and leave the others alone."""
        if not run.is_running:
            return
        try:
            with recording(run.job.loaded.recorder):
                action(*args)
        except (RunError, KeyboardInterrupt):
            raise
        except BaseException as error:
            interrupts.check()
            self._end(run, error)
        interrupts.check()

    def _end(self, run: Plan, error: BaseException | None) -> None:
        run.is_running = False
        self._plans.pop(run).close()
        state = PointState.PRUNED if run.is_pruned else PointState.DONE
        ended = PointResult(PointState.PARTIAL if run.is_partial else state, run.output)
        ended.kept_across = run.kept_across
        self._results[run.point.index] = ended
        self.status.finished += 1
        if self._live:
            self._live.end(run.point.index, ended, run.point.loaded.is_function)
        for task in [self._computing[key][0] for key in run.keys_out if key in self._computing]:
            if task.plan is run:
                self.cancel(task)
        if error is None:
            return
        self._dispatcher.notice_cancelling()
        if isinstance(error, TaskError):
            ended.fail(str(error), error.traceback or None)
        else:
            ended.fail(with_advice(error), traceback_of(error))
            if self._is_debugged:
                post_mortem(error)
        ended.is_unstored = self._executor is None and not run.point.refusal
        self.note_failure(run.point, ended)

    def note_failure(self, point: Point, ended: PointResult) -> None:
        """Count a failed point, and tell the user its error if it is among the first few."""
        self.status.failed += 1
        if self.status.failed <= _FAILURES_SAID:
            label = self._label(point)
            self._display.say(f"Point {point.index} failed ({label}): {ended.error}")

    def _reuse(self, task: Task, stored: TaskResult) -> bool:
        try:
            task.value = unpack(stored.payload, self._store.load_part)
        except Exception:  # a part is gone, or a class that it names
            return False
        self.status.stored_tasks += 1
        task.cached = True
        self._settle(task, stored)
        if self.status.stored_tasks % 256 == 0:
            self._report()
        return True

    def _hand_over(self, task: Task) -> None:
        """Queue another plan's equal task, if one is waiting, in place of a cancelled task."""
        alike = self._computing.get(task.key)
        if alike and alike[0] is task:
            del self._computing[task.key]
            if rest := [each for each in alike if not each.cancelled and each.plan.is_running]:
                self._computing[task.key] = rest
                self._queue_when_ready(rest[0])

    def _queue_when_ready(self, task: Task) -> None:
        for shared in task.shared:
            if shared.block is None:
                if not shared.requested:
                    shared.requested = True
                    shared.producer.listeners.append(partial(self._share, shared))
                    self.request(shared.producer)
                shared.producer.listeners.append(lambda _: self._queue_when_ready(task))
                return
        self._dispatcher.add(task)

    def _share(self, shared: Shared[Any], producer: Task) -> None:
        run, seconds = producer.plan, producer.plan.seconds
        assert producer.result
        shared.block = shared_block(run.take(producer), bool(run.job.python))
        shared.traces = producer.result.traces
        # A replay skips this task, and must reach a time limit at the same place.
        run.seconds = seconds

    def _collect(self) -> None:
        finished = list(self._dispatcher.collect())
        interrupts.check()  # a task may have swallowed it, and returned anything
        for index, (task, result) in enumerate(finished):
            if task.shared:
                taken = (name for shared in task.shared for name in shared.traces)
                result = result._replace(traces=tuple({*result.traces, *taken}))
                finished[index] = task, result
            if result.error is None:
                self.status.computed_tasks += 1
                if task.key:
                    task.plan.job.cache.keep(task.key, result)
        self._store.catch_up()
        for task, result in finished:
            alike = self._computing.pop(task.key, None) if task.key and not task.cancelled else None
            for each in alike or [task]:
                if not each.cancelled:
                    each.cached = each is not task
                    self.status.stored_tasks += each.cached
                    self._on_behalf_of(each.plan, self._deliver, each, result)

    def _deliver(self, task: Task, result: TaskResult) -> None:
        if result.error is None:
            try:
                task.value = unpack(result.payload, self._store.load_part)
            except OSError:
                if (losses := task.losses) > 2:
                    raise
                task.losses = losses + 1  # `clean` has taken its parts
                self.request(task)
                return
        self._settle(task, result)

    def _settle(self, task: Task, result: TaskResult) -> None:
        task.result, task.args, task.packed = TaskResult(b"", *result[1:]), (), b""
        if result.is_unseeded:
            self.warn(
                f"Warning: {task.function.name} draws unseeded random numbers. {unseeded.ADVICE}"
            )
        if result.log and self._live:
            self._live.note_log(task.plan.point.index, task.function.name, result.log)
        task.plan.keys_out.discard(task.key)
        listeners, task.listeners = task.listeners, []
        for listener in listeners:
            listener(task)

    def _report(self) -> None:
        interrupts.check()
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _REPORT_SECONDS
            label, status = self._label, self.status
            self._follow_rows()
            status.under_way = sum(run.fraction for run in self._plans)
            first = [run for run, _ in zip(self._plans, range(1000), strict=False)]
            shown = sorted(first, key=lambda run: not run.note)[: Status.SHOWN]
            status.active = [(label(run.point), run.note) for run in shown]
            status.slow = [
                f"slow: {task.function.name} of point {task.plan.point.index} "
                f"({label(task.plan.point)}) was sent {spent:.0f} s ago; others take {usual:.2g} s"
                for (task, spent, usual), _ in zip(self._dispatcher.slow(), range(2), strict=False)
            ]
            status.workers = self._executor.note if self._executor else ""
            self._display.update(status)

    def _follow_rows(self) -> None:
        live = self._live
        for task, start, rows in self._dispatcher.yielded():
            point, table = task.plan.point.index, "results"
            if start == NOTE:
                self.say(rows[0]["text"])
            elif live and task.plan.is_running and start == PRINTED:
                live.note_log(point, task.function.name, rows[0]["text"])
            elif live and task.plan.is_running:
                if start == METRICS:
                    table, start, rows = LOGGED, rows[0]["start"], rows[1:]
                task.plan.note = " ".join(f"{k}={cell_text(v)}" for k, v in rows[-1].items())
                live.add(point, table, start, rows)
        if live:
            for task in (task for task in self._dispatcher.under_way() if task.plan.is_running):
                live.note_running(task)
            live.write_if_due()


async def _plan_of(point: Point, run: Plan) -> None:
    if point.refusal:
        raise TaskError(point.refusal, "")
    await point.loaded.job.plan(point.config, run)
