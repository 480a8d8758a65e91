"""Brings the database's schema up to date. Every process does so as it starts."""

import re
from pathlib import Path

import psycopg


class UnknownSchema(Exception):
    """The database was migrated by a newer release, or by another application."""


def _revisions(field: str) -> set[str]:
    """Gives each migration's `revision` or `down_revision`, without importing it."""
    found = set()
    for path in Path(__file__).with_name("versions").glob("*.py"):
        found.update(re.findall(rf'^{field} = "(.+)"', path.read_text(), re.MULTILINE))
    return found


def known() -> set[str]:
    return _revisions("revision")


def newest() -> str:
    [revision] = known() - _revisions("down_revision")
    return revision


def have_run(conn: psycopg.Connection) -> bool:
    return bool(conn.execute("SELECT WHERE to_regclass('alembic_version') IS NOT NULL").rowcount)


def applied(conn: psycopg.Connection) -> set[str]:
    """Gives the revisions at which the database stands. A new one has none."""
    if not have_run(conn):
        return set()
    return {revision for (revision,) in conn.execute("SELECT version_num FROM alembic_version")}


def migrate(url: str) -> bool:
    """Runs the migrations that have not run, and tells whether there were any."""
    with psycopg.connect(url) as conn:
        # Processes start together. The first migrates; the others wait and find nothing to do.
        conn.execute("SELECT pg_advisory_xact_lock(0, 0)")
        reached = applied(conn)
        if not reached <= known():
            raise UnknownSchema
        if reached != {newest()}:
            # Alembic and SQLAlchemy take 25 MB, and a running server has no other use for them.
            from commonbrain.migrations import upgrading

            upgrading.upgrade(url)
        return reached != {newest()}
