"""Finds who is calling. PostgreSQL is asked on every request, so a revocation holds at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import OWNER, Policy, Principal
from commonbrain.core.access.store import policies, tokens
from commonbrain.core.db.cache import Cache
from commonbrain.core.db.database import Conn, Statement, column, first_row
from commonbrain.core.rules.ids import digest, is_hosted_token
from commonbrain.core.rules.refusal import Refusal

# By project, for one policy at a time: each `Access` keeps its whole policy in memory.
_accesses: Cache[dict[Principal, Access]] = Cache(200)


def access(project: str, policy: Policy, who: Principal) -> Access:
    """Gives a principal's `Access`, which requests share so that what it has worked out is kept."""
    known = _accesses.get(project, policy) or _accesses.put(project, policy, {})
    return known.get(who) or known.setdefault(who, Access(policy, who))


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
    # Whether the key is a hosted app's, such as ChatGPT's.
    hosted: bool = False
    # Whether a long text is sent in pages. It is over MCP, whose clients cut a long answer.
    reads_in_pages: bool = False

    @cached_property
    def access(self) -> Access:
        return access(self.project, self.policy, self.who)

    def brought_up_to(self, now: "Caller") -> "Caller":
        """Gives this caller, with their key, in the project as it stands for `now`."""
        return replace(self, head=now.head, policy_version=now.policy_version, policy=now.policy, who=now.who)


class _CallerRow(NamedTuple):
    project_id: str
    name: str
    head: int
    policy_version: str
    principal_id: str
    key_id: str | None = None
    tool_sets: list[str] | None = None
    cursor: int = 0
    hosted: bool = False


_LIVE_KEY = """p.project_id, p.name, p.head, p.policy_version,
               c.principal_id, c.id AS key_id, c.tool_sets, c.cursor, c.hosted
               FROM credentials c JOIN projects p USING (project_id)
               WHERE c.revoked_at IS NULL AND (c.expires_at IS NULL OR c.expires_at > now())"""


def _caller(conn: Conn, row: _CallerRow | None) -> Caller | None:
    """Builds the caller with its project's policy. Gives None for no row, or for an unknown principal."""
    if row is None:
        return None
    return _under(policies.load(conn, row.project_id, row.policy_version), row)


def _under(policy: Policy, row: _CallerRow) -> Caller | None:
    who = policy.principals.get(row.principal_id)
    if who is None:
        return None
    return Caller(
        row.project_id,
        row.name,
        row.head,
        row.policy_version,
        policy,
        who,
        row.key_id,
        row.tool_sets,
        row.cursor,
        row.hosted,
    )


def by_key(conn: Conn, key: str) -> Caller:
    """Gives the holder of a live key, or of a hosted app's access token for one, or refuses."""
    token = tokens.find(conn, key) if is_hosted_token(key) else None
    if token and token.kind == "access" and not token.is_expired:
        return by_key_id(conn, token.key_id)
    return _by_live_key(conn, "digest", digest(key))


def by_key_id(conn: Conn, key_id: str) -> Caller:
    """Does as `by_key` for something that stands for a key, such as a session of the panel."""
    return _by_live_key(conn, "id", key_id)


def live_keys(digests: list[str]) -> Statement:
    """Gives the look-up of these keys. Each row is a key's digest, and then what `of_live_key` takes."""
    query = f"SELECT c.digest, {_LIVE_KEY} AND c.digest = ANY(string_to_array(%s, ' '))"
    return Statement(query, [" ".join(digests)])


def of_live_key(found: tuple[Any, ...]) -> Caller | None:
    """Gives the caller of a row of `live_keys`, if they are active and their policy is in memory."""
    row = _CallerRow(*found)
    policy = policies.in_memory(row.project_id, row.policy_version)
    caller = None if policy is None else _under(policy, row)
    return caller if caller and caller.access.active else None


def _by_live_key(conn: Conn, column_name: Literal["digest", "id"], value: str) -> Caller:
    """Gives the caller of a key. Refuses a key that is unknown, revoked or expired, or whose holder is not active."""
    caller = _caller(conn, first_row(conn, _CallerRow, f"SELECT {_LIVE_KEY} AND c.{column_name} = %s", [value]))
    if caller is None or not caller.access.active:
        why = "This key is unknown, revoked or expired. Ask an admin for a new one."
        raise Refusal("UNAUTHENTICATED", why)
    return caller


def as_principal(conn: Conn, project: str, principal_id: str) -> Caller | None:
    """Gives a caller with no key, for work that the server does on a principal's behalf."""
    query = """SELECT project_id, name, head, policy_version, %s::text AS principal_id
               FROM projects WHERE project_id = %s"""
    return _caller(conn, first_row(conn, _CallerRow, query, [principal_id, project]))


def project_ids(conn: Conn) -> list[str]:
    return column(conn, str, "SELECT project_id FROM projects ORDER BY 1")


def owner(conn: Conn, project: str | None) -> Caller:
    """Gives the owner in one project, which need not be named if there is only one."""
    if project:
        caller = as_principal(conn, project, OWNER)
        if caller:
            return caller
    projects = project_ids(conn)
    if not project and len(projects) == 1:
        caller = as_principal(conn, projects[0], OWNER)
        if caller:
            return caller
    if not projects:
        why = "There is no project yet. Make one with `brain project create ID`."
        raise Refusal("NOT_FOUND", why, projects=[])
    choose = f"Name one of: {', '.join(projects)}."
    if project:
        raise Refusal("NOT_FOUND", f"No such project. {choose}", projects=projects)
    raise Refusal("INVALID", f"There are several projects. {choose}", projects=projects)


def save_cursors(conn: Conn, cursors: dict[str, int]) -> None:
    """Stores how far each key has read the log, and notes that it was seen."""
    # One statement a key, so that this can never deadlock with a commit.
    for key_id, cursor in cursors.items():
        conn.execute(
            """UPDATE credentials SET cursor = greatest(cursor, %s), seen_at = now()
               WHERE id = %s AND set_config('synchronous_commit', 'off', true) = 'off'""",
            [cursor, key_id],
        )
