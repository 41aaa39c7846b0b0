"""Copies the code that a cluster needs, since its nodes share no disk with us."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ..base.errors import InputError, amount_of_memory
from ..base.text import say
from ..config import source_files
from ..config.run_setup import RunSetup
from ..executors.interface import Shipment
from ..jobspec.environments import requirement
from ..runs.lookup import runs_in
from ..runs.manifest import read_manifest
from ..runtime.facts.code import LibraryFact, ModuleFact
from ..runtime.facts.kinds import Fact, FileFact
from ..runtime.facts.libraries import REINSTALLABLE, version_of
from ..runtime.facts.module_origins import find_module, is_source, is_triptychs
from ..runtime.folders import PACKAGE
from ..secrecy.rules import is_secret_file
from ..tracking.code import imports_in

PACKAGE_BYTES = 90_000_000
"""Ray's dashboard takes a package of up to 100 MiB."""
SENT_OF_A_KEYS_FOLDER = 100_000, PACKAGE_BYTES


def shipment_of(setups: list[RunSetup]) -> Shipment:
    """Return how to stage some runs' code, and the modules and libraries to check on nodes."""

    def stage(folder: Path) -> dict[str, Any]:
        for setup in setups:
            stage_job(setup, folder / "user")
        return {"py_modules": [str(stage_package(folder))], "working_dir": str(folder / "user")}

    here = [job for setup in setups for job in setup.jobs.values() if not any(job.pythons.values())]
    declared = (setup.settings.libraries for setup in setups if not setup.pythons)
    libraries = {
        name for names in (*declared, *(job.job.libraries for job in here)) for name in names
    }
    return Shipment(stage, sorted({job.spec.module for job in here} - {""}), sorted(libraries))


def stage_package(folder: Path) -> Path:
    """Copy Triptych into a folder as one plain package, however it is installed. Return its path.

    A wheel would bring in pip.
    """
    target = folder / "triptych"
    litter = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, target, ignore=litter)
    for part in ("conf", "jobs"):
        source = str(files(f"triptych.{part}"))
        shutil.copytree(source, target / part, ignore=litter, dirs_exist_ok=True)
    return target


def stage_job(setup: RunSetup, target: Path) -> None:
    """Copy the user's code and declared files into `target`, each where the job will look for it.

    Raise InputError if they are more than Ray can send.
    """
    facts = _code_facts(setup)
    contents = {"triptych.keep": b""}  # Ray refuses an empty folder
    declared, _, too_large = source_files.declared_files(setup, SENT_OF_A_KEYS_FOLDER)
    for name in too_large:
        say(f"{name} is too large to send, so the nodes must have it at that path.")
    # A .rayignore would have Ray leave files out, and no setting stops that.
    declared = {name: path for name, path in declared.items() if path.name != ".rayignore"}
    files = dict(source_files.config_files(setup)) | declared
    if setup.request.config_dir:
        folder = Path(setup.request.config_dir)
        files |= {path.relative_to(folder).as_posix(): path for path in _importable(folder)}
    for loaded in setup.jobs.values():
        files |= _package_of(loaded.spec.module)
    files |= _libraries_from_folders(facts) | _read_by_its_command(setup)
    if (size := sum(path.stat().st_size for path in files.values())) > PACKAGE_BYTES:
        largest = max(files.values(), key=lambda path: path.stat().st_size)
        raise InputError(
            f"the job's code and declared files hold {amount_of_memory(size)}, and Ray sends up "
            f"to {amount_of_memory(PACKAGE_BYTES)}. Take {largest} through a key of type "
            "triptych.InputFile, which may hold 1 GB, or put it on the nodes."
        )
    contents |= {name: path.read_bytes() for name, path in files.items()}
    contents |= source_files.sources(facts)
    source_files.write_files(_imported_later(contents, setup) | contents, target)


