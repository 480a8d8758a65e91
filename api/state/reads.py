"""Keeps the answers of reads, to send them again for as long as nothing in their project has changed."""

import time
from collections.abc import Hashable
from typing import NamedTuple

from pydantic_core import to_json

from api.responses import Answer
from commonbrain.core.access.rules.served import Served
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.cache import Cache
from commonbrain.core.rules import limits

_BYTES = 4 * limits.MIB
_BYTES_AN_ANSWER = 2 * limits.KIB


class KeptRead(NamedTuple):
    answer: Answer
    served: Served | None


class Reads:
    """Holds each reader's latest answers. They hold while the log and the policy stay as they were."""

    def __init__(self) -> None:
        self._kept: Cache[KeptRead] = Cache(_BYTES)

    def get(self, caller: Caller, request: Hashable) -> KeptRead | None:
        return self._kept.get(_key(caller, request), _version(caller))

    def put(self, caller: Caller, request: Hashable, read: KeptRead) -> None:
        size = len(to_json(read.answer)) + _BYTES_AN_ANSWER
        self._kept.put(_key(caller, request), _version(caller), read, size)


def _key(caller: Caller, request: Hashable) -> Hashable:
    return caller.project, caller.who.id, caller.reads_in_pages, request


def _version(caller: Caller) -> Hashable:
    # A fact begins and ends with the day, and no entry in the log says so.
    minute = time.time() // 60
    return caller.head, caller.policy_version, minute
