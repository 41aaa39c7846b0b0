"""Runs one task process with the terminal attached, so that prints and `breakpoint()` work."""

import sys
from collections.abc import Callable

from ..runtime.messages import Reply
from ..worker.client import Services, Steps
from ..worker.slot import Slot
from .interface import Answer, Executor, Submission
from .machine_resources import Machine


class InlineExecutor(Executor):
    """An executor that runs one bundle at a time, and relays its output and its prompts."""

    def __init__(self, machine: Machine, before_prompt: Callable[[], None]) -> None:
        self._machine, self._slot, self._before_prompt = machine, Slot(), before_prompt
        self._running: tuple[Submission, Steps] | None = None
        self._waiting: dict[Submission, bool] = {}
        """The bundles that have not started, and whether each is still wanted."""

    def submit(self, submission: Submission) -> None:
        """Queue a bundle, which runs during later calls of `wait`."""
        self._waiting[submission] = True

    def abandon(self, submission: Submission) -> None:
        """Skip a bundle that has not started. One that is running goes on to its end."""
        if submission in self._waiting:
            self._waiting[submission] = False

    def wait(self, seconds: float) -> list[Answer]:
        """Advance the oldest bundle by one step, and return its answer if it has ended.

        `seconds` is ignored.
        """
        if self._running is None:
            submission = next(iter(self._waiting))
            if not self._waiting.pop(submission):
                return [(submission, Reply([], {}))]
            services: Services = {**submission.services, "write": _write, "input": self._input}
            gpus = self._machine.gpus_for(submission.demand.gpus, (), ())
            context = submission.sender.context._replace(is_inline=True, gpus=gpus)
            self._running = submission, self._slot.run(context, submission.bundle, services)
        submission, steps = self._running
        try:
            submission.rows.extend(next(steps))
        except StopIteration as end:
            self._running = None
            return [(submission, end.value)]
        return []

    def close(self) -> None:
        """End the task process."""
        self._slot.close()

    def _input(self) -> str | None:
        self._before_prompt()
        try:
            return input()
        except (EOFError, OSError):
            return None


def _write(stream: str, text: str) -> None:
    print(text, end="", file=getattr(sys, stream), flush=True)
