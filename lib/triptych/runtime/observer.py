"""Gathers the facts behind each result.

Whatever the template used as it loaded counts for every task. What a task uses counts for that
task alone, unless tasks share a process in which it may be remembered.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from . import task_logs
from .channel import HAS_NEWS, TASK, UNWATCHED, Mailbox
from .environment_facts import Surroundings
from .facts import calls, fallback_inputs, file_states, sources
from .facts.accesses import Access, Activity, Actor
from .facts.code import ModuleFact, SearchFact, TypedFact
from .facts.files import CHANGED_AS_READ, FileLog
from .facts.journal import Journal
from .facts.kinds import Fact, FileFact, NearbyFact, PathFact, ProbeFact, UnknownFact, path_from
from .facts.module_origins import find_module
from .facts.outline import MAIN, TOP
from .facts.recorder import Recorder
from .facts.sources import Source
from .facts.traces import Link
from .facts.unwatched import unwatched
from .messages import RunContext
from .startup import triptych_reporter as reporter
from .watcher.write_locks import WriteLocks

_LINKS_SENT_AGAIN = 64
"""How many earlier links a reply may repeat, in case the reply that first had them was lost."""


class _Seen(NamedTuple):
    recorded: dict[str, Any]
    modules: list[tuple[str, str, bytes, frozenset[str] | None]]
    """Each module's name, file and text, and the functions that ran if that is known."""


