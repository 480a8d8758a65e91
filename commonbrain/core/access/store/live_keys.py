"""Finds whose keys still work."""

from typing import LiteralString

from commonbrain.core.db.database import Conn, column

IS_LIVE: LiteralString = "revoked_at IS NULL AND coalesce(expires_at > now(), true)"


def keyless_agents(conn: Conn, project: str) -> set[str]:
    """Gives, as subjects, the agents whose keys are all revoked or expired. Whatever is granted, they read nothing."""
    query = f"SELECT principal_id FROM credentials WHERE project_id = %s GROUP BY 1 HAVING NOT bool_or({IS_LIVE})"
    return {f"agent:{holder}" for holder in column(conn, str, query, [project])}
