"""Packs a run or a study into one zip file that holds no secret, and unpacks it again."""

import contextlib
import hashlib
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from ..base.errors import InputError
from ..base.location import Location
from ..config.source_files import place_of_input
from ..runs.file_names import MANIFEST, REPORT
from ..runs.manifest import listed_files
from ..runs.originals import original_of
from ..runs.results import Results
from ..runtime.facts import file_states
from ..runtime.facts.kinds import CachedFileFact, Fact, FileFact
from ..runtime.facts.path_regions import is_installed_by_the_system
from .redaction import SecretFiles

CONTENTS, RUNS, PROJECT = "triptych-pack.json", "runs", "project"
_VERSION = 1
_README = """This is the Triptych run {name}. To compute it again and compare, in any folder:

    triptych rerun FILE.zip

That executes the code in it, so do it only if you trust the sender. Add --rebuild to get the
libraries in requirements.txt. Each folder in runs/ has a run's tables and source, and project/ has
files that it read. {contents} lists what was left out.
"""


@dataclass
class Contents:
    """The list of what a pack holds and lacks."""

    run: str
    files: list[str] = field(default_factory=list)
    """The project's files that it holds."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each other file that was read is not in it."""
    version: int = _VERSION


def pack(
    runs: list[Results], file: IO[bytes], room: int, environment: Mapping[str, str]
) -> Contents:
    """Write a zip of some runs, the main one first, with up to `room` bytes of files they read."""
    contents = Contents(runs[0].home.name)
    found = _readable(runs, contents.left_out)
    secrets = SecretFiles(environment, {k: v for run in runs for k, v in _secrets_of(run).items()})
    suspect = secrets.among(
        {name: path for name, path in found.items() if path.stat().st_size <= room}
    )
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False
    ) as archive:
        for run in runs:
            for name in (MANIFEST, *listed_files(run.manifest), *_report_of(run)):
                _add(archive, run.location / name, f"{RUNS}/{run.home.name}/{name}")
            for name in run.manifest.get("withheld", {}).get("files", ()):
                contents.left_out[name] = "it holds a secret"
        for name, path in sorted(found.items(), key=lambda pair: pair[1].stat().st_size):
            if name in suspect or name in contents.left_out:
                contents.left_out[name] = "it holds a secret"
            elif (size := path.stat().st_size) > room:
                contents.left_out[name] = "there is no room for it: raise --max-mb"
            else:
                room -= size
                archive.write(path, f"{PROJECT}/{name}")
                contents.files.append(name)
        archive.writestr("requirements.txt", "".join(sorted(set(_requirements(runs)))))
        archive.writestr("README.txt", _README.format(name=contents.run, contents=CONTENTS))
        archive.writestr(CONTENTS, json.dumps(vars(contents), indent=1))
    return contents


def unpack(file: str, folder: Path) -> tuple[Results, Contents]:
    """Unpack a pack into an empty folder, and return its main run and its list."""
    try:
        with zipfile.ZipFile(file) as archive:
            contents = Contents(**json.loads(archive.read(CONTENTS)))
            for entry in archive.infolist():
                path = Path(archive.extract(entry, folder))
                if entry.external_attr >> 16 & 0o100:
                    path.chmod(0o755)
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError):
        raise InputError(
            f"{file} is damaged, or is no pack of this Triptych. Ask for it again."
        ) from None
    (folder / PROJECT).mkdir(exist_ok=True)
    return Results(Location.parse(str(folder / RUNS / Path(contents.run).name))), contents


def _add(archive: zipfile.ZipFile, source: Location, name: str) -> None:
    # Parquet is compressed already, so deflating it would only take time.
    method = zipfile.ZIP_STORED if name.endswith(".parquet") else None
    if source.is_local:
        archive.write(source.path, name, method)
    else:
        archive.writestr(name, source.read(), method)


def _report_of(run: Results) -> list[str]:
    return [REPORT] if (run.location / REPORT).is_file() else []


def _secrets_of(run: Results) -> dict[str, str]:
    with contextlib.suppress(InputError):
        return original_of(run)[1]
    return {}


def _readable(runs: list[Results], left_out: dict[str, str]) -> dict[str, Path]:
    """Return the project's files that the runs read and did not save, by their paths in it.

    Those that cannot be had as they were go into `left_out`.
    """
    found = {}
    for run in runs:
        home = run.manifest.get("home", {}).get("folder", ".")
        for name, is_same in _files_read(run):
            paths = (path for path in (Path(name), Path(home, name)) if path.is_file())
            if name.startswith(("..", "/", "~")):
                left_out[name] = "it is outside the project"
            elif path := next(filter(is_same, paths), None):
                found[name] = path
            else:
                left_out[name] = "it has changed since the run, or is gone"
    return found


def _files_read(run: Results) -> Iterator[tuple[str, Any]]:
    """Yield each unsaved file that a run read, with a test of whether a file is still that one."""
    saved, sources = run.manifest.get("saved", {}), run.manifest.get("sources") or {}
    for name, digest in run.manifest["inputs"].items():
        if place_of_input(name, digest) not in saved and name not in sources:
            yield (
                name,
                lambda path, digest=digest: hashlib.sha256(path.read_bytes()).hexdigest() == digest,
            )
    for fact in map(Fact.from_json, run.manifest.get("dependencies", ())):
        if (
            not isinstance(fact, FileFact)
            or isinstance(fact, CachedFileFact)
            or fact.subject[1] in saved
        ):
            continue
        is_a_file = fact.digest not in (file_states.ABSENT, file_states.FOLDER)
        if is_a_file and not is_installed_by_the_system(fact):
            name = fact.path if fact.subject[1].startswith("..") else fact.subject[1]
            yield name, lambda path, fact=fact: fact.look_at(os.path.abspath(path)) == fact.digest


def _requirements(runs: list[Results]) -> Iterator[str]:
    for run in runs:
        for python in run.manifest.get("pythons", {}).values():
            yield f"# Python {python['version']}\n"
        for fact in run.manifest.get("dependencies", ()):
            if (
                fact["kind"] == "library"
                and fact["name"] != "python"
                and fact["digest"][:1].isdigit()
            ):
                yield f"{fact['name']}=={fact['digest'].split()[0]}\n"
