"""Composes the config groups with Hydra, and flattens the result to dotted keys."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..base.errors import InputError
from . import yaml_files
from .composed_config import Composed, flatten, no_such_setting
from .config_folders import CONF

_HARMLESS = ("hydra.sweeper.params", "hydra.mode", "hydra.searchpath")


@cache
def compose_shipped(choices: tuple[tuple[str, str | None], ...]) -> Composed:
    """Compose choices among Triptych's own files, once in a process for each combination."""
    return compose(dict(choices), [], [])


def compose(choices: Mapping[str, str | None], chosen: list[Path], homes: list[Path]) -> Composed:
    """Have Hydra compose some choices, and turn its errors into InputError.

    `chosen` are the choices' files, for messages. `homes` are the further folders to search.
    """
    overrides = [
        f"{'experiment@_global_' if group == 'experiment' else group}={_quoted(name)}"
        if name
        else f"~{group}"
        for group, name in choices.items()
    ]
    overrides.append(f"hydra.searchpath=[{','.join(_quoted(f'file://{h}') for h in homes)}]")
    files: dict[Path, None] = {}
    own = ", ".join(str(path) for path in chosen if CONF not in path.parents)
    try:
        with _own_hydra(files):
            config = hydra.compose("config", overrides, return_hydra_config=True)
        tree: Any = OmegaConf.to_container(config, resolve=False)
    except RecursionError:
        raise InputError(
            f"{own}: a `defaults:` list leads back to itself. Break the circle."
        ) from None
    except (HydraException, OmegaConfBaseException, ValueError, OSError) as error:
        for group in choices:
            if "/" in group and f"Could not override '{group}'" in str(error):
                added = {f"+{g}" if g == group else g: name for g, name in choices.items()}
                return compose(added, chosen, homes)
        cause = str(error).split("Config search path")[0].strip() or str(error.__cause__)
        raise InputError(f"{own}: {' '.join(cause.split())[:400]}") from None
    hydra_node = tree.pop("hydra")
    swept, job = hydra_node["sweeper"]["params"] or {}, hydra_node["runtime"]["choices"].get("job")
    return replace(Composed.of(tree, chosen), swept=flatten(swept), job=job, files=tuple(files))


def interpolate(values: Mapping[str, Any], wanted: list[str]) -> dict[str, Any]:
    """Resolve `${job.n}` and the like in the wanted values."""
    config = OmegaConf.create(flags={"allow_objects": True})
    for name in wanted:
        for resolver in ("hydra", "now"):
            if f"${{{resolver}:" in str(values[name]):
                raise InputError(
                    f"{name}: ${{{resolver}:...}} would differ on each run of the same command, "
                    "which could then not resume. Write the value, or a key like ${job.n}."
                )
    try:
        for name, value in values.items():
            OmegaConf.update(config, name, value)
        found = {name: OmegaConf.select(config, name) for name in wanted}
        return {
            name: OmegaConf.to_container(each, resolve=True) if OmegaConf.is_config(each) else each
            for name, each in found.items()
        }
    except (OmegaConfBaseException, RecursionError) as error:
        name, cause = getattr(error, "full_key", wanted[0]), str(error).splitlines()[0][:200]
        raise InputError(f"{name}: {cause}. Write it like ${{job.n}}.") from None


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"


def _refuse_hydras_settings(path: Path, tree: dict[Any, Any]) -> None:
    lists = [entry for entry in tree.get("defaults") or () if isinstance(entry, dict)]
    groups = [str(group).split()[-1].lstrip("/") for entry in lists for group in entry]
    for name in [*flatten(tree), *groups]:
        if name.startswith(("hydra.", "hydra/")) and not name.startswith(_HARMLESS):
            raise InputError(f"{path}: {no_such_setting(name)}")


@contextmanager
def _own_hydra(files: dict[Path, None]) -> Iterator[None]:
    """Set up a Hydra of Triptych's own for a block, and note in `files` the user's files read.

    Hydra is a singleton, and the calling program may have its own, which is put back afterwards.
    """
    usual_load = OmegaConf.load

    def load(file: Any) -> Any:
        path = Path(getattr(file, "name", ""))
        if path.suffix != ".yaml" or Path(hydra.__file__).parent in path.parents:
            return usual_load(file)
        _refuse_hydras_settings(path, tree := yaml_files.read(path))
        files.update({} if CONF in path.parents else {path: None})
        return OmegaConf.create(tree)

    singletons = Singleton._instances  # noqa: SLF001
    callers = {kind: singletons.pop(kind, None) for kind in (GlobalHydra, VersionBase, JobRuntime)}
    OmegaConf.load = staticmethod(load)  # type: ignore[method-assign,assignment]
    try:
        with (
            warnings.catch_warnings(),
            hydra.initialize_config_dir(str(CONF), version_base="1.3"),
        ):
            warnings.simplefilter("ignore")
            yield
    finally:
        OmegaConf.load = staticmethod(usual_load)  # type: ignore[method-assign]
        for kind, own in callers.items():
            singletons.pop(kind, None)
            singletons |= {kind: own} if own else {}
