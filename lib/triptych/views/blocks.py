"""What a view says about a run. The terminal and the report each draw these in their own way."""

import math
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any

_LISTED = 12
_ROUNDING = 1e-13
"""A margin this small beside its mean is the rounding of floats."""


@dataclass(frozen=True)
class Answer:
    """A finding, in a sentence."""

    text: str


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Verbatim:
    text: str


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[dict[str, Any]]
    total: int | None = None
    """How many rows there are, if these are only the first."""

    @property
    def columns(self) -> dict[str, bool]:
        """Each column's name, and whether it holds numbers."""
        columns: dict[str, bool] = {}
        for row in self.rows:
            for name, value in row.items():
                is_number = isinstance(value, Number | Estimate) and not isinstance(value, bool)
                columns[name] = columns.get(name, False) or is_number
        return columns

    @property
    def footnote(self) -> str:
        hidden = self.total is not None and self.total > len(self.rows)
        return f"The first {len(self.rows):,} of {self.total:,} rows." if hidden else ""


@dataclass(frozen=True)
class Chart:
    title: str
    figure: dict[str, Any]


@dataclass(frozen=True)
class Pictures:
    """Black and white grids, as (caption, rows joined by `/`)."""

    title: str
    items: list[tuple[str, str]]


@dataclass(frozen=True)
class Html:
    """A job's own piece of the report, from `pages.render`. The terminal leaves it out."""

    title: str
    markup: str
    assets: tuple[Path, ...] = ()
    """`.js` and `.css` files, which the page includes once each, in this order."""


@dataclass(frozen=True)
class Estimate:
    """A mean, and half the width of its 95% interval where there are repeats."""

    mean: float | None
    margin: float | None

    def __str__(self) -> str:
        if self.mean is None or self.margin is None:
            return cell_text(self.mean)
        if self.margin <= _ROUNDING * abs(self.mean):
            return f"{cell_text(self.mean)} ± 0"
        decimals = max(0, -math.floor(math.log10(self.margin / 2)))
        return f"{self.mean:,.{decimals}f} ± {self.margin:,.{decimals}f}"


Block = Answer | Note | Verbatim | Table | Chart | Pictures | Html


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.{3 if abs(value) < 1 else 4}g}"
    if isinstance(value, bytes) and len(value) > _LISTED:
        return f"<{len(value):,} bytes>"
    if isinstance(value, list) and len(value) > _LISTED:
        return f"[{', '.join(map(cell_text, value[:3]))}, … {len(value):,} in all]"
    return str(value)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
