"""Notices when a disk is full, and when it has room again."""

import logging
import shutil
import threading

import psycopg

from commonbrain.core.rules import limits
from commonbrain.home import Home

log = logging.getLogger(__name__)

RESERVE_BYTES = 32 * limits.MIB
"""Writes stop below this. PostgreSQL grows its log by 16 MiB, and shuts down if it cannot."""

_DATABASE_FULL = "PostgreSQL's disk is full."
_DATABASE_READ_ONLY = "PostgreSQL is read-only. A managed database turns so when its disk is full."
_TRIAL = "CREATE TEMPORARY TABLE trial AS SELECT repeat('x', 1000) FROM generate_series(1, 1000)"

NO_ROOM = (psycopg.errors.DiskFull, psycopg.errors.ReadOnlySqlTransaction)
"""How PostgreSQL refuses a write when it is full."""

_refused = threading.Event()


def remember_if_full(error: BaseException) -> None:
    """Remembers if PostgreSQL had no room for a write. `Room.look` then tries until one works."""
    if isinstance(error, NO_ROOM):
        _refused.set()


def of_home() -> str | None:
    """Gives a message if the disk of the embedded PostgreSQL or Temporal is full."""
    home = Home.find().path
    for folder in (home / "postgres", home / "temporal"):
        if folder.exists() and shutil.disk_usage(folder).free < RESERVE_BYTES:
            return f"The server's disk is full: it has under {limits.size_name(RESERVE_BYTES)} free."
    return None


def of_database(conn: psycopg.Connection) -> str | None:
    """Says why PostgreSQL cannot store a megabyte, if it cannot. Its disk may be on any machine."""
    try:
        with conn.transaction(force_rollback=True):
            conn.execute(_TRIAL)
    except psycopg.errors.DiskFull:
        return _DATABASE_FULL
    except psycopg.errors.ReadOnlySqlTransaction:
        return _DATABASE_READ_ONLY
    except psycopg.errors.InsufficientPrivilege:
        # With no right to temporary tables, the next real write is the trial.
        pass
    return None


class Room:
    """Tracks whether there is room for writes. `problem` is None while there is."""

    def __init__(self, url: str) -> None:
        self._url = url
        self.problem: str | None = None

    def look(self) -> None:
        """Brings `problem` up to date, and logs each change of it."""
        problem = of_home() or self._try_database()
        if problem and problem != self.problem:
            log.error("%s Writes are refused until that is mended. Reads go on.", problem)
        elif self.problem and not problem:
            log.warning("There is room again, and writes are taken.")
        self.problem = problem

    def _try_database(self) -> str | None:
        """Tries the database again if it refused a write for want of room. Gives the problem, or None."""
        if not _refused.is_set():
            return None
        try:
            with psycopg.connect(self._url, autocommit=True, connect_timeout=5) as conn:
                problem = of_database(conn)
        except psycopg.OperationalError:
            return self.problem
        if problem is None:
            _refused.clear()
        return problem
