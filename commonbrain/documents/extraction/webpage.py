"""Reads HTML with lxml. `unstructured` would drop forms, figures, `details` and all outside `main`."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from lxml import etree

from commonbrain.documents.extraction import marks, numbering, webpage_colours, webpage_styles
from commonbrain.documents.extraction.marks import Look
from commonbrain.documents.extraction.plain import text_of
from commonbrain.documents.extraction.result import Extracted, Unreadable
from commonbrain.documents.extraction.sections import Heading, sections
from commonbrain.documents.extraction.tables import Merge, fill_merged, table

Pictures = Callable[[str], bytes | None]
"""Gives a picture by its address, if the file holds it."""

_UNSEEN = ("script", "style", "template", "title", "datalist", "iframe")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "nav", "ol"),
    *("option", "p", "pre", "section", "summary", "table", "td", "text", "th", "tr", "ul", *_HEADINGS),
}

_LOOKS = {
    **dict.fromkeys(("del", "s", "strike"), Look(struck=True)),
    "sup": Look(raised=True),
    "sub": Look(lowered=True),
}


class _Block(str):
    """Finished text, as opposed to a piece of the running line."""


def read(data: bytes) -> Extracted:
    return read_text(text_of(data))


def read_text(html: str, pictures: Pictures = lambda _: None, *, is_on_white: bool = True) -> Extracted:
    """Reads a page. One that is laid over a drawing is not on white."""
    root = parse(html)
    title = root.findtext("head/title")
    date = root.xpath("string(//meta[@property='article:published_time']/@content)")
    webpage_styles.apply(root)
    if is_on_white:
        webpage_colours.take_out_unseen(root)
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    _read_pictures(root, pictures)
    parts = sections(blocks(root))
    return Extracted(title or " ".join(root.xpath("string(//h1)").split()), parts, date=date)


def _read_pictures(root: etree._Element, pictures: Pictures) -> None:
    """Puts the text of each picture that the file itself holds in place of its description."""
    for image in root.iter("img"):
        image.set("alt", picture_at(image.get("src", ""), image.get("alt", ""), pictures))


def picture_at(address: str, description: str = "", pictures: Pictures = lambda _: None) -> str:
    """Gives the text of a picture that the file or the address itself holds. Of any other, its description."""
    data = pictures(address)
    if address.startswith("data:") and ";base64," in address and not address.startswith("data:image/svg"):
        with suppress(ValueError):
            data = base64.b64decode(address.partition(",")[2])
    if not data:
        return description
    from commonbrain.documents.extraction import picture  # Few pages need it.

    return picture.embedded(data, description)


def parse(html: str) -> etree._Element:
    """Parses a page to its end, or raises `Unreadable`."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # Browsers show what follows these end tags, where libxml2 stops.
    root = etree.fromstring(re.sub(r"(?i)</(?:body|html)\s*>", "", html).encode() + b"<br>", parser)
    if parser.error_log.filter_from_fatals():
        raise Unreadable("The page is nested too deeply, or too corrupt, to be read to its end.")
    if root is None:
        return etree.Element("html")
    return root


def blocks(element: etree._Element) -> Iterator[str]:
    """Gives an element's paragraphs, headings and tables, in order."""
    line: list[str] = []
    for piece in [*_pieces(element), _Block()]:
        if not isinstance(piece, _Block | Heading):
            line.append(piece)
            continue
        rows = "".join(line).split("\n")
        text = "\n".join(" ".join(row.split()) for row in rows).strip()
        if text:
            yield _Block(text)
        if piece:
            yield piece
        line = []


