"""Tells the servers that a task asks from those that it started itself."""

import contextlib
import os
import socket
import struct

from . import ptrace
from .ptrace import Call

_OF_THE_MACHINE = (
    *("/nscd/", "/sss/", "/nslcd/", "winbindd/", "/systemd/", "/dbus", "/dev/log"),
    *("/.X11-unix/", "nvidia"),
)
"""The name service, the system log, the display and the GPU's driver answer on these."""


class Connections:
    """The servers that one task has connected to."""

    def __init__(self) -> None:
        self._bound: set[str] = set()
        """The sockets that its processes have bound, by inode."""
        self._own: set[str | int] = set()
        """The paths and the ports that they were bound to."""
        self._asked: dict[str, str | int | None] = {}
        """Each server, with its path, or its port if it is on this machine."""

    def note(self, call: Call) -> bool:
        """Record a call that names an address, and return whether that is a new server's."""
        place = 4 if call.name == "sendto" else 1
        address = ptrace.read(
            call.thread, call.args[place], min(call.args[place + 1] & 0xFFFF, 128)
        )
        (family,), port = struct.unpack_from("H", address), int.from_bytes(address[2:4], "big")
        if family == socket.AF_UNIX:
            host = server = os.fsdecode(address[2:].strip(b"\0").partition(b"\0")[0])
        elif family in (socket.AF_INET, socket.AF_INET6):
            packed = address[4:8] if family == socket.AF_INET else address[8:24]
            host = socket.inet_ntop(socket.AddressFamily(family), packed)
            server = f"{host}:{port}"
        else:
            return False
        own = server if family == socket.AF_UNIX else port
        if call.name == "bind":
            self._bound.add(
                os.readlink(f"/proc/{call.thread}/fd/{call.args[0] & 0xFFFFFFFF}")[8:-1]
            )
            self._own.add(own)
            return False
        # Looking a name up asks port 53, and tries port 0 to choose among the answers.
        if server in self._asked or own in (0, 53) or any(n in server for n in _OF_THE_MACHINE):
            return False
        is_here = family == socket.AF_UNIX or _is_this_machine(family, host)
        if is_here and (own in self._own or self._is_bound(call.thread, port)):
            return False
        self._asked[server] = own if is_here else None
        return True

    def take(self) -> list[str]:
        """Return the servers that the task asked and did not start, and forget the task.

        A server is the task's own even if the task asked for it before it was up.
        """
        asked, self._asked = self._asked, {}
        own, self._own, self._bound = self._own, set(), set()
        return [server for server, place in asked.items() if place not in own]

    def _is_bound(self, thread: int, port: int) -> bool:
        """Return whether the kernel has given a port to one of the task's own sockets."""
        for table in ("tcp", "tcp6", "udp", "udp6") if self._bound else ():
            with contextlib.suppress(OSError), open(f"/proc/{thread}/net/{table}") as lines:
                for words in map(str.split, lines):
                    if words[1].endswith(f":{port:04X}") and words[9] in self._bound:
                        return True
        return False


def _is_this_machine(family: int, host: str) -> bool:
    """Return whether an address is this machine's, by trying to bind it. Nothing is sent."""
    with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.bind((host, 0))
        return True
    return False
