"""Keeps a server process small."""

import asyncio
import ctypes
import gc
import importlib
import time

from pydantic import BaseModel

_LOOK_SECONDS = 5
# Of processor time between two looks. With less, the process is idle.
_BUSY_SECONDS = 0.1


def import_lightly(module: str) -> None:
    """Imports a library so that each of its Pydantic models is built when it is first used. Most never are.

    That is not safe for a model which two threads may use.
    """
    BaseModel.model_config["defer_build"] = True
    try:
        importlib.import_module(module)
    finally:
        del BaseModel.model_config["defer_build"]


async def give_back_when_idle() -> None:
    """Returns freed memory to the system at each lull after work. glibc would keep it."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    has_worked = True
    while trim:
        before = time.process_time()
        await asyncio.sleep(_LOOK_SECONDS)
        if time.process_time() - before > _BUSY_SECONDS:
            has_worked = True
        elif has_worked:
            has_worked = False
            gc.collect()
            trim(0)
