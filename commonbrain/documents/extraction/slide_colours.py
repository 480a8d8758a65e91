"""Takes out the text of a slide that has been given the colour of what lies behind it."""

from typing import Any

from lxml import etree
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn

from commonbrain.documents.extraction import colours, left_out, office, slide_grounds
from commonbrain.documents.extraction.slide_grounds import Box, Shape

_FILLS = tuple(qn(f"a:{name}Fill") for name in ("no", "solid", "grad", "blip", "patt", "grp"))
_PRESETS = {"white": colours.WHITE, "black": colours.BLACK}
# These show a letter whatever its own colour.
_SHOWING = "a:ln/a:solidFill | a:effectLst/* | a:highlight | a:hlinkClick"


def take_out_unseen(slide: Any) -> None:
    page = None
    for shape in slide.shapes:
        for fill in shape.element.xpath(f".//a:r/a:rPr[not({_SHOWING})]/a:solidFill"):
            page = page or _Page(slide)
            run = fill.getparent().getparent()
            if colours.blends(page.colour(fill), page.behind(run, shape)):
                left_out.hidden("passage", bool(run.findtext(qn("a:t"), "").strip()))
                run.find(qn("a:t")).text = " "


class _Page:
    """A slide, on its layout and its master."""

    def __init__(self, slide: Any) -> None:
        layout, master = slide.slide_layout, slide.slide_layout.slide_master
        self._layers = (slide, layout, master)
        theme = office.xml(master.part.part_related_by(RELATIONSHIP_TYPE.THEME).blob)
        self._theme = {etree.QName(each).localname: each for each in theme.iterfind(".//{*}clrScheme/*")}
        maps = [each for layer in self._layers for each in layer.element.xpath("p:clrMap | */a:overrideClrMapping")]
        self._names = maps[0].attrib
        # A placeholder of the layout or the master is not drawn.
        beneath = [shape for layer in (layout, master) for shape in layer.shapes if not shape.is_placeholder]
        self._drawn = [Shape(_box(shape), self._fill_of(shape)) for shape in (*slide.shapes, *beneath)]

    def colour(self, fill: etree._Element) -> str:
        """Gives the colour of a fill, if it is one plain colour."""
        if fill.tag == qn("a:noFill"):
            return colours.CLEAR
        if len(fill) != 1 or len(fill[0]) or not fill[0].tag.endswith("Clr"):
            return colours.UNKNOWN
        value: str = fill[0].get("lastClr") or fill[0].get("val", colours.UNKNOWN)
        named = self._theme.get(self._names.get(value, value))
        if named is not None and named is not fill:
            return self.colour(named)
        return _PRESETS.get(value, value)

    def behind(self, run: etree._Element, shape: Any) -> str:
        """Gives the colour behind a run. `shape` is the one on the slide that holds it, and may be a group."""
        holder = next(run.iterancestors(qn("a:tc"), qn("p:sp")), None)
        if holder is not shape.element:
            return self._own_fill(holder) or colours.UNKNOWN
        return slide_grounds.behind(Shape(_box(shape), self._fill_of(shape)), self._drawn, self._background())

    def _own_fill(self, holder: etree._Element | None) -> str | None:
        """Gives the fill that a shape or a cell states itself, or None if it inherits one."""
        if holder is None:
            return colours.UNKNOWN
        for properties in holder.iterchildren(qn("p:spPr"), qn("a:tcPr")):
            for fill in properties.iterchildren(*_FILLS):
                return self.colour(fill)
        return None

    def _fill_of(self, shape: Any) -> str:
        element = shape.element
        if element.tag != qn("p:sp") or element.get("useBgFill"):
            return colours.UNKNOWN
        own = self._own_fill(element)
        if own is not None:
            return own
        if element.xpath("p:style/a:fillRef[@idx != '0']"):
            return colours.UNKNOWN
        inherited = getattr(shape, "_base_placeholder", None)
        if inherited is None:
            return colours.CLEAR
        return self._fill_of(inherited)

    def _background(self) -> str:
        for layer in self._layers:
            for stated in layer.element.xpath("p:cSld/p:bg/*"):
                # 1001 is the theme's first background, which is the plain colour that is given.
                if stated.get("idx") == "1001":
                    return self.colour(stated)
                fill = stated.find(qn("a:solidFill"))
                return colours.UNKNOWN if fill is None else self.colour(fill)
        return colours.WHITE


def _box(shape: Any) -> Box | None:
    if None in (shape.left, shape.top, shape.width, shape.height) or shape.element.xpath("*/a:xfrm[@rot != 0]"):
        return None
    return Box(shape.left, shape.top, shape.left + shape.width, shape.top + shape.height)
