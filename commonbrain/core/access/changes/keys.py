"""Makes, revokes and reissues keys. An agent comes into being with its first key."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import ClassVar

from typing_extensions import TypedDict

from commonbrain.core.access.changes.principals import IssuedKey, NewKey, check_id_is_free, log_about, store_key
from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import MEMBER, PolicyRow, Principal, Space
from commonbrain.core.access.store import keys
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.access.store.keys import StoredKey
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.rules.refusal import Refusal

_LAST_DAY = datetime(9999, 12, 31, tzinfo=UTC)


class RevokedKey(TypedDict):
    """A key that no longer works."""

    key_id: str
    revoked: bool


class GivenUpKey(TypedDict):
    """The key that sent the request no longer works."""

    revoked: bool


class ReissuedKey(IssuedKey):
    """A new key, and the id of the one that it replaces."""

    replaces: str


def managed_key(conn: Conn, project: str, access: Access, key_id: str) -> tuple[StoredKey, Principal]:
    """Gives a key and its holder. Refuses one that this person may not manage as if it were missing."""
    key = keys.by_id(conn, project, key_id)
    if key:
        holder = access.policy.principals.get(key.principal_id)
        if holder and access.manages_keys_of(holder):
            return key, holder
    raise Refusal("NOT_FOUND", "No such key. `brain key list` shows their ids.")


def _warn_its_person(pending: PendingChange, holder: Principal) -> str:
    """Tells a person at once if someone else gets a key to their private space. Gives the words for the summary."""
    person = pending.policy.principals[holder.answers_to]
    if not person.human or person.id == pending.author.id:
        return ""
    pending.tell(person.id)
    return f". {pending.author.id} was shown the key, which reads the private notes of {person.id}"


class CreateKey(Op, stored_as="CreateKey"):
    """Makes a key for an agent, new or existing. Any person may make agents of their own."""

    agent: str
    role: str
    person: str | None = None
    local_model: bool = False
    name: str = ""
    must_be_new: bool = False
    # Whether it gets all of its person's roles, of which `role` is the first.
    has_persons_roles: bool = False
    key: NewKey

    def authorise(self, access: Access) -> None:
        who = access.who
        is_their_own = who.human and self.person == who.id and self.role in (MEMBER, *who.roles)
        if not access.manages and not is_their_own:
            why = "Only people make keys: an admin for anyone, others for agents of their own."
            raise Refusal("FORBIDDEN", why)

    def apply(self, pending: PendingChange) -> IssuedKey:
        role = pending.policy.known_role(self.role)
        person = pending.policy.known_person(self.person).id if self.person else None
        roles: tuple[str, ...] = (role,)
        if person and self.has_persons_roles:
            roles = pending.policy.principals[person].agent_roles
        agent = Principal(
            self.agent,
            human=False,
            roles=roles,
            person=person,
            name=self.name,
            local_model=self.local_model,
        )
        existing = check_id_is_free(pending, self.agent, human=False)
        if existing:
            self._check_same_agent(pending, existing, agent)
            agent = replace(agent, name=self.name or existing.name)
        rows: list[PolicyRow] = [agent]
        summary = f"{agent.id} joined as {agent.role}"
        if person:
            summary += f", for {person}"
        else:
            rows.append(Space(agent.home, owner=agent.id))
        pending.policy = pending.policy.changed(rows)
        log_about(pending, "agent_joined", agent, summary + _warn_its_person(pending, agent))
        return store_key(pending, agent, self.key)

    def _check_same_agent(self, pending: PendingChange, existing: Principal, agent: Principal) -> None:
        """Refuses to take over another agent's id, or to change what a live key of it may do."""
        if self.must_be_new or existing.person != agent.person:
            why = f"The id {agent.id} belongs to another agent. Choose a different one."
            raise Refusal("CONFLICT", why)
        differs = (existing.roles, existing.local_model) != (agent.roles, agent.local_model)
        if differs and keys.has_unrevoked(pending.connection(), pending.project, agent.id):
            raise Refusal(
                "CONFLICT",
                f"{agent.id} has a live key with another role or model setting, which this would "
                "change too. Revoke that key first, or choose a different agent id.",
            )


class _EndKey(Op):
    """Stops a key from working as soon as the change is recorded."""

    key_id: str
    reissue: ClassVar[bool] = False

    def authorise(self, access: Access) -> None:
        if not access.who.human:
            raise Refusal("FORBIDDEN", "Only people manage keys.")

    def at_once(self, conn: Conn, caller: Caller, change_id: str) -> None:
        managed_key(conn, caller.project, caller.access, self.key_id)
        keys.revoke(conn, self.key_id, change_id, reissued=self.reissue)


class RevokeKey(_EndKey, stored_as="RevokeKey"):
    """Revokes a key. Revoking it again logs nothing."""

    def apply(self, pending: PendingChange) -> RevokedKey:
        key, holder = managed_key(pending.connection(), pending.project, pending.access, self.key_id)
        if key.revoked_by == pending.change_id:
            log_about(pending, "agent_revoked", holder, f"A key of {holder.id} was revoked")
        return {"key_id": self.key_id, "revoked": True}


class ReissueKey(_EndKey, stored_as="ReissueKey"):
    """Replaces a key by one with the same label, tool sets, cursor and length of life."""

    key: NewKey
    reissue: ClassVar[bool] = True

    def apply(self, pending: PendingChange) -> ReissuedKey:
        old, holder = managed_key(pending.connection(), pending.project, pending.access, self.key_id)
        if not Access(pending.policy, holder).active:
            why = f"{holder.answers_to} was removed. Restore them with `brain person add --restore`."
            raise Refusal("CONFLICT", why)
        was_revoked_before = old.revoked_by != pending.change_id
        if was_revoked_before and old.reissued:
            why = "That key was already reissued. Reissue the one that replaced it."
            raise Refusal("CONFLICT", why)
        if was_revoked_before and not pending.access.manages:
            raise Refusal("FORBIDDEN", "Only an admin brings back a key that was revoked.")
        log_about(pending, "key_reissued", holder, f"{holder.id} has a new key{_warn_its_person(pending, holder)}")
        expires_at = None
        if old.expires_at:
            expires_at = pending.now + min(old.expires_at - old.created_at, _LAST_DAY - pending.now)
        kept = {"label": old.label, "tool_sets": old.tool_sets, "hosted": old.hosted, "expires_at": expires_at}
        issued = store_key(pending, holder, self.key.model_copy(update=kept), old.cursor)
        return {**issued, "replaces": self.key_id}


class GiveUpKey(Op, stored_as="GiveUpKey"):
    """Revokes the key that sends it, as a connector does when it is removed. Its proposals go on waiting."""

    def at_once(self, conn: Conn, caller: Caller, change_id: str) -> None:
        if caller.key_id:
            keys.give_up(conn, caller.key_id, change_id)

    def apply(self, pending: PendingChange) -> GivenUpKey:
        log_about(pending, "agent_revoked", pending.author, f"{pending.author.id} gave up its key")
        return {"revoked": True}