def libraries_of(setup: RunSetup, declared_only: bool = False) -> dict[str, str]:
    """Return the requirement for each library that the jobs need, by its canonical name.

    Each is pinned to this machine's version unless one is given.
    """
    wanted = [*setup.settings.libraries, *(n for j in setup.jobs.values() for n in j.job.libraries)]
    if not declared_only:
        used = (fact for fact in _code_facts(setup) if isinstance(fact, LibraryFact))
        wanted = [*sorted(fact.name for fact in used if REINSTALLABLE not in fact.digest), *wanted]
    found: dict[str, str] = {}
    for text in (text for text in wanted if text not in ("python", "triptych", "ray")):
        asked = requirement(text)
        version = None if asked.specifier else version_of(asked.name)
        found[canonicalize_name(asked.name)] = f"{text}=={version}" if version else text
    return found


def _read_by_its_command(setup: RunSetup) -> dict[str, Path]:
    """Return the working folder's files that a command names, or read when it ran here."""
    if not setup.request.program:
        return {}
    values = (value for point in setup.request.points for value in point.values())
    names = {
        word.rpartition("=")[2] for word in (*setup.request.program, *values) if type(word) is str
    }
    modules = {job.module for job in setup.jobs.values()}
    for folder, manifest in runs_in(setup.out) if setup.out.is_local else ():
        if modules & {job["module"] for job in manifest["jobs"].values()}:
            facts = read_manifest(folder).get("dependencies", ())
            read = (each for each in facts if each["kind"] == FileFact.kind)
            names.update(each["place"] for each in facts if each.get("saved_as"))
            names.update(dict(each.get("anchors", ())).get("", each["name"]) for each in read)
    inside = (os.path.normpath(name) for name in names if name and not name.startswith(("/", "..")))
    return {
        name: Path(name) for name in inside if os.path.isfile(name) and not is_secret_file(name)
    }


def _code_facts(setup: RunSetup) -> set[Fact]:
    return {fact for loaded in setup.jobs.values() for fact in loaded.code_facts()}


def _libraries_from_folders(facts: set[Fact]) -> dict[str, Path]:
    """Return the files of pure Python libraries that were installed from a folder or from git.

    No index has such a library, so its files are sent.
    """
    found: dict[str, Path] = {}
    for fact in facts:
        if isinstance(fact, LibraryFact) and REINSTALLABLE in fact.digest:
            own = [each for each in distribution(fact.name).files or () if each.parts[0] != ".."]
            if not any(each.suffix == ".so" for each in own):
                found |= {str(each): Path(each.locate()) for each in own if each.suffix != ".pyc"}
    return found


def _package_of(module: str) -> dict[str, Path]:
    """Return the Python and web files of the user's package that holds a job's module.

    A job's view, with its templates and scripts, is loaded only when the run has ended.
    """
    top = module.partition(".")[0]
    spec = find_module(top) if top not in ("", "triptych") else None
    if not (spec and spec.origin and spec.submodule_search_locations and is_source(spec.origin)):
        return {}
    home = Path(spec.origin).parent
    own = (path for path in home.rglob("*") if path.suffix in (".py", ".html", ".js", ".css"))
    return {path.relative_to(home.parent).as_posix(): path for path in own if path.is_file()}


def _importable(folder: Path) -> Iterator[Path]:
    yield from sorted(path for path in folder.glob("*.py") if path.is_file())
    for inner in sorted(folder.iterdir()):
        if inner.name.isidentifier() and inner.is_dir() and any(inner.glob("*.py")):
            yield from _importable(inner)


def _imported_later(contents: dict[str, bytes], setup: RunSetup) -> dict[str, bytes]:
    """Return the source modules named by imports inside functions, which have not run yet."""
    found: dict[str, bytes] = {}
    waiting = [name for path, text in contents.items() for name in _imports_in(path, text)]
    waiting += [name for code in setup.request.code.values() for name in code.imports]
    seen = set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        waiting += name.rpartition(".")[:1] if "." in name else ()
        spec = find_module(name)
        if (
            spec
            and spec.origin
            and spec.origin.endswith(".py")
            and is_source(spec.origin)
            and not is_triptychs(spec.origin)
        ):
            path = ModuleFact(name, "", spec.origin).shown
            found[path] = Path(spec.origin).read_bytes()
            waiting += _imports_in(path, found[path])
    return found


def _imports_in(path: str, text: bytes) -> set[str]:
    with contextlib.suppress(SyntaxError, ValueError):
        if path.endswith(".py"):
            return imports_in(compile(text, path, "exec"), ".".join(Path(path).parts[:-1]))
    return set()
