"""Finds what a PDF page draws besides its text: pictures, filled shapes, lines through words, and links."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from commonbrain.documents.extraction import colours, pdf_unseen
from commonbrain.documents.extraction.pdf_glyphs import Box, Glyph

_THICKEST_RULE = 3
_DEEPEST_FORM = 15


@dataclass
class Drawing:
    pictures: list[Box] = field(default_factory=list)
    shapes: list[Box] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    links: list[tuple[Box, str]] = field(default_factory=list)
    # PDFium's handles of the text objects.
    texts: list[Any] = field(default_factory=list)


def of_page(document: pdfium.PdfDocument, page: pdfium.PdfPage) -> Drawing:
    drawing = Drawing()
    handles = (raw.FPDFPage_GetObject(page, index) for index in range(raw.FPDFPage_CountObjects(page)))
    _add_objects(drawing, handles, pdfium.PdfMatrix(), 0)
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        _add_annotation(drawing, document, annotation)
        raw.FPDFPage_CloseAnnot(annotation)
    return drawing


def _add_objects(drawing: Drawing, handles: Iterator[Any], matrix: pdfium.PdfMatrix, depth: int) -> None:
    edges = [ctypes.c_float() for _ in range(4)]
    for handle in handles:
        kind = raw.FPDFPageObj_GetType(handle)
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            drawing.texts.append(handle)
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
            own = raw.FS_MATRIX()
            raw.FPDFPageObj_GetMatrix(handle, own)
            members = map(partial(raw.FPDFFormObj_GetObject, handle), range(raw.FPDFFormObj_CountObjects(handle)))
            _add_objects(drawing, members, pdfium.PdfMatrix.from_raw(own).multiply(matrix), depth + 1)
        elif raw.FPDFPageObj_GetBounds(handle, *edges):
            box = Box(*(edge.value for edge in edges))
            if depth:
                box = Box(*matrix.on_rect(*box))
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                drawing.pictures.append(box)
            elif box.top - box.bottom <= _THICKEST_RULE:
                drawing.rules.append(box)
            else:
                drawing.shapes.append(box)


def _add_annotation(drawing: Drawing, document: pdfium.PdfDocument, annotation: Any) -> None:
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, rect)
    box = Box(rect.left, min(rect.bottom, rect.top), rect.right, max(rect.bottom, rect.top))
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if kind == raw.FPDF_ANNOT_LINK:
        address = pdf_unseen.address_of(document, annotation)
        if address:
            drawing.links.append((box, address))
    elif kind == raw.FPDF_ANNOT_STRIKEOUT:
        quad = raw.FS_QUADPOINTSF()
        for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
            raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
            middle = (quad.y1 + quad.y2 + quad.y3 + quad.y4) / 4
            drawing.rules.append(Box(min(quad.x1, quad.x3), middle, max(quad.x2, quad.x4), middle))
    else:
        drawing.shapes.append(box)


def mark(glyphs: list[Glyph], drawing: Drawing) -> None:
    """Tells each glyph whether it is struck out, and where it links to."""
    if not drawing.links and not drawing.rules:
        return
    by_height: dict[int, list[Glyph]] = {}
    for glyph in glyphs:
        by_height.setdefault(round((glyph.box.top + glyph.box.bottom) / 2), []).append(glyph)

    def between(bottom: float, top: float) -> list[Glyph]:
        return [glyph for height, level in by_height.items() if bottom <= height <= top for glyph in level]

    for box, address in drawing.links:
        linked = [glyph for glyph in between(box.bottom, box.top) if box.holds(glyph.box)]
        # The address may say what was blacked out.
        if all(glyph.text != colours.BLACKED_OUT for glyph in linked):
            for glyph in linked:
                glyph.address = address
    for rule in drawing.rules:
        if rule.right - rule.left > _THICKEST_RULE:
            _strike(between(rule.bottom - 6, rule.top + 6), rule)


def _strike(near: list[Glyph], rule: Box) -> None:
    """Marks the glyphs that a line runs through, if it ends with them. A chart's grid line runs on."""
    y = (rule.bottom + rule.top) / 2
    crossed = []
    for glyph in near:
        left, bottom, right, top = glyph.box
        if rule.left < (left + right) / 2 < rule.right and 0.33 < (y - bottom) / (top - bottom or 1) < 0.65:
            crossed.append(glyph)
    inked = [glyph for glyph in crossed if glyph.ink.bottom < y < glyph.ink.top and not glyph.turn]
    if not inked:
        return
    slack = (inked[0].box.top - inked[0].box.bottom) / 2
    left, right = min(glyph.box.left for glyph in crossed), max(glyph.box.right for glyph in crossed)
    width = sum(glyph.box.right - glyph.box.left for glyph in crossed)
    if left - rule.left < slack and rule.right - right < slack and width > 0.6 * (right - left):
        for glyph in crossed:
            glyph.struck = True
