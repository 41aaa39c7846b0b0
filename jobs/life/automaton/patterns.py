"""Reads pattern files: RLE3, voxels, plaintext, slices typed by hand, or a list of x,y,z."""

import array
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from triptych.sdk import Array, InputError, InputFile, excerpt

from .layout import MAX_SIZE
from .rle3 import (
    MAX_CELLS,
    MEANT_LINE,
    TOO_LARGE,
    LineError,
    Pattern,
    check_length,
    check_setting,
    lines_like,
    read_rle3,
)
from .rules import Rule, parse_rule
from .vox import is_vox, read_vox

_ALIVE, _DEAD = "#oOxX*1", ".-_b0"
_ROW = re.compile(f"[{re.escape(_ALIVE + _DEAD)} \t]+")
_SETTING = re.compile(r"(?i)^[^\S\n]*(rule|size)[^\S\n]*[=:](.*)")
_SLICE = re.compile(r"(?i)#?\s*(?:z|slice|layer|plane)\s*(?:[=:]\s*)?([0-9]{1,9})\s*:?")
_SEPARATOR = re.compile(r"-{3,}|={3,}")
_WRAPPING = re.compile(r"""["'()\[\]]""")
_NUMBER = r"[+-]?[0-9]{1,9}(?:\.0*)?"
_CELL = re.compile(rf"({_NUMBER})[\s,;]+({_NUMBER})[\s,;]+({_NUMBER})")
_HEADER = re.compile(r"(?i)([xyz])[\s,;]+([xyz])[\s,;]+([xyz])")
_AXIS = 2 * MAX_SIZE
"""The values that a coordinate can take, negative ones included."""

Lines = Iterator[tuple[int, str]]
"""Numbered lines. A list would take a hundred times the memory of a file of short lines."""


def pattern_in(file: InputFile) -> Pattern:
    """Read the pattern in a file of any supported format, binary or text."""
    if is_vox(file.name, file.data):
        return Pattern(read_vox(file.name, file.data))
    return read_pattern(file.name, file.text())


def object_in(file: InputFile, code: str | None) -> Pattern:
    """Read one object from a run's table of them. It has no rule if several rules found it."""
    table = file.table() if file.data.startswith(b"PAR1") else None
    if table is None or not {"code", "rle3"} <= {*table.column_names}:
        raise InputError(f"{file.name} lists no objects. For job.object, name a census's run.")
    rows = table.select(["code", "rle3"]).to_pylist()
    texts = sorted({row["rle3"] for row in rows if row["code"] == code})
    if not texts:
        example = f"Choose one, like job.object={rows[0]['code']}" if rows else "It found none"
        raise InputError(f"{file.name} has {f'no {code}' if code else 'objects'}. {example}.")
    patterns = [read_pattern(file.name, text) for text in texts]
    is_one_rule = len({str(each.rule) for each in patterns}) == 1
    return patterns[0] if is_one_rule else patterns[0]._replace(rule=None)


def read_pattern(name: str, text: str) -> Pattern:
    """Read a pattern in any text format. An InputError names the file and the faulty line."""
    try:
        if name.lower().endswith(".cells") or text.lstrip().startswith("!"):
            return Pattern(_plaintext(text))
        return read_rle3(text) if _is_rle3(text) else _read_by_hand(text)
    except LineError as error:
        raise InputError(f"{name}, {error}") from None


