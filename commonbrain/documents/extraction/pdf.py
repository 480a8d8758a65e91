"""Reads PDF with pypdfium2: a part for each page, under the nearest bookmark."""

from dataclasses import dataclass

import pypdfium2 as pdfium
from PIL.Image import Image
from pypdfium2 import raw

from commonbrain.documents.extraction import (
    layout,
    left_out,
    marks,
    ocr,
    ocr_engine,
    ocr_images,
    pdf_drawing,
    pdf_glyphs,
    pdf_hidden,
    pdf_lines,
    pdf_unseen,
)
from commonbrain.documents.extraction.ocr_engine import NoOcr
from commonbrain.documents.extraction.pdf_glyphs import Box
from commonbrain.documents.extraction.result import Extracted, Part, Unreadable

_OCR_PIXELS_PER_POINT = 300 / 72
# Shares of a page's area.
_SMALLEST_PICTURE, _SMALLEST_SCAN = 0.04, 0.6
# A scan may bear a stamp or a page number as real text.
_MOST_LETTERS_ON_A_SCAN = 200


@dataclass
class _Page:
    index: int
    text: str = ""
    # Its text is only to be had by OCR.
    is_scan: bool = False
    was_ocr: bool = False
    # The area of the pictures among its text.
    pictures: Box | None = None


def read(data: bytes) -> Extracted:
    """Reads each page as a part, headed by its bookmark. Scanned pages and pictures are read by OCR."""
    document = _opened(data)
    left_out.unseen += pdf_unseen.of_document(document)
    pages = [_read_page(document, index) for index in range(len(document))]
    # Scans come first, since the time for OCR may run out.
    unread, cause = _read_scans(document, [page for page in pages if page.is_scan])
    if unread and not any(page.text for page in pages):
        raise Unreadable(f"The PDF is a scan with no text, or its fonts do not map to any. {cause}")
    left_out.unread("page", len(unread))
    bookmarks = _bookmarks(document)
    parts, heading = [], ""
    for page in pages:
        titles = bookmarks.get(page.index, [heading])
        heading = titles[-1]
        blocks = [page.text]
        if page.index + 1 in unread:
            blocks.append("[Page not read]")
        elif page.pictures:
            blocks.append(_read_pictures(document, page.index, page.pictures))
        parts.append(Part(titles[0], "\n\n".join(filter(None, blocks)), page.index + 1))
    left_out.hidden("attached file", document.count_attachments())
    title = document.get_metadata_value("Title")
    if title.lower() in ("untitled", "(anonymous)"):
        title = None
    return Extracted(title, parts, unread, [page.index + 1 for page in pages if page.was_ocr])


def _opened(data: bytes) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("The PDF is encrypted; save a copy without a password and try again.") from None
        raise
    document.init_forms()
    return document


