"""`triptych list` and `triptych clean`."""

import argparse
from pathlib import Path

from ..analysis.blocks import Note, Table
from ..analysis.results import runs_in
from ..base.errors import InputError, amount_of_memory
from ..base.location import Location, reason
from ..base.sources import CONF
from ..base.text import decode
from ..pipeline.store import Store
from .terminal import draw


def list_command(args: argparse.Namespace) -> None:
    homes = [
        CONF,
        *([Path(args.config_dir)] if args.config_dir else []),
    ]
    experiments = [
        {"experiment": path.stem, "about": _first_comment(path)}
        for home in homes
        for path in sorted(home.glob("experiment/*.yaml"))
    ]
    out = Location.parse(args.out)
    try:
        runs = [
            {
                "run": folder.name,
                "state": manifest["state"],
                "jobs": ", ".join(manifest["jobs"]),
                "points": len(manifest["config"]["points"]),
                "created (UTC)": manifest["created"][:16].replace("T", " "),
            }
            for folder, manifest in runs_in(out)
        ]
    except OSError as error:
        raise InputError(f"cannot read {out}: {reason(error)}. Check --out.") from None
    draw([Table("Experiments", experiments)])
    draw([Table(f"Runs in {out}", runs) if runs else Note(f"There is no run in {out} yet.")])


def clean_command(args: argparse.Namespace) -> None:
    out = Location.parse(args.out)
    try:
        freed = Store(out).clean()
    except OSError as error:
        raise InputError(f"cannot clean {out}: {reason(error)}. Check --out.") from None
    draw([Note(f"Freed {amount_of_memory(freed)} from the store in {out}. Run folders stay.")])


def _first_comment(path: Path) -> str:
    comments = [
        line[1:].strip() for line in decode(path.read_bytes()).splitlines() if line[:1] == "#"
    ]
    return next((line for line in comments if not line.startswith("@package")), "")
