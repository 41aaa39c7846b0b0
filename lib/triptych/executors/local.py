"""Runs task processes on this machine. They start at once, since there is no Ray to start."""

import contextlib
import queue
import threading
import time
from dataclasses import replace

from ..base.errors import RunError
from ..base.machine import usable_cores
from ..base.resources import MEMORY, Resources, covers, total
from ..base.thread_pool import overlapping
from ..runtime.messages import Reply
from ..runtime.tracebacks import describe
from ..worker.client import to_the_end
from ..worker.slot import Slot
from .interface import GRACE_SECONDS, Answer, Executor, Submission, too_large
from .machine_resources import Gpus, Machine


class LocalExecutor(Executor):
    """An executor that starts bundles on this machine in order, when what they ask for is free.

    A thread waits on each running bundle.
    """

    def __init__(self, machine: Machine, demands: list[Resources]) -> None:
        self._machine, self._demands = machine, demands
        self.workers = max(demand.times_in(machine.offer) for demand in demands)
        self.capacity, self.cores_of_a_node = 2 * self.workers, min(machine.cores, usable_cores())
        self._changed = threading.Condition()
        self._waiting: list[Submission] = []
        self._running: dict[Submission, tuple[Slot, Gpus | None]] = {}
        self._idle: list[Slot] = []
        self._answers: queue.SimpleQueue[Answer | BaseException] = queue.SimpleQueue()
        self._abandoned: dict[Submission, float] = {}
        self._threads: list[threading.Thread] = []
        self._is_closed = False
        self._unanswered = 0

    def submit(self, submission: Submission) -> None:
        """Queue a bundle. Raise InputError if it needs more memory than the machine offers."""
        if submission.demand.memory > self._machine.offer[MEMORY]:
            raise too_large(submission, self._machine.offer[MEMORY])
        self._unanswered += 1
        with self._changed:
            self._waiting.append(submission)
            self._changed.notify_all()
        if len(self._threads) < min(self.workers, self._unanswered):
            self._threads.append(threading.Thread(target=self._serve, daemon=True))
            self._threads[-1].start()

    def wait(self, seconds: float) -> list[Answer]:
        """Return the bundles that have ended, waiting up to `seconds` for the first.

        It also kills abandoned bundles whose grace has run out.
        """
        for submission, deadline in list(self._abandoned.items()):
            if time.monotonic() > deadline:
                self._kill(submission)
        answers: list[Answer] = []
        with contextlib.suppress(queue.Empty):
            while True:
                answer = self._answers.get(timeout=0 if answers else seconds)
                if isinstance(answer, RunError):
                    raise answer
                if isinstance(answer, BaseException):
                    raise RunError(f"a task process could not be run: {describe(answer)}")
                self._abandoned.pop(answer[0], None)
                answers.append(answer)
        self._unanswered -= len(answers)
        return answers

    def abandon(self, submission: Submission) -> None:
        """Drop a bundle that is waiting, or give a running one `GRACE_SECONDS` to end."""
        with self._changed:
            if submission in self._waiting:
                self._waiting.remove(submission)
                self._answers.put((submission, Reply([], {})))
            else:
                self._abandoned[submission] = time.monotonic() + GRACE_SECONDS

    def close(self) -> None:
        """Kill the running bundles, and end every thread and task process."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for thread in self._threads:
            while thread.is_alive():
                for submission in list(self._running):
                    self._kill(submission)
                thread.join(0.05)
        idle, self._idle = self._idle, []
        list(overlapping(Slot.close, idle, max(1, len(idle))))

    def _kill(self, submission: Submission) -> None:
        if (held := self._running.get(submission)) and (process := held[0].running):
            process.kill()

    def _serve(self) -> None:
        try:
            while submission := self._next():
                answer = self._run(submission)
                if submission.bundle.calls:
                    self._answers.put(answer)
        except BaseException as error:
            self._answers.put(error)

    def _run(self, submission: Submission) -> Answer:
        slot, gpus = self._running[submission]
        try:
            context = submission.sender.context._replace(gpus=gpus)
            steps = slot.run(context, submission.bundle, submission.services)
            return submission, to_the_end(steps, submission.rows.extend)
        finally:
            with self._changed:
                del self._running[submission]
                # The last is used first, and one that has run a task is the warmer.
                self._idle.insert(len(self._idle) if submission.bundle.calls else 0, slot)
                self._changed.notify_all()

    def _next(self) -> Submission | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or self._can_start())
            if self._is_closed:
                return None
            gpus = self._gpus_for(submission := self._waiting[0])
            if not (self._idle or gpus) and self._is_worth_warming(submission):
                submission = replace(submission, bundle=submission.bundle._replace(calls=[]))
            else:
                del self._waiting[0]
            self._running[submission] = self._slot_for(gpus or ()), gpus
            return submission

    def _is_worth_warming(self, waiting: Submission) -> bool:
        """Return whether a new process should load a bundle's job before it takes any task.

        A process that already runs the job may then come free first, and take the bundle at once.
        """
        return waiting.bundle.job.is_shared and any(
            own.bundle.calls
            and own.sender is waiting.sender
            and own.bundle.job.name == waiting.bundle.job.name
            for own in self._running
        )

    def _can_start(self) -> bool:
        if not self._waiting:
            return False
        first = self._waiting[0]
        together = total((each.demand.amounts, 1) for each in (*self._running, first))
        has_gpus = len(self._gpus_for(first) or ()) >= (first.demand.gpus or 0)
        return has_gpus and covers(self._machine.offer, together)

    def _gpus_for(self, submission: Submission) -> Gpus | None:
        taken = ((gpus or (), each.demand.gpus) for each, (_, gpus) in self._running.items())
        liked = self._idle[-1].gpus if self._idle else ()
        return self._machine.gpus_for(submission.demand.gpus, taken, liked)

    def _slot_for(self, gpus: Gpus) -> Slot:
        """Return an idle slot that has these GPUs, or else a new one.

        An idle process keeps its memory on a GPU, so one that has any of these GPUs either serves
        again or is ended.
        """
        slot = next((each for each in reversed(self._idle) if each.gpus == gpus), None) or Slot()
        self._idle = [each for each in self._idle if each is not slot]
        for other in self._idle:
            if other.gpus != gpus and set(other.gpus) & set(gpus):
                other.close()
        return slot