def _read_page(document: pdfium.PdfDocument, index: int) -> _Page:
    """Reads a page's own text, and finds what on it needs OCR."""
    page = document[index]
    left_out.unseen += pdf_unseen.of_page(document, page)
    drawing = pdf_drawing.of_page(document, page)
    page = _flattened(document, page, index)
    text_page = page.get_textpage()
    rotation = page.get_rotation()
    page.set_rotation(0)
    glyphs = pdf_hidden.shown(page, text_page, pdf_glyphs.of_page(text_page), drawing)
    page.set_rotation(rotation)
    pdf_drawing.mark(glyphs, drawing)

    found, frame = _Page(index), Box(*page.get_bbox())
    pictured = sum(picture.area for picture in drawing.pictures) / max(frame.area, 1)
    sample = glyphs[:: len(glyphs) // 20 + 1]
    if sum(glyph.text == marks.UNKNOWN for glyph in glyphs) > 0.3 * len(glyphs):
        found.is_scan = True
    elif not glyphs:
        found.is_scan = bool(drawing.pictures) or len(drawing.shapes) > 5
    elif 2 * sum(pdf_hidden.is_invisible(text_page, glyph) for glyph in sample) > len(sample):
        found.text, found.was_ocr = f"{ocr.MARK}\n\n{layout.page_text(pdf_lines.lines(text_page, glyphs))}", True
        left_out.remark("Some pages are scans whose text was made by another program's OCR, which can misread.")
    else:
        found.text = layout.page_text(pdf_lines.lines(text_page, glyphs))
        found.is_scan = pictured > _SMALLEST_SCAN and len(glyphs) < _MOST_LETTERS_ON_A_SCAN
        if pictured > _SMALLEST_PICTURE and not found.is_scan:
            lefts, bottoms, rights, tops = zip(*drawing.pictures, strict=True)
            found.pictures = Box(min(lefts), min(bottoms), max(rights), max(tops))
    page.close()
    return found


def _read_scans(document: pdfium.PdfDocument, scans: list[_Page]) -> tuple[list[int], str]:
    """Adds what OCR reads to these pages. Gives the numbers of those that gave nothing, and the cause."""
    unread, cause = [], "OCR found none in it."
    for page in scans:
        try:
            ocr_engine.check()
            text = ocr.page(_drawn(document, page.index, without_text=bool(page.text)))
        except NoOcr as error:
            text, cause = "", str(error)
            left_out.remark(cause)
        if text:
            page.text, page.was_ocr = f"{page.text}\n\n{text}".lstrip(), True
        else:
            unread.append(page.index + 1)
    return unread, cause


def _read_pictures(document: pdfium.PdfDocument, index: int, area: Box) -> str:
    try:
        ocr.check_room()
    except NoOcr as cause:
        left_out.remark(str(cause))
        left_out.unread("picture")
        return "[Picture, not read]"
    return ocr.illustration(_drawn(document, index, without_text=True, area=area))


def _drawn(document: pdfium.PdfDocument, index: int, *, without_text: bool, area: Box | None = None) -> Image:
    """Draws a page, or an area of it, for OCR. Text that has been read already can be left off."""
    with ocr_engine.on_its_clock():
        page = document[index]
        if without_text:
            for handle in pdf_drawing.of_page(document, page).texts:
                raw.FPDFTextObj_SetTextRenderMode(handle, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        frame = Box(*page.get_bbox())
        scale = min(_OCR_PIXELS_PER_POINT, (ocr_images.MOST_PIXELS / max(frame.area, 1)) ** 0.5)
        bitmap = page.render(scale=scale, grayscale=True)
        image: Image = bitmap.to_pil().copy()
        if area:
            place = bitmap.get_posconv(page)
            xs, ys = zip(place.to_bitmap(area.left, area.top), place.to_bitmap(area.right, area.bottom), strict=True)
            left, top = max(min(xs), 0), max(min(ys), 0)
            right, bottom = min(max(xs), image.width), min(max(ys), image.height)
            image = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
        page.close()
    return image


def _flattened(document: pdfium.PdfDocument, page: pdfium.PdfPage, index: int) -> pdfium.PdfPage:
    """Gives the page with what was typed or drawn onto it as its own content. That takes loading it again."""
    if not raw.FPDFPage_GetAnnotCount(page):
        return page
    # Flattening drops an annotation that has no stored look, such as a black box. Drawing the page gives it one.
    page.render(scale=1 / max(page.get_size()))
    if raw.FPDFPage_Flatten(page, 0) == raw.FLATTEN_SUCCESS:
        page.close()
        return document[index]
    return page


def _bookmarks(document: pdfium.PdfDocument) -> dict[int, list[str]]:
    """Gives the titles of the bookmarks that point to each page, by its index."""
    titles: dict[int, list[str]] = {}
    for bookmark in document.get_toc():
        target = bookmark.get_dest()
        if not target:
            continue
        index = target.get_index()
        if index is not None:
            titles.setdefault(index, []).append(bookmark.get_title())
    return titles
