"""Splits a passage into its sentences, list items and table rows."""

import re
from collections import Counter
from collections.abc import Set
from functools import lru_cache
from typing import NamedTuple

from commonbrain.core.notes.rules import terms

_END = re.compile(r"""[.!?][*_"'”’)\]]{0,4}\s+|[。！？؟।][」』”）]?\s*|\n\s*""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Jr|Sr|No|Fig|Rev|Gen|Mt|vs|cf|approx|e\.g|i\.e)|^\s*\d{1,3})\Z", re.MULTILINE
)
_OPENS_A_BLOCK = re.compile(r"[-*+>|#<`]|\d{1,3}[.)] ")
# A line this long that does not end a sentence was wrapped by its editor.
_WRAPPED_CHARS = 55


class Sentence(NamedTuple):
    # With the space that follows it, so that sentences join to give the text again.
    text: str
    counts: Counter[str]
    # How many words it has, less the common ones.
    words: int

    @property
    def terms(self) -> Set[str]:
        return self.counts.keys()


def _ends_a_sentence(text: str, mark: re.Match[str]) -> bool:
    line_start = text.rfind("\n", 0, mark.start()) + 1
    line_breaks = mark[0].count("\n")
    if text.startswith("|", line_start):
        return line_breaks > 0
    if line_breaks > 1 or (line_breaks and _OPENS_A_BLOCK.match(text, mark.end())):
        return True
    if mark[0].startswith("\n"):
        return mark.start() - line_start < _WRAPPED_CHARS
    if not mark[0].startswith("."):
        return True
    return not _ABBREVIATION.search(text, max(line_start, mark.start() - 8), mark.start())


def split(text: str) -> list[str]:
    """Gives the sentences of a text, each with the space that follows it."""
    found, start = [], 0
    for mark in _END.finditer(text):
        if _ends_a_sentence(text, mark):
            found.append(text[start : mark.end()])
            start = mark.end()
    if start < len(text):
        found.append(text[start:])
    return found


# A search looks at a sentence several times: to judge it, to weigh it against a prompt, and to cut an excerpt.
@lru_cache(maxsize=512)
def counted(sentence: str) -> Sentence:
    return Sentence(sentence, *terms.count(sentence))


def with_terms(text: str) -> list[Sentence]:
    return [counted(sentence) for sentence in split(text)]
