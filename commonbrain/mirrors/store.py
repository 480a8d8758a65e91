"""The SQL for sources and imports."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import NamedTuple

from psycopg.rows import scalar_row
from psycopg.types.json import Jsonb

from commonbrain.core.db.database import Conn, column, first_row, first_value, rows
from commonbrain.core.notes.store.origins import CAME_BEFORE
from commonbrain.mirrors.rules.mirror import Copy, FileRecord, Mirror, Outcome, State

_COLUMNS = ", ".join(field.name for field in fields(Mirror))
_MIRRORS = f"SELECT {_COLUMNS} FROM mirrors WHERE project_id = %s"
_FILES = "SELECT key, name, stamp, outcome, reason, note_id, waits_for FROM mirror_files WHERE mirror_id = %s"
# No round is under way or asked for, so the mirror has no workflow.
_AT_REST = "state IN ('current', 'failing')"


class Count(NamedTuple):
    outcome: Outcome
    files: int
    # How many of them the latest round worked on.
    lately: int


class _Sample(NamedTuple):
    note_id: str
    sample: list[str]


def load(conn: Conn, project: str, mirror_id: str) -> Mirror | None:
    return first_row(conn, Mirror, f"{_MIRRORS} AND id = %s", [project, mirror_id])


def in_project(conn: Conn, project: str) -> list[Mirror]:
    """Gives a project's sources and imports, newest first."""
    return rows(conn, Mirror, f"{_MIRRORS} ORDER BY created_at DESC", [project])


def source_ids(conn: Conn, project: str) -> set[str]:
    return set(column(conn, str, "SELECT id FROM mirrors WHERE project_id = %s AND kind <> 'import'", [project]))


def save(conn: Conn, mirror: Mirror) -> None:
    """Stores a new mirror, or a source's new settings. A round that is under way with the old ones stops."""
    conn.execute(
        """INSERT INTO mirrors (id, project_id, kind, address, into_folder, author_id, key_id, branch, patterns,
                                sensitivity, credential, every_seconds, modified_at, product, state, seen, next_at)
           VALUES (%(id)s, %(project_id)s, %(kind)s, %(address)s, %(into_folder)s, %(author_id)s, %(key_id)s,
                   %(branch)s, %(patterns)s, %(sensitivity)s, %(credential)s, %(every_seconds)s, %(modified_at)s,
                   %(product)s, %(state)s, %(seen)s,
                   CASE WHEN %(is_receiving)s THEN now() + interval '1 day' ELSE now() END)
           ON CONFLICT (id) DO UPDATE
           SET author_id = excluded.author_id, branch = excluded.branch, patterns = excluded.patterns,
               sensitivity = excluded.sensitivity, credential = excluded.credential,
               every_seconds = excluded.every_seconds, state = 'queued', asked = mirrors.asked + 1, version = '',
               attempt = '', is_leaving = false, next_at = now()
           WHERE mirrors.kind <> 'import'""",
        vars(mirror) | {"seen": Jsonb(mirror.seen), "is_receiving": mirror.state == "receiving"},
    )


def delete(conn: Conn, mirror_id: str) -> None:
    conn.execute("DELETE FROM mirrors WHERE id = %s", [mirror_id])


def mark_leaving(conn: Conn, mirror_id: str) -> None:
    """Stops a source and drops its credential. Its last round moves its notes into the trash."""
    query = """UPDATE mirrors SET is_leaving = true, credential = '', attempt = '', asked = asked + 1,
                                  state = 'queued', next_at = now()
               WHERE id = %s"""
    conn.execute(query, [mirror_id])


def forget_old_imports(conn: Conn) -> None:
    """Deletes the reports of imports that ended over a week ago."""
    conn.execute("DELETE FROM mirrors WHERE next_at IS NULL AND created_at < now() - interval '7 days'")


def ask(conn: Conn, mirror_id: str, seen: dict[str, str]) -> None:
    """Asks for a round now. If one is under way, another follows it."""
    query = """UPDATE mirrors SET asked = asked + 1, seen = seen || %s, next_at = now(),
                                  state = CASE state WHEN 'working' THEN state ELSE 'queued' END
               WHERE id = %s"""
    conn.execute(query, [Jsonb(seen), mirror_id])


