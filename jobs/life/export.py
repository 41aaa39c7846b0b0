"""Exports a pattern as RLE3, voxels or a picture, by suffix. Kernels load only if needed."""

from typing import TYPE_CHECKING, NamedTuple

from triptych.sdk import Array, InputError
from triptych.sdk.views import Choice, View

if TYPE_CHECKING:
    from .automaton.rle3 import Pattern

_RLE3 = ("", ".rle3", ".rle", ".txt")
_GOLLY_SIDE = 100
_SOUP_STEPS, _GROWTH_STEPS, _MOST_STEPS = 40, 80, 1000
_CELLS_FLOWN = 8
"""A ship in a GIF goes at least this far."""


class Picked(NamedTuple):
    """A pattern that was picked from a run, as RLE3, with its world's boundary and a caption."""

    rle3: str
    boundary: str
    """`open` for an object, which stands alone."""
    caption: str = ""
    is_a_soup: bool = False


def side_of(rle3: str) -> int:
    """Return the world's side, from the `size=` in the header of an RLE3 text."""
    return int(rle3.split("size=")[1].split()[0])


def check_suffix(suffix: str) -> None:
    """Raise InputError unless a pattern can be written to a file with this suffix."""
    if suffix not in (*_RLE3, ".vox", ".png", ".gif"):
        raise InputError(f"a pattern cannot be written as {suffix}. Use .rle3, .vox, .png or .gif.")


def written(view: View, picked: Picked, choice: Choice) -> bytes:
    """Return the bytes of a pattern's file, in the format that `choice.suffix` asks for."""
    if (choice.steps or 0) > _MOST_STEPS:
        raise InputError(f"--steps is at most {_MOST_STEPS}. Lower it, or use `triptych view`.")
    if choice.steps is not None and choice.suffix != ".gif":
        raise InputError("--steps is for a .gif, and other files hold step 0. Leave it out.")
    if choice.suffix in _RLE3:
        if (side := side_of(picked.rle3)) > _GOLLY_SIDE:
            view.warn(f"this world's side is {side}, and Golly opens up to {_GOLLY_SIDE}.")
        walls = "# walls=torus\n" if picked.boundary == "torus" else ""
        return picked.rle3.replace("\n", f"\n{walls}", 1).encode()
    from .automaton.rle3 import read_rle3
    from .automaton.vox import write_vox
    from .pictures import picture

    pattern = read_rle3(picked.rle3)
    if choice.suffix == ".vox":
        return write_vox(pattern.cells)
    frames = [pattern.cells]
    if choice.suffix == ".gif":
        frames = _frames(view, pattern, picked, choice.steps)
    return picture(frames, choice.suffix, str(pattern.rule))


def _frames(view: View, pattern: "Pattern", picked: Picked, steps: int | None) -> list[Array]:
    from .automaton.figures import classify_whole
    from .automaton.history import in_a_cube, in_open_space
    from .automaton.patterns import placed
    from .automaton.sparse import followed, to_cells

    boundary = picked.boundary
    assert pattern.rule and pattern.size
    if boundary == "open" and (figure := classify_whole(pattern.rule, pattern.cells)):
        distance = max(map(abs, (figure.dx, figure.dy, figure.dz)))
        whole_cycles = figure.period * (-(-_CELLS_FLOWN // distance) if distance else 1)
        return in_open_space(
            pattern.rule, pattern.cells, whole_cycles - 1 if steps is None else steps
        )
    if boundary == "open" and not picked.is_a_soup:  # an object that grows
        steps = _GROWTH_STEPS if steps is None else steps
        return [to_cells(keys) for keys in followed(pattern.rule, pattern.cells, steps)]
    cells = placed(pattern, "", pattern.size, None)
    steps = _SOUP_STEPS if steps is None else steps
    frames = in_a_cube(pattern.rule, cells, pattern.size, boundary == "torus", steps)
    if boundary == "open":
        for step, frame in enumerate(frames[:-1]):
            if len(frame) and (frame.min() == 0 or frame.max() == pattern.size - 1):
                view.warn(f"the GIF ends at step {step}, when cells reach this open world's edge.")
                return frames[: step + 1]
    return frames
