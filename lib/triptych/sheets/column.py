"""A column of text, with each distinct cell kept once: most work is then done once a value."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Array
from ..base.text import unguard_cell

_LOOK_ALIKES = {
    **dict.fromkeys((0xA0, 0x202F), " "),
    0xFF0E: ".",
    **dict.fromkeys((0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF), ""),
    **{0xFF10 + digit: str(digit) for digit in range(10)},
}


@dataclass(frozen=True)
class Column:
    """A column of text, held as its distinct cells and a code for each row.

    A blank cell is empty text.
    """

    values: pa.StringArray
    """The distinct cells, in the order that they first come."""
    codes: Array
    """Each row's place in `values`."""

    @classmethod
    def of(cls, cells: Sequence[str] | pa.Array | pa.ChunkedArray) -> "Column":
        """Return a column of these cells. A null becomes empty text."""
        texts = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else pa.array(cells, "str")
        encoded = texts.fill_null("").dictionary_encode()
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        return cls(encoded.dictionary, encoded.indices.to_numpy())

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        """Return the parts end to end as one column."""
        merged = cls.of(pa.chunked_array([part.values for part in parts], pa.string()))
        own = np.split(merged.codes, np.cumsum([len(part.values) for part in parts]))
        return cls(
            merged.values, np.concatenate([c[p.codes] for c, p in zip(own, parts, strict=False)])
        )

    @classmethod
    def blank(cls, rows: int) -> "Column":
        """Return a column of so many blank cells."""
        return cls(pa.array([""])[:rows], np.zeros(rows, np.int32))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: SupportsIndex) -> str:
        return str(self.values[int(self.codes[row])].as_py())

    def __iter__(self) -> Iterator[str]:
        return map(self.values.to_pylist().__getitem__, self.codes.tolist())

    def arrow(self) -> pa.StringArray:
        """Return the cells as an Arrow array, one for each row."""
        return self.values.take(self.codes)

    def take(self, rows: Array) -> "Column":
        """Return a column of these rows, without the values that they do not use."""
        codes = self.codes[rows]
        steps = np.diff(np.maximum.accumulate(codes), prepend=-1)
        if steps.max(initial=0) <= 1:  # they still come in order
            return Column(self.values[: steps.sum()], codes)
        used = pa.array(codes).dictionary_encode()
        return Column(self.values.take(used.dictionary), used.indices.to_numpy())

    def respelt(self, values: pa.StringArray) -> "Column":
        """Return the column with these in place of its values. Equal ones become one."""
        if values.equals(self.values):
            return self
        merged = Column.of(values)
        return Column(merged.values, merged.codes[self.codes])

    def replaced(self, pattern: str, replacement: str = "") -> "Column":
        """Return the column with a regular expression replaced, in any letter case."""
        return self.respelt(pc.replace_substring_regex(self.values, f"(?i){pattern}", replacement))

    def matches(self, pattern: str) -> Array:
        """Return, by row, whether the whole cell matches a pattern, in any letter case."""
        found = pc.match_substring_regex(self.values, f"(?is)^(?:{pattern})$")
        if not found.true_count:
            return np.zeros(len(self), bool)
        return np.asarray(found.to_numpy(zero_copy_only=False)[self.codes])

    def each(self, function: Callable[[str], Any]) -> Array:
        """Return, by row, a function of the cell as a float. It is called once for each value."""
        return np.asarray(np.array([*map(function, self.values.to_pylist())], float)[self.codes])

    def figures(self, pattern: str) -> dict[str, Array]:
        """Return, by row, the number in each of a pattern's named groups.

        It is 0 for a group that is left out, and NaN where the cell does not match.
        """
        groups, found = pc.extract_regex(self.values, f"(?i)^(?:{pattern})$"), {}
        for field, texts in zip(groups.type, groups.flatten(), strict=True):
            numbers = pc.if_else(pc.equal(texts, ""), "0", texts).cast(pa.float64())
            found[field.name] = numbers.to_numpy(zero_copy_only=False)[self.codes]
        return found

    def tidy(self, is_guarded: bool = False) -> "Column":
        """Return the column trimmed and normalised, so that cells that look alike are equal.

        `is_guarded` text may have an apostrophe before what a spreadsheet would take for a formula.
        That is removed.
        """
        values = pc.utf8_trim_whitespace(self.values)
        is_odd = pc.match_substring_regex(values, "^'|[^ -~]")
        odd = [_tidy(cell) for cell in values.filter(is_odd).to_pylist()]
        mended = pa.array([*map(unguard_cell, odd)] if is_guarded else odd, pa.string())
        return self.respelt(pc.replace_with_mask(values, is_odd, mended))


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).translate(_LOOK_ALIKES).strip().strip("\0")
