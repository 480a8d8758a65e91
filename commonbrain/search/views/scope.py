"""Chooses the passages that a search may look at. No other reaches a count or a score."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.db.cache import Cache
from commonbrain.core.ledger.store import undone
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.notes.store import notes
from commonbrain.core.rules.limits import MIB
from commonbrain.search.rules.holders import Holders
from commonbrain.search.rules.ranking import Array, Shelf
from commonbrain.search.store import hits as hit_store
from commonbrain.search.store.catalog import Catalog, hashes
from commonbrain.search.views.filters import Filters, passing

_BYTES_OF_AN_ARRAY = 2000


@dataclass(frozen=True)
class Scope:
    """Passages in reading order. Where one lies in this order is how ranking names it."""

    numbers: Array
    shelf: Shelf
    # Of each passage, as the catalog holds them. Logged activity has 0.
    notes: Array
    sections: Array
    # Names it in a cache, without keeping it alive.
    id: object = field(default_factory=object)

    @cached_property
    def _lookup(self) -> tuple[int, Array]:
        lowest, highest = 0, 0
        if len(self.numbers):
            lowest, highest = int(self.numbers.min()), int(self.numbers.max())
        # With room at each end for every number that lies outside.
        places = np.full(highest - lowest + 3, -1, "i4")
        places[self.numbers - (lowest - 1)] = np.arange(len(self.numbers))
        return lowest - 1, places

    @property
    def nbytes(self) -> int:
        arrays = [self.numbers, self.notes, self.sections, self._lookup[1], *vars(self.shelf).values()]
        return sum(array.nbytes + _BYTES_OF_AN_ARRAY for array in arrays)

    def locate(self, numbers: Array) -> Array:
        """Gives the position in this scope of each passage number, or -1 if it is outside."""
        offset, places = self._lookup
        return np.asarray(places.take(np.subtract(numbers, offset, dtype=np.intp), mode="clip"))

    def occurrences(self, holders: Holders) -> tuple[Array, Array]:
        """Gives the positions of those of a term's holders that are in scope, and how often each holds it."""
        at, times = self.locate(holders.numbers), holders.times
        if at.min(initial=0) < 0:
            inside = np.flatnonzero(at >= 0)
            at, times = at.take(inside), times.take(inside)
        return at.astype(np.intp), times.astype("f4")

    def in_note(self, note_id: str) -> list[int]:
        """Gives the numbers of a note's passages, in reading order."""
        return list(self.numbers[self.notes == hash(note_id)].tolist())

    def in_sections(self, section_ids: list[str]) -> list[int]:
        return list(self.numbers[np.isin(self.sections, hashes(section_ids))].tolist())

    def copies_of(self, number: int) -> list[int]:
        """Gives the numbers of the other passages that say the same as this one."""
        gist = self.shelf.gist[self.locate(np.array([number]))]
        return list(self.numbers[(self.shelf.gist == gist) & (self.numbers != number)].tolist())


_MOST_BYTES = 128 * MIB
# Each scope is kept under the reader for whom it was made. Whoever may see the same passages finds it by a digest.
_kept: Cache[Scope] = Cache(_MOST_BYTES)
_digests: Cache[bytes] = Cache(10_000)
_shared: WeakValueDictionary[Hashable, Scope] = WeakValueDictionary()


def readable_sections(reader: Reader, readers: list[Access], note_ids: list[str]) -> set[str]:
    """Gives the sections of these notes that all of `readers` may read, deleted ones too."""
    section_ids = hit_store.section_ids(reader.conn, reader.project, note_ids)
    places = notes.places(reader.conn, reader.project, set(section_ids))
    return {
        section_id
        for section_id, place in places.items()
        if all(access.reads(place.chain, place.sensitivity) for access in readers)
    }


