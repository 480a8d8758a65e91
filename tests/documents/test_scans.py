"""Scans and pictures, read by the real Tesseract."""

import io
import socket
from types import SimpleNamespace

import docx
import pytest
from PIL import Image

from commonbrain.documents.extraction import Part, extract, ocr, ocr_engine, ocr_images
from tests.support.formats import encoded, picture, scan
from tests.support.samples import at, pdf, reason, saved

LINES = "The refund is 4200 euros", "and it is paid within thirty days"
READ = "[Read by OCR]\n\n" + "\n".join(LINES)


def test_the_scanned_pages_of_a_pdf_are_read_and_marked():
    found = extract("a.pdf", pdf(at(72, 700, "Cover"), scan(picture(*LINES)), scan(picture())))
    assert found.parts == [Part("", "Cover", 1), Part("", READ, 2), Part("", "[Page not read]", 3)]
    assert (found.ocr_pages, found.unread_pages, found.lacks_ocr) == ([2], [3], False)


def test_a_picture_that_lies_on_its_side_is_read():
    assert extract("a.jpg", encoded(picture(*LINES).rotate(90, expand=True), "JPEG")).parts == [Part("", READ, 1)]


def test_a_scan_of_sixteen_bits_keeps_its_shades():
    assert ocr_images.grey(Image.new("I;16", (8, 8), 40 * 256)).getextrema() == (40, 40)


def test_preparing_a_scan_uses_up_the_time_for_ocr_so_that_the_rest_of_the_file_is_kept(monkeypatch):
    clock = SimpleNamespace(now=0)

    def slow_grey(image):
        clock.now += 901
        return image

    monkeypatch.setattr(ocr_engine, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(ocr_engine, "_engine", ocr_engine.Engine(900, program="true"))
    monkeypatch.setattr(ocr_images, "grey", slow_grey)
    assert ocr.page(Image.new("L", (8, 8))) == ""
    with pytest.raises(ocr_engine.NoOcr, match="ran out of time"):
        ocr.page(Image.new("L", (8, 8)))


def test_a_picture_in_a_document_is_read_where_it_stands():
    document = docx.Document()
    document.add_paragraph("Before")
    document.add_picture(io.BytesIO(encoded(picture(*LINES))))
    document.add_paragraph("After")
    assert (
        extract("a.docx", saved(document)).parts[0].text == f"Before\n\n[Picture] {READ}\n\n[End of picture]\n\nAfter"
    )


def test_without_the_engine_the_text_is_kept_and_the_cause_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("BRAIN_CACHE", str(tmp_path))
    with socket.socket() as deaf:  # A proxy that takes no connection.
        deaf.bind(("127.0.0.1", 0))
        for name in "HTTPS_PROXY", "https_proxy":
            monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in "NO_PROXY", "no_proxy":
            monkeypatch.setenv(name, "127.0.0.1")
        found = extract("a.pdf", pdf(at(72, 700, "Cover"), scan(picture())))
    assert found.parts == [Part("", "Cover", 1), Part("", "[Page not read]", 2)]
    assert found.lacks_ocr and "Could not download Tesseract" in found.remarks[-1]


def test_a_picture_fails_with_the_cause_when_ocr_is_off_or_out_of_time():
    data = encoded(picture(*LINES))
    assert "OCR_SECONDS is 0" in reason("a.png", data, ocr_seconds=0)
    assert "ran out of time" in reason("a.png", data, ocr_seconds=0.001)
