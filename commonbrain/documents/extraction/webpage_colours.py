"""Takes out the text of a web page or a mail that has been given the colour of what lies behind it.

It knows `style` attributes, HTML's own colour attributes, and the page's own rules for one tag, class or id.
Where any other rule may apply, the colour is not known.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import tinycss2
from lxml import etree
from tinycss2 import color3

from commonbrain.documents.extraction import colours

# A script, a style sheet that is not loaded, or the browser's dark colours may colour anything.
_COLOURS_FROM_ELSEWHERE = """//script | //link[contains(@rel, 'stylesheet')] | //style[contains(., '@import')]
    | //meta[@name = 'color-scheme'][not(contains(@content, 'light'))]"""
_SIMPLE_SELECTOR = re.compile(r"[.#]?[\w-]+")
_CONDITION = re.compile(r"\([^()]*\)|\[[^\]]*\]")
_ANY = "*"

# An element's "ink" and its "ground", where it states them.
_Colours = dict[str, str]


def take_out_unseen(root: etree._Element) -> None:
    if root.xpath(_COLOURS_FROM_ELSEWHERE):
        return
    rules: defaultdict[str, list[_Colours]] = defaultdict(list)
    for sheet in root.iter("style"):
        for name, stated in _rules(tinycss2.parse_stylesheet(sheet.text or "", skip_comments=True)):
            rules[name].append(stated)
    waiting = [(root, {"ink": colours.UNKNOWN, "ground": colours.WHITE})]
    while waiting:
        element, inherited = waiting.pop()
        seen = inherited | _own(element, rules)
        if colours.blends(seen["ink"], seen["ground"]):
            colours.take_out_own_text(element)
        waiting += [(child, seen) for child in element if child.tag != "head"]


def _own(element: etree._Element, rules: dict[str, list[_Colours]]) -> _Colours:
    """Gives the colours that an element does not inherit."""
    own: _Colours = {}
    if element.tag in ("a", "button", "mark", "select", "table", "textarea"):  # A browser may give these a colour.
        own["ink"] = colours.UNKNOWN
    for attribute, role in ("color", "ink"), ("bgcolor", "ground"):
        if element.get(attribute):
            own[role] = _colour(element.get(attribute).strip())
    if element.get("background") or element.tag in ("button", "mark", "svg"):
        own["ground"] = colours.UNKNOWN
    names = [_ANY, element.tag, f"#{element.get('id')}", *(f".{name}" for name in element.get("class", "").split())]
    ruled = [stated for name in names for stated in rules.get(name.lower(), ())]
    for role in "ink", "ground":
        values = {stated[role] for stated in ruled if role in stated}
        if values:
            own[role] = values.pop() if len(values) == 1 else colours.UNKNOWN
    return own | _of_attribute(element.get("style", ""))


def _rules(sheet: list[Any], *, is_certain: bool = True) -> Iterator[tuple[str, _Colours]]:
    """Gives each rule's colours, under a tag, a class or an id that every element has to which the rule applies."""
    for rule in sheet:
        if rule.type == "at-rule" and rule.content:
            yield from _rules(tinycss2.parse_rule_list(rule.content, skip_comments=True), is_certain=False)
        if rule.type != "qualified-rule":
            continue
        stated = _declared(rule.content)
        for selector in tinycss2.serialize(rule.prelude).lower().split(","):
            if is_certain and _SIMPLE_SELECTOR.fullmatch(selector.strip()):
                yield selector.strip(), stated
            else:
                yield _last_name(selector), dict.fromkeys(stated, colours.UNKNOWN)


def _last_name(selector: str) -> str:
    last = re.split(r"[\s>+~]", _CONDITION.sub("", selector).strip())[-1]
    names = _SIMPLE_SELECTOR.findall(last.partition(":")[0])
    return names[-1] if names and "\\" not in selector else _ANY


@lru_cache(1000)
def _of_attribute(style: str) -> _Colours:
    return _declared(style)


def _declared(source: Any) -> _Colours:
    values = {
        each.lower_name: tinycss2.serialize(each.value).strip().lower()
        for each in tinycss2.parse_blocks_contents(source)
        if each.type == "declaration"
    }
    stated: _Colours = {}
    is_pulled = any(name.startswith("margin") and "-" in value for name, value in values.items())
    may_lie_over_anything = is_pulled or values.get("position", "static") != "static"
    if may_lie_over_anything or "light" not in values.get("color-scheme", "light"):
        stated["ground"] = colours.UNKNOWN
    for name, value in values.items():
        if name == "color" and value != "inherit":
            stated["ink"] = _colour(value)
        elif name in ("background", "background-color") and value not in ("none", "transparent"):
            stated["ground"] = _colour(value)
    if values.get("background-image", "none") != "none":
        stated["ground"] = colours.UNKNOWN
    if values.get("text-shadow", "none") != "none":
        stated["ink"] = colours.UNKNOWN
    return stated


def _colour(written: str) -> str:
    parsed = color3.parse_color(written) or color3.parse_color(f"#{written}")
    if not isinstance(parsed, color3.RGBA) or parsed.alpha < 1:
        return colours.UNKNOWN
    return bytes(min(max(round(255 * shade), 0), 255) for shade in parsed[:3]).hex()
