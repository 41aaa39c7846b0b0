"""The state of a branch-and-bound search between its tasks: a budget, and the open prefixes."""

from collections import deque

from triptych.sdk import Array

from .solver.branching import ROOT, Outcome
from .solver.known_bounds import Standing
from .solver.search_result import batches_of

_GROWTH = 4
"""Each budget should take about this many times the work of the last, so that little is wasted."""


class Tree:
    """A search that rules out ever larger budgets of whites, until one has a grid.

    Going straight to the best grid's whites would show no lower bound until the very end.
    """

    def __init__(self) -> None:
        self.budget = -1
        self.open: deque[list[Array]] = deque()
        """The tasks that are still to do under this budget, in order."""
        self._step, self._work, self._last_work = 1, 0, 0

    def aim(self, standing: Standing) -> None:
        """Lower the budget to beat the best grid, or begin a new one if it is ruled out."""
        if self.budget < standing.lower:
            if self._work < _GROWTH * self._last_work:
                self._step *= 2
            elif self._work > _GROWTH**2 * self._last_work:
                self._step = max(1, self._step // 2)
            self._work, self._last_work = 0, self._work
            self.budget, self.open = standing.lower + self._step - 1, deque([ROOT])
        self.budget = min(self.budget, standing.upper - 1)

    def record(self, outcome: Outcome, standing: Standing) -> None:
        """Replace the first open task by those that it left, and raise the bound if none is left.

        `standing` must already have the outcome's grid.
        """
        self.open.popleft()
        self.open.extendleft(reversed([*batches_of(outcome.open_prefixes)]))
        self._work += outcome.work
        if not self.open:
            standing.improve(lower=min(self.budget + 1, standing.upper))