def placed(pattern: Pattern, name: str, size: int, position: Sequence[int] | str | None) -> Array:
    """Return the pattern's cells in a world of this size. Raise InputError if they do not fit.

    `position` is where the pattern's corner goes, and any text means the centre. None means the
    file's own position, or the centre if it has none.
    """
    if not len(pattern.cells):
        return pattern.cells
    low, high = pattern.cells.min(axis=0).astype(int), pattern.cells.max(axis=0).astype(int)
    if (span := int((high - low).max()) + 1) > size:
        raise InputError(
            f"{name} is {span} cells across, and the world {size}. "
            f"Raise job.size to {span} or more."
        )
    corner = pattern.position if position is None else position
    if corner is None or isinstance(corner, str):
        corner = ((size - 1 - high - low) // 2).tolist()
    if (low + corner).min() < 0 or (high + corner).max() >= size:
        raise InputError(
            f"{name} does not fit a world of size {size} at {','.join(map(str, corner))}. "
            "Raise job.size, or add job.position=centre."
        )
    return np.asarray(pattern.cells + np.array(corner), np.int16)


def _is_rle3(text: str) -> bool:
    """Return whether a text is RLE3: it opens with a header, or else closes with runs."""
    first = re.search(MEANT_LINE, text, re.MULTILINE)
    last = first and re.match(f"(?s).*{MEANT_LINE}", text, re.MULTILINE)
    if not first or not last:
        return False
    return bool(re.match(r"(?i)3D\b|x\s*=", first[1]) or re.fullmatch(r"[0-9bo$/ ]*!\s*", last[1]))


def _is_comment(line: str) -> bool:
    """Return whether a line is a comment. `#` is also a live cell, so words must follow it."""
    if not line.startswith("#") or _SLICE.fullmatch(line) or re.match(r"#\S+[!?A][,;\t]", line):
        return False
    has_a_word = re.search(r"(?i)^# +[a-z]{2}", line)
    return bool(has_a_word or (re.search(r"\w\w|^#[A-Z]\b", line) and not _ROW.fullmatch(line)))


def _read_by_hand(text: str) -> Pattern:
    rule, size = _settings(text)
    filled = _filled(text)
    if not (opening := list(itertools.islice(filled, 2))):
        raise LineError(1, "there are no cells. Write RLE3, slices of . and #, or lines of x,y,z")
    if not any(_HEADER.fullmatch(line) or _CELL.fullmatch(line) for _, line in opening):
        if "," in opening[0][1] or ";" in opening[0][1]:
            raise LineError(opening[0][0], "a list has three columns. Keep only x,y,z")
        return Pattern(_slices(text), rule, size)
    if all(re.fullmatch(r"[01](\s+[01]){2}", line) for _, line in _filled(text)):
        raise LineError(
            opening[0][0],
            "this could be cells or slices. Write cells like 0,1,1 or slices like .##",
        )
    if not len(cells := _listed(opening, filled)):
        raise LineError(
            opening[-1][0], "there are no cells under the headings. Add lines like 3,4,5"
        )
    return Pattern(cells, rule, size, (0, 0, 0) if cells.min(initial=0) >= 0 else None)


def _settings(text: str) -> tuple[Rule | None, int | None]:
    rule, size = None, None
    for index, (number, setting) in enumerate(lines_like(_SETTING.pattern, text)):
        check_setting(number, setting[0].strip(), index)
        value = setting[2].strip()
        if setting[1].lower() == "rule":
            try:
                rule = parse_rule(value)
            except InputError as error:
                raise LineError(number, error) from None
        elif re.fullmatch(r"[0-9]{1,4}", value) and 1 <= int(value) <= MAX_SIZE:
            size = int(value)
        else:
            raise LineError(number, f"{excerpt(value)} is no size. Give one from 1 to {MAX_SIZE}")
    return rule, size


def _body(text: str) -> Lines:
    """Yield the numbered lines, less comments and settings. Blank lines in a row become one."""
    expected = 1
    for number, found in lines_like(r"\S.*", text):
        if number > expected:
            yield expected, ""
        line, expected = found[0].rstrip(), number + 1
        if not _is_comment(line) and not _SETTING.match(line):
            check_length(number, line)
            yield number, line


def _filled(text: str) -> Lines:
    for number, line in _body(text):
        if bare := _WRAPPING.sub(" ", line).strip(" \t,;"):
            yield number, bare


def _listed(opening: list[tuple[int, str]], rest: Lines) -> Array:
    order, keys = [1, 2, 3], array.array("q")
    for index, (number, line) in enumerate(opening):
        if (header := _HEADER.fullmatch(line)) and not (index and _CELL.fullmatch(opening[0][1])):
            axes = "".join(header.groups()).lower()
            if sorted(axes) != ["x", "y", "z"]:
                raise LineError(number, "an axis is named twice. Write x,y,z")
            order, opening = [axes.index(axis) + 1 for axis in "xyz"], opening[index + 1 :]
            break
    for number, line in itertools.chain(opening, rest):
        if not (found := _CELL.fullmatch(line)):
            raise LineError(
                number, f"{excerpt(line)} is no cell. Write three whole numbers, like 3,4,5"
            )
        x, y, z = map(int, map(float, found.group(*order)))
        if max(abs(x), abs(y), abs(z)) >= MAX_SIZE:
            raise LineError(number, f"this cell is too far out. Keep coordinates under {MAX_SIZE}")
        if len(keys) == MAX_CELLS:
            raise LineError(number, TOO_LARGE)
        keys.append(_key(x, y, z))
    return _distinct(keys)


def _slices(text: str) -> Array:
    """Read cells that are drawn as rows of signs, one slice after another.

    A blank line, a separator like `---`, or a label like `z=3` starts another slice.
    """
    keys = array.array("q")
    y = z = width = 0
    has_dots = "." in text and any("." in line for _, line in _body(text))
    for number, line in _body(text):
        if label := _SLICE.fullmatch(line):
            y, z = 0, int(label[1])
        elif not line or (has_dots and _SEPARATOR.fullmatch(line)):
            y, z = 0, z + (y > 0)
        elif _ROW.fullmatch(line):
            row = "".join(line.split())
            if y and len(row) != width:
                raise LineError(
                    number,
                    f"this row has {len(row)} cells and the one above {width}. Write . "
                    "for each dead cell",
                )
            width = len(row)
            first = _key(0, y, z)
            keys.extend([first + x * _AXIS**2 for x, sign in enumerate(row) if sign in _ALIVE])
            if max(width - 1, y, z) >= MAX_SIZE or len(keys) > MAX_CELLS:
                raise LineError(number, TOO_LARGE)
            y += 1
        else:
            sign = next(sign for sign in line if not _ROW.fullmatch(sign))
            raise LineError(number, f"{sign!r} is no cell. Use # or o for live and . for dead")
    return _distinct(keys)


def _plaintext(text: str) -> Array:
    """Read the `.cells` format of 2D Life as one slice, whose rows may be short or empty."""
    keys, comments = array.array("q"), 0
    for number, found in lines_like(r"\S.*", text):
        row = found[0].rstrip()
        if row.startswith("!"):
            comments += 1
            continue
        check_length(number, row)
        if sign := row.strip(".Oo*")[:1]:
            raise LineError(number, f"{sign!r} is no cell. Use O for live and . for dead")
        if (y := number - 1 - comments) >= MAX_SIZE or len(row) > MAX_SIZE:
            raise LineError(number, TOO_LARGE)
        keys.extend(_key(x, y, 0) for x, sign in enumerate(row) if sign != ".")
    if not keys:
        raise LineError(1, "there are no live cells. Write O for each")
    return _distinct(keys)


def _key(x: int, y: int, z: int) -> int:
    return ((x + MAX_SIZE) * _AXIS + y + MAX_SIZE) * _AXIS + z + MAX_SIZE


def _distinct(keys: "array.array[int]") -> Array:
    """Return the distinct cells that these keys encode, sorted by x, then y, then z."""
    own = np.frombuffer(keys, np.int64)
    own.sort()
    is_new = np.ones(len(own), bool)
    is_new[1:] = own[1:] != own[:-1]
    axes = [(own // _AXIS**power % _AXIS).astype(np.int16)[is_new] for power in (2, 1, 0)]
    return np.stack(axes, axis=1) - np.int16(MAX_SIZE)
