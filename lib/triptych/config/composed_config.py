"""Holds the result of composing the files of the config groups."""

from collections.abc import Mapping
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
    """The values, sweeps and steps that one combination of config files gives, by dotted key."""

    values: dict[str, Any]
    swept: dict[str, Any] = field(default_factory=dict)
    """`hydra.sweeper.params`."""
    entries: list[dict[str, Any]] = field(default_factory=list)
    """The `sweeps:` list."""
    steps: dict[str, dict[str, Any]] = field(default_factory=dict)
    job: str | None = None
    files: tuple[Path, ...] = ()
    """The user's files that were read."""

    @classmethod
    def of(cls, tree: dict[Any, Any], chosen: list[Path]) -> "Composed":
        """Build one from a config tree, from which `sweeps` and `steps` are removed.

        `chosen` are the files that the tree came from, for messages.
        """
        entries, steps = tree.pop("sweeps", None) or [], tree.pop("steps", None) or {}
        if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
            example = "`- {job: NAME, job.n: 9}`"
            raise InputError(f"{chosen[0]}: sweeps must be a list with entries like {example}.")
        if not isinstance(steps, dict) or not all(isinstance(s, dict) for s in steps.values()):
            raise InputError(
                f"{chosen[0]}: write each of the steps like `NAME: {{job: sim.py:f}}`."
            )
        flat_steps = {str(name): flatten(step) for name, step in steps.items()}
        return cls(flatten(tree), entries=[*map(flatten, entries)], steps=flat_steps)


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Return a nested dict's values by dotted key, less any leading `+` and any null group."""
    flat = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{name}."))
        elif value is not None or f"{prefix}{name}" not in GROUPS:
            flat[f"{prefix}{name}".lstrip("+")] = value
    return flat


def no_such_setting(name: str) -> InputError:
    """Return the error for one of Hydra's own settings, with advice on what to do instead."""
    advice = _HYDRAS_OWN.get(name, "Drop it")
    return InputError(f"{name} is a setting of Hydra's own, which has no effect here. {advice}.")
