"""Defines what the engine returns: each point's result, and the whole run's."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from ..rows.output import Output
from ..runs.manifest import Manifest
from ..runs.states import FINISHED, PointState, RunState
from ..runtime.facts.code import ModuleFact
from ..runtime.facts.kinds import Fact
from ..runtime.facts.traces import in_order


@dataclass(slots=True)
class PointResult:
    """A point's final state and rows, with its error if it failed."""

    state: PointState
    output: Output
    error: str | None = None
    traceback: str | None = None
    columns: dict[str, Any] | None = None
    """What a search adds to its row of the table `points`."""
    is_unstored: bool = False
    """In a dry run: it stopped at a task that would be computed."""
    kept_across: Collection[str] = ()
    """The edits of code that the user vouched for."""

    def fail(self, error: str, traceback: str | None = None) -> None:
        """Mark the point as failed, and drop all its rows but those of the table `tasks`."""
        self.state, self.error, self.traceback = PointState.FAILED, error, traceback
        self.output.keep_only("tasks")


@dataclass(frozen=True)
class Computed:
    """A run's results, schemas and facts, as the engine hands them over for writing."""

    points: list[PointResult]
    schemas: Mapping[str, pa.Schema]
    facts: Mapping[str, set[Fact]]
    """The facts behind the results, by job."""
    seconds: float
    tables: Mapping[str, pa.Table]
    """Further tables for the run folder, such as a search's Pareto front."""
    findings: Manifest
    """Further fields for the manifest."""

    @property
    def state(self) -> RunState:
        """Return the run's state: failed if any point is, else partial if any is, else complete."""
        states = {point.state for point in self.points}
        if PointState.FAILED in states:
            return RunState.FAILED
        return RunState.PARTIAL if PointState.PARTIAL in states else RunState.COMPLETE

    @property
    def points_done(self) -> int:
        """Return how many points are done or were pruned."""
        return sum(point.state in FINISHED for point in self.points)

    @cached_property
    def all_facts(self) -> list[Fact]:
        """Return the facts of all the run's jobs.

        Tasks reach different parts of a module, and here each module has one fact for all.
        """
        others, modules = [], dict[tuple[str, ...], ModuleFact]()
        for fact in in_order(set[Fact]().union(*self.facts.values())):
            if isinstance(fact, ModuleFact):
                same = fact.name, fact.digest, fact.python, fact.place
                modules[same] = modules.get(same, fact).joined_with(fact)
            else:
                others.append(fact)
        return [*modules.values(), *others]
