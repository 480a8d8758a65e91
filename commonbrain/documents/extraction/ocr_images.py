"""Prepares a picture so that Tesseract reads it well."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

MOST_PIXELS = 25_000_000

_LONGEST_SIDE = 30_000
_SMALL_SIDE = 1500
_INK = 190
_THICKEST_RULE = 7
_SHORTEST_RULE = 100


def grey(image: Image.Image) -> Image.Image:
    """Gives the picture upright, on white, and neither too small nor too large."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # Pillow would make every shade above 255 white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L")
    scale = min((MOST_PIXELS / image.width / image.height) ** 0.5, _LONGEST_SIDE / max(image.size), 1)
    if max(image.size) < _SMALL_SIDE:
        scale = 2
    size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
    return image.resize(size, Image.Resampling.LANCZOS)


def encoded(image: Image.Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "PPM")
    return stream.getvalue()


def without_grid(image: Image.Image) -> Image.Image | None:
    """Gives the picture without the lines of its tables, or None if it has none.

    Tesseract takes a ruled table for a drawing, and skips much of it.
    """
    pixels = np.array(image)
    ink = pixels < _INK
    across, down = _rules(ink), _rules(ink.T).T
    if across.sum() < 10 * _SHORTEST_RULE or down.sum() < 4 * _SHORTEST_RULE:
        return None
    rules = across | down
    for axis in 0, 1:  # A line's edges are paler than the line.
        rules |= np.roll(rules, 1, axis) | np.roll(rules, -1, axis)
    pixels[rules] = 255
    return Image.fromarray(pixels)


def _rules(ink: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Tells which pixels lie in a long, thin, level line."""
    if ink.shape[1] <= _SHORTEST_RULE:
        return np.zeros_like(ink)
    long = _windows(np.pad(_windows(ink) == _SHORTEST_RULE, ((0, 0), (_SHORTEST_RULE - 1,) * 2))) > 0
    thick = np.roll(long, _THICKEST_RULE, 0) | np.roll(long, -_THICKEST_RULE, 0)
    return np.asarray(long & ~thick)


def _windows(marked: NDArray[np.bool_]) -> NDArray[np.uint16]:
    """Counts the marked pixels in each level stretch as long as the shortest rule."""
    sums = np.pad(marked.cumsum(1, dtype=np.uint16), ((0, 0), (1, 0)))
    return np.asarray(sums[:, _SHORTEST_RULE:] - sums[:, :-_SHORTEST_RULE])
