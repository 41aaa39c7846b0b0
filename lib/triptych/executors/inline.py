"""One task process with the terminal attached, so that prints show and `breakpoint()` works."""

import sys
from collections.abc import Callable

from ..worker.client import Slot
from ..worker.messages import Reply, RunContext
from .interface import Answer, Executor, Submission


class InlineExecutor(Executor):
    def __init__(self, context: RunContext, before_prompt: Callable[[], None]) -> None:
        self._slot, self._before_prompt = Slot(context._replace(is_inline=True)), before_prompt
        self._waiting: dict[Submission, bool] = {}
        """Whether each is still wanted."""

    def submit(self, submission: Submission) -> None:
        self._waiting[submission] = True

    def abandon(self, submission: Submission) -> None:
        self._waiting[submission] = False

    def wait(self, seconds: float) -> list[Answer]:
        submission = next(iter(self._waiting))
        if not self._waiting.pop(submission):
            return [(submission, Reply([], {}))]
        services: dict[str, Callable[..., object]] = {
            "shared": lambda name: submission.shared[name].data,
            "write": _write,
            "input": self._input,
        }
        return [(submission, self._slot.run(submission.bundle, services))]

    def close(self) -> None:
        self._slot.close()

    def _input(self, prompt: str) -> str | None:
        self._before_prompt()
        try:
            return input(prompt)
        except (EOFError, OSError):
            return None


def _write(stream: str, text: str) -> None:
    print(text, end="", file=getattr(sys, stream), flush=text.endswith("\n"))
