"""Keeps a run as it was before its secrets were withheld, for the runs that compute from it.

The copy is in the store, which holds the tasks' real results anyway and is not for sharing.
"""

import json
from collections.abc import Iterable, Mapping

from ..base.errors import InputError
from ..base.fingerprint import fingerprint
from ..base.location import Location
from .file_names import MANIFEST, ORIGINALS, STORE
from .manifest import Manifest, listed_files, write_manifest
from .results import Results

_SECRETS = "secrets.json"


def keep_original(
    draft: Location,
    manifest: Manifest,
    paths: Iterable[str],
    secrets: Mapping[str, str],
    out: Location,
    salt: str,
) -> str:
    """Copy a draft's manifest and some of its files into the store, and return the copy's name.

    The name follows the content, since no task's use of a path in the store is watched. The salt
    keeps it from being used to test guesses at a secret.
    """
    content = {k: v for k, v in listed_files(manifest).items() if not k.startswith("tasks/")}
    folder = out / STORE / ORIGINALS / (name := fingerprint((salt, content)))
    for path in paths:
        (draft / path).copy_to(folder / path)
    (folder / _SECRETS).write(json.dumps(secrets).encode())
    write_manifest(folder, manifest)
    return name


def is_original_lost(out: Location, manifest: Manifest) -> bool:
    """Return whether values were withheld from a run, and the store no longer has them."""
    name = manifest.get("withheld", {}).get("original", "")
    return bool(name) and not (out / STORE / ORIGINALS / name / MANIFEST).exists()


def original_of(run: Results) -> tuple[Results, dict[str, str]]:
    """Return a run with its real values, and the secrets among them by name.

    That is the run itself if no value was withheld. Raise InputError if the values are lost.
    """
    if not (name := run.manifest.get("withheld", {}).get("original")):
        return run, {}
    if is_original_lost(out := run.home.parent, run.manifest):
        raise InputError(
            f"secrets were withheld from the tables of {run.name}, and the store no longer has "
            "their real values. Run its command again, with --force."
        )
    folder = out / STORE / ORIGINALS / name
    return Results(folder), json.loads((folder / _SECRETS).read())
