"""A managed database turns read-only when it is full, and in a failover. The API's own work outlasts that."""

import asyncio
import time
from types import SimpleNamespace

import psycopg
import pytest

from api.state import cursors, receipts
from commonbrain.context.store import conversations
from commonbrain.core.access.store import callers
from commonbrain.core.db.database import is_outage


class WentOn(Exception):
    """Ends a loop that would otherwise run for ever."""


def went_on(*_):
    raise WentOn


@pytest.fixture
def read_only_url(server):
    return psycopg.conninfo.make_conninfo(server.database_url, options="-c default_transaction_read_only=on")


@pytest.fixture
def caller(project, read_only_url):
    key = project.agent("sales").key
    with psycopg.connect(read_only_url) as conn:
        return callers.by_key(conn, key)


def test_a_cursor_that_cannot_be_saved_does_not_end_the_api(read_only_url, caller, monkeypatch):
    monkeypatch.setattr(cursors, "_SAVE_SECONDS", 0)
    jobs = []

    async def run(job):
        if jobs:
            raise WentOn
        jobs.append(job)
        kept.move(caller, 2)
        with psycopg.connect(read_only_url, autocommit=True) as conn:
            job(conn)

    kept = cursors.Cursors(run)
    kept.move(caller, 1)
    with pytest.raises(WentOn):
        asyncio.run(kept.keep_saving())


def test_receipts_wait_until_they_can_be_saved(read_only_url, caller, monkeypatch):
    monkeypatch.setattr(receipts, "time", SimpleNamespace(monotonic=time.monotonic, sleep=went_on))
    kept = receipts.Receipts(read_only_url, retention_days=1)
    kept.note(caller, "whoami", {}, None, writes=False)
    with pytest.raises(WentOn):
        kept._keep_saving()
    assert len(kept.unsaved(caller)) == 1


def test_a_conversation_that_cannot_be_saved_does_not_hold_back_its_answer(read_only_url, caller):
    with psycopg.connect(read_only_url, autocommit=True) as conn:
        assert conversations.save(conn, conversations.Key(caller.project, caller.who.id, "one"), 0, {})


def test_a_write_that_is_refused_as_read_only_is_an_outage_and_no_fault_of_the_job(read_only_url):
    with psycopg.connect(read_only_url) as conn, pytest.raises(psycopg.Error) as refused:
        conn.execute("DELETE FROM conversations WHERE false")
    assert is_outage(refused.value)
