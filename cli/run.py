"""`python -m cli.run api|worker`: the two processes of the application, wired in one place."""

import asyncio
import gc
import logging
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import uvloop
from alembic.util import CommandError
from sqlalchemy.exc import DBAPIError

from activities.runtime import Runtime
from adapters import temporal
from brain.home import Home
from brain.settings import Settings
from brain.store import migrations, vaults
from brain.store.database import Database, wait_for
from cli import logs
from cli.serve.configuration import checked_settings
from cli.serve.console import CannotStart
from cli.serve.state import OWNER_KEY_SECONDS, stored_key, stored_owner_key
from worker import pulse, queues, schedules, waking

_CONNECTIONS = 12


async def _api(settings: Settings, database: Database) -> None:
    from api.app import serve
    from api.hub import Hub

    hub = Hub(settings, database)
    # Reads do not wait for Temporal, at a start or ever.
    serving = asyncio.create_task(serve(hub))

    async def apply_writes() -> None:
        client = await temporal.connect(settings.temporal)
        async with queues.writes(Runtime(settings, database, client), hub.writes.host):
            hub.writes.temporal = client
            await asyncio.Future()

    applying = asyncio.create_task(apply_writes())
    # Each call leaves many short-lived cycles, and the default threshold collects them too often.
    gc.freeze()
    gc.set_threshold(20_000)
    for first in (await asyncio.wait([serving, applying], return_when=asyncio.FIRST_COMPLETED))[0]:
        first.result()


async def _worker(settings: Settings, database: Database) -> None:
    client = await temporal.connect(settings.temporal)
    runtime = Runtime(settings, database, client)
    async with queues.background(runtime), queues.documents(runtime), queues.summaries(runtime):
        await asyncio.gather(schedules.keep(client, settings), waking.follow(runtime), pulse.beat(runtime))


def _follow_owner_key(settings: Settings) -> None:
    """A rotated key takes hold in every process that shares the home, with no restart."""
    with suppress(OSError, UnicodeError):
        settings.admin_master_key = stored_owner_key(Home.find()) or settings.admin_master_key
    asyncio.get_running_loop().call_later(OWNER_KEY_SECONDS, _follow_owner_key, settings)


async def _run(role: str, settings: Settings, database: Database) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_CONNECTIONS))
    if not settings.admin_master_key:
        _follow_owner_key(settings)
    try:
        sweeping = asyncio.create_task(vaults.sweep(database))
        await (_api if role == "api" else _worker)(settings, database)
        sweeping.cancel()
    except Exception:
        logging.getLogger("brain").exception("The %s failed", role)
        os._exit(1)
    # Every step survives being cut off, so there is nothing to wait for, least of all a Temporal that is down.
    os._exit(0)


def _prepare(url: str) -> None:
    try:
        wait_for(url)
        return migrations.migrate(url)
    except CommandError:
        why = "Its tables are those of a newer release, or of another application. Update, or check DATABASE_URL."
    except (psycopg.Error, DBAPIError) as error:
        # The lines after the first can quote a row.
        why = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
    logging.getLogger("brain").error("Cannot use the database. %s", why)
    sys.exit(1)


def main(role: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    try:
        settings = checked_settings(Home.find())
    except CannotStart as error:
        sys.exit(str(error))
    settings.sealing_key = settings.sealing_key or stored_key(Home.find().sealing_key_file)
    logs.configure(role, settings)
    _prepare(settings.database_url)
    uvloop.run(_run(role, settings, Database(settings.database_url, _CONNECTIONS)))


if __name__ == "__main__":
    main(sys.argv[1])
