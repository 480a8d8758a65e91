"""The worker's model lives in processes that come and go."""

import asyncio
from contextlib import suppress

import psutil
import pytest

from commonbrain.search import embedders, embedding_process
from commonbrain.settings import Settings

pytestmark = pytest.mark.anyio


def embedding_children():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if embedding_process.__name__ in child.cmdline():
                found.append(child)
    return found


async def all_have_ended():
    async with asyncio.timeout(60):
        while embedding_children():
            await asyncio.sleep(0.05)
    # Lets the loop close their pipes.
    await asyncio.sleep(0.1)


async def test_a_process_is_used_again_replaced_if_it_dies_and_ended_when_idle(monkeypatch):
    model = embedders.Local(embedders.DEFAULT_MODEL, Settings().embedding.downloads)
    processes = embedding_process.EmbeddingProcesses(1)
    first = await processes.passages(model, ["A kiwi.", "报销\n需要经理批准"])
    assert [len(vector) for vector in first] == [384, 384]
    [child] = embedding_children()
    assert await processes.passages(model, ["A kiwi."]) == first[:1] and embedding_children() == [child]
    child.kill()
    await all_have_ended()
    while any(process.returncode is None for process in processes._idle):
        await asyncio.sleep(0.05)
    monkeypatch.setattr(embedding_process, "_IDLE_SECONDS", 0)
    assert await processes.passages(model, ["A kiwi."]) == first[:1]
    await all_have_ended()


async def test_a_model_that_cannot_be_loaded_is_unavailable_with_the_reason(monkeypatch, tmp_path):
    monkeypatch.setattr(embedding_process, "_IDLE_SECONDS", 0)
    with pytest.raises(embedders.Unavailable, match="knows no such model"):
        await embedding_process.EmbeddingProcesses(1).passages(embedders.Local("no/such", tmp_path), ["A kiwi."])
    await all_have_ended()
