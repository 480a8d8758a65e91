"""Finds, through the search index, the sections that may hold a value or speak of the same thing."""

from collections import Counter
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from commonbrain.core.db.database import Conn, rows
from commonbrain.core.notes.rules import terms
from commonbrain.review.rules import values
from commonbrain.review.rules.edits import ValueChange
from commonbrain.review.rules.values import Token
from commonbrain.review.store.places import Candidate
from commonbrain.search.store import postings

_MOST_PASSAGES = 3000
_MOST_SUBJECT_TERMS = 40

Numbers = NDArray[np.int32]


def _numbers(packed: bytes) -> Numbers:
    """Gives the passage of each entry. One that was appended to may have several entries."""
    return np.frombuffer(packed, postings.ENTRIES)["number"].astype(np.int32)


def _sections(conn: Conn, project: str, numbers: list[int]) -> list[Candidate]:
    """Gives the sections of these passages, each once. Every note's best comes before any note's second."""
    if not numbers:
        return []
    query = """
        SELECT p.note_id, p.section_id, s.chain, n.sensitivity, p.start, p.seq
        FROM unnest(%s::int[]) WITH ORDINALITY AS k(number, position)
        JOIN passages p ON p.project_id = %s AND p.number = k.number AND NOT p.activity
        JOIN notes n ON n.project_id = p.project_id AND n.id = p.note_id AND NOT n.trashed AND n.kind <> 'evidence'
        JOIN sections s ON s.project_id = p.project_id AND s.id = p.section_id AND NOT s.deleted
        ORDER BY position"""
    turns: Counter[str] = Counter()
    found: dict[str, tuple[int, Candidate]] = {}
    for row in rows(conn, Candidate, query, [numbers, project]):
        if row.section_id not in found:
            turns[row.note_id] += 1
            found[row.section_id] = turns[row.note_id], row
    return [row for _, row in sorted(found.values(), key=lambda entry: entry[0])]


def _simplest(spellings: set[frozenset[str]]) -> list[frozenset[str]]:
    """Leaves out the sets of terms that hold another, since they find nothing more."""
    return [each for each in spellings if not any(other < each for other in spellings)]


def _with_any(packed: dict[str, bytes], spellings: list[frozenset[str]]) -> Numbers:
    """Gives, in order, the passages that hold all the terms of some spelling."""
    held = (spelling for spelling in spellings if spelling <= packed.keys())
    found = [reduce(np.intersect1d, (_numbers(packed[term]) for term in spelling)) for spelling in held]
    return np.unique(np.concatenate([np.empty(0, np.int32), *found]))


def _entries_of(wanted: Numbers, packed: bytes) -> Numbers:
    """Counts the entries of each of these passages, which are in order."""
    numbers = _numbers(packed)
    at = wanted.searchsorted(numbers).clip(max=len(wanted) - 1)
    return np.bincount(at[wanted[at] == numbers], minlength=len(wanted)).astype(np.int32)


def for_change(conn: Conn, project: str, change: ValueChange) -> list[Candidate]:
    """Gives the sections that have the words of the old value, those with most of its subject first."""
    spellings = _simplest(values.index_terms(change.old))
    words = dict.fromkeys(
        word for subject in change.subjects for word in (*subject.near, *subject.heading, subject.counted) if word
    )
    about = {term for word in list(words)[:_MOST_SUBJECT_TERMS] for term in (word, *terms.terms_in(word))}
    packed = postings.of_terms(conn, project, list(about.union(*spellings)))
    having = _with_any(packed, spellings)
    if not len(having):
        return []
    shared = _entries_of(having, b"".join(packed.get(term, b"") for term in about))
    best = np.argsort(-shared, kind="stable")[:_MOST_PASSAGES]
    if not change.is_universal:
        best = best[shared[best] > 0]
    return _sections(conn, project, having[best].tolist())


def for_value(conn: Conn, project: str, value: Token) -> list[Candidate]:
    """Gives the sections that have the words of a value."""
    spellings = _simplest(values.index_terms(value))
    having = _with_any(postings.of_terms(conn, project, list(set().union(*spellings))), spellings)
    return _sections(conn, project, having[:_MOST_PASSAGES].tolist())


def close_to(conn: Conn, project: str, wanted: set[str], least_share: float) -> list[Candidate]:
    """Gives the sections that have at least this share of some terms, those with most first."""
    holders = [np.unique(_numbers(packed)) for packed in postings.of_terms(conn, project, list(wanted)).values()]
    if not holders:
        return []
    numbers, shared = np.unique(np.concatenate(holders), return_counts=True)
    best = np.argsort(-shared, kind="stable")[:200]
    return _sections(conn, project, numbers[best[shared[best] >= least_share * len(wanted)]].tolist())
