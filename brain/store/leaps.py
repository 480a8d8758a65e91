"""The leaps in a project's log ids, one for each restore."""

from datetime import datetime

from brain.rules import numbering
from brain.rules.ids import new_id
from brain.rules.numbering import RESTORED, Numbering
from brain.rules.policy import SYSTEM
from brain.rules.text import stamp
from brain.store.database import Conn
from brain.store.ledger import Entry, Ledger


def make(conn: Conn, project: str, taken_at: datetime) -> None:
    """Tells everyone of the restore, under an id that lies beyond whatever cursor they hold."""
    ledger = Ledger(conn, project)
    everyone = sorted(each.id for each in ledger.policy.principals.values() if not each.removed)
    facts = {"role": SYSTEM, "follows": ledger.head, "to": everyone, "notify": everyone}
    summary = f"Restored from a backup of {stamp(taken_at)}. Whatever happened after entry {ledger.head} is undone"
    ledger.head += numbering.leap(ledger.now - taken_at)
    ledger.append(Entry(RESTORED, facts=facts, words={"summary": summary}), new_id("ch"), SYSTEM, [], ledger.policy)
    ledger.flush()


def load(conn: Conn, project: str) -> Numbering:
    query = "SELECT (facts->'follows')::bigint, seq FROM events WHERE project_id = %s AND type = %s ORDER BY seq"
    return Numbering([(before, seq - before - 1) for before, seq in conn.execute(query, [project, RESTORED])])
