"""Outsized pattern files get an answer or a refusal within a cap on time and memory."""

from pathlib import Path

import pytest

from tests.sdk.capped import capped, capped_refusal

HEADER = "3D version=1 size=30\nx=2 y=1 z=1 rule=5766\n"
M = 10**6
# Each file is a start, a piece, the number of times that it comes, and an end.
REFUSED = {
    "long header": ("3D ", "a", 40_000, "\no!", "line 1: this line has over 10,000 characters"),
    "spaces in a header": ("3D\nx=1", " ", M, "y=1\no!", "line 2: this line has over 10,000"),
    "many headers": ("", "x=1\n", 5 * M, "o!", "line 101: over 100 lines are settings"),
    "many settings": ("", "rule=5766\n", 2 * M, "#", "line 101: over 100 lines are settings"),
    "long count": (HEADER, "9", 20 * M, "o!", "line 3: a count is too large"),
    "count over lines": (HEADER, "9\n", 10 * M, "o!", "line 12: a count is too large"),
    "huge runs": (HEADER, "999999999b", 2 * M, "o!", "line 3: the pattern is too large"),
    "too many cells": (HEADER, "1024o$" * 1024 + "/\n", 1024, "!", "line 22: the pattern is too"),
    "no end": (HEADER, "0o\n", 7 * M, "\n", "line 7000002: the pattern has no closing !"),
    "long row": ("##\n", "#", 20 * M, "", "line 2: this line has over 10,000 characters"),
    "spaces in a label": ("#z", " ", M, ".\n", "line 1: this line has over 10,000 characters"),
}
READ = {
    "empty runs": (HEADER, "0o", 10 * M, "2o!"),
    "dead cells": (HEADER + "2o", "b", 20 * M, "!"),
    "longest headers": ("", "x=1 " + "a" * 9_990 + "\n", 100, "2o!"),
    "long comment": (HEADER + "#C ", "o ", 10 * M, "\n2o!"),
    "many comments": (HEADER, "#\n", 10 * M, "2o!"),
    "blank lines in a count": (HEADER + "2", "\n", 20 * M, "o!"),
    "blank lines after slices": ("oo", "\n", 20 * M, ""),
    "long comment in slices": ("# a", " z", 10 * M, " ship\noo"),
    "repeated cell": ("x,y,z\n", "3,4,5\n", M, "4,4,5"),
}


def cases(files, quick):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name != quick)) for name in files]


def save(start, piece, times, end):
    Path("p.txt").write_text(start + piece * times + end)


@pytest.mark.parametrize("name", cases(REFUSED, "long header"))
def test_an_outsized_file_is_refused(name):
    *parts, words = REFUSED[name]
    save(*parts)
    assert f"p.txt, {words}" in capped_refusal("job=life", "job.pattern=p.txt")


@pytest.mark.parametrize("name", cases(READ, "empty runs"))
def test_two_cells_in_an_outsized_file_are_read(name):
    """`view` reads as `run` does, and compiles nothing that would count against the cap."""
    save(*READ[name])
    done = capped("view", "p.txt")
    assert done.returncode == 0, done.stderr[-600:]
    assert r"\n2o!\n" in Path("view.html").read_text()
