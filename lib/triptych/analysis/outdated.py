"""Says whether a stored run's code or inputs have changed since, and runs nothing to find out."""

import contextlib
import os
import stat
from datetime import datetime
from pathlib import Path
from typing import Any

from ..base.config_digest import config_digest
from ..base.errors import InputError
from ..base.location import Location
from ..runs.manifest import Manifest, read_manifest
from ..runs.results import Results
from ..runtime.facts import file_states
from ..runtime.facts.checking import Checker
from ..runtime.facts.kinds import CONTAINER, Fact

_KINDS = ("module", "file", "folder", "pattern")


class _InPlace(Checker):
    """Finds a run's files by their places in the project, and not as an import would."""

    def __init__(self, home: str, modules: list[dict[str, Any]]) -> None:
        super().__init__(os.environ)
        self._folders[""] = home
        for module in modules:
            place = os.path.join(home, module.get("place", module["path"]))
            self._folders[module["name"]] = os.path.dirname(os.path.normpath(place))

    def file_of(self, module: str) -> None:
        """Return None for every module, so that no file is found as an import would find it."""
        return None


def changes_in(run: Results) -> list[str]:
    """Return what has changed since a run, or since any step of a study."""
    changes = changes_since(run.location, run.manifest)
    for step in run.manifest.get("steps", ()):
        with contextlib.suppress(InputError, OSError):
            folder = run.home.parent / step["run"]
            changes += changes_since(folder, read_manifest(folder))
    return list(dict.fromkeys(changes))


def changes_since(folder: Location, manifest: Manifest) -> list[str]:
    """Return, in words, how the user's code and the files that a run read differ from then."""
    about = manifest.get("home") or {"folder": ""}
    home = about["folder"]
    if folder.is_local and about.get("out"):  # the project may have been moved, with its runs
        out = os.path.abspath(folder.path).partition("/.versions/")[0].rpartition("/")[0]
        home = out.removesuffix(f"/{about['out']}") if out.endswith(f"/{about['out']}") else home
    if not os.path.isdir(home):
        return []
    is_moved = home != about["folder"]
    began = datetime.fromisoformat(manifest["created"]).timestamp() - manifest.get("seconds", 0) - 5
    every = manifest.get("dependencies", ())
    entries = [each for each in every if each["kind"] in _KINDS and _is_the_users(each)]
    touched = [each for each in entries if is_moved or _is_touched(each, began)]
    changes = _changed_inputs(manifest, home, 0 if is_moved else began)
    if touched:
        written = {each["path"] for each in every if each["kind"] == "output"}
        written |= {os.path.dirname(path) for path in written}
        modules = [each for each in entries if each["kind"] == "module"]
        files = [
            each for each in touched if each["kind"] != "module" and each["path"] not in written
        ]
        changes += _InPlace(home, modules).changes(map(Fact.from_json, [*modules, *files]))
    # A run folder that was sent on by itself lacks everything, and is none the worse for it.
    return [each for each in dict.fromkeys(changes) if not (is_moved and each.endswith(" is gone"))]


def _is_the_users(entry: dict[str, Any]) -> bool:
    is_systems = entry.get("path", "/usr/").startswith(("/usr/", "/bin/", "/lib", "/etc/"))
    is_systems |= entry.get("python", "").startswith(CONTAINER)  # it may be there alone
    is_inside = not dict(entry.get("anchors", ())).get("", "").startswith("..")
    is_a_stream = entry["digest"].startswith("a stream")
    return (
        "path" in entry
        and not (entry.get("is_triptychs") or is_a_stream)
        and (is_inside or not is_systems)
    )


def _is_touched(entry: dict[str, Any], since: float) -> bool:
    try:
        link = os.lstat(entry["path"])
        file = os.stat(entry["path"]) if stat.S_ISLNK(link.st_mode) else link
    except OSError:
        return bool(entry["digest"] != file_states.ABSENT or entry["kind"] == "pattern")
    return max(link.st_ctime, file.st_ctime) > since


def _changed_inputs(manifest: Manifest, home: str, since: float) -> list[str]:
    """Return the changes in the files that were given as keys, and in those of the config."""
    # The steps of a study share one file, and an edit to it may concern only another step.
    changes, configs = [], {} if manifest.get("study") else manifest.get("config_files", {})
    for name, digest in (manifest.get("inputs", {}) | configs).items():
        path = os.path.join(home, name)
        with contextlib.suppress(OSError, ValueError):
            is_touched = os.path.isfile(path) and os.stat(path).st_ctime > since
            if is_touched and digest != (
                config_digest(Path(path)) if name in configs else file_states.sha256(path)
            ):
                changes.append(f"{name} changed")
    return changes
