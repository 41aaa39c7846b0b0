"""Writes a paper's table as LaTeX, Markdown or CSV. Users' text stays text in each."""

import csv
import io
import math
import re
from collections.abc import Callable
from statistics import median

from ..base.text import as_brief_text, as_text, guard_cell
from .paper_table import Cell, PaperTable

_MOST_DECIMALS = 8


def as_latex(table: PaperTable, digits: int | None) -> str:
    """Return a `table` environment, which needs the package booktabs."""
    from pylatexenc.latexencode import unicode_to_latex

    def text(words: str) -> str:
        escaped = unicode_to_latex(
            " ".join(words.split()), unknown_char_policy="unihex", unknown_char_warning=False
        )
        return "{" + re.sub(r"-(?=-)", "-{}", escaped).replace("|", r"\textbar{}") + "}"

    def number(figures: str, is_bold: bool) -> str:
        formula = re.sub(r"e([+-]\d+)", lambda e: rf"\cdot 10^{{{int(e[1])}}}", figures).replace(
            "±", r"\pm"
        )
        return rf"{{\boldmath${formula}$}}" if is_bold else f"${formula}$"

    heading, *rows = (" & ".join(row) + r" \\" for row in _grid(table, digits, text, number))
    layout = "l" * len(table.design.rows) + "r" * len(table.headings(1))
    lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}", r"\centering"]
    lines += [rf"\caption{text(table.caption)}", rf"\begin{{tabular}}{{{layout}}}", r"\toprule"]
    lines += [heading, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join([*lines, ""])


def as_markdown(table: PaperTable, digits: int | None) -> str:
    """Return a Markdown table, with its caption below it."""

    def text(words: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(words.split()))

    heading, *rows = _grid(
        table, digits, text, lambda own, is_bold: f"**{own}**" if is_bold else own
    )
    rule = [":--"] * len(table.design.rows) + ["--:"] * len(table.headings(1))
    lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *rows)]
    return "\n".join([*lines, "", text(table.caption), ""])


def as_csv(table: PaperTable, digits: int | None) -> str:
    """Return a row for each cell, with its figures in full."""
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    keys = map(guard_cell, (*table.design.rows, *table.design.columns))
    writer.writerow([*keys, "mean", "sd", "ci95", "seeds", "seeds_asked", "bold", "p_holm"])
    for (row, column), cell in table.cells.items():
        names = (guard_cell(v) if isinstance(v, str) else as_text(v) for v in (*row, *column))
        figures = cell.mean, cell.spread("sd"), cell.spread("ci"), len(cell.values), len(cell.seeds)
        writer.writerow([*names, *figures, as_text(cell.is_bold), cell.p])
    return file.getvalue()


FORMATS = {".tex": as_latex, ".md": as_markdown, ".csv": as_csv}


def _grid(
    table: PaperTable,
    digits: int | None,
    text: Callable[[str], str],
    number: Callable[[str, bool], str],
) -> list[list[str]]:
    """Return the table's rows of cells, the heading first. Each column has one precision."""
    design, columns = table.design, table.headings(1)
    titles = [
        ", ".join(
            v if isinstance(v, str) else f"{k}={as_brief_text(v)}"
            for k, v in zip(design.columns, own, strict=True)
        )
        for own in columns
    ]
    grid = [[text(name) for name in (*design.rows, *(title or table.figure for title in titles))]]
    forms = {
        own: f".{digits}f"
        if digits is not None
        else _form([c for p, c in table.cells.items() if p[1] == own], design.spread)
        for own in columns
    }
    for row in table.headings(0):
        grid.append([text(as_brief_text(value)) for value in row])
        for column in columns:
            cell = table.cells.get((row, column), Cell())
            figures = (each for each in (cell.mean, cell.spread(design.spread)) if each is not None)
            shown = " ± ".join(format(each, forms[column]) for each in figures)
            count = (
                f" ({len(cell.values)}/{len(cell.seeds)})"
                if len(cell.values) < len(cell.seeds)
                else ""
            )
            grid[-1].append((number(shown, cell.is_bold) if shown else text("–")) + count)  # noqa: RUF001
    return grid


def _form(cells: list[Cell], spread: str) -> str:
    """Return the format that gives a typical spread two digits, or else a typical mean four."""
    spreads = [own for cell in cells if (own := cell.spread(spread))]
    means = [abs(cell.mean) for cell in cells if cell.mean] or [1]
    typical, digits = (median(spreads), 2) if spreads else (median(means), 4)
    typical = max(typical, median(means) / 10**6)
    decimals = digits - 1 - math.floor(math.log10(typical))
    return ".2e" if decimals > _MOST_DECIMALS or max(means) >= 1e9 else f".{max(decimals, 0)}f"
