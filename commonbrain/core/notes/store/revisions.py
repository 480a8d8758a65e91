"""Reads revisions: a section's text at a log id, whether it is intact, and what changed since."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from commonbrain.core.db.database import Conn, column, first_value, row_iterator, rows
from commonbrain.core.ledger.rules import chain
from commonbrain.core.notes.rules.kinds import KINDS_WITH_VERSIONS
from commonbrain.core.notes.rules.note import Chain, Section


class StoredRecord(NamedTuple):
    """What the change with log id `seq` stored for one section, or for the note itself."""

    seq: int
    section_id: str
    record: chain.Record


class SaltedRecord(NamedTuple):
    """A stored record, with the digest and the salt by which it is checked."""

    seq: int
    section_id: str
    digest: str
    record: chain.Record
    salt: str | None


class Edit(NamedTuple):
    """A section's latest edit. `chain` starts with the section."""

    chain: Chain
    seq: int


_WHOLE = "(record ? 'order' OR record ? 'deleted' OR (record ? 'tail' AND record->'keep' = '0'))"
"""True of a record that needs no earlier one."""

_NEEDED = f"""
    SELECT r.seq, r.section_id, r.record
    FROM unnest(%(sections)s::text[], %(since)s::bigint[]) AS k(id, since),
    LATERAL (SELECT seq, section_id, record FROM revisions
             WHERE project_id = %(project)s AND note_id = %(note)s AND section_id = k.id
               AND seq <= %(through)s AND record IS NOT NULL
               AND seq >= coalesce((
                   SELECT seq FROM revisions
                   WHERE project_id = %(project)s AND note_id = %(note)s AND section_id = k.id
                     AND seq <= k.since AND {_WHOLE}
                   ORDER BY seq DESC LIMIT 1), 0)
             ORDER BY seq) r
    ORDER BY r.seq, r.section_id"""


def latest(conn: Conn, project: str, note_id: str, section_id: str, through: int) -> int | None:
    """Gives the log id of a section's last revision at or before `through`."""
    query = """SELECT seq FROM revisions
               WHERE project_id = %s AND note_id = %s AND section_id = %s AND seq <= %s
               ORDER BY seq DESC LIMIT 1"""
    return first_value(conn, int, query, [project, note_id, section_id, through])


def records(conn: Conn, project: str, note_id: str, section_id: str, seq: int) -> list[SaltedRecord]:
    """Gives the records that make up a section as the change `seq` left it.

    The list is empty if that change did not write the section, or if any record was erased.
    """
    of_section = """project_id = %(project)s AND note_id = %(note)s AND section_id = %(section)s
                    AND seq <= %(seq)s"""
    query = f"""
        SELECT seq, section_id, digest, record, salt FROM revisions
        WHERE {of_section} AND seq >= coalesce(
            (SELECT seq FROM revisions WHERE {of_section} AND {_WHOLE} ORDER BY seq DESC LIMIT 1),
            0)
        ORDER BY seq"""
    params = {"project": project, "note": note_id, "section": section_id, "seq": seq}
    found = rows(conn, SaltedRecord, query, params)
    if found and found[-1].seq == seq and all(row.record for row in found):
        return found
    return []


def records_to_replay(
    conn: Conn, project: str, note_id: str, since: dict[str, int], through: int
) -> Iterator[StoredRecord]:
    """Gives the records needed to replay each section from its log id in `since` to `through`.

    They come in log order.
    """
    params = {
        "project": project,
        "note": note_id,
        "through": through,
        "sections": list(since),
        "since": list(since.values()),
    }
    return row_iterator(conn, StoredRecord, _NEEDED, params)


def of_note(conn: Conn, project: str, note_id: str, since: int, through: int) -> Iterator[StoredRecord]:
    """Gives the records needed to replay a whole note from `since` to `through`, in log order."""
    query = """SELECT DISTINCT section_id FROM revisions
               WHERE project_id = %s AND note_id = %s AND seq <= %s"""
    section_ids = column(conn, str, query, [project, note_id, through])
    return records_to_replay(conn, project, note_id, dict.fromkeys(section_ids, since), through)


def section(section_records: list[SaltedRecord]) -> Section | None:
    """Replays one section's records. Gives None if there are none, or the last one deletes it."""
    if not section_records:
        return None
    replay = chain.Replay("")
    for row in section_records:
        replay.apply(row.section_id, row.record)
    return replay.section(section_records[-1].section_id)


class _RevisedRow(NamedTuple):
    seq: int
    section_ids: list[str]


