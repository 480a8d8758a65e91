"""Finds the colour behind each shape of an OpenDocument slide."""

import re

from lxml import etree

from commonbrain.documents.extraction import colours, slide_grounds
from commonbrain.documents.extraction.opendocument_runs import DRAW, STYLE, TABLE, Styles
from commonbrain.documents.extraction.slide_grounds import Box, Shape

_SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"
_PRESENTATION = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}"
_LENGTH = re.compile(r"(-?\d*\.?\d+)(cm|mm|in|pt)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}


def grounds(body: etree._Element, shared: etree._Element, styles: Styles) -> dict[etree._Element, str]:
    """Gives the colour behind the text of each shape that lies directly on a slide. `shared` holds the masters."""
    masters = {master.get(f"{STYLE}name"): master for master in shared.iter(f"{STYLE}master-page")}
    found = {}
    for page in body.iterchildren(f"{DRAW}page"):
        master = masters.get(page.get(f"{DRAW}master-page-name"), etree.Element("none"))
        own, beneath = _shapes(page, styles), _shapes(master, styles)
        background = _fill(page, styles) or _fill(master, styles) or colours.WHITE
        drawn = [*own.values(), *beneath.values()]
        for element, shape in own.items():
            found[element] = slide_grounds.behind(shape, drawn, background)
    return found


def _shapes(page: etree._Element, styles: Styles) -> dict[etree._Element, Shape]:
    shapes = {}
    for element in page.iterchildren(f"{DRAW}*"):
        if element.tag == f"{DRAW}layer-set":
            continue
        is_text_box = element.find(f"{DRAW}text-box") is not None and element.find(f".//{TABLE}table") is None
        # Any other frame holds a picture, a table or an object. A shape that states no fill has the program's own.
        is_plain = element.tag not in (f"{DRAW}frame", f"{DRAW}g") and "fill" in _style(element, styles)
        fill = _fill(element, styles) if is_text_box or is_plain else colours.UNKNOWN
        shapes[element] = Shape(_box(element), fill)
    return shapes


def _style(element: etree._Element, styles: Styles) -> dict[str, str]:
    return styles.named(element.get(f"{DRAW}style-name") or element.get(f"{_PRESENTATION}style-name"))


def _fill(element: etree._Element, styles: Styles) -> str:
    style = _style(element, styles)
    if style.get("fill", "none") == "none":
        return colours.CLEAR
    if style["fill"] != "solid" or style.get("opacity", "100%") != "100%":
        return colours.UNKNOWN
    return style.get("fill-color", colours.UNKNOWN)


def _box(element: etree._Element) -> Box | None:
    points = []
    for name in "x", "y", "width", "height":
        length = _LENGTH.fullmatch(element.get(f"{_SVG}{name}", ""))
        if length is None or element.get(f"{DRAW}transform"):
            return None
        points.append(float(length[1]) * _POINTS[length[2]])
    left, top, width, height = points
    return Box(left, top, left + width, top + height)
