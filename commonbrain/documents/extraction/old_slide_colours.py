"""Blanks the text of a PPT file that has been given the colour of what lies behind it.

The numbers and layouts are those of Microsoft's specifications, [MS-PPT] and [MS-ODRAW].
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from commonbrain.documents.extraction import colours, left_out, slide_grounds
from commonbrain.documents.extraction.slide_grounds import Box, Shape

# Kinds of record.
_SLIDE, _SLIDE_INFO, _MASTER, _SCHEME = 0x03EE, 0x03EF, 0x03F8, 0x07F0
_WIDE_TEXT, _TEXT_STYLES, _NARROW_TEXT = 0x0FA0, 0x0FA1, 0x0FA8
_SHAPE, _SHAPE_INFO, _SHAPE_PROPERTIES, _ANCHOR = 0xF004, 0xF00A, 0xF00B, 0xF010
# Flags of a slide, and the layout of a slide that is the master of titles.
_HAS_MASTERS_SCHEME, _HAS_MASTERS_BACKGROUND, _TITLE_MASTER = 2, 4, 2
# Flags of a shape.
_IS_GROUP, _IS_TOP_GROUP, _IS_PLACEHOLDER, _IS_BACKGROUND = 0x1, 0x4, 0x20, 0x400
# Properties of a shape, and two of the bits of its fill.
_ROTATION, _PICTURE, _FILL_TYPE, _FILL_COLOUR, _OPACITY, _FILL_BITS = 0x4, 0x104, 0x180, 0x181, 0x182, 0x1BF
_IS_FILLED, _STATES_FILLED = 0x10, 0x100000
# The size of each field that a paragraph or a run may have, by the bits that announce it.
_BEFORE_TABS = {
    0x000F: 2,  # bullet flags
    0x0080: 2,  # bullet character
    0x0010: 2,  # bullet font
    0x0040: 2,  # bullet size
    0x0020: 4,  # bullet colour
    0x0800: 2,  # alignment
    0x1000: 2,  # line spacing
    0x2000: 2,  # space before
    0x4000: 2,  # space after
    0x0100: 2,  # margin
    0x0400: 2,  # indent
    0x8000: 2,  # default tab
}
# The font's alignment, the wrapping and the direction.
_AFTER_TABS = {0x10000: 2, 0xE0000: 2, 0x200000: 2}
# The style, four fonts and the size.
_BEFORE_COLOUR = {0xFFFF: 2, 0x10000: 2, 0x200000: 2, 0x400000: 2, 0x800000: 2, 0x20000: 2}
_HAS_TABS, _HAS_COLOUR, _HAS_POSITION, _SHADOW_OR_RELIEF = 0x100000, 0x40000, 0x80000, 0x210


class _Record(NamedTuple):
    kind: int
    instance: int
    is_container: bool
    # Writing to it changes the stream.
    body: memoryview


def take_out_unseen(stream: bytearray) -> bool:
    """Rewrites the stream of slides in place, and tells whether anything was taken out."""
    before = bytes(stream)
    pages = [_Page(record) for record in _records(memoryview(stream)) if record.kind in (_SLIDE, _MASTER)]
    masters = [page for page in pages if page.is_master]
    for page in pages:
        if not page.is_master:
            _take_out_of_slide(page, masters)
    return stream != before


def _take_out_of_slide(slide: "_Page", masters: list["_Page"]) -> None:
    """Blanks a slide's unseen text. Any of the masters may be its own, so only what they agree on counts."""
    schemes = [page.scheme for page in masters] if slide.flags & _HAS_MASTERS_SCHEME else [slide.scheme]
    scheme = [_agreed(set(versions)) for versions in zip(*schemes, strict=False)]
    behind_all = masters if slide.flags & _HAS_MASTERS_BACKGROUND else [slide]
    background = _agreed({shape.fill(scheme) for page in behind_all for shape in page.backgrounds})
    drawn = [Shape(shape.box, shape.fill(scheme)) for page in (slide, *masters) for shape in page.shapes]
    for shape in slide.shapes:
        ground = slide_grounds.behind(Shape(shape.box, shape.fill(scheme)), drawn, background)
        shape.blank_text(ground, scheme)


def _agreed(versions: set[str]) -> str:
    return versions.pop() if len(versions) == 1 else colours.UNKNOWN


def _records(data: memoryview) -> Iterator[_Record]:
    at = 0
    while at + 8 <= len(data):
        head, kind, size = struct.unpack_from("<HHI", data, at)
        yield _Record(kind, head >> 4, head & 0xF == 0xF, data[at + 8 : at + 8 + size])
        at += 8 + size


def _inside(container: _Record) -> Iterator[_Record]:
    """Gives the records in a container, at any depth."""
    for record in _records(container.body):
        yield record
        if record.is_container:
            yield from _inside(record)


