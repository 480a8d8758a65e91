"""Loads notes, and keeps the `notes` and `sections` tables up to date."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from psycopg.types.json import Jsonb

from commonbrain.core.db.cache import Cache
from commonbrain.core.db.database import Conn, as_json, first_row, first_value, row_iterator, rows
from commonbrain.core.ledger.rules.chain import Replay
from commonbrain.core.notes.rules.kinds import Kind, Sensitivity
from commonbrain.core.notes.rules.note import Chain, Details, Note, Section, is_in_a_note, note_of
from commonbrain.core.notes.rules.paths import ERASED, Path
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.notes.store import revisions
from commonbrain.core.notes.store.revisions import StoredRecord
from commonbrain.core.rules.ids import new_id

# Large enough for the text of the largest upload. Otherwise each page read would load all of it.
_cache: Cache[Note] = Cache(64_000_000)
_SECTION_OVERHEAD = 600


def _remember(project: str, version: str, note: Note) -> Note:
    size = sum(len(section.body) + _SECTION_OVERHEAD for section in note.sections)
    return _cache.put((project, note.id), version, note, size)


class _NoteRow(NamedTuple):
    space: str
    inside: str
    kind: Kind
    sensitivity: Sensitivity
    author: str
    due: datetime | None
    due_told: bool
    details: Details | None
    version: str
    section_ids: list[str]
    # Id, level, title, head, body, writers and view, in no particular order of sections.
    sections: list[tuple[str, int, str, str, str, list[str], str]]


_LOAD = """
    SELECT space, inside, kind, sensitivity, author, due, due_told, fact AS details, version,
           section_ids,
           (SELECT json_agg(json_build_array(id, level, title, head, body, writers, view))
            FROM sections s
            WHERE s.project_id = n.project_id AND s.note_id = n.id AND NOT deleted) AS sections
    FROM notes n WHERE project_id = %s AND id = %s AND path_key IS NOT NULL"""


def load(conn: Conn, project: str, note_id: str, version: str) -> Note | None:
    """Gives the note at `version`, or at a later one if it has changed since."""
    cached = _cache.get((project, note_id), version)
    if cached:
        return cached
    row = first_row(conn, _NoteRow, _LOAD, [project, note_id])
    if row is None:
        return None
    sections = {
        section_id: Section(section_id, level, title, head, body, tuple(writers), view)
        for section_id, level, title, head, body, writers, view in row.sections
    }
    note = Note(
        id=note_id,
        path=Path(row.space, row.inside),
        sections=tuple(sections[section_id] for section_id in row.section_ids),
        kind=row.kind,
        sensitivity=row.sensitivity,
        author=row.author,
        due=row.due,
        due_told=row.due_told,
        details=row.details,
    )
    return _remember(project, row.version, note)


class _Version(NamedTuple):
    id: str
    version: str


def at(conn: Conn, project: str, path: Path) -> Note | None:
    """Gives the note at a path, whoever may read it."""
    query = "SELECT id, version FROM notes WHERE project_id = %s AND path_key = %s"
    row = first_row(conn, _Version, query, [project, path.key])
    if row is None:
        return None
    return load(conn, project, row.id, row.version)


def ever_existed(conn: Conn, project: str, note_id: str) -> bool:
    """Tells whether a note has ever had this id, even one that was erased since."""
    query = "SELECT FROM notes WHERE project_id = %s AND id = %s"
    return conn.execute(query, [project, note_id]).rowcount > 0


def by_ids(conn: Conn, project: str, ids: list[str]) -> dict[str, Note]:
    """Gives these notes by id, leaving out any that is unknown or erased."""
    if not ids:
        return {}
    query = """SELECT id, version FROM notes
               WHERE project_id = %s AND id = ANY(%s) AND path_key IS NOT NULL"""
    found = {}
    for row in rows(conn, _Version, query, [project, ids]):
        note = load(conn, project, row.id, row.version)
        if note:
            found[row.id] = note
    return found


class ListedNote(NamedTuple):
    """A note's path and labels, without its text. `seq` is the log id of its last change."""

    id: str
    space: str
    inside: str
    path_key: str
    kind: Kind
    sensitivity: Sensitivity
    author: str
    due: datetime | None
    trashed: bool
    seq: int


