"""Ends a hosted app's key when one of its refresh tokens turns out to be in two hands."""

from commonbrain.core.access.changes.keys import GivenUpKey, GiveUpKey
from commonbrain.core.access.changes.principals import log_about
from commonbrain.core.access.store import keys
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes.pending_change import PendingChange


class GiveUpStolenKey(GiveUpKey, stored_as="GiveUpStolenKey"):
    """Revokes the key that sends it, and tells its person why."""

    def at_once(self, conn: Conn, caller: Caller, change_id: str) -> None:
        if caller.key_id:
            keys.revoke(conn, caller.key_id, change_id)

    def apply(self, pending: PendingChange) -> GivenUpKey:
        agent = pending.author
        summary = f"{agent.id} was disconnected, since one of its tokens was used twice and may be stolen"
        log_about(pending, "agent_revoked", agent, summary)
        pending.tell(agent.answers_to)
        return {"revoked": True}
