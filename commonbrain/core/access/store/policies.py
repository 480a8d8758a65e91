"""Loads and saves a project's policy."""

from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

from psycopg import sql

from commonbrain.core.access.rules.policy import Grant, Policy, PolicyRow, Principal, Role, Space
from commonbrain.core.db.cache import Cache
from commonbrain.core.db.database import Conn, first_row
from commonbrain.core.ledger.rules.events import PolicyRows

TABLES: dict[str, type[PolicyRow]] = {
    "principals": Principal,
    "roles": Role,
    "spaces": Space,
    "grants": Grant,
}
_TABLE_OF = {row_type: table for table, row_type in TABLES.items()}

# Each project's last two, by version. A new one is remembered before it commits, while readers
# still need the old.
_cache: Cache[dict[str, Policy]] = Cache(200)

# One statement, so one snapshot: a policy read table by table could be one that never held.
_LOAD = """
    SELECT policy_version, json_build_object(
        'principals', (SELECT json_agg(t ORDER BY id) FROM principals t WHERE t.project_id = p.project_id),
        'roles', (SELECT json_agg(t ORDER BY id) FROM roles t WHERE t.project_id = p.project_id),
        'spaces', (SELECT json_agg(t ORDER BY id) FROM spaces t WHERE t.project_id = p.project_id),
        'grants', (SELECT json_agg(t ORDER BY id) FROM grants t WHERE t.project_id = p.project_id)
    ) AS tables
    FROM projects p WHERE project_id = %s"""


class _StoredPolicy(NamedTuple):
    policy_version: str
    # Each table's rows as JSON, or None if it has none.
    tables: dict[str, list[dict[str, Any]] | None]


def row(table: str, values: dict[str, Any]) -> PolicyRow:
    """Makes a row of the policy from the JSON that a table or an event holds."""
    row_type = TABLES[table]
    arguments = {field.name: values[field.name] for field in fields(row_type) if field.name in values}
    for name, value in arguments.items():
        if isinstance(value, list):
            arguments[name] = tuple(value)
    return row_type(**arguments)


def difference(before: Policy, after: Policy) -> PolicyRows | None:
    """Describes a change of the policy as an event records it. Gives None if there is none."""
    put, dropped = after.since(before)
    if not put and not dropped:
        return None
    old_rows, _ = before.since(after)
    replaced = [old for old in old_rows if old not in dropped]
    return {"put": _as_json(put), "dropped": _as_json(dropped), "replaced": _as_json(replaced)}


def _as_json(rows: list[PolicyRow]) -> list[list[object]]:
    return [[_TABLE_OF[type(policy_row)], asdict(_as_logged(policy_row))] for policy_row in rows]


def _as_logged(policy_row: PolicyRow) -> PolicyRow:
    """Leaves out a person's email address, since nothing in an event's metadata can be erased."""
    if isinstance(policy_row, Principal):
        return replace(policy_row, email="")
    return policy_row


def in_memory(project: str, version: str) -> Policy | None:
    return (_cache.get(project, None) or {}).get(version)


def load(conn: Conn, project: str, version: str) -> Policy:
    """Gives this version of the policy if it is in memory, and otherwise the one that is stored."""
    known = in_memory(project, version)
    if known is not None:
        return known
    stored_version, policy = stored(conn, project)
    return remember(project, stored_version, policy)


def stored(conn: Conn, project: str) -> tuple[str, Policy]:
    """Reads the policy's version and the policy from the database."""
    found = first_row(conn, _StoredPolicy, _LOAD, [project])
    if found is None:
        return "", Policy()
    rows = [row(table, values) for table in TABLES for values in found.tables[table] or ()]
    return found.policy_version, Policy().changed(rows)


def remember(project: str, version: str, policy: Policy) -> Policy:
    """Keeps a policy in memory beside the one before it, and gives it back."""
    known = _cache.get(project, None) or {}
    latest = list(known.items())[-1:]
    _cache.put(project, None, dict([*latest, (version, policy)]))
    return policy


def save(conn: Conn, project: str, before: Policy, after: Policy) -> None:
    """Stores the rows that differ between two policies."""
    put, dropped = after.since(before)
    for table, row_type in TABLES.items():
        ids = [changed.id for changed in [*put, *dropped] if type(changed) is row_type]
        if ids:
            delete = sql.SQL("DELETE FROM {} WHERE project_id = %s AND id = ANY(%s)")
            conn.execute(delete.format(sql.Identifier(table)), [project, ids])
        new_rows = [_columns(project, changed) for changed in put if type(changed) is row_type]
        if new_rows:
            insert = sql.SQL("INSERT INTO {} ({}) VALUES ({})").format(
                sql.Identifier(table),
                sql.SQL(", ").join(map(sql.Identifier, new_rows[0])),
                sql.SQL(", ").join(map(sql.Placeholder, new_rows[0])),
            )
            conn.cursor().executemany(insert, new_rows)


def _columns(project: str, policy_row: PolicyRow) -> dict[str, object]:
    columns: dict[str, object] = {**asdict(policy_row), "id": policy_row.id, "project_id": project}
    for name, value in columns.items():
        if isinstance(value, tuple):
            columns[name] = list(value)
    return columns
