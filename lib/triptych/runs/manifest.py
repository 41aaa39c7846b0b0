"""Reads and writes `manifest.json`: what a run folder holds and where it came from."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, TypedDict, cast

from ..base.errors import InputError
from ..base.location import Location
from .file_names import MANIFEST, SAVED
from .migration import migrated

FORMAT_VERSION = 1


class Manifest(TypedDict, total=False):
    """A run's record of how it was made. A stored one has `_FIELDS`, and may lack any other."""

    format_version: int
    name: str
    state: str
    identity: str
    """A hash of what was asked."""
    created: str
    seconds: float
    command: str
    config: dict[str, Any]
    jobs: dict[str, dict[str, Any]]
    points_done: int
    points_left_out: int

    search: Any
    """A search's settings, or None."""
    confirmed: dict[str, Any]
    """What a search's best trial gave on fresh seeds."""
    stopped: dict[str, Any]
    """Why a search ended early, and after how many trials."""
    by: list[str]
    """The keys that pick the problem."""
    precision: Any
    """The settings of a sweep that adds seeds until it is precise enough, or None."""
    imprecise: Any
    steps: list[dict[str, Any]]
    """Only a study has these."""
    study: str | None
    lacks: list[str]

    tables: dict[str, dict[str, Any]]
    artifacts: dict[str, str]
    saved: dict[str, str]
    config_files: dict[str, str]
    inputs: dict[str, str]
    """These four give each file's SHA-256."""
    warnings: list[str]
    notes: list[str]
    """These two hold what the run told its user."""
    progress: dict[str, Any]
    """Only the temporary copy of an unfinished run has this."""
    withheld: dict[str, Any]
    """The names of the secrets and files that were kept out of the folder."""

    dependencies: list[dict[str, Any]]
    """The facts behind its results."""
    kept: list[dict[str, Any]]
    sources: dict[str, dict[str, Any]]
    versions: dict[str, str]
    pythons: dict[str, dict[str, Any]]
    git: dict[str, Any] | None
    home: dict[str, Any]
    attempt: str

    version: int
    replaced: Any
    """What changed since the run's last version, or None."""
    replaces: list[str]
    """While it is being published, the older run's files."""


_FIELDS = ("name", "state", "identity", "created", "command", "config", "jobs", "tables")


def read_manifest(folder: Location) -> Manifest:
    """Return a run's manifest. Raise InputError if it is missing, damaged or too new."""
    try:
        manifest = json.loads((folder / MANIFEST).read())
        version = int(manifest["format_version"])
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{folder} is not a finished run: it has no {MANIFEST}. `triptych list` shows the runs."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise _damaged(folder) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} is in format version {version}, and this Triptych reads up to "
            f"{FORMAT_VERSION}. Upgrade Triptych to open it."
        )
    if any(field not in manifest for field in _FIELDS):
        raise _damaged(folder)
    return cast(Manifest, migrated(manifest))


def write_manifest(folder: Location, manifest: Manifest) -> None:
    """Write a manifest into a run's folder, in place of any that is there."""
    (folder / MANIFEST).write(_as_json(manifest).encode())


def _as_json(manifest: Manifest) -> str:
    """Return JSON with a line for each field. Indenting it all takes Python ten times as long."""
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in manifest.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def version_of(manifest: Manifest) -> int:
    """Return a run's version number, which is 1 if the manifest gives none."""
    return int(manifest.get("version", 1))


def parameters_of(manifest: Manifest) -> list[dict[str, Any]]:
    """Return each point's whole config: its job's common values, and its own."""
    config = manifest["config"]
    return [config["common"][own["job"]] | own for own in config["points"]]


def effort_keys(manifest: Manifest, job: str) -> list[str]:
    """Return the keys that say how a job worked, and not what it was asked.

    In older runs they had fixed names, which only the shipped jobs are sure to have meant so.
    """
    entry = manifest["jobs"][job]
    usual = ["job.batch", "job.time_limit"] if entry["module"].startswith("triptych.jobs.") else []
    return list(entry.get("effort", usual))


def table_files(manifest: Manifest) -> dict[str, str | None]:
    """Return the SHA-256 of each file of a run's tables, by its path in the run folder.

    Older runs have None for the files of `METADATA_TABLES`.
    """
    return {
        f"{table}/{name}": checksum
        for table, entry in manifest["tables"].items()
        for name, checksum in entry["files"].items()
    }


def listed_files(manifest: Manifest) -> dict[str, str | None]:
    """Return the SHA-256 of each table file, saved source and artifact of a run, by path."""
    saved = {f"{SAVED}/{name}": checksum for name, checksum in manifest.get("saved", {}).items()}
    return table_files(manifest) | saved | dict(manifest.get("artifacts", {}))


def changed_files(folder: Location, manifest: Manifest, within: Sequence[str] = ()) -> list[str]:
    """Return the paths of a run's files that are missing, or are not what it wrote.

    `within` narrows the check to some tables.
    """
    return [
        path
        for path, checksum in listed_files(manifest).items()
        if not within or path.partition("/")[0] in within
        if not (folder / path).exists() or (checksum and checksum != sha256(folder / path))
    ]


def sha256(file: Location) -> str:
    """Return a file's SHA-256 in hexadecimal, reading it a block at a time."""
    digest = hashlib.sha256()
    with file.system.open_input_stream(file.path, compression=None) as stream:
        while block := stream.read(1 << 22):
            digest.update(block)
    return digest.hexdigest()


def _damaged(folder: Location) -> InputError:
    return InputError(
        f"{folder / MANIFEST} is damaged, or is not Triptych's. Move the folder away and run again."
    )
