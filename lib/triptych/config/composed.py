"""What the files of the config groups come to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..base.errors import InputError

GROUPS = ("experiment", "job", "executor")
_HYDRAS_OWN = {
    "hydra.sweep.dir": "Use out= and name=",
    "hydra.sweep.subdir": "Use out= and name=",
    "hydra.run.dir": "Use out= and name=",
    "hydra/launcher": "Use executor=, or `triptych submit`",
    "hydra/sweeper": "Use search.minimize= or search.maximize=",
}


@dataclass(frozen=True)
class Composed:
    values: dict[str, Any]
    swept: dict[str, Any] = field(default_factory=dict)
    """`hydra.sweeper.params`."""
    entries: list[dict[str, Any]] = field(default_factory=list)
    """The `sweeps:` list."""
    steps: dict[str, dict[str, Any]] = field(default_factory=dict)
    job: str | None = None
    files: tuple[Path, ...] = ()
    """The user's, that were read."""


def no_such_setting(name: str) -> InputError:
    advice = _HYDRAS_OWN.get(name, "Drop it")
    return InputError(f"{name} is a setting of Hydra's own, which has no effect here. {advice}.")
