"""Draws cells as cubes on a floor, in a PNG or a looping GIF. Far cubes are painted first."""

import io
import math

import numpy as np
from PIL import Image, ImageDraw

from triptych.sdk import Array, InputError

_PIXELS, _FINER = 480, 2
_MOST_CUBES = 1_500_000
"""The most cubes that may be in sight, over all frames."""
_FRAME_MILLISECONDS = 180
_SKY, _FLOOR = (20, 26, 35), (52, 62, 78)
_LOW, _HIGH = np.array([64, 115, 255]), np.array([90, 235, 217])
_YAW, _PITCH = 0.55, 0.5
_RIGHT = np.array([math.cos(_YAW), -math.sin(_YAW), 0])
_DOWN = np.array(
    [math.sin(_YAW) * math.sin(_PITCH), math.cos(_YAW) * math.sin(_PITCH), -math.cos(_PITCH)]
)
_SCREEN = np.stack([_RIGHT, _DOWN], axis=1)
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
_FACES = 0.46 * np.array([np.insert(_SQUARE, axis, 1, axis=1) for axis in range(3)])
_LIGHT = (0.6, 0.8, 1.0)


def picture(frames: list[Array], suffix: str, caption: str) -> bytes:
    """Return a PNG of the first frame if `suffix` is `.png`, and otherwise a GIF of them all.

    Raises InputError if there are too many cubes to draw.
    """
    visible = [_in_sight(cells.astype(np.int64)) for cells in frames]
    if (count := sum(map(len, visible))) > _MOST_CUBES:
        raise InputError(
            f"this would draw {count:,} cubes, and the limit is {_MOST_CUBES:,}. "
            "Lower --steps, or write .vox."
        )
    everywhere = np.concatenate(frames) if any(map(len, frames)) else np.zeros((1, 3))
    scene = _Scene(everywhere.min(axis=0) - 0.5, everywhere.max(axis=0) + 0.5)
    images = [scene.draw(cells, caption) for cells in visible]
    file = io.BytesIO()
    if suffix == ".png":
        images[0].save(file, "PNG")
    else:
        timing = {"duration": _FRAME_MILLISECONDS, "loop": 0}
        images[0].save(file, "GIF", save_all=True, append_images=images[1:], **timing)
    return file.getvalue()


def _in_sight(cells: Array) -> Array:
    """Return the cells from far to near, without those whose three near faces are all covered."""
    steps = np.array([1, 1 << 16, 1 << 32])
    keys = cells @ steps
    is_hidden = np.isin(keys[:, None] + steps, keys).all(axis=1)
    return np.asarray(cells[~is_hidden][np.argsort(keys[~is_hidden])])


class _Scene:
    def __init__(self, low: Array, high: Array) -> None:
        margin = np.array([1, 1, 0])
        self._low, self._high = low - margin, high + margin
        corners = np.stack(np.meshgrid(*zip(self._low, self._high, strict=True)), -1).reshape(-1, 3)
        seen = corners @ _SCREEN
        self._scale = 0.88 * _PIXELS * _FINER / np.ptp(seen, axis=0).max()
        self._centre = seen.mean(axis=0)

    def draw(self, cells: Array, caption: str) -> Image.Image:
        image = Image.new("RGB", (_PIXELS * _FINER,) * 2, _SKY)
        pen = ImageDraw.Draw(image)
        self._floor(pen)
        heights = (cells[:, 2:] - self._low[2]) / (self._high[2] - self._low[2])
        colours = np.multiply.outer(_LOW + heights * (_HIGH - _LOW), _LIGHT).astype(int)
        faces = self._placed(cells[:, None, None] + _FACES).reshape(len(cells), 3, 8)
        for cube, shades in zip(faces.tolist(), colours.transpose(0, 2, 1).tolist(), strict=True):
            for face, shade in zip(cube, shades, strict=True):
                pen.polygon(face, tuple(shade))
        pen.text((24, 20), caption, (200, 208, 220), font_size=28)
        return image.reduce(_FINER)

    def _floor(self, pen: ImageDraw.ImageDraw) -> None:
        gap = math.ceil(12 / self._scale)
        for axis in (0, 1):
            for at in np.arange(self._low[axis], self._high[axis] + 0.1, gap):
                ends = np.array([self._low, self._high])
                ends[:, axis], ends[:, 2] = at, self._low[2]
                pen.line(self._placed(ends).ravel().tolist(), _FLOOR, 2)

    def _placed(self, points: Array) -> Array:
        return np.asarray((points @ _SCREEN - self._centre) * self._scale + _PIXELS * _FINER / 2)