def take_due(conn: Conn) -> list[Mirror]:
    """Gives the sources that are due for a poll, and puts off their next, so that no other worker takes them."""
    query = f"""UPDATE mirrors SET next_at = now() + make_interval(secs => every_seconds)
                WHERE {_AT_REST} AND next_at <= now() RETURNING {_COLUMNS}"""
    return rows(conn, Mirror, query)


def save_poll(conn: Conn, polled: Mirror, state: State, reason: str) -> bool:
    """Stores what a poll found. Gives False if a round has come in between, which knows better."""
    query = f"""
        UPDATE mirrors
        SET state = %(state)s::text, reason = %(reason)s,
            synced_at = CASE %(state)s WHEN 'current' THEN now() ELSE synced_at END,
            next_at = CASE %(state)s WHEN 'queued' THEN now() ELSE now() + make_interval(secs => every_seconds) END
        WHERE id = %(id)s AND {_AT_REST} AND asked = %(asked)s AND version = %(version)s"""
    return bool(conn.execute(query, vars(polled) | {"state": state, "reason": reason}).rowcount)


def seconds_until_due(conn: Conn, mirror_id: str) -> float | None:
    """Gives the time until a mirror's workflow has something to do, or None if it may end."""
    query = f"SELECT extract(epoch FROM next_at - now())::float FROM mirrors WHERE id = %s AND NOT {_AT_REST}"
    return first_value(conn, float, query, [mirror_id])


def begin_round(conn: Conn, mirror_id: str, attempt: str) -> Mirror | None:
    """Makes this attempt the only one that may write, and gives the mirror as it stands then."""
    query = f"""UPDATE mirrors SET attempt = %s, done = 0, total = 0, state = 'working'
                WHERE id = %s AND next_at IS NOT NULL RETURNING {_COLUMNS}"""
    return first_row(conn, Mirror, query, [attempt, mirror_id])


def note_progress(conn: Conn, mirror_id: str, attempt: str, done: int, total: int) -> bool:
    """Stores how far a round is. Gives False if the mirror is gone, or another attempt has taken over."""
    query = "UPDATE mirrors SET state = 'working', done = %s, total = %s WHERE id = %s AND attempt = %s"
    return bool(conn.execute(query, [done, total, mirror_id, attempt]).rowcount)


def end_round(conn: Conn, began: Mirror, attempt: str, version: str, reason: str, *, did_work: bool) -> bool:
    """Stores how a round ended, with a `reason` if it failed. Gives False if another attempt has taken over."""
    query = """
        UPDATE mirrors
        SET served = %(asked)s, version = %(version)s, reason = %(reason)s::text, rounds = rounds + %(did_work)s::int,
            seen = CASE WHEN asked > %(asked)s THEN seen ELSE '{}' END,
            synced_at = CASE %(reason)s WHEN '' THEN now() ELSE synced_at END,
            state = CASE WHEN asked > %(asked)s THEN 'queued' WHEN %(reason)s = '' THEN 'current' ELSE 'failing' END,
            next_at = CASE WHEN kind = 'import' THEN NULL WHEN asked > %(asked)s THEN now()
                           ELSE now() + make_interval(secs => every_seconds) END
        WHERE id = %(id)s AND attempt = %(attempt)s"""
    values = {"id": began.id, "asked": began.asked, "attempt": attempt, "version": version, "reason": reason}
    with conn.transaction():
        is_mine = bool(conn.execute(query, values | {"did_work": did_work}).rowcount)
        if is_mine and began.is_import:
            conn.execute("DELETE FROM mirror_parts WHERE mirror_id = %s", [began.id])
            # The name of a file that was sent by itself is that of its note, which may be erased.
            conn.execute("UPDATE mirrors SET address = '' WHERE id = %s AND address NOT ILIKE '%%.zip'", [began.id])
    return is_mine


