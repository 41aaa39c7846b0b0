"""Draws blocks in the terminal. Users' text is never read as markup."""

import sys
from collections.abc import Iterable

from rich import box, table
from rich.console import Console
from rich.text import Text

from ..base.text import printable
from ..views.blocks import Answer, Block, Note, Pictures, Table, Verbatim, cell_text

_FITTED_ROWS = 200


def draw(blocks: Iterable[Block]) -> None:
    """Print blocks to stdout. Those that a terminal cannot show, such as charts, are skipped."""
    # A pipe has no width, and its reader wants whole rows.
    console = Console(width=None if sys.stdout.isatty() else 1000, highlight=False)
    after_text = False
    for block in blocks:
        if after_text and isinstance(block, Table) and block.rows:
            console.print()
        after_text = isinstance(block, Answer | Note)
        if isinstance(block, Answer):
            console.print(_text(block.text, "bold"), soft_wrap=True)
        elif isinstance(block, Note | Verbatim):
            console.print(_text(block.text), soft_wrap=True)
        elif isinstance(block, Table) and len(block.rows) > _FITTED_ROWS:
            _draw_long_table(block)
        elif isinstance(block, Table) and block.rows:
            _draw_table(console, block)
        elif isinstance(block, Pictures):
            for caption, picture in block.items:
                rows = [" ".join(row) for row in picture.split("/")]
                console.print(_text("\n".join([caption, *rows, ""])), soft_wrap=True)


def _draw_long_table(block: Table) -> None:
    """Print a table without Rich, which takes a millisecond to fit each row to the screen."""
    names = block.columns
    lines = [list(names), *([cell_text(row.get(name)) for name in names] for row in block.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    signs = [">" if numeric else "<" for numeric in names.values()]
    layout = "  ".join(f"{{:{sign}{width}}}" for sign, width in zip(signs, widths, strict=True))
    heading, *rest = (layout.format(*cells).rstrip() for cells in lines)
    text = [block.title, heading, "─" * len(heading), *rest, block.footnote]
    print(printable("\n".join(filter(None, text))), end="\n\n", flush=True)


def _draw_table(console: Console, block: Table) -> None:
    drawn = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    names = block.columns
    for name, numeric in names.items():
        drawn.add_column(_text(name), justify="right" if numeric else "left", overflow="fold")
    for row in block.rows:
        drawn.add_row(*(_text(cell_text(row.get(name))) for name in names))
    if block.title:
        console.print(_text(block.title, "italic"))
    console.print(drawn)
    console.print(_text(f"{block.footnote}\n" if block.footnote else "", "dim"))


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)
