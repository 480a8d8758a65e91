"""Writes into OpenDocument's XML what its styles show, and takes out what they hide."""

from collections.abc import Mapping

from lxml import etree

from commonbrain.documents.extraction import colours, left_out, marks
from commonbrain.documents.extraction.marks import Look

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
HREF = "{http://www.w3.org/1999/xlink}href"

# A shape behind the text, a condition that formats cells, or a page that is not white.
_COLOURS_THE_PAGE = """
    //@*[local-name() = 'run-through'][. = 'background'] | //*[local-name() = 'conditional-format']
    | //*[local-name() = 'page-layout-properties' or local-name() = 'drawing-page-properties']
      /@*[local-name() = 'background-color' or local-name() = 'fill']
      [. != '#ffffff' and . != 'transparent' and . != 'none']"""

_Style = dict[str, str]


class Styles:
    """Gives a style's properties by their names without a prefix, with those that it inherits."""

    def __init__(self, *roots: etree._Element) -> None:
        self._elements = {style.get(f"{STYLE}name"): style for root in roots for style in root.iter(f"{STYLE}style")}
        self._known: dict[str | None, _Style] = {None: {}}
        self.page_colour = colours.UNKNOWN if any(root.xpath(_COLOURS_THE_PAGE) for root in roots) else colours.WHITE

    def named(self, name: str | None) -> _Style:
        if name not in self._known:
            self._known[name] = {}  # A style may name itself as its parent.
            style = self._elements.get(name)
            if style is not None:
                own = {etree.QName(key).localname: value for group in style for key, value in group.attrib.items()}
                self._known[name] = self.named(style.get(f"{STYLE}parent-style-name")) | own
        return self._known[name]


def look_of(style: _Style) -> Look:
    position = style.get("text-position", "0").split()[0].rstrip("%")
    rise = float({"super": "1", "sub": "-1"}.get(position, position))
    return Look(style.get("text-line-through-style", "none") != "none", rise > 0, rise < 0)


def mark(body: etree._Element, styles: Styles, grounds: Mapping[etree._Element, str]) -> None:
    """Rewrites the body in place. anydoc marks struck text itself, so that is left to it.

    `grounds` gives the colour behind those shapes for which that is known.
    """
    left_out.hidden("comment", len(body.findall(f".//{OFFICE}annotation")))
    left_out.hidden("tracked deletion", len(body.findall(f".//{TEXT}deletion")))
    etree.strip_elements(body, f"{OFFICE}annotation", f"{TEXT}tracked-changes", with_tail=False)
    for element in list(body.iter(*PARAGRAPHS, f"{TEXT}span", f"{TEXT}section", f"{TEXT}hidden-text")):
        style = styles.named(element.get(f"{TEXT}style-name"))
        is_hidden = "none" in (style.get("display"), element.get(f"{TEXT}display"))
        if is_hidden or element.get(f"{TEXT}is-hidden") == "true":
            left_out.hidden("passage")
            element.clear(keep_tail=True)
        elif _blends(element, styles, grounds):
            colours.take_out_own_text(element)
        elif element.text:
            element.text = look_of(style)._replace(struck=False).on(element.text)


def _blends(element: etree._Element, styles: Styles, grounds: Mapping[etree._Element, str]) -> bool:
    """Tells whether the text directly inside an element has the colour of what lies behind it."""
    ink = ground = ""
    for holder in (element, *element.iterancestors()):
        if holder.tag.startswith(DRAW) and holder.tag != f"{DRAW}text-box":
            ground = ground or grounds.get(holder, colours.UNKNOWN)
            break
        style = styles.named(holder.get(f"{TEXT}style-name") or holder.get(f"{TABLE}style-name"))
        ink, ground = ink or _ink(style), ground or _ground(style)
    return colours.blends(ink, ground or styles.page_colour)


def _ink(style: _Style) -> str:
    stands_out = style.get("text-shadow", "none") != "none" or style.get("text-outline") == "true"
    if stands_out or style.get("use-window-font-color") == "true":
        return colours.UNKNOWN
    return style.get("color", "")


def _ground(style: _Style) -> str:
    if style.get("fill", "none") not in ("none", "solid") or "apply-style-name" in style or "href" in style:
        return colours.UNKNOWN
    if style.get("fill") == "solid":
        return style.get("fill-color", colours.UNKNOWN)
    return style.get("background-color", "").replace("transparent", "")


def text_of(element: etree._Element, styles: Styles) -> str:
    """Gives the text of a paragraph, or of a part of one, with its struck text and its links."""
    if element.tag in (f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break"):
        return " "
    text = (element.text or "") + "".join(text_of(child, styles) + (child.tail or "") for child in element)
    struck = look_of(styles.named(element.get(f"{TEXT}style-name"))).struck
    return marks.link(Look(struck).on(text), element.get(HREF, ""))
