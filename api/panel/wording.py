"""Values, as a person would say them."""

import re
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape

from brain.rules import paths, starters
from brain.rules.view import slug

_STARTERS = {name: starters.note(name).sections[1].title for name in starters.FILES}
_HEADINGS = {slug(each.title): each.title for name in starters.FILES for each in starters.note(name).sections}
_FACT = re.compile(r"/Facts/[0-9a-f]{8}\.md$")
_STEPS = ((86_400, "d"), (3600, "h"), (60, "min"))


def ago(stamp: str | None) -> Markup:
    if not stamp:
        return Markup("never")
    time, now = datetime.fromisoformat(stamp), datetime.now(UTC)
    seconds = (now - time).total_seconds()
    span = next((f"{round(abs(seconds) / size)} {unit}" for size, unit in _STEPS if abs(seconds) >= size), None)
    words = "just now" if span is None else f"{span} ago" if seconds > 0 else f"in {span}"
    if abs(seconds) > 30 * 86_400:
        words = f"{time.day} {time:%b %Y}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(stamp, f"{time:%Y-%m-%d %H:%M} UTC", words)


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def sentence(words: str) -> str:
    """With a capital first, and the rest as it is."""
    return words[:1].upper() + words[1:]


def ticks(message: str) -> Markup:
    """A message whose `commands` are set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def hue(name: str) -> int:
    """One of eight colours, always the same for a name."""
    return zlib.crc32(name.encode()) % 8


def stem(path: str) -> str:
    """A note's or a folder's name."""
    if title := _STARTERS.get(path.removeprefix(f"{paths.COMPANY}/")):
        return title
    # A fact's file is named by a hash.
    return "A fact" if _FACT.search(path) else re.sub(r"(?i)\.md$", "", path.rpartition("/")[2])


def place(name: str) -> str:
    """`Company/Plans/q3.md#next-steps` as the name of the note and the words of the heading."""
    file, heading = paths.split_target(name)
    if not file.lower().endswith(".md"):
        return name
    said = heading and heading != slug(stem(file))
    words = _HEADINGS.get(heading) or heading.replace("-", " ").capitalize()
    return stem(file) + (f" › {words}" if said else "")


def excerpt(markdown: str) -> str:
    """A passage on one line, without the marks of tables, lists and links."""
    text = re.sub(r"(?m)^[ |:-]+$|\*\*|(?<=\])\([^()\s]{1,400}\)", "", markdown[:2000])
    lines = (re.sub(r"^\s*(?:[-*+>] |\|)|\| *$", "", line).replace(" | ", ", ").strip() for line in text.split("\n"))
    return re.sub(r"\[+([^\[\]]{1,200})\]+", r"\1", " · ".join(filter(None, lines))).replace(". · ", ". ")


def size(number: int) -> str:
    return f"{number / 1e6:,.1f} MB" if number >= 100_000 else f"{number / 1e3:.0f} kB"


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (ago, counted, sentence, ticks, hue, stem, place, excerpt, size)
}