def _readable(reader: Reader, access: Access, catalog: Catalog) -> Array:
    """Marks the passages that `access` may read, asking it as few times as it can."""
    columns, zones, policy = catalog.columns, list(catalog.zones), reader.policy

    # Most passages are decided by their space and their label.
    reads_space = {
        (space, label): access.reads((space,), label)
        for space, label in {(zone.space, zone.sensitivity) for zone in zones}
    }
    reads_zone = [reads_space[zone.space, zone.sensitivity] for zone in zones]
    allowed: Array = np.array(reads_zone, bool).take(columns["zone"])

    # A note with grants is asked about once, and the answer is spread over its passages.
    granted = {hash(row.note_id): row.note_id for row in policy.grant_rows.values() if row.note_id}
    at = np.flatnonzero(np.isin(columns["note"], hashes(granted.values())))
    found, first, which = np.unique(columns["note"][at], return_index=True, return_inverse=True)
    note_ids = [granted[note_hash] for note_hash in found.tolist()]
    note_zones = [zones[number] for number in columns["zone"][at[first]].tolist()]
    reads_note = [
        access.reads((note_id, zone.space), zone.sensitivity)
        for note_id, zone in zip(note_ids, note_zones, strict=True)
    ]
    allowed[at] = np.array(reads_note, bool)[which]

    # Where headings have grants of their own, each section is asked about.
    guarded = [note_id for note_id in note_ids if note_id in policy.guarded_notes]
    if guarded:
        at = at[np.isin(columns["note"][at], hashes(guarded))]
        sections = readable_sections(reader, [access], guarded)
        allowed[at] = np.isin(columns["section"][at], hashes(sections))
    return allowed


def _in_folder(catalog: Catalog, prefix: str, *, trashed: bool) -> Array:
    wanted = [zone.folder.startswith(prefix) and zone.trashed == trashed for zone in catalog.zones]
    return np.array(wanted, bool).take(catalog.columns["zone"])


def _within(reader: Reader, catalog: Catalog, within: str | None) -> Array:
    """Marks the passages in a space, a folder or a note. The trash is searched only by its name."""
    if not within:
        return _in_folder(catalog, "", trashed=False)
    if "/" not in within and within.strip().lower().endswith(".md"):
        place = paths.note(within)
    else:
        place = paths.folder(within)
    trashed = Path(place.space, f"{place.inside}/").trashed
    named = hit_store.note_ids_at(reader.conn, reader.project, [place.key, f"{place.key}.md"])
    return np.where(
        np.isin(catalog.columns["note"], hashes(named)),
        _in_folder(catalog, "", trashed=trashed),
        _in_folder(catalog, f"{place.key}/", trashed=trashed),
    )


def _undone_activity(reader: Reader, catalog: Catalog) -> list[int]:
    """Gives the numbers of the passages of logged activity that has been undone."""
    log_ids = undone.log_ids(reader.conn, reader.project, catalog.head)
    if not log_ids:
        return []
    return hit_store.activity_at(reader.conn, reader.project, list(log_ids))


def _chosen(reader: Reader, readers: list[Access], catalog: Catalog, filters: Filters) -> Array:
    """Marks the passages that are asked for, and that all of `readers` may read."""
    chosen = _within(reader, catalog, filters.within) & passing(reader, readers, catalog, filters)
    for access in readers:
        chosen &= _readable(reader, access, catalog)
    chosen &= ~np.isin(catalog.columns["number"], _undone_activity(reader, catalog))
    return chosen


def _of_marked(catalog: Catalog, chosen: Array) -> Scope:
    columns, at = catalog.columns, np.flatnonzero(chosen)
    shelf = Shelf(*(columns[name].take(at) for name in ("length", "thread", "asks", "gist")))
    note_hashes, section_hashes = columns["note"].take(at), columns["section"].take(at)
    logged = np.flatnonzero(columns["activity"].take(at))
    note_hashes[logged] = section_hashes[logged] = 0
    return Scope(columns["number"].take(at), shelf, note_hashes, section_hashes)


def scope(reader: Reader, readers: list[Access], catalog: Catalog, filters: Filters) -> Scope:
    """Gives the passages that are asked for, and that all of `readers` may read."""
    return _of_marked(catalog, _chosen(reader, readers, catalog, filters))


def present_scope(reader: Reader, readers: list[Access], catalog: Catalog, filters: Filters) -> Scope:
    """Gives what `scope` gives, and remembers it until the log or the policy changes."""
    key = (reader.project, *(access.who.id for access in readers), filters)
    state = (catalog.generation, catalog.lineage, catalog.head_hash)
    version = (state, reader.caller.policy_version)
    remembered = _kept.get(key, version) or _shared.get((state, _digests.get(key, version)))
    if remembered:
        return remembered
    chosen = _chosen(reader, readers, catalog, filters)
    digest = _digests.put(key, version, hashlib.sha256(np.packbits(chosen).tobytes()).digest())
    anothers = _shared.get((state, digest))
    if anothers:
        return anothers
    made = _shared[state, digest] = _of_marked(catalog, chosen)
    return _kept.put(key, version, made, min(made.nbytes, _MOST_BYTES))
