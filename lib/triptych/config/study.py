"""A study as data, which is also what `submit` sends."""

from dataclasses import dataclass, field

from .sweep import Request


@dataclass
class Step:
    request: Request
    """Its points still name other steps."""
    each: str | None = None
    """The step that it runs once for each point of."""
    top: int | None = None
    """If so, only for this many of that search's best trials."""
    needs: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    """Those of its needs that it only waits for, since it reads what they write."""


@dataclass
class Study:
    name: str
    command: list[str]
    steps: dict[str, Step]
    """Each comes after those that it needs."""
    is_partial: bool = False
    """Whether a step may go on from one that has failed points."""

    @property
    def requests(self) -> list[Request]:
        return [step.request for step in self.steps.values()]

    def run_name(self, step: str) -> str:
        return f"{self.name}-{step}"
