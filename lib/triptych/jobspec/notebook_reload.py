"""Source modules that the calling program, such as a notebook, had imported before the call.

One may differ from what its file makes: the file was edited since, or a member was set by hand, as
in `model.RATE = 2`. To tell, a task process imports the file and hashes what it makes. An edited
module is then loaded again in place, and what was set by hand is sent along with the tasks.
"""

import contextlib
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from ..base.errors import InputError
from ..base.text import say
from ..runtime.facts import sources
from ..runtime.facts.checking import Checker
from ..runtime.facts.kinds import Fact, FileFact, FolderFact, NearbyFact
from ..runtime.messages import JobSpec
from ..store.packing import unpack
from ..tracking.code import is_interactive_module
from ..tracking.module_members import definitions, member_hashes, members_of, survey
from ..tracking.pickling import dumps
from ..worker.client import interpreter_here
from ..worker.slot import call_once
from .session import current

Members = dict[tuple[str, str], Any]


class _Survey(NamedTuple):
    hashes: dict[str, tuple[dict[str, str], dict[str, str]]]
    facts: set[Fact]


_surveys: dict[tuple[str, ...], _Survey] = {}
_checked_at: WeakKeyDictionary[ModuleType, float] = WeakKeyDictionary()
_functions_given_out: WeakKeyDictionary[ModuleType, WeakSet[FunctionType]] = WeakKeyDictionary()


def refresh(roots: Iterable[str]) -> None:
    """Reload those of these modules, and of what they import, that are out of date."""
    started, again = time.time(), set[str]()
    names = _live_modules(roots)
    if not names or (fresh := _survey(names)) is None:
        return
    read = (FileFact, FolderFact, NearbyFact)
    data = [fact.path for fact in fresh.facts if isinstance(fact, read)]
    for name in names:
        live, (members, written) = sys.modules[name], fresh.hashes[name]
        below = _live_modules([name])
        files = [*data, *(sources.loaded[each].file for each in below)]
        was_edited = max(map(_changed_at, files)) > _imported_at(live)
        held = definitions(live)
        has_other_code = any(held.get(member, code) != code for member, code in written.items())
        is_reset = was_edited and member_hashes(live) != members
        if is_reset or has_other_code or again.intersection(below) or _lacks(live, members):
            if is_reset:
                file = Path(str(live.__file__)).name
                say(f"{file} changed on disk, so it is loaded again, and its values reset.")
            _run_again(live)
            again.add(name)
        _checked_at[live] = started


def set_by_hand(roots: Iterable[str]) -> Members:
    """Return the members of these modules and their imports that their files do not make."""
    names = _live_modules(roots)
    if not names or (fresh := _survey(names)) is None:
        return {}
    found = {}
    for name in names:
        members = members_of(sys.modules[name])
        for member, digest in member_hashes(sys.modules[name]).items():
            if fresh.hashes[name][0].get(member) != digest:
                with contextlib.suppress(Exception):  # an open file, say, which holds no setting
                    dumps(members[member])
                    found[name, member] = members[member]
    return dict(sorted(found.items()))


def forget_cached_calls(modules: Iterable[str]) -> None:
    """Clear the caches of the functions in those of these modules that the caller had imported.

    A plan runs in this process, where a cache may hold a file that has changed since.
    """
    for name in current().modules.intersection(modules):
        for value in list(vars(sys.modules[name]).values()) if name in sys.modules else ():
            if hasattr(type(value), "cache_clear") and value.__module__ == name:
                value.cache_clear()


def _live_modules(roots: Iterable[str]) -> tuple[str, ...]:
    """Return the user's modules, among these and their imports, that the caller had imported.

    Each comes after those that it imports, which is the order of `sys.modules`.
    """
    own = (each.module for each in sources.with_their_imports(roots)[0] if not each.is_triptychs)
    wanted = {
        name for name in current().modules.intersection(own) if not is_interactive_module(name)
    }
    return tuple(name for name in list(sys.modules) if name in wanted)


def _survey(names: tuple[str, ...]) -> _Survey | None:
    """Return the hashes of what some modules' files make, from a fresh import in a task process.

    Return None if they cannot be imported afresh. Their tasks will then fail, and say why.
    """
    known = _surveys.get(names)
    if known is None or Checker(environment=current().environment).changes(known.facts):
        _surveys.pop(names, None)
        here = interpreter_here(current().environment, current().path)
        result, facts = call_once(survey, list(names), here, JobSpec("survey"))
        if not result.error:
            _surveys[names] = _Survey(unpack(result.payload), facts)
    return _surveys.get(names)


def _lacks(live: ModuleType, members: dict[str, str]) -> bool:
    return not members.keys() <= members_of(live).keys()


def _imported_at(live: ModuleType) -> float:
    """Return when a module was last checked, or else the earliest time it can have been imported.

    That is after Python started, and after it saved the module's bytecode.
    """
    import psutil

    bytecode = getattr(live, "__cached__", None) or ""
    return _checked_at.get(live) or max(psutil.Process().create_time(), _changed_at(bytecode))


def _changed_at(path: str) -> float:
    try:
        return os.stat(path).st_ctime
    except OSError:
        return 0


def _run_again(live: ModuleType) -> None:
    if not str(live.__file__).endswith(".py"):
        raise InputError(f"{live.__file__} changed after it was imported. Restart Python.")
    before, code = dict(vars(live)), sources.loaded[live.__name__].code
    for member, value in before.items():
        is_part = isinstance(value, ModuleType) and value.__name__ == f"{live.__name__}.{member}"
        if member in ("__getattr__", "__all__") or not (member.startswith("__") or is_part):
            del vars(live)[member]
    exec(code, vars(live))
    _update_functions(before, live)


def _update_functions(before: dict[str, Any], live: ModuleType) -> None:
    """Give a reloaded module's old functions the code and defaults of the new ones.

    A notebook may hold the old ones, from `from helper import function`.
    """
    held = _functions_given_out.setdefault(live, WeakSet())
    held.update(
        value
        for value in before.values()
        if type(value) is FunctionType and value.__globals__ is vars(live)
    )
    for old in held:
        new = vars(live).get(old.__qualname__)
        if type(new) is FunctionType and not (old.__closure__ or new.__closure__):
            old.__code__, old.__defaults__ = new.__code__, new.__defaults__
            old.__kwdefaults__ = new.__kwdefaults__
