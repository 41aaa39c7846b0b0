"""Settings that belong to the whole process, such as NumPy's error handling. They are put back
after each task, since importing the job again would not reset them."""

import contextlib
import copy
import os
import sys
from collections.abc import Callable, Iterable
from operator import is_, itemgetter
from types import ModuleType
from typing import Any, NamedTuple

from .snapshot import is_the_jobs


class Setting(NamedTuple):
    """Each function takes the library's module first. The values must compare with `==`."""

    get: Callable[[Any], Any]
    put: Callable[[Any, Any], object]
    keep: Callable[[Any], Any] = copy.copy
    """Copies a value, if the library goes on changing it in place."""


def _pair(getter: str, setter: str) -> Setting:
    return Setting(lambda m: getattr(m, getter)(), lambda m, value: getattr(m, setter)(value))


def _keywords(getter: str, setter: str) -> Setting:
    return Setting(lambda m: getattr(m, getter)(), lambda m, value: getattr(m, setter)(**value))


def _umask(module: Any) -> int:
    module.umask(mask := module.umask(0o022))
    return int(mask)


def _put_decimals(module: Any, value: tuple[Any, ...]) -> None:
    context = module.getcontext()
    context.prec, context.rounding, context.Emin, context.Emax, context.traps = value


def _decimals(module: Any) -> tuple[Any, ...]:
    context = module.getcontext()
    return context.prec, context.rounding, context.Emin, context.Emax, dict(context.traps)


def _put_logging(module: Any, value: tuple[Any, ...]) -> None:
    module.root.setLevel(value[0])
    module.disable(value[1])
    module.root.handlers[:] = value[2:]


SETTINGS: dict[str, list[Setting]] = {
    "sys": [_pair("getrecursionlimit", "setrecursionlimit")],
    "os": [Setting(_umask, lambda m, mask: m.umask(mask))],
    "locale": [Setting(lambda m: m.setlocale(m.LC_ALL), lambda m, v: m.setlocale(m.LC_ALL, v))],
    "logging": [
        Setting(lambda m: (m.root.level, m.root.manager.disable, *m.root.handlers), _put_logging)
    ],
    "decimal": [Setting(_decimals, _put_decimals)],
    "mpmath": [Setting(lambda m: m.mp.prec, lambda m, bits: setattr(m.mp, "prec", bits))],
    "numpy": [_keywords("geterr", "seterr"), _keywords("get_printoptions", "set_printoptions")],
    "pandas._config.config": [
        Setting(
            lambda m: m._global_config,
            lambda m, value: m._global_config.update(copy.deepcopy(value)),
            copy.deepcopy,
        )
    ],
    "sklearn": [_keywords("get_config", "set_config")],
    "matplotlib": [
        Setting(
            lambda m: {k: v for k, v in dict.items(m.rcParams) if k != "backend"},
            lambda m, value: dict.update(m.rcParams, value),
        )
    ],
    "matplotlib.pyplot": [
        Setting(
            lambda m: m.get_fignums(),
            lambda m, kept: [m.close(each) for each in m.get_fignums() if each not in kept],
        )
    ],
    "torch": [
        _pair("get_default_dtype", "set_default_dtype"),
        _pair("is_grad_enabled", "set_grad_enabled"),
        _pair("get_num_threads", "set_num_threads"),
        _pair("are_deterministic_algorithms_enabled", "use_deterministic_algorithms"),
        _pair("get_float32_matmul_precision", "set_float32_matmul_precision"),
    ],
}
"""By module. To cover a further library, add its row."""


class Settings:
    """The settings of the libraries that are loaded, as they stood at one moment."""

    def __init__(self) -> None:
        self._saved: dict[str, list[tuple[Any, Setting, Any]]] = {}
        self.add_new()

    def add_new(self) -> None:
        """Takes in the libraries that have been imported since."""
        for name in [name for name in SETTINGS if name in sys.modules and name not in self._saved]:
            module, self._saved[name] = sys.modules[name], []
            for setting in SETTINGS[name]:
                with contextlib.suppress(AttributeError):  # another version of the library
                    self._saved[name].append((module, setting, setting.keep(setting.get(module))))

    def differ(self) -> bool:
        return any(each.get(m) != value for own in self._saved.values() for m, each, value in own)

    def restore(self) -> None:
        for own in self._saved.values():
            for module, setting, value in own:
                if setting.get(module) != value:
                    setting.put(module, value)


class LibraryMembers:
    """The members of libraries that the job's code names, and so could replace, as in
    `math.pi = 3`."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._saved: dict[str, tuple[dict[str, Any], dict[str, Any], Any, list[Any]]] = {}
        self._sizes: dict[str, int] = {}

    def add(self, modules: Iterable[str], names: set[str]) -> None:
        self._names |= names
        waiting = [sys.modules[name] for name in modules if name in sys.modules]
        seen = set[str]()
        while waiting:
            name, own = waiting[-1].__name__, vars(waiting.pop())
            if name not in seen and name not in ("sys", "__main__") and "triptych" not in name:
                seen.add(name)
                saved = {k: own[k] for k in self._names & own.keys()} | {"__name__": name}
                saved |= self._saved[name][1] if name in self._saved else {}
                self._saved[name] = own, saved, itemgetter(*saved, "__name__"), [*saved.values()]
                self._sizes.setdefault(name, len(own))
                inner = (value for value in saved.values() if isinstance(value, ModuleType))
                waiting += [each for each in inner if not is_the_jobs(each)]

    def restore(self) -> None:
        for name, (own, saved, get, values) in self._saved.items():
            try:
                is_same = all(map(is_, get(own), values))
            except KeyError:
                is_same = False
            if not is_same:
                own.update(saved)
            if len(own) != self._sizes[name]:
                self._drop_added(own, saved)
                self._sizes[name] = len(own)

    def _drop_added(self, own: dict[str, Any], saved: dict[str, Any]) -> None:
        """What a library adds on first use, such as a submodule, is not the task's doing."""
        new = [name for name in self._names & own.keys() if name not in saved]
        for name in (name for name in new if not _is_a_librarys(own[name])):
            del own[name]


def _is_a_librarys(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return True
    home = sys.modules.get(getattr(value, "__module__", None) or "__main__")
    return home is not None and home.__name__ != "__main__" and not is_the_jobs(home)


class Surroundings(NamedTuple):
    """What a process is started with, and a task can change."""

    folder: str
    environment: dict[bytes, bytes]
    path: list[str]
    arguments: list[str]

    @classmethod
    def now(cls) -> "Surroundings":
        return cls(os.getcwd(), dict(vars(os.environ)["_data"]), [*sys.path], [*sys.argv])

    def change(self) -> str | None:
        try:
            if os.getcwd() != self.folder:
                return "the working folder"
        except OSError:
            return "the working folder"
        if vars(os.environ)["_data"] != self.environment:
            return "the environment"
        return "sys.path" if sys.path != self.path else None

    def with_changes_since(self, before: "Surroundings") -> "Surroundings":
        now = vars(os.environ)["_data"]
        set_since = {name: v for name, v in now.items() if before.environment.get(name) != v}
        added = [folder for folder in sys.path if folder not in (*before.path, *self.path)]
        return self._replace(environment=self.environment | set_since, path=self.path + added)

    def restore(self) -> None:
        os.chdir(self.folder)
        for name in os.environb.keys() - self.environment.keys():
            del os.environb[name]
        os.environb.update(self.environment)
        sys.path, sys.argv = [*self.path], [*self.arguments]
