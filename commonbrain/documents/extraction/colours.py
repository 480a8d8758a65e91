"""Tells text that has the colour of what lies behind it, which nobody sees.

A colour is six hexadecimal digits. Anything else stands for one that is not known, and such text is kept.
"""

import re

from lxml import etree

from commonbrain.documents.extraction import left_out

WHITE, BLACK, UNKNOWN = "FFFFFF", "000000", "unknown"
# The fill of something through which the ground shows.
CLEAR = ""
BLACKED_OUT = "[blacked out]"

_COLOUR = re.compile(r"#?([0-9A-Fa-f]{6})")
# Of 255 shades of red, green and blue.
_LEAST_CONTRAST = 6


def blends(ink: str, ground: str) -> bool:
    first, second = _COLOUR.fullmatch(ink), _COLOUR.fullmatch(ground)
    if first is None or second is None:
        return False
    shades = zip(bytes.fromhex(first[1]), bytes.fromhex(second[1]), strict=True)
    return all(abs(one - other) <= _LEAST_CONTRAST for one, other in shades)


def take_out_own_text(element: etree._Element) -> None:
    """Leaves out the text directly inside an element. Its children may have another colour."""
    own = [element.text, *(child.tail for child in element)]
    left_out.hidden("passage", any(text and text.strip() for text in own))
    element.text = element.text and " "
    for child in element:
        child.tail = child.tail and " "
