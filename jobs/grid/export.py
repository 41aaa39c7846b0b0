"""Writes grids as SVG and TikZ, and sequences as OEIS b-files."""

import itertools
import re
from collections.abc import Iterator

from triptych.sdk import InputError
from triptych.sdk.views import Choice, Flag

_MOST_RUNS = {".svg": 300_000, ".tex": 10_000, ".tikz": 10_000}
"""Past these a browser labours, and TeX runs out of memory."""
DRAWINGS = tuple(_MOST_RUNS)
TERMS = Flag(
    "terms", "what a b-file counts: whites or blacks", default="whites", commands=("export",)
)


def check_choice(choice: Choice) -> None:
    """Raise InputError if the export's suffix or `--terms` is not one that grids support."""
    if choice.suffix not in ("", ".txt", ".zip", *DRAWINGS):
        raise InputError(
            f"grids cannot be written as {choice.suffix}. Use .zip for a proof, .txt for a b-file, "
            ".svg or .tex."
        )
    if choice.terms not in ("whites", "blacks"):
        raise InputError("--terms is whites or blacks.")


def drawing(picture: str, suffix: str) -> bytes:
    """Return a grid as SVG or TikZ, by the suffix. Raise InputError if it is too large."""
    lines = picture.split("/")
    rows, cols = len(lines), len(lines[0])
    if (runs := sum(1 for _ in _black_runs(lines))) > _MOST_RUNS[suffix]:
        better = "Use .svg" if runs <= _MOST_RUNS[".svg"] else "Use .zip, which has it as text"
        raise InputError(
            f"this grid takes {runs:,} rectangles, and a {suffix} file may have "
            f"{_MOST_RUNS[suffix]:,}. {better}, or draw a smaller board."
        )
    if suffix == ".svg":
        blacks = "".join(f"M{x} {y}h{length}v1h-{length}z" for y, x, length in _black_runs(lines))
        rules = [f"M0 {y}h{cols}" for y in range(rows + 1)] + [
            f"M{x} 0v{rows}" for x in range(cols + 1)
        ]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-.1 -.1 {cols}.2 {rows}.2" '
            f'width="{min(24 * cols, 1200)}">\n<path fill="#fff" d="M0 0h{cols}v{rows}H0z"/>\n'
            f'<path d="{blacks}"/>\n'
            f'<path stroke="#888" stroke-width=".05" d="{"".join(rules)}"/>\n</svg>\n'
        ).encode()
    fills = (
        f"  \\fill ({x},{-y}) rectangle +({length},-1);\n" for y, x, length in _black_runs(lines)
    )
    return (
        f"\\begin{{tikzpicture}}[scale={min(0.4, 14 / max(rows, cols)):.4f}]\n{''.join(fills)}"
        f"  \\draw[gray, very thin] (0,0) grid ({cols},{-rows});\n\\end{{tikzpicture}}\n"
    ).encode()


def b_file(minima: dict[int, int], choice: Choice) -> bytes:
    """Return the proved minima, given by n, as an OEIS b-file.

    It runs from the first proved n up to the first gap, which a b-file may not have.
    """
    if not minima:
        raise InputError("the run proves no square, so there is no sequence. Use .zip or .svg.")
    sizes = list(itertools.takewhile(minima.__contains__, itertools.count(min(minima))))
    terms = (f"{n} {minima[n] if choice.terms == 'whites' else n * n - minima[n]}\n" for n in sizes)
    left_out = len(minima) - len(sizes)
    note = f"# n = {sizes[-1] + 1} is not proved, so {left_out} later terms are left out.\n"
    return (note * bool(left_out) + "".join(terms)).encode()


def _black_runs(lines: list[str]) -> Iterator[tuple[int, int, int]]:
    for y, line in enumerate(lines):
        yield from ((y, run.start(), len(run[0])) for run in re.finditer("#+", line))
