"""Puts a PDF page's characters together as lines of words, with their marks and links."""

import ctypes
from collections.abc import Iterator
from itertools import groupby, pairwise

import pypdfium2 as pdfium
from pypdfium2 import raw

from commonbrain.documents.extraction import marks, right_to_left
from commonbrain.documents.extraction.layout import Line, Word
from commonbrain.documents.extraction.marks import Look
from commonbrain.documents.extraction.pdf_glyphs import Box, Glyph


def lines(page: pdfium.PdfTextPage, glyphs: list[Glyph]) -> list[Line]:
    """Gives the lines. It turns each glyph's box upright."""
    for glyph in glyphs:
        if glyph.turn:
            glyph.box = glyph.box.upright(glyph.turn)
    return [_line(page, level) for level in _level_runs(glyphs)]


def _height(glyph: Glyph) -> float:
    return glyph.box.top - glyph.box.bottom


def _level_runs(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    """Splits glyphs into lines. PDFium also ends a line at a raised digit, and between the cells of a turned page."""
    start = 0
    for index, (before, glyph) in enumerate(pairwise(glyphs), 1):
        if not glyph.after:
            continue
        height = min(_height(before), _height(glyph))
        shared = min(before.box.top, glyph.box.top) - max(before.box.bottom, glyph.box.bottom)
        gap = glyph.box.left - before.box.right
        if glyph.after == " ":
            ends_line = shared < 0
        else:
            ends_line = shared < 0.4 * height or gap < -height or glyph.turn != before.turn
        if ends_line:
            yield glyphs[start:index]
            start = index
        elif glyph.after == "\n":
            glyph.after = " " if gap > 0.15 * height else ""
    if glyphs:
        yield glyphs[start:]


def _line(page: pdfium.PdfTextPage, glyphs: list[Glyph]) -> Line:
    if right_to_left.occurs_in(glyphs):
        groups = right_to_left.words(glyphs)
    else:
        groups = list(_words(glyphs))
    words = []
    for group in groups:
        left, right = min([glyph.box.left for glyph in group]), max([glyph.box.right for glyph in group])
        words.append(Word(_spelled(page, group), left, right))
    _add_links(words, groups)
    usual = sorted(glyphs, key=_height)[len(glyphs) // 2]
    return Line(words, usual.box.top, usual.box.bottom, usual.turn)


def _words(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    """Splits a line at its spaces, and at gaps in which PDFium sees none."""
    start = 0
    for index, (before, glyph) in enumerate(pairwise(glyphs), 1):
        gap = glyph.box.left - before.box.right
        if gap <= 0 and not glyph.after:
            continue
        height = _height(before)
        is_attached = gap < 0.08 * height and 0 < _height(glyph) < 0.85 * height and gap > -height
        if (glyph.after and not is_attached) or gap > 0.6 * height > 0:
            yield glyphs[start:index]
            start = index
    yield glyphs[start:]


def _spelled(page: pdfium.PdfTextPage, word: list[Glyph]) -> str:
    """Gives a word with the marks for what is struck, raised or lowered in it."""
    level = word[0].box.bottom
    plain = [glyph.text for glyph in word if not glyph.struck and -0.5 < glyph.box.bottom - level < 0.5]
    if len(plain) == len(word):
        text = "".join(plain)
    else:
        largest = max(word, key=_height)
        baseline, height = _baseline(page, largest), _height(largest)
        runs = []
        for glyph in word:
            rise = _baseline(page, glyph) - baseline
            is_small = _height(glyph) < 0.9 * height
            raised = rise > (0.15 if is_small else 0.25) * height
            runs.append((Look(glyph.struck, raised, is_small and rise < -0.05 * height), glyph.text))
        text = marks.joined(runs)
    if text.isascii():
        return text
    # PDFium gives a character beyond U+FFFF as two halves, which this joins.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _baseline(page: pdfium.PdfTextPage, glyph: Glyph) -> float:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(page.raw, glyph.index, x, y)
    return Box(x.value, y.value, x.value, y.value).upright(glyph.turn).bottom


def _add_links(words: list[Word], groups: list[list[Glyph]]) -> None:
    """Puts each run of linked words in brackets, with the address after it."""
    addresses = [group[len(group) // 2].address for group in groups]
    for address, pairs in groupby(zip(words, addresses, strict=True), lambda pair: pair[1]):
        linked = [word for word, _ in pairs]
        text = " ".join(word.text for word in linked)
        # A long address that is printed runs over several lines, each a link of its own.
        is_printed = len(text) > 8 and text.strip(".,;()") in address
        marked = marks.link(text, address)
        if marked != text and not is_printed:
            linked[0].text = f"[{linked[0].text}"
            linked[-1].text += marked.removeprefix(f"[{text}")
