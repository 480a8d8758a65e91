"""Reads from the ledger which values a change altered. It checks no access."""

from dataclasses import replace
from typing import NamedTuple

from commonbrain.core.db.database import Conn, column, first_value, rows
from commonbrain.core.ledger.rules.chain import NOTE_RECORD, Replay
from commonbrain.core.notes.rules import replacing
from commonbrain.core.notes.rules.note import Note, Section
from commonbrain.core.notes.rules.replacing import Replaced
from commonbrain.core.notes.store import notes, revisions
from commonbrain.facts.rules.fact import Fact
from commonbrain.review.rules import edits, scope, sentences
from commonbrain.review.rules.edits import ValueChange
from commonbrain.review.rules.sentences import Sentence

_MOST_REPLACED = 5

_APPENDS = """(
    r.record->'keep' <> '0' AND starts_with(r.record->>'tail', chr(10)) AND r.record->'head' = (
        SELECT e.record->'head' FROM revisions e
        WHERE e.project_id = r.project_id AND e.note_id = r.note_id AND e.section_id = r.section_id AND e.seq < r.seq
        ORDER BY e.seq DESC LIMIT 1))"""


class Revised(NamedTuple):
    """The sections of one note that one change wrote."""

    log_id: int
    note_id: str
    section_ids: list[str]
    is_new: bool
    # Whether it did nothing but add lines at the ends of sections, which changes no value.
    only_appends: bool


def revised(conn: Conn, project: str, after: int, through: int) -> list[Revised]:
    """Gives what the changes between two log ids wrote, in order."""
    query = f"""
        SELECT r.seq AS log_id, r.note_id, array_remove(array_agg(section_id), %s) AS section_ids,
               r.seq = min(n.first_seq) AS is_new, bool_and({_APPENDS} IS TRUE) AS only_appends
        FROM revisions r JOIN notes n ON n.project_id = r.project_id AND n.id = r.note_id
        WHERE r.project_id = %s AND r.seq > %s AND r.seq <= %s GROUP BY 1, 2 ORDER BY 1, 2"""
    return rows(conn, Revised, query, [NOTE_RECORD, project, after, through])


def end_of_batch(conn: Conn, project: str, after: int, head: int, records: int) -> int:
    """Gives the log id up to which there are about so many stored records."""
    query = "SELECT seq FROM revisions WHERE project_id = %s AND seq > %s ORDER BY seq OFFSET %s LIMIT 1"
    return min(first_value(conn, int, query, [project, after, records]) or head, head)


def _both_states(conn: Conn, project: str, note: Note, edit: Revised) -> tuple[list[Section], list[Section]]:
    """Gives the sections that a change wrote, before it and after it."""
    if note.traits.has_versions:
        before, after = (notes.as_of(conn, project, note.id, log_id) for log_id in (edit.log_id - 1, edit.log_id))
        return list(before.sections if before else ()), list(after.sections if after else ())
    since = dict.fromkeys(edit.section_ids, edit.log_id - 1)
    records = list(revisions.records_to_replay(conn, project, note.id, since, edit.log_id))
    in_order = sorted(edit.section_ids, key=lambda section_id: note.positions.get(section_id, -1))
    replay, states = Replay(note.id), []
    for is_this_change in False, True:
        for row in records:
            if (row.seq == edit.log_id) == is_this_change:
                replay.apply(row.section_id, row.record)
        states.append([section for section in map(replay.section, in_order) if section])
    return states[0], states[1]


def _read(note: Note, sections: list[Section]) -> list[Sentence]:
    return [sentence for section in sections for sentence in scope.sentences_of(note, section)]


def predecessors(note: Note) -> list[Replaced]:
    """Gives the texts that a new note replaces, or the fact that it supersedes."""
    fact = Fact.of(note) if note.kind == "fact" else None
    if fact and fact.supersedes:
        return [Replaced("note", fact.supersedes, fact.supersedes, 0)]
    return [each for each in replacing.replaced_by_note(note) if each.extent != "copy"][:_MOST_REPLACED]


def _replaced_text(conn: Conn, project: str, replaced: Replaced, log_id: int) -> list[Sentence]:
    if replaced.extent == "entry":
        query = """SELECT concat_ws(E'\\n\\n', words->>'summary', words->>'details') FROM events
                   WHERE project_id = %s AND seq = %s"""
        text = first_value(conn, str, query, [project, replaced.log_id]) or ""
        return sentences.of_section(Section(replaced.section_id, 0, "", "", text))
    old = notes.as_of(conn, project, replaced.note_id, replaced.log_id or log_id - 1)
    if old is None:
        return []
    if replaced.extent == "note":
        return _read(old, list(old.sections))
    section = old.by_id.get(replaced.section_id)
    if section is None:
        return []
    return _read(old, [replace(section, head="", body=section.body[replaced.start : replaced.end])])


def changed_values(conn: Conn, project: str, note: Note, edit: Revised) -> list[ValueChange]:
    """Gives the values that one change altered in a note, or that a new note gives otherwise than what it replaces."""
    if edit.is_new:
        found = []
        for replaced in predecessors(note):
            before = _replaced_text(conn, project, replaced, edit.log_id)
            changes = edits.changed_values(before, _read(note, list(note.sections)))
            found += [replace(change, sources=(replaced.note_id,)) for change in changes]
        return found
    if edit.only_appends or not edit.section_ids:
        return []
    return changed_between(note, *_both_states(conn, project, note, edit))


def changed_between(note: Note, old: list[Section], new: list[Section]) -> list[ValueChange]:
    """Gives the values that differ between two states of some of a note's sections."""
    texts = {section.id: section.text for section in new}
    if all(texts.get(section.id, "").startswith(section.text.rstrip() + "\n") for section in old):
        return []
    return edits.changed_values(_read(note, old), _read(note, new))


def is_replaced(conn: Conn, project: str, note: Note, through: int | None = None) -> bool:
    """Tells whether another note of its own space replaces the whole of a note, now or by a log id."""
    query = """SELECT DISTINCT n.id FROM links l JOIN notes n ON n.project_id = l.project_id AND n.id = l.from_note
               WHERE l.project_id = %s AND l.to_note = %s AND l.kind = 'supersedes'
                 AND n.space = %s AND NOT n.trashed AND n.first_seq <= coalesce(%s::bigint, n.first_seq)"""
    successor_ids = column(conn, str, query, [project, note.id, note.path.space, through])
    successors = notes.by_ids(conn, project, successor_ids).values() if successor_ids else []
    claims = (replaced for successor in successors for replaced in replacing.replaced_by_note(successor))
    return any(replaced.extent == "note" and replaced.note_id == note.id for replaced in claims)
