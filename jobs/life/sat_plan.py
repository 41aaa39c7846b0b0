"""The plan that takes rules through boxes until each has a figure, or a reason to have none."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, Run

from .automaton.rules import Rule
from .automaton.ship_impossibility import obstacle
from .sat.boxes import Box, Motion
from .sat.questions import ANY_SIZE, Find, Window, rule_out, search_box

_SLANTS = ((1, 1, 1), (2, 2, 1), (1, 1, 0), (1, 0, 0), (2, 1, 1), (3, 3, 2))
_WINDOWS = [Window((1, 0, 0), 1), *(Window(slant, 2) for slant in _SLANTS)]
_WINDOW_CONFLICTS = 50_000
SMALL = 20
"""Boxes with no more freedom settle most rules at once, so they come before the windows."""
_TASKS_A_ROUND, _RULES_A_BLOCK = 4, 1000


class Verdict(NamedTuple):
    """What is known of one rule: a figure, a reason why it has none, or the boxes ruled out."""

    find: Find | None
    reason: str | None
    """Why no box of any size holds a figure."""
    ruled_out: str | None
    """The largest boxes that hold none, or none with fewer cells."""
    undecided: int
    """Boxes in which the conflicts ran out."""


async def decide(
    run: Run,
    rules: Sequence[Rule],
    motion: Motion,
    boxes: Callable[[Motion], list[Box]],
    conflicts: int,
    is_fewest: bool = False,
) -> dict[Rule, Verdict]:
    """Return a verdict on each rule, from a search of the boxes in order of their freedom.

    `boxes` gives the boxes for a motion and its neighbourhood, and `conflicts` limits the search
    of a box in each task. With `is_fewest`, a rule that has a figure is searched for smaller ones.
    """
    verdicts: dict[Rule, Verdict] = {}
    for neighbourhood in dict.fromkeys(rule.neighbourhood for rule in rules):
        own = [rule for rule in rules if rule.neighbourhood == neighbourhood]
        asked = motion._replace(neighbourhood=neighbourhood)
        search = _Search(run, own, asked, boxes(asked), is_fewest)
        small = sum(box.freedom <= SMALL for box in search.boxes)
        await search.climb(range(small), conflicts)
        if motion.period == 1 and not any(motion.shift):
            await search.look_at_first_cells()
        await search.climb(range(small, len(search.boxes)), conflicts)
        verdicts |= dict(zip(own, search.verdicts(), strict=True))
    return {rule: verdicts[rule] for rule in rules}


class _Search:
    def __init__(
        self, run: Run, rules: list[Rule], motion: Motion, boxes: list[Box], is_fewest: bool
    ) -> None:
        self._run, self._motion, self._is_fewest = run, motion, is_fewest
        self.boxes = sorted(boxes, key=lambda box: box.freedom)
        self._lives = np.array([rule.lives for rule in rules], np.int64)
        reasons = (r if any(motion.shift) or r == "grows" else None for r in map(obstacle, rules))
        self._reasons = np.array([*reasons], object)
        self._finds: list[Find] = []
        self._best, self._sizes = np.full(len(rules), -1), np.full(len(rules), ANY_SIZE)
        self._is_closed = np.zeros((len(rules), len(boxes)), bool)

    async def climb(self, rungs: range, conflicts: int) -> None:
        """Search the boxes at these indices in rounds, each of which knows the earlier finds."""
        while rungs and len(left := self._left(self._is_fewest)):
            blocks = np.array_split(left, min(_TASKS_A_ROUND, -(-len(left) // _RULES_A_BLOCK)))
            count = _TASKS_A_ROUND // len(blocks)
            tasks, rungs = list(itertools.product(rungs[:count], blocks)), rungs[count:]
            effort = self._is_fewest, conflicts
            calls = [
                (self.boxes[rung], self._motion, self._lives[own], self._sizes[own], *effort)
                for rung, own in tasks
            ]
            answers = [answer async for answer in self._run.stream(search_box, calls)]
            for (rung, own), (finds, is_closed) in zip(tasks, answers, strict=True):
                self._is_closed[own, rung] = is_closed
                for find in finds:
                    is_better = find.rules.holds(self._lives) & (find.figure.cells < self._sizes)
                    self._best[is_better] = len(self._finds)
                    self._sizes[is_better] = find.figure.cells
                    self._finds.append(find)
                note = f"{self.boxes[rung]}: {len(self._left()):,} rules open"
                self._run.progress(rung + 1, len(self.boxes), note)

    async def look_at_first_cells(self) -> None:
        for first in range(0, len(_WINDOWS), 2):
            left, windows = self._left(), _WINDOWS[first : first + 2]
            asked = self._motion.neighbourhood, self._lives[left], _WINDOW_CONFLICTS
            calls = [(window, *asked) for window in windows if len(left)]
            answers = [is_out async for is_out in self._run.stream(rule_out, calls)]
            for window, is_out in reversed([*zip(windows, answers, strict=False)]):
                self._reasons[left[is_out]] = str(window)

    def verdicts(self) -> list[Verdict]:
        finds = [*self._finds, None]
        own = zip(self._best.tolist(), self._reasons, strict=True)
        verdicts = [Verdict(finds[best], reason, None, 0) for best, reason in own]
        texts: dict[bytes, str | None] = {}
        for at in self._left(self._is_fewest):
            is_closed = self._is_closed[at]
            if (key := is_closed.tobytes()) not in texts:
                texts[key] = _largest(self.boxes, is_closed)
            verdicts[at] = verdicts[at]._replace(
                ruled_out=texts[key], undecided=int((~is_closed).sum())
            )
        return verdicts

    def _left(self, with_found: bool = False) -> Array:
        return np.flatnonzero(
            ~self._reasons.astype(bool) & (with_found | (self._sizes == ANY_SIZE))
        )


def _largest(boxes: list[Box], is_closed: Array) -> str | None:
    """Name the largest boxes that are closed in every orientation, or return None if none is.

    A box holds all that a smaller one about the same centre does, so those are left out.
    """
    unsure = {box[:2] for box in itertools.compress(boxes, ~is_closed)}
    sure = [box for box in dict.fromkeys(Box(*box[:2]) for box in boxes) if box[:2] not in unsure]

    def holds(large: Box, small: Box) -> bool:
        room = np.subtract(large.sides, small.sides)
        is_alike = large.symmetry == small.symmetry and not (room % 2).any()
        return bool(large != small and room.min() >= 0 and (large.symmetry == "none" or is_alike))

    return ", ".join(str(box) for box in sure if not any(holds(o, box) for o in sure)) or None
