"""What PostgreSQL holds for vaults, and where their disposable repositories are."""

import asyncio
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psycopg

from brain.home import Home
from brain.rules.ids import digest
from brain.rules.vault.layout import FORMAT
from brain.store.database import Conn, Database, Row

SCRATCH = "scratch-"
_SCRATCH_SECONDS = 3600
# The home may be a folder in which someone already keeps vaults of their own.
_OURS = "*." + "[0-9a-f]" * 12

_ERAS = """SELECT project_id, created_at,
                  (SELECT max(seq) FROM events e WHERE e.project_id = p.project_id AND type = 'note_erased') AS erased
           FROM projects p WHERE project_id = ANY(%s)"""


def _root() -> Path:
    return Home.find().path / "vaults"


def _folder(row: Row) -> Path:
    return _root() / f"{row.project_id}.{digest(f'{FORMAT} {row.created_at} {row.erased}')[:12]}"


def folder(conn: Conn, project: str) -> Path | None:
    """Each erasure gives the project another folder, so that `sweep` need only know which one is current."""
    row = conn.execute(_ERAS, [[project]]).fetchone()
    return _folder(row) if row else None


def discard(name: str) -> None:
    for repository in _root().glob(f"{_OURS}/{name}"):
        shutil.rmtree(repository, ignore_errors=True)


async def sweep(database: Database) -> None:
    """Each second, removes what an erasure or the deletion of a project has outdated, and what a crash left lying.

    Every process does so, since each may have a disk of its own. With no vault on disk it asks nothing.
    """
    while True:
        with suppress(psycopg.OperationalError, OSError):
            if found := list(_root().glob(_OURS)):
                await asyncio.to_thread(database.run, partial(_sweep, found=found))
        await asyncio.sleep(1)


def _sweep(conn: Conn, found: list[Path]) -> None:
    current = {_folder(row) for row in conn.execute(_ERAS, [[each.stem for each in found]])}
    for each in found:
        with suppress(FileNotFoundError):
            left = [old for old in each.glob(f"{SCRATCH}*.tmp") if old.stat().st_mtime < time.time() - _SCRATCH_SECONDS]
            for outdated in left if each in current else [each]:
                shutil.rmtree(outdated, ignore_errors=True)


@contextmanager
def locked(conn: Conn, project: str, principal: str) -> Iterator[None]:
    """One process at a time extends a vault, so that all of them put a push in the same place."""
    conn.execute("SELECT pg_advisory_lock(6, hashtext(%s))", [f"{project} {principal}"])
    try:
        yield
    finally:
        conn.execute("SELECT pg_advisory_unlock(6, hashtext(%s))", [f"{project} {principal}"])


@contextmanager
def snapshot(conn: Conn) -> Iterator[None]:
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def pushes(conn: Conn, project: str, principal: str, after: int) -> list[Row]:
    query = """SELECT ordinal, seq, onto, tip, created_at FROM pushes
               WHERE project_id = %s AND principal_id = %s AND ordinal > %s ORDER BY ordinal"""
    return conn.execute(query, [project, principal, after]).fetchall()


def pack(conn: Conn, ordinal: int) -> bytes:
    [row] = conn.execute("SELECT pack FROM pushes WHERE ordinal = %s", [ordinal], binary=True)
    return bytes(row.pack)


def forget_pushes(conn: Conn, project: str, ids: list[str], about: list[str]) -> None:
    """Drops the pushes that may hold an erased note or proposal, or so much as its name."""
    conn.execute(
        """DELETE FROM pushes p WHERE project_id = %(project)s AND (
               EXISTS (SELECT FROM notes n WHERE n.project_id = p.project_id AND n.id = ANY(%(ids)s)
                       AND n.space = ANY(p.spaces) AND n.first_seq <= p.seq)
               OR EXISTS (SELECT FROM proposals o WHERE o.project_id = p.project_id AND o.author_id = p.principal_id
                          AND o.created_at <= p.created_at
                          AND (o.id = ANY(%(ids)s) OR o.about && %(about)s::text[])))""",
        {"project": project, "ids": ids, "about": about},
    )
