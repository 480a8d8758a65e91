"""Reads the HTML export of a Confluence space.

Its pages lie side by side, as `Title_<id>.html` or `<id>.html`, and each names its ancestors in its
breadcrumbs. An attachment is `attachments/<page id>/<id>`, and only its page knows its name.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from urllib.parse import unquote

from lxml import etree

from commonbrain.core.rules.ids import digest
from commonbrain.documents.extraction import webpage_styles
from commonbrain.mirrors.rules.exports import pages
from commonbrain.mirrors.rules.exports.pages import Named
from commonbrain.mirrors.rules.files import Choices, Entry, File, Unreachable, Unreadable

_IS_XML = "Confluence's XML export is not read. In the space's settings, choose Export space and then HTML."
_PAGE = re.compile(r"(?:[^/]*_)?(\d+)\.html")
_HREF = re.compile(r'href="([^"]*)"')
_ONLINE = re.compile(r"(?:/pages/|[?&]pageId=)(\d+)")
_DOWNLOAD = re.compile(r"/download/attachments/(\d+)/([^/]+)")
# Addresses that mean something only on the site, which the export does not name.
_ON_THE_SITE = re.compile(r"/(?!/)|rest/|\$")
_DATE_FORMS = {
    r"[A-Z][a-z]{2} \d\d?, \d{4}": "%b %d, %Y",
    r"\d\d?\.\d\d?\.\d{4}": "%d.%m.%Y",
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
}


@dataclass(frozen=True)
class _Page:
    file: File
    identity: str
    title: str
    # The file names of its ancestors, from the top.
    ancestors: list[str]
    date: datetime | None
    # The name of each attachment, by the name of its file.
    attachments: dict[str, str]


def entries(tree: Sequence[File], choices: Choices) -> list[Entry]:
    names = {file.name for file in tree}
    found = []
    for file in tree:
        name = posixpath.basename(file.name)
        root = file.name.removesuffix(name)
        if name == "entities.xml" and f"{root}exportDescriptor.properties" in names:
            own = (f"{root}attachments/", f"{root}exportDescriptor.properties", file.name)
            needs = tuple(each for each in names if each.startswith(own))
            found.append(Entry(file.name, file.name, needs=needs, problem=_IS_XML))
        elif name == "index.html":
            listed = _listed_in(file)
            if listed is not None:
                inside = {each.name.removeprefix(root): each for each in tree if each.name.startswith(root)}
                found += _Space(root, inside, listed, choices).entries()
    return found


def _listed_in(index: File) -> set[str] | None:
    """Gives the files that a space's index links to, or None if it is no index of Confluence's."""
    try:
        html = pages.text_of(index)
    except Unreadable as problem:
        _stop_if_passing(problem)
        return None
    if not all(mark in html for mark in ("aui-page-panel", "pageSectionTitle", "title-heading")):
        return None
    return {unquote(address) for address in _HREF.findall(html)}


def _stop_if_passing(problem: Unreadable) -> None:
    """Ends the round, since a file that is missed only this once would move other pages."""
    if problem.may_pass:
        raise Unreachable(str(problem))


def _by_id(root: etree._Element, element_id: str) -> etree._Element:
    found = root.find(f".//*[@id='{element_id}']")
    return etree.Element("div") if found is None else found


def _page(file: File, page_id: str) -> _Page:
    root = pages.parsed(file)
    crumbs = list(_by_id(root, "breadcrumbs").iter("a"))
    title = pages.words_in(_by_id(root, "title-text"))
    if crumbs:
        title = title.removeprefix(f"{pages.words_in(crumbs[0])} : ")
    attachments: dict[str, str] = {}
    for box in pages.with_class(root, "greybox"):
        attachments |= {anchor.get("href", ""): pages.words_in(anchor) for anchor in box.iter("a")}
    byline = " ".join(map(pages.words_in, pages.with_class(root, "page-metadata")))
    ancestors = [unquote(crumb.get("href", "")) for crumb in crumbs]
    # Two sites may use one number, and so may the spaces that came from them.
    space = pages.words_in(crumbs[0]) if crumbs else ""
    return _Page(file, f"confluence {space} {page_id}", title, ancestors, _date_in(byline), attachments)


def _number_in(name: str) -> tuple[int, str]:
    """Gives a sort key that orders files by the numbers that are their names."""
    number = posixpath.basename(name).partition(".")[0]
    return len(number), number


def _date_in(byline: str) -> datetime | None:
    for pattern, form in _DATE_FORMS.items():
        for written in re.findall(pattern, byline)[-1:]:
            with suppress(ValueError):
                return datetime.strptime(written, form).replace(tzinfo=UTC)
    return None


class _Space:
    """One export, whose files are named from its own folder."""

    def __init__(self, root: str, files: dict[str, File], listed: set[str], choices: Choices) -> None:
        self._root, self._files, self._choices = root, files, choices
        self._pages: dict[str, _Page] = {}
        self._names_by_id: dict[str, str] = {}
        self._problems: dict[str, str] = {}
        # The file of each attachment's current version, by its page's file and its title.
        self._attached: dict[tuple[str, str], str] = {}
        # The file of each page's or attachment's current version, by its earlier files.
        self._current: dict[str, str] = {}
        # The path and the identity of each page and attachment, by its file's name.
        self._paths: dict[str, str] = {}
        self._identities: dict[str, str] = {}
        self._read_pages(listed)
        self._place_pages()
        for name, page in self._pages.items():
            self._place_attachments(name, page)

    def _read_pages(self, listed: set[str]) -> None:
        """Reads one file for each page.

        An export that is unpacked over an older one leaves two files of a renamed page. The index lists the newer.
        """
        for name in sorted(self._files, key=lambda name: (name not in listed, name)):
            numbered = _PAGE.fullmatch(name)
            if numbered and numbered[1] in self._names_by_id:
                self._current[name] = self._names_by_id[numbered[1]]
            elif numbered:
                try:
                    self._pages[name] = _page(self._files[name], numbered[1])
                    self._names_by_id[numbered[1]] = name
                except Unreadable as problem:
                    _stop_if_passing(problem)
                    self._problems[name] = str(problem)

    def _place_pages(self) -> None:
        """Puts each page in a folder that is named after its nearest ancestor in the export."""
        children: defaultdict[tuple[int, str], dict[str, Named]] = defaultdict(dict)
        for name, page in self._pages.items():
            known = [each for each in page.ancestors if each in self._pages]
            children[len(known), known[-1] if known else ""][name] = Named(page.identity, page.title, ".md")
        for (_, parent), named in sorted(children.items()):
            self._place(self._paths.get(parent, self._root).removesuffix(".md"), named)

    def _place_attachments(self, page_name: str, page: _Page) -> None:
        named = {}
        # Each version is listed under the same title. The current one keeps the first one's id, which is the lowest.
        for name, title in sorted(page.attachments.items(), key=lambda listed: _number_in(listed[0])):
            if not name.startswith("attachments/") or name not in self._files or name in self._paths:
                continue
            current = self._attached.setdefault((page_name, title), name)
            if current != name:
                self._current[name] = current
            else:
                stem, suffix = posixpath.splitext(title)
                named[name] = Named(f"{page.identity} {name}", stem, suffix)
        self._place(self._paths[page_name].removesuffix(".md"), named)

    def _place(self, folder: str, named: dict[str, Named]) -> None:
        paths = pages.paths_in(folder, list(named.values()), self._choices)
        for name, each in named.items():
            self._paths[name], self._identities[name] = paths[each.identity], each.identity

    def entries(self) -> Iterator[Entry]:
        # A page's links change when any other page moves.
        all_paths = digest(ascii(sorted(self._paths.items())))
        for name, file in self._files.items():
            if name in self._paths:
                entry = replace(Entry.of(file, self._paths[name]), identity=self._identities[name])
                if name in self._pages:
                    date = self._pages[name].date or file.date
                    entry = replace(entry, stamp=f"{file.stamp} {all_paths}", read=partial(self._read, name), date=date)
                yield entry
            elif name in self._current:
                yield replace(Entry.of(file, file.name), skipped="The export holds a later version of it.")
            elif name in self._problems:
                yield replace(Entry.of(file, file.name), problem=self._problems[name])
            elif name == "index.html" or name.startswith(("styles/", "images/", "attachments/thumbnails/")):
                yield replace(Entry.of(file, file.name), skipped="It is part of the export's own look, not of a page.")

    def _read(self, name: str) -> bytes:
        page = self._pages[name]
        root = pages.parsed(page.file)
        webpage_styles.apply(root)
        content = _by_id(root, "content")
        for image in list(content.iter("img")):
            if image.get("src", "").startswith("images/"):
                pages.replace_with_text(image, image.get("alt", ""))
        for controls in (*pages.with_class(content, "toc-macro"), *pages.with_class(content, "attachment-summary")):
            pages.replace_with_text(controls, "")
        for tasks in pages.with_class(content, "inline-task-list"):
            for task in tasks.findall("li"):
                box = "[x] " if "checked" in task.get("class", "").split() else "[ ] "
                task.text = box + (task.text or "")
        return f"# {page.title}\n\n{pages.as_markdown(content, partial(self._relink, name))}".encode()

    def _relink(self, origin: str, address: str) -> str:
        """Gives the address that a link has here, or "" if it leads nowhere."""
        address = address.strip()
        name = unquote(re.split("[?#]", address)[0])
        name = self._current.get(name, name)
        online, download = _ONLINE.search(address), _DOWNLOAD.search(name)
        if download:
            name = self._attached.get((self._names_by_id.get(download[1], ""), download[2]), "")
        elif name not in self._paths and online:
            name = self._names_by_id.get(online[1], "")
        if name in self._paths:
            return pages.link(self._paths[origin], self._paths[name])
        if name in self._files:
            return pages.link(self._paths[origin], self._root + name)
        return "" if _ON_THE_SITE.match(address) else address
