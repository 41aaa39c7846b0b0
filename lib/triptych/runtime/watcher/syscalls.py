"""Reads what each traced system call is about to do, and keeps the running task's activity."""

import contextlib
import os
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..channel import HAS_NEWS, TASK, UNWATCHED, Mailbox
from ..facts.accesses import Access, Activity, Actor
from ..facts.code import PYTHON
from ..facts.files import FileLog
from ..facts.kinds import ServerFact, UnknownFact
from ..facts.path_regions import whole_path
from ..messages import RunContext
from ..startup import triptych_reporter as reporter
from . import mounts, ptrace
from .programs import Programs
from .ptrace import Call
from .sockets import Connections
from .write_locks import WriteLocks

_WORKING_FOLDER = -100 & 0xFFFFFFFF
_PROBE, _READ, _WRITE = Access.PROBE, Access.READ, Access.WRITE
_Path = tuple[int | None, int, Access]
_PATHS: dict[str, tuple[_Path, ...]] = {
    **dict.fromkeys(("stat", "lstat", "access", "readlink"), ((None, 0, _PROBE),)),
    **dict.fromkeys(
        ("fstatat", "statx", "faccessat", "faccessat2", "readlinkat"), ((0, 1, _PROBE),)
    ),
    **dict.fromkeys(("truncate", "creat", "mkdir", "rmdir", "unlink"), ((None, 0, _WRITE),)),
    **dict.fromkeys(("mkdirat", "unlinkat"), ((0, 1, _WRITE),)),
    **dict.fromkeys(("renameat", "renameat2"), ((0, 1, _READ), (0, 1, _WRITE), (2, 3, _WRITE))),
    "rename": ((None, 0, _READ), (None, 0, _WRITE), (None, 1, _WRITE)),
    "link": ((None, 0, _READ), (None, 1, _WRITE)),
    "linkat": ((0, 1, _READ), (2, 3, _WRITE)),
    "symlink": ((None, 1, _WRITE),),
    "symlinkat": ((1, 2, _WRITE),),
    "chdir": ((None, 0, Access.ENTER),),
    "execve": ((None, 0, _READ),),
    "execveat": ((0, 1, _READ),),
}
"""For each path in a call: which arguments are its folder and its name, and what is done to it."""
_CHANGES_THE_VIEW = ("mount", "move_mount", "chroot", "setns")
_REQUEST = reporter.MARK + reporter.REQUEST
_MOST_AT_START = 2000
"""A Python that has made so many calls without reporting never will."""


@dataclass
class _Process:
    """What is known of one traced process."""

    pid: int
    actor: Actor
    at_start: list[tuple[Access, str, bool]] | None = None
    """What a new Python has touched. If it reports, that was only Python finding its own parts."""
    listed_for_imports: dict[int, str | None] = field(default_factory=dict)
    """By thread: the folder that its importer is listing, or None if it is about to open one."""


