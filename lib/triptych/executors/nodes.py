"""Follows a cluster's nodes as they come and go. No result is taken from an unchecked one."""

import time
from collections.abc import Callable
from typing import Any

from ..base.errors import RunError
from ..base.resources import Amounts
from ..runtime.facts.libraries import version_of
from .interface import Shipment
from .ray_internals import free_resources
from .ray_worker import inspector

_NEEDED = ("numpy", "pyarrow", "triptych.runtime.main")
_MUST_MATCH = ("numpy", "numba")
"""Libraries of which a node must have the driver's version, if the job imports them."""
_SURVEY_SECONDS = 2
_ADVICE = "Install it there, or use `triptych submit --install`"


class Nodes:
    """A Ray cluster's live nodes, and whether each is fit to run the job."""

    def __init__(self, ray: Any, shipment: Shipment | None, say: Callable[[str], None]) -> None:
        """Check the nodes that are there, and raise RunError if one is unfit.

        With no `shipment` the nodes use this machine's own Python and files, and are all fit.
        """
        self._ray, self._shipment, self._say = ray, shipment, say
        self.alive: dict[str, Any] = {}
        self._checks: dict[str, Any] = {}
        self._fit: set[str] = set()
        self.unfit: dict[str, str] = {}
        self._next_survey = 0.0
        self.survey()
        if self._checks:
            ray.wait(list(self._checks.values()), num_returns=len(self._checks))
        self._read_checks()
        if problem := next(iter(self.unfit.values()), None):
            raise RunError(f"{problem}. {_ADVICE}.")

    @property
    def offers(self) -> list[Amounts]:
        """Return the total resources of each node that takes tasks."""
        return [node["Resources"] for key, node in self.alive.items() if key not in self.unfit]

    def free(self) -> dict[str, Amounts]:
        """Return the unused resources of each node that takes tasks, by its id."""
        every = free_resources()
        return {key: every.get(key, {}) for key in self.alive if key not in self.unfit}

    def is_checked(self, node: str) -> bool:
        """Return whether a node is known to be fit or unfit. Start the check of a new one."""
        if node not in self._fit and node not in self.unfit and node not in self._checks:
            self.survey()
            if node not in self.alive:  # it has gone, unchecked
                self.unfit[node] = ""
        return node in self._fit or node in self.unfit

    def follow(self) -> bool:
        """Read the finished checks, and survey if that is due. Return whether it surveyed."""
        for problem in self._read_checks():
            self._say(f"The late {problem}, so it gets no tasks. {_ADVICE}.")
            self._next_survey = 0
        if time.monotonic() < self._next_survey:
            return False
        self.survey()
        return True

    def survey(self) -> None:
        """List the live nodes that have CPUs afresh, and start a check on each new one."""
        self._next_survey = time.monotonic() + _SURVEY_SECONDS
        nodes = [node for node in self._ray.nodes() if node["Alive"]]
        self.alive = {node["NodeID"]: node for node in nodes if node["Resources"].get("CPU")}
        for node in self.alive.keys() - {*self._fit, *self.unfit, *self._checks}:
            if self._shipment is None:
                self._fit.add(node)
            else:
                versions = {name: version_of(name) or "" for name in _MUST_MATCH}
                asked = [*_NEEDED, *self._shipment.modules], versions, self._shipment.libraries
                self._checks[node] = self._on(node, inspector(), *asked)

    def _on(self, node: str, function: Callable[..., Any], *args: Any) -> Any:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        there = NodeAffinitySchedulingStrategy(node, soft=False)
        return self._ray.remote(num_cpus=0, scheduling_strategy=there)(function).remote(*args)

    def _read_checks(self) -> list[str]:
        problems, waiting = [], list(self._checks.values())
        ready = self._ray.wait(waiting, num_returns=len(waiting), timeout=0)[0] if waiting else []
        for node in [node for node, reference in self._checks.items() if reference in ready]:
            problem = self._answer(self._checks.pop(node), _cannot_start)
            if problem is None:
                self._fit.add(node)
            elif about := next(
                (n for n in self._ray.nodes() if n["NodeID"] == node and n["Alive"]), None
            ):
                place = (
                    f"{about['NodeManagerHostname']} ({about['NodeManagerAddress']}, id {node[:8]})"
                )
                self.unfit[node] = f"node {place} {problem}"
                problems.append(self.unfit[node])
        return problems

    def _answer(self, reference: Any, on_error: Callable[[Exception], str]) -> str | None:
        try:
            answer: str | None = self._ray.get(reference)
        except self._ray.exceptions.RayError as error:
            return on_error(error)
        return answer


def _cannot_start(error: Exception) -> str:
    return f"cannot start a worker ({str(error).strip().splitlines()[-1]})"
