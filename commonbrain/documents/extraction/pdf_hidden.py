"""Takes out the text that a PDF page holds and does not show: covered, white on white, or off the page."""

import ctypes
import math
from collections.abc import Iterator
from itertools import chain, groupby

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from commonbrain.documents.extraction import colours, left_out
from commonbrain.documents.extraction.pdf_drawing import Drawing
from commonbrain.documents.extraction.pdf_glyphs import Box, Glyph

_PIXELS_PER_POINT = 1.5
_MOST_PIXELS = 4_000_000
# Of 255 shades of grey.
_LEAST_CONTRAST, _CLEAR_CONTRAST, _DARK = 6, 64, 60
_SAMPLES = 8
# The share of a glyph's ink that a black box must cover.
_LEAST_COVERED = 0.75


def is_invisible(page: pdfium.PdfTextPage, glyph: Glyph) -> bool:
    """Tells whether a glyph is drawn with no ink, as is the text that a scanner's OCR lays over its picture."""
    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(page.raw, glyph.index))
    return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def shown(page: pdfium.PdfPage, text: pdfium.PdfTextPage, glyphs: list[Glyph], drawing: Drawing) -> list[Glyph]:
    """Gives the glyphs that can be seen, and a mark for each passage under a black box. The page must be upright."""
    if not glyphs:
        return []
    frame = Box(*page.get_bbox())
    is_blank, shades = _blank_places(page, frame, glyphs, drawing.shapes)
    if not any(is_blank):
        return glyphs
    covers = [*drawing.shapes, *drawing.pictures]
    if 2 * sum(is_blank) < len(glyphs):
        covers = [frame]  # The fonts draw, so what does not show is clipped, covered, or on a layer that is off.
    is_hidden = [
        blank and _has_cause(text, glyph, shade, frame, drawing, covers)
        for glyph, blank, shade in zip(glyphs, is_blank, shades, strict=True)
    ]
    kept = []
    looks = [(hidden, hidden and shade < _DARK) for hidden, shade in zip(is_hidden, shades, strict=True)]
    for (hidden, is_dark), group in groupby(range(len(glyphs)), looks.__getitem__):
        indexes = list(group)
        run = [glyphs[index] for index in indexes]
        following = glyphs[indexes[-1] + 1 : indexes[-1] + 2]
        is_inside_a_word = len(run) == 1 and not run[0].after and following and not following[0].after
        if not hidden or is_inside_a_word:
            kept += run
            continue
        left_out.hidden("passage")
        left_out.unseen.append("".join(glyph.after + glyph.text for glyph in run))
        if is_dark and frame.holds(run[0].box):
            run[0].text = colours.BLACKED_OUT
            kept.append(run[0])
        for glyph in following:
            glyph.after = glyph.after or run[0].after or " "
    return kept


