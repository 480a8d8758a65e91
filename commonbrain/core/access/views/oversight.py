"""Shows how current each agent is, and what each role may do."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from commonbrain.core.access.rules.access import of_role
from commonbrain.core.access.rules.policy import LevelName
from commonbrain.core.access.rules.policy_file import PolicyFile
from commonbrain.core.access.store.live_keys import IS_LIVE
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.db.database import rows
from commonbrain.core.notes.rules.note import Chain
from commonbrain.core.notes.rules.paths import COMPANY
from commonbrain.core.rules.text import stamp

AgentState = Literal["revoked", "expired", "unconnected", "current", "behind", "stale"]

_STALE_AFTER = timedelta(days=1)

_AGENTS = f"""
    SELECT k.id, k.live_keys, k.all_revoked, k.is_connected, k.seen_at,
           now() - (SELECT ts FROM events
                    WHERE project_id = %(project)s AND seq > k.cursor AND k.live_keys > 0
                      AND importance <> 'low' AND author_id <> k.id AND %(company)s = ANY(spaces)
                    ORDER BY seq LIMIT 1) AS behind_for
    FROM (SELECT principal_id AS id, max(cursor) AS cursor, max(seen_at) AS seen_at,
                 count(*) FILTER (WHERE {IS_LIVE}) AS live_keys,
                 bool_and(revoked_at IS NOT NULL) AS all_revoked,
                 bool_or({IS_LIVE} AND seen_at IS NOT NULL) AS is_connected
          FROM credentials WHERE project_id = %(project)s AND principal_id = ANY(%(agents)s)
          GROUP BY 1) k
    ORDER BY k.live_keys = 0, k.id"""


class AgentStanding(TypedDict):
    """An agent, and whether it keeps up with the log."""

    agent_id: str
    name: str
    role: str
    person: str | None
    state: AgentState
    seen_at: str | None
    local_model: bool


class RoleMatrixRow(TypedDict):
    """Each role's level on one place. `own` lists the roles with a grant on that very place."""

    target: str
    levels: dict[str, LevelName]
    own: list[str]


class RoleMatrix(TypedDict):
    """What each role may do in Company."""

    roles: list[str]
    rows: list[RoleMatrixRow]


class _AgentKeys(NamedTuple):
    """What all of an agent's keys come to."""

    id: str
    live_keys: int
    all_revoked: bool
    # Whether a key that still works has been used.
    is_connected: bool
    seen_at: datetime | None
    behind_for: timedelta | None

    @property
    def state(self) -> AgentState:
        if self.all_revoked:
            return "revoked"
        if not self.live_keys:
            return "expired"
        if not self.is_connected:
            return "unconnected"
        if self.behind_for is None:
            return "current"
        if self.behind_for < _STALE_AFTER:
            return "behind"
        return "stale"


def agents(reader: Reader) -> list[AgentStanding]:
    """Lists every agent for an admin, and for anyone else their own.

    An agent is behind from the first notable change in Company that it has not fetched, and stale
    a day later.
    """
    agent_ids = [
        who.id
        for who in reader.policy.principals.values()
        if not who.human and (reader.access.manages or who.person == reader.who.id)
    ]
    params = {"project": reader.project, "agents": agent_ids, "company": COMPANY}
    listed: list[AgentStanding] = []
    for keys in rows(reader.conn, _AgentKeys, _AGENTS, params):
        agent = reader.policy.principals[keys.id]
        listed.append(
            {
                "agent_id": agent.id,
                "name": agent.name or agent.id,
                "role": agent.role,
                "person": agent.person,
                "state": keys.state,
                "seen_at": stamp(keys.seen_at) if keys.seen_at else None,
                "local_model": agent.local_model,
            }
        )
    return listed


def matrix(reader: Reader) -> RoleMatrix:
    """Gives each role's level on Company, the seven files, and their headings."""
    policy = reader.policy
    roles = {role: of_role(policy, role) for role in policy.role_names}
    matrix_rows: list[RoleMatrixRow] = [
        {
            "target": name,
            "levels": {role: access.level(chain).word for role, access in roles.items()},
            "own": [role for role in roles if f"role:{role}" in policy.grants.get(chain[0], ())],
        }
        for name, chain in _matrix_places(reader).items()
    ]
    return {"roles": list(roles), "rows": matrix_rows}


def _matrix_places(reader: Reader) -> dict[str, Chain]:
    """Gives the places by name. A heading below the second level is one only if it has a grant."""
    file = PolicyFile(reader.policy, reader.starters)
    places: dict[str, Chain] = {COMPANY: (COMPANY,)}
    for name, view in reader.starters.items():
        for section in (view.root, *view.outline):
            if section.level <= 2 or section.id in reader.policy.grants:
                places[file.name_of(section.id) or name] = view.note.chains[section.id]
    return places
