"""Turns a call into a task: its key in the store, and its arguments packed for a worker."""

import pickle
import sys
from collections.abc import Callable
from typing import Any

from ..base.errors import InputError
from ..base.fingerprint import fingerprint, refuse
from ..definitions.folder import folder_parameter
from ..jobspec import arguments
from ..jobspec.functions import FunctionTask
from ..jobspec.loaded_job import LoadedJob, by_hand, prelude_for
from ..runtime.messages import TaskFunction
from ..tracking.code import CodeHash, is_interactive
from ..tracking.pickling import dumps, portable
from ..tracking.portable import Portable
from .task import Shared, Task


class Calls:
    """Makes the keys and the packed arguments of one job's tasks."""

    def __init__(self, loaded: LoadedJob, python: str) -> None:
        """Take the job, and the tag of the Python that runs its tasks ("" for the driver's)."""
        self.python = python
        set_up = (
            loaded.code.get(name) for name in (prelude_for(loaded.module), by_hand(loaded.module))
        )
        job = loaded.job.family or (loaded.job.name, loaded.importable)
        self._salt = job, [code and code.digest for code in set_up], loaded.declared_as, python
        self._functions: dict[int, tuple[TaskFunction, Any]] = {}
        self._prefixes: dict[TaskFunction, str] = {}
        self._classes: dict[type, str] = {}
        self._has_typed_classes = False

    def task_function(self, function: Callable[..., Any]) -> TaskFunction:
        """Return a function in the form that travels to workers, and work out its key prefix.

        Raise InputError if workers could not find it.
        """
        if id(function) not in self._functions:
            target = _sendable(function)
            code = target.code
            named = (
                code.outline or code.digest
                if isinstance(code, Portable)
                else (target.module, target.name)
            )
            self._prefixes[target] = fingerprint((self._salt, named))
            self._functions[id(function)] = target, function
        return self._functions[id(function)][0]

    def prefix_of(self, target: TaskFunction) -> str:
        """Return the part of a task's key that stands for its function."""
        return self._prefixes[target]

    def key(self, target: TaskFunction, args: tuple[Any, ...]) -> bytes:
        """Return a task's name in the store."""
        return self.key_with(self._prefixes[target], args)

    def key_with(self, prefix: str, args: tuple[Any, ...]) -> bytes:
        """Return the name of a task with these arguments, for one version of its function."""
        return bytes.fromhex(fingerprint((prefix, *args), self._stand_in))

    def pack(self, task: Task) -> None:
        """Pickle a task's arguments into `task.packed`, leaving gaps where shared values go."""
        args: Any = task.args
        if gaps := [place for place, arg in enumerate(args) if type(arg) is Shared]:
            task.shared = tuple(args[place] for place in gaps)
            args = [None if type(arg) is Shared else arg for arg in args]
        may_be_typed = self._has_typed_classes or (not task.key and task.function.code is not None)
        if self.python:
            task.packed = arguments.dumps((args, gaps))
        else:
            task.packed = dumps((args, gaps)) if may_be_typed else pickle.dumps((args, gaps), 5)

    def _stand_in(self, value: Any) -> str:
        """Return a hash to stand in a key for a class or an OmegaConf value, and refuse others.

        A class that has no file is hashed by its code.
        """
        if type(value).__module__.startswith("omegaconf."):
            return CodeHash(into_files=False).of(value)
        if not isinstance(value, type):
            refuse(value)
        if value not in self._classes:
            self._has_typed_classes |= is_interactive(value)
            self._classes[value] = CodeHash(into_files=False).of(value)
        return self._classes[value]


def _sendable(function: Any) -> TaskFunction:
    if isinstance(function, FunctionTask):
        return TaskFunction("", function.name, function.code, function.folder, is_wrapped=True)
    folder = folder_parameter(function)
    home, name = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    if is_interactive(function) and "<" not in function.__qualname__:
        return TaskFunction(home, name, portable(function, name), folder)
    if getattr(sys.modules.get(home), name, None) is not function:
        raise InputError(f"workers cannot find {function!r}. Define it at the top of a module.")
    return TaskFunction(home, name, None, folder)
