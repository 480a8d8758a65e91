"""The log as one principal's commits. The same log gives the same commits, in one go or a few at a time.

Call these inside one repeatable-read transaction, with a reader that was made inside it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

from brain.rules import chain
from brain.rules.notes import Note
from brain.rules.numbering import RESTORED
from brain.rules.policy import SYSTEM
from brain.rules.text import one_line
from brain.rules.vault import layout
from brain.rules.vault.horizon import Horizon, Step
from brain.rules.vault.layout import Commit
from brain.store import policies
from brain.store.cache import Cache
from brain.store.database import Row
from brain.views.reader import Reader
from brain.views.vault_proposals import proposal_pages

Store = Callable[[bytes], str]
"""Takes a file's content, and gives what a commit may call it."""

_steps: Cache[list[Step]] = Cache(200)

_RECORDS = """
    SELECT r.note_id, r.seq, r.section_id, r.record
    FROM notes n JOIN revisions r ON r.project_id = n.project_id AND r.note_id = n.id
    WHERE n.project_id = %(project)s AND n.space = ANY(%(spaces)s) AND n.path_key IS NOT NULL AND r.record IS NOT NULL
      {}
    ORDER BY r.note_id, r.seq, r.section_id"""
_CHANGED = "AND n.id = ANY(ARRAY(SELECT note_id FROM revisions WHERE project_id = %(project)s AND seq > %(after)s))"

_EVENTS = """
    SELECT seq, ts, type, author_id, targets, words->>'summary' AS summary, facts->>'focus' AS focus,
           facts->>'proposal_id' AS proposal_id, facts->'approved_by' AS approved_by, facts->'follows' AS follows
    FROM events WHERE project_id = %s AND seq > %s ORDER BY seq"""


def _horizon(reader: Reader) -> Horizon:
    version = reader.caller.policy_version
    if (steps := _steps.get(reader.project, version)) is None:
        query = "SELECT seq, facts->'policy' FROM events WHERE project_id = %s AND facts ? 'policy' ORDER BY seq"
        steps = [
            Step(seq, *([policies.row(*row) for row in policy[name]] for name in ("put", "dropped", "replaced")))
            for seq, policy in reader.conn.execute(query, [reader.project])
        ]
        _steps.put(reader.project, version, steps)
    return Horizon(reader.access, steps, reader.step)


