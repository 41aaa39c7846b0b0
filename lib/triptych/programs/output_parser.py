"""Finds results among whatever else a program prints."""

import ast
import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..runtime import live_rows

Row = dict[str, Any]

_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eEdD][+-]?\d+)?|(?i:nan|inf|infinity))")
_PAIR = re.compile(
    r"""(?<![\w./-])([A-Za-z_][\w./@-]*)\s*(?:(=)\s*|:\s+)([^\s;="']+?)(?=[,.)\]]*(?:[\s;"']|$)|,[A-Za-z_]\w*\s*[=:])"""
)
_LONE_PAIR = re.compile(
    r"\s*([A-Za-z_][\w ()/.-]{0,50}?)\s*(?:=|(?<!\d):|:\s)\s*([^\s=:]+?)(?: +[^\s\d=:]{1,8})?\s*"
)
"""A whole line, like `Total energy: -3.2 eV`."""
_STEP = re.compile(r"(?i)\b(epoch|step|iter|iteration|generation) \[?(\d{1,18})\b")
_SPLIT = re.compile(r"(?i)\b(train|training|test|val|valid|validation|eval):? +$")
"""In `test loss: 0.7 acc: 0.6`, the first word belongs to both names."""
_SCORE = re.compile(r"(?i)acc|correct|right|wrong|score|passed|failed|solved|win|won|succe|err|hit")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TAKEN = ("point", "run")


def rows_in(lines: Iterable[str], form: str, pattern: str | None) -> Iterator[Row]:
    """Yield the rows of results in a program's output, found by `pattern` or else by `form`.

    With the form `auto`, JSON is looked for first, then a table, then pairs.
    """
    plain = (_COLOUR.sub("", line).rstrip() for line in lines)
    if pattern:
        found = re.compile(pattern)
        matches = (match for line in plain for match in found.finditer(line))
        rows = _gathered([(n, _value(v)) for n, v in m.groupdict().items() if v] for m in matches)
    else:
        rows = _FORMS[form](plain)
    for row in rows:
        yield {f"{name}_" if name in _TAKEN else name: value for name, value in row.items()}


def _any_form(lines: Iterable[str]) -> Iterator[Row]:
    seen: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            seen.append(line)
            yield line

    form = ""
    for row in _json(remembered()):
        form = "json"
        seen.pop()
        yield row
    if not form and (table := list(_table(seen))):
        form = "csv"
        yield from table
    pairs = _pairs(line for line in seen if not line.startswith('  "'))
    if not form:
        yield from pairs
    elif names := list({name: None for row in pairs for name in row}):
        live_rows.notes.append(
            f"The output is read as {form}, which leaves out {', '.join(names[:5])}. "
            f"Add read.format=pairs to read those, or read.format={form} if they do not matter."
        )


def _json(lines: Iterable[str]) -> Iterator[Row]:
    """Yield the JSON objects in some lines: each on one line, or indented, or in a list."""
    opened: list[str] = []
    for line in lines:
        if opened or line in ("{", "["):
            opened.append(line)
            if line not in ("}", "]"):
                continue
            line, opened = "\n".join(opened), []
        if line.lstrip().startswith(("{", "[{", "[\n")):
            try:  # a dict that Python prints has single quotes
                value = ast.literal_eval(line.strip()) if "{'" in line[:3] else json.loads(line)
            except (ValueError, SyntaxError, TypeError, RecursionError):
                continue
            items = value if isinstance(value, list) else [value]
            yield from (item for item in items if item and isinstance(item, dict))


def _table(lines: Iterable[str]) -> Iterator[Row]:
    """Yield the rows of a printed table.

    A table is a line of names, and the lines after it that have as many cells and a number among
    them.
    """
    names, separator, has_rows = list[str](), ",", False
    for line in lines:
        cells = _cells(line, separator)
        if separator != ",":  # there, a comma in a number is its decimal point
            cells = [re.sub(r"^([+-]?\d+),(\d+)$", r"\1.\2", cell) for cell in cells]
        if len(cells) == len(names) > 1 and any(map(_NUMBER.fullmatch, cells)):
            has_rows = True
            yield dict(zip(names, map(_value, cells), strict=True))
        elif not has_rows and (own := max(",;\t", key=line.count)) in line:
            found = _cells(line.lstrip("# "), own)
            if all(re.fullmatch(r"[^\W\d][^=:]{0,40}", cell) for cell in found[not found[0] :]):
                names, separator = [_name(cell) or "row" for cell in found], own


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])] or [""]
    except csv.Error:
        return [""]


def _pairs(lines: Iterable[str]) -> Iterator[Row]:
    return _gathered(map(_pairs_in, lines))


def _pairs_in(line: str) -> list[tuple[str, Any]]:
    if (
        (lone := _LONE_PAIR.fullmatch(line))
        and not _STEP.search(line)
        and _NUMBER.fullmatch(lone[2].removesuffix("%"))
    ):
        return [(_name(lone[1]), _value(lone[2]))]
    found, prefix = [], ""
    for pair in _PAIR.finditer(line):
        name, equals, text = pair.groups()
        if split := _SPLIT.search(line[: pair.start()]):
            prefix = f"{split[1].lower()}_"
        if equals or _is_figures(text):  # after a colon, a word is more likely prose
            found.append((prefix + name, _score(name, text, line[pair.end() :])))
    step = _STEP.search(line) if found else None
    return [(step[1].lower(), int(step[2])), *found] if step else found


def _score(name: str, text: str, rest: str) -> Any:
    """Return a pair's value. A count like 11/64 is a share, and `epoch=3/10` is epoch 3.

    It takes a name like `accuracy` or a percentage after it, since a rule or a date looks the same.
    """
    if not (counts := re.fullmatch(r"(\d{1,18})/([1-9]\d{0,17})", text)):
        return _value(text)
    part, whole = int(counts[1]), int(counts[2])
    if _STEP.fullmatch(f"{name} 0"):
        return part
    percent = re.match(r" *[(\[=] *(\d+\.?\d*) ?%", rest)
    agrees = percent and abs(float(percent[1]) - 100 * part / whole) <= 1
    return part / whole if part <= whole and (agrees or _SCORE.search(name)) else text


def _is_figures(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) or re.match(r"[+-]?\.?\d", text))


def _gathered(lines: Iterable[list[tuple[str, Any]]]) -> Iterator[Row]:
    """Gather each line's pairs into rows. A line that repeats a name starts a new row."""
    row: Row = {}
    for pairs in lines:
        if any(name in row for name, _ in pairs):
            yield row
            row = {}
        for name, value in pairs:
            if name in row:
                yield row
                row = {}
            row[name] = value
    if row:
        yield row


def _name(text: str) -> str:
    return "_".join(re.findall(r"\w+", text)) if " " in text else text


def _value(text: str) -> Any:
    number = text.removesuffix("%")
    if re.fullmatch(r"[+-]?\d{1,300}", number):
        return int(number)
    if _NUMBER.fullmatch(number):
        return float(re.sub(r"(?<=[\d.])[dD]", "e", number))  # as Fortran writes an exponent
    return {"true": True, "false": False, "na": None, "": None}.get(text.lower(), text)


_FORMS: dict[str, Callable[[Iterable[str]], Iterator[Row]]] = {
    "auto": _any_form,
    "json": _json,
    "csv": _table,
    "pairs": _pairs,
    "none": lambda lines: (row for _ in lines for row in list[Row]()),
}
