"""Filling an empty database from a backup, in one transaction: it ends up whole, or as it was."""

import select
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from alembic import command
from alembic.script import ScriptDirectory
from psycopg import sql
from psycopg.rows import namedtuple_row

from brain.rules.refusal import Refusal
from brain.store import backup, leaps, migrations, tables, vectors
from brain.store.archive import Archive, table_member
from brain.store.database import Conn

EMBEDDINGS = "embeddings"


def check_known(archive: Archive) -> None:
    if archive.manifest["revision"] not in {each.revision for each in _scripts().walk_revisions()}:
        raise archive.too_new()


def _scripts() -> ScriptDirectory:
    return ScriptDirectory(migrations.__path__[0])


def _clear(conn: Conn) -> None:
    """A server that has only been started leaves empty tables, perhaps of a later schema than the backup's."""
    [(migrated,)] = conn.execute("SELECT to_regclass('alembic_version') IS NOT NULL")
    there = backup.tables(conn)
    ours = [name for name in there if name in tables.metadata.tables or name == EMBEDDINGS]
    if migrated:
        known = {each.revision for each in _scripts().walk_revisions()}
        migrated = all(revision in known for (revision,) in conn.execute("SELECT version_num FROM alembic_version"))
    if migrated and "projects" in ours:
        conn.execute("LOCK projects")
        if conn.execute("SELECT FROM projects LIMIT 1").rowcount:
            raise Refusal("CONFLICT", "There are projects here already. Restore into an empty home or database.")
        conn.execute(sql.SQL("DROP TABLE {} CASCADE").format(backup.names([*ours, "alembic_version"])))
    elif there:
        raise Refusal("CONFLICT", "The database holds tables that this release did not make. Use an empty one.")


def _load(conn: Conn, archive: Archive, table: str) -> None:
    described, cursor = archive.manifest["tables"][table], conn.cursor()
    query = sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(table), backup.names(described["columns"]))
    with cursor.copy(query) as copy:
        for piece in archive.pieces(table_member(table)):
            copy.write(piece)
            # libpq would otherwise keep in memory all that PostgreSQL is not yet ready for.
            while conn.pgconn.flush():
                if select.select([conn], [conn], [])[0]:
                    conn.pgconn.consume_input()
    if cursor.rowcount != described["rows"]:
        raise Refusal("INVALID", f"The backup is damaged: {table} does not have the rows that its manifest counts.")


def _fill(conn: Conn, archive: Archive, wanted: list[str]) -> None:
    # With its foreign keys set aside, the tables load in any order. Putting the keys back checks them.
    keys = conn.execute(
        """SELECT relname, conname, pg_get_constraintdef(k.oid) FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
           WHERE contype = 'f' AND relname = ANY(%s) AND pg_table_is_visible(c.oid)""",
        [wanted],
    ).fetchall()
    for table, name, _ in keys:
        conn.execute(sql.SQL("ALTER TABLE {} DROP CONSTRAINT {}").format(*map(sql.Identifier, (table, name))))
    conn.execute(sql.SQL("TRUNCATE {}").format(backup.names(wanted)))
    for table in wanted:
        _load(conn, archive, table)
    for table, name, definition in keys:
        add = sql.SQL("ALTER TABLE {} ADD CONSTRAINT {} ").format(*map(sql.Identifier, (table, name)))
        conn.execute(add + sql.SQL(definition))
    for name, value in archive.manifest["sequences"].items():
        conn.execute("SELECT setval(to_regclass(quote_ident(%s)), %s)", [name, value])


@contextmanager
def restored(url: str, archive: Archive) -> Iterator[list[str]]:
    """Makes the schema of the backup's day, loads it and migrates it. Yields the tables left out, then commits."""
    manifest = archive.manifest
    with migrations.engine(url).begin() as connection:
        conn = connection.connection.driver_connection
        assert conn
        conn.execute(backup.SESSION)
        conn.execute("SELECT pg_advisory_xact_lock(0, 0)")
        _clear(conn)
        others = backup.tables(conn)
        config = migrations.config(connection)
        command.upgrade(config, manifest["revision"])
        if EMBEDDINGS in manifest["tables"] and manifest["revision"] == _scripts().get_current_head():
            # No migration makes this table, so its shape is known only for the present schema.
            vectors.install(conn)
        wanted = [name for name in backup.tables(conn) if name in manifest["tables"] and name not in others]
        _fill(conn, archive, wanted)
        command.upgrade(config, "head")
        conn.row_factory = namedtuple_row
        for project in manifest["projects"]:
            leaps.make(conn, project, datetime.fromisoformat(manifest["taken_at"]))
        conn.execute(sql.SQL("ANALYZE {}").format(backup.names([n for n in backup.tables(conn) if n not in others])))
        yield [name for name in manifest["tables"] if name not in wanted]
