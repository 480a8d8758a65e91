"""Pointing things out in text: the words that a diff changes, and those that a search found."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from markupsafe import Markup, escape

from brain.rules.invisible import INVISIBLE, code_points

_WORDS = re.compile(r"(?:\w+|\s+|.)[\u200c\u200d\ufe00-\ufe0f]*")
_MOST_WORDS = 600
_MOST_PAIRS = 60
_KINDS = {"+": "added", "-": "removed", " ": "same"}


def _shown(text: str) -> Markup:
    return Markup(INVISIBLE.sub(lambda c: f'<span class="invisible">{code_points(c)}</span>', str(escape(text))))


def _pair(old: str, new: str) -> tuple[Markup, Markup]:
    before, after = _WORDS.findall(old), _WORDS.findall(new)
    matcher = SequenceMatcher(None, before, after) if len(before) + len(after) <= _MOST_WORDS else None
    if matcher is None or matcher.ratio() < 0.5:
        return _shown(old), _shown(new)
    was, now = Markup(), Markup()
    for tag, a, b, c, d in matcher.get_opcodes():
        gone, come = _shown("".join(before[a:b])), _shown("".join(after[c:d]))
        was += gone if tag == "equal" or not gone else Markup("<del>{}</del>").format(gone)
        now += come if tag == "equal" or not come else Markup("<ins>{}</ins>").format(come)
    return was, now


def diff_lines(diff: str) -> Iterator[tuple[str, Markup]]:
    """Each line's kind, and its text."""
    pairs = 0
    runs = [(kind, list(run)) for kind, run in groupby(diff.split("\n"), lambda line: _KINDS.get(line[:1], "gap"))]
    marked: dict[int, Markup] = {}
    for n, (kind, lines) in enumerate(runs):
        following = runs[n + 1][1] if kind == "removed" and n + 1 < len(runs) and runs[n + 1][0] == "added" else []
        ready, marked = marked, {}
        for at, line in enumerate(lines):
            if at < len(following) and (pairs := pairs + 1) <= _MOST_PAIRS:
                ready[at], marked[at] = _pair(line[1:], following[at][1:])
            yield kind, ready.get(at) or _shown(line.removeprefix("@@ ") if kind == "gap" else line[1:])


def found(text: str, query: str) -> Markup:
    stems = [re.escape(word[: max(4, len(word) - 2)]) for word in re.findall(r"\w{3,}", query)[:20]]
    parts = re.split(rf"(?i)\b((?:{'|'.join(stems)})\w*)", text) if stems else [text]
    return Markup().join(Markup("<mark>{}</mark>").format(part) if n % 2 else part for n, part in enumerate(parts))
