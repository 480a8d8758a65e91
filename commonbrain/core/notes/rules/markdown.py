"""Cuts Markdown at its top-level headings. The pieces join back into the very same text."""

import re
import threading
from dataclasses import dataclass
from typing import Literal

from commonbrain.core.notes.rules import outline
from commonbrain.core.rules import limits
from commonbrain.core.rules.ids import digest
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import one_line

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*+\1){2,}+[ \t]*")
# Both are for a text with a line end put before it. A pattern that could also begin with ^ is several times slower.
_MAY_BE_HEADING = re.compile(r"[\r\n] {0,3}(?:#|(?:=+|-+)[ \t]*(?:[\r\n]|$))")
_MAY_STAY_OPEN = re.compile(r"\n {0,3}(?:```|~~~|<)")
_FRONT_MATTER_KEY = re.compile(r"""[\w"'][^:\r\n]*:(?:\s|$)""")

# The outlines of the long texts that were checked lately, by digest, so that they are not scanned
# again under the project's lock. They hold line numbers and no text.
_outlines: dict[str, outline.Outline] = {}
_outlines_lock = threading.Lock()
_MOST_OUTLINES = 128
_LONG_CHARS = 8000


@dataclass(frozen=True, slots=True)
class Block:
    """A heading and the text up to the next one. Level 0 is the text before the first heading."""

    level: int
    title: str
    head: str
    body: str


def _front_matter_lines(lines: list[str]) -> int:
    """Counts the lines of front matter. CommonMark would take its closing `---` for an underline."""
    if not lines or lines[0].rstrip() != "---":
        return 0
    closings = (number for number in range(1, len(lines)) if lines[number].rstrip() in ("---", "..."))
    end = next(closings, 0)
    first = next((line for line in lines[1:end] if line.strip() and not line.startswith("#")), "")
    if not _FRONT_MATTER_KEY.match(first):
        return 0
    return end + 1


def without_front_matter(text: str) -> str:
    if not text.startswith("---"):
        return text
    lines = _LINE.findall(text)
    return "".join(lines[_front_matter_lines(lines) :])


def _checked_outline(body: str) -> outline.Outline | None:
    if len(body) < _LONG_CHARS:
        return None
    return _outlines.get(digest(body))


def _remember(body: str, found: outline.Outline) -> None:
    if len(body) < _LONG_CHARS:
        return
    key = digest(body)
    with _outlines_lock:
        _outlines[key] = found
        if len(_outlines) > _MOST_OUTLINES:
            del _outlines[next(iter(_outlines))]


def _title(head: list[str]) -> str:
    """Gives the words of a heading from its lines."""
    if len(head) > 1:
        return one_line("".join(head[:-1]))
    words = head[0].strip(" \t\r\n").lstrip("#")
    without_closing = words.rstrip("#")
    if without_closing.endswith((" ", "\t")):
        return one_line(without_closing)
    return one_line(words)


def split(text: str, *, front_matter: bool = True) -> list[Block]:
    """Cuts a text at its headings, in linear time. The first block is what comes before them.

    It applies no limit, so that whatever is stored always opens. `check` applies the limits.
    """
    if not _MAY_BE_HEADING.search(f"\n{text}"):
        return [Block(0, "", "", text)]
    body = without_front_matter(text) if front_matter else text
    front, lines = text[: len(text) - len(body)], _LINE.findall(body)
    headings = (_checked_outline(body) or outline.scan(body)).headings
    starts = [heading.start for heading in headings] + [len(lines)]
    blocks = [Block(0, "", "", front + "".join(lines[: starts[0]]))]
    for heading, end in zip(headings, starts[1:], strict=True):
        head = lines[heading.start : heading.end]
        beneath = "".join(lines[heading.end : end])
        blocks.append(Block(heading.level, _title(head), "".join(head), beneath))
    return blocks


def check(text: str) -> None:
    """Refuses new text that has too many headings or nests too deeply. It stops at that line."""
    body = without_front_matter(text)
    found = outline.scan(body, most_depth=limits.NESTING, most_headings=limits.SECTIONS_PER_NOTE)
    limits.check_headings(len(found.headings))
    if found.depth > limits.NESTING:
        line = text.count("\n", 0, len(text) - len(body)) + found.deepest_line + 1
        raise Refusal(
            "TOO_LARGE",
            f"Line {line} nests quotes and lists more than {limits.NESTING} deep. "
            "Flatten it, or put it in a code fence.",
            limit=limits.NESTING,
        )
    _remember(body, found)


