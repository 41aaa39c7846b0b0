"""The folders that hold jobs and experiments: Triptych's, installed plug-ins' and the user's."""

import contextlib
import re
from pathlib import Path

from ..base.errors import InputError
from ..base.package_folders import folder_of
from ..jobspec.plugins import plugins

CONF = Path(folder_of("conf"))
_TARGET = re.compile(r"""^[ {]*["']?_target_["']? *: *["']?([\w.:/-]+)""", re.M)


def config_folder(given: str | Path | None) -> Path | None:
    """Return `--config-dir` as an absolute path, or None if it is not given.

    Raise InputError if it is not a folder.
    """
    folder = Path(given).expanduser().resolve() if given else None
    if folder and not folder.is_dir():
        raise InputError(f"--config-dir {given} is not a folder. Give the one that holds it.")
    return folder


class Catalogue:
    """Finds config files in Triptych's folder, then the plug-ins', then the user's."""

    def __init__(self, config_dir: str | Path | None = None) -> None:
        self.config_dir = config_folder(config_dir)
        self.plugins = plugins()
        self.homes = [CONF, *self.plugins.values(), *filter(None, [self.config_dir])]

    def options(self, group: str) -> dict[str, Path]:
        """Return a group's files, by the names that choose them.

        If several folders have a name, the first keeps it.
        """
        found: dict[str, Path] = {}
        for home in self.homes:
            for path in sorted((home / group).rglob("*.yaml")):
                found.setdefault(path.relative_to(home / group).with_suffix("").as_posix(), path)
        return found

    def source_of(self, path: Path) -> str:
        """Return where a config file is from: a plug-in's name, `triptych` or `--config-dir`."""
        owners = (name for name, home in self.plugins.items() if home in path.parents)
        return next(owners, "triptych" if CONF in path.parents else "--config-dir")

    def targets(self) -> dict[str, str]:
        """Return the module that each job's file names, by the job's name.

        Reading a run imports no module but these.
        """
        found = {}
        for name, path in self.options("job").items():
            with contextlib.suppress(OSError):
                target = _TARGET.search(path.read_text("utf-8-sig", errors="replace"))
                if target:
                    found[name] = target[1]
        return found
