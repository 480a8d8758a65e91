"""Reads PPT, the format of PowerPoint 97 to 2003, with anydoc."""

import io
import re

import olefile

from commonbrain.documents.extraction import converted, left_out, old_slide_colours, reading
from commonbrain.documents.extraction.result import Extracted, Unreadable

# The record that says how a slide is shown, up to the byte of its flags: SlideShowSlideInfoAtom in [MS-PPT].
_SLIDE_FLAGS = re.compile(rb"\x00\x00\xf9\x03\x10\x00\x00\x00.{10}(.)", re.S)
_HIDDEN = 4
_SLIDES = "PowerPoint Document"


def read(data: bytes) -> Extracted:
    if data.startswith(b"PK"):  # PowerPoint opens its newer format under this suffix too.
        return reading.read(".pptx", data)
    blocks = converted.blocks(data, "ppt")  # First, since it refuses an encrypted file.
    stream = io.BytesIO(data)
    file = olefile.OleFileIO(stream, write_mode=True)
    slides = bytearray(file.openstream(_SLIDES).read())
    if any(flags[0] & _HIDDEN for flags in _SLIDE_FLAGS.findall(slides)):
        raise Unreadable("The file has hidden slides, which would be misread in this older format; save it as .pptx.")
    if old_slide_colours.take_out_unseen(slides):
        file.write_stream(_SLIDES, bytes(slides))
        blocks = converted.blocks(stream.getvalue(), "ppt")
    left_out.remark("From this older format, pictures and charts are not read and 10⁶ reads as 106: save it as .pptx.")
    return converted.extracted(["[Older format: pictures, charts and the raising of digits were not read]", *blocks])
