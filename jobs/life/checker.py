"""Checks figures and their verdicts with NumPy alone, and no code or reader of the search."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Row = Mapping[str, Any]
_KEEPS: dict[str, Callable[[tuple[int, ...]], Any]] = {
    "": lambda step: any(step),
    "F": lambda step: np.count_nonzero(step) == 1,
    "E": lambda step: np.count_nonzero(step) == 2,
    "C": lambda step: np.count_nonzero(step) == 3,
    "H": lambda step: np.count_nonzero(step) == 1 or (any(step) and sum(step) == 0),
}
STEPS = {
    suffix: [step for step in itertools.product((-1, 0, 1), repeat=3) if keeps(step)]
    for suffix, keeps in _KEEPS.items()
}


def faults(figures: Sequence[Row], verdicts: Sequence[Row], found: str) -> Iterator[str]:
    """Yield a message for each figure that runs wrongly, and each verdict not borne out.

    `found` is the verdict on a rule that has a figure.
    """
    rules = [read_rule(row["rule"]) for row in verdicts]
    tables, suffixes = np.array([own for own, _ in rules]), np.array([own for _, own in rules])
    masks, codes = tables @ (1 << np.arange(54)), np.array([row["code"] or "" for row in verdicts])
    has_one, has_its_own = np.zeros((2, len(rules)), bool)
    for figure in figures:
        ends = figure["least_rule"], figure["greatest_rule"]
        (least, suffix), (greatest, other) = map(read_rule, ends)
        if suffix != other or not _recurs(figure, least, greatest, STEPS[suffix]):
            yield f"{figure['code']} does not run as stated"
        low, high = np.array([least, greatest]) @ (1 << np.arange(54))
        held = np.flatnonzero((masks & low == low) & (masks | high == high))
        held = held[suffixes[held] == suffix]
        has_one[held] = True
        has_its_own[held] |= codes[held] == figure["code"]
    for row, some, named in zip(verdicts, has_one, has_its_own, strict=True):
        if not (
            named
            if row["verdict"] == found
            else not some and row["verdict"] in ("open", "impossible")
        ):
            yield f"the figures do not bear out the verdict on {row['rule']}"


def _recurs(figure: Row, least: Any, greatest: Any, steps: list[tuple[int, ...]]) -> bool:
    """Return whether a figure has its stated period, shift and cells under both rules.

    What both rules do alike at every step, each rule between them does too.
    """
    start = cells = cells_in(figure["rle3"])
    shift, returns = (figure["dx"], figure["dy"], figure["dz"]), []
    for _ in range(figure["period"]):
        corner = cells.min(axis=0) - 1
        world = np.zeros(cells.max(axis=0) - corner + 2, int)
        world[tuple((cells - corner).T)] = 1
        padded, (a, b, c) = np.pad(world, 1), world.shape
        cases = 27 * world + sum(padded[1 + x :, 1 + y :, 1 + z :][:a, :b, :c] for x, y, z in steps)
        cells = np.argwhere(least[cases]) + corner
        if not len(cells) or (least[cases] != greatest[cases]).any():
            return False
        returns.append(np.array_equal(cells - cells[0], start - start[0]))
    is_moved = np.array_equal(cells, start + shift)
    return is_moved and sum(returns) == 1 and len(start) == figure["cells"] and not greatest[0]


def read_rule(text: str) -> tuple[Any, str]:
    """Return a rule's table of next states, by 27 x alive + neighbours, and its neighbourhood."""
    counts = text.rstrip("FECH")
    table = np.zeros(54, bool)
    for first, half in zip((27, 0), counts[2:].split("/"), strict=True):
        for low, high in re.findall(r"(\d+)(?:\.\.(\d+))?", half):
            table[first + int(low) : first + int(high or low) + 1] = True
    return table, text[len(counts) :]


def cells_in(rle3: str) -> Any:
    """Return the sorted live cells of an RLE3 text, as this project writes it."""
    runs = "".join(rle3.splitlines()[2:])
    drawn = re.sub(r"(\d+)(\D)", lambda run: run[2] * int(run[1]), runs)
    return np.array(
        sorted(
            (x, y, z)
            for z, plane in enumerate(drawn.split("/"))
            for y, row in enumerate(plane.split("$"))
            for x, sign in enumerate(row)
            if sign == "o"
        )
    )
