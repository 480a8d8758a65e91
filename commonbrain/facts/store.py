"""The queries of facts: the text behind a source handle, lists of facts, and what manifests left."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from commonbrain.core.access.rules.access import Access
from commonbrain.core.db.database import Conn, column, first_row, first_value, row_iterator, rows
from commonbrain.core.ledger.rules.events import EVENT_COLUMNS, Event
from commonbrain.core.notes.rules import passages
from commonbrain.core.notes.rules.kinds import SENSITIVITIES, Sensitivity
from commonbrain.core.notes.rules.note import Citation, Details, note_of
from commonbrain.core.notes.store import notes, revisions
from commonbrain.core.notes.store.notes import Place
from commonbrain.core.rules.refusal import Refusal
from commonbrain.facts.rules.fact import CITES
from commonbrain.facts.rules.handles import ACTIVITY, Source


@dataclass(frozen=True)
class Cited:
    """The text that a source handle leads to, and where it is now."""

    source: Source
    place: Place
    title: str
    text: str
    # What the text was put together from. Logged activity has none: its text is in the event.
    records: list[revisions.SaltedRecord]

    @property
    def citation(self) -> Citation:
        chain = self.place.chain
        return Citation(str(self.source), note_of(chain), chain[0], self.source.log_id)


def no_such_source() -> Refusal:
    """Gives the one refusal for what is hidden, what was erased and what never was."""
    return Refusal("NOT_FOUND", "No such source. Use the `source` of a hit from search_brain.")


def follow(conn: Conn, project: str, access: Access, handle: str) -> Cited | None:
    """Finds the text behind a handle. A handle gives no right: its section must be readable now."""
    source = Source.parse(handle)
    if source is None:
        return None
    if source.section_id == ACTIVITY:
        return _follow_activity(conn, project, access, source.log_id)
    place = _readable_place(conn, project, access, source.section_id)
    if place is None:
        return None
    records = revisions.records(conn, project, note_of(place.chain), source.section_id, source.log_id)
    section = revisions.section(records)
    if section is None or section.view or source.start > len(section.body):
        return None
    return Cited(source, place, section.title, section.body, records)


def _follow_activity(conn: Conn, project: str, access: Access, log_id: int) -> Cited | None:
    """Gives a logged activity as a cited source. Gives None if it is missing, erased or hidden from this access."""
    query = f"""SELECT {EVENT_COLUMNS} FROM events
                WHERE project_id = %s AND seq = %s AND starts_with(type, 'activity_')"""
    event = first_row(conn, Event, query, [project, log_id])
    if event is None or event.erasable_text is None:
        return None
    place = _readable_place(conn, project, access, event.targets[0])
    if place is None:
        return None
    text = passages.of_activity(event.erasable_text).text
    return Cited(Source(ACTIVITY, log_id), place, place.title, text, [])


def _readable_place(conn: Conn, project: str, access: Access, section_id: str) -> Place | None:
    place = notes.places(conn, project, {section_id}).get(section_id)
    if place is None or place.erased or not access.reads(place.chain, place.sensitivity):
        return None
    return place


class FactRow(NamedTuple):
    id: str
    space: str
    sensitivity: Sensitivity
    path_key: str
    # What `Fact.load` reads.
    record: dict[str, object]
    # The log id of its latest change.
    seq: int


def in_path_order(
    conn: Conn, project: str, spaces: list[str], *, as_of: int, prefix: str, after: str
) -> Iterator[FactRow]:
    """Gives the facts that existed at a log id and are not in the trash, from the path `after` on."""
    query = """SELECT id, space, sensitivity, path_key, fact AS record, seq FROM notes
               WHERE project_id = %s AND kind = 'fact' AND space = ANY(%s) AND NOT trashed
                 AND first_seq <= %s AND starts_with(path_key, %s) AND path_key > %s
               ORDER BY path_key"""
    # A row is parsed only when it is reached, and a page seldom reaches them all.
    return row_iterator(conn, FactRow, query, [project, spaces, as_of, prefix, after])


class _Record(NamedTuple):
    id: str
    record: Details


def records(conn: Conn, project: str) -> dict[str, Details]:
    """Gives the record of every fact by its note's id, whoever may read it."""
    query = "SELECT id, fact AS record FROM notes WHERE project_id = %s AND kind = 'fact' AND fact IS NOT NULL"
    return {row.id: row.record for row in rows(conn, _Record, query, [project])}


def citing(conn: Conn, project: str, note_id: str) -> list[str]:
    """Gives the ids of the facts that cite a note. The table of links indexes every citation."""
    query = """SELECT DISTINCT from_note FROM links
               WHERE project_id = %s AND to_note = %s AND kind = %s ORDER BY 1"""
    return column(conn, str, query, [project, note_id, CITES])


class RaisedEvidence(NamedTuple):
    # A path that it has had within its space. A person may have moved it since.
    inside: str
    sensitivity: Sensitivity


def raised_evidence(conn: Conn, project: str, space: str, folder: str) -> list[RaisedEvidence]:
    """Gives the evidence that was put in a folder, and has a stricter label now than it had there."""
    query = """
        SELECT DISTINCT r.record->>'inside' AS inside, n.sensitivity FROM notes n
        JOIN revisions r ON r.project_id = n.project_id AND r.note_id = n.id AND r.section_id = ''
        WHERE n.project_id = %(project)s AND n.space = %(space)s AND n.kind = 'evidence'
          AND starts_with(r.record->>'inside', %(folder)s)
          AND array_position(%(labels)s::text[], r.record->>'sensitivity')
              < array_position(%(labels)s::text[], n.sensitivity::text)"""
    params = {"project": project, "space": space, "folder": folder, "labels": list(SENSITIVITIES)}
    return rows(conn, RaisedEvidence, query, params)


def was_erased_with_old_source(conn: Conn, project: str, fact_id: str) -> bool:
    """Tells whether a fact was erased along with evidence that had a random id, as in release 0.1.0."""
    query = """
        SELECT true FROM notes fact
        JOIN events own ON own.project_id = fact.project_id AND own.seq = fact.seq
        JOIN events other ON other.project_id = own.project_id AND other.type = 'note_erased'
                             AND other.change_id = own.change_id
        JOIN notes source ON source.project_id = other.project_id
                             AND source.id = other.facts->>'erased'
        JOIN events stored ON stored.project_id = source.project_id AND stored.seq = source.first_seq
        WHERE fact.project_id = %s AND fact.id = %s AND source.kind = 'evidence'
          AND NOT stored.facts ? 'keyed_ids'"""
    return bool(first_value(conn, bool, query, [project, fact_id]))