def save_report(conn: Conn, mirror_id: str, sealed: str) -> None:
    conn.execute("UPDATE mirrors SET report = %s WHERE id = %s", [sealed, mirror_id])


def renew_credential(conn: Conn, began: Mirror, sealed: str) -> None:
    """Stores a credential that replaces the one with which a round began, unless a person has given another."""
    query = "UPDATE mirrors SET credential = %s WHERE id = %s AND credential = %s"
    conn.execute(query, [sealed, began.id, began.credential])


def lock_for_parts(conn: Conn, project: str, mirror_id: str) -> Mirror | None:
    return first_row(conn, Mirror, f"{_MIRRORS} AND id = %s FOR UPDATE", [project, mirror_id])


def part_sizes(conn: Conn, mirror_id: str) -> list[int]:
    return column(conn, int, "SELECT size FROM mirror_parts WHERE mirror_id = %s ORDER BY number", [mirror_id])


def add_part(conn: Conn, mirror: Mirror, number: int, size: int, sealed: bytes) -> None:
    query = "INSERT INTO mirror_parts (mirror_id, number, project_id, size, sealed) VALUES (%s, %s, %s, %s, %b)"
    conn.execute(query, [mirror.id, number, mirror.project_id, size, sealed])


def mark_received(conn: Conn, mirror_id: str) -> None:
    conn.execute("UPDATE mirrors SET state = 'queued', next_at = now() WHERE id = %s", [mirror_id])


def sealed_parts(conn: Conn, mirror_id: str) -> Iterator[bytes]:
    """Yields an import's parts in order, with one in memory at a time."""
    cursor = conn.cursor(binary=True, row_factory=scalar_row)
    for number in range(len(part_sizes(conn, mirror_id))):
        query = "SELECT sealed FROM mirror_parts WHERE mirror_id = %s AND number = %s"
        yield from cursor.execute(query, [mirror_id, number])


def files(conn: Conn, mirror_id: str) -> list[FileRecord]:
    return rows(conn, FileRecord, f"{_FILES} ORDER BY name, key", [mirror_id])


def files_with(conn: Conn, mirror_id: str, outcomes: Iterable[Outcome]) -> list[FileRecord]:
    query = f"{_FILES} AND outcome = ANY(%s) ORDER BY name, key"
    return rows(conn, FileRecord, query, [mirror_id, list(outcomes)])


def counts(conn: Conn, mirror: Mirror, hidden_ids: list[str]) -> list[Count]:
    """Counts a mirror's files by outcome, without those of the hidden notes."""
    latest = mirror.rounds + int(mirror.state == "working")
    query = """SELECT outcome, count(*) AS files, count(*) FILTER (WHERE round >= %s) AS lately FROM mirror_files
               WHERE mirror_id = %s AND (note_id IS NULL OR note_id <> ALL(%s)) GROUP BY outcome"""
    return rows(conn, Count, query, [latest, mirror.id, hidden_ids])


def save_files(conn: Conn, mirror: Mirror, records: Iterable[FileRecord]) -> None:
    """Stores what became of some files. The name of one whose note has been erased is not stored."""
    query = """
        INSERT INTO mirror_files (mirror_id, key, project_id, name, stamp, outcome, reason, note_id, waits_for, round)
        VALUES (%(mirror)s, %(key)s, %(project)s::text,
                CASE WHEN EXISTS (SELECT FROM notes WHERE project_id = %(project)s::text AND id = %(note_id)s::text
                                    AND path_key IS NULL) THEN '' ELSE %(name)s END,
                %(stamp)s, %(outcome)s, %(reason)s, %(note_id)s::text, %(waits_for)s, %(round)s)
        ON CONFLICT (mirror_id, key) DO UPDATE
        SET name = excluded.name, stamp = excluded.stamp, outcome = excluded.outcome, reason = excluded.reason,
            note_id = excluded.note_id, waits_for = excluded.waits_for, round = excluded.round"""
    shared = {"mirror": mirror.id, "project": mirror.project_id, "round": mirror.rounds + 1}
    conn.cursor().executemany(query, [vars(record) | shared for record in records])