_LISTED = """SELECT id, space, inside, path_key, kind, sensitivity, author, due, trashed, seq
             FROM notes"""


def listed_by_ids(conn: Conn, project: str, ids: list[str]) -> list[ListedNote]:
    """Lists these notes, in no particular order."""
    query = f"{_LISTED} WHERE project_id = %s AND id = ANY(%s)"
    return rows(conn, ListedNote, query, [project, ids])


def listed_between(
    conn: Conn, project: str, spaces: list[str], after: str, before: str, *, trash: bool, limit: int
) -> list[ListedNote]:
    """Lists the notes of these spaces whose path keys lie between two others, in that order."""
    query = f"""
        {_LISTED}
        WHERE project_id = %s AND path_key > %s AND path_key < %s AND space = ANY(%s)
          AND (%s OR NOT trashed)
        ORDER BY path_key LIMIT %s"""
    return rows(conn, ListedNote, query, [project, after, before, spaces, trash, limit])


def listed_with_label(conn: Conn, project: str, spaces: list[str], label: Sensitivity) -> list[ListedNote]:
    """Lists the notes of these spaces that have a label, in no particular order."""
    query = f"{_LISTED} WHERE project_id = %s AND space = ANY(%s) AND sensitivity = %s AND path_key IS NOT NULL"
    return rows(conn, ListedNote, query, [project, spaces, label])


def first_log_id_if_changed(conn: Conn, project: str, note_id: str) -> int | None:
    """Gives the log id that made a note, or None if the note has not changed since."""
    query = "SELECT first_seq FROM notes WHERE project_id = %s AND id = %s AND seq > first_seq"
    return first_value(conn, int, query, [project, note_id])


def time_until_due(conn: Conn, project: str, note_id: str) -> timedelta | None:
    """Gives the time left on a task, by PostgreSQL's clock, or None if nobody is to be told."""
    query = """
        SELECT due - now() FROM notes
        WHERE project_id = %s AND id = %s AND due IS NOT NULL AND NOT due_told AND NOT trashed"""
    return first_value(conn, timedelta, query, [project, note_id])


@dataclass(frozen=True, slots=True)
class Place:
    """Where a section, note or space is now. That decides who may read its past too."""

    chain: Chain
    sensitivity: Sensitivity = "normal"
    # A space has no path, no title and no kind.
    path: Path | None = None
    title: str = ""
    kind: Kind | None = None

    @property
    def note_id(self) -> str | None:
        if not is_in_a_note(self.chain):
            return None
        return note_of(self.chain)

    @property
    def erased(self) -> bool:
        return self.path is not None and self.path.inside == ERASED

    @property
    def gone(self) -> bool:
        """Tells whether its note was erased or is in the trash."""
        return self.erased or (self.path is not None and self.path.trashed)


class _PlaceRow(NamedTuple):
    id: str
    chain: list[str]
    title: str
    sensitivity: Sensitivity
    space: str
    inside: str
    kind: Kind


def places(conn: Conn, project: str, ids: set[str]) -> dict[str, Place]:
    """Gives the place of each of these notes and sections, deleted ones included."""
    query = """SELECT s.id, s.chain, s.title, n.sensitivity, n.space, n.inside, n.kind
               FROM sections s JOIN notes n ON n.project_id = s.project_id AND n.id = s.note_id
               WHERE s.project_id = %s AND s.id = ANY(%s)"""
    found = {}
    for row in rows(conn, _PlaceRow, query, [project, list(ids)]):
        path = Path(row.space, row.inside)
        found[row.id] = Place(tuple(row.chain), row.sensitivity, path, row.title, row.kind)
    return found


