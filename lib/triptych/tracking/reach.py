"""Which parts of which modules a job can run, found by following names.

It errs wide. A function counts if counted code has its name anywhere, even in a string. A module
counts whole if it is passed around as a value, imported by a computed name, or opened by
`globals()` or `eval`.
"""

import sys
from dataclasses import dataclass, field

from . import libraries, sources
from .facts import INSTALLED, Fact, LibraryFact, ModuleFact
from .outline import TOP, WHOLE, Part
from .places import file_of, find_module, is_tracked
from .states import ABSENT

_ONLY_WATCHES = "triptych.tracking"
"""No value comes from it, so an edit there recomputes nothing."""


@dataclass
class Roots:
    """Where the search starts. These sets only grow."""

    modules: set[str] = field(default_factory=set)
    whole: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    """The constants of code that has no file."""
    sought: set[str] = field(default_factory=set)
    """Modules that the job looked for, whether or not it found them."""

    def __len__(self) -> int:
        return sum(map(len, vars(self).values()))


class Reach:
    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        self._counted: dict[str, set[str]] = {}
        """By module, the names of its parts that count."""
        self._whole = set(roots.whole)
        self._names = {False: set(roots.names), True: set(roots.names)}
        """Those that count for the user's modules, and for Triptych's."""
        self._asked: set[str] = set()
        self._aliases: dict[str, dict[str, set[str]]] = {}
        self.imported: set[str] = set()
        """The libraries' and Python's modules that the job's code imports."""
        self.strings = set(roots.strings)
        """The constants of the user's own code."""
        for name in roots.modules | roots.whole:
            self._enter(name, is_by_the_user=True)
        while self._widen():
            pass

    @property
    def names(self) -> set[str]:
        """Those that the user's own code uses."""
        return self._names[False]

    @property
    def modules(self) -> list[str]:
        return list(self._counted)

    def facts(self) -> list[Fact]:
        facts: list[Fact] = [self._module_fact(name) for name in self._counted]
        for name in self._roots.sought - self._counted.keys() - sys.modules.keys():
            spec = find_module(name)
            if not (spec and spec.origin and is_tracked(spec.origin)):
                facts.append(ModuleFact(name, INSTALLED if spec else ABSENT))
        files = filter(None, (file_of(sys.modules.get(name)) for name in self.imported))
        names = {name for file in files for name in libraries.behind(file)}
        return facts + [LibraryFact.of(name) for name in names]

    def _module_fact(self, name: str) -> ModuleFact:
        source, counted = sources.loaded[name], self._counted[name]
        outline, digests = source.outline, {}
        if outline.parts:
            asked = (each.rpartition(".") for each in self._asked)
            own = (member for module, _, member in asked if module == name and member != WHOLE)
            digests = outline.digests([*counted, *[WHOLE] * (name in self._whole)], own)
        return ModuleFact(name, outline.sha256, source.file, tuple(sorted(digests.items())))

    def _enter(self, dotted: str, is_by_the_user: bool) -> None:
        """A module, and the packages above it."""
        while dotted:
            if dotted in self._counted or dotted.startswith(_ONLY_WATCHES):
                pass
            elif sources.source_of(dotted):
                self._counted[dotted] = set()
            elif is_by_the_user:
                self.imported.add(dotted)
            dotted = dotted.rpartition(".")[0]

    def _widen(self) -> bool:
        before = len(self._counted), len(self._whole)
        has_grown = False
        for module, counted in list(self._counted.items()):
            parts = sources.loaded[module].outline.parts
            names = self._names[module.startswith("triptych")]
            for name in [name for name in parts if name not in counted]:
                if name == TOP or name in names or module in self._whole:
                    counted.add(name)
                    self._take(module, parts[name])
                    has_grown = True
        return has_grown or before != (len(self._counted), len(self._whole))

    def _take(self, module: str, part: Part) -> None:
        is_ours = module.startswith("triptych")
        is_machinery = is_ours and not module.startswith("triptych.jobs")
        aliases = self._aliases.setdefault(module, {})
        for alias, dotted in part.imports:
            aliases.setdefault(alias, set()).add(dotted)
            self._enter(dotted, not is_machinery)
            self._asked.add(dotted)
            if alias == WHOLE:
                self._open(dotted.rpartition(".")[0])
        names = set(part.names)
        for alias in part.names & aliases.keys():
            names.update(dotted.rpartition(".")[2] for dotted in aliases[alias])
        # Another module can ask for a name that this one has imported under an alias.
        names.update(
            dotted.rpartition(".")[2]
            for alias, dotted in part.imports
            if not dotted.endswith(alias)
        )
        self._names[True] |= names
        if not is_ours:
            self._names[False] |= names
            self.strings |= part.strings
        for value in part.values:
            first, dot, rest = value.partition(".")
            for dotted in aliases.get(first, ()):
                self._use(f"{dotted}{dot}{rest}", is_machinery)
        if part.opens_its_module and not is_machinery:
            for dotted in (module, *(each for own in aliases.values() for each in own)):
                self._open(dotted)
        if part.opens_any_module and not is_machinery:
            self._whole.update(name for name in sources.loaded if not name.startswith("triptych"))

    def _use(self, dotted: str, is_machinery: bool) -> None:
        """`helper.f` asks for a member. `helper` alone, or `helper.__dict__`, opens the module."""
        first, *rest = dotted.split(".")
        value = sys.modules.get(first)
        while value is not None and rest:
            member = rest.pop(0)
            inner = getattr(value, "__dict__", {}).get(member)
            if member in ("__dict__", "__getattribute__"):
                break
            if not isinstance(inner, type(sys)):
                self._asked.add(f"{value.__name__}.{member}")
                return
            value = inner
        if value is not None and not is_machinery:
            self._open(value.__name__)

    def _open(self, package: str) -> None:
        self._whole.update(name for name in sources.loaded if f"{name}.".startswith(f"{package}."))
