"""Corrects a query's names that have one letter wrong, by the text that the reader may read."""

from commonbrain.core.access.views.reader import Reader
from commonbrain.core.notes.rules import terms
from commonbrain.search.rules import misspellings
from commonbrain.search.rules.asking import Need
from commonbrain.search.store import hits as hit_store
from commonbrain.search.store import postings, term_cache
from commonbrain.search.views.scope import Scope

MOST_WORDS = 3
_PASSAGES_READ = 4
_MOST_TERMS = 5


def may_be_misspelt(need: Need) -> bool:
    return need.word.isalpha() and misspellings.SHORTEST <= len(need.word) <= misspellings.LONGEST


def correction(reader: Reader, among: Scope, word: str) -> str | None:
    """Gives the word that was probably meant, as the passages in scope write it."""
    word = terms.plain(word)
    candidates = misspellings.variants(word)
    stems = sorted({terms.stem(candidate) for candidate in candidates})
    holders = {}
    for term, packed in postings.of_terms(reader.conn, reader.project, stems).items():
        at, _times = among.occurrences(term_cache.unpacked(packed))
        if len(at):
            holders[term] = among.numbers[at]
    for term in sorted(holders, key=lambda term: (-len(holders[term]), term))[:_MOST_TERMS]:
        numbers = holders[term][:_PASSAGES_READ].tolist()
        passages = hit_store.passages(reader.conn, reader.project, numbers).values()
        # A note's name is stored in lower case, and counts as a name.
        texts = [f"{each.name.title()}\n{each.heading}\n{each.text}" for each in passages]
        spelt_so = {candidate for candidate in candidates if terms.stem(candidate) == term}
        meant = misspellings.as_written(word, spelt_so, texts)
        if meant:
            return meant
    return None
