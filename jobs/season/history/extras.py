"""Finds the columns that say more of a match than who won: its stage, figures and odds."""

import re
from collections.abc import Callable
from typing import NamedTuple

from triptych.sdk import InputError

from .headings import GROUP, LONGEST_HEADING, OVERTIME, PLAY_OFF, STAGE, VENUE, pairs_in
from .layout_keys import Hints

_MOST_FIGURES, _MOST_BOOKMAKERS = 16, 4
_ANY = re.compile(".*")
_DRAW_MARKERS = ("d", "draw", "x", "tie")


class Extras(NamedTuple):
    """The columns that a history can do without. Their cells decide which of them are used."""

    stage: list[str]
    group: list[str]
    overtime: list[str]
    venue: list[str]
    figures: list[str]
    """Pairs of columns: the first side's and then the second's."""
    odds: list[str]
    """Threes of columns: on the first side, a draw, and the second side."""


def extras_of(
    headings: dict[str, str],
    markers: list[tuple[str, str]],
    taken: set[str],
    hints: Hints,
    named: Callable[[str, list[str]], list[str]],
) -> Extras:
    """Return the extra columns among some headings, which go by their plain spellings.

    `markers` tell the two sides' headings apart, and the `taken` ones have another role. `named`
    gives the columns that a key names, or else a guess.
    """

    def like(pattern: str) -> list[str]:
        found = (name for bare, name in headings.items() if re.fullmatch(pattern, bare))
        return [name for name in found if name not in taken]

    figures, odds = dict[str, str](), list[str]()
    for stem, first, second in (
        pair for each in markers for pair in pairs_in(headings, each, _ANY)
    ):
        draws = (headings.get(stem.replace("_", marker)) for marker in _DRAW_MARKERS)
        if {first, second} & {*taken, *odds, *figures, *figures.values()}:
            continue
        if draw := next(filter(None, draws), None):
            odds += [first, draw, second]
        elif not stem.endswith("id") and len(stem) <= LONGEST_HEADING:
            figures[first] = second
    pairs = named(
        "figures", [name for pair in figures.items() for name in pair][: 2 * _MOST_FIGURES]
    )
    if len(pairs) % 2:
        raise InputError("job.figures takes pairs of columns, like 'job.figures=[HS,AS,HC,AC]'.")
    chosen = named("odds", odds[: 3 * _MOST_BOOKMAKERS])
    if hints.odds and len(chosen) not in (0, 2, 3):
        raise InputError(
            "job.odds takes the columns of the first side, any draw and the second side, like "
            "'job.odds=[B365H,B365D,B365A]'."
        )
    return Extras(
        named("stage", like(PLAY_OFF) + like(STAGE)),
        named("group", like(GROUP))[:1],
        named("overtime", like(OVERTIME)),
        [] if hints.neutral else like(VENUE),
        pairs,
        chosen,
    )
