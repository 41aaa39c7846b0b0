"""Turns a run's grids and certificates into the claims that `check.py` reads."""

import hashlib
import io
import itertools
import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import checker

Row = Mapping[str, Any]


class Claim(NamedTuple):
    """A statement of `claims.json`, with the grid and the certificate that prove it."""

    statement: dict[str, Any]
    picture: str
    certificate: bytes


def claim_of(row: Row) -> Claim:
    """Return the claim for a row of `grid_proofs`.

    A wide board is turned on its side, since certificates are for the board no wider than tall.
    """
    rows, cols, lines = row["rows"], row["cols"], row["picture"].split("/")
    if rows < cols:
        rows, cols, lines = cols, rows, list(map("".join, zip(*lines, strict=True)))
    certificate = _numbers(row, rows, cols)
    statement = {
        "name": f"p{row['p']}_{rows}x{cols}",
        **{"p": row["p"], "rows": rows, "cols": cols, "period": row["period"]},
        **{"bands": [row["band_row"], row["band_col"]], "whites": row["whites"]},
        **{
            "lower": row["lower_bounds"],
            "kind": row["kind"] if row["kind"] in ("packing", "cases") else "strips",
        },
        "sha256": hashlib.sha256(certificate).hexdigest(),
    }
    return Claim(statement, "\n".join(lines) + "\n", certificate)


def single_claim(certificate: Row, picture: str) -> Claim:
    """Return the claim for one board, from its row of `grid_certificates` and a grid."""
    bounds = {"whites": picture.count("."), "lower_bounds": certificate["certified_bound"]}
    terms = {name: [value, 0, 0, 0] for name, value in bounds.items()}
    return claim_of(
        {**certificate, **terms, "picture": picture, "period": 0, "band_row": 0, "band_col": 0}
    )


def zipped(claims: Iterable[Claim], formulas: Sequence[Row]) -> bytes:
    """Return a zip file of the claims and formulas, with the checker and its README."""
    whole, statements = io.BytesIO(), {}
    with zipfile.ZipFile(whole, "w") as archive:

        def add(name: str, content: str | bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)

        for name in ("README.md", "check.py"):
            add(name, Path(__file__).with_name(name).read_bytes())
        for statement, picture, certificate in claims:
            first = statement["name"]
            names = itertools.chain([first], (f"{first}_{n}" for n in itertools.count(2)))
            name = next(name for name in names if name not in statements)
            statements[name] = statement | {"name": name}
            add(f"{name}.txt", picture)
            add(f"{name}.bin", certificate)
        add(
            "claims.json",
            json.dumps({"formulas": formulas, "claims": [*statements.values()]}, indent=1),
        )
    return whole.getvalue()


def _numbers(row: Row, rows: int, cols: int) -> bytes:
    if row["kind"] == "stretch":
        return bytes(row["data"])
    numbers = np.frombuffer(row["data"], "<i2").astype("<i4")
    if row["kind"] == "packing":
        return numbers.tobytes()
    if row["kind"] == "blocks":  # every second strip of two columns pays for both
        height, width, unit = 1, min(2, cols), 1
        prices = np.zeros((rows, cols - width, 1 << width - 1), int)
        prices[:, ::2, -1] = 1
    else:
        height, width, unit = row["p"] - 1, row["strip_width"], checker.UNIT
        prices = numbers.reshape(rows, cols - width, 1 << height * (width - 1)) + _paid(
            cols, width, height
        )
    layout = [rows, cols, 0, 0, 0, height, width, unit]
    return (
        np.concatenate([layout, [0] * (cols - width + 1), prices.ravel()]).astype("<i4").tobytes()
    )


def _paid(cols: int, width: int, height: int) -> Any:
    """Return, by cut and overlap, what the strips on its left have paid of its newest whites."""
    strips = cols - width + 1
    white = np.arange(1 << height * (width - 1))[:, None] >> np.arange(width - 1)[::-1] & 1
    shares, paid = np.zeros(cols, int), np.zeros((strips - 1, len(white)), "<i4")
    for cut in range(strips - 1):
        shares[cut : cut + width] += checker.shares_of(cut, strips, width)
        paid[cut] = white @ shares[cut + 1 : cut + width]
    return paid