class CallReader:
    """Turns the calls of a template and its descendants into the running task's activity."""

    def __init__(
        self, context: RunContext, homes: Mapping[str, str], template: int, flags: Any, box: Mailbox
    ) -> None:
        self._flags, self._box, self._template, self._attempt = (
            flags,
            box,
            template,
            context.attempt,
        )
        self.log = FileLog(homes, context.attempt if context.is_on_a_node else "")
        self._write_locks, self._connections = WriteLocks(context.token, self.log), Connections()
        self._programs = Programs(self.log, context.variables or dict(os.environ), context.salt)
        self._processes: dict[int, _Process] = {}
        """The traced processes, by the ids of their threads."""
        self._has_containers = self._serves_files = False

    def on_call(self, call: Call) -> None:
        """Record what a call is about to do. No error here may reach the process that makes it."""
        try:
            if self._note(call):
                self._flags[HAS_NEWS] = True
        except PermissionError:
            self._lose_sight("it ran a program that cannot be watched")
        except (OSError, ValueError, struct.error):  # the call will fail too, or its caller is gone
            pass

    def on_exit(self, thread: int) -> None:
        """Forget a thread or a process that has ended."""
        if (process := self._processes.pop(thread, None)) and process.pid == thread:
            self._stop_waiting_for(process)

    def take(self) -> Activity:
        """Return the task's activity since the last call, and release its write locks."""
        for process in self._processes.values():
            self._stop_waiting_for(process)
        activity = self.log.take()
        self._write_locks.release()  # only now has what the task wrote been hashed
        self._programs.finish(activity)
        activity.others.update(ServerFact(name, self._attempt) for name in self._connections.take())
        self._flags[HAS_NEWS] = self._serves_files = False
        return activity

    def _note(self, call: Call) -> bool:
        name, args = call.name, call.args
        if call.thread == self._flags[UNWATCHED]:
            is_a_report = name is not None and "access" in name
            if is_a_report and ptrace.read_text(call.thread, args[name != "access"]) == _REQUEST:
                self._box.answer(self._carry_out)
            return False
        if name is None:
            raise PermissionError
        if name == "openat":
            return self._path(call, 0, 1, Access.of_opening(args[2]))
        if name in _PATHS:
            self.log.has_made_links |= name.startswith("symlink")
            return any([self._path(call, *each) for each in _PATHS[name]])  # noqa: C419
        if name == "open":
            return self._path(call, None, 0, Access.of_opening(args[1]))
        if name == "openat2":
            (flags,) = struct.unpack("Q", ptrace.read(call.thread, args[2], 8))
            return self._path(call, 0, 1, Access.of_opening(flags))
        if name.startswith("getdents"):
            if call.thread in self._process_of(call.thread).listed_for_imports:
                return False
            return self._access(call, Access.LIST, self._folder_of(call.thread, args[0]), False)
        if name in _CHANGES_THE_VIEW:
            self._has_containers = True
            return False
        return self._connections.note(call)

    def _path(self, call: Call, at: int | None, place: int, access: Access) -> bool:
        name, folder, is_relative = ptrace.read_text(call.thread, call.args[place]), "", False
        if name.startswith(reporter.MARK):
            return self._take_report(call, name)
        listings = self._process_of(call.thread).listed_for_imports
        if call.thread in listings:
            if access is Access.ENTER and listings[call.thread] is None:
                listings[call.thread] = name
                return False
            del listings[call.thread]
        if (
            name.startswith(self.log.own_folders)
            and "/../" not in name
            and not self.log.has_made_links
        ):
            return False
        if name == "/dev/fuse":  # to look at its files would be to wait for the task
            self._serves_files = True
            self._lose_sight("it mounted a file system of its own")
        if not name.startswith("/"):
            folder = self._folder_of(call.thread, _WORKING_FOLDER if at is None else call.args[at])
            is_from_cwd = at is None or call.args[at] & 0xFFFFFFFF == _WORKING_FOLDER
            is_relative = is_from_cwd and folder == self.log.homes[""]
            if not folder.startswith("/"):  # a pipe or a socket
                return False
        return self._access(call, access, os.path.join(folder, name), is_relative)

    def _access(self, call: Call, access: Access, named: str, is_relative: bool) -> bool:
        if self._serves_files:
            return False
        process, has_news = self._process_of(call.thread), False
        is_contained = self._has_containers and self._is_contained(call.thread)
        paths = (
            mounts.outside_paths(call.thread, named) if is_contained else [whole_path("", named)]
        )
        for path in paths:
            is_as_named = is_relative and (not is_contained or path == os.path.normpath(named))
            if path is not paths[-1]:
                has_news |= self.log.note(_PROBE, path, False, process.actor)
            elif str(call.name).startswith("exec"):
                has_news |= self._start(call, process, path, is_as_named)
            elif process.at_start is not None and len(process.at_start) < _MOST_AT_START:
                process.at_start.append((access, path, is_as_named))
            else:
                self._stop_waiting_for(process)
                has_news |= self.log.note(access, path, is_as_named, process.actor)
        return has_news

    def _start(self, call: Call, process: _Process, path: str, is_relative: bool) -> bool:
        self._stop_waiting_for(process)
        called = path
        with contextlib.suppress(OSError, ValueError, struct.error):
            words = ptrace.read(call.thread, call.args[1 + (call.name == "execveat")], 8)
            called = ptrace.read_text(call.thread, struct.unpack("Q", words)[0])
        self._programs.note_start(path, called, is_relative)
        process.actor = Actor.PROGRAM
        process.at_start = [] if _is_run_by_python(path) else None
        return True

    def _stop_waiting_for(self, process: _Process) -> None:
        held, process.at_start = process.at_start, None
        for access in held or ():
            self.log.note(*access, process.actor)

    def _take_report(self, call: Call, text: str) -> bool:
        kind, *words = text.removeprefix(reporter.MARK).split("\t")
        process = self._process_of(call.thread)
        if kind == reporter.REQUEST:
            self._box.answer(self._carry_out)
        elif kind == reporter.LISTING:
            process.listed_for_imports[call.thread] = None
        elif kind == reporter.STARTED:
            process.actor, process.at_start = Actor.PYTHON, None
        else:
            self._programs.note_report(kind, *words)
            return True
        return False

    def _carry_out(self, action: Any, *args: Any) -> Any:
        """Do what the task process asks: a function, or a method of this or of the log."""
        if action == "take":
            return self.take()
        if action in ("note", "add"):
            self._flags[HAS_NEWS] = True
        return (action if callable(action) else getattr(self.log, action))(*args)

    def _lose_sight(self, reason: str) -> None:
        self.log.add(UnknownFact(reason, self._attempt))
        self._flags[HAS_NEWS] = True

    def _process_of(self, thread: int) -> _Process:
        if thread not in self._processes:
            with open(f"/proc/{thread}/status", "rb") as file:
                status = file.read()
            pid, parent = (
                int(status.split(name)[1].split()[0]) for name in (b"\nTgid:", b"\nPPid:")
            )
            if pid != thread:
                self._processes[thread] = self._process_of(pid)
            else:
                above = self._processes.get(parent)
                is_python = above is not None and above.actor is not Actor.PROGRAM
                self._processes[pid] = _Process(pid, Actor.PYTHON if is_python else Actor.PROGRAM)
        process = self._processes[thread]
        if process.pid in (self._template, self._flags[TASK]):
            process.actor = Actor.TASK
        return process

    def _is_contained(self, thread: int) -> bool:
        has_our_mounts = os.readlink(f"/proc/{thread}/ns/mnt") == os.readlink("/proc/self/ns/mnt")
        return not has_our_mounts or os.readlink(f"/proc/{thread}/root") != "/"

    def _folder_of(self, thread: int, descriptor: int) -> str:
        """Return an open folder's path, or the working folder's, as the process would spell it."""
        number = descriptor & 0xFFFFFFFF
        folder = os.readlink(
            f"/proc/{thread}/{'cwd' if number == _WORKING_FOLDER else f'fd/{number}'}"
        )
        root = os.readlink(f"/proc/{thread}/root").rstrip("/") if self._has_containers else ""
        return folder.removeprefix(root) or "/"


def _is_run_by_python(path: str) -> bool:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                first = file.readline(256)
            runner = os.fsdecode(first[2:]).split()[:1] if first.startswith(b"#!") else [path]
            return any(PYTHON.fullmatch(os.path.basename(name)) for name in runner)
    return False
