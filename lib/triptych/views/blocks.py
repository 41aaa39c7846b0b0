"""What a view says about a run. The terminal and the report each draw these in their own way."""

import math
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any

_LISTED = 12
_MOST_DIGITS = 12
_ROUNDING = 1e-13
"""A margin this small beside its mean is the rounding of floats."""


@dataclass(frozen=True)
class Answer:
    """A finding, in a sentence."""

    text: str


@dataclass(frozen=True)
class Note:
    """A remark in plain text, which is not a finding."""

    text: str


@dataclass(frozen=True)
class Verbatim:
    """Text that is shown exactly as it is, such as a command or a traceback."""

    text: str


@dataclass(frozen=True)
class Table:
    """A table with a title, whose rows map the names of columns to values."""

    title: str
    rows: list[dict[str, Any]]
    total: int | None = None
    """How many rows there are, if these are only the first."""

    @property
    def columns(self) -> dict[str, bool]:
        """Return each column's name, and whether it holds numbers."""
        columns: dict[str, bool] = {}
        for row in self.rows:
            for name, value in row.items():
                is_number = isinstance(value, Number | Estimate) and not isinstance(value, bool)
                columns[name] = columns.get(name, False) or is_number
        return columns

    @property
    def footnote(self) -> str:
        """Return a sentence on how many of the rows are shown, or "" if all are."""
        hidden = self.total is not None and self.total > len(self.rows)
        return f"The first {len(self.rows):,} of {self.total:,} rows." if hidden else ""


@dataclass(frozen=True)
class Chart:
    """A Plotly figure as plain data, with its title."""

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
    digits: int = 0
    """Significant digits, if more than usual are needed to tell it from its neighbours."""

    def __str__(self) -> str:
        mean, margin = self.mean, self.margin
        if mean is None or not math.isfinite(mean):
            return cell_text(mean)
        if margin is None or margin <= _ROUNDING * abs(mean):
            text = f"{mean:.{self.digits}g}" if self.digits else cell_text(mean)
            return text if margin is None else f"{text} ± 0"
        last = math.floor(math.log10(margin / 2))
        first = math.floor(math.log10(max(abs(mean), margin)))
        last = min(last, first + 1 - self.digits) if self.digits else last
        if -5 <= first < 12:
            return f"{mean:,.{max(0, -last)}f} ± {margin:,.{max(0, -last)}f}"
        return f"{mean:.{first - last}e} ± {margin:.1e}"


class Share(float):
    """A chance or a fraction, shown in per cent. Only 0 and 1 read as 0% and 100%."""

    def __str__(self) -> str:
        if 0 < self < 0.0005 or 0.9995 <= self < 1 - 1e-12:
            return "<0.1%" if self < 0.5 else ">99.9%"
        return f"{self:.1%}"


def told_apart(values: list[Estimate]) -> list[Estimate]:
    """Return the estimates with enough digits that different values read differently.

    Those with an interval are unchanged, so they may read alike if they differ by less than it.
    """
    plain = [each for each in values if not each.margin and each.mean is not None]
    wanted = len({f"{each.mean:.{_MOST_DIGITS}g}" for each in plain})
    for digits in (0, *range(4, _MOST_DIGITS + 1)):
        if len({str(Estimate(each.mean, None, digits)) for each in plain}) >= wanted:
            break
    return [each if each.margin else Estimate(each.mean, each.margin, digits) for each in values]


Block = Answer | Note | Verbatim | Table | Chart | Pictures | Html


def cell_text(value: Any) -> str:
    """Return a value as a table shows it: floats rounded, and long lists and bytes cut short."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and math.isfinite(value) and not isinstance(value, Share):
        return (
            f"{value:.0f}"
            if 1000 <= abs(value) < 1e12
            else f"{value:.{3 if abs(value) < 1 else 4}g}"
        )
    if isinstance(value, bytes) and len(value) > _LISTED:
        return f"<{len(value):,} bytes>"
    if isinstance(value, list) and len(value) > _LISTED:
        return f"[{', '.join(map(cell_text, value[:3]))}, … {len(value):,} in all]"
    return str(value)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
