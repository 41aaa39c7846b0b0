"""Keeps the state of one command or call, and afterwards leaves the process as it was found."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..base.errors import InputError
from ..runtime import seeding
from ..runtime.facts import libraries, module_origins, sources
from ..runtime.facts.recording import hooks
from ..worker import prelude
from .plugins import plugins


@dataclass
class Session:
    """The state of one command or call: how it found the process, and what it has loaded."""

    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    """The environment as it was before any job was loaded. Tasks start from this."""
    path: list[str] = field(default_factory=lambda: list(sys.path))
    modules: frozenset[str] = field(default_factory=lambda: frozenset(sys.modules))
    """The modules that the calling program had imported."""
    jobs: dict[str, Any] = field(default_factory=dict)
    """The jobs that have been loaded, by their targets."""
    pythons: dict[Any, Any] = field(default_factory=dict)
    """The other Pythons that have been started."""
    at_the_end: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    is_a_command: bool = False
    """Whether the command line began it. A call from Python has its environment already."""


_open: list[Session] = []


def current() -> Session:
    """Return the open session. It is an IndexError to call this outside one."""
    return _open[-1]


@contextlib.contextmanager
def session() -> Iterator[Session]:
    """Open a session for a block, or yield the one that is open already.

    When a new one ends, the user's modules that it imported are unloaded, and `sys.path` and the
    environment are restored.
    """
    if _open:
        yield _open[-1]
        return
    if prelude.is_replaying:
        raise InputError("a module starts a run as it is imported. Put that behind a guard.")
    _notice_changes_on_disk()
    _open.append(own := Session())
    try:
        with own.at_the_end, hooks(), seeding.preserved():
            yield own
    finally:
        _open.pop()
        _unload_the_users_modules(own)
        sys.path[:] = own.path
        set_environment(own.environment)


def set_environment(values: dict[str, str]) -> None:
    """Make `os.environ` hold exactly these variables."""
    for name in os.environ.keys() - values.keys():
        del os.environ[name]
    os.environ.update({name: v for name, v in values.items() if os.environ.get(name) != v})


def _notice_changes_on_disk() -> None:
    module_origins.forget_installs()
    plugins.cache_clear()
    libraries.forget_versions()
    importlib.invalidate_caches()
    shipped = [
        each
        for each in sources.loaded.values()
        if each.is_triptychs and module_origins.is_source(each.file)
    ]
    if any(source.has_changed() for source in shipped):
        sources.unload([name for name in sys.modules if name.startswith("triptych.jobs.")])
        for source in shipped:
            sources.forget(source.module)


def _unload_the_users_modules(ended: Session) -> None:
    """Unload the user's modules that a session imported, except those of native packages.

    The next call then imports them afresh, and sees any change to their files or to the files that
    they read.
    """
    native = sources.native_packages(sys.modules.keys() - ended.modules)
    own = [name for name, source in sources.loaded.items() if not source.is_triptychs]
    sources.unload(n for n in own if n in sources.imported and n.partition(".")[0] not in native)
    for name in own:
        sources.forget(name)
    sources.imported.difference_update(own)
