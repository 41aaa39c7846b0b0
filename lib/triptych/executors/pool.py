"""Shares one executor among the runs of a command, such as the steps of a study.

A run is a generator that yields how long it can wait for a result. Whoever drives the runs waits
here, once for them all.
"""

import gc
import time
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from typing import TypeVar

from ..base import interrupts
from ..base.resources import Resources
from .interface import Answer, Executor, Submission

Value = TypeVar("Value")
Waiting = Generator[float, None, Value]


class Pool:
    """The holder of one executor, which passes each answer to the run that sent the bundle."""

    def __init__(self, make: Callable[[], Executor], is_shared: bool) -> None:
        """Take the function that makes the executor.

        Unless the pool `is_shared`, the executor ends with its run's last task, which frees memory.
        """
        self._make, self.is_shared = make, is_shared
        self._executor: Executor | None = None
        self.owners: dict[Submission, Share] = {}
        self.demands: dict[Share, Counter[Resources]] = {}

    @property
    def executor(self) -> Executor:
        """Return the executor, which is made on first use."""
        self._executor = self._executor or self._make()
        return self._executor

    def wait(self, seconds: float) -> None:
        """Wait up to `seconds` for bundles to end, and add each answer to its run's share."""
        if seconds and not self.owners:
            time.sleep(seconds)
        for answer in self.executor.wait(seconds) if self.owners else ():
            self.owners.pop(answer[0]).answers.append(answer)

    def close(self) -> None:
        """Close the executor, if one has been made, and forget its bundles."""
        executor, self._executor, self.owners = self._executor, None, {}
        if executor:
            executor.close()


def to_the_end(run: Waiting[Value], pool: Pool) -> Value:
    """Drive a run's generator to its end, waiting on the pool between turns. Return its value.

    Thousands of tasks are alive at once, so Python looks for cycles less often meanwhile.
    """
    usual = gc.get_threshold()
    gc.set_threshold(usual[0], usual[1], 10 * usual[2])
    try:
        while True:
            pool.wait(next(run))
    except StopIteration as end:
        value: Value = end.value
        return value
    finally:
        gc.set_threshold(*usual)
        with interrupts.held():
            run.close()


class Share(Executor):
    """One run's side of a pool. Its `wait` never blocks."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._own = pool, set[Submission]()
        self.answers: list[Answer] = []
        self._follow()

    def start(self) -> None:
        """Start the pool's executor, and update this run's view of its size."""
        self._pool.executor.start()
        self._follow()

    def submit(self, submission: Submission) -> None:
        """Submit a bundle to the pool's executor, and record that this run owns it."""
        self._pool.executor.submit(submission)
        self._pool.owners[submission] = self
        self._own.add(submission)

    def wait(self, seconds: float) -> list[Answer]:
        """Return at once the answers that the pool has gathered for this run."""
        answers, self.answers = self.answers, []
        self._own.difference_update(submission for submission, _ in answers)
        self._follow()
        return answers

    def abandon(self, submission: Submission) -> None:
        """Abandon a bundle, unless it has ended already."""
        if submission in self._pool.owners:
            self._pool.executor.abandon(submission)

    def show_demand(self, bundles: Mapping[Resources, int]) -> None:
        """Record this run's demand, and show the executor the sum over all the runs."""
        self._pool.demands[self] = Counter(bundles)
        self._pool.executor.show_demand(sum(self._pool.demands.values(), Counter[Resources]()))

    def close(self) -> None:
        """Abandon this run's bundles, or close the whole pool if it is not shared."""
        self._pool.demands.pop(self, None)
        if not self._pool.is_shared:
            self._pool.close()
        for submission in self._own:
            self.abandon(submission)

    def _follow(self) -> None:
        executor = self._pool.executor
        self.workers, self.cores_of_a_node = executor.workers, executor.cores_of_a_node
        self.can_grow, self.note = executor.can_grow, executor.note
        runs = {self, *self._pool.owners.values()} if self._pool.is_shared else [self]
        self.capacity = -(-executor.capacity // len(runs))
