"""Life's step as clauses. The rule is left free, so that one solver serves every rule.

Variables 2 and up are the bits of `Rule.lives`. A count is unary: its n-th literal says "over n".
"""

import itertools
from collections.abc import Callable, Iterable

import numpy as np
from pysat.card import ITotalizer
from pysat.solvers import Cadical195

from triptych.sdk import Array

from ..automaton.rules import ALIVE, NEIGHBOURHOODS

TRUE, DEAD = 1, -1
Cell = tuple[int, ...]
World = Callable[[Cell], int]
"""Each cell's literal."""
_FIRST_BIT = 2


class Formula:
    """A SAT solver, with methods that state Life's step in it and read its answers."""

    def __init__(self, neighbourhood: str) -> None:
        self.solver = Cadical195(bootstrap_with=[[TRUE]])
        self._numbers = itertools.count(_FIRST_BIT + 2 * ALIVE)
        self._sums: dict[tuple[int, ...], list[int]] = {}
        self._over: list[int] = []
        self._steps = NEIGHBOURHOODS[neighbourhood]
        counts = range(len(self._steps) + 1)
        self._bits = [first + count for first in (0, ALIVE) for count in counts]

    def new(self) -> int:
        """Return the number of a new variable."""
        return next(self._numbers)

    def add(self, *literals: int) -> None:
        """Add the clause that one of the literals is true. TRUE and DEAD are simplified away."""
        if TRUE not in literals:
            self.solver.add_clause([each for each in literals if each != DEAD] or [DEAD])

    def step(self, now: World, cell: Cell, later: int) -> None:
        """Add clauses that make the literal `later` this cell's next state under the rule.

        The whole 3 x 3 x 3 block is summed where it can be, as neighbours then share their sums
        of rows and planes.
        """
        is_whole, alive = len(self._steps) == 26, now(cell)
        steps = itertools.product((-1, 0, 1), repeat=3) if is_whole else self._steps
        x, y, z = cell
        over = [TRUE, *self.count([now((x + a, y + b, z + c)) for a, b, c in steps]), DEAD]
        for total, (at_least, more) in enumerate(itertools.pairwise(over)):
            for is_alive in (False, True):
                if 0 <= (count := total - (is_whole and is_alive)) <= len(self._steps):
                    bit = _FIRST_BIT + ALIVE * is_alive + count
                    unless = -at_least, more, -alive if is_alive else alive
                    self.add(*unless, -bit, later)
                    self.add(*unless, bit, -later)

    def count(self, literals: list[int]) -> list[int]:
        """Return the unary count of the true literals. Equal sums share their variables."""
        key = tuple(sorted(each for each in literals if each != DEAD))
        if len(set(key)) <= 1:
            return list(key)
        if key not in self._sums:
            cut = len(literals) // (3 if len(literals) in (3, 9, 27) else 2)
            self._sums[key] = self._sum(self.count(literals[:cut]), self.count(literals[cut:]))
        return self._sums[key]

    def fewer_than(self, size: int, literals: list[int]) -> list[int]:
        """Return the assumptions under which fewer than `size` of the literals are true.

        The literals must be the same at every call.
        """
        if size > len(self._over):
            total = ITotalizer(literals, size, self.new())
            self.solver.append_formula(total.cnf.clauses)
            self._over, self._numbers = total.rhs, itertools.count(total.top_id + 1)
        return [-self._over[size - 1]]

    def differ(self, pairs: Iterable[tuple[int, int]]) -> None:
        """Require that the two literals differ in at least one of the pairs."""
        differences = []
        for one, other in pairs:
            differences.append(differs := self.new())
            self.add(-differs, one, other)
            self.add(-differs, -one, -other)
        self.add(*differences)

    def rule(self, lives: int) -> list[int]:
        """Return the assumptions that fix the rule to this `Rule.lives`."""
        return [(_FIRST_BIT + bit) * (1 if lives >> bit & 1 else -1) for bit in self._bits]

    def ask(self, assumed: list[int], conflicts: int) -> bool | None:
        """Return whether the assumptions can be satisfied, or None if the conflicts ran out."""
        self.solver.conf_budget(conflicts)
        answer: bool | None = self.solver.solve_limited(assumed)
        return answer

    @property
    def conflicts(self) -> int:
        """Return how many conflicts the solver has met so far, over all questions."""
        return int(self.solver.accum_stats()["conflicts"])

    def to_blame(self) -> int:
        """Return the counts that the last answer, a no, rests on, laid out as `Rule.lives`."""
        bits = (abs(literal) - _FIRST_BIT for literal in self.solver.get_core() or ())
        return sum(1 << bit for bit in set(bits) if 0 <= bit < 2 * ALIVE)

    def values(self, literals: Array) -> Array:
        """Return which of the literals are true in the last answer, which must be a yes."""
        return np.asarray(np.array(self.solver.get_model())[np.abs(literals) - 1] == literals)

    def counts_met(self, world: World, cells: list[Cell]) -> int:
        """Return the counts that these cells meet in the last answer, which must be a yes."""
        model, met = self.solver.get_model(), 0
        for x, y, z in cells:
            around = (world((x + a, y + b, z + c)) for a, b, c in [(0, 0, 0), *self._steps])
            alive, *others = (model[abs(each) - 1] == each for each in around)
            met |= 1 << ALIVE * alive + sum(others)
        return met

    def _sum(self, one: list[int], other: list[int]) -> list[int]:
        """Return the sum of two unary counts: a totalizer's node, exact in both directions."""
        if not (one and other):
            return one or other
        total = [self.new() for _ in range(len(one) + len(other))]
        a, b, c = ([TRUE, *each, DEAD] for each in (one, other, total))
        for i, j in itertools.product(range(len(one) + 1), range(len(other) + 1)):
            self.add(-a[i], -b[j], c[i + j])
            self.add(a[i + 1], b[j + 1], -c[i + j + 1])
        return total
