"""Lists what a word may have been before one of its letters went wrong."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from commonbrain.core.notes.rules import terms

SHORTEST, LONGEST = 4, 24
# Among shorter words, a letter's difference usually makes another word. Only a name is corrected there.
_LONG_WORD = 8
# Two letters that have changed places seldom make another word of this length.
_SWAPPED_WORD = 6
_WORD = re.compile(r"[^\W\d_]+")


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


@lru_cache(maxsize=256)
def _alphabet(letter: str) -> str:
    """Gives the small letters of this one's script."""
    if _script(letter) == "LATIN":
        return string.ascii_lowercase
    block = ord(letter) // 128 * 128
    nearby = map(chr, range(block, block + 128))
    return "".join(each for each in nearby if each.islower() and _script(each) == _script(letter))


def variants(word: str) -> set[str]:
    """Gives the words that differ by a letter that is added, dropped, changed or swapped with the next."""
    found = set()
    for position in range(len(word) + 1):
        before, after = word[:position], word[position:]
        found |= {before + after[1:], before + after[1:2] + after[:1] + after[2:]}
        for letter in _alphabet(word[0]):
            found |= {before + letter + after, before + letter + after[1:]}
    return found - {word}


def as_written(word: str, candidates: set[str], texts: Iterable[str]) -> str | None:
    """Gives the candidate that the texts use, as they write it, if it is a safe correction of `word`."""
    written = Counter[str](each for text in texts for each in _WORD.findall(text) if terms.plain(each) in candidates)
    if not written:
        return None
    meant = min(written, key=lambda each: (-written[each], each))
    is_a_name = not any(each.islower() for each in written)
    is_a_swap = sorted(word) == sorted(terms.plain(meant))
    if is_a_name or len(word) >= (_SWAPPED_WORD if is_a_swap else _LONG_WORD):
        return meant
    return None