def check_heading_count(text: str) -> None:
    """Refuses text with too many headings before a section is made of each."""
    body = without_front_matter(text)
    if _MAY_BE_HEADING.search(f"\n{body}") and not _checked_outline(body):
        found = outline.scan(body, most_headings=limits.SECTIONS_PER_NOTE)
        limits.check_headings(len(found.headings))


def stays_apart(body: str, next_head: str, *, front_matter: bool) -> bool:
    """Tells whether `body` holds no heading, and `next_head` is still a heading after it."""
    lines = f"\n{body}"
    if next_head.startswith("#") and not _MAY_STAY_OPEN.search(lines) and not _MAY_BE_HEADING.search(lines):
        return True
    blocks = split(body + next_head, front_matter=front_matter)
    return len(blocks) == 2 and blocks[1].head == next_head


def trim(body: str) -> str:
    """Drops blank lines at either end. The first line keeps its indent, which can make it code."""
    first = len(body) - len(body.lstrip())
    return body[body.rfind("\n", 0, first) + 1 :].rstrip()


def heading(level: int, title: str) -> str:
    """Writes a heading's line."""
    line = f"{'#' * level} {title}"
    if re.search("(^| )#+$", title):
        # Markdown would drop the title's last # as a closing mark, unless another follows.
        line += " #"
    return line + "\n"


def nested(text: str, under: int) -> str:
    """Moves a text's headings down, so that all lie beneath a heading of level `under`.

    One that would go deeper than Markdown's six levels becomes a bold line.
    """
    preamble, *blocks = split(text)
    shift = under + 1 - min((block.level for block in blocks), default=under + 1)
    if shift <= 0:
        return text
    parts = [preamble.body]
    for block in blocks:
        if block.level + shift <= 6:
            parts.append(heading(block.level + shift, block.title))
        else:
            parts.append(f"**{block.title}**\n")
        parts.append(block.body)
    return "".join(parts)


def _line_kind(line: str) -> Literal["item", "row", "text", "other"]:
    if re.match(r"\s*([-*+]|\d+[.)])\s", line):
        return "item"
    if line.lstrip().startswith("|"):
        return "row"
    if line[:1].isalnum():
        return "text"
    return "other"


def appended(body: str, more: str) -> str:
    """Adds text to a body, after a blank line unless it continues a list, a table or plain lines.

    A rule that closes the body stays at its end.
    """
    if not body:
        return more
    above, _, last_line = body.rpartition("\n")
    if above.strip() and _RULE.fullmatch(last_line) and without_front_matter(f"{body}\n").strip():
        return f"{_joined(above.rstrip(), more)}\n\n{last_line}"
    return _joined(body, more)


def _joined(body: str, more: str) -> str:
    last_line = body[body.rfind("\n") + 1 :]
    kind = _line_kind(more)
    can_continue = kind in ("item", "row") or (kind == "text" and "\n" not in more)
    if can_continue and kind == _line_kind(last_line):
        return f"{body}\n{more}"
    return f"{body}\n\n{more}"


def table(header: list[str], rows: list[list[str]]) -> str:
    """Writes a table, with each cell on one line and its `|` escaped."""

    def line(cells: list[str]) -> str:
        return "| " + " | ".join(one_line(cell).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def table_rows(text: str) -> list[list[str]]:
    """Reads the header and rows of the table in `text`, however its columns are padded."""
    lines = [line.strip() for line in text.split("\n") if "|" in line and line.strip(" \t|:-")]
    cells = [re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line)) for line in lines]
    return [[cell.strip().strip("`").replace("\\|", "|") for cell in row] for row in cells]


def bullets(text: str) -> list[str]:
    """Gives the items of the top-level lists in a text, each on one line."""
    items = re.split(r"(?m)^(?:[-*+]|\d+[.)])[ \t]+", text)[1:]
    return [one_line(item) for item in items if item.strip()]
