"""Tells whether two runs' tasks left the same files, but for the times stamped in them."""

import re

from ..runs.results import Results

_DATED = re.compile(
    rb"/(CreationDate|ModDate) *\([^)]*\)|/ID *\[[^\]]*\]|<xmp:\w*Date>[^<]*|uuid:[0-9a-f-]{36}"
    rb"|\nxref\s[\d\sfn]*|startxref\s+\d+"
)
"""A PDF's dates and ids, and the offsets that move when their lengths change."""


def differ_only_in_dates(one: Results, other: Results) -> bool:
    """Return whether the runs' files differ only in the dates of PDFs, and in event files.

    TensorBoard's event files are full of times. Their scalars are compared as the table `logged`.
    """
    ours, theirs = (
        {
            path: own
            for path, own in run.manifest.get("artifacts", {}).items()
            if ".tfevents." not in path
        }
        for run in (one, other)
    )
    return ours.keys() == theirs.keys() and all(
        path.lower().endswith(".pdf") and _undated(one, path) == _undated(other, path)
        for path in ours
        if ours[path] != theirs[path]
    )


def _undated(run: Results, path: str) -> bytes:
    return _DATED.sub(b"", (run.location / path).read())
