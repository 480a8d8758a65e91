"""Connects to PostgreSQL and reads typed rows. All of it blocks, so it runs on threads."""

import logging
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar, cast

import psycopg
from psycopg.abc import Params, PQGen
from psycopg.abc import QueryNoTemplate as Query
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import args_row, class_row, scalar_row
from psycopg_pool import ConnectionPool, PoolTimeout
from pydantic_core import to_json

from commonbrain.core.db import disk_space

Conn = psycopg.Connection[tuple[object, ...]]
"""Read from it through `rows`, `first_row`, `column` or `first_value`, for typed results."""

T = TypeVar("T")

CHANNEL = "brain"
"""The NOTIFY channel. The payload is the id of a project in which a change was settled."""

PASSING_ERRORS = (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction)
"""What a background loop waits out. A managed database is read-only while it is full, and in a failover."""

STREAMED_AT_ONCE = 2000

# Without these, a host that vanishes holds a statement, and any lock of its caller's, for a quarter of an hour or more.
_KEEPALIVE = {"keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 8, "tcp_user_timeout": 60_000}


class Statement(NamedTuple):
    """A query with its values, for someone else to run."""

    query: Query
    params: Params


def rows(conn: Conn, row_type: type[T], query: Query, params: Params | None = None) -> list[T]:
    """Runs a query, and gives each row as a `row_type`, whose fields have the columns' names."""
    return conn.cursor(row_factory=class_row(row_type)).execute(query, params).fetchall()


def row_iterator(conn: Conn, row_type: type[T], query: Query, params: Params | None = None) -> Iterator[T]:
    """Runs a query as `rows` does, but decodes each row only when it is reached."""
    return iter(conn.cursor(row_factory=class_row(row_type)).execute(query, params))


def streamed(conn: Conn, row_type: type[T], query: Query, params: Params | None = None) -> Iterator[T]:
    """Runs a query as `rows` does, but fetches only a few rows at a time. Call it in a transaction."""
    with conn.cursor(f"stream of {row_type.__name__}", row_factory=args_row(row_type), binary=True) as cursor:
        cursor.itersize = STREAMED_AT_ONCE
        yield from cursor.execute(query, params)


def first_row(conn: Conn, row_type: type[T], query: Query, params: Params | None = None) -> T | None:
    """Runs a query, and gives its first row, or None if it has none."""
    return conn.cursor(row_factory=class_row(row_type)).execute(query, params).fetchone()


def column(conn: Conn, value_type: type[T], query: Query, params: Params | None = None) -> list[T]:
    """Runs a query of one column, and gives its values. `value_type` is only for mypy."""
    return conn.cursor(row_factory=scalar_row).execute(query, params).fetchall()


def first_value(conn: Conn, value_type: type[T], query: Query, params: Params | None = None) -> T | None:
    """Runs a query of one column, and gives its first value, or None if it has no row."""
    value: T | None = conn.cursor(row_factory=scalar_row).execute(query, params).fetchone()
    return value


def as_json(table_rows: Sequence[Mapping[str, object]]) -> str:
    """Gives rows as one value, for `json_populate_recordset`. psycopg takes far longer over a statement for each."""
    return to_json(table_rows).decode()


def is_outage(error: BaseException) -> bool:
    """Tells whether PostgreSQL was away, full or read-only, so that the job may work if it is tried again."""
    if not isinstance(error, PASSING_ERRORS):
        return False
    # Class 54 means that a limit was exceeded, which the next try would do too.
    return not (error.sqlstate or "").startswith("54")


def log_fault(log: logging.Logger, what: str, error: BaseException) -> None:
    """Logs an error's type and stack. It leaves out the message, which may quote a note."""
    kind = f"{type(error).__name__} {getattr(error, 'sqlstate', None) or ''}"
    log.error("%s: %s\n%s", what, kind, "".join(traceback.format_tb(error.__traceback__)))


def lock(conn: Conn, project: str) -> None:
    """Takes the project's lock, and holds it until the transaction ends."""
    conn.execute("SELECT pg_advisory_xact_lock(1, hashtext(%s))", [project])


@contextmanager
def snapshot(conn: Conn) -> Iterator[None]:
    """Reads all inside it at one moment."""
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield


def wait_for(url: str) -> None:
    """Returns once PostgreSQL answers."""
    notice = time.monotonic() + 10
    while True:
        try:
            return psycopg.connect(url, connect_timeout=5).close()
        except psycopg.OperationalError as error:
            if time.monotonic() > notice:
                notice += 60
                reason = str(error).partition("\n")[0]
                logging.getLogger(__name__).warning("Waiting for PostgreSQL: %s", reason)
            time.sleep(0.05)


def _configure(conn: Conn) -> None:
    conn.execute("SET TIME ZONE 'UTC'; SET jit = off")


class Stopped(Exception):
    """A job was ended because nobody waits for it."""


class Watch:
    """Lets whoever started a job stop it, and learn how long its slow statements took."""

    # A quicker job is left to finish: stopping one costs its connection.
    _QUICK_SECONDS = 0.05

    def __init__(self, is_unwanted: Callable[[], bool]) -> None:
        self._is_unwanted = is_unwanted
        self._began = time.monotonic()
        self.stopped = False
        self.slow_seconds = 0.0

    def over(self, statement: PQGen[T]) -> PQGen[T]:
        """Wraps a statement so that it stops once the job is unwanted.

        It checks whenever psycopg wakes it, which is ten times a second while PostgreSQL is silent.
        """
        began = time.monotonic()
        try:
            self._check()
            waiting = next(statement)
            while True:
                ready = yield waiting
                self._check()
                waiting = statement.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result
        finally:
            taken = time.monotonic() - began
            if taken > self._QUICK_SECONDS:
                self.slow_seconds += taken

    def _check(self) -> None:
        if time.monotonic() > self._began + self._QUICK_SECONDS and self._is_unwanted():
            self.stopped = True
            raise Stopped


class _Watched(psycopg.Connection[Any]):
    watch: Watch | None = None

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        """Runs a statement under the watch, if there is one. psycopg calls this for every one."""
        if self.watch is None:
            return super().wait(gen, *arguments, **options)
        try:
            return super().wait(self.watch.over(gen), *arguments, **options)
        except Stopped:
            with suppress(psycopg.OperationalError):
                self.cancel_safe(timeout=2)
            # Closing undoes the transaction and frees its locks, wherever the job had got to.
            self.close()
            raise


@contextmanager
def unwatched(conn: Conn) -> Iterator[None]:
    """Lets work that fills a cache finish even if its client leaves. Impatient clients would never get it filled."""
    watched = cast(_Watched, conn)
    watch, watched.watch = getattr(conn, "watch", None), None
    try:
        yield
    finally:
        watched.watch = watch


class Database:
    """A pool of connections, on which jobs run."""

    def __init__(self, url: str, size: int) -> None:
        self.url = make_conninfo("", **{**_KEEPALIVE, **conninfo_to_dict(url)})
        self.pool: ConnectionPool[_Watched] = ConnectionPool(
            self.url,
            connection_class=_Watched,
            min_size=1,
            max_size=size,
            kwargs={"autocommit": True, "connect_timeout": 5},
            configure=_configure,
            timeout=3,
            # Each spare connection is a process of PostgreSQL's, with megabytes of plans.
            max_idle=15,
            # Gives up early, so that the next request tries afresh and skips a long back-off.
            reconnect_timeout=2,
            open=True,
        )

    def run(self, job: Callable[[Conn], T], watch: Watch | None = None) -> T:
        """Runs a job on a pooled connection. The job must be safe to repeat.

        A restart of PostgreSQL kills every pooled connection, so after an outage it runs once more.
        """
        try:
            return self._once(job, watch)
        except psycopg.OperationalError as error:
            if isinstance(error, PoolTimeout) or not is_outage(error):
                raise
            self.pool.drain()
            return self._once(job, watch)

    def _once(self, job: Callable[[Conn], T], watch: Watch | None) -> T:
        """Runs the job on a pooled connection, with no retry, and remembers if the disk was full."""
        conn = self.pool.getconn()
        conn.watch = watch
        try:
            return job(conn)
        except psycopg.Error as error:
            if watch and watch.stopped:
                # The job tried to tidy up on its closed connection.
                raise Stopped from None
            disk_space.remember_if_full(error)
            raise
        finally:
            conn.watch = None
            self.pool.putconn(conn)

    def close(self) -> None:
        self.pool.close(timeout=1)
