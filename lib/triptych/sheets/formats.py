"""What all the formats share: the user's say on how to read one, and the limits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.errors import InputError
from ..base.text import decode, encoding_of

MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384
MAX_CELL = 1_000
"""Characters in a cell that is read. Normalising text can take the square of its length."""
TITLE_ROWS = 50


class Dialect(NamedTuple):
    """The user's choices on how to read a file. What is None is found from the file."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    """A workbook's sheet, or a pattern for several."""
    is_headless: bool = False
    """Whether a CSV has no headings. Its columns are then headed 1, 2 and so on."""


def text_of(file: str, data: bytes, dialect: Dialect) -> tuple[str, str]:
    """Return a file's text, and the encoding that it was read in."""
    encoding = dialect.encoding or encoding_of(data).lower()
    return decode(data, encoding, file).removeprefix("\ufeff"), encoding


def opening_of(data: bytes) -> str:
    """Return enough of a file's ASCII to tell its format by, whatever its encoding."""
    return data[:4000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1")


def check_size(where: str, columns: int, rows: int = 0) -> None:
    """Raise InputError if a table has too many columns or rows."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{where}: it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Delete those that are not needed."
        )
    if rows > MAX_ROWS:
        raise InputError(f"{where} has more than {MAX_ROWS:,} rows. Split it.")


def check_cells(name: str, cells: pa.Array, where: Callable[[int], str]) -> None:
    """Raise InputError at the first cell that is too long. `where` names a row's place."""
    if (faulty := np.flatnonzero(np.asarray(pc.utf8_length(cells).fill_null(0)) > MAX_CELL)).size:
        row = int(faulty[0])
        raise InputError(f"{where(row)}: the {name} has over {MAX_CELL:,} characters. Shorten it.")
