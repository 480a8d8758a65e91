"""Reads the words in an SVG drawing."""

from collections.abc import Iterator

from lxml import etree

from commonbrain.documents.extraction import left_out, office, webpage
from commonbrain.documents.extraction.result import Extracted, Part, Unreadable

_NOT_DRAWN = ("metadata", "script", "style")
_HIDING = ("display:none", "visibility:hidden")


def read(data: bytes) -> Extracted:
    root = office.xml(data.lstrip())
    if _name(root) != "svg":
        raise Unreadable("The file is not an SVG drawing.")
    text = "\n\n".join(filter(None, _blocks(root)))
    return Extracted(None, [Part("", text or "[A drawing with no text]")])


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _is_hidden(element: etree._Element) -> bool:
    style = f"{element.get('style', '')};display:{element.get('display')};visibility:{element.get('visibility')}"
    return any(rule in style.replace(" ", "") for rule in _HIDING)


def _blocks(element: etree._Element) -> Iterator[str]:
    name = _name(element)
    if name in _NOT_DRAWN:
        return
    if _is_hidden(element):
        left_out.hidden("passage", bool("".join(element.itertext()).strip()))
    elif name in ("text", "title", "desc"):
        yield " ".join("".join(_pieces(element)).split())
    elif name == "foreignObject":
        html = etree.tostring(element, encoding="unicode", with_tail=False)
        yield from (part.text for part in webpage.read_text(html, is_on_white=False).parts)
    elif name == "image":
        address = element.get("href") or element.get("{http://www.w3.org/1999/xlink}href", "")
        yield webpage.picture_at(address)
    elif name == "switch":
        # Only the first is drawn. Those that follow say the same for older programs.
        yield from (block for first in element[:1] for block in _blocks(first))
    else:
        for child in element:
            yield from _blocks(child)


def _pieces(text: etree._Element) -> Iterator[str]:
    """Gives a label's characters. A span that is placed by itself starts another line."""
    yield text.text or ""
    for span in text:
        if span.get("x") or span.get("y") or span.get("dy"):
            yield " "
        if not _is_hidden(span):
            yield from _pieces(span)
        yield span.tail or ""
