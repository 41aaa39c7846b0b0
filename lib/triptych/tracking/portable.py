"""A value that no file holds, packed so that it can be hashed, sent and kept.

That is a function typed in a notebook or a script, an object given to `sweep`, or a module's member
that was set by hand.
"""

import io
import pickle
import weakref
from dataclasses import dataclass
from functools import reduce
from typing import Any

from ..runtime.facts import recording
from ..runtime.facts.calls import Place
from ..runtime.facts.outline import ANY_NAME

whole_classes: "weakref.WeakSet[type]" = weakref.WeakSet()
"""Typed classes that this process has, complete with their methods."""


@dataclass(frozen=True)
class Portable:
    """A value as it stood. What comes from a file is sent by name, and so is read afresh."""

    digest: str
    data: bytes
    modules: tuple[str, ...]
    imports: tuple[str, ...] = ()
    """What its functions may import when they run."""
    names: tuple[str, ...] | None = None
    """The names that its functions use. None if they may reach any part of its modules."""
    strings: tuple[str, ...] = ()
    """Its constants, which may name files or variables."""
    is_a_repeat: bool = False
    """Whether all its text is elsewhere in the request, so that no secret need be sought in it."""
    outline: str = ""
    """Its hash with each of the functions in `bodies` known only by its name."""
    bodies: tuple[tuple[str, str, Place], ...] = ()
    """The name, the hash and the place of each typed function that counts only if it runs."""

    def load(self) -> Any:
        """Unpickle the value, and tell the task's recorder, if there is one, what it may use."""
        if recorder := recording.current:
            recorder.typed |= {place: name for name, _, place in self.bodies}
            recorder.modules.update(self.modules, self.imports)
            recorder.names.update([ANY_NAME] if self.names is None else self.names)
            recorder.strings.update(self.strings)
        return _SetUnpickler(self.data).load()


def named(module: str, name: str) -> Any:
    """Import a module and return its member, by a name that may have dots.

    This is how a pickle refers to something that a module's file makes.
    """
    return reduce(getattr, name.split("."), recording.import_module(module))


def fill_class(usual: Any, kind: type, state: Any) -> None:
    """Give an unpickled class its members, unless this process has it whole already.

    cloudpickle gives back a class that the process has already, and would put copies in place of
    its methods. Those would go on seeing the globals as they were.
    """
    if kind not in whole_classes:
        usual(kind, state)
        whole_classes.add(kind)


def call(code: Portable) -> None:
    """Load a function and call it."""
    code.load()()


def set_members(code: Portable) -> None:
    """Set by hand, in this process, what the user had set by hand in theirs."""
    for (module, name), value in code.load().items():
        owner, _, own = name.rpartition(".")
        setattr(named(module, owner) if owner else recording.import_module(module), own, value)


class _SetUnpickler(pickle.Unpickler):
    """An unpickler that rebuilds sets from their sorted items.

    The order of a set depends on the order in which it was filled, which a pickle would carry over
    from the driver. So sets of text travel apart, sorted.
    """

    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        self._sets: dict[int, Any] = {}

    def persistent_load(self, packed: Any) -> Any:
        number, is_frozen, items = packed
        return self._sets.setdefault(number, frozenset(items) if is_frozen else set(items))
