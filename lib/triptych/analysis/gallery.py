"""Shows the files that tasks left in the report: pictures by setting, and links to the rest."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..base.errors import amount_of_memory
from ..runs.file_names import ARTIFACT_FILES
from ..runs.results import Results
from ..views.blocks import Block, Html, Note, counted
from ..views.pages import render

_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".svg")
PAGE_BYTES, _MOST_PICTURES, _MOST_LINKS = 5 * 10**6, 300, 1000
_SIDE, _OPENED_UP_TO, _SVG_UP_TO = 480, 10**8, 300_000


def files_of(run: Results, home: str = "", room: int = PAGE_BYTES) -> Iterator[Block]:
    """Yield a gallery of the files that a run's tasks left, and notes on what is left out.

    `home` is the way from the page to the run folder, and `room` the bytes for pictures.
    """
    rows = run[ARTIFACT_FILES].to_table().to_pylist()
    pictures: dict[str, list[dict[str, Any]]] = {}
    links, shown, unshown, allowed = [], 0, 0, room
    for row in rows:
        row |= {"label": run.label(row["point"]), "link": quote(home + row["path"])}
        is_picture = row["name"].lower().endswith(_PICTURES)
        source = _embedded(run, row) if is_picture and room > 0 and shown < _MOST_PICTURES else None
        if source and (room := room - len(source)) > 0:
            pictures.setdefault(row["name"], []).append(row | {"source": source})
            shown += 1
        else:
            unshown += is_picture
            links.append(row | {"size": _size(row["size"])})
    template = Path(__file__).with_name("gallery.html")
    yield Html("", render(template, pictures=pictures, links=links[:_MOST_LINKS]))
    total = f"{counted(len(rows), 'file')} of {_size(sum(row['size'] for row in rows))} in all"
    yield Note(f"{total}. The links work while this page is in its run folder.")
    if unshown:
        yield Note(
            f"{counted(unshown, 'picture')} could not be shown: there is room for "
            f"{_MOST_PICTURES} pictures, and {amount_of_memory(allowed)} of them."
        )
    if len(links) > _MOST_LINKS:
        yield Note(f"{len(links) - _MOST_LINKS:,} more files are listed in `{ARTIFACT_FILES}`.")


def _embedded(run: Results, row: dict[str, Any]) -> str | None:
    """Return a small copy of a picture as a data URL, or None if too large or unreadable."""
    from PIL import Image

    is_drawing = row["name"].lower().endswith(".svg")
    if row["size"] > (_SVG_UP_TO if is_drawing else _OPENED_UP_TO):
        return None
    try:
        data, kind = (run.location / row["path"]).read(), "svg+xml"
        if not is_drawing:
            picture = Image.open(io.BytesIO(data))
            picture.thumbnail((_SIDE, _SIDE))
            is_small = max(picture.size) < _SIDE / 2  # a lattice, say, whose every pixel counts
            picture.convert("RGBA").save(copy := io.BytesIO(), "webp", lossless=is_small, method=1)
            data, kind = copy.getvalue(), "webp"
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _size(count: int) -> str:
    return amount_of_memory(count) if count >= 10**5 else counted(count, "byte")
