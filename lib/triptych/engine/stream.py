"""Runs many tasks at once, and gives their results back in task order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..runtime.messages import TaskFunction
from .task import Task, TaskQueue

Call = tuple[Any, ...]


class Stream:
    """A line of tasks, and of calls that have not become tasks yet; the front is next out."""

    def __init__(
        self,
        queue: TaskQueue,
        function: TaskFunction,
        make_task: Callable[[Call], Task],
        calls: Iterable[Any],
        split: Callable[[Any], Iterable[Any]] | None,
    ) -> None:
        self._queue = queue
        self._function = function
        self._make_task = make_task
        self._calls: Iterator[Any] = iter(calls)
        self._split = split
        self._line: deque[Task | Call] = deque()
        self._running = 0
        self._settled = 0
        """How many entries at the front are known to be tasks."""
        self._last_key = b""

    def front(self) -> Task | None:
        """Start and return the next task, or None at the end.

        Nothing behind it starts unless it has to be computed.
        """
        task = self._start(0)
        if task and task.result is None:
            self._run_ahead()
        return task

    def pop(self) -> None:
        """Remove the front task, once it has finished."""
        self._line.popleft()
        self._settled = max(0, self._settled - 1)

    def cancel(self) -> None:
        """Cancel the unfinished tasks, and drop the calls that have not started."""
        for entry in self._line:
            if isinstance(entry, Task):
                self._queue.cancel(entry)
        self._line.clear()
        self._calls = iter(())

    def _run_ahead(self) -> None:
        window, horizon = self._queue.window(self._function)
        while self._running < window and self._settled < horizon:
            self._settled += 1
            if self._start(self._settled - 1) is None:
                self._settled -= 1
                return

    def _start(self, position: int) -> Task | None:
        if position == len(self._line):
            for call in self._calls:
                self._line.append(_arguments(call))
                break
            else:
                return None
        entry = self._line[position]
        if isinstance(entry, Task):
            return entry
        task = self._line[position] = self._make_task(entry)
        if task.key and task.key == self._last_key:
            self._queue.say(_repeated(self._function.name))
        self._last_key = task.key
        self._queue.request(task)
        if task.result is None:
            self._running += 1
            task.listeners.append(self._finished)
        else:
            self._insert_children(task)
        return task

    def _finished(self, task: Task) -> None:
        self._running -= 1
        self._insert_children(task)
        if task is not self._line[0]:
            self._run_ahead()

    def _insert_children(self, parent: Task) -> None:
        if self._split is None or (parent.result and parent.result.error is not None):
            return
        if children := list(self._split(parent.value)):
            position = self._line.index(parent) + 1
            for offset, call in enumerate(children):
                self._line.insert(position + offset, _arguments(call))
            self._settled = min(self._settled, position)


def _arguments(call: Any) -> Call:
    """Return a call's arguments: a plain tuple as it is, or anything else as the only one.

    A NamedTuple counts as one argument.
    """
    return call if type(call) is tuple else (call,)


def _repeated(function: str) -> str:
    return (
        f"Warning: {function} is called again with the same arguments, which gives the same "
        "result. For random trials, pass each run.seed and a number of its own, and draw from "
        "numpy.random.default_rng([seed, number])."
    )
