"""Reads and writes RLE3, Golly's 3D pattern file.

Runs are read and written as arrays, a piece at a time, so that memory follows the live cells.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError, excerpt

from .layout import MAX_SIZE
from .rules import Rule, parse_rule

MAX_CELLS = 20_000_000
MAX_LINE = 10_000
"""Characters in any line but a comment or RLE3's runs."""
MAX_SETTINGS = 100
TOO_LARGE = (
    f"the pattern is too large. Keep within {MAX_SIZE} cells a side and {MAX_CELLS:,} in all"
)
MEANT_LINE = r"^[^\S\n]*([^#\s][^\n]*)"
"""A line that is neither blank nor begins with #."""
_TORUS_LINE = re.compile(r"(?im)^#[^\S\n]*walls[^\S\n]*=[^\S\n]*torus[^\S\n]*$")
"""The line that marks a torus, which other programs take for a comment."""
_GOLLY_SIZE = 100
_MAX_DIGITS = 9
_PIECE = 1 << 16
_BITS, _MASK = (MAX_SIZE - 1).bit_length(), MAX_SIZE - 1
_TOKENS = np.array(
    [["", sign, *(f"{count}{sign}" for count in range(2, MAX_SIZE + 1))] for sign in "/$bo"], "S8"
).view(np.uint64)
"""The text of each run, by sign and count, padded with zero bytes."""
_FULL_LINE = re.compile(r"(?s).{0,68}[^0-9]")
"""Whole tokens, with room for the closing ! within 70 characters."""
_IS_SPACE = np.array([chr(code).isspace() for code in range(128)])


class Pattern(NamedTuple):
    """A pattern's cells, measured from its own corner, and what its file says of the world."""

    cells: Array
    rule: Rule | None = None
    size: int | None = None
    position: tuple[int, ...] | None = None
    generation: int = 0
    is_torus: bool = False
    is_flat: bool = False
    """Whether it is from a 2D RLE file, whose rule was not read."""


class LineError(Exception):
    """A fault on one line of a pattern file. `read_pattern` adds the file's name."""

    def __init__(self, line: int, problem: object) -> None:
        super().__init__(f"line {line}: {str(problem).rstrip('.')}.")


