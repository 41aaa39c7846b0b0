"""Builds the page of `triptych view`, and a report's gallery and rule finder.

Kernels load only if a pattern file has to be read.
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from triptych.sdk import InputError, InputFile
from triptych.sdk.pages import render
from triptych.sdk.views import Block, Call, Command, Html, Note, Row, counted

from ..automaton.rule_names import NAMED
from ..automaton.rules import parse_rule
from ..export import side_of

_HERE = Path(__file__).parent
_SHARED = ("gallery.css", "world.js", "notation.js", "cubes.js", "opener.js", "gallery.js")
_LARGEST_VIEW = 128
_LONGEST_SHOWN = 50_000
_FINDER_BYTES = 5_000_000
_FIGURE = ("code", "speed", "cells", "period", "least_rule", "greatest_rule", "rle3")


def gallery(title: str, rows: list[Row], captions: list[str], total: int) -> Iterator[Block]:
    """Yield a gallery that plays figures, and a note if fewer than `total` are drawn.

    Each row has a `code` and an `rle3`. Figures that are too large are left out.
    """
    items = [
        {"code": row["code"], "rle3": row["rle3"], "caption": caption}
        for row, caption in zip(rows, captions, strict=True)
        if len(row["rle3"]) < _LONGEST_SHOWN and side_of(row["rle3"]) <= _LARGEST_VIEW
    ]
    yield _piece(title, "gallery", items=items)
    if len(items) < total:
        yield Note(
            f"{len(items):,} of {total:,} are drawn. `triptych view RUN --object CODE` shows any."
        )


def finder(verdicts: dict[str, str], figures: list[Row], noun: str = "ship") -> Iterator[Block]:
    """Yield a form in which the reader looks up a rule's verdict and figures.

    The figures must come smallest first. Those past a size limit are left out, with a note.
    """
    rules: dict[str, list[str]] = {}
    for rule, verdict in verdicts.items():
        rules.setdefault(verdict, []).append(rule)
    sizes = itertools.accumulate(len(figure["rle3"]) + 200 for figure in figures)
    kept = [
        {name: figure.get(name) for name in _FIGURE}
        for figure, size in zip(figures, sizes, strict=True)
        if size <= _FINDER_BYTES
    ]
    said = {text: f" {' '.join(own)} " for text, own in rules.items()}
    atlas = {"rules": said, "figures": kept, "noun": noun}
    yield _piece("Find a rule", "finder", atlas=atlas, example=next(iter(verdicts)))
    if len(kept) < len(figures):
        yield Note(
            f"This holds the smallest {len(kept):,} of {counted(len(figures), noun)}. "
            "`triptych show RUN --rule R` looks at all."
        )


def _piece(title: str, name: str, **values: Any) -> Html:
    markup = render(_HERE / f"{name}.html", viewer=str(_page(None)), names=NAMED, **values)
    return Html(title, markup, tuple(_HERE / file for file in (*_SHARED, f"{name}.js")))


def _page(start: dict[str, Any] | None) -> str:
    title = start["title"] if start else "3D Life"
    return render(_HERE / "viewer.html", title=title, start=start, names=NAMED)


def described(figure: Row) -> str:
    """Return a figure's caption: its kind, its period unless it is still, and its cells."""
    kind = figure.get("kind", "spaceship")
    what = "still life" if kind == "still" else f"{kind}, period {figure['period']}"
    return f"{what} · {figure['cells']} cells"


def _viewer(call: Call) -> bytes:
    choice, start = call.choice, dict[str, Any](title="3D Life", boundary="dead")
    soup = choice.flags.get("soup")
    if call.names_a_run or {choice.object, soup, choice.flags.get("final")} != {None}:
        view = call.view()
        rle3, boundary, caption, _ = view.pick(choice)
        if boundary == "open" and soup is not None:
            view.warn("the viewer has walls, so it leaves the run once cells reach them.")
        boundary = {"open": "dead" if soup is not None else "torus"}.get(boundary, boundary)
        title = choice.object or ": ".join(filter(None, (view.run.name, caption)))
        start = {"title": title, "rle3": rle3, "boundary": boundary}
    elif call.argument:
        start |= {"title": Path(call.argument).name, **_from_file(call.file(), choice.rule)}
    elif choice.rule:
        start["rule"] = str(parse_rule(choice.rule))
    if "rle3" in start:
        _check_viewable(start["rle3"])
    return _page(start).encode(errors="replace")


def _from_file(file: InputFile, rule: str | None) -> dict[str, Any]:
    """Return the viewer's start for any pattern file: its boundary, and its cells as RLE3."""
    import numpy as np

    from ..automaton.patterns import pattern_in, placed
    from ..automaton.rle3 import write_rle3
    from ..automaton.rules import DEFAULT_RULE
    from ..automaton.vox import is_vox

    pattern = pattern_in(file)
    chosen = parse_rule(rule) if rule else pattern.rule or parse_rule(DEFAULT_RULE)
    span = int(np.ptp(pattern.cells, axis=0).max()) + 1 if len(pattern.cells) else 0
    reach = int(pattern.cells.max(initial=0)) + 1 if pattern.position else span
    size = pattern.size or max(25, reach, min(reach + 16, _LARGEST_VIEW))
    rle3 = write_rle3(placed(pattern, file.name, size, None), chosen, size, pattern.generation)
    text = "" if is_vox(file.name, file.data) else file.text()
    is_rle3 = bool(re.search(r"(?im)^[^\S\n]*3D\b", text))
    comments = re.findall(r"(?m)^#.*\n", text) if is_rle3 else []
    walls = "torus" if pattern.is_torus else "dead"
    return {"rle3": "".join(comments) + rle3, "boundary": walls, "isRle3File": is_rle3}


def _check_viewable(rle3: str) -> None:
    size = side_of(rle3[rle3.rindex("3D version") :])
    if size > _LARGEST_VIEW:
        raise InputError(
            f"this world's size is {size}, and the viewer takes up to {_LARGEST_VIEW}. "
            "Lower the size, or open it in Golly."
        )


VIEW_COMMAND = Command(
    "view",
    "write a page that plays and edits a 3D Life pattern",
    _viewer,
    argument="a pattern file, or a run to pick from",
    output="view.html",
)
