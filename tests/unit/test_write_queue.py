"""Which changes get a workflow. No server is needed: the test plays the workflows' part."""

import asyncio

import pytest

from api.state.writes import Writes
from commonbrain.core.ledger.store.ledger import Settled

pytestmark = pytest.mark.anyio


async def test_a_change_recorded_after_an_early_workflow_has_looked_gets_its_own(monkeypatch):
    writes = Writes(run=None)
    started = []

    async def commit_only_these(project, change_ids):
        started.append(change_ids)
        outcomes = [Settled(change_id, project, "applied", {}) for change_id in change_ids]
        asyncio.get_running_loop().call_later(0.01, writes.answer, outcomes)
        return True

    monkeypatch.setattr(writes, "_start", commit_only_these)
    with writes.watch("early") as early, writes.watch("late") as late:
        with writes.starting_early("acme", "early"):
            pass
        async with asyncio.timeout(5):
            await asyncio.gather(writes.apply("acme", "early", None, early), writes.apply("acme", "late", None, late))
    assert started == [["early"], ["late"]]
