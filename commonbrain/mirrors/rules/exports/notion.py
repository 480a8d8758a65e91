"""Reads a Notion export, in Markdown and CSV or in HTML.

A page or a database is a file named `Title <id>`. What it holds is in a folder beside it, which older
exports name the same way, and newer ones by the title alone or with the two ends of the id.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from urllib.parse import unquote

from lxml import etree

from commonbrain.core.rules.ids import digest
from commonbrain.mirrors.rules.exports import pages
from commonbrain.mirrors.rules.exports.pages import Named, Relink
from commonbrain.mirrors.rules.files import Choices, Entry, File

_PAGE = re.compile(r"(?P<title>.*) (?P<id>[0-9a-f]{32})(?P<all>_all)?\.(?P<type>md|html|csv)")
_FOLDER = re.compile(r"(?P<title>.*) (?P<id>[0-9a-f]{32})")
_BLOCK = re.compile(r"#[0-9a-f-]{32,36}$")
_ONLINE = re.compile(r"https://(?:[\w-]+\.)?notion\.(?:so|site|com)/[^?#]*([0-9a-f]{32})(?:[?#].*)?")
# Notion leaves the brackets in a title as they are, paired or not. Code comes first, so that it is passed over.
_CODE_OR_LINK = re.compile(
    r"(?s:```.{0,20000}?```)|`[^`\n]{1,2000}`"
    r"|(?<=\]\()(?P<target>[^\s\]]{1,1200}?[0-9a-f]{32}(?:_all)?\.(?:md|csv)|(?:[^\s()]|\([^\s()]{0,80}\)){1,1200}+)(?=\))"
    r"|(?<=[^\]]\()(?P<related>[^\s\]]{1,1200}?%20[0-9a-f]{32}\.md)(?=\))"
)
_RELATED = re.compile(r" \([^\s]{1,1200}?%20[0-9a-f]{32}\.(?:md|html)\)")


def entries(tree: Sequence[File], choices: Choices) -> list[Entry]:
    if not any(_page(file.name) for file in tree):
        return []
    return list(_Export(tree, choices).entries())


def _page(name: str) -> re.Match[str] | None:
    return _PAGE.fullmatch(posixpath.basename(name))


def _identity(page: re.Match[str]) -> str:
    kind = "database" if page["type"] == "csv" else "page"
    return f"notion {kind} {page['id']}"


def _outdated(tree: Sequence[File]) -> set[str]:
    """Names the pages' files of which a later day's export, unpacked over them, has brought another."""
    days: defaultdict[str, dict[str, date]] = defaultdict(dict)
    for file in tree:
        page = _page(file.name)
        if page and file.date:
            days[_identity(page)][file.name] = file.date.date()
    outdated: set[str] = set()
    for by_name in days.values():
        latest = max(by_name.values())
        outdated.update(name for name, day in by_name.items() if day < latest)
    return outdated


class _Export:
    def __init__(self, tree: Sequence[File], choices: Choices) -> None:
        self._choices = choices
        # The file of each page, database and attachment, and its path here, by its identity.
        self._files: dict[str, File] = {}
        self._paths: dict[str, str] = {}
        outdated = _outdated(tree)
        self._repeats = [file for file in tree if file.name in outdated]
        # The path here of each folder of the export, and the id of the page that it belongs to, if any.
        self._folders = {"": ("", "")}
        by_folder: defaultdict[str, list[File]] = defaultdict(list)
        for file in tree:
            if file.name not in outdated:
                by_folder[posixpath.dirname(file.name)].append(file)
        for folder in sorted(by_folder):
            self._place(folder, by_folder[folder])
        self._by_name = {file.name: self._paths[identity] for identity, file in self._files.items()}

    def _folder(self, folder: str) -> tuple[str, str]:
        """Gives a folder's path and its page's id. That page may be missing from the export."""
        parts = folder.split("/")
        for depth, name in enumerate(parts):
            here = "/".join(parts[: depth + 1])
            if here not in self._folders:
                path, page_id = self._folders["/".join(parts[:depth])]
                with_id = _FOLDER.fullmatch(name)
                if with_id:
                    name, page_id = with_id["title"].strip() or "Untitled", with_id["id"]
                elif page_id:
                    page_id = f"{page_id}/{name}"
                self._folders[here] = posixpath.join(path, name), page_id
        return self._folders[folder]

    def _place(self, folder: str, files: list[File]) -> None:
        """Gives a path to each of Notion's files in a folder, and to the folders of its pages."""
        path, page_id = self._folder(folder)
        named = []
        # Of a database's two files, `_all` has the rows that its view hides too.
        for file in sorted(files, key=lambda file: (not file.name.endswith("_all.csv"), file.name)):
            page = _page(file.name)
            if page:
                each = Named(_identity(page), page["title"], ".csv" if page["type"] == "csv" else ".md")
            elif page_id:
                name = posixpath.basename(file.name)
                each = Named(f"notion file {page_id}/{name}", *posixpath.splitext(name))
            else:
                continue
            if each.identity in self._files:
                self._repeats.append(file)
            else:
                self._files[each.identity] = file
                named.append(each)
        self._paths |= pages.paths_in(path, named, self._choices)
        for each in named:
            page = _page(self._files[each.identity].name)
            if page:
                title, own_id = page["title"], page["id"]
                own = posixpath.splitext(self._paths[each.identity])[0], own_id
                for name in f"{title} {own_id}", f"{title} {own_id[:4]}-{own_id[-4:]}":
                    self._folders[posixpath.join(folder, name)] = own
        self._place_bare_folders(folder, named)

    def _place_bare_folders(self, folder: str, named: list[Named]) -> None:
        """Gives a folder that is named by a title alone to the page of that title, if there is just one."""
        by_title = defaultdict(list)
        for each in named:
            if _page(self._files[each.identity].name):
                by_title[each.title].append(each.identity)
        for title, identities in by_title.items():
            if len(identities) == 1 and title:
                own = posixpath.splitext(self._paths[identities[0]])[0], identities[0].rpartition(" ")[2]
                self._folders[posixpath.join(folder, title)] = own

    def entries(self) -> Iterator[Entry]:
        # A page's links change when any other page moves.
        all_paths = digest(ascii(sorted(self._paths.items())))
        for identity, file in self._files.items():
            entry = replace(Entry.of(file, self._paths[identity]), identity=identity)
            page = _page(file.name)
            if page:
                read = partial(self._read, file, page["type"])
                address = f"https://www.notion.so/{page['id']}"
                entry = replace(entry, stamp=f"{file.stamp} {all_paths}", read=read, address=address)
            yield entry
        for file in self._repeats:
            yield replace(
                Entry.of(file, file.name),
                skipped="Another file of the export holds the same, more, or a later version.",
            )

    def _read(self, file: File, file_type: str) -> bytes:
        relink = partial(self._relink, file.name)
        if file_type == "html":
            return _of_html(pages.parsed(file), relink).encode()
        if file_type == "csv":
            # A cell names a related row by its title, and then by its file.
            return _RELATED.sub("", pages.text_of(file)).encode()
        return _CODE_OR_LINK.sub(partial(_with_link_kept, relink), pages.text_of(file)).encode()

    def _relink(self, origin: str, address: str) -> str:
        name = posixpath.normpath(posixpath.join(posixpath.dirname(origin), unquote(address)))
        path = self._by_name.get(name)
        page, online = _page(_BLOCK.sub("", name)), _ONLINE.fullmatch(address)
        if online:
            path = self._paths.get(f"notion page {online[1]}") or self._paths.get(f"notion database {online[1]}")
        elif page and "://" not in address:
            path = self._paths.get(_identity(page))
            if path is None:
                return f"https://www.notion.so/{page['id']}"
        if path is None:
            return address
        return pages.link(self._by_name[origin], path)


def _with_link_kept(relink: Relink, found: re.Match[str]) -> str:
    address = found["target"] or found["related"]
    if address:
        return relink(address)
    return found[0]


def _of_html(root: etree._Element, relink: Relink) -> str:
    for name, text in ("checkbox-on", "[x] "), ("checkbox-off", "[ ] "), ("page-header-icon", ""):
        for element in pages.with_class(root, name):
            pages.replace_with_text(element, text)
    for icon in pages.with_class(root, "icon"):
        pages.replace_with_text(icon, pages.words_in(icon))
    for formula in pages.with_class(root, "katex"):
        pages.replace_with_text(formula, f"${formula.findtext('.//annotation') or pages.words_in(formula)}$")
    for value in pages.with_class(root, "selected-value"):
        if value.getnext() is not None:
            value.tail = ", "
    # Newer exports wrap every block, even a table's rows, in an element that shows nothing.
    for wrapper in root.iter("div"):
        if wrapper.get("style", "").startswith("display:contents"):
            wrapper.tag = "wrapper"
    etree.strip_tags(root, "wrapper")
    etree.strip_elements(root, "head", with_tail=False)
    return pages.as_markdown(root, relink)