def stored_records(conn: Conn, project: str, note_id: str, through: int) -> Iterator[StoredRecord]:
    """Gives all of a note's records up to a log id, in log order, less those that were erased."""
    query = """SELECT seq, section_id, record FROM revisions
               WHERE project_id = %s AND note_id = %s AND seq <= %s AND record IS NOT NULL
               ORDER BY seq, section_id"""
    return row_iterator(conn, StoredRecord, query, [project, note_id, through])


def as_of(conn: Conn, project: str, note_id: str, seq: int) -> Note | None:
    """Gives a note as it was at a log id, or None if it was not there yet."""
    replay = Replay(note_id)
    for row in revisions.of_note(conn, project, note_id, seq, seq):
        replay.apply(row.section_id, row.record)
    return replay.note


_SAVE_NOTE = """
    INSERT INTO notes (project_id, id, space, inside, path_key, kind, sensitivity, author, due,
                       due_told, trashed, section_ids, fact, version, first_seq, seq,
                       about_kind, repo, dated, source, status)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (project_id, id) DO UPDATE SET
        inside = excluded.inside, path_key = excluded.path_key, sensitivity = excluded.sensitivity,
        due = excluded.due, due_told = excluded.due_told, trashed = excluded.trashed,
        section_ids = excluded.section_ids, fact = excluded.fact, version = excluded.version,
        seq = excluded.seq, about_kind = excluded.about_kind, repo = excluded.repo,
        dated = excluded.dated, source = excluded.source, status = excluded.status"""

_SAVE_SECTIONS = """
    INSERT INTO sections SELECT * FROM json_populate_recordset(NULL::sections, %s)
    ON CONFLICT (project_id, id) DO UPDATE SET
        level = excluded.level, title = excluded.title, head = excluded.head, body = excluded.body,
        writers = excluded.writers, chain = excluded.chain, deleted = excluded.deleted"""


def save(conn: Conn, project: str, seq: int, revision: Revision) -> None:
    """Brings the tables from `revision.before` to `revision.after`."""
    note = revision.after
    version = new_id("v")
    path = [note.path.space, note.path.inside, None if note.erased else note.path.key]
    labels = [note.kind, note.sensitivity, note.author, note.due, note.due_told, note.path.trashed]
    details = Jsonb(note.details) if note.details else None
    values = [project, note.id, *path, *labels, list(note.by_id), details, version, seq, seq]
    about = note.about
    conn.execute(_SAVE_NOTE, [*values, about.kind, about.repo, about.date, about.source, about.status])
    conn.execute(_SAVE_SECTIONS, [as_json(_sections_to_save(project, revision))])
    _remember(project, version, note)


def add_sections(conn: Conn, project: str, note: Note, sections: list[Section]) -> None:
    """Stores sections that a note is about to have."""
    conn.cursor().executemany(_SAVE_SECTIONS, ([as_json([_values(project, note, section)])] for section in sections))


def _values(project: str, note: Note, section: Section, *, deleted: bool = False) -> dict[str, object]:
    return {
        "project_id": project,
        "id": section.id,
        "note_id": note.id,
        "level": section.level,
        "title": section.title,
        "head": section.head,
        "body": "" if deleted else section.body,
        "writers": section.writers,
        "view": section.view,
        "chain": note.chains[section.id],
        "deleted": deleted,
    }


def _sections_to_save(project: str, revision: Revision) -> list[dict[str, object]]:
    """Gives the values of each section that was written, deleted, or put under another heading."""
    before, after = revision.before, revision.after
    found = [_values(project, after, new) for _, new in revision.rewritten if new]
    if before is None:
        return found
    for old, new in revision.rewritten:
        if old and not new:
            found.append(_values(project, before, old, deleted=True))
    for section in after.sections:
        is_unchanged = before.by_id.get(section.id) == section
        if is_unchanged and before.chains[section.id] != after.chains[section.id]:
            found.append(_values(project, after, section))
    return found
