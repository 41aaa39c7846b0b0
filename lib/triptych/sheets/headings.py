"""Which column is which."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from ..base.errors import InputError, excerpt

Names = Mapping[str, Sequence[str]]
"""Each wanted column, and other headings that mean it."""


class Reader(Protocol):
    def likeness(self, cells: Sequence[str]) -> float:
        """How much a row looks like the headings. The first row with the most is taken for them."""

    def places(self, file: str, headings: Sequence[str]) -> dict[str, int]:
        """The columns to read, by the names that they are to have."""


def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.lower())


class ByName:
    def __init__(self, names: Names, required: Sequence[str]) -> None:
        self._names, self._required = names, required
        # Of two columns that share a heading, the first has it.
        self._meanings = {plain(h): n for n in reversed(list(names)) for h in (n, *names[n])}

    def likeness(self, cells: Sequence[str]) -> float:
        known = len({self._meanings.get(plain(cell)) for cell in set(cells)} - {None})
        # Above a lone column, a title such as "Player" would pass for its heading.
        is_lone = len(cells) == 1 and not re.search(r"[,;\t|].*\w", cells[0])
        return known + (is_lone and plain(cells[0]) in self._names) / 2

    def places(self, file: str, headings: Sequence[str]) -> dict[str, int]:
        """A column's own name wins over another word for it."""
        places, meanings, bare = {}, self._meanings, [plain(heading) for heading in headings]
        for name in self._names:
            meant = [i for i, heading in enumerate(bare) if meanings.get(heading) == name]
            meant = [i for i in meant if bare[i] == plain(name)] or meant
            if len(meant) > 1:
                raise InputError(f"{file}: two columns could be {name}. Rename or delete one.")
            places.update(dict.fromkeys([name], meant[0]) if meant else {})
        absent = {plain(name): name for name in self._names if name not in places}
        for heading in [heading for heading in headings if plain(heading) not in meanings]:
            for near in difflib.get_close_matches(plain(heading), absent, n=1, cutoff=0.85):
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
    read = set(places.values())
    return [h.strip() for place, h in enumerate(headings) if h.strip() and place not in read]
