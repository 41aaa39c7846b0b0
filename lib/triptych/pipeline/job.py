"""What a job is, and how its module is found."""

import dataclasses
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ..base.errors import InputError
from ..base.manifest import ACCOUNTS, SHIPPED_JOBS
from ..base.sources import PACKAGE, hash_files, hash_subject

if TYPE_CHECKING:
    from .plan import Run

_NAME = re.compile(r"[a-z][a-z0-9_]*")
_user_modules: dict[str, tuple[Path, str]] = {}


@dataclass(frozen=True)
class Job:
    """A config dataclass, the tables that it fills, and the plan that fills them."""

    name: str
    config: type
    tables: Mapping[str, pa.Schema]
    plan: Callable[[Any, "Run"], Coroutine[Any, Any, None]]

    def __post_init__(self) -> None:
        if not dataclasses.is_dataclass(self.config):
            raise InputError(f"the config of job {self.name} must be a @dataclass.")
        if not inspect.iscoroutinefunction(self.plan):
            raise InputError(f"the plan of job {self.name} must be an `async def`.")
        for name in (self.name, *self.tables):
            if not _NAME.fullmatch(name) or name in ACCOUNTS:
                raise InputError(
                    f"{name!r} cannot name a job or a table. "
                    "Use small letters, digits and _, and neither `points` nor `tasks`."
                )
        for name, schema in self.tables.items():
            if not isinstance(schema, pa.Schema) or {"point", "run"} & set(schema.names):
                raise InputError(
                    f"table {name} must be a pyarrow.schema(...) without `point` or `run`, "
                    "which Triptych adds."
                )


@dataclass(frozen=True)
class LoadedJob:
    job: Job
    module: str
    source: str
    """A hash of all the code that the job's results depend on."""


def load_job(module: str, config_dir: Path | None) -> LoadedJob:
    if module.startswith(SHIPPED_JOBS):
        loaded = _import(module)
        file = Path(loaded.__file__)
        own = hash_files([file, *sorted(file.parent.glob(f"{loaded.SUBJECT}*.py"))])
        return LoadedJob(loaded.JOB, module, own + hash_subject(loaded.SUBJECT))
    source = hash_files(user_sources(config_dir)) if config_dir else ""
    if config_dir:
        _make_importable(module.partition(".")[0], config_dir, source)
    loaded = _import(module)
    if not isinstance(getattr(loaded, "JOB", None), Job):
        raise InputError(f"{loaded.__file__} defines no job. Add JOB = triptych.Job(...) to it.")
    own = hash_files([Path(loaded.__file__), *sorted(PACKAGE.glob("base/*.py"))])
    return LoadedJob(loaded.JOB, module, source + own)


def user_sources(folder: Path) -> Iterator[Path]:
    """The Python files that can be imported from a config folder."""
    yield from sorted(path for path in folder.glob("*.py") if path.is_file())
    for inner in sorted(folder.iterdir()):
        if inner.name.isidentifier() and inner.is_dir() and any(inner.glob("*.py")):
            yield from user_sources(inner)


def _make_importable(top_module: str, folder: Path, source: str) -> None:
    """Put the folder first on the path, and forget modules read before it was edited."""
    if str(folder) in sys.path:
        sys.path.remove(str(folder))
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    previous = _user_modules.get(top_module)
    if previous and previous != (folder, source):
        stale = {str(path) for path in user_sources(previous[0])} if previous[0].exists() else set()
        for name, module in list(sys.modules.items()):
            is_stale = getattr(module, "__dict__", {}).get("__file__") in stale
            if name == top_module or (is_stale and name != "__main__"):
                del sys.modules[name]
    elif not previous and top_module in sys.modules:
        own = PathFinder.find_spec(top_module, [str(folder)])
        if own and own.origin != getattr(sys.modules[top_module], "__file__", None):
            raise InputError(f"{own.origin} has the name of another Python module. Rename it.")
        return
    _user_modules[top_module] = (folder, source)


def _import(module: str) -> Any:
    # Bytecode is checked by a file's time in whole seconds, which misses a quick edit.
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(module)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise InputError(
                f"_target_: {module} names no Python module. "
                f"Put {module.replace('.', '/')}.py in the --config-dir folder."
            ) from None
        raise InputError(f"cannot load the job in {module}: {describe(error)}") from None
    finally:
        sys.dont_write_bytecode = was_off


def describe(error: BaseException) -> str:
    """An exception in one line, with the innermost place outside libraries that it passed."""
    if isinstance(error, InputError):
        return str(error)
    text = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", str(PACKAGE / "pipeline"), sys.base_prefix))
        and "site-packages" not in frame.filename
    ]
    if not frames or isinstance(error, SyntaxError):
        return text
    return f"{text} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
