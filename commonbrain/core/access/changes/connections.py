"""Makes the agent that `brain connect` sets up: one for each person, client and machine."""

from dataclasses import replace

from commonbrain.core.access.changes.principals import IssuedKey, NewKey, check_id_is_free, log_about, store_key
from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import Principal
from commonbrain.core.access.store import keys
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.rules.refusal import Refusal


class Connect(Op, stored_as="Connect"):
    """Gives the author an agent with their roles. If they have it already, its new key replaces the old ones."""

    agent: str
    # Names the client and the machine. A repeat is known by it.
    name: str
    key: NewKey

    def authorise(self, access: Access) -> None:
        if not access.who.human:
            raise Refusal("FORBIDDEN", "Only a person connects a client. Use your own key, not an agent's.")

    def apply(self, pending: PendingChange) -> IssuedKey:
        person = pending.author
        agent = Principal(self.agent, human=False, roles=person.agent_roles, person=person.id, name=self.name)
        existing = check_id_is_free(pending, self.agent, human=False)
        if existing is None:
            pending.policy = pending.policy.changed([agent])
            log_about(pending, "agent_joined", agent, f"{agent.id} joined as {agent.role}, for {person.id}")
            return store_key(pending, agent, self.key)
        if (existing.person, existing.name) != (person.id, self.name):
            raise Refusal("CONFLICT", f"Another agent has just taken the id {self.agent}. Connect again.")
        pending.policy = pending.policy.changed([replace(existing, roles=agent.roles)])
        log_about(pending, "key_reissued", agent, f"{agent.id} has a new key")
        cursor = keys.furthest_cursor(pending.connection(), pending.project, agent.id)
        # Before the new key is stored, so that this does not revoke it too.
        pending.then(
            lambda conn: keys.revoke_all_of(conn, pending.project, [agent.id], pending.change_id, reissued=True)
        )
        return store_key(pending, agent, self.key, cursor)