def lines_like(pattern: str, text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each match with its line's number. Lines in between cost no Python object."""
    number, counted = 1, 0
    for found in re.finditer(pattern, text, re.MULTILINE):
        start = found.start()
        number, counted = number + text.count("\n", counted, start), start
        yield number, found


def check_length(number: int, line: str) -> None:
    """Raise LineError if a line has more than MAX_LINE characters."""
    if len(line) > MAX_LINE:
        raise LineError(number, f"this line has over {MAX_LINE:,} characters. Shorten it")


def check_setting(number: int, line: str, earlier: int) -> None:
    """Raise LineError if a setting's line is too long, or `earlier` settings reach the limit."""
    check_length(number, line)
    if earlier >= MAX_SETTINGS:
        raise LineError(number, f"over {MAX_SETTINGS} lines are settings. Delete the repeats")


def read_rle3(text: str) -> Pattern:
    """Read the text of an RLE3 file, whose header is optional. Raise LineError at a fault.

    A 2D RLE file is one layer. Its rule means something else in 3D, and is not read.
    """
    rule, size, position, generation = None, None, None, 0
    number, start, is_flat = 1, len(text), False
    for index, (number, found) in enumerate(lines_like(MEANT_LINE, text)):
        line = found[1].rstrip()
        is_first = not index and line.startswith(("3D", "3d"))
        if not is_first and not re.match(r"(?i)(x|rule)\s*=", line):
            start = found.start()
            break
        check_setting(number, line, index)
        tight = "=".join(part.strip() for part in line.split("="))
        fields = {k.lower(): v.rstrip(",") for k, v in re.findall(r"\b(\w+)=(\S*)", tight)}
        try:
            if is_first:
                size, position = _world(fields)
                generation = (
                    int(gen) if re.fullmatch(r"[0-9]{1,15}", gen := fields.get("gen", "")) else 0
                )
            is_flat |= "y" in fields and "z" not in fields and size is None
            if "rule" in fields and not is_flat:
                rule = parse_rule(fields["rule"])
        except InputError as error:
            raise LineError(number, error) from None
    is_torus = bool(_TORUS_LINE.search(text))
    cells = _cells(text, start, number)
    return Pattern(cells, rule, size, position, generation, is_torus, is_flat)


def _world(fields: dict[str, str]) -> tuple[int, tuple[int, ...]]:
    size, position = fields.get("size", str(_GOLLY_SIZE)), fields.get("pos", "0,0,0")
    if fields.get("version", "1") != "1":
        raise InputError(f"version={excerpt(fields['version'])} is unknown. Save it as version 1")
    if not re.fullmatch(r"[0-9]{1,4}", size) or not 1 <= int(size) <= MAX_SIZE:
        raise InputError(f"size={excerpt(size)} is no size. Give one from 1 to {MAX_SIZE}")
    if not re.fullmatch(r"-?[0-9]{1,4}(,-?[0-9]{1,4}){2}", position):
        raise InputError(f"pos={excerpt(position)} is no position. Write it like pos=3,4,5")
    return int(size), tuple(map(int, position.split(",")))


def _cells(text: str, start: int, line: int) -> Array:
    """Decode the runs into live cells. The runs begin at index `start`, which is on `line`."""
    cells: list[Array] = []
    at, total, digits, last_line = (0, 0, 0), 0, "", line
    for piece in _without_comments(text, start):
        piece = digits + piece
        places, signs, counts, widths = _tokens(piece)
        is_alive, is_row, is_plane = (signs == ord(sign) for sign in "o$/")
        is_cell = is_alive | (signs == ord("b")) | (signs == ord("."))
        x = _running(at[0], counts * is_cell, is_row | is_plane)
        y = _running(at[1], counts * is_row, is_plane)
        z = at[2] + (counts * is_plane).cumsum()
        totals = total + (counts * is_alive).cumsum()
        is_outside = is_alive & (np.maximum(x - 1, np.maximum(y, z)) >= MAX_SIZE)
        stops = (widths > _MAX_DIGITS) | is_outside | (totals > MAX_CELLS)
        stops[:-1] |= ~(is_cell | is_row | is_plane)[:-1]
        end = int(stops.argmax()) if stops.any() else len(signs)
        runs = np.flatnonzero(is_alive[:end])
        cells.append(_expanded(x[runs], y[runs], z[runs], counts[runs]))
        if end < len(signs):
            sign_at = int(widths[: end + 1].sum()) + end
            if widths[end] > _MAX_DIGITS:
                place = places[sign_at - widths[end] + _MAX_DIGITS]
                problem = f"a count is too large. Keep within {MAX_SIZE} cells a side"
            elif (sign := piece[place := places[sign_at]].lower()) == "!":
                return np.concatenate(cells)
            else:
                unknown = f"{sign!r} is not RLE3. Use b, o, $, / and ! with counts"
                problem = TOO_LARGE if is_alive[end] else unknown
            raise LineError(line + piece.count("\n", 0, place), problem)
        if piece[len(digits) :].strip():
            last_line = line + piece.rstrip().count("\n")
        digits = "".join(piece[place] for place in places[len(places) - widths[-1] :])
        at, total, line = (x[-1], y[-1], z[-1]), totals[-1], line + piece.count("\n")
    raise LineError(last_line, "the pattern has no closing !, so it may be cut short. Add the !")


def _without_comments(text: str, start: int) -> Iterator[str]:
    """Yield the text from `start` in short pieces, less its comments but with every line end."""
    for whole_lines in re.compile(rf"(?s).{{1,{_PIECE}}}[^\n]*").finditer(text, start):
        kept = re.sub(r"(?m)^[^\S\n]*#.*", "", whole_lines[0])
        for begin in range(0, len(kept), _PIECE):
            yield kept[begin : begin + _PIECE]


def _tokens(piece: str) -> tuple[Array, Array, Array, Array]:
    """Return the places of all but spaces, and each token's sign, count and number of digits.

    The last token has no sign: it stands for any digits whose sign is in the next piece.
    """
    plain = piece if piece.isascii() else re.sub(r"\s", " ", piece)
    codes = np.frombuffer(plain.encode("ascii", "replace").lower(), np.uint8)
    places = np.flatnonzero(~_IS_SPACE[codes])
    codes = np.append(codes[places], np.uint8(0))
    ends = np.flatnonzero((codes < ord("0")) | (codes > ord("9")))
    widths = np.diff(ends, prepend=-1) - 1
    counts = (widths == 0).astype(np.int64)
    for power in range(min(widths.max(), _MAX_DIGITS)):
        own = np.flatnonzero(widths > power)
        counts[own] += (codes[ends[own] - 1 - power] - ord("0")).astype(np.int64) * 10**power
    return places, codes[ends], counts, widths


def _running(start: int, steps: Array, resets: Array) -> Array:
    """Return a running sum of `steps` from `start`, which drops to 0 at each reset."""
    sums = start + steps.cumsum()
    return np.asarray(sums - np.maximum.accumulate(sums * resets))


def _expanded(ends: Array, y: Array, z: Array, lengths: Array) -> Array:
    cells = np.repeat(np.stack([ends, y, z], axis=1).astype(np.int16), lengths, axis=0)
    cells[:, 0] -= np.repeat(lengths.cumsum(), lengths) - np.arange(len(cells))
    return cells


def write_rle3(cells: Array, rule: Rule, size: int, generation: int = 0) -> str:
    """Return the text of an RLE3 file. The cells must be distinct, and placed in the world."""
    keys, corner, (x, y, z) = np.zeros(len(cells), np.int32), [0, 0, 0], (0, 0, 0)
    if len(cells):
        corner = [int(axis.min()) for axis in cells.T]
        x, y, z = (int(cells[:, axis].max()) + 1 - corner[axis] for axis in range(3))
    for axis in (2, 1, 0):
        keys <<= _BITS
        keys += cells[:, axis] - corner[axis]
    keys.sort()
    # Pieces end between rows, so that no run is cut.
    cuts = sorted({*keys.searchsorted(keys[::_PIECE] & ~_MASK).tolist(), len(keys)})
    runs = "".join(_written(keys, begin, end) for begin, end in itertools.pairwise(cuts))
    position = ",".join(map(str, corner))
    header = (
        f"3D version=1 size={size} pos={position} gen={generation}\nx={x} y={y} z={z} rule={rule}\n"
    )
    return header + "\n".join(_FULL_LINE.findall(runs)) + "!\n"


def _written(keys: Array, begin: int, end: int) -> str:
    """Encode `keys[begin:end]` as runs, each after the planes, rows and dead cells before it."""
    own = keys[begin:end]
    opens_run = (own & _MASK) == 0
    opens_run[0] = True
    opens_run[1:] |= own[1:] != own[:-1] + 1
    starts = begin + np.flatnonzero(opens_run)
    first, before = keys[starts], keys[starts - 1]
    if not begin:
        before[0] = 0
    planes = (first >> 2 * _BITS) - (before >> 2 * _BITS)
    rows = (first >> _BITS & _MASK) - (before >> _BITS & _MASK) * (planes == 0)
    is_same_row = (first >> _BITS == before >> _BITS) & (starts > 0)
    dead = (first & _MASK) - ((before & _MASK) + 1) * is_same_row
    counts = planes, rows, dead, np.diff(starts, append=end)
    tokens = np.empty((len(starts), 4), _TOKENS.dtype)
    for index, count in enumerate(counts):
        tokens[:, index] = _TOKENS[index].take(count)
    return tokens.tobytes().translate(None, b"\0").decode()