class _Page:
    """A slide or a master."""

    def __init__(self, page: _Record) -> None:
        self.is_master, self.flags = page.kind == _MASTER, 0
        self.scheme: list[str] = []
        for record in _records(page.body):
            if record.kind == _SLIDE_INFO:
                layout, self.flags = struct.unpack_from("<I16xH", record.body)
                self.is_master |= layout == _TITLE_MASTER
            elif record.kind == _SCHEME and record.instance == 1:
                self.scheme = [record.body[at : at + 3].hex() for at in range(0, len(record.body), 4)]
        shapes = [_Shape(record) for record in _inside(page) if record.kind == _SHAPE]
        self.backgrounds = [shape for shape in shapes if shape.flags & _IS_BACKGROUND]
        self.shapes = [shape for shape in shapes if not shape.flags & (_IS_BACKGROUND | _IS_TOP_GROUP)]


class _Shape:
    def __init__(self, shape: _Record) -> None:
        self._parts = {record.kind: record for record in _inside(shape)}
        self.flags: int = struct.unpack_from("<4xI", self._parts[_SHAPE_INFO].body)[0]
        self._properties: dict[int, int] = {}
        if _SHAPE_PROPERTIES in self._parts:
            listed = self._parts[_SHAPE_PROPERTIES]
            pairs = struct.iter_unpack("<HI", listed.body[: 6 * listed.instance])
            self._properties = {number & 0x3FFF: value for number, value in pairs}

    @property
    def box(self) -> Box | None:
        if _ANCHOR not in self._parts or self._properties.get(_ROTATION):
            return None
        anchor = self._parts[_ANCHOR].body
        top, left, right, bottom = struct.unpack("<4h" if len(anchor) == 8 else "<4i", anchor)
        return Box(left, top, right, bottom)

    def fill(self, scheme: list[str]) -> str:
        stated, bits = self._properties, self._properties.get(_FILL_BITS, 0)
        if _PICTURE in stated or self.flags & _IS_GROUP:
            return colours.UNKNOWN
        if bits & _STATES_FILLED and not bits & _IS_FILLED:
            return colours.CLEAR
        if _FILL_COLOUR not in stated:
            # A placeholder has the fill of its master's, which counts among the shapes beneath it.
            return colours.CLEAR if self.flags & _IS_PLACEHOLDER else colours.UNKNOWN
        if stated.get(_FILL_TYPE) or _OPACITY in stated or (self.flags & _IS_PLACEHOLDER and not bits & _IS_FILLED):
            return colours.UNKNOWN
        colour = stated[_FILL_COLOUR].to_bytes(4, "little")
        if colour[3] == 8:
            return _of_scheme(scheme, colour[0])
        return colour[:3].hex() if colour[3] == 0 else colours.UNKNOWN

    def blank_text(self, ground: str, scheme: list[str]) -> None:
        """Puts spaces in place of the runs that blend with the ground. The file finds everything by its offset."""
        text = self._parts.get(_WIDE_TEXT) or self._parts.get(_NARROW_TEXT)
        if text is None or _TEXT_STYLES not in self._parts:
            return
        letters = text.body.cast("H" if text.kind == _WIDE_TEXT else "B")
        for start, end, ink in _coloured_runs(self._parts[_TEXT_STYLES].body, len(letters), scheme):
            if not colours.blends(ink, ground):
                continue
            # Control characters end paragraphs and lines.
            shown = [at for at in range(start, min(end, len(letters))) if letters[at] > ord(" ")]
            left_out.hidden("passage", bool(shown))
            for at in shown:
                letters[at] = ord(" ")


def _of_scheme(scheme: list[str], index: int) -> str:
    return scheme[index] if index < len(scheme) else colours.UNKNOWN


def _size(fields: dict[int, int], present: int) -> int:
    return sum(size for bits, size in fields.items() if present & bits)


def _coloured_runs(styles: memoryview, length: int, scheme: list[str]) -> Iterator[tuple[int, int, str]]:
    """Gives where each run that states its colour starts and ends, and that colour."""
    at = covered = 0
    # The paragraphs' styles come first. They and the runs each cover the text and one character more.
    while covered <= length and at + 10 <= len(styles):
        count, present = struct.unpack_from("<I2xI", styles, at)
        at += 10 + _size(_BEFORE_TABS, present)
        if present & _HAS_TABS:
            at += 2 + 4 * int.from_bytes(styles[at : at + 2], "little")
        at += _size(_AFTER_TABS, present)
        covered += count
    start = 0
    while at + 8 <= len(styles):
        count, present = struct.unpack_from("<II", styles, at)
        stands_out = present & _SHADOW_OR_RELIEF & int.from_bytes(styles[at + 8 : at + 10], "little")
        at += 8 + _size(_BEFORE_COLOUR, present)
        colour = styles[at : at + 4]
        if present & _HAS_COLOUR and len(colour) == 4 and not stands_out:
            yield start, start + count, colour[:3].hex() if colour[3] == 0xFE else _of_scheme(scheme, colour[3])
        at += _size({_HAS_COLOUR: 4, _HAS_POSITION: 2}, present)
        start += count
