"""The commands that look after a run: history, freeze, tag and note."""

import argparse
import re
from collections.abc import Iterator
from datetime import datetime, timezone

from ..base.errors import InputError, excerpt
from ..runs.differences import summed_up
from ..runs.labels import Labels
from ..runs.lookup import load, versions_of
from ..runs.manifest import Manifest, version_of
from ..runs.results import Results
from ..views.blocks import Block, Note, Table
from .terminal import draw


def history_command(args: argparse.Namespace) -> None:
    """Print a run's versions and what changed in each, and then its labels."""
    run = load(args.run, args.out)
    rows = [
        {
            "version": f"{run.home.name}@{version_of(manifest)}",
            "created (UTC)": when(manifest["created"]),
            "state": manifest["state"],
            "points": len(manifest["config"]["points"]),
            **_since_the_last(manifest),
        }
        for _, manifest in versions_of(run.home)
    ]
    draw([Table("", rows), *labels_of(run)])


def freeze_command(args: argparse.Namespace) -> None:
    """Protect a run from being replaced or, with --undo, lift the protection."""
    run = _newest(args)
    labels = Labels.of(run.home)
    labels.frozen = not args.undo
    labels.save(run.home)
    draw([Note(f"{run.name} {'can be replaced again' if args.undo else 'is frozen'}.")])


def tag_command(args: argparse.Namespace) -> None:
    """Add tags to a run or, with --remove, take them off."""
    run = _newest(args)
    labels = Labels.of(run.home)
    for word in args.words:
        if not re.fullmatch(r"[^\s,]{1,100}", word) or not word.isprintable():
            raise InputError(f"{excerpt(word)} is no tag. Write one word, or use `triptych note`.")
        if args.remove and word not in labels.tags:
            raise InputError(f"{run.name} has no tag {word}. Its tags: {', '.join(labels.tags)}.")
    tags = dict.fromkeys([*labels.tags, *args.words])
    labels.tags = [tag for tag in tags if not (args.remove and tag in args.words)]
    labels.save(run.home)
    draw([Note(f"Tags of {run.name}: {', '.join(labels.tags) or 'none'}.")])


def note_command(args: argparse.Namespace) -> None:
    """Add a dated note on one version of a run."""
    run = load(args.run, args.out)
    labels, now = Labels.of(run.home), datetime.now(timezone.utc).isoformat(timespec="seconds")
    labels.notes.append({"text": " ".join(args.words), "written": now, "version": run.version})
    labels.save(run.home)
    draw([Note(f"Noted on {run.home.name}@{run.version}.")])


def labels_of(run: Results) -> Iterator[Block]:
    """Yield the lines that say whether a run is frozen, and give its tags and notes."""
    labels = Labels.of(run.home)
    if labels.frozen:
        yield Note(f"{run.home.name} is frozen.")
    if labels.tags:
        yield Note(f"Tags: {', '.join(labels.tags)}")
    for note in labels.notes:
        yield Note(f"Note on version {note['version']}, {when(note['written'])}: {note['text']}")


def when(created: str) -> str:
    """Shorten an ISO timestamp to the minute, like `2024-03-31 20:15`."""
    return created[:16].replace("T", " ")


def _since_the_last(manifest: Manifest) -> dict[str, str]:
    if not (replaced := manifest.get("replaced")):
        return {"tables": "", "what changed": ""}
    tables = ", ".join(replaced["tables_changed"])
    changes = summed_up(replaced["changes"])
    return {"tables": f"differ: {tables}" if tables else "identical", "what changed": changes}


def _newest(args: argparse.Namespace) -> Results:
    run = load(args.run, args.out)
    if run.is_earlier:
        raise InputError(
            f"{run.name} is an earlier version, which nothing replaces and no list shows. "
            f"Name {run.home.name} itself, or write a note on this version."
        )
    return run
