"""The steps from an uploaded file to a document. Each is safe to repeat, and does nothing if the upload is gone."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice

from psycopg.types.json import Jsonb

from brain.changes import commit, recording
from brain.changes import documents as changes
from brain.changes.model import Change
from brain.changes.work import Work
from brain.rules import documents, ids, passages, paths
from brain.rules.chain import canonical
from brain.rules.documents import Filing, Text
from brain.rules.jobs import Job
from brain.rules.moving import CAME_BEFORE
from brain.rules.notes import Note
from brain.rules.refusal import Refusal, Result
from brain.rules.text import one_line
from brain.settings import Settings
from brain.store import index, notes, uploads
from brain.store.callers import Caller
from brain.store.database import Conn, Row, lock
from brain.store.ledger import Ledger

_MOST_ATTEMPTS = 8
_AT_ONCE = 256
_SUMMARY_CHARS = 160


def accept(
    conn: Conn, settings: Settings, caller: Caller, filing: Filing, data: bytes, retry_key: str | None
) -> tuple[Row, Result]:
    """Stores the file if its uploader could file it now. Gives its upload, and a remark if that is an earlier one."""
    project, path_key = caller.project, paths.note(filing.path).key
    digest = hashlib.sha256(data).hexdigest()
    fingerprint = ids.digest(canonical([asdict(filing), digest]))
    with conn.transaction():
        for space, name in (41, retry_key or path_key), (42, path_key):
            conn.execute("SELECT pg_advisory_xact_lock(%s::int, hashtext(%s))", [space, f"{project} {name}"])
        mine = f"SELECT {uploads.COLUMNS} FROM uploads WHERE project_id = %s AND author_id = %s AND retry_key = %s"
        if retry_key and (first := conn.execute(mine, [project, caller.who.id, ids.digest(retry_key)]).fetchone()):
            if first.status == "erased":
                raise Refusal("NOT_FOUND", "This upload was stored before, and has been erased since.", erased=True)
            if first.fingerprint != fingerprint:
                raise Refusal("INVALID", "This idempotency key was used for a different request. Use a new one.")
            return first, {"replayed": True}
        waiting = conn.execute(
            f"""SELECT {uploads.COLUMNS} FROM uploads WHERE project_id = %s AND path_key = %s
                AND status IN ('queued', 'working') ORDER BY ordinal DESC LIMIT 1""",
            [project, path_key],
        ).fetchone()
        if waiting and not retry_key and (waiting.author_id, waiting.fingerprint) == (caller.who.id, fingerprint):
            return waiting, {"replayed": True}

        upload_id = ids.new_id("up")
        trial = Work(Ledger(conn, project, lock=False), settings, caller.who, "", caller.key_id)
        old = changes.at(trial, filing)
        fresh_id = ids.imported_note(path_key) if filing.imported else ids.new_id("n")
        note_id = old.id if old else waiting.note_id if waiting else fresh_id
        if filing.imported and not old and notes.ever_was(conn, project, fresh_id):
            raise Refusal("CONFLICT", CAME_BEFORE, came_before=True)
        current = uploads.behind(conn, project, [note_id]).get(note_id) if old else None
        same = current and not waiting and current.digest == digest and filing.title in ("", current.filing["title"])
        if filing.imported and old:
            # Its readers and its label stay too.
            if same:
                return current, {"changed": False}
            raise Refusal("CONFLICT", "A different document is at that path, and is kept.")
        if same:
            changes.file(trial, filing, note_id, None)
            if not trial.revisions and not any(trial.policy.since(trial.ledger.policy)):
                return current, {"changed": False}
        changes.file(trial, filing, note_id, Text("", []).sections(note_id, upload_id, ""))
        [row] = conn.execute(
            f"""INSERT INTO uploads (id, project_id, author_id, key_id, retry_key, fingerprint, note_id, path_key,
                                     filing, digest, original)
                VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %b) RETURNING {uploads.COLUMNS}""",
            [
                *(upload_id, project, caller.who.id, caller.key_id, ids.digest(retry_key or upload_id), fingerprint),
                *(note_id, path_key, Jsonb(asdict(filing)), digest, data),
            ],
        )
        return row, {}


def begin_step(conn: Conn, job: Job) -> Row:
    """The upload, if there is work to do on it. A file that brings down the worker each time is given up."""
    counted = conn.execute(
        """UPDATE uploads SET status = 'working', attempts = attempts + 1
           WHERE id = %s AND status IN ('queued', 'working') RETURNING attempts""",
        [job.id],
    ).fetchone()
    if counted and counted.attempts > _MOST_ATTEMPTS:
        uploads.fail(conn, job.id, "Work on the file was cut off again and again. See the server's log and its memory.")
    upload = uploads.load(conn, job.project, job.id)
    return upload if upload and upload.status == "working" else None


def keep_text(conn: Conn, upload_id: str, text: Text, redacted: int, unread_pages: list[int]) -> None:
    report = {
        "chars": sum(len(each.text) for each in text.sections("", upload_id, "")),
        "summary": one_line(" ".join(part[1][:1000] for part in text.parts[:20]), _SUMMARY_CHARS),
        "redacted": redacted,
        "unread_pages": unread_pages,
    }
    conn.execute(
        """UPDATE uploads SET extracted = %b, report = %s, original = CASE WHEN %s THEN original END
           WHERE id = %s AND status = 'working'""",
        [text.dump(), Jsonb(report), not redacted, upload_id],
    )


def _batches(upload: Row, text: Text) -> Iterator[tuple[int, list[index.Wanted]]]:
    note = Note(upload.note_id, paths.note(upload.filing["path"]), ())
    name, sections = passages.name_of(note), text.sections(note.id, upload.id, upload.author_id)
    every = [(section.id, passage) for section in sections for passage in passages.of_section(section, name)]
    total, every = len(every), every[upload.indexed :][::-1]
    while every:
        batch = [every.pop() for _ in range(min(_AT_ONCE, len(every)))]
        yield total, [index.Wanted(note.id, section_id, 0, [passage]) for section_id, passage in batch]


def index_ahead(conn: Conn, upload: Row) -> None:
    """Writes the passages where no search sees them yet, a few at a time: other writes go on in between."""
    done = upload.indexed
    text = uploads.text(conn, upload.id)
    for total, batch in _batches(upload, text) if text else ():
        for each in batch:
            # Counted before the lock is taken, and remembered.
            _ = each.passages[0].counted
        with conn.transaction():
            lock(conn, upload.project_id)
            if not conn.execute(
                "UPDATE uploads SET indexed = %s, passages = %s WHERE id = %s AND indexed = %s AND status = 'working'",
                [done + len(batch), total, upload.id, done],
            ).rowcount:
                return
            index.add(conn, upload.project_id, batch)
        done += len(batch)


def publish(conn: Conn, settings: Settings, upload: Row, workflow_id: str) -> list[Job]:
    change_id, change = ids.change_id(upload.id), Change([changes.PublishDocument(upload_id=upload.id)])
    who = (upload.project_id, upload.author_id, upload.key_id)
    recording.record(conn, recording.Request(change_id, *who, change, upload.id, upload.id))
    jobs = commit.commit(conn, settings, upload.project_id, workflow_id)
    for row in recording.settled(conn, [change_id]):
        if row.status == "refused":
            uploads.fail(conn, upload.id, row.outcome.get("error", "The document was erased."))
    return jobs


def sweep(conn: Conn, job: Job) -> str:
    """Removes the passages of the version that was replaced, or this upload's own if it failed."""
    upload = uploads.load(conn, job.project, job.id)
    if upload is None:
        return "erased"
    dead = """SELECT number FROM passages WHERE project_id = %(project)s AND note_id = %(note)s
              AND (seq > 0 OR starts_with(section_id, %(own)s))
              AND section_id NOT IN (SELECT unnest(section_ids) FROM notes
                                     WHERE project_id = %(project)s AND id = %(note)s)
              AND (%(among)s::int[] IS NULL OR number = ANY(%(among)s)) ORDER BY 1"""
    given = {"project": job.project, "note": upload.note_id, "own": documents.first_section(upload.id)}
    numbers = (row.number for row in conn.execute(dead, {**given, "among": None}))
    while batch := list(islice(numbers, _AT_ONCE)):
        with conn.transaction():
            lock(conn, job.project)
            # Asked again under the lock: an undo may have brought the old version back.
            index.delete(conn, job.project, [row.number for row in conn.execute(dead, {**given, "among": batch})])
    conn.execute("UPDATE uploads SET finished = true WHERE id = %s AND status IN ('ready', 'failed')", [job.id])
    return str(upload.status)
