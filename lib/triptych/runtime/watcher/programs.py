"""The facts about the programs that a task starts, and about what a Python among them reports."""

import contextlib
import os
import sys
from collections.abc import Mapping
from dataclasses import replace

from ..facts import libraries, variables
from ..facts.accesses import Access, Activity, Actor
from ..facts.code import LibraryFact, ProgramFact, SearchFact, which
from ..facts.file_states import ABSENT, is_program
from ..facts.files import FileLog
from ..facts.kinds import FileFact, PathFact, ProbeFact, VariableFact, path_from
from ..facts.module_origins import SITE, is_source, libraries_of
from ..facts.path_regions import is_system
from ..startup import triptych_reporter as reporter


class Programs:
    """Turns the programs that one task has started into facts."""

    def __init__(self, log: FileLog, environment: Mapping[str, str], salt: str) -> None:
        self._log, self._environment, self._salt = log, environment, salt
        self._on_path: dict[str, str] = {}
        """The file of each program that was found on PATH."""
        self._packages: set[str] = set()
        self._sought: dict[str, set[str]] = {}
        """By folder, the modules that other Pythons looked for there."""
        log.on_installed = self._note_package

    def note_start(self, path: str, called: str, is_relative: bool) -> None:
        """Record the facts on a program that is about to be run under the name `called`."""
        name, log = os.path.basename(path), self._log
        is_this_python = os.path.realpath(path) == os.path.realpath(sys.executable)
        if path == which(name, self._environment) and not (is_this_python and "/" in called):
            self._on_path[name] = path
            is_systems = path.startswith(("/usr/", "/bin/", "/sbin/"))
            log.add(
                ProgramFact(name, ProgramFact.state_at(path), log.attempt_on_a_node * is_systems)
            )
        elif path != sys.executable:
            log.note(Access.READ, path, is_relative, Actor.PROGRAM)
        if is_program(path) and not is_this_python:
            log.activity.machine_code.add(path)
            with contextlib.suppress(OSError, IndexError), open(path, "rb") as file:
                if (
                    file.read(2) == b"#!"
                    and (runner := os.fsdecode(file.readline().split()[0])) != path
                ):
                    self.note_start(os.path.abspath(runner), runner, False)

    def note_report(self, kind: str, *words: str) -> None:
        """Record a report from a Python that the task started, such as a variable that it read."""
        if kind == reporter.SOUGHT:
            self._sought.setdefault(words[0], set()).add(words[1])
        elif kind == reporter.AS_TEXT:
            self._log.activity.used_by.setdefault(Actor.PROGRAM, set()).add(words[0])
        elif kind == reporter.COPIED:
            self._log.activity.machine_code.add(words[0])
        elif kind == reporter.VARIABLE:
            name, file = words
            is_own = file == "<string>" or is_source(file)
            if variables.can_matter(name) or (is_own and not variables.is_set_for_tasks(name)):
                self._log.add(
                    VariableFact.of(name, self._environment, self._salt, self._log.homes[""])
                )
            self._log.activity.sought_a_gpu |= name.endswith("_VISIBLE_DEVICES")

    def finish(self, activity: Activity) -> None:
        """Add to a task's activity what is known only at its end, and forget the task."""
        for folder, modules in self._sought.items():
            if SITE.match(f"{folder}/.") or is_source(f"{folder}/__init__.py"):
                activity.others.update(self._search_facts(folder, modules))
        on_path = {os.path.abspath(each) for each in self._environment.get("PATH", "").split(":")}

        def is_part_of_a_search(fact: PathFact) -> bool:
            folder, name = os.path.split(fact.path)
            if type(fact) is ProbeFact and fact.path in self._sought:
                return True
            was_tried = type(fact) is ProbeFact or (
                type(fact) is FileFact and fact.digest == ABSENT
            )
            return was_tried and folder in on_path and name in self._on_path

        activity.inputs = [fact for fact in activity.inputs if not is_part_of_a_search(fact)]
        self._on_path, self._packages, self._sought = {}, set(), {}

    def _search_facts(self, folder: str, modules: set[str]) -> list[SearchFact]:
        if "/lib/python3" in folder and not SITE.match(f"{folder}/."):
            return []
        program, site = self._anchored(folder)
        fact = SearchFact.of(folder, modules, self._log.homes)
        if program:
            return [replace(fact, anchors=((f"${program}", site),))]
        # Where the tasks' own Python lies must not matter.
        return [] if folder in sys.path and SITE.match(f"{folder}/.") else [fact]

    def _note_package(self, package: str) -> None:
        if package not in self._packages:
            self._packages.add(package)
            for name, folder in libraries_of(package):
                program, site = self._anchored(folder)
                state = libraries.state_of(name, folder) or ABSENT
                if name != "triptych":
                    is_ours = not program and folder in sys.path
                    self._log.add(LibraryFact(name, state, "" if is_ours else site, program))

    def _anchored(self, folder: str) -> tuple[str, str]:
        """Return a program on PATH whose installation holds a folder, and the path from there."""
        for name, path in self._on_path.items():
            prefix = os.path.dirname(os.path.dirname(path))
            is_apart = name.startswith("python") or not is_system(f"{prefix}/lib")
            if is_apart and folder.startswith((f"{prefix}/lib", f"{prefix}/local/lib")):
                return name, path_from(prefix, folder)
        return "", folder
