"""Makes points, each of which is one job with a checked config and a seed."""

import copy
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import attrgetter
from typing import Any

from ..base.errors import InputError, RunError
from ..base.fingerprint import fingerprint
from ..definitions.config_builder import build
from ..definitions.input_reader import InputFiles
from ..definitions.key_types import PLAIN, plain
from ..definitions.keys import REQUIRED, Key, key, keys_of
from ..runtime.facts.recording import recording
from ..runtime.tracebacks import describe
from .loaded_job import LoadedJob

TARGET = "job._target_"
PYTHON = "python"
LABELS, SHOWN = "labels", "shown"
"""In what a point is made from: further columns for `points`, and the text to show for a key that
names a step. A key with no such text is not shown."""


@dataclass
class Seed:
    """The key `seed`, which every point has."""

    seed: int = key(0, "the root of every random draw", low=0)


@dataclass(frozen=True)
class Point:
    """One job with one checked config and one seed."""

    index: int
    loaded: LoadedJob
    seed: int
    config: Any
    values: dict[str, Any]
    """By key, as they were asked for. In `config`, a key that does not matter is at its default."""
    asked: dict[str, Any]
    """The overrides and file values that it was made from."""
    inactive_keys: tuple[str, ...] = ()
    """The keys that do not matter."""
    refusal: str | None = None
    """Why the job would not take a config that a search proposed."""
    limits: Any = None
    """Where a search that prunes would stop it."""

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Its plain values, by their dotted keys."""
        found: dict[str, Any] = {"job": self.loaded.job.name, "seed": self.seed}
        if self.python is not None:
            found[PYTHON] = self.python
        for name, value in self.values.items():
            if type(value) in PLAIN:
                found[f"job.{name}"] = value
            else:
                found |= dotted(f"job.{name}", plain(value))
        for name, text in self.asked.get(SHOWN, {}).items():
            found = {k: v for k, v in found.items() if text or not f"{k}.".startswith(f"{name}.")}
            found |= {name: text} if text else {}
        return found | dict(self.asked.get(LABELS, {}))

    @property
    def python(self) -> str | None:
        """The value of the key `python`, if it has one."""
        return None if (asked := self.asked.get(PYTHON)) is None else str(asked)

    @property
    def identity(self) -> str:
        """A hash of its job, seed, values and Python, which goes into the run's identity.

        Keys of effort are left out, and so are added keys at their defaults.
        """
        asked = self._asked(by_content=True)
        return fingerprint((self._job_name, self.seed, asked, *filter(None, [self.python])))

    @property
    def question(self) -> str:
        """A hash that is the same for two points only if they must give the same rows."""
        asked = [self._asked(by_content, self.inactive_keys) for by_content in (True, False)]
        files = [each.sha256 for each in _flat(self.values.values()) if hasattr(each, "sha256")]
        return fingerprint((self._job_name, self.seed, asked, files, self.python))

    @property
    def _job_name(self) -> str:
        return self.loaded.module if self.loaded.is_function else self.loaded.job.name

    def _asked(self, by_content: bool, but: tuple[str, ...] = ()) -> dict[str, Any]:
        keys = keys_of(self.loaded.job.config)
        return {
            name: value if type(value) in PLAIN else plain(value, by_content)
            for name, value in self.values.items()
            if not (keys[name].effort or name in but)
            and not (keys[name].added and value == keys[name].default)
        }


def make_point(index: int, loaded: LoadedJob, asked: dict[str, Any], files: InputFiles) -> Point:
    """Build and check a job's config from the values that were asked for, and return its point.

    A key that does not matter is put back to its default. A refused config raises InputError.
    """
    seed = asked.get("seed", 0)
    if type(seed) is not int or not 0 <= seed < 2**32:
        seed = build(Seed, {"seed": seed}, "", files).seed
    getters, conditional = _readers(loaded.job.config)
    try:
        with recording(loaded.recorder):
            config = build(loaded.job.config, job_values(asked), "job.", files)
            values = {name: get(config) for name, get in getters.items()}
            inactive_keys = [each for each in conditional if not each.matters(_group(config, each))]
    except (InputError, RunError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"job {loaded.job.name} refused its config: {describe(error)}") from None
    for declared in (each for each in inactive_keys if each.default is not REQUIRED):
        # So that its tasks are the stored ones, whatever this key was when they ran.
        name, default = declared.name.rpartition(".")[2], copy.deepcopy(declared.default)
        object.__setattr__(_group(config, declared), name, default)
    return Point(
        index,
        loaded,
        seed,
        config,
        values,
        asked,
        tuple(each.name for each in inactive_keys),
    )


def job_values(asked: dict[str, Any]) -> dict[str, Any]:
    """Return the values of a point's `job.` keys without that prefix, less the target."""
    return {k[4:]: v for k, v in asked.items() if k.startswith("job.") and k != TARGET}


@cache
def _readers(config: Any) -> tuple[dict[str, Any], list[Any]]:
    keys = keys_of(config)
    return {name: attrgetter(name) for name in keys}, [k for k in keys.values() if k.matters]


def _group(config: Any, declared: Key) -> Any:
    """Return the part of a config, or the config itself, that has this key as a field."""
    return reduce(getattr, declared.name.split(".")[:-1], config)


def dotted(name: str, value: Any) -> dict[str, Any]:
    """Flatten a value to dotted keys under `name`. Anything but a non-empty dict stays whole."""
    if not isinstance(value, dict) or not value:
        return {name: value}
    return {
        k: v for part, inner in value.items() for k, v in dotted(f"{name}.{part}", inner).items()
    }


def _flat(values: Any) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]
