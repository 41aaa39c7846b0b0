"""Defines the request: a run as plain data, before it is checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..jobspec.pythons import Placement
from ..jobspec.space import Dimension
from ..runs.manifest import Manifest
from ..tracking.portable import Portable


@dataclass(frozen=True)
class Request:
    """A run as data, which is also what `submit` sends and a run folder keeps."""

    label: str
    command: list[str]
    settings: dict[str, Any]
    points: list[dict[str, Any]]
    """Each point's values. A search has one entry: the values that all its trials share."""
    config_dir: str | None = None
    folders: list[str] = field(default_factory=list)
    """The folders to import the jobs from."""
    code: dict[str, Portable] = field(default_factory=dict)
    space: dict[str, Dimension] = field(default_factory=dict)
    left_out: int = 0
    """Points that `where` dropped."""
    config_files: dict[str, str] = field(default_factory=dict)
    """The user's YAML files, and any file of points: where each is, by the name to save it as."""
    app_configs: list[str] = field(default_factory=list)
    """The paths of a Hydra app's own YAML files."""
    shipped_files: dict[str, str] = field(default_factory=dict)
    origin: Manifest = field(default_factory=Manifest)
    """What the machine that submitted it knows for the manifest."""
    force: bool = False
    keep: bool = False
    """Whether the user vouches that stored results hold across any edit of code."""
    seeds: list[int] = field(default_factory=list)
    """The seeds that each trial of a search gets, if there are several."""
    first_trials: Sequence[dict[str, Any]] = ()
    """The settings that a search tries first."""
    study: str | None = None
    """The name of the study that it is a step of."""
    lacks: list[str] = field(default_factory=list)
    """What the steps before it left unfinished."""
    is_debugged: bool = False
    program: list[str] = field(default_factory=list)
    """The words of the command that is its job."""
    placement: Placement = field(default_factory=Placement)
