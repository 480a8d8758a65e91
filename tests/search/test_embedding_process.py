"""The worker's model lives in processes that come and go."""

import asyncio

import pytest

from commonbrain.search import embedders, embedding_process
from commonbrain.settings import Settings

pytestmark = pytest.mark.anyio


@pytest.fixture
def started(monkeypatch):
    """Each process that is started, in order."""
    processes, start = [], asyncio.create_subprocess_exec

    async def start_and_note(*command, **options):
        processes.append(await start(*command, **options))
        return processes[-1]

    monkeypatch.setattr(asyncio, "create_subprocess_exec", start_and_note)
    return processes


async def status_of(process):
    """Waits until it has ended and its pipes are closed."""
    async with asyncio.timeout(60):
        await process.stdout.read()
        return await process.wait()


async def test_a_process_is_used_again_replaced_if_it_dies_and_ended_when_idle(monkeypatch, started):
    model = embedders.Local(embedders.DEFAULT_MODEL, Settings().embedding.downloads)
    processes = embedding_process.EmbeddingProcesses(1)
    first = await processes.passages(model, ["A kiwi.", "报销\n需要经理批准"])
    assert [len(vector) for vector in first] == [384, 384]
    assert await processes.passages(model, ["A kiwi."]) == first[:1] and len(started) == 1
    started[0].kill()
    await status_of(started[0])
    monkeypatch.setattr(embedding_process, "_IDLE_SECONDS", 0)
    assert await processes.passages(model, ["A kiwi."]) == first[:1]
    assert await status_of(started[1]) == 0


async def test_a_model_that_cannot_be_loaded_is_unavailable_with_the_reason(monkeypatch, started, tmp_path):
    monkeypatch.setattr(embedding_process, "_IDLE_SECONDS", 0)
    with pytest.raises(embedders.Unavailable, match="knows no such model"):
        await embedding_process.EmbeddingProcesses(1).passages(embedders.Local("no/such", tmp_path), ["A kiwi."])
    assert await status_of(started[0]) == 0
