"""Runs a step in a process of its own.

One search or copy of a very long text keeps the GIL for a quarter of a second. Any other step of the
worker that held a project's lock would wait that long after each of its statements, and every writer with it.
"""

import asyncio
import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from temporalio.exceptions import ApplicationError

from activities.runtime import Outage
from commonbrain import features
from commonbrain.core.db.database import Conn, Database, is_outage, log_fault

T = TypeVar("T")

log = logging.getLogger(__name__)


async def run(database_url: str, job: Callable[[Conn], T]) -> T:
    """Runs a job as `Runtime.run` does, but in a new process. The job and its result must be fit to pickle."""
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe)
    assert child.stdin and child.stdout
    with closing(child.stdin):
        child.stdin.write(pickle.dumps((database_url, job)))
        answer = await child.stdout.read()
        status = await child.wait()
        if status == os.EX_TEMPFAIL:
            raise Outage
        if status:
            raise ApplicationError("The step failed, and will be tried again.", type="ProcessFailed")
    result: T = pickle.loads(answer)
    return result


def _end_with_parent() -> None:
    """Ends this process when its input is closed, because the step was cancelled or the worker has died."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _main() -> None:
    features.install()
    database_url, job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with closing(Database(database_url, 1)) as database:
            result = database.run(job)
    except Exception as error:
        if is_outage(error):
            sys.exit(os.EX_TEMPFAIL)
        log_fault(log, "A step failed in its own process", error)
        sys.exit(1)
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
