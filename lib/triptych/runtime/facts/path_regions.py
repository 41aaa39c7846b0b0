"""Tells by a path's place what it is: the job's data, the machine's, Python's, or a cache."""

import os
import re
import sys
from collections.abc import Mapping

from ..folders import PACKAGE, cache_folder, user_caches
from .accesses import Access, Actor
from .kinds import HOME, PathFact
from .module_origins import STANDARD_LIBRARY, libraries_of

_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/run/", "/var/run/", "/lib/", "/lib64/", "/usr/lib/"),
    *("/usr/lib64/", "/usr/share/locale", "/usr/share/fonts", "/var/cache/fontconfig"),
    *("/etc/ld.so.", "/etc/passwd", "/etc/group", "/etc/host", "/etc/resolv.conf", "/etc/gai.conf"),
    *("/etc/nsswitch.conf", "/etc/ssl/", "/etc/fonts/", "/etc/os-release", "/etc/locale"),
    *("/var/lib/sss/", "/var/cache/nscd/", "/var/db/nscd/", "/var/lib/samba/", "/etc/nvidia/"),
)
_LIBRARY = re.compile(r"(/usr)?/lib(64)?/(?!locale/|.*/gconv/|python3|.*libnss_)")
_USERS = ("/dev/shm/", "/run/media/", "/run/user/")
_NEVER = re.compile(
    r"/(__pycache__|\.store|\.locks|\.running|\.nv|\.triton|\.cupy|torchinductor_[^/]*)(/|$)"
    r"|\.__path_hook__$|^/dev/shm/sem\.|/lib(64)?/python3(\.\d+t?(/|$)|\d+\.zip)"
)
"""Triptych's own files, caches of compiled code, and any Python's standard library."""
_PREFIXES = tuple({f"{sys.prefix}/", f"{sys.base_prefix}/"} - {"/usr/", "/usr/local/"})


class Regions:
    """The parts of the file system, as one job sees them."""

    def __init__(self, homes: Mapping[str, str]) -> None:
        self._homes = homes
        projects = [f"{folder}/" for anchor, folder in homes.items() if anchor != HOME]
        self._projects = tuple(folder for folder in projects if folder != f"{homes.get(HOME)}/")
        self._ignored = (STANDARD_LIBRARY, f"{PACKAGE}/", f"{cache_folder()}/")
        self._caches, self._hidden = f"{user_caches()}/", f"{homes.get(HOME)}/."

    def is_no_fact(self, access: Access, path: str, by: Actor) -> bool:
        """Return whether an access is left out of the facts.

        That is so for Python's and Triptych's own files, caches of compiled code, and the
        machine's files other than the shared libraries that another program reads.
        """
        if f"{path}/".startswith(self._ignored) or _NEVER.search(path):
            return True
        if is_system(path):
            return not (by is Actor.PROGRAM and access is Access.READ and _LIBRARY.match(path))
        if access in (Access.PROBE, Access.ENTER) or ".so" in path:
            is_above = any(
                prefix.startswith(f"{path.rstrip('/')}/") for prefix in (*_PREFIXES, PACKAGE)
            )
            return is_above or (path.startswith(_PREFIXES) and not self._holds_the_project(path))
        return False

    def is_own_bytecode(self, path: str) -> bool:
        """Return whether bytecode is the user's, and not Python's, Triptych's or a library's."""
        return not (path.startswith(self._ignored) or "/lib/python3" in path or libraries_of(path))

    def _holds_the_project(self, path: str) -> bool:
        """Return whether a path lies in a project which itself lies in Python's folder."""
        return any(path.startswith(own) and own.startswith(_PREFIXES) for own in self._projects)

    def is_cached(self, path: str) -> bool:
        """Return whether a path is in the user's cache folder, and not in a project kept there."""
        is_a_projects = any(
            path.startswith(p) and p.startswith(self._caches) for p in self._projects
        )
        return f"{path}/".startswith(self._caches) and not is_a_projects

    def is_hidden(self, path: str) -> bool:
        """Return whether a path is where libraries keep their settings, such as `~/.config`."""
        return path.startswith(self._hidden) and not path.startswith(self._projects)

    def is_a_given_folder(self, path: str) -> bool:
        """Return whether a path is above the project, or is a library's folder of settings."""
        is_above = any(
            f"{home}/".startswith(f"{path.rstrip('/')}/") for home in self._homes.values()
        )
        return is_above or (self.is_hidden(path) and os.path.isdir(path))


def is_system(path: str) -> bool:
    """Return whether a path describes the machine, and not the job's data."""
    return f"{path}/".startswith(_SYSTEM) and not path.startswith(_USERS)


def is_installed_by_the_system(fact: PathFact) -> bool:
    """Return whether a fact is about a system's program or file, which may differ between nodes."""
    return fact.path.startswith(("/usr/", "/bin/", "/sbin/", "/lib", "/etc/")) and (
        fact.subject[1].startswith("..")
    )


def whole_path(folder: str, name: str) -> str:
    """Return the path that the kernel takes `name` to be. After a link, `..` is no step back."""
    path = os.path.join(folder, name)
    if ".." in path.split("/"):
        above, _, last = path.rpartition("/..")
        path = os.path.realpath(f"{above}/..") + last
    return os.path.normpath(path)
