"""From a key to who is calling. Asked of PostgreSQL on every request, so a revocation needs no time to spread."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from brain.rules.access import Access
from brain.rules.ids import digest
from brain.rules.policy import OWNER, Policy, Principal
from brain.rules.refusal import Refusal
from brain.store import policies
from brain.store.cache import Cache
from brain.store.database import Conn, Row

_accesses: Cache[Access] = Cache(5000)


def access(project: str, policy: Policy, who: Principal) -> Access:
    key, version = (project, who.id), (policy, who)
    return _accesses.get(key, version) or _accesses.put(key, version, Access(policy, who))


@dataclass(frozen=True)
class Caller:
    """A principal, and their project as it stood when they were recognised."""

    project: str
    project_name: str
    head: int
    policy_version: str
    policy: Policy
    who: Principal
    # None for the owner key, which belongs to the server and is stored in no project.
    key_id: str | None = None
    tool_sets: list[str] | None = None
    cursor: int = 0

    @cached_property
    def access(self) -> Access:
        return access(self.project, self.policy, self.who)


def _caller(conn: Conn, row: Row, principal_id: str, key: Row = None) -> Caller | None:
    policy = policies.load(conn, row.project_id, row.policy_version)
    if (who := policy.principals.get(principal_id)) is None:
        return None
    project = (row.project_id, row.name, row.head, row.policy_version, policy)
    return Caller(*project, who, key.id, key.tool_sets, key.cursor) if key else Caller(*project, who)


def by_key(conn: Conn, key: str) -> Caller:
    return _by(conn, "digest", digest(key))


def by_key_id(conn: Conn, key_id: str) -> Caller:
    """For something that stands for a key, such as a session of the panel."""
    return _by(conn, "id", key_id)


def _by(conn: Conn, column: Literal["digest", "id"], value: str) -> Caller:
    row = conn.execute(
        f"""SELECT c.id, c.principal_id, c.tool_sets, c.cursor, p.project_id, p.name, p.head, p.policy_version
           FROM credentials c JOIN projects p USING (project_id)
           WHERE c.{column} = %s AND c.revoked_at IS NULL AND (c.expires_at IS NULL OR c.expires_at > now())""",
        [value],
    ).fetchone()
    caller = _caller(conn, row, row.principal_id, row) if row else None
    if caller is None or not caller.access.active:
        raise Refusal("UNAUTHENTICATED", "This key is unknown, revoked or expired. Ask an admin for a new one.")
    return caller


def as_principal(conn: Conn, project: str, principal_id: str) -> Caller | None:
    """For work that the server does on a principal's behalf."""
    row = conn.execute("SELECT * FROM projects WHERE project_id = %s", [project]).fetchone()
    return _caller(conn, row, principal_id) if row else None


def project_ids(conn: Conn) -> list[str]:
    return [row.project_id for row in conn.execute("SELECT project_id FROM projects ORDER BY 1")]


def owner(conn: Conn, project: str | None) -> Caller:
    """The owner in one project, which need not be named if there is only one."""
    if project and (caller := as_principal(conn, project, OWNER)):
        return caller
    projects = project_ids(conn)
    if not project and len(projects) == 1 and (caller := as_principal(conn, projects[0], OWNER)):
        return caller
    if not projects:
        raise Refusal("NOT_FOUND", "There is no project yet. Make one with `brain project create ID`.", projects=[])
    choose = f"Name one of: {', '.join(projects)}."
    if project:
        raise Refusal("NOT_FOUND", f"No such project. {choose}", projects=projects)
    raise Refusal("INVALID", f"There are several projects. {choose}", projects=projects)


def save_cursors(conn: Conn, cursors: dict[str, int]) -> None:
    """Also notes that each key was seen. One statement a key, so that this can never deadlock with a commit."""
    for key_id, cursor in cursors.items():
        conn.execute(
            """UPDATE credentials SET cursor = greatest(cursor, %s), seen_at = now()
               WHERE id = %s AND set_config('synchronous_commit', 'off', true) = 'off'""",
            [cursor, key_id],
        )
