"""Reads OpenDocument text, slides and spreadsheets. anydoc parses the first two, once their marks are written in."""

import io
import zipfile
from typing import Literal

from lxml import etree

from commonbrain.documents.extraction import (
    converted,
    left_out,
    office,
    opendocument_runs,
    opendocument_sheets,
    opendocument_slides,
)
from commonbrain.documents.extraction.opendocument_runs import DRAW, HREF, OFFICE, PARAGRAPHS, STYLE, TABLE, Styles
from commonbrain.documents.extraction.result import ENCRYPTED, Extracted, Part, Unreadable
from commonbrain.documents.extraction.sections import Heading


def read(data: bytes) -> Extracted:
    archive = zipfile.ZipFile(office.opened(data))
    members = {name: archive.read(name) for name in archive.namelist()}
    if b"encryption-data" in members.get("META-INF/manifest.xml", b""):
        raise Unreadable(ENCRYPTED)
    content = office.xml(members["content.xml"])
    shared = office.xml(members.get("styles.xml", b"<none/>"))
    title = office.xml(members.get("meta.xml", b"<none/>")).findtext(".//{*}title")
    styles = Styles(shared, content)
    body = content.find(f"{OFFICE}body")[0]
    opendocument_sheets.spell_out_styles(body)
    opendocument_runs.mark(body, styles, opendocument_slides.grounds(body, shared, styles))
    if body.tag == f"{OFFICE}spreadsheet":
        return Extracted(title, opendocument_sheets.parts(body, styles))
    _put_in_charts(members, body)
    if body.tag == f"{OFFICE}presentation":
        slides = _slides(members, content, body, styles)
        return Extracted(next((slide.heading for slide in slides), None), slides)
    margins = []
    for margin in shared.iter(f"{STYLE}header", f"{STYLE}footer"):
        if margin.get(f"{STYLE}display") != "false":
            opendocument_runs.mark(margin, styles, {})
            margins += [opendocument_runs.text_of(paragraph, styles) for paragraph in margin.iter(*PARAGRAPHS)]
    return converted.extracted([*dict.fromkeys(margins), *_blocks(members, content, "odt")], title)


def _put_in_charts(members: dict[str, bytes], body: etree._Element) -> None:
    """Puts the table of each chart's values in place of its picture."""
    for chart in list(body.iter(f"{DRAW}object")):
        source = members.get(f"{chart.get(HREF, '').removeprefix('./').rstrip('/')}/content.xml")
        values = office.xml(source or b"<none/>").find(f".//{OFFICE}chart//{TABLE}table")
        if values is not None:
            frame = chart.getparent()
            del frame[:]
            etree.SubElement(frame, f"{DRAW}text-box").append(values)


def _slides(members: dict[str, bytes], content: etree._Element, body: etree._Element, styles: Styles) -> list[Part]:
    """Converts the slides one at a time, since anydoc does not say where each begins."""
    pages = body.findall(f"{DRAW}page")
    for page in pages:
        body.remove(page)
    parts = []
    for number, page in enumerate(pages, 1):
        if styles.named(page.get(f"{DRAW}style-name")).get("visibility") == "hidden":
            left_out.hidden("slide")
            continue
        body.append(page)
        blocks = [block for block in _blocks(members, content, "odp") if block.strip()]
        body.remove(page)
        heading = next((block for block in blocks if isinstance(block, Heading)), "")
        parts.append(Part(heading, "\n\n".join(blocks), number))
    return parts


def _blocks(members: dict[str, bytes], content: etree._Element, kind: Literal["odp", "odt"]) -> list[str]:
    """Packs the rewritten content with what it refers to, and converts that."""
    xml = etree.tostring(content, encoding="utf-8")
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in (members | {"content.xml": xml}).items():
            if not name.startswith("Pictures/") or name.encode() in xml:
                archive.writestr(name, data)
    return converted.blocks(stream.getvalue(), kind)
