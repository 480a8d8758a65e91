"""Connections. Everything in the store is blocking, and runs on threads beside the event loop."""

import logging
import time
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.rows import namedtuple_row
from psycopg_pool import ConnectionPool, PoolTimeout

Conn = psycopg.Connection[Any]
Row = Any
T = TypeVar("T")

CHANNEL = "brain"
"""NOTIFY channel. The payload is the id of a project in which a change was settled."""


def is_outage(error: BaseException) -> bool:
    """Whether trying again can help. Class 54 (a limit was exceeded) is an OperationalError too, and cannot."""
    return isinstance(error, psycopg.OperationalError) and not (error.sqlstate or "").startswith("54")


def log_fault(log: logging.Logger, what: str, error: BaseException) -> None:
    """Logs the type and the stack. The message of a database or validation error can quote a note."""
    kind = f"{type(error).__name__} {getattr(error, 'sqlstate', None) or ''}"
    log.error("%s: %s\n%s", what, kind, "".join(traceback.format_tb(error.__traceback__)))


def lock(conn: Conn, project: str) -> None:
    """The project's lock, held until the transaction ends."""
    conn.execute("SELECT pg_advisory_xact_lock(1, hashtext(%s))", [project])


def wait_for(url: str) -> None:
    """Returns once PostgreSQL answers."""
    notice = time.monotonic() + 10
    while True:
        try:
            return psycopg.connect(url, connect_timeout=5).close()
        except psycopg.OperationalError as error:
            if time.monotonic() > notice:
                notice += 60
                logging.getLogger(__name__).warning("Waiting for PostgreSQL: %s", str(error).partition("\n")[0])
            time.sleep(0.05)


def _configure(conn: Conn) -> None:
    conn.execute("SET TIME ZONE 'UTC'; SET jit = off")


class Database:
    def __init__(self, url: str, size: int) -> None:
        self.url = url
        self.pool: ConnectionPool[Conn] = ConnectionPool(
            url,
            min_size=1,
            max_size=size,
            kwargs={"autocommit": True, "row_factory": namedtuple_row, "connect_timeout": 5},
            configure=_configure,
            timeout=3,
            # Give up early, so that the next request tries afresh instead of waiting out a long back-off.
            reconnect_timeout=2,
            open=True,
        )

    def run(self, job: Callable[[Conn], T]) -> T:
        """Runs a job that is safe to repeat: after a restart of PostgreSQL every pooled connection is dead."""
        try:
            return self._once(job)
        except psycopg.OperationalError as error:
            if isinstance(error, PoolTimeout) or not is_outage(error):
                raise
            self.pool.drain()
            return self._once(job)

    def _once(self, job: Callable[[Conn], T]) -> T:
        conn = self.pool.getconn()
        try:
            return job(conn)
        finally:
            self.pool.putconn(conn)

    def close(self) -> None:
        self.pool.close(timeout=1)