def _blank_places(
    page: pdfium.PdfPage, frame: Box, glyphs: list[Glyph], shapes: list[Box]
) -> tuple[list[bool], list[int]]:
    """Draws the page. Gives whether the place of each glyph is all of one shade, and the shade at its middle."""
    scale = min(_PIXELS_PER_POINT, (_MOST_PIXELS / max(frame.area, 1)) ** 0.5)
    bitmap = page.render(scale=scale, grayscale=True)
    pixels = bitmap.to_numpy().reshape(bitmap.height, bitmap.width)
    boxes = np.fromiter(chain.from_iterable([glyph.ink for glyph in glyphs]), float).reshape(-1, 4)
    for index in np.flatnonzero((boxes[:, 2] <= boxes[:, 0]) | (boxes[:, 3] <= boxes[:, 1])):
        boxes[index] = glyphs[index].box
    boxes = np.nan_to_num(boxes)
    height, width = pixels.shape
    left = np.floor((boxes[:, 0] - frame.left) * scale).clip(0, width).astype(int)
    right = np.ceil((boxes[:, 2] - frame.left) * scale + 1).clip(0, width).astype(int)
    top = np.floor((frame.top - boxes[:, 3]) * scale).clip(0, height).astype(int)
    bottom = np.ceil((frame.top - boxes[:, 1]) * scale + 1).clip(0, height).astype(int)
    middle = ((top + bottom) // 2).clip(0, height - 1)
    # A few pixels across its middle show that nearly every glyph is drawn. Only the rest need a close look.
    across = np.linspace(left, np.maximum(right - 1, left), _SAMPLES).astype(int).clip(0, width - 1)
    is_drawn = (np.ptp(pixels[middle, across], axis=0) > _CLEAR_CONTRAST) & (top < bottom) & (left < right)
    is_blank = [False] * len(glyphs)
    for index in np.flatnonzero(~is_drawn):
        is_blank[index] = not _has_an_edge(pixels, left[index], top[index], right[index], bottom[index])
    # A box that is drawn tightly has its own edge in the glyph's place.
    for box in _black_boxes(pixels, frame, scale, shapes):
        for covered in _covered_by(box, boxes):
            is_blank[covered] = True
    return is_blank, pixels[middle, ((left + right) // 2).clip(0, width - 1)].tolist()


def _black_boxes(pixels: NDArray[np.uint8], frame: Box, scale: float, shapes: list[Box]) -> Iterator[Box]:
    """Gives the shapes that are all of one dark shade inside their edge."""
    for shape in shapes:
        top, bottom = (frame.top - shape.top) * scale + 1, (frame.top - shape.bottom) * scale - 1
        left, right = (shape.left - frame.left) * scale + 1, (shape.right - frame.left) * scale - 1
        if not (0 <= top < bottom < len(pixels) and 0 <= left < right < len(pixels[0])):
            continue
        inside = pixels[math.ceil(top) : int(bottom), math.ceil(left) : int(right)]
        if inside.size and inside[0, 0] < _DARK and np.ptp(inside) <= _LEAST_CONTRAST:
            yield shape


def _covered_by(box: Box, inks: NDArray[np.float64]) -> list[int]:
    """Gives the indexes of the glyphs under a box. A shape on one glyph alone may be that glyph's own outline."""
    left, bottom, right, top = inks.T
    across = (np.minimum(right, box.right) - np.maximum(left, box.left)).clip(0)
    down = (np.minimum(top, box.top) - np.maximum(bottom, box.bottom)).clip(0)
    covered: list[int] = np.flatnonzero(across * down > _LEAST_COVERED * (right - left) * (top - bottom)).tolist()
    return covered if len(covered) > 1 else []


def _has_an_edge(pixels: NDArray[np.uint8], left: int, top: int, right: int, bottom: int) -> bool:
    """Tells whether a pixel in a box differs from the one to its left, or from the one above it."""
    if left >= right or top >= bottom:
        return False
    rows = pixels[top:bottom, max(left - 1, 0) : right].astype(np.int16)
    columns = pixels[max(top - 1, 0) : bottom, left:right].astype(np.int16)
    steps = rows[:, 1:] - rows[:, :-1], columns[1:] - columns[:-1]
    return any((abs(each) > _LEAST_CONTRAST).any() for each in steps)


def _has_cause(
    page: pdfium.PdfTextPage, glyph: Glyph, shade: int, frame: Box, drawing: Drawing, covers: list[Box]
) -> bool:
    """Tells whether the file hides a glyph. A place is also blank if this machine lacks the font."""
    if not frame.holds(glyph.box):
        return True
    if is_invisible(page, glyph):
        return shade < _DARK or not _is_on_a_bare_picture(glyph, drawing)
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    if raw.FPDFText_GetFillColor(page.raw, glyph.index, red, green, blue, alpha):
        grey = 0.3 * red.value + 0.59 * green.value + 0.11 * blue.value
        if not alpha.value or abs(grey - shade) <= _LEAST_CONTRAST:
            return True
    font = raw.FPDFTextObj_GetFont(raw.FPDFText_GetTextObject(page.raw, glyph.index))
    can_be_drawn = glyph.text < "\u0250" or raw.FPDFFont_GetIsEmbedded(font) == 1
    return can_be_drawn and any(cover.holds(glyph.box) for cover in covers)


def _is_on_a_bare_picture(glyph: Glyph, drawing: Drawing) -> bool:
    """Tells whether a glyph lies on a picture with no patch over it. A shape as large as the picture is its ground."""
    picture = next((picture for picture in drawing.pictures if picture.holds(glyph.box)), None)
    if picture is None:
        return False
    return not any(shape.holds(glyph.box) and shape.area < picture.area / 2 for shape in drawing.shapes)
