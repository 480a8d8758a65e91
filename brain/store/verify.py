"""Checking a project's hash chain, and the text that it vouches for."""

from bisect import bisect_left
from collections import defaultdict

from brain.rules import chain
from brain.rules.refusal import Result
from brain.store.database import Conn, Row

_PAGE = 1000


def _fault(event: Row, previous: str, revisions: list[Row], erased_after: dict[str, int]) -> str | None:
    if chain.event_hash(previous, event._asdict()) != event.hash:
        return "the event does not match its hash"
    if event.words is None:
        if not any(erased_after.get(id, 0) > event.seq for id in event.touched):
            return "the event's text is gone, and no erasure accounts for it"
    elif chain.words_digest(event.salt or "", event.words, event.twin) != event.digest:
        return "the event's text does not match its digest"
    digests = [(row.note_id, row.section_id, row.digest) for row in revisions]
    if (chain.revisions_digest(digests) if digests else None) != event.facts.get("revisions"):
        return "a revision was added, removed or replaced"
    for row in revisions:
        if row.record is None:
            if erased_after.get(row.note_id, 0) <= event.seq:
                return f"a revision of note {row.note_id} is gone, and no erasure accounts for it"
        elif chain.salted(row.salt or "", row.record) != row.digest:
            return f"the revision of note {row.note_id}, section {row.section_id or '-'} does not match its digest"
    return None


def verify(conn: Conn, project: str) -> Result:
    """Walks the whole log, and stops at the first event that is not as it was written."""
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        [head] = conn.execute("SELECT head, head_hash FROM projects WHERE project_id = %s", [project])
        erasures = conn.execute(
            "SELECT seq, facts FROM events WHERE project_id = %s AND type = 'note_erased' ORDER BY seq", [project]
        )
        erased_after = {row.facts.get("erased"): row.seq for row in erasures}
        count, seq, previous = 0, 0, ""
        page = "SELECT * FROM events WHERE project_id = %s AND seq > %s AND seq <= %s ORDER BY seq LIMIT %s"
        beside = "SELECT * FROM revisions WHERE project_id = %s AND seq > %s AND seq <= %s"
        while events := conn.execute(page, [project, seq, head.head, _PAGE]).fetchall():
            # A revision under an id that a restore leapt over falls to the next event, which does not vouch for it.
            ids, revisions = [event.seq for event in events], defaultdict(list)
            for row in conn.execute(beside, [project, seq, ids[-1]]):
                revisions[ids[bisect_left(ids, row.seq)]].append(row)
            for event in events:
                if event.facts.get("follows", event.seq - 1) != seq:
                    return {"intact": False, "log_id": seq + 1, "fault": "it is missing"}
                if fault := _fault(event, previous, revisions[event.seq], erased_after):
                    return {"intact": False, "log_id": event.seq, "fault": fault}
                count, seq, previous = count + 1, event.seq, event.hash
    if (seq, previous) != (head.head, head.head_hash):
        return {"intact": False, "log_id": seq + 1, "fault": "the log ends before the project's recorded head"}
    return {"intact": True, "events": count, "head_hash": previous}
