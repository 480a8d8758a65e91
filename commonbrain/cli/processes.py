"""Wires and runs one of the two server processes."""

import asyncio
import gc
import logging
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import uvloop

from activities.runtime import Runtime
from commonbrain import features, migrations
from commonbrain.adapters import temporal
from commonbrain.cli import logs, memory
from commonbrain.cli.serve.configuration import checked_settings
from commonbrain.cli.serve.messages import CannotStart
from commonbrain.cli.serve.state import OWNER_KEY_SECONDS, stored_key, stored_owner_key
from commonbrain.core.db import pooling
from commonbrain.core.db.database import Database, wait_for
from commonbrain.home import Home
from commonbrain.settings import Settings
from commonbrain.vaults.store import folders

_CONNECTIONS = 12
_OPEN_FILES = 10_240


def _collect_garbage() -> None:
    """Turns the collector on once the code is loaded, and keeps it away from that code."""
    gc.freeze()
    # Each call leaves many short-lived cycles, and the default threshold collects them too often.
    gc.set_threshold(20_000)
    gc.enable()


async def _api(settings: Settings, database: Database) -> None:
    memory.import_lightly("fastapi")
    memory.import_lightly("mcp")
    # Each process loads only its own half of the code.
    from api.app import serve
    from api.hub import Hub
    from api.limits.shares import MeteredThreads
    from worker import write_queue

    asyncio.get_running_loop().set_default_executor(MeteredThreads(_CONNECTIONS))
    # Each connection is an open file, and the usual 1,024 are soon taken by clients that stall.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _OPEN_FILES), most))
    hub = Hub(settings, database)
    # Reads do not wait for Temporal, at a start or ever.
    serving = asyncio.create_task(serve(hub))

    async def apply_writes() -> None:
        client = await temporal.connect(settings.temporal)
        async with write_queue.writes(Runtime(settings, database, client), hub.writes):
            hub.writes.temporal = client
            await asyncio.Future()

    applying = asyncio.create_task(apply_writes())
    _collect_garbage()
    ended, _ = await asyncio.wait([serving, applying], return_when=asyncio.FIRST_COMPLETED)
    for task in ended:
        task.result()


async def _worker(settings: Settings, database: Database) -> None:
    from worker import polling, pulse, queues, schedules, waking

    _collect_garbage()
    # A step that holds a project's lock needs the GIL back after each statement, and a busy thread keeps it so long.
    sys.setswitchinterval(0.0005)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_CONNECTIONS))
    client = await temporal.connect(settings.temporal)
    runtime = Runtime(settings, database, client)
    async with queues.background(runtime), queues.documents(runtime), queues.summaries(runtime):
        await asyncio.gather(
            schedules.keep(runtime), waking.follow(runtime), polling.keep(runtime), pulse.beat(runtime)
        )


def _follow_owner_key(settings: Settings) -> None:
    """Reads the owner key again and again, so that a rotated one takes hold with no restart."""
    with suppress(OSError, UnicodeError):
        settings.admin_master_key = stored_owner_key(Home.find()) or settings.admin_master_key
    asyncio.get_running_loop().call_later(OWNER_KEY_SECONDS, _follow_owner_key, settings)


async def _run(role: str, settings: Settings, database: Database) -> None:
    if not settings.admin_master_key:
        _follow_owner_key(settings)
    try:
        chores = asyncio.gather(folders.sweep(database), memory.give_back_when_idle())
        if role == "api":
            await _api(settings, database)
        else:
            await _worker(settings, database)
        chores.cancel()
    except Exception:
        logging.getLogger("brain").exception("The %s failed", role)
        os._exit(1)
    # Every step survives being cut off, so there is nothing to wait for, least of all a Temporal that is down.
    os._exit(0)


def _migrate_or_exit(url: str) -> bool:
    try:
        wait_for(url)
        pooling.check(url)
        return migrations.migrate(url)
    except pooling.SharedSessions as error:
        why = str(error)
    except migrations.UnknownSchema:
        why = "Its tables are those of a newer release, or of another application. Update, or check DATABASE_URL."
    except psycopg.Error as error:
        # The lines after the first can quote a row.
        why = str(error).partition("\n")[0]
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
    if _migrate_or_exit(settings.database_url):
        # Starting afresh sheds the libraries of the migrations.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    features.install()
    uvloop.run(_run(role, settings, Database(settings.database_url, _CONNECTIONS)))
