"""Finds the files of the config groups. Hydra is imported only if there are some to compose."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError, suggest
from . import yaml_files
from .composed_config import Composed
from .config_folders import CONF, Catalogue


def compose(choices: Mapping[str, str | None], catalogue: Catalogue) -> Composed:
    """Compose the files that the groups choose. A choice of None takes the group out."""
    chosen = [_find(group, name, catalogue) for group, name in choices.items() if name]
    is_shipped = all(CONF in path.parents for path in chosen)
    if is_shipped and choices.keys() <= {"executor"}:  # each of those files only names its kind
        return Composed({"executor.kind": choices.get("executor", "auto")})
    if choices.keys() == {"experiment"} and not is_shipped and (study := _lone_study(chosen[0])):
        return study
    from . import hydra_compose

    if is_shipped:
        return hydra_compose.compose_shipped(tuple(choices.items()))
    return hydra_compose.compose(choices, chosen, catalogue.homes[1:])


def _lone_study(path: Path) -> Composed | None:
    """Read a file of steps without Hydra, or return None if it has none or may need Hydra."""
    text = path.read_bytes()
    if b"steps" not in text or re.search(rb"defaults|hydra|@package|\$\{", text):
        return None
    tree = {"executor": {"kind": "auto"}} | yaml_files.read(path)
    return replace(Composed.of(tree, [path]), files=(path,)) if "steps" in tree else None


def refers(value: Any) -> bool:
    """Return whether a value, or anything inside it, holds a reference like `${job.n}`."""
    if isinstance(value, list | dict):
        return any(map(refers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and "${" in value


def interpolate(values: Mapping[str, Any], wanted: list[str]) -> dict[str, Any]:
    """Return the `wanted` values with their references resolved. This imports Hydra."""
    from . import hydra_compose

    return hydra_compose.interpolate(values, wanted)


def _find(choice: str, name: str, catalogue: Catalogue) -> Path:
    group = choice.partition("@")[0]
    known, config_dir = catalogue.options(group), catalogue.config_dir
    if name not in known:
        if config_dir and (config_dir / group / f"{name}.yml").exists():
            raise InputError(f"{config_dir / group / name}.yml must end in .yaml. Rename it.")
        function = " A function is named like job=sim.py:simulate." if group == "job" else ""
        raise InputError(
            f"there is no {group} {name!r}. {suggest(name, known)} "
            f"Your own go in DIR/{group}/NAME.yaml, with --config-dir DIR.{function}"
        )
    for home in catalogue.homes[1:]:
        if (own := home / group / f"{name}.yaml").exists() and own != known[name]:
            owner = catalogue.source_of(known[name])
            raise InputError(f"{own} has the name of a file that ships with {owner}. Rename it.")
    return known[name]
