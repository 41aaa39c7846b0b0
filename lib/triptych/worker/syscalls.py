"""Reads what a reported system call is about to do, and tells the `FileLog`."""

import contextlib
import os
import re
import socket
import struct
import sys
from collections import Counter

from ..tracking.facts import ServerFact
from ..tracking.files import Access, FileLog, whole_path
from .seccomp import Call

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
_MOST_OPENINGS = 100_000
_SEARCHED_FOR = {"argparse", "csv", "json", "logging", "pathlib", "random", "subprocess"}
"""Common modules of Python's own that it has not loaded when a script starts."""
_MACHINES_OWN_SOCKETS = ("/nscd/", "/dev/log", "/systemd/", "/dbus", "/.X11-unix/", "nvidia")


class CallReader:
    def __init__(self, log: FileLog, task_process: int, attempt: str) -> None:
        self._log, self._pid, self._attempt = log, task_process, attempt
        self._memory = os.open(f"/proc/{task_process}/mem", os.O_RDONLY)
        self._own_sockets: set[str] = set()
        """Those that the task's own processes have bound, by inode."""
        self._own_names: set[str] = set()
        self._openings: Counter[tuple[int, str]] = Counter()
        """How often each child has opened each folder."""

    def note(self, call: Call) -> bool:
        """Whether the log now has anything to tell."""
        try:
            return self._note(call)
        except PermissionError:
            self._log.activity.unseen.add("it ran a program that cannot be watched")
            return True
        except (OSError, ValueError, struct.error):  # the call will fail too, or its caller is gone
            return False

    def _note(self, call: Call) -> bool:
        name, args = call.name, call.args
        if name is None:
            raise PermissionError
        if name == "openat":
            return self._path(call, 0, 1, Access.of_opening(args[2]))
        if name in _PATHS:
            return any([self._path(call, *each) for each in _PATHS[name]])  # noqa: C419
        if name == "open":
            return self._path(call, None, 0, Access.of_opening(args[1]))
        if name == "openat2":
            (flags,) = struct.unpack("Q", self._read(call.thread, args[2], 8))
            return self._path(call, 0, 1, Access.of_opening(flags))
        if name.startswith("getdents"):
            folder = os.readlink(f"/proc/{call.thread}/fd/{args[0] & 0xFFFFFFFF}")
            by_child = self._is_a_child(call.thread)
            if by_child and self._is_for_imports(call.thread, folder):
                return self._log.note_modules(folder)
            return self._log.note(Access.LIST, folder, False, by_child)
        place = 4 if name == "sendto" else 1
        return self._socket(call, self._read(call.thread, args[place], min(args[place + 1], 128)))

    def _path(self, call: Call, at: int | None, place: int, access: Access) -> bool:
        text = self._read(call.thread, call.args[place], 256)
        if b"\0" not in text:
            text = self._read(call.thread, call.args[place], 4096)
        name, folder, is_relative = os.fsdecode(text[: text.index(0)]), "", False
        if name.startswith(self._log.own_folders) and "/../" not in name:
            return False
        if not name.startswith("/"):
            number = _WORKING_FOLDER if at is None else call.args[at] & 0xFFFFFFFF
            link = "cwd" if number == _WORKING_FOLDER else f"fd/{number}"
            folder = os.readlink(f"/proc/{call.thread}/{link}")
            is_relative = link == "cwd" and folder == self._log.homes[""]
            if not folder.startswith("/"):  # a pipe or a socket
                return False
        path, by_child = whole_path(folder, name), self._is_a_child(call.thread)
        if by_child and access is Access.ENTER:
            self._openings[call.thread, path] += 1
        elif call.name == "execve" or len(self._openings) > _MOST_OPENINGS:
            self._forget_ended(call.thread)
        if is_first_child := by_child and not self._log.activity.has_children:
            self._log.activity.has_children = True
        return self._log.note(access, path, is_relative, by_child) or is_first_child

    def _socket(self, call: Call, address: bytes) -> bool:
        (family,) = struct.unpack_from("H", address)
        port = int.from_bytes(address[2:4], "big")
        if family == socket.AF_UNIX:
            server = os.fsdecode(address[2:].strip(b"\0").partition(b"\0")[0])
        elif family in (socket.AF_INET, socket.AF_INET6):
            host = address[4:8] if family == socket.AF_INET else address[8:24]
            server = f"{socket.inet_ntop(socket.AddressFamily(family), host)}:{port}"
        else:
            return False
        if call.name == "bind":
            self._own_sockets.add(os.readlink(f"/proc/{call.thread}/fd/{call.args[0]}")[8:-1])
            self._own_names.add(server)
            return False
        if family == socket.AF_UNIX:
            is_machines = any(part in server for part in _MACHINES_OWN_SOCKETS)
            if is_machines or server in self._own_names:
                return False
        # Looking a name up asks port 53, and tries port 0 to choose among the answers.
        elif port in (0, 53) or self._is_own_port(call.thread, port):
            return False
        self._log.note_server(ServerFact(server, self._attempt))
        return True

    def _is_own_port(self, thread: int, port: int) -> bool:
        for table in ("tcp", "tcp6", "udp", "udp6") if self._own_sockets else ():
            with contextlib.suppress(OSError), open(f"/proc/{thread}/net/{table}") as lines:
                for words in map(str.split, lines):
                    if words[1].endswith(f":{port:04X}") and words[9] in self._own_sockets:
                        return True
        return False

    def _is_for_imports(self, child: int, folder: str) -> bool:
        """Python lists its script's folder once, at the script's first import from a file."""
        if self._openings[child, folder] != 1:
            return False
        with open(f"/proc/{child}/cmdline", "rb") as file:
            program, *words = map(os.fsdecode, file.read().split(b"\0"))
        script = next((word for word in words if not word.startswith("-")), "")
        script = os.path.realpath(os.path.join(f"/proc/{child}/cwd", script))
        if "python" not in os.path.basename(program) or os.path.dirname(script) != folder:
            return False
        is_isolated = {"-I", "-P"} & set(words)
        return script.endswith(".py") and not is_isolated and _imports_a_file_first(script)

    def _forget_ended(self, restarting: int) -> None:
        for pid, path in list(self._openings):
            if pid == restarting or not os.path.exists(f"/proc/{pid}"):
                del self._openings[pid, path]

    def _is_a_child(self, thread: int) -> bool:
        return thread != self._pid and not os.path.exists(f"/proc/{self._pid}/task/{thread}")

    def _read(self, thread: int, address: int, length: int) -> bytes:
        if thread == self._pid:
            return os.pread(self._memory, length, address)
        memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, length, address)
        finally:
            os.close(memory)


def _imports_a_file_first(script: str) -> bool:
    """Whether it begins with an import that Python must search for, and so before any listing."""
    with open(script, "rb") as file:
        head = re.split(rb"listdir|scandir|walk|glob\(|iterdir", file.read(1 << 16))[0]
    lines = re.findall(rb"(?m)^(?:import ([\w., ]+)|from (\w+))", head)
    names = {
        name
        for line in lines
        for name in re.findall(r"(?:^|, *)(\w+)", os.fsdecode(b"".join(line)))
    }
    return bool(names & _SEARCHED_FOR or names - sys.stdlib_module_names)
