"""Batches of one task's work, side by side on the cores that the task was granted."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from ..runtime.cores import granted_cores

Value = TypeVar("Value")


def cores() -> int:
    """Return how many cores the running task may use, of those that it asked for with `cores=`."""
    return granted_cores.get()


def side_by_side(actions: Iterable[Callable[[], Value]]) -> list[Value]:
    """Run the actions on threads, one for each granted core, and return their results in order.

    They share the task's memory, and overlap inside kernels, NumPy and Arrow. Each core takes the
    next action as it comes free, so put long ones first.
    """
    if cores() == 1 or len(actions := list(actions)) == 1:
        return [action() for action in actions]
    return list(_threads(cores()).map(lambda action: action(), actions))


@cache
def _threads(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)
