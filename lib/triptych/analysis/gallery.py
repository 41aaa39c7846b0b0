"""Shows the files that tasks left in the report: pictures by setting, and links to the rest."""

import base64
import hashlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..base.errors import amount_of_memory
from ..base.text import in_natural_order
from ..runs.file_names import ARTIFACT_FILES, PICTURES
from ..runs.results import Results
from ..views.blocks import Block, Html, Note, counted
from ..views.pages import render

PAGE_BYTES, _MOST_PICTURES, _MOST_LINKS = 5 * 10**6, 300, 1000
_SIDE, _OPENED_UP_TO, _SVG_UP_TO = 480, 10**8, 300_000
_thumbnails: dict[bytes, str | None] = {}
"""Recent ones, by their picture's hash, since the board draws the same gallery again and again."""


def files_of(
    run: Results, points: list[int], home: str = "", room: int = PAGE_BYTES
) -> Iterator[Block]:
    """Yield a gallery of the files that some points left, and notes on what is left out.

    The first of `points` have the first claim on the room. `home` is the way from the page to
    the run folder, and `room` the bytes for pictures.
    """
    rank, listed = {point: place for place, point in enumerate(points)}, run.manifest["artifacts"]
    every = (row for file in run.parquet_files(ARTIFACT_FILES) for row in file.read().to_pylist())
    rows = [row for row in every if row["point"] in rank and row["path"] in listed]
    rows.sort(key=lambda row: (rank[row["point"]], in_natural_order(row["name"])))
    if not rows:
        return
    pictures: dict[str, list[dict[str, Any]]] = {}
    links, shown, unshown, allowed = [], 0, 0, room
    for row in rows:
        row |= {"label": run.label(row["point"]), "link": quote(home + row["path"])}
        is_picture = row["name"].lower().endswith(PICTURES)
        source = _embedded(run, row) if is_picture and room > 0 and shown < _MOST_PICTURES else None
        if source and (room := room - len(source)) > 0:
            pictures.setdefault(row["name"], []).append(row | {"source": source})
            shown += 1
        else:
            unshown += is_picture
            links.append(row | {"size": _size(row["size"])})
    by_name = {name: pictures[name] for name in sorted(pictures, key=in_natural_order)}
    template = Path(__file__).with_name("gallery.html")
    yield Html("", render(template, pictures=by_name, links=links[:_MOST_LINKS]))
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
    is_drawing = row["name"].lower().endswith(".svg")
    if row["size"] > (_SVG_UP_TO if is_drawing else _OPENED_UP_TO):
        return None
    try:
        data = (run.location / row["path"]).read()
    except OSError:
        return None
    if is_drawing:
        return _address(data, "svg+xml")
    digest = hashlib.sha256(data).digest()
    if digest not in _thumbnails:
        if len(_thumbnails) > 2 * _MOST_PICTURES:
            _thumbnails.clear()
        _thumbnails[digest] = _thumbnail(data)
    return _thumbnails.get(digest)


def _thumbnail(data: bytes) -> str | None:
    from PIL import Image

    try:
        picture = Image.open(io.BytesIO(data))
        picture.thumbnail((_SIDE, _SIDE))
        is_small = max(picture.size) < _SIDE / 2  # a lattice, say, whose every pixel counts
        picture.convert("RGBA").save(copy := io.BytesIO(), "webp", lossless=is_small, method=1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return _address(copy.getvalue(), "webp")


def _address(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _size(count: int) -> str:
    return amount_of_memory(count) if count >= 10**5 else counted(count, "byte")
