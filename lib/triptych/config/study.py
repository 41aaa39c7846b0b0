"""A study as data, which is also what `submit` sends."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .request import Request


@dataclass
class Step:
    """One step of a study: its request, and how it depends on other steps."""

    request: Request
    """The step's request, whose points still name other steps."""
    each: str | None = None
    """The step that it runs once for each point of."""
    top: int | None = None
    """With `each`, how many of that search's best trials it runs for; None for all points."""
    needs: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    """Those of its needs that it only waits for, since it reads what they write."""


@dataclass
class Study:
    """An experiment with steps, each of which is an ordinary run."""

    name: str
    command: list[str]
    steps: dict[str, Step]
    """The steps by name, each after those that it needs."""
    is_partial: bool = False
    """Whether a step may go on from one that has failed points."""

    @property
    def requests(self) -> list[Request]:
        """The request of each step, in the order of `steps`."""
        return [step.request for step in self.steps.values()]

    def run_name(self, step: str) -> str:
        """Return the name of a step's run, which is `STUDY-STEP`."""
        return f"{self.name}-{step}"

    def amended(self, amend: Callable[[Request], Request]) -> "Study":
        """Return the same study, with each step's request passed through a function."""
        steps = {n: replace(step, request=amend(step.request)) for n, step in self.steps.items()}
        return replace(self, steps=steps)
