"""Works out a paper's table: means over seeds, and which cannot be told from the best."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

from ..base.errors import InputError, suggest
from ..base.text import as_brief_text, as_text
from ..runs.file_names import METADATA_TABLES
from ..runs.ranking import hashable
from ..runs.results import Results
from ..views.statistics import estimate
from ..views.summaries import TableSummary, short

Heading = tuple[Any, ...]
_LEVEL = 0.05


@dataclass(frozen=True)
class Design:
    """What a table is to show, as the command's flags give it."""

    value: str
    rows: list[str]
    columns: list[str]
    best: str | None
    within: str | None
    spread: str
    only: dict[str, str]


@dataclass
class Cell:
    """One setting's values by seed, and how they compare with the best."""

    seeds: set[int] = field(default_factory=set)
    """All that were asked for, including those that gave no value."""
    values: dict[int, float] = field(default_factory=dict)
    is_bold: bool = False
    p: float | None = None
    """The corrected p-value of its difference from the best, if that was tested."""

    @property
    def mean(self) -> float | None:
        """Return the mean of its values, if it has any."""
        return fmean(self.values.values()) if self.values else None

    def spread(self, kind: str) -> float | None:
        """Return the standard deviation ("sd"), or half the 95% interval of the mean ("ci")."""
        if len(self.values) < 2:
            return None
        return (
            stdev(self.values.values()) if kind == "sd" else estimate(self.values.values()).margin
        )


@dataclass(frozen=True)
class PaperTable:
    """A table's cells, by the values of the keys of their row and column."""

    design: Design
    figure: str
    cells: dict[tuple[Heading, Heading], Cell]

    def headings(self, side: int) -> list[Heading]:
        """Return the headings of the rows (0) or the columns (1), in the sweep's order."""
        return list(dict.fromkeys(place[side] for place in self.cells))

    @property
    def caption(self) -> str:
        """Return sentences that say what the cells and the bold type mean."""
        cells, design = self.cells.values(), self.design
        low, high = (pick(len(cell.seeds) for cell in cells) for pick in (min, max))
        count = str(low) if low == high else f"{low} to {high}"
        spread = "standard deviation" if design.spread == "sd" else "95% confidence interval"
        text = f"{self.figure}: mean ± {spread} over {count} seeds."
        text = text if high > 1 else f"{self.figure}, from one seed."
        if design.best:
            where = "" if design.within == "table" else f" in each {design.within}"
            text += f" Bold: the {'highest' if design.best == 'max' else 'lowest'}{where}"
            test = (
                ", and those that a paired t-test cannot tell from it (5% level, Holm's correction)"
            )
            text += f"{test}." if high > 1 else "."
        if any(len(cell.values) < len(cell.seeds) for cell in cells):
            text += " A count like (3/5) says how many of the seeds gave a result."
        if design.only:
            text += f" With {', '.join(f'{key}={value}' for key, value in design.only.items())}."
        return text


def paper_table(run: Results, design: Design) -> PaperTable:
    """Return a run's table, or raise InputError if the design does not pick one value a seed."""
    table, column = _column(run, design.value)
    points = [point for point in run.points_with(table) if point not in run.set_aside]
    summary = TableSummary(run, table, points)
    if column not in summary.columns:
        raise InputError(f"{column} is no measured number. {suggest(column, summary.columns)}")
    labels, ends = summary.layout.labels, summary.ends(column)
    keys = {short(key): key for point in points for key in run.parameters[point] if key != "seed"}
    spellings = {s: n for n, key in keys.items() for s in (n, key, key.replace(".", "_"))}
    spellings |= {label: label for label in labels}

    def known(names: Iterable[str]) -> list[str]:
        if unknown := [name for name in names if name not in spellings]:
            raise InputError(
                f"the run has no key {unknown[0]}. {suggest(unknown[0], [*keys, *labels])}"
            )
        return [spellings[name] for name in names]

    rows, columns = known(design.rows), known(design.columns)
    only = dict(zip(known(design.only), design.only.values(), strict=True))
    cells, places = dict[tuple[Heading, Heading], Cell](), dict[Any, dict[str, Any]]()
    every_label = list(dict.fromkeys(own for _, own in ends)) or [()]
    for point, own in ((point, own) for point in points for own in every_label):
        seed = run.parameters[point]["seed"]
        values = {name: hashable(run.parameters[point].get(key)) for name, key in keys.items()}
        values |= dict(zip(labels, own, strict=False))
        if not all(_is_spelt(values[name], text) for name, text in only.items()):
            continue
        place = tuple(values[name] for name in rows), tuple(values[name] for name in columns)
        _check_alike(
            places.setdefault(place, values), values, [*map(short, summary.keys), *labels, "job"]
        )
        (cell := cells.setdefault(place, Cell())).seeds.add(seed)
        if (end := ends.get((point, own))) and not math.isnan(end.value):
            cell.values[seed] = end.value
    if not any(cell.values for cell in cells.values()):
        raise InputError(f"no chosen point has a finite {column}. Check --only and --value.")
    is_by_row = any(keys.get(name) in run.manifest.get("by", ()) for name in rows)
    within = design.within or ("row" if is_by_row else "column")
    design = Design(design.value, rows, columns, design.best, within, design.spread, only)
    for group in _groups(cells, within) if design.best else ():
        _mark_the_best(group, 1 if design.best == "min" else -1)
    return PaperTable(design, summary.name_of(column), cells)


