"""Gathers the facts behind each result, in the task process.

Code, libraries and whatever the job read as it loaded count for every task. What a task reads
counts for that task alone, unless something in the process may have remembered it.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..rows import plain
from ..tracking import libraries, nearby, sources
from ..tracking.facts import (
    Fact,
    FileFact,
    LibraryFact,
    NearbyFact,
    PathFact,
    ProbeFact,
    ServerFact,
    UnknownFact,
    VariableFact,
    is_incidental,
)
from ..tracking.files import CHANGED_AS_READ, Access, Activity, FileLog
from ..tracking.journal import Journal
from ..tracking.places import SITE, file_of, is_tracked, libraries_of
from ..tracking.reach import Reach
from ..tracking.recording import Recorder
from ..tracking.states import Stamp, stamp_of
from ..tracking.traces import Link
from ..tracking.unwatched import unwatched
from .channel import HAS_NEWS, UNWATCHED, Channel
from .messages import RunContext
from .turns import Turns

_FORGETFUL = frozenset(
    (
        *("triptych", "numpy", "scipy", "pandas", "pyarrow", "polars", "numba", "h5py", "sklearn"),
        *("torch", "PIL", "yaml", "omegaconf", "networkx", "openpyxl"),
    )
)
"""Libraries that keep nothing of a file between calls. Any other may have a cache of its own."""
_SET_FOR_TASKS = ("PYTHONHASHSEED", "_NUM_THREADS", "_MAX_THREADS", "CUDA_VISIBLE_DEVICES")
_LINKS_SENT_AGAIN = 64
"""In case the reply that first had them was lost."""


class Observer:
    def __init__(
        self, context: RunContext, homes: dict[str, str], watcher: Channel | None, flags: Any
    ) -> None:
        """With no `watcher` the kernel is not watching, and the facts err wide."""
        self._context, self._homes, self._watcher, self._flags = context, homes, watcher, flags
        self.environment = context.variables or dict(os.environ)
        self.recorder = Recorder(None if watcher else FileLog(homes))
        self._turns = self.recorder.files and Turns(context.token, self.recorder.files)
        self._lasting: set[Fact] = set()
        self.trace = ""
        """The name of the facts that count for every further task."""
        self._chain: dict[str, Link] = {}
        self._chain_sent = 0
        self._links: dict[str, Link] = {}
        self._code_seen = -1, -1
        self._files_seen = {file_of(module) for module in sys.modules.values()}
        self._reach = Reach(self.recorder.roots)
        self._may_remember = False
        self._kept_open: dict[FileFact, Stamp | None] = {}
        self._nearby = None if watcher else _Nearby(homes, context.attempt)
        self.written: set[str] = set()
        self._newly_written: set[str] = set()
        self.notes: list[str] = []
        self._journal: Journal | None = None
        self._inherited: list[Fact] = []
        self.recorder.on_variable = self._note_variable
        unwatched.tell = lambda is_inside: flags.__setitem__(UNWATCHED, is_inside)
        os.register_at_fork(after_in_child=lambda: setattr(unwatched, "tell", lambda _: None))
        self._add_lasting(map(LibraryFact.of, libraries.ALWAYS))

    def keep_journal(self, journal: Journal, heading: Any, inherited: list[Fact]) -> None:
        """Until the task ends. `inherited` are the facts of the checkpoint that it goes on from."""
        self._inherited, self._journal = inherited, journal
        wide = self._nearby.link(self.written, self._reach.strings).facts if self._nearby else ()
        journal.begin(heading, [*self._lasting, *inherited, *wide])
        self.ask_files("follow", journal.folder)

    def note_imports(self) -> None:
        """The running task has imported something, and may be killed before it ends."""
        if self._journal:
            before = set(self._lasting)
            self._note_code()
            for fact in self._lasting - before:
                self._journal.add(fact)

    def note_read(self, path: str) -> None:
        self.ask_files("note", Access.READ, path, False)
        self._flags[HAS_NEWS] = True

    def after_loading(self) -> None:
        """What the job wrote as it loaded is written again by every process, so it is no fact."""
        self._add_lasting(self._take(())[0])

    def after_task(self, args: Any, has_kept_something: bool) -> tuple[str, ...]:
        """The names of the traces that its result rests on."""
        recorder = self.recorder
        inherited, self._inherited = self._inherited, []
        if self._journal:
            self._journal = None
            self.ask_files("follow", None)
        is_quiet = self._watcher and not (self._flags[HAS_NEWS] or recorder.variables or inherited)
        if is_quiet and self._code_seen == (len(recorder.roots), len(sys.modules)):
            return (self.trace,)
        inputs, outputs = self._take(args)
        if has_kept_something or self._may_remember or recorder.has_loaded_a_library:
            self._add_lasting(inputs)
        own = [fact for fact in (*inputs, *inherited) if fact not in self._lasting] + outputs
        names = [self._add_link(Link.of(self.trace, own)) if own else self.trace]
        if self._nearby:
            names.append(self._add_link(self._nearby.link(self.written, self._reach.strings)))
        return tuple(names)

    def changed_meanwhile(self) -> tuple[str, ...]:
        """A further trace for a bundle's results, if a file changed with no call to see."""
        changed: list[Fact] = [
            FileFact(fact.name, CHANGED_AS_READ, fact.path, fact.anchors)
            for fact, stamp in self._kept_open.items()
            if (stamp_of(fact.path) or ())[:3] != (stamp or ())[:3]
        ]
        if self._nearby and (path := self._nearby.first_change(self.written)):
            changed.append(UnknownFact(f"{path} changed while it ran", "never"))
        return (self._add_link(Link.of("", changed)),) if changed else ()

    def take_written(self) -> set[str]:
        new, self._newly_written = self._newly_written, set()
        return new

    def take_links(self, known: tuple[str, ...]) -> dict[str, Link]:
        links, self._links, name = self._links, {}, self.trace
        for _ in range(len(self._chain) - self._chain_sent + _LINKS_SENT_AGAIN):
            if not name or name in known:
                break
            links[name] = self._chain[name]
            name = links[name].earlier
        self._chain_sent = len(self._chain)
        return links

    def _take(self, args: Any) -> tuple[list[Fact], list[Fact]]:
        recorder, attempt = self.recorder, self._context.attempt
        activity = self._activity()
        self._note_code()
        self._newly_written |= activity.written - self.written
        self.written |= activity.written
        self.notes += [
            f"Tasks take turns, since each writes {os.path.relpath(path)}. "
            "To run them side by side, write into a parameter of type triptych.Folder."
            for path in activity.waited_for
            if not os.path.isdir(path)
        ]
        # Python asks for the date of a module's file, which the module's own fact covers.
        code = {source.file for source in sources.loaded.values()} if activity.inputs else ()
        inputs: list[Fact] = [
            fact for fact in activity.inputs if type(fact) is not ProbeFact or fact.path not in code
        ]
        inputs += [ServerFact(name, attempt) for name in activity.servers | recorder.servers]
        inputs += [UnknownFact(reason, attempt) for reason in activity.unseen]
        inputs += self._variables(activity)
        self._add_lasting(fact for path in activity.installed for fact in self._installed(path))
        if self._nearby:
            texts = (text for text in _texts_in(args) if f"{text}/" != plain.own_folder)
            inputs += nearby.named_in(texts, self._homes, attempt)
            inputs = [
                f for f in inputs if type(f) is not NearbyFact or f.name not in activity.written
            ]
        recorder.variables, recorder.commands, recorder.servers = set(), set(), set()
        return inputs, [*activity.outputs]

    def ask_files(self, method: str, *args: Any) -> None:
        if self._watcher:
            self._watcher.ask(method, *args)
        else:
            getattr(self.recorder.files, method)(*args)

    def call_outside(self, function: Callable[..., Any], *args: Any) -> Any:
        """In the watcher, where the kernel need not report each of many files."""
        answer = (
            pickle.loads(self._watcher.ask(function, *args)) if self._watcher else function(*args)
        )
        if isinstance(answer, OSError):
            raise answer
        return answer

    def _note_variable(self, name: str) -> None:
        if self._journal and not name.endswith(_SET_FOR_TASKS):
            with unwatched:
                self._journal.add(VariableFact.of(name, self.environment, self._context.salt))

    def _activity(self) -> Activity:
        if self.recorder.files and self._turns:
            activity = self.recorder.files.take()
            self._turns.release()
            return activity
        has_news = self._watcher and self._flags[HAS_NEWS]
        if not (self._watcher and has_news):
            return Activity()
        activity: Activity = pickle.loads(self._watcher.ask("take"))
        return activity

    def _note_code(self) -> None:
        roots = self.recorder.roots
        if self._code_seen == (len(roots), len(sys.modules)):
            return
        tops = {file_of(module) for name, module in list(sys.modules.items()) if "." not in name}
        files = [file for file in tops - self._files_seen if file and not is_tracked(file)]
        self._files_seen |= tops
        facts: list[Fact] = [LibraryFact.of(n) for file in files for n in libraries.behind(file)]
        roots.whole.update(
            name for name in list(sys.modules) if name not in roots.modules and _is_native(name)
        )
        self._reach = Reach(roots)
        self._add_lasting([*facts, *self._reach.facts()])
        used = {name for name in self._reach.imported if "." not in name and name in sys.modules}
        self._may_remember = bool(used - _FORGETFUL - sys.stdlib_module_names)
        self._code_seen = len(roots), len(sys.modules)

    def _variables(self, activity: Activity) -> list[Fact]:
        recorder = self.recorder
        names = set(recorder.variables)
        if activity.has_children or recorder.commands:
            guessed = nearby.variables_named(recorder.commands, activity.read_by_children)
            guessed.update(text for text in self._reach.strings if text.isupper())
            names.update(n for n in guessed if n.isidentifier() and not is_incidental(n))
        return [
            VariableFact.of(name, self.environment, self._context.salt)
            for name in names
            if not name.endswith(_SET_FOR_TASKS)
        ]

    def _installed(self, path: str) -> list[Fact]:
        """A library of this Python is known by its version, and another's by its site's listing."""
        site = SITE.match(path)
        if site and os.path.realpath(site[1]) not in map(os.path.realpath, sys.path):
            return [NearbyFact.at(site[1], self._homes, False)]
        if owners := libraries_of(path):
            return [LibraryFact.of(name) for name in owners if name != "triptych"]
        is_pythons = (
            path.endswith((".pth", "-info", "__pycache__", ".py")) or "__editable__" in path
        )
        return [] if is_pythons else nearby.under([path], self._homes, self._context.attempt)

    def _add_lasting(self, facts: Iterable[Fact]) -> None:
        if new := set(facts) - self._lasting:
            self._lasting |= new
            link = Link.of(self.trace, new)
            self.trace = link.name()
            self._chain[self.trace] = link
            if read := [fact for fact in new if type(fact) is FileFact]:
                held = _open_files()
                kept = (fact for fact in read if os.path.realpath(fact.path) in held)
                self._kept_open |= {fact: stamp_of(fact.path) for fact in kept}

    def _add_link(self, link: Link) -> str:
        self._links[name := link.name()] = link
        return name


