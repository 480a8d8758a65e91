"""Markdown as HTML. Whoever wrote it may be hostile: their HTML stays text, and nothing in it loads anything."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from brain.rules import limits, markdown
from brain.rules.view import slug

Follow = Callable[[str], str]
"""From a link to another note, as it is written, to the address that opens that note."""

_MOST_CHARS = limits.PATCH_BYTES
_WIKILINK = re.compile(r"!?\[\[([^\[\]\n|]{1,400})(?:\|([^\[\]\n]{1,400}))?\]\]")
_ELSEWHERE = re.compile(r"(?i)[a-z][a-z0-9+.-]*:|//")
_TASK = re.compile(r"<li>(\n<p>|)\[([ xX])\] ")
_TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"

# The parser emits no HTML of the author's. The cleaner is for the day that it is wrong.
_cleaner = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={"a": {"href", "title"}, "ol": {"start"}, "td": {"align"}, "th": {"align"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
)


def _wikilink(state: StateInline, silent: bool) -> bool:
    if not (found := _WIKILINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("link_open", "a", 1).meta["note"] = found[1].strip()
        state.push("text", "", 0).content = found[2] or found[1].replace("#", " › ").strip(" ›")
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


_parser = MarkdownIt("js-default")
_parser.inline.ruler.before("link", "wikilink", _wikilink)


def anchor(heading: str) -> str:
    """Prefixed, so that no heading can take the id of a part of the page."""
    return "h-" + slug(re.sub(r" \[\d+\]$", "", heading).rpartition(" > ")[2])


def _address(written: str, follow: Follow) -> str:
    if _ELSEWHERE.match(written):
        return written
    note, _, heading = unquote(written).partition("#")
    return (note and follow(note)) + (heading and f"#{anchor(heading)}")


def _tamed(tokens: Iterable[Token], follow: Follow) -> list[Token]:
    """An image becomes a link to it: fetching one would tell its host who reads, and whatever is in its URL."""
    kept, in_link = [], False
    for token in tokens:
        if token.type == "image":
            label = Token("text", "", 0, content=f"[image: {token.content or 'no description'}]")
            link = Token("link_open", "a", 1, attrs={"href": _address(str(token.attrs["src"]), follow)})
            kept += [label] if in_link else [link, label, Token("link_close", "a", -1)]
            continue
        if token.type == "link_open":
            token.attrs["href"] = _address(token.meta.get("note") or str(token.attrs["href"]), follow)
        elif style := token.attrs.pop("style", None):
            token.attrs["align"] = str(style).removeprefix("text-align:")
        in_link = token.type == "link_open" or (in_link and token.type != "link_close")
        token.children = token.children and _tamed(token.children, follow)
        kept.append(token)
    return kept


def _too_much(text: str) -> bool:
    """A table's short rows are filled up, so two kilobytes can stand for 65,000 cells."""
    blocks = (block.split("\n") for block in text.split("\n\n"))
    cells = (len(lines) * max(line.count("|") for line in lines) for lines in blocks)
    return len(text) > _MOST_CHARS or sum(cells) > 2 * len(text)


def _swollen(tokens: list[Token], text: str) -> bool:
    """Each use of a link's definition repeats it, however long it is."""
    repeated = (value for token in tokens for child in token.children or () for value in child.attrs.values())
    return sum(len(str(value)) for value in repeated) > 8000 + 20 * len(text)


def definitions(texts: Iterable[str]) -> dict[str, Any]:
    """A link may be defined under another heading than the one that uses it."""
    env: dict[str, Any] = {}
    for text in texts:
        if "]:" in text and not _too_much(text):
            _parser.block.parse(text, _parser, env, [])
    return env


def render(text: str, follow: Follow, env: dict[str, Any] | None = None, *, top: bool = False) -> Markup:
    """Only the `top` of a note can hold front matter."""
    body = markdown.without_front_matter(text) if top else text
    if _too_much(text) or _swollen(tokens := _parser.parse(body, env or {}), text):
        return Markup('<pre class="plain">{}</pre>').format(text)
    front = text[: len(text) - len(body)].strip().strip("-").strip()
    html = _parser.renderer.render(_tamed(tokens, follow), _parser.options, {})
    html = _TASK.sub(lambda at: f'<li class="task">{at[1]}{"☐" if at[2] == " " else "☑"} ', _cleaner.clean(html))
    return (Markup('<pre class="front">{}</pre>').format(front) if front else Markup()) + Markup(html)


def title(text: str) -> Markup:
    """A heading's words, with its emphasis and code but no link."""
    return Markup(nh3.clean(_parser.renderInline(text), tags={"code", "em", "s", "strong"}, attributes={}))
