"""Markdown cut at its top-level headings. The pieces join back into the very same text."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.parser_block import ParserBlock
from markdown_it.rules_block import StateBlock

from brain.rules import limits
from brain.rules.refusal import Refusal
from brain.rules.text import one_line


class _Bounded(ParserBlock):
    """A block quote looks ahead to the next blank line, so many of them with none between take quadratic time."""

    def tokenize(self, state: StateBlock, start: int, end: int) -> None:
        quoted = state.parentType == "blockquote"
        super().tokenize(state, start, end)
        state.env["spare_lines"] -= end - state.line if quoted else 0
        if state.env["spare_lines"] < 0:
            raise Refusal("TOO_LARGE", "Too many block quotes follow each other. Put a blank line after each.")


_parser = MarkdownIt()
_parser.block = _Bounded()
_parser.configure("commonmark", {"maxNesting": 100}).disable(["inline", "text_join"])

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MAY_BE_HEADING = re.compile(r"(?:^|[\r\n]) {0,3}(?:#|(?:=+|-+)[ \t]*(?:[\r\n]|$))")
_LIKE_A_HEADING = re.compile(r"^ {0,3}#{1,6}(?:[ \t]|$)|(?<=[^\n])\n {0,3}(?:=++|-++)[ \t]*+$", re.MULTILINE)
_MAY_STAY_OPEN = re.compile(r"(?:^|\n) {0,3}(?:```|~~~|<)")
_FRONT_MATTER_KEY = re.compile(r"""[\w"'][^:\r\n]*:(?:\s|$)""")


@dataclass(frozen=True, slots=True)
class Block:
    """A heading and the text up to the next one. Level 0 is what comes before the first heading."""

    level: int
    title: str
    head: str
    body: str


def _front_matter_lines(lines: list[str]) -> int:
    """CommonMark would read the closing `---` of front matter as a heading's underline."""
    if not lines or lines[0].rstrip() != "---":
        return 0
    end = next((n for n, line in enumerate(lines) if n and line.rstrip() in ("---", "...")), 0)
    first = next((line for line in lines[1:end] if line.strip() and not line.startswith("#")), "")
    return end + 1 if _FRONT_MATTER_KEY.match(first) else 0


def without_front_matter(text: str) -> str:
    lines = _LINE.findall(text)
    return "".join(lines[_front_matter_lines(lines) :])


def split(text: str, *, front_matter: bool = True) -> list[Block]:
    if not _MAY_BE_HEADING.search(text):
        return [Block(0, "", "", text)]
    lines = _LINE.findall(text)
    skipped = _front_matter_lines(lines) if front_matter else 0
    tokens = _parser.parse("".join(lines[skipped:]), {"spare_lines": 10_000 + 4 * len(lines)})
    heads = [(0, "", 0, 0)]
    for n, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            title = one_line(tokens[n + 1].content)
            heads.append((int(token.tag[1]), title, skipped + token.map[0], skipped + token.map[1]))
    ends = [start for _, _, start, _ in heads[1:]] + [len(lines)]
    return [
        Block(level, title, "".join(lines[start:below]), "".join(lines[below:end]))
        for (level, title, start, below), end in zip(heads, ends, strict=True)
    ]


def refuse_a_flood_of_headings(text: str) -> None:
    """Before parsing, which would take seconds. The margin is for comments in code, which only look like headings."""
    if len(_LIKE_A_HEADING.findall(text)) > 10 * limits.SECTIONS_PER_NOTE:
        raise Refusal("TOO_LARGE", f"A note has at most {limits.SECTIONS_PER_NOTE} headings. Split it.")


def stays_apart(body: str, next_head: str, *, front_matter: bool) -> bool:
    """Whether `body` holds no heading of its own, and `next_head` is still a heading after it."""
    if next_head.startswith("#") and not _MAY_STAY_OPEN.search(body) and not _MAY_BE_HEADING.search(body):
        return True
    blocks = split(body + next_head, front_matter=front_matter)
    return len(blocks) == 2 and blocks[1].head == next_head


def trim(body: str) -> str:
    """Without blank lines at either end. The first line keeps its indent, which can make it code."""
    first = len(body) - len(body.lstrip())
    return body[body.rfind("\n", 0, first) + 1 :].rstrip()


def heading(level: int, title: str) -> str:
    # A title that ends in # would lose it as a closing sequence, unless another follows.
    return f"{'#' * level} {title}{' #' if re.search('(^| )#+$', title) else ''}\n"


def nested(text: str, under: int) -> str:
    """`text` with its headings moved down so that all lie beneath a heading of level `under`."""
    preamble, *blocks = split(text)
    shift = under + 1 - min((block.level for block in blocks), default=under + 1)
    if shift <= 0:
        return text
    return preamble.body + "".join(
        (heading(block.level + shift, block.title) if block.level + shift <= 6 else f"**{block.title}**\n") + block.body
        for block in blocks
    )


def _line_kind(line: str) -> str:
    if re.match(r"\s*([-*+]|\d+[.)])\s", line):
        return "item"
    if line.lstrip().startswith("|"):
        return "row"
    return "text" if line[:1].isalnum() else "other"


def appended(body: str, more: str) -> str:
    """Items, table rows and single lines follow their like directly; anything else starts a new block."""
    if not body:
        return more
    last, first = _line_kind(body[body.rfind("\n") + 1 :]), _line_kind(more)
    tight = last == first != "other" and (first != "text" or "\n" not in more)
    return body + ("\n" if tight else "\n\n") + more


def table(header: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(one_line(cell).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def table_rows(text: str) -> list[list[str]]:
    """The header and rows of the table in `text`, however its columns are padded."""
    lines = [line.strip() for line in text.split("\n") if "|" in line and line.strip(" \t|:-")]
    cells = [re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line)) for line in lines]
    return [[cell.strip().strip("`").replace("\\|", "|") for cell in row] for row in cells]


def bullets(text: str) -> list[str]:
    items = re.split(r"(?m)^(?:[-*+]|\d+[.)])[ \t]+", text)[1:]
    return [one_line(item) for item in items if item.strip()]