class _Nearby:
    """Where the kernel is not watching: every file that the job could have read unseen."""

    def __init__(self, homes: dict[str, str], attempt: str) -> None:
        self._homes, self._attempt = homes, attempt
        self._stamps: dict[Fact, Stamp | None] = {}
        self._strings: set[str] = set()
        self._folders: set[str] = set()

    def link(self, written: set[str], strings: set[str]) -> Link:
        own = [s.file for name, s in sources.loaded.items() if not name.startswith("triptych")]
        folders = {os.path.dirname(file) for file in own}
        folders |= {self._homes[""]} if own or strings else set()
        new = nearby.under(folders - self._folders, self._homes, self._attempt)
        new += nearby.named_in(strings - self._strings, self._homes, self._attempt)
        self._folders |= folders
        self._strings |= strings
        self._stamps |= {fact: stamp_of(fact.name) for fact in new if fact not in self._stamps}
        known = {*own, *written}
        return Link.of("", (fact for fact in self._stamps if fact.name not in known))

    def first_change(self, written: set[str]) -> str | None:
        for fact, stamp in self._stamps.items():
            is_a_file = isinstance(fact, PathFact) and not os.path.isdir(fact.path)
            if is_a_file and fact.name not in written and stamp_of(fact.name) != stamp:
                return fact.shown
        return None


def _is_native(module: str) -> bool:
    file = file_of(sys.modules.get(module))
    return file is not None and file.endswith(".so") and is_tracked(file)


def _texts_in(value: Any, depth: int = 4) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield from [str(value)] if len(str(value)) < 1000 else []
    elif depth and isinstance(value, list | tuple | dict) and len(value) < 1000:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item, depth - 1)
    elif depth and hasattr(value, "__dataclass_fields__"):
        yield from _texts_in(getattr(value, "__dict__", {}), depth - 1)


def _open_files() -> set[str]:
    """Those that this process has open or mapped, as far as the system will say."""
    found = set()
    try:
        with open("/proc/self/maps", errors="surrogateescape") as maps:
            found = {line[line.index("/") : -1] for line in maps if "/" in line}
        for entry in os.scandir("/proc/self/fd"):
            found.add(os.path.realpath(entry.path))
    except OSError:
        pass
    return found
