"""Sets the runs in one `out` side by side: for `list`, and as the table `runs`."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow as pa

from ..base.errors import InputError
from ..base.location import Location, reason
from ..base.text import as_brief_text, as_text
from ..runs.differences import in_brief, values_by_key
from ..runs.labels import Labels
from ..runs.lookup import runs_in
from ..runs.manifest import Manifest, version_of
from .outdated import changes_since


@dataclass(frozen=True)
class Entry:
    """One run in `out`: its folder, its manifest and its labels."""

    folder: Location
    manifest: Manifest
    labels: Labels
    changes: list[str]
    """What has changed since the run, if that was asked for."""


def entries_in(out: Location, with_changes: bool = False) -> list[Entry]:
    """Return the runs in `out`, and if asked, what has changed since each."""
    changes: dict[str, list[str]] = {}

    def note_changes(folder: Location, manifest: Manifest) -> None:
        changes[folder.name] = changes_since(folder, manifest)

    try:
        return [
            Entry(folder, manifest, Labels.of(folder), changes.get(folder.name, []))
            for folder, manifest in runs_in(out, look_at=note_changes if with_changes else None)
        ]
    except OSError as error:
        raise InputError(f"cannot read {out}: {reason(error)}. Check --out.") from None


def telling_keys(entries: Sequence[Entry]) -> list[str]:
    """Return, for each run, the keys that tell it apart, as `key=values` text.

    They are those that it sweeps, or in which the runs of its jobs differ.
    """
    values = [values_by_key(entry.manifest, as_brief_text) for entry in entries]
    seen: dict[tuple[Any, ...], set[tuple[str, ...]]] = {}
    for own in values:
        for key, each in own.items():
            seen.setdefault((key, *own["job"]), set()).add(tuple(each))
    return [
        " ".join(
            f"{key.removeprefix('job.')}={in_brief(each)}"
            for key, each in own.items()
            if key != "job" and (len(each) > 1 or len(seen[(key, *own["job"])]) > 1)
        )
        for own in values
    ]


def runs_table(entries: Sequence[Entry]) -> pa.Table:
    """Return the table `runs`, with a row for each run and a column for each parameter.

    A parameter has its value where all of a run's points share it, and is null elsewhere.
    """
    manifests, labels = [each.manifest for each in entries], [each.labels for each in entries]
    names = [entry.folder.name for entry in entries]
    columns = {
        "name": pa.array(names),
        "run": pa.array(names),
        "state": pa.array([each["state"] for each in manifests]),
        "created": pa.array(
            [datetime.fromisoformat(m["created"]).replace(tzinfo=None) for m in manifests]
        ),
        "tags": pa.array([each.tags for each in labels], pa.list_(pa.string())),
        "notes": pa.array(
            [[n["text"] for n in each.notes] for each in labels], pa.list_(pa.string())
        ),
        "frozen": pa.array([each.frozen for each in labels]),
        "version": pa.array(map(version_of, manifests), pa.int64()),
        "points": pa.array([len(each["config"]["points"]) for each in manifests]),
        "command": pa.array([each["command"] for each in manifests]),
    }
    shared = [_shared(manifest) for manifest in manifests]
    for key in dict.fromkeys(key for own in shared for key in own):
        columns[key.replace(".", "_")] = _column([own.get(key) for own in shared])
    return pa.table(columns)


def _shared(manifest: Manifest) -> dict[str, Any]:
    common = {k: v for job in manifest["config"]["common"].values() for k, v in job.items()}
    return {
        k: common.get(k) if len(each) == 1 else None for k, each in values_by_key(manifest).items()
    }


def _column(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    with contextlib.suppress(pa.ArrowException, OverflowError):
        if kinds and (kinds <= {int, float} or kinds == {bool}):
            return pa.array(values)
    return pa.array([None if value is None else as_text(value) for value in values], pa.string())
