"""Works out how close the passages in scope are to a query.

Among many, it is estimated from the signs of their embeddings, and the ranking asks for the exact cosines of the
best. Which those are depends only on the passages in scope. An index over all of a project's would let hidden
passages decide which readable ones are found.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from commonbrain.core.access.views.reader import Reader
from commonbrain.core.db.cache import Cache
from commonbrain.core.rules.embedding import Embedded
from commonbrain.core.rules.limits import MIB
from commonbrain.search.rules import signs
from commonbrain.search.rules.ranking import Array, Meaning
from commonbrain.search.store import signs as sign_store
from commonbrain.search.store import vectors
from commonbrain.search.store.catalog import Catalog
from commonbrain.search.views.scope import Scope

MOST_COMPARED_EXACTLY = 5000
_SAMPLE = 300
# The signs of so many passages are scanned on another core, while the search scores its words.
_SCANNED_MEANWHILE = 150_000
_scanning = ThreadPoolExecutor(2, thread_name_prefix="signs")
_DISTANCE = np.dtype([("number", ">i4"), ("distance", ">f8")])


class _Sample(NamedTuple):
    # Which passages in scope have an embedding, and how many.
    known: Array
    embedded: int
    # The positions of some of those, and their embeddings.
    at: Array
    vectors: Array


_samples: Cache[_Sample] = Cache(8 * MIB)


def _exact(reader: Reader, catalog: Catalog, among: Scope, query: Embedded, at: Array) -> Array:
    """Gives the cosines of the passages at these positions, with NaN for one that has no embedding."""
    # Naming the passages pays only if they are few of the project's total.
    only = np.sort(among.numbers[at]).tolist() if len(at) * 5 < catalog.size else None
    rows = np.frombuffer(vectors.distances(reader.conn, reader.project, query.vector, only), _DISTANCE)
    _, wanted, found = np.intersect1d(among.numbers[at], rows["number"], assume_unique=True, return_indices=True)
    cosines = np.full(len(at), np.nan)
    cosines[wanted] = -rows["distance"][found]
    return cosines


def _disagreements(held: sign_store.Signs, numbers: Array, query: Embedded) -> Array:
    # Picking passages out costs several times as much as scanning them.
    if len(numbers) * 5 < len(held.known):
        return signs.disagreements(held.words.take(numbers, axis=1, mode="clip"), query.vector)
    return np.asarray(signs.disagreements(held.words, query.vector).take(numbers, mode="clip"))


def _sample(reader: Reader, among: Scope, held: sign_store.Signs) -> _Sample:
    """Reads some embeddings from all over a scope, and keeps them until it or the embeddings change."""
    version = tuple(held.last)
    kept = _samples.get(among.id, version)
    if kept:
        return kept
    # Numbers outside the array are clipped to its ends, which no passage has.
    known = held.known.take(among.numbers, mode="clip")
    embedded = np.flatnonzero(known)
    wanted = among.numbers[embedded[:: len(embedded) // _SAMPLE + 1]]
    # The signs may be a moment ahead of this search's snapshot, so some may be missing.
    found = vectors.packed(reader.conn, reader.project, wanted.tolist())
    numbers = [number for number in wanted.tolist() if number in found]
    rows = np.array([np.frombuffer(found[number], ">f2") for number in numbers], "f4")
    made = _Sample(known, len(embedded), among.locate(np.array(numbers, "i4")), rows)
    if len(numbers) < len(wanted):
        return made
    return _samples.put(among.id, version, made, known.nbytes + rows.nbytes)


def _estimated(
    among: Scope, held: sign_store.Signs, sample: _Sample, query: Embedded, exact: Callable[[Array], Array]
) -> Meaning:
    """Estimates the closeness of each passage in scope. It makes no query, so any thread may run it."""
    if not len(sample.at):
        return Meaning.of_cosines(np.full(len(among.numbers), np.nan), query.trust)
    of_sample = np.einsum("ij,j->i", sample.vectors, np.array(query.vector, "f4"))
    counts = _disagreements(held, among.numbers, query)
    cosine = signs.cosines(counts, counts[sample.at], of_sample)
    cosine[~sample.known] = np.nan
    return Meaning(cosine, query.trust, of_sample, sample.embedded, exact, is_estimate=sample.known.copy())


def of_scope(reader: Reader, catalog: Catalog, among: Scope, query: Embedded) -> Callable[[], Meaning]:
    """Begins to work out the closeness of each passage in scope. Call what it gives, once, for the result."""
    exact, size = partial(_exact, reader, catalog, among, query), len(among.numbers)
    if size <= MOST_COMPARED_EXACTLY:
        return partial(Meaning.of_cosines, exact(np.arange(size)), query.trust)
    held = sign_store.current(reader.conn, reader.project, catalog.generation, len(query.vector))
    estimate = partial(_estimated, among, held, _sample(reader, among, held), query, exact)
    if size < _SCANNED_MEANWHILE:
        return estimate
    return _scanning.submit(estimate).result
