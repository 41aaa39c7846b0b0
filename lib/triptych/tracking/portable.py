"""A value that no file holds, packed so that it can be hashed, sent and kept.

That is a function typed in a notebook or a script, an object given to `sweep`, or a module's member
that was set by hand.
"""

import io
import pickle
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from . import recording

whole_classes: "weakref.WeakSet[type]" = weakref.WeakSet()
"""Typed classes that this process has, complete with their methods."""
after_loading: list[Callable[[], None]] = []


@dataclass(frozen=True)
class Portable:
    """A value as it stood. What comes from a file is sent by name, and so is read afresh."""

    digest: str
    data: bytes
    modules: tuple[str, ...]
    imports: tuple[str, ...] = ()
    """What its functions may import when they run."""
    names: tuple[str, ...] | None = None
    """Those that its functions use. None if they may reach any part of its modules."""
    strings: tuple[str, ...] = ()
    """Its constants, which may name files or variables."""
    is_a_repeat: bool = False
    """Whether all its text is elsewhere in the request, so that no secret need be sought in it."""

    def load(self) -> Any:
        value = _SetUnpickler(self.data).load()
        if recorder := recording.current:
            roots = recorder.roots
            (roots.whole if self.names is None else roots.modules).update(
                self.modules, self.imports
            )
            roots.names.update(self.names or ())
            roots.strings.update(self.strings)
        for action in after_loading:
            action()
        return value


def named(module: str, name: str) -> Any:
    """How a pickle refers to something that a module's file makes."""
    recording.note_name(name)
    return reduce(getattr, name.split("."), recording.import_module(module))


def fill_class(usual: Any, kind: type, state: Any) -> None:
    """cloudpickle gives back a class that the process has already, and would put copies in place
    of its methods. Those would go on seeing the globals as they were."""
    if kind not in whole_classes:
        usual(kind, state)
        whole_classes.add(kind)


def set_members(members: dict[tuple[str, str], Any]) -> None:
    """Sets by hand, in this process, what the user had set by hand in theirs."""
    for (module, name), value in members.items():
        owner, _, own = name.rpartition(".")
        setattr(named(module, owner) if owner else recording.import_module(module), own, value)


class _SetUnpickler(pickle.Unpickler):
    """The order of a set depends on the order in which it was filled, which a pickle would carry
    over from the driver. So sets of text travel apart, sorted."""

    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        self._sets: dict[int, Any] = {}

    def persistent_load(self, packed: Any) -> Any:
        number, is_frozen, items = packed
        return self._sets.setdefault(number, frozenset(items) if is_frozen else set(items))