class Observer:
    """Gathers the facts of a template, and then of each task that it or its fork runs."""

    def __init__(
        self, context: RunContext, homes: dict[str, str], watcher: Mailbox | None, flags: Any
    ) -> None:
        """Start to observe. With no `watcher`, the kernel is not watching, so facts err wide."""
        self._context, self._homes, self._watcher, self._flags = context, homes, watcher, flags
        files = None if watcher else FileLog(homes, context.attempt if context.is_on_a_node else "")
        self.recorder = Recorder(files, runs_tasks=True)
        self._surroundings = Surroundings(context, homes, self.recorder)
        self.environment = self._surroundings.environment
        self._write_locks = files and WriteLocks(context.token, files)
        self._nearby = None if watcher else fallback_inputs.NearbyFiles(homes, context.attempt)
        self._lasting: set[Fact] = set()
        self._trace = ""
        """The name of the facts that count for every further task."""
        self._chain: dict[str, Link] = {}
        self._code_links: dict[Any, tuple[str, Link]] = {}
        self._whole: set[Source] = set()
        """The modules that another process may have run any part of."""
        self._kept_open: dict[FileFact, file_states.Stamp | None] = {}
        self._journal: Journal | None = None
        self._inherited: list[Fact] = []
        self._scratch: tuple[str, ...] = ()
        """The temporary files and folders that were made as the job loaded."""
        self._all_written: set[str] = set()
        self.links: dict[str, Link] = {}
        self.written: set[str] = set()
        self.notes: list[str] = []
        """These three are for the next reply."""
        self.recorder.on_variable = self._note_variable
        unwatched.tell, unwatched.call = self._tell_watcher, self._call_in_watcher
        task_logs.finder = self._metric_logs
        self.pid = os.getpid()
        """The process that runs the task. Its own forks report to the watcher."""

    def after_loading(self) -> None:
        """Count what loading used as facts of every later task.

        What loading wrote is written by every process, so it is no fact.
        """
        self._add_lasting(self._take(())[0])
        self._code_link()
        self._scratch = tuple(self.recorder.temporary)

    def after_task(self, args: Any, may_remember: bool) -> tuple[str, ...]:
        """Return the names of the traces that a task's result rests on."""
        inherited, self._inherited = self._inherited, []
        if self._journal:
            self._journal = None
            self.ask_files("follow", None)
        own: list[Fact] = []
        if not self._watcher or self._flags[HAS_NEWS] or self._surroundings.has_news():
            inputs, outputs = self._take(args)
            self._add_lasting(inputs if may_remember else ())
            own = [fact for fact in inputs if fact not in self._lasting] + outputs
        name, self.links[name] = self._code_link()
        names = [self._trace, name]
        for facts in filter(None, (own, inherited, self._wide_facts())):
            names.append(self._add_link(self._link("", facts)))
        return tuple(names)

    def adopt(self, links: dict[str, Link], written: set[str], notes: list[str]) -> None:
        """Take over what a fork has gathered for the next reply."""
        self.links |= links
        self.written |= written
        self._all_written |= written
        self.notes += notes

    def discard(self) -> None:
        """Forget what a fork did after it gave its result, or instead of giving one."""
        if self._watcher and self._flags[HAS_NEWS]:
            self.written |= self._watcher.ask("take").written

    def names_used(self) -> set[str]:
        """Return the names in the user's functions that have run."""
        own = (source for source in sources.loaded.values() if not source.is_triptychs)
        parts = (s.outline.parts.get(name) for s in own for name in s.parts_that_ran() - {TOP})
        return self.recorder.names.union(*(part.names for part in parts if part))

    def keep_journal(self, journal: Journal, heading: Any, inherited: list[Fact]) -> None:
        """Write facts to a journal until the task ends. `inherited` are its checkpoint's facts."""
        self._inherited, self._journal = inherited, journal
        journal.begin(heading, [*self._lasting, *inherited, *self._wide_facts(), *self._all_code()])
        self.ask_files("follow", journal.folder)

    def note_imports(self) -> None:
        """Add the running task's imports to its journal, as it may be killed before it ends."""
        if self._journal and os.getpid() == self.pid:
            with unwatched:
                new = self._surroundings.take(Activity())
                self._add_lasting(new)
                self._journal.add(*new, *self._all_code())

    def note_search(self, folder: str, modules: Iterable[str]) -> None:
        """Count a folder as searched for some modules."""
        with unwatched:
            fact = SearchFact.of(folder, (n for n in modules if "." not in n), self._homes)
            self.ask_files("add", fact)

    def stand_in(self) -> None:
        """Make this process the one that runs the task."""
        self._flags[TASK] = self.pid = os.getpid()

    def hand_over(self) -> "_Seen":
        """Return what Python's hooks have seen in this process, for its parent to `take_back`."""
        with unwatched:
            modules = [
                (each.module, each.file, each.text, each.calls.ran() if each.is_followed else None)
                for each in sources.loaded.values()
                if not each.is_triptychs
            ]
        return _Seen(self.recorder.seen(), modules)

    def take_back(self, seen: "_Seen | None", folder: str) -> None:
        """Become the task's process again, and add what the fork that stood in has seen.

        `seen` is None if the fork was cut off. `folder` holds the script that it ran.
        """
        self.stand_in()
        if seen is None:
            reason = "the script ended before it had told what it used"
            self._inherited = [*self._inherited, UnknownFact(reason, self._context.attempt)]
            return
        self.recorder.take_in(seen.recorded)
        for module, file, text, ran in seen.modules:
            source = sources.loaded[module] = sources.by_file[file] = Source(module, file, text)
            source.is_followed, source.saved_as = ran is not None, self._place_for(source, folder)
            source.calls.note_ran(ran or frozenset())

    def note_read(self, path: str) -> None:
        """Count a file as read by the task."""
        self.ask_files("note", Access.READ, path, False)

    def changed_meanwhile(self) -> tuple[str, ...]:
        """Return a further trace for a bundle's results if a file changed unseen, else nothing.

        A file that is kept open, for example, can be read again with no call that names it.
        """
        changed: list[Fact] = [
            FileFact(fact.name, CHANGED_AS_READ, fact.path, fact.anchors)
            for fact, stamp in self._kept_open.items()
            if (file_states.stamp_of(fact.path) or ())[:3] != (stamp or ())[:3]
        ]
        if self._nearby and (path := self._nearby.first_change(self._all_written)):
            changed.append(UnknownFact(f"{path} changed while it ran", "never"))
        return (self._add_link(self._link("", changed)),) if changed else ()

    def take_links(self, known: tuple[str, ...]) -> dict[str, Link]:
        """Return the links that the driver may lack."""
        links, self.links, name = self.links, {}, self._trace
        for _ in range(_LINKS_SENT_AGAIN):
            if not name or name in known:
                break
            links[name] = self._chain[name]
            name = links[name].earlier
        return {name: link for name, link in links.items() if name not in known}

    def ask_files(self, method: str, *args: Any) -> Any:
        """Call a method of the log of files, wherever that is kept, and return its value."""
        if self._watcher:
            return self._watcher.ask(method, *args)
        return getattr(self.recorder.files, method)(*args)

    def _call_in_watcher(self, function: Callable[..., Any], *args: Any) -> Any:
        # A task's own forks would share the mailbox with it.
        if self._watcher and os.getpid() == self.pid:
            return self._watcher.ask(function, *args)
        return function(*args)

    def _metric_logs(self) -> list[str]:
        if self._watcher and not (self._journal or self._flags[HAS_NEWS]):
            return []
        with unwatched:
            return list(self.ask_files("metric_logs"))

    def _place_for(self, source: Source, folder: str) -> str:
        """Return where a copy must hold a script's module. An installed one goes beside it."""
        with unwatched:
            spec = None if source.module == MAIN else find_module(source.module)
        path = source.file
        if spec and spec.origin == path:
            path = f"{folder}/{ModuleFact(source.module, '', path).path_by_name}"
        place = path_from(self._homes[""], path)
        return "" if place.startswith("..") else place

    def _tell_watcher(self, is_unwatched: bool) -> None:
        if os.getpid() == self.pid:
            self._flags[UNWATCHED] = self.pid if is_unwatched else 0

    def _note_variable(self, name: str) -> None:
        if os.getpid() != self.pid:
            reporter.tell(reporter.VARIABLE, name, "<string>")
        elif self._journal:
            self._journal.add(*self._surroundings.variable_facts([name]))

    def _take(self, args: Any) -> tuple[list[Fact], list[Fact]]:
        """Return the facts on the files read, and on those written, since the last call.

        All other new facts count for every further task.
        """
        activity = self._activity()
        self._add_lasting(self._surroundings.take(activity))
        self.written |= activity.written - self._all_written
        self._all_written |= activity.written
        self.notes += [
            f"Tasks take turns, since each writes {os.path.relpath(path)}. "
            "To run them side by side, write into a parameter of type triptych.Folder."
            for path in activity.waited_for
            if not os.path.isdir(path)
        ]
        inputs: list[Fact] = list(self._of_data(activity))
        if self._nearby:
            values = (self.environment.get(name, "") for name in self._surroundings.own_variables())
            named = fallback_inputs.named_in(
                [*_texts_in(args), *values], self._homes, self._context.attempt
            )
            inputs += [
                f for f in named if type(f) is not NearbyFact or f.name not in activity.written
            ]
        return inputs, [
            fact for fact in activity.outputs if not fact.path.startswith(self._scratch)
        ]

    def _activity(self) -> Activity:
        if self.recorder.files and self._write_locks:
            activity = self.recorder.files.take()
            self._write_locks.release()
            return activity
        return self._watcher.ask("take") if self._watcher and self._flags[HAS_NEWS] else Activity()

    def _of_data(self, activity: Activity) -> Iterator[PathFact]:
        """Yield the facts on files, less those on code that has facts of its own."""
        by_programs = activity.used_by.get(Actor.PROGRAM, set())
        by_pythons = activity.used_by.get(Actor.PYTHON, set())
        as_data = by_programs | self.recorder.read_as_text
        reads_times = None
        for fact in (fact for fact in activity.inputs if not fact.path.startswith(self._scratch)):
            source = sources.by_file.get(fact.path)
            is_quoted = fact.path in calls.files and fact.path not in by_pythons
            if (source or is_quoted) and fact.path not in as_data:
                self._whole.update([source] if source and fact.path in by_pythons else [])
            elif type(fact) is ProbeFact and fact.path not in by_programs:
                if reads_times is None:
                    reads_times = self._reads_times(by_pythons)
                yield (
                    fact if reads_times else replace(fact, digest=file_states.undated(fact.digest))
                )
            else:
                yield fact

    def _reads_times(self, by_pythons: set[str]) -> bool:
        """Return whether the user's code names a file's time or its permissions."""
        texts = [source.text for source in sources.loaded.values() if not source.is_triptychs]
        texts.append(" ".join(self.recorder.names).encode())
        for path in {*by_pythons, *self.recorder.read_as_text}:
            with contextlib.suppress(OSError):
                if path.endswith(".py"):
                    with open(path, "rb") as file:
                        texts.append(file.read())
        return any(word in text for text in texts for word in (b"mtime", b"ctime", b"st_mode"))

    def _code_link(self) -> tuple[str, Link]:
        """Return the link with the facts on the functions that have run."""
        recorder = self.recorder
        followed = [source for source in sources.loaded.values() if source.is_followed]
        if recorder.has_forked:
            self._whole.update(followed)
        ran = {
            s: frozenset(s.outline.parts) if s in self._whole else s.parts_that_ran()
            for s in followed
        }
        typed = set(recorder.typed.values())
        if typed and not recorder.has_forked:
            typed -= recorder.typed_calls.followed - recorder.typed_calls.ran()
        key = *ran.items(), frozenset(typed), len(recorder.names)
        if key not in self._code_links:
            link = self._link("", self._code_facts(ran, typed))
            self._code_links[key] = link.name(), link
        return self._code_links[key]

    def _all_code(self) -> list[Fact]:
        """Return the facts on every function. Which of them a killed task had run is not known."""
        every = {s: frozenset(s.outline.parts) for s in sources.loaded.values() if s.is_followed}
        return self._code_facts(every, set(self.recorder.typed.values()))

    def _code_facts(self, ran: dict[Source, frozenset[str]], typed: set[str]) -> list[Fact]:
        given = self._context.given or {}
        modules = self.recorder.module_facts(ran, self._homes[""])
        return [*modules, *(TypedFact(name, given[name]) for name in typed if name in given)]

    def _wide_facts(self) -> list[Fact]:
        return (
            self._nearby.facts(self._all_written, self._surroundings.strings())
            if self._nearby
            else []
        )

    def _add_lasting(self, facts: Iterable[Fact]) -> None:
        if new := set(facts) - self._lasting:
            self._lasting |= new
            link = self._link(self._trace, new)
            self._trace = self._add_link(link)
            self._chain[self._trace] = link
            if read := [fact for fact in new if type(fact) is FileFact]:
                held = _open_files()
                kept = (fact for fact in read if os.path.realpath(fact.path) in held)
                self._kept_open |= {fact: file_states.stamp_of(fact.path) for fact in kept}

    def _link(self, earlier: str, facts: Iterable[Fact]) -> Link:
        tag = self._context.python
        return Link.of(earlier, (replace(fact, python=tag) for fact in facts) if tag else facts)

    def _add_link(self, link: Link) -> str:
        self.links[name := link.name()] = link
        return name


def _texts_in(value: Any, depth: int = 4) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield from [str(value)] if len(str(value)) < 1000 and "/.store/" not in str(value) else []
    elif depth and isinstance(value, list | tuple | dict) and len(value) < 1000:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item, depth - 1)
    elif depth and hasattr(value, "__dataclass_fields__"):
        yield from _texts_in(getattr(value, "__dict__", {}), depth - 1)


def _open_files() -> set[str]:
    """Return the files that this process has open or mapped, as far as the system will say."""
    found = set()
    with contextlib.suppress(OSError):
        with open("/proc/self/maps", errors="surrogateescape") as maps:
            found = {line[line.index("/") : -1] for line in maps if "/" in line}
        for entry in os.scandir("/proc/self/fd"):
            found.add(os.path.realpath(entry.path))
    return found
