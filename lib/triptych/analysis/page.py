"""Renders sections of blocks as one HTML page that works offline."""

import math
import re
from collections.abc import Mapping
from importlib.util import find_spec
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from ..views.blocks import Answer, Block, Chart, Estimate, Html, Table, cell_text
from ..views.pages import render

LIBRARIES = {
    "tables.js": ("itables", "html/dt_bundle.js"),
    "tables.css": ("itables", "html/dt_bundle.css"),
    "plotly.js": ("plotly", "package_data/plotly.min.js"),
}
"""The scripts and styles that pages use, each with the package and the file that carry it."""
_WRAPPED_FROM = 80
_LONGEST_CELL = 4000
_MEANINGS = {
    "point": "the number of one combination of parameters, for --point",
    "parameters": "the keys that tell this point from the others",
    "objective": "the figure that the search tries to improve",
}


class Section(NamedTuple):
    """A named part of a report: its blocks, its opening words, and what its columns mean."""

    name: str
    blocks: list[Block]
    about: str = ""
    columns: Mapping[str, str] = {}
    is_a_caveat: bool = False

    @property
    def answers(self) -> list[str]:
        """Return the text of each `Answer` in the section."""
        return [block.text for block in self.blocks if isinstance(block, Answer)]

    def meanings(self, table: Table) -> dict[str, str]:
        """Return what each of a table's columns means, where that is known."""
        known = {**_MEANINGS, **self.columns}
        return {name: known[name] for name in table.columns if name in known}


class Page(NamedTuple):
    """A report before it is rendered."""

    title: str
    facts: str
    sections: list[Section]
    back: tuple[str, str] | None = None
    """The words and the address of a link to the page that this one is a part of."""

    def html(self, is_served: bool = False) -> str:
        """Return one HTML file with its libraries inside it, or else the board's page."""
        blocks = [block for section in self.sections for block in section.blocks]
        assets = dict.fromkeys(p for own in blocks if isinstance(own, Html) for p in own.assets)
        names = ["tables.js", "tables.css"]
        names += ["plotly.js"] if any(isinstance(block, Chart) for block in blocks) else []
        libraries = {} if is_served else {name: _text_of(library(name)) for name in names}
        # Answers stand at the top, which would leave such a caveat's own section empty.
        parts = [s for s in self.sections if not s.is_a_caveat or len(s.answers) < len(s.blocks)]
        return render(
            Path(__file__).with_name("report.html"),
            **self._replace(sections=parts)._asdict(),
            answering=sorted((s for s in self.sections if s.answers), key=lambda s: s.is_a_caveat),
            is_served=is_served,
            libraries=libraries,
            assets=[(path.suffix, _text_of(path)) for path in assets],
            kind_of=kind_of,
            table_cell=_cell,
            with_code=_with_code,
        )


def library(name: str) -> Path:
    """Return the installed file of one of `LIBRARIES`."""
    package, file = LIBRARIES[name]
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / file


def kind_of(block: Block) -> str:
    """Return the name of a block's class, by which a template chooses how to draw it."""
    return type(block).__name__


def _text_of(file: Path) -> Markup:
    return Markup(file.read_text(encoding="utf-8"))


def _with_code(text: str) -> Markup:
    escaped = str(escape(text))  # given Markup, `sub` may escape our tags too
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped))


def _cell(value: Any, is_numeric: bool) -> Markup:
    text, number = cell_text(value), value.mean if isinstance(value, Estimate) else value
    if is_numeric:
        is_known = isinstance(number, Real) and math.isfinite(number)
        order = (float(number) if isinstance(number, float) else number) if is_known else ""
        margin = value.margin if isinstance(value, Estimate) else None
        extra = "" if margin is None else Markup(' data-margin="{}"').format(margin)
        return Markup('<td class="number" data-order="{}"{}>{}</td>').format(order, extra, text)
    if (more := len(text) - _LONGEST_CELL) > 0:
        text = f"{text[:_LONGEST_CELL]}… ({more:,} more characters, which `triptych query` gives)"
    return Markup(
        '<td class="long">{}</td>' if len(text) > _WRAPPED_FROM else "<td>{}</td>"
    ).format(text)