def _column(run: Results, value: str) -> tuple[str, str]:
    if steps := run.manifest.get("steps"):
        raise InputError(
            f"{run.name} is a study. Name a step's run: {', '.join(s['run'] for s in steps)}."
        )
    columns = {
        f"{t}.{c}": (t, c) for t in run if t not in METADATA_TABLES for c in run.column_names(t)
    }
    found = [pair for name, pair in columns.items() if value in (name, pair[1])]
    if len(found) > 1:
        raise InputError(f"several tables have {value}. Write it like {found[0][0]}.{value}.")
    if not found:
        raise InputError(
            f"the run has no column {value}. {suggest(value, (c for _, c in columns.values()))}"
        )
    return found[0]


def _is_spelt(value: Any, text: str) -> bool:
    try:
        return float(text) == value or text in (as_text(value), as_brief_text(value))
    except ValueError:
        return text == as_text(value)


def _check_alike(one: dict[str, Any], other: dict[str, Any], names: list[str]) -> None:
    if differing := [name for name in names if one.get(name) != other.get(name)]:
        name = differing[0]
        raise InputError(
            f"one cell would mix several values of {name}. Add it to --rows or --columns, "
            f"or choose one with --only {name}={as_text(one[name])}."
        )


def _groups(cells: dict[tuple[Heading, Heading], Cell], within: str) -> Iterable[list[Cell]]:
    pick: dict[str, Callable[[Any], Any]] = {
        "row": lambda p: p[0],
        "column": lambda p: p[1],
        "table": len,
    }
    groups: dict[Any, list[Cell]] = {}
    for place, cell in cells.items():
        if cell.values:
            groups.setdefault(pick[within](place), []).append(cell)
    return groups.values()


def _mark_the_best(cells: Sequence[Cell], sign: int) -> None:
    """Make bold the best cell, and those that are not worse by a test with Holm's correction.

    As in a summary, a cell that lost seeds cannot be the one that the others are tested against.
    """
    best = min(cells, key=lambda c: (-len(c.values) / len(c.seeds), sign * (c.mean or 0)))
    tests = [
        (p, cell) for cell in cells if cell is not best and (p := _p_value(best, cell)) is not None
    ]
    highest = 0.0
    for place, (p, cell) in enumerate(sorted(tests, key=lambda test: test[0])):
        cell.p = highest = min(1.0, max(highest, (len(tests) - place) * p))
    for cell in cells:
        is_as_good = sign * (cell.mean or 0) <= sign * (best.mean or 0)
        cell.is_bold = is_as_good or (cell.p is not None and cell.p >= _LEVEL)


def _p_value(one: Cell, other: Cell) -> float | None:
    """Return the two-sided p-value of a paired t-test, or None with fewer than two shared seeds."""
    from scipy.special import stdtr

    gaps = [one.values[seed] - other.values[seed] for seed in one.values if seed in other.values]
    if len(gaps) < 2:
        return None
    if not (deviation := stdev(gaps)):
        return 0.0 if gaps[0] else 1.0
    return float(2 * stdtr(len(gaps) - 1, -abs(fmean(gaps)) * math.sqrt(len(gaps)) / deviation))
