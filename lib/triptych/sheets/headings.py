"""Tells from a table's headings which column is which."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from ..base.errors import InputError, excerpt

Names = Mapping[str, Sequence[str]]
"""Each wanted column, and other headings that mean it."""


class Reader(Protocol):
    """A rule for finding a table's row of headings, and choosing the columns to read."""

    def likeness(self, cells: Sequence[str]) -> float:
        """Return how much a row looks like the headings. The first with the most is taken."""

    def places(self, file: str, headings: Sequence[str]) -> dict[str, int]:
        """Return the index of each column to read, by the name that it is to have."""


def plain(heading: str) -> str:
    """Return a heading in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]+", "", heading.lower())


class ByName:
    """A `Reader` that knows each column by its name, or by other headings that mean it."""

    def __init__(self, names: Names, required: Sequence[str]) -> None:
        self._names, self._required = names, required
        # Of two columns that share a heading, the first has it.
        self._meanings = {plain(h): n for n in reversed(list(names)) for h in (n, *names[n])}

    def likeness(self, cells: Sequence[str]) -> float:
        """Return how many wanted columns a row names, plus a half for a name by itself."""
        known = len({self._meanings.get(plain(cell)) for cell in set(cells)} - {None})
        # Above a lone column, a title such as "Player" would pass for its heading.
        is_lone = len(cells) == 1 and not re.search(r"[,;\t|].*\w", cells[0])
        return known + (is_lone and plain(cells[0]) in self._names) / 2

    def places(self, file: str, headings: Sequence[str]) -> dict[str, int]:
        """Return the index of each wanted column that the headings have.

        A column's own name wins over another word for it. Raise InputError if a column is
        ambiguous, seems misspelt, or is required and missing.
        """
        places, meanings, bare = {}, self._meanings, [plain(heading) for heading in headings]
        for name in self._names:
            meant = [i for i, heading in enumerate(bare) if meanings.get(heading) == name]
            meant = [i for i in meant if bare[i] == plain(name)] or meant
            if len(meant) > 1:
                raise InputError(f"{file}: two columns could be {name}. Rename or delete one.")
            places.update(dict.fromkeys([name], meant[0]) if meant else {})
        absent = {plain(name): name for name in self._names if name not in places}
        for heading in [heading for heading in headings if plain(heading) not in meanings]:
            if matches := difflib.get_close_matches(plain(heading), absent, n=1, cutoff=0.85):
                near = matches[0]
                raise InputError(
                    f"{file}: is the column {excerpt(heading)} meant as {absent[near]}? Rename it."
                )
        for name in self._required:
            if name not in places:
                raise InputError(
                    f"{file}: no column is headed {name!r}. Rename the one that holds it. "
                    f"The headings that are read: {', '.join(self._names)}."
                )
        return places


def others(headings: Sequence[str], places: Mapping[str, int]) -> list[str]:
    """Return the headings of the columns that are not read, without blank ones."""
    read = set(places.values())
    return [h.strip() for place, h in enumerate(headings) if h.strip() and place not in read]