def newest_revised(
    conn: Conn, project: str, note_id: str, section_id: str, through: int, limit: int
) -> dict[int, set[str]]:
    """Finds the newest changes to a section or what lies beneath it, and the sections of each.

    Given the note's own id, it also finds changes to the note's record.
    """
    query = """
        SELECT seq, array_agg(section_id) AS section_ids FROM revisions r
        WHERE project_id = %(project)s AND note_id = %(note)s AND seq <= %(through)s
          AND (%(section)s = %(note)s OR section_id IN (
              SELECT id FROM sections
              WHERE project_id = %(project)s AND note_id = %(note)s AND %(section)s = ANY(chain)))
        GROUP BY seq ORDER BY seq DESC LIMIT %(limit)s"""
    params = {"project": project, "note": note_id, "section": section_id}
    found = rows(conn, _RevisedRow, query, {**params, "through": through, "limit": limit})
    return {row.seq: set(row.section_ids) for row in found}


class PastLabels(NamedTuple):
    """A note's path inside its space, its sensitivity and its due time, as a change left them."""

    seq: int
    labels: list[str | None]


def newest_labels(conn: Conn, project: str, note_id: str, through: int, limit: int) -> list[PastLabels]:
    """Gives the labels in a note's last records at or before `through`, newest first."""
    query = """
        SELECT seq,
               jsonb_build_array(record->'inside', record->'sensitivity', record->'due') AS labels
        FROM revisions
        WHERE project_id = %s AND note_id = %s AND section_id = '' AND seq <= %s
          AND record IS NOT NULL
        ORDER BY seq DESC LIMIT %s"""
    return rows(conn, PastLabels, query, [project, note_id, through, limit])


@dataclass(frozen=True)
class _CheckedEvent(chain.ChainedEvent):
    """An event, with what it is checked against."""

    previous_hash: str | None
    # The note id, section id and digest of each revision.
    revisions: list[tuple[str, str, str]] | None

    @property
    def is_intact(self) -> bool:
        is_chained = self.follows(self.previous_hash or "")
        return is_chained and self.vouches_for(self.revisions or []) and not self.has_altered_words


def events_intact(conn: Conn, project: str, seqs: list[int]) -> bool:
    """Tells whether each event matches its hash, its text and the digests of its revisions."""
    query = f"""
        SELECT {chain.CHAINED_EVENT_COLUMNS},
               (SELECT hash FROM events p
                WHERE p.project_id = e.project_id AND p.seq = e.seq - 1) AS previous_hash,
               (SELECT json_agg(json_build_array(note_id, section_id, digest)) FROM revisions r
                WHERE r.project_id = e.project_id AND r.seq = e.seq) AS revisions
        FROM events e WHERE project_id = %s AND seq = ANY(%s)"""
    events = rows(conn, _CheckedEvent, query, [project, seqs])
    return len(events) == len(seqs) and all(event.is_intact for event in events)


def intact(conn: Conn, project: str, section_records: list[SaltedRecord]) -> bool:
    """Tells whether these records match their digests, and their events match the hash chain."""
    if any(chain.salted(row.salt or "", row.record) != row.digest for row in section_records):
        return False
    return events_intact(conn, project, [row.seq for row in section_records])


class _EditRow(NamedTuple):
    note_id: str
    chain: list[str]
    seq: int


# An event's targets are the sections whose words it changed. A new version's event names only the
# note, so there every revision counts.
_EDITS = """
    SELECT n.id AS note_id, s.chain, r.seq
    FROM unnest(%(notes)s::text[], %(since)s::bigint[]) AS k(id, since)
    JOIN notes n ON n.project_id = %(project)s AND n.id = k.id AND n.seq > k.since
    JOIN sections s ON s.project_id = n.project_id AND s.note_id = n.id,
    LATERAL (SELECT r.seq FROM revisions r
             WHERE r.project_id = n.project_id AND r.note_id = n.id AND r.section_id = s.id
               AND r.seq > k.since
               AND (n.kind = ANY(%(versioned)s)
                    OR (SELECT s.id = ANY(targets) FROM events e
                        WHERE e.project_id = r.project_id AND e.seq = r.seq))
             ORDER BY r.seq DESC LIMIT 1) r"""


def edits(conn: Conn, project: str, since: dict[str, int]) -> dict[str, list[Edit]]:
    """Gives, for each note, the sections whose words changed after its log id in `since`.

    A blank line is no change.
    """
    params = {
        "project": project,
        "notes": list(since),
        "since": list(since.values()),
        "versioned": KINDS_WITH_VERSIONS,
    }
    found: dict[str, list[Edit]] = {}
    for row in rows(conn, _EditRow, _EDITS, params):
        found.setdefault(row.note_id, []).append(Edit(tuple(row.chain), row.seq))
    return found
