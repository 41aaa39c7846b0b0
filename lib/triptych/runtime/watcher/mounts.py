"""Finds where a path inside a container lies on the machine itself."""

import os
import re

_MOST_LINKS = 40
_IN_MEMORY = ("tmpfs", "ramfs", "proc", "sysfs", "devtmpfs", "devpts", "mqueue", "cgroup2")


def outside_paths(thread: int, path: str) -> list[str]:
    """Return the machine's own paths for one that a process names: each link, then the file.

    A file in the container's memory has none. Raises PermissionError if it lies on a file system
    that the machine does not have, such as an image.
    """
    root = f"/proc/{thread}/root"
    if _identity(root + path) == _identity(path) is not None:
        return [path]
    theirs, ours = _mounts_of(str(thread)), _mounts_of("self")
    found = []
    for inner in _resolved(root, path):
        if not (mount := _innermost(theirs, inner)):  # it is below a root that chroot chose
            found.append(os.readlink(root).rstrip("/") + inner)
            continue
        device, bound, place, kind = mount
        on_device = os.path.normpath(f"{bound.rstrip('/')}/{os.path.relpath(inner, place)}")
        same = (each for each in ours if each[0] == device and _is_inside(on_device, each[1]))
        if own := min(same, key=lambda each: len(each[1]), default=None):
            found.append(os.path.normpath(os.path.join(own[2], os.path.relpath(on_device, own[1]))))
        elif kind not in _IN_MEMORY:
            raise PermissionError
    return found


def _resolved(root: str, path: str) -> list[str]:
    """Follow a path's links as the process would. Return each link, and then the end."""
    links, done, waiting = list[str](), "/", path.split("/")[::-1]
    while waiting and len(links) < _MOST_LINKS:
        done = os.path.normpath(os.path.join(done, waiting.pop()))
        if os.path.islink(root + done) and done != "/":
            links.append(done)
            target = os.readlink(root + done)
            done = "/" if target.startswith("/") else os.path.dirname(done)
            waiting += target.split("/")[::-1]
    return [*links, done]


def _mounts_of(process: str) -> list[tuple[str, str, str, str]]:
    """Return each mount's device, its path on that device, its place and its kind."""
    with open(f"/proc/{process}/mountinfo", errors="surrogateescape") as lines:
        rows = [line.split() for line in lines]
    return [(r[2], _unescaped(r[3]), _unescaped(r[4]), r[r.index("-") + 1]) for r in rows]


def _innermost(
    mounts: list[tuple[str, str, str, str]], path: str
) -> tuple[str, str, str, str] | None:
    """Return the mount that holds a path. Of two at one place, the later hides the other."""
    above = [mount for mount in reversed(mounts) if _is_inside(path, mount[2])]
    return max(above, key=lambda mount: len(mount[2]), default=None)


def _is_inside(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    # A link may lead elsewhere in a container, so it has to be followed there.
    return None if os.path.islink(path) else (status.st_dev, status.st_ino)


def _unescaped(text: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), text)