class History:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.horizon = reader, _horizon(reader)

    def hash_at(self, seq: int) -> str:
        query = "SELECT hash FROM events WHERE project_id = %s AND seq = %s"
        row = self.reader.conn.execute(query, [self.reader.project, seq]).fetchone()
        return str(row.hash) if row else ""

    def continues(self, seq: int, hash: str) -> bool:
        """Whether the commits made when the log ended at this event are sure to be the same now."""
        reader = self.reader
        if self.horizon.shifted > seq or not hash or self.hash_at(seq) != hash:
            return False
        gone = reader.conn.execute(
            """SELECT FROM events WHERE project_id = %(project)s AND type = 'note_erased' AND seq > %(seq)s
               UNION ALL
               SELECT FROM revisions r JOIN notes n ON n.project_id = r.project_id AND n.id = r.note_id
               WHERE r.project_id = %(project)s AND r.seq > %(seq)s AND r.section_id = '' AND n.first_seq <= %(seq)s
                 AND n.space = ANY(%(spaces)s) AND r.record->>'sensitivity' <> ALL(%(labels)s)
               LIMIT 1""",
            {"project": reader.project, "seq": seq, "spaces": reader.access.spaces, "labels": [*reader.access.labels]},
        )
        return not gone.rowcount

    def commits(self, after: int, store: Store, *, generated: bool = True) -> Iterator[Commit]:
        """Those after a log entry. Every file's content goes to `store` before the first commit comes."""
        reader, start = self.reader, self.horizon.start
        events = {row.seq: row for row in reader.conn.execute(_EVENTS, [reader.project, max(after, start - 1)])}
        files: dict[int, dict[str, str | None]] = defaultdict(dict)
        # A summary may speak of any target, so it is shown only once each has been seen in the vault.
        unseen: dict[int, set[str]] = {}
        for rows in self._notes(after):
            path, text, seen = None, "", set[str]()
            revised = {row.seq for row in rows}
            for seq, note, readable in self._states(rows, after, start):
                now = (str(note.path), layout.render(note, readable)) if readable and not note.path.trashed else None
                if seq > after and now != (path and (path, text)):
                    if path:
                        files[seq].setdefault(path, None)
                    if now:
                        files[seq][now[0]] = store(now[1].encode())
                    if seq in revised:
                        event = events[seq]
                        unseen.setdefault(seq, {*event.targets, event.focus} - {None}).difference_update(seen, readable)
                (path, text), seen = now or (None, ""), readable
        if generated:
            if after < start:
                files[start][layout.GUIDE] = store(layout.guide(reader.project, reader.who).encode())
                files[start][".gitignore"] = store(layout.IGNORED.encode())
            for seq, page in proposal_pages(reader, list(events.values())):
                files[seq][layout.PROPOSALS] = store(page.encode())
            files |= {seq: files[seq] for seq, event in events.items() if event.type == RESTORED}
        for seq in sorted(files):
            yield self._commit(events[seq], files[seq], unseen.get(seq))

    def present(self) -> Iterator[tuple[str, bytes]]:
        """Each note's path and content, as the newest commit has them."""
        head = self.reader.head
        for rows in self._notes(0):
            for _, note, readable in self._states(rows, head, head):
                if readable and not note.path.trashed:
                    yield str(note.path), layout.render(note, readable).encode()

    def _notes(self, after: int) -> Iterator[list[Row]]:
        reader = self.reader
        given = {"project": reader.project, "spaces": reader.access.spaces, "after": after}
        with reader.conn.cursor("vault") as cursor:
            cursor.itersize = 2000
            cursor.execute(_RECORDS.format(_CHANGED if after else ""), given)
            for _, rows in groupby(cursor, lambda row: row.note_id):
                yield list(rows)

    def _states(self, rows: list[Row], after: int, start: int) -> Iterator[tuple[int, Note, set[str]]]:
        """The note, and which sections of it the vault shows: at `after`, and wherever either may change later."""
        horizon, note_id = self.horizon, rows[0].note_id
        records = [row for row in rows if row.section_id == chain.NOTE_RECORD]
        if records[-1].record["sensitivity"] not in horizon.access.labels:
            return
        for earlier, later in pairwise(records):
            if earlier.record["sensitivity"] not in horizon.access.labels:
                start = max(start, later.seq)
        guarded = note_id in self.reader.policy.guarded_notes
        now = self.reader.places({row.section_id for row in rows} - {chain.NOTE_RECORD}) if guarded else None
        by_seq = {seq: list(group) for seq, group in groupby(rows, lambda row: row.seq)}
        replay = chain.Replay(note_id)
        for seq in sorted({*by_seq, *horizon.openings(note_id, records[-1].record["space"]), after, start}):
            for row in by_seq.get(seq, ()):
                replay.apply(row.section_id, row.record)
            if seq >= max(after, start) and (note := replay.note):
                since = {id: horizon.since(up) for id, up in note.chains.items() if now is None or id in now}
                yield seq, note, {id for id, first in since.items() if first and first <= seq}

    def _commit(self, event: Row, files: dict[str, str | None], unseen: set[str] | None) -> Commit:
        """`unseen` is None if the event revised none of these files."""
        project, time = self.reader.project, int(event.ts.timestamp())
        if event.type == RESTORED:
            message = layout.message(event.summary, project, event.seq, f"{layout.UNDOES}: {event.follows}")
            return Commit(event.seq, time, message, files=files)
        if unseen is None:
            subject = "Update your proposals" if [*files] == [layout.PROPOSALS] else "Add notes that you may now read"
            return Commit(event.seq, time, layout.message(subject, project, event.seq), files=files)
        subject = event.summary if event.summary and not unseen else f"Changed {min(files)}"
        approvals = [f"Approved-by: {self.horizon.name(each, event.seq)}" for each in event.approved_by or ()]
        message = layout.message(one_line(subject), project, event.seq, *approvals)
        if event.author_id == SYSTEM:
            return Commit(event.seq, time, message, files=files)
        author = self.horizon.name(event.author_id, event.seq)
        return Commit(event.seq, time, message, author, layout.email(project, event.author_id), files)