def forget_stamps(conn: Conn, mirror_id: str) -> None:
    """Makes the next round look at every file, changed or not."""
    conn.execute("UPDATE mirror_files SET stamp = '' WHERE mirror_id = %s", [mirror_id])


def delete_files(conn: Conn, mirror_id: str, keys: list[str]) -> None:
    conn.execute("DELETE FROM mirror_files WHERE mirror_id = %s AND key = ANY(%s)", [mirror_id, keys])


def copies_in(conn: Conn, project: str, space: str) -> list[Copy]:
    """Gives the copies in a space. Those that are withdrawn come first, and those never made are left out."""
    query = """SELECT note_id, mirror_id, place, space, identity, content, written, is_withdrawn FROM mirror_copies c
               WHERE project_id = %s AND space = %s
                 AND EXISTS (SELECT FROM notes n WHERE n.project_id = c.project_id AND n.id = c.note_id)
               ORDER BY is_withdrawn DESC, note_id"""
    return rows(conn, Copy, query, [project, space])


def save_copies(conn: Conn, project: str, copies: Iterable[Copy]) -> None:
    query = """
        INSERT INTO mirror_copies (project_id, note_id, mirror_id, place, space, identity, content, written,
                                   is_withdrawn)
        VALUES (%(project)s, %(note_id)s, %(mirror_id)s, %(place)s, %(space)s, %(identity)s, %(content)s,
                %(written)s, %(is_withdrawn)s)
        ON CONFLICT (project_id, note_id) DO UPDATE
        SET mirror_id = excluded.mirror_id, place = excluded.place, identity = excluded.identity,
            content = excluded.content, written = excluded.written, is_withdrawn = excluded.is_withdrawn"""
    conn.cursor().executemany(query, [vars(copy) | {"project": project} for copy in copies])


def erased_ids(conn: Conn, project: str) -> set[str]:
    """Gives the ids of a project's erased notes."""
    return set(column(conn, str, "SELECT id FROM notes WHERE project_id = %s AND path_key IS NULL", [project]))


def has_copy(conn: Conn, project: str, note_id: str) -> bool:
    query = "SELECT true FROM mirror_copies WHERE project_id = %s AND note_id = %s"
    return bool(first_value(conn, bool, query, [project, note_id]))


def save_sample(conn: Conn, project: str, note_id: str, sample: list[str]) -> None:
    query = "UPDATE mirror_copies SET sample = %s WHERE project_id = %s AND note_id = %s"
    conn.execute(query, [sample, project, note_id])


def samples(conn: Conn, project: str, note_ids: list[str]) -> dict[str, list[str]]:
    """Gives the samples of those of these notes that have been erased and had a sentence."""
    query = "SELECT note_id, sample FROM mirror_copies WHERE project_id = %s AND note_id = ANY(%s) AND sample <> '{}'"
    return dict(rows(conn, _Sample, query, [project, note_ids]))


def erase(conn: Conn, project: str, note_id: str) -> None:
    """Drops the name of the file that an erased note came from, and the reports that may name the note."""
    conn.execute("UPDATE mirrors SET report = '' WHERE project_id = %s AND report <> ''", [project])
    query = """UPDATE mirror_files SET name = '', outcome = 'skipped', reason = %s, waits_for = NULL
               WHERE project_id = %s AND note_id = %s"""
    conn.execute(query, [CAME_BEFORE, project, note_id])


def unread_copies(conn: Conn, mirror: Mirror) -> list[Copy]:
    """Gives a mirror's documents that stand though their files' content was not read."""
    query = """SELECT note_id, mirror_id, place, space, identity, content, written, is_withdrawn FROM mirror_copies
               WHERE project_id = %s AND mirror_id = %s AND content = '-' AND NOT is_withdrawn"""
    return rows(conn, Copy, query, [mirror.project_id, mirror.id])


def forget_content(conn: Conn, project: str, note_id: str) -> None:
    """Notes that a copy does not hold its file's content after all, so that the same file is tried again."""
    query = "UPDATE mirror_copies SET content = '-' WHERE project_id = %s AND note_id = %s"
    conn.execute(query, [project, note_id])
