"""Slow steps that wait on a disk or a network, a few at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")


def overlapping(
    step: Callable[[Item], Value], items: Iterable[Item], most: int = 4
) -> Iterator[Value]:
    """Yield `step(item)` for each item in order, as `map` does, with up to `most` on threads.

    Items are drawn only as they are needed, since each may be large.
    """
    with ThreadPoolExecutor(most) as threads:
        running: deque[Future[Value]] = deque()
        for item in items:
            running.append(threads.submit(step, item))
            if len(running) >= most:
                yield running.popleft().result()
        yield from (each.result() for each in running)
