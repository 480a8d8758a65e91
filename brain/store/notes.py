"""Loading notes, and keeping their projection."""

from collections.abc import Iterator
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from brain.rules import chain
from brain.rules.facts import Fact
from brain.rules.ids import new_id
from brain.rules.notes import Chain, Note, Section
from brain.rules.paths import ERASED, Path
from brain.rules.revising import Revision
from brain.store.cache import Cache
from brain.store.database import Conn, Row

# Room for the text of the largest upload, or every page that is read of it would load it whole.
_cache: Cache[Note] = Cache(64_000_000)


def _remember(project: str, version: str, note: Note) -> Note:
    return _cache.put((project, note.id), version, note, sum(len(each.body) + 600 for each in note.sections))


def load(conn: Conn, project: str, note_id: str, version: str) -> Note | None:
    """The note at `version`, or at a later one if it has moved on."""
    if note := _cache.get((project, note_id), version):
        return note
    row = conn.execute(
        """SELECT n.*, (SELECT json_agg(json_build_array(id, level, title, head, body, writers, view)) FROM sections s
                        WHERE s.project_id = n.project_id AND s.note_id = n.id AND NOT deleted) AS sections
           FROM notes n WHERE project_id = %s AND id = %s AND path_key IS NOT NULL""",
        [project, note_id],
    ).fetchone()
    if row is None:
        return None
    found = {s[0]: Section(s[0], s[1], s[2], s[3], s[4], tuple(s[5]), s[6]) for s in row.sections}
    sections = tuple(found[id] for id in row.section_ids)
    labels = (row.kind, row.sensitivity, row.author, row.due, row.due_told)
    note = Note(row.id, Path(row.space, row.inside), sections, *labels, fact=Fact.load(row.fact))
    return _remember(project, row.version, note)


def at(conn: Conn, project: str, path: Path) -> Note | None:
    query = "SELECT id, version FROM notes WHERE project_id = %s AND path_key = %s"
    row = conn.execute(query, [project, path.key]).fetchone()
    return load(conn, project, row.id, row.version) if row else None


def ever_was(conn: Conn, project: str, note_id: str) -> bool:
    """True of an erased note too."""
    return bool(conn.execute("SELECT FROM notes WHERE project_id = %s AND id = %s", [project, note_id]).rowcount)


def by_ids(conn: Conn, project: str, ids: list[str]) -> dict[str, Note]:
    query = "SELECT id, version FROM notes WHERE project_id = %s AND id = ANY(%s) AND path_key IS NOT NULL"
    rows = conn.execute(query, [project, ids]).fetchall()
    return {row.id: note for row in rows if (note := load(conn, project, row.id, row.version))}


@dataclass(frozen=True, slots=True)
class Place:
    """Where a section, note or space is now, which is what decides who reads its past."""

    chain: Chain
    sensitivity: str = "normal"
    path: Path | None = None
    title: str = ""
    kind: str = ""

    @property
    def note_id(self) -> str | None:
        return self.chain[-2] if len(self.chain) > 1 else None

    @property
    def erased(self) -> bool:
        return self.path is not None and self.path.inside == ERASED

    @property
    def gone(self) -> bool:
        return self.erased or (self.path is not None and self.path.trashed)


def places(conn: Conn, project: str, ids: set[str]) -> dict[str, Place]:
    rows = conn.execute(
        """SELECT s.id, s.chain, s.title, n.sensitivity, n.space, n.inside, n.kind
           FROM sections s JOIN notes n ON n.project_id = s.project_id AND n.id = s.note_id
           WHERE s.project_id = %s AND s.id = ANY(%s)""",
        [project, list(ids)],
    )
    return {r.id: Place(tuple(r.chain), r.sensitivity, Path(r.space, r.inside), r.title, r.kind) for r in rows}


def stored_records(conn: Conn, project: str, note_id: str, through: int) -> Iterator[Row]:
    """A note's revisions in log order, less those that were erased."""
    return iter(
        conn.execute(
            """SELECT seq, section_id, record FROM revisions
               WHERE project_id = %s AND note_id = %s AND seq <= %s AND record IS NOT NULL ORDER BY seq, section_id""",
            [project, note_id, through],
        )
    )


def as_of(conn: Conn, project: str, note_id: str, seq: int) -> Note | None:
    replay = chain.Replay(note_id)
    for row in stored_records(conn, project, note_id, seq):
        replay.apply(row.section_id, row.record)
    return replay.note


_SAVE_NOTE = """
    INSERT INTO notes (project_id, id, space, inside, path_key, kind, sensitivity, author, due, due_told, trashed,
                       section_ids, fact, version, first_seq, seq)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (project_id, id) DO UPDATE SET
        inside = excluded.inside, path_key = excluded.path_key, sensitivity = excluded.sensitivity, due = excluded.due,
        due_told = excluded.due_told, trashed = excluded.trashed, section_ids = excluded.section_ids,
        fact = excluded.fact, version = excluded.version, seq = excluded.seq"""

_SAVE_SECTION = """
    INSERT INTO sections (project_id, id, note_id, level, title, head, body, writers, view, chain, deleted)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (project_id, id) DO UPDATE SET
        level = excluded.level, title = excluded.title, head = excluded.head, body = excluded.body,
        writers = excluded.writers, chain = excluded.chain, deleted = excluded.deleted"""


def save(conn: Conn, project: str, seq: int, revision: Revision) -> None:
    """Brings the projection from `revision.before` to `revision.after`."""
    before, note = revision.before, revision.after
    version = new_id("v")
    path = [note.path.space, note.path.inside, None if note.erased else note.path.key]
    labels = [note.kind, note.sensitivity, note.author, note.due, note.due_told, note.path.trashed]
    fact = note.fact and Jsonb(note.fact.dump())
    conn.execute(_SAVE_NOTE, [project, note.id, *path, *labels, list(note.by_id), fact, version, seq, seq])
    rows = [(new, note.chains[new.id], False) for _, new in revision.rewritten if new]
    if before:
        rows += [(old, before.chains[old.id], True) for old, new in revision.rewritten if old and not new]
        rows += [
            (section, note.chains[id], False)
            for id, section in note.by_id.items()
            if before.by_id.get(id) == section and before.chains[id] != note.chains[id]
        ]
    conn.cursor().executemany(
        _SAVE_SECTION,
        [
            [
                project,
                s.id,
                note.id,
                s.level,
                s.title,
                s.head,
                "" if gone else s.body,
                [*s.writers],
                s.view,
                [*up],
                gone,
            ]
            for s, up, gone in rows
        ],
    )
    _remember(project, version, note)
