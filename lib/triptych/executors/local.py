"""Task processes on this machine, with no Ray. They start at once."""

import contextlib
import queue
import threading
import time

from ..base.errors import InputError, RunError, amount_of_memory, describe
from ..base.machine import total_memory, usable_cores
from ..worker.client import Slot, to_the_end
from ..worker.messages import Reply
from .interface import GRACE_SECONDS, Answer, Executor, Submission

_SHARE_OF_MEMORY = 0.7
"""For tasks that declare theirs. Ray offers the same share."""


class LocalExecutor(Executor):
    """A thread waits on each slot. Bundles start in order, when their cores and memory are free."""

    def __init__(self, workers: int | None) -> None:
        self.workers = workers or usable_cores()
        self.capacity, self.cores_of_a_node = 2 * self.workers, min(self.workers, usable_cores())
        self._memory = int(_SHARE_OF_MEMORY * total_memory())
        self._changed = threading.Condition()
        self._waiting: list[Submission] = []
        self._running: dict[Submission, Slot] = {}
        self._answers: queue.SimpleQueue[Answer | BaseException] = queue.SimpleQueue()
        self._abandoned: dict[Submission, float] = {}
        self._threads: list[threading.Thread] = []
        self._is_closed = False
        self.unanswered = 0

    def submit(self, submission: Submission) -> None:
        if submission.memory > self._memory:
            raise InputError(
                f"{submission.label} needs {amount_of_memory(submission.memory)}, and the largest "
                f"node offers {amount_of_memory(self._memory)}. Choose a smaller size, or a larger "
                "machine."
            )
        self.unanswered += 1
        with self._changed:
            self._waiting.append(submission)
            self._changed.notify_all()
        if len(self._threads) < min(self.workers, self.unanswered):
            self._threads.append(threading.Thread(target=self._serve, daemon=True))
            self._threads[-1].start()

    def wait(self, seconds: float) -> list[Answer]:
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
        self.unanswered -= len(answers)
        return answers

    def abandon(self, submission: Submission) -> None:
        with self._changed:
            if submission in self._waiting:
                self._waiting.remove(submission)
                self._answers.put((submission, Reply([], {})))
            else:
                self._abandoned[submission] = time.monotonic() + GRACE_SECONDS

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for thread in self._threads:
            while thread.is_alive():
                for submission in list(self._running):
                    self._kill(submission)
                thread.join(0.05)

    def _kill(self, submission: Submission) -> None:
        if (slot := self._running.get(submission)) and (process := slot.running):
            process.kill()

    def _serve(self) -> None:
        try:
            with contextlib.closing(Slot()) as slot:
                while submission := self._next_for(slot):
                    self._answers.put(self._run(slot, submission))
        except BaseException as error:
            self._answers.put(error)

    def _run(self, slot: Slot, submission: Submission) -> Answer:
        try:
            steps = slot.run(submission.sender.context, submission.bundle, submission.services)
            return submission, to_the_end(steps, submission.rows.extend)
        finally:
            with self._changed:
                del self._running[submission]
                self._changed.notify_all()

    def _next_for(self, slot: Slot) -> Submission | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or self._can_start())
            if self._is_closed:
                return None
            self._running[submission := self._waiting.pop(0)] = slot
            return submission

    def _can_start(self) -> bool:
        together = [*self._running, *self._waiting[:1]]
        return (
            bool(self._waiting)
            and sum(each.bundle.cores for each in together) <= self.workers
            and sum(each.memory for each in together) <= self._memory
        )
