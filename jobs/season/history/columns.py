"""Tells the table reader which row of a history is the headings, and which columns to read."""

import re
from collections.abc import Sequence

from triptych.sdk import InputError, excerpt
from triptych.sdk.sheets import plain

from .headings import LONGEST_HEADING, TWICE, is_among, is_data
from .layout_keys import Hints
from .layouts import ByPlayer, Found


class HeadlessError(InputError):
    """The error for a table whose first row is data, not headings."""


class Headings:
    """Picks the columns that a history's layout uses, for the table reader."""

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._spellings: dict[str, str] = {}
        self._first: tuple[str, list[str]] | None = None

    def likeness(self, cells: Sequence[str]) -> float:
        """Return how much a row looks like the headings, from 0 to 1 for a whole layout."""
        if is_data(cells):
            return 0
        found = Found({plain(c): c for c in cells if len(c) <= 10 * LONGEST_HEADING}, self._hints)
        try:
            if found.layout("") and found.known():
                return 1
        except InputError:
            pass
        return min(len(found.known()), 99) / 100

    def places(self, file: str, headings: Sequence[str]) -> dict[str, int]:
        """Return the position of each column that the layout uses, by its heading.

        Files that are read together may spell their headings differently, and the first spelling is
        used for all.
        """
        headings = list(headings)
        if is_data(headings):
            raise HeadlessError(f"{file} has no headings. Add a row of them.")
        for at, heading in enumerate(headings):  # each side's points, under one heading twice
            if is_among(heading, TWICE) and heading in headings[:at]:
                headings[at] = f"{heading} (2)"
            elif not heading.strip():
                headings[at] = f"column {at + 1}"
        bare = [plain(heading) for heading in headings]
        spelt = {
            b: self._spellings.setdefault(b, h.strip()) for b, h in zip(bare, headings, strict=True)
        }
        layout = Found(spelt, self._hints).layout(file)
        wanted = [name for part in layout if isinstance(part, list) for name in part]
        for name in wanted:
            if bare.count(plain(name)) > 1:
                raise InputError(
                    f"{file}: two columns are headed {excerpt(name)}. Rename or delete one."
                )
        if not isinstance(layout, ByPlayer):
            wanted += [name for part in layout.extras for name in part]
        core = layout.player[:1] if isinstance(layout, ByPlayer) else layout.first
        self._first = self._first or (file, core)
        if self._first[1] != core:
            raise InputError(
                f"{file} is not laid out like {self._first[0]}. Give them the same headings, or "
                "pick the files with a glob, like 'job.file=data/20*.csv'."
            )
        return {
            name: bare.index(plain(name))
            for name in sorted(wanted, key=lambda n: bare.index(plain(n)))
        }


class Everything:
    """Picks every column. One with no heading, or with an earlier one's, goes by its number."""

    def __init__(self) -> None:
        self._usual = Headings(Hints())

    def likeness(self, cells: Sequence[str]) -> float:
        """Return the usual likeness to headings, and a little more for a row of words."""
        words = [cell for cell in cells if re.search(r"[^\W\d]", cell)]
        is_plausible = len(words) > 1 and not is_data(cells)
        return self._usual.likeness(cells) + is_plausible / 1000

    def places(self, file: str, headings: Sequence[str]) -> dict[str, int]:
        """Return the position of every column by its name, or raise `HeadlessError`."""
        if is_data(headings):
            raise HeadlessError(f"{file} has no headings.")
        names: dict[str, int] = {}
        for place, heading in enumerate(each.strip() for each in headings):
            is_taken = not heading or heading.lower() in map(str.lower, names)
            names[str(place + 1) if is_taken else heading] = place
        return names
