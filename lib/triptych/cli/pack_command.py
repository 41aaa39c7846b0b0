"""`triptych pack`, which puts a run or a study in one file."""

import argparse
import tempfile
from pathlib import Path

from ..analysis.verify import file_problems
from ..base.errors import InputError, TriptychError, amount_of_memory
from ..base.location import Location
from ..jobspec.session import current
from ..pipeline.archive import pack
from ..runs.lookup import load
from ..views.blocks import Note, Table, counted
from .output_files import check_output
from .rerun_command import runs_to_repeat
from .terminal import draw

_MOST_LISTED = 30


def pack_command(args: argparse.Namespace) -> None:
    """Write a zip of a run or a study, and print what it left out."""
    main = load(args.run, args.out)
    runs = list({run.path: run for run in (main, *runs_to_repeat(main))}.values())
    if problem := next(file_problems(main), None):
        raise TriptychError(f"{main.path} was altered: {problem}. Run it again.")
    target = Path(args.output or f"{main.home.name}.zip")
    if target.suffix.lower() != ".zip" or "://" in (args.output or ""):
        raise InputError("--output must be a local file whose name ends in .zip.")
    check_output(Location.parse(str(target)), runs)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".pack") as scratch:
        with (draft := Path(scratch, "draft")).open("wb") as file:
            contents = pack(runs, file, args.max_mb * 10**6, current().environment)
        draft.replace(target)
    rows = [{"file": name, "why": why} for name, why in contents.left_out.items()]
    needed = {
        name: None for run in runs for name in run.manifest.get("withheld", {}).get("needed", ())
    }
    draw([Table("Left out", rows[:_MOST_LISTED], len(rows))])
    draw([Note(f"A rerun will ask for these secrets: {', '.join(needed)}.")] if needed else [])
    size, files = (
        amount_of_memory(target.stat().st_size),
        counted(len(contents.files), "further file"),
    )
    draw([Note(f"{target} ({size}) holds {main.name}, its source, and {files} that it read.")])
