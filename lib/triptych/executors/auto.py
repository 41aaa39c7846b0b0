"""The default executor: tasks start on this machine at once, and move to Ray if the work lasts."""

from collections.abc import Callable

from .interface import Answer, Executor, Submission
from .local import LocalExecutor

WORTH_RAY_SECONDS = 60.0
"""Ray's start and the loading of the job again cost up to a tenth of this."""


class AutoExecutor(Executor):
    def __init__(self, local: LocalExecutor, make_ray: Callable[[], Executor]) -> None:
        self._local, self._make_ray = local, make_ray
        self._ray: Executor | None = None
        self._wants_ray = False
        self._on_ray: set[Submission] = set()
        self.workers, self.cores_of_a_node = local.workers, local.cores_of_a_node
        self.capacity = local.capacity

    def expect(self, seconds: float) -> None:
        self._wants_ray |= seconds > WORTH_RAY_SECONDS

    def start(self) -> None:
        if self._wants_ray and not self._ray and self._local.may_be_replaced:
            self._ray = self._make_ray()
            self._ray.start()
            self._resize()

    def submit(self, submission: Submission) -> None:
        (self._ray or self._local).submit(submission)
        if self._ray:
            self._on_ray.add(submission)

    def wait(self, seconds: float) -> list[Answer]:
        if not self._ray:
            return self._local.wait(seconds)
        answers = self._local.wait(0 if self._on_ray else seconds) if self._local.unanswered else []
        if self._on_ray:
            answers += self._ray.wait(0 if answers else seconds)
        self._on_ray.difference_update(submission for submission, _ in answers)
        self._resize()
        return answers

    def abandon(self, submission: Submission) -> None:
        is_on_ray = submission in self._on_ray
        (self._ray if self._ray and is_on_ray else self._local).abandon(submission)

    def close(self) -> None:
        try:
            self._local.close()
        finally:
            if self._ray:
                self._ray.close()

    def _resize(self) -> None:
        """Until the first processes have finished, Ray gets only the cores that they leave."""
        if self._local.unanswered:
            self.capacity = self.workers
        else:
            self.capacity = self._local.capacity
            self._local.close()
