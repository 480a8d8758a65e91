"""What the exports of wikis share: a path for each page, links between pages, and HTML as Markdown."""

import copy
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from urllib.parse import quote

from lxml import etree

from commonbrain.core.rules import encoding, limits
from commonbrain.core.rules.text import fold, one_line
from commonbrain.documents.extraction import result, webpage
from commonbrain.mirrors.rules.files import Choices, File, Unreadable

_HTML_BYTES = 8 * limits.MIB
_TITLE_BYTES = 150
_MOST_CELLS = 100_000
_MOST_TWINS_TRIED = 200

Relink = Callable[[str], str]
"""Gives the address that a link has in the note, from the one that it has in the export."""


@dataclass(frozen=True)
class Named:
    """A page or a file that needs a path."""

    identity: str
    title: str
    suffix: str


def paths_in(folder: str, named: list[Named], choices: Choices) -> dict[str, str]:
    """Gives, by identity, a path of its own to each page or file of a folder. Twins are numbered.

    Each keeps the path that an earlier export gave it, and none takes another's.
    """
    twins: defaultdict[str, list[Named]] = defaultdict(list)
    for each in sorted(named, key=lambda each: each.identity):
        twins[fold(_file_name(each.title) + each.suffix)].append(each)
    paths: dict[str, str] = {}
    taken: set[str] = set()

    def numbered(each: Named, number: int) -> str:
        ending = f" ({number})" if number > 1 else ""
        return posixpath.join(folder, _file_name(each.title) + ending + each.suffix)

    for group in twins.values():
        for each in group:
            for number in range(1, min(len(group) + 10, _MOST_TWINS_TRIED)):
                path = numbered(each, number)
                if choices.holder(path, each.identity) == "itself":
                    paths[each.identity] = path
                    taken.add(fold(path))
                    break
    for group in twins.values():
        numbers = count(1)
        for each in group:
            while each.identity not in paths:
                path = numbered(each, next(numbers))
                if fold(path) not in taken and choices.holder(path, each.identity) != "another":
                    paths[each.identity] = path
                    taken.add(fold(path))
    return paths


def _file_name(title: str) -> str:
    """Makes a title into a name that a note and a folder may have."""
    name = "".join(filter(str.isprintable, one_line(re.sub(r"[/\\]", "-", title))))
    name = name.encode()[:_TITLE_BYTES].decode(errors="ignore").strip(". ")
    return re.sub(r"(?i)\.(md)$", r" \1", name) or "Untitled"


def link(origin: str, target: str) -> str:
    """Gives the address by which the note at `origin` links to the path `target`."""
    return quote(posixpath.relpath(f"/{target}", posixpath.dirname(f"/{origin}")), errors="replace")


def text_of(file: File) -> str:
    if file.problem:
        raise Unreadable(file.problem)
    try:
        return encoding.decode(file.read())
    except ValueError as error:
        raise Unreadable(str(error)) from None


def parsed(file: File) -> etree._Element:
    html = text_of(file)
    if len(html) > _HTML_BYTES:
        raise Unreadable(f"A page is at most {limits.size_name(_HTML_BYTES)}. Split it.")
    try:
        return webpage.parse(html)
    except result.Unreadable as problem:
        raise Unreadable(problem.reason) from None


def with_class(element: etree._Element, name: str) -> list[etree._Element]:
    return [each for each in element.iter() if name in each.get("class", "").split()]


def words_in(element: etree._Element) -> str:
    return one_line("".join(element.itertext()))


def replace_with_text(element: etree._Element, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text


def as_markdown(element: etree._Element, relink: Relink) -> str:
    """Gives a part of a page as Markdown. It changes the element."""
    # Its libraries take megabytes, and most servers never read an export.
    from commonbrain.mirrors.rules.exports import html_to_markdown

    etree.strip_elements(element, "script", "style", "svg", with_tail=False)
    for anchor in element.iter("a"):
        anchor.set("href", relink(anchor.get("href", "")).replace(" ", "%20"))
    for image in list(element.iter("img")):
        address = relink(image.get("src", ""))
        if not address or address.startswith("data:"):
            replace_with_text(image, image.get("alt", ""))
        else:
            image.set("src", address.replace(" ", "%20"))
    for table in list(element.iter("table")):
        _unmerge(table)
    html = etree.tostring(element, method="html", encoding="unicode", with_tail=False)
    try:
        markdown = html_to_markdown.converted(html)
    except RecursionError:
        raise Unreadable("The page is nested too deeply to be read.") from None
    return markdown.strip() + "\n"


def _unmerge(table: etree._Element) -> None:
    """Repeats a merged cell in each row and column that it covers, since Markdown cannot merge."""
    rows = [row for row in table.iter("tr") if next(row.iterancestors("table")) is table]
    covered: dict[tuple[int, int], etree._Element] = {}
    copied = 0
    for number, row in enumerate(rows):
        column = 0
        while column < len(row) or (number, column) in covered:
            if (number, column) in covered:
                row.insert(column, copy.deepcopy(covered[number, column]))
            cell = row[column]
            height, width = min(_span(cell, "rowspan"), len(rows) - number), _span(cell, "colspan")
            if height * width > 1:
                copied += height * width * (1 + len(etree.tostring(cell)) // 100)
                if copied > _MOST_CELLS:
                    raise Unreadable("A table has too many merged cells to be read.")
                covered |= {(number + down, column + right): cell for down in range(height) for right in range(width)}
            column += 1


def _span(cell: etree._Element, attribute: str) -> int:
    """Takes a span off a cell, and gives it."""
    written = str(cell.attrib.pop(attribute, ""))
    if written.isdecimal() and len(written) < 5:
        return max(int(written), 1)
    return 1
