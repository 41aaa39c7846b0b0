"""`triptych table`, which writes a paper's table."""

import argparse
from pathlib import Path

from ..analysis.paper_table import Design, paper_table
from ..analysis.report import caveats_of
from ..analysis.table_formats import FORMATS
from ..base.errors import InputError
from ..base.location import Location
from ..base.text import printable, say
from ..runs.lookup import load
from ..views.blocks import Answer
from .output_files import save


def table_command(args: argparse.Namespace) -> None:
    """Write a table of a run's means to --output, or else print it as Markdown."""
    if not (args.value and args.rows):
        raise InputError("table needs --value COLUMN and --rows KEY. See `triptych table --help`.")
    if (suffix := Path(args.output or "table.md").suffix.lower()) not in FORMATS:
        raise InputError(f"--output must end in one of {', '.join(FORMATS)}.")
    if any("=" not in text for text in args.only or ()):
        raise InputError("write --only like --only rate=0.1.")
    run, only = load(args.run, args.out), dict(text.split("=", 1) for text in args.only or ())
    rows, columns = (text.replace(",", " ").split() for text in (args.rows, args.columns or ""))
    design = Design(args.value, rows, columns, args.best, args.within, args.spread, only)
    text = FORMATS[suffix](paper_table(run, design), args.digits and min(args.digits, 17))
    for caveat in (block for block in caveats_of(run) if isinstance(block, Answer)):
        say(caveat.text)
    if args.output:
        print(save(text.encode(), Location.parse(args.output), [run]))
    else:
        print(printable(text), end="")