def _pieces(element: etree._Element) -> Iterator[str]:
    """Gives an element's content as finished blocks, and the pieces of running text between them."""
    yield (element.text or "").replace("\n", " ")
    number, step = _number(element, "start"), 1
    if element.get("reversed") is not None:
        number, step = _number(element, "start", len(element.findall("li"))), -1
    for child in element:
        if child.tag == "br":
            yield "\n"
        elif child.tag == "img":
            yield f" {child.get('alt', '')} "
        elif child.tag == "input":
            yield _field(child)
        elif child.tag == "math":
            yield f" {child.get('alttext') or ' '.join(child.itertext())} "
        elif child.tag in _HEADINGS:
            yield Heading(" ".join(blocks(child)).strip("\u200b¶ "))
        elif child.tag == "pre":
            yield _Block(_code(child))
        # A table that holds tables or headings lays out the page, and is no table to its reader.
        elif child.tag == "table" and next(child.iterdescendants("table", "h1", "h2"), None) is None:
            yield from _table(child)
        elif child.tag == "li":
            number = _number(child, "value", number)
            marker = f"{numbering.label(number, element.get('type', '1'))}." if element.tag == "ol" else "-"
            yield from _list_item(child, marker)
            number += step
        elif child.tag in _BLOCKS:
            yield from (_Block(), *blocks(child))
        else:
            yield from _inline(child)
        if child.tail:
            yield child.tail.replace("\n", " ")
        elif child.tag in ("a", "button", "label"):
            # Links and buttons that touch in the source are set apart by the style sheet.
            yield " "


def _inline(element: etree._Element) -> list[str]:
    """Gives the pieces of an element that is part of a line, with its mark or its link's address."""
    pieces = list(_pieces(element))
    look = _LOOKS.get(element.tag, marks.PLAIN)
    if any(isinstance(piece, _Block | Heading) for piece in pieces):
        return [type(piece)(look.on(piece)) for piece in pieces]
    text = look.on("".join(pieces))
    if element.tag == "a":
        return [marks.link(text, element.get("href", ""))]
    return [text]


def _field(element: etree._Element) -> str:
    """Gives what a field of a form shows."""
    kind = element.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return " [ ] " if element.get("checked") is None else " [x] "
    if kind in ("hidden", "password"):
        return ""
    return f" {element.get('value', '')} "


def _list_item(item: etree._Element, marker: str) -> list[str]:
    content = list(blocks(item))
    if not content:
        return [_Block()]
    if not isinstance(content[0], Heading):
        content[0] = _Block(f"{marker} {content[0]}")
    return content


def _code(element: etree._Element) -> str:
    for line_break in element.iter("br"):
        line_break.text = "\n"
    code = "".join(element.itertext()).strip("\n")
    if not code.strip():
        return ""
    return f"```\n{code}\n```"


def _table(element: etree._Element) -> Iterator[str]:
    """Yields a table's caption and then the table, and strips the cells from `element`."""
    rows: list[list[str]] = []
    merges: list[Merge] = []
    # For each column, the first row that a cell above no longer covers.
    covered_until: dict[int, int] = {}
    for index, tr in enumerate(list(element.iter("tr"))):
        row: list[str] = []
        for cell in list(tr.iter("td", "th")):
            while covered_until.get(len(row), 0) > index:
                row.append("")
            merge = Merge(index, len(row), _number(cell, "rowspan") or 65_534, min(_number(cell, "colspan") or 1, 1000))
            if merge.height > 1 or merge.width > 1:
                merges.append(merge)
                covered_until |= dict.fromkeys(range(len(row), len(row) + merge.width), index + merge.height)
            row += [" ".join(blocks(cell)), *[""] * (merge.width - 1)]
        rows.append(row)
    fill_merged(rows, merges)
    etree.strip_elements(element, "td", "th", with_tail=False)
    yield from blocks(element)  # The caption, and any text that strays between cells.
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    if all(len(cells) <= 1 for cells in filled):  # Mail is laid out in tables of one column.
        yield from (_Block(cells[0]) for cells in filled if cells)
    else:
        yield _Block(table(rows))


def _number(element: etree._Element, attribute: str, otherwise: int = 1) -> int:
    value = element.get(attribute, "").strip()
    if value.isdecimal() and len(value) < 10:
        return int(value)
    return otherwise
