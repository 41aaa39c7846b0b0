"""Checks each `impossible`. It has its own clauses and its own solver, and shares no code with
the search. docs/ships.md and docs/figures.md give the arguments."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from pysat.formula import IDPool
from pysat.solvers import Glucose4

from .checker import STEPS, Row, read_rule

_FIRST_CELL = re.compile(r"first cell along \((\d),(\d),(\d)\), within ([1-3])")
_CONFLICTS = 2_000_000


def unfounded(verdicts: Sequence[Row], period: int, shift: Sequence[int]) -> Iterator[str]:
    """Yield a message for verdicts whose reason is missing, out of place or cannot be proved."""
    windows = defaultdict(list)
    for row in verdicts:
        (table, suffix), reason = read_rule(row["rule"]), row["reason"] or ""
        is_claimed = row["verdict"] == "impossible"
        if is_claimed and period == 1 and not any(shift) and _FIRST_CELL.fullmatch(reason):
            windows[reason, suffix].append((row["rule"], table))
        elif is_claimed != bool(reason) or (reason and not _holds(reason, table, suffix, shift)):
            yield f"{row['rule']} does not meet the reason given"
    for (reason, suffix), rules in windows.items():
        *slant, reach = map(int, re.findall(r"\d", reason))
        names, tables = zip(*rules, strict=True)
        for at in _with_a_first_cell(slant, reach, suffix, np.array(tables)):
            yield f"{names[at]} does not meet the reason given"


def _holds(reason: str, table: Any, suffix: str, shift: Sequence[int]) -> bool:
    births, survivals = ({*np.flatnonzero(half).tolist()} for half in (table[:27], table[27:]))
    lowest = min(births, default=27)
    if reason == "grows":
        return lowest == 1
    if reason == "confined":
        return any(shift) and _is_confined(suffix, lowest)
    clumps = [(True, 0, 13), (lowest != 3 or 4 in births, 1, 18)]
    clumps += [(lowest >= 6, 2, 21), (lowest >= 8, 3, 23)]
    is_anchored = any(has and {*range(low, high + 1)} <= survivals for has, low, high in clumps)
    return reason == "anchored" and any(shift) and not suffix and is_anchored


@cache
def _is_confined(suffix: str, lowest: int) -> bool:
    slants = np.array(STEPS[""])
    walls = slants[(slants @ np.array(STEPS[suffix]).T > 0).sum(1) < lowest]
    return bool(len(walls) and np.linalg.matrix_rank(walls) == 3)


def _with_a_first_cell(slant: list[int], reach: int, suffix: str, tables: Any) -> Iterator[int]:
    """Yield the index of the first rule that the window does not rule out, if there is one."""
    names, is_left = IDPool(55), np.ones(len(tables), bool)
    clauses, never = [[names.id((0, 0, 0))], [-names.id("never")]], names.id("never")

    def literal(cell: tuple[int, ...]) -> int:
        return int(names.id(cell)) if (np.dot(cell, slant), *cell) >= (0, 0, 0, 0) else never

    @cache
    def in_order(wires: tuple[int, ...]) -> list[int]:
        """Return the wires sorted by a sorting network, with the true ones first."""
        half = len(wires) // 2
        return merged(in_order(wires[:half]), in_order(wires[half:])) if half else [*wires]

    def merged(a: list[int], b: list[int]) -> list[int]:
        """Merge two sorted lists of wires by Batcher's odd-even merge."""
        if len(a) + len(b) <= 2 or not (a and b):
            return compared(a[0], b[0]) if a and b else a + b
        even, odd = merged(a[::2], b[::2]), merged(a[1::2], b[1::2])
        pairs = [compared(*pair) for pair in zip(odd, even[1:], strict=False)]
        return [even[0], *itertools.chain(*pairs), *odd[len(pairs) :], *even[1 + len(pairs) :]]

    def compared(a: int, b: int) -> list[int]:
        either, both = names.id(("either", a, b)), names.id(("both", a, b))
        clauses.extend([[-a, either], [-b, either], [a, b, -either]])
        clauses.extend([[a, -both], [b, -both], [-a, -b, both]])
        return [either, both]

    for x, y, z in itertools.product(range(-reach, reach + 1), repeat=3):
        around = (literal((x + a, y + b, z + c)) for a, b, c in STEPS[suffix])
        over = [-never, *in_order(tuple(each for each in around if each != never)), never]
        alive = literal((x, y, z))
        for count, (enough, more) in enumerate(itertools.pairwise(over)):
            clauses += [[-enough, more, alive, -(1 + count)], [-enough, more, -alive, 28 + count]]
    with Glucose4(bootstrap_with=clauses) as solver:
        while is_left.any():
            own = tables[at := int(is_left.argmax())]
            solver.conf_budget(_CONFLICTS)
            assumed = np.where(own, 1, -1) * np.arange(1, 55)
            if solver.solve_limited(assumed.tolist()) is not False:
                yield at
                return
            core = [abs(each) - 1 for each in solver.get_core() or ()]
            is_left &= (tables[:, core] != own[core]).any(1)
