"""Builds environments with uv, each once, and keeps them in the user's cache folder."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError, both_ends, excerpt
from ..base.fingerprint import fingerprint
from ..base.leases import lease
from ..base.text import say
from ..runtime.facts.module_origins import canonical
from ..runtime.folders import cache_folder
from ..worker.bridge import About

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_READY = "triptych-ready"


def requirement(text: str) -> "Requirement":
    """Read an entry of `libraries`."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{excerpt(text)} is no library. Write it like scipy==1.16.") from None


def unmet(libraries: Sequence[str], installed: Mapping[str, str]) -> list[str]:
    """Return those requirements that some installed versions are not known to meet."""
    lacking = []
    for text in libraries:
        wanted = requirement(text)
        version = installed.get(name := canonical(wanted.name))
        is_met = version and wanted.specifier.contains(version, prereleases=True)
        if name not in ("python", "triptych") and (not is_met or wanted.url or wanted.extras):
            lacking.append(text)
    return lacking


def on_top_of(base: About, libraries: Sequence[str]) -> str:
    """Return an environment that has some libraries, and takes all others from a base Python."""
    public = {name: version.partition("+")[0] for name, version in base.libraries.items()}
    held = [f"{name}=={version}" for name, version in public.items()]

    def fill(folder: Path) -> None:
        # uv keeps the versions in its output file where it can, so the least is replaced.
        pins = _listed(folder / "pins.txt", held)
        python, asked = ["--python", base.executable], _listed(folder / "asked.txt", libraries)
        chosen = _uv("pip", "compile", *python, "--no-header", "--no-annotate", asked, "-o", pins)
        if new := [line for line in chosen.splitlines() if line not in held]:
            _install(folder, "--no-deps", "-r", _listed(folder / "pins.txt", new))
        lines = (f"import site; site.addsitedir({site!r})" for site in base.sites)
        _listed(next(folder.glob("lib/*/site-packages")) / "base.pth", lines)

    made_of = base.version, base.sites, held, sorted(libraries)
    return _kept(base.executable, made_of, ", ".join(libraries), fill)


def exactly(version: str, used: Iterable[str], installed: Mapping[str, str]) -> str:
    """Return an environment with the libraries that a run used, at the versions that it had."""
    used, pins = sorted(used), [f"{name}=={version}" for name, version in installed.items()]

    def fill(folder: Path) -> None:
        if used:
            _install(folder, "--overrides", _listed(folder / "pins.txt", pins), *used)

    series = ".".join(version.split(".")[:2])
    python = _find(version) or find_version(series)
    return _kept(python, (used, pins), f"Python {series} and the run's libraries", fill)


def find_version(version: str) -> str:
    """Return an installed interpreter of some version."""
    if not (found := _find(version)):
        raise InputError(
            f"there is no Python {version} on PATH, or among uv's and pyenv's. "
            f"Put one on PATH, or run `uv python install {version}`."
        )
    return found


def _find(version: str) -> str | None:
    try:
        return _uv("python", "find", "--system", "--no-project", version).strip()
    except InputError:  # pyenv hides all but the chosen one
        home = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv", "versions")
        found = [*home.glob(f"{version}/bin/python"), *home.glob(f"{version}.*/bin/python")]
        return str(found[0]) if found else None


def _kept(python: str, made_of: object, what: str, fill: Callable[[Path], None]) -> str:
    folder = Path(cache_folder(), "environments", fingerprint((python, made_of))[:16])
    if (folder / _READY).exists():
        return str(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with lease(folder):
        if not (folder / _READY).exists():
            say(f"Building an environment with {what}. It is kept in {folder}.")
            shutil.rmtree(folder, ignore_errors=True)
            try:
                _uv("venv", "--no-project", "--python", python, str(folder))
                fill(folder)
            except InputError as error:
                shutil.rmtree(folder, ignore_errors=True)
                raise InputError(f"cannot install {what}: {error}") from None
            (folder / _READY).touch()
    return str(folder)


def _install(folder: Path, *words: str) -> None:
    # Copies, since an edit to a linked file would reach every environment that shares it.
    options = "--compile-bytecode", "--link-mode=copy", "--python", str(folder / "bin/python")
    _uv("pip", "install", *options, *words)


def _listed(path: Path, lines: Iterable[str]) -> str:
    path.write_text("".join(f"{line}\n" for line in lines))
    return str(path)


def _uv(*words: str) -> str:
    from uv import find_uv_bin

    done = subprocess.run(
        [find_uv_bin(), "--color=never", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise InputError(both_ends(done.stderr))
    return done.stdout
