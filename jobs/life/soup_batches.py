"""How soups are dealt out to tasks, so that more soups leave the old tasks as they were.

Pieces end at 10, 20, 50, 100, 200, 500, 1,000 and so on, until they are as large as a task should
be. So any round number of soups ends a piece.
"""

import itertools
from collections.abc import Iterator

_FIRST = 10
_MOST_WAITING = 10**7
"""Rows that the driver may hold back, to put those of several rules in order."""


def rules_a_task(rules: int, soups: int, soups_a_task: int, rows_a_soup: int) -> int:
    """Return how many rules share a task, which is 1 if more would hold back too many rows."""
    together = min(rules, max(1, soups_a_task // _FIRST))
    return together if soups <= _FIRST or together * soups * rows_a_soup <= _MOST_WAITING else 1


def pieces_of(soups: range, most: int, is_exact: bool) -> Iterator[range]:
    """Cut the soups into consecutive ranges of at most `most`, which end at round numbers.

    With `is_exact`, the size is the user's own, and every piece but the last has just that size.
    """
    ends = [most] if is_exact else list(itertools.takewhile(most.__ge__, _round_numbers()))
    early = [end for end in ends if end >= _FIRST] or ends[-1:]
    stride = early[-1]
    cuts = itertools.chain([0], early, itertools.count(2 * stride, stride))
    for first, end in itertools.pairwise(cuts):
        if first >= len(soups):
            return
        yield soups[first:end]


def _round_numbers() -> Iterator[int]:
    return (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
