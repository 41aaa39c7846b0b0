"""`triptych list` and `triptych clean`."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..analysis.run_list import Entry, entries_in, telling_keys
from ..base.errors import InputError, amount_of_memory
from ..base.location import Location, reason
from ..config.config_folders import Catalogue
from ..runs.deleting import delete_run, own_files
from ..runs.differences import summed_up
from ..runs.file_names import MANIFEST
from ..runs.labels import Labels
from ..runs.lookup import load, versions_of
from ..runs.manifest import version_of
from ..runs.states import RunState
from ..runs.status import in_words, unfinished_in
from ..views.blocks import Note, Table
from .history_and_labels import when
from .terminal import draw

_NOTE_WIDTH = 60


def list_command(args: argparse.Namespace) -> None:
    """Print the jobs, the experiments and the runs or, with a filter, only the runs that match."""
    is_filtered, out = bool(args.tag or args.job or args.state), Location.parse(args.home)
    catalogue = Catalogue(args.config_dir)
    for group in () if is_filtered else ("job", "experiment"):
        options = [
            {group: name, "from": catalogue.source_of(path), "about": _first_comment(path)}
            for name, path in catalogue.options(group).items()
            if group != "job" or "/" not in name or name in catalogue.targets()
        ]
        draw([Table(f"{group.capitalize()}s", options)])
    everything = entries_in(out, with_changes=True)
    changed = {entry.folder.name: entry.changes for entry in everything}
    for entry in everything:
        for step in entry.manifest.get("steps", ()):
            entry.changes.extend(changed.get(step["run"], []))
    entries = [each for each in everything if _is_chosen(args, each.manifest, each.labels.tags)]
    rows = [_row(entry, keys) for entry, keys in zip(entries, telling_keys(entries), strict=True)]
    unused = [
        name
        for name in ("keys", "tags", "note", "out of date")
        if not any(row[name] for row in rows)
    ]
    draw([Table(f"Runs in {out}", [{k: v for k, v in r.items() if k not in unused} for r in rows])])
    unfinished = {n: each for n, each in unfinished_in(out).items() if _is_chosen(args, each, [])}
    draw(Note(in_words(name, status)) for name, status in unfinished.items())
    if not rows and not unfinished:
        none = f"None of the {len(everything):,} runs in {out} matches."
        draw([Note(none if everything else f"There is no run in {out} yet.")])


def clean_command(args: argparse.Namespace) -> None:
    """Delete stored results or, with --versions, a run's earlier versions, and print the sizes."""
    from ..store.cleaning import clean_all, clean_some

    out, is_partial = Location.parse(args.home), args.unused or args.older_than is not None
    if args.versions and is_partial:
        raise InputError("--versions goes alone. Drop --unused and --older-than.")
    try:
        if args.versions:
            _drop_versions(args)
            return
        dry = args.dry_run
        sizes = (
            clean_some(out, args.older_than, args.unused, dry)
            if is_partial
            else clean_all(out, dry)
        )
    except OSError as error:
        raise InputError(f"cannot clean {out}: {reason(error)}. Check --out.") from None
    verb, freed = "Would free" if dry else "Freed", amount_of_memory(sum(sizes.freed.values()))
    rows = [
        {
            "store": name,
            "held": amount_of_memory(size),
            verb.lower(): amount_of_memory(sizes.freed[name]),
        }
        for name, size in sorted(sizes.held.items())
    ]
    stay = "Run folders and their earlier versions stay."
    draw([Table("", rows), Note(f"{verb} {freed} from the store in {out}. {stay}")])


def _drop_versions(args: argparse.Namespace) -> None:
    run = load(args.versions, args.out)
    if Labels.of(run.home).frozen:
        raise InputError(
            f"{run.home} is frozen. Thaw it with `triptych freeze {run.home.name} --undo`."
        )
    *earlier, (_, newest) = versions_of(run.home)
    is_numbered = args.versions.rpartition("@")[2] == str(run.version) and "@" in args.versions
    if newest["state"] == RunState.PUBLISHING or (is_numbered and not run.is_earlier):
        raise InputError(f"{args.versions} is the newest whole version, which clean leaves alone.")
    for folder, manifest in earlier:
        if not is_numbered or version_of(manifest) == run.version:
            own, sizes = own_files(folder, manifest), folder.files()
            size = amount_of_memory(sum(sizes.get(name, 0) for name in (*own, MANIFEST)))
            if not args.dry_run:
                delete_run(folder, own)
            if yours := sorted(sizes.keys() - {*own, MANIFEST}):
                draw([Note(f"Kept in {folder}, as yours or edited: {summed_up(yours)}.")])
            verb = "Would free" if args.dry_run else "Freed"
            draw([Note(f"{verb} {size}: {run.home.name}@{version_of(manifest)}.")])
    if not earlier:
        draw([Note(f"{run.name} has no earlier version.")])


def _is_chosen(args: argparse.Namespace, about: Mapping[str, Any], tags: list[str]) -> bool:
    is_of_the_job = args.job is None or args.job.rpartition(":")[2].lower() in about["jobs"]
    return (
        is_of_the_job and args.state in (None, about["state"]) and set(args.tag or ()) <= set(tags)
    )


def _row(entry: Entry, keys: str) -> dict[str, Any]:
    manifest, labels = entry.manifest, entry.labels
    note = " ".join(labels.notes[-1]["text"].split()) if labels.notes else ""
    return {
        "run": entry.folder.name,
        "state": manifest["state"] + (", frozen" if labels.frozen else ""),
        "jobs": ", ".join(manifest["jobs"]),
        "points": len(manifest["config"]["points"]),
        "created (UTC)": when(manifest["created"]),
        "out of date": summed_up(dict.fromkeys(entry.changes), 1),
        "keys": keys,
        "tags": ", ".join(labels.tags),
        "note": note if len(note) <= _NOTE_WIDTH else f"{note[: _NOTE_WIDTH - 1]}…",
    }


def _first_comment(path: Path) -> str:
    comments = [
        line[1:].strip()
        for line in path.read_text("utf-8-sig", errors="replace").splitlines()
        if line[:1] == "#"
    ]
    return next((line for line in comments if not line.startswith("@package")), "")
