"""Records a request as a change, or recognises it as one that was recorded before."""

from dataclasses import dataclass

from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn, rows
from commonbrain.core.ledger.changes import repeats
from commonbrain.core.ledger.changes.change import Change, Op
from commonbrain.core.ledger.rules import retries
from commonbrain.core.ledger.store import changes
from commonbrain.core.ledger.store.changes import NewChange, Recorded
from commonbrain.core.ledger.store.ledger import Settled
from commonbrain.core.rules.ids import digest
from commonbrain.core.rules.text import check_no_secret


@dataclass(frozen=True)
class Request:
    """A change, with who sent it and what a retry of it is recognised by."""

    change_id: str
    project: str
    author_id: str
    key_id: str | None
    change: Change
    # A digest of what the caller sent. The change itself may differ between tries, since it can
    # hold a new key's hash.
    fingerprint: str
    retry_key: str | None = None


def check(change: Change, caller: Caller | None) -> None:
    """Refuses whatever can be refused before anything is stored."""
    for op in change.ops:
        if caller:
            op.authorise(caller.access)
        op.check()
        check_no_secret(op.model_dump(exclude=op.credentials))
    check_no_secret([change.summary, change.subagent])


def first_try(request: Request) -> NewChange:
    """Gives the row of a request that repeats no earlier one."""
    fingerprint = digest(f"{request.project} {request.author_id} {request.fingerprint}")
    retry_key = retries.made_up_change_key(fingerprint)
    if request.retry_key:
        retry_key = retries.change_key(request.retry_key)
    return NewChange(
        project_id=request.project,
        author_id=request.author_id,
        retry_key=retry_key,
        id=request.change_id,
        key_id=request.key_id,
        fingerprint=fingerprint,
        aim=repeats.aim_of(request.change),
        decides=request.change.ops[0].decides,
        payload=request.change.dump(),
    )


def record(conn: Conn, request: Request, caller: Caller | None = None) -> Recorded | Settled:
    """Stores the change, or gives the earlier one if this is a retry. Running it twice records once."""
    new = first_try(request)
    earlier = None if request.retry_key else changes.latest_with_fingerprint(conn, new.fingerprint)
    if earlier:
        if earlier.id == new.id or repeats.is_retry(conn, new.author_id, request.change, earlier):
            return earlier.state
        new = new._replace(retry_key=retries.made_up_change_key(new.fingerprint, after=earlier.id))
    if _insert(conn, new, request.change.ops, caller):
        return Recorded(new.id)
    first = changes.with_retry_key(conn, new.project_id, new.author_id, new.retry_key)
    retries.check_same_request(first.fingerprint, new.fingerprint)
    return first.state


def _insert(conn: Conn, new: NewChange, ops: list[Op], caller: Caller | None) -> bool:
    """Stores the change together with what its operations do at once. Gives False for a retry."""
    # A transaction is two more round trips, so only the few operations that need one get one.
    if caller is None or all(type(op).at_once is Op.at_once for op in ops):
        return changes.insert(conn, new)
    with conn.transaction():
        is_new = changes.insert(conn, new)
        if is_new:
            for op in ops:
                op.at_once(conn, caller, new.id)
    return is_new


def settled(conn: Conn, change_ids: list[str]) -> list[Settled]:
    """Gives those of these changes that have an outcome."""
    query = """SELECT id, project_id, status, outcome FROM changes
               WHERE id = ANY(%s) AND status <> 'recorded'"""
    return rows(conn, Settled, query, [change_ids])
