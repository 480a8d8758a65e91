"""Searches take turns, so that a process which has fallen behind catches up."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from api.limits import searches
from api.limits.shares import Gone


def stays():
    return False


async def enter_all(line, stack):
    for _ in range(searches.AT_ONCE):
        await stack.enter_async_context(line.place(stays))


def test_however_long_the_line_only_two_run_and_in_order(monkeypatch):
    monkeypatch.setattr(searches, "_LONGEST_TURN_SECONDS", 600)
    line, running, seen = searches.Searches(), set(), []

    async def search(number):
        async with line.place(stays):
            running.add(number)
            seen.append((number, len(running)))
            await asyncio.sleep(0)
            running.remove(number)

    async def run():
        await asyncio.gather(*map(search, range(30)))

    asyncio.run(run())
    assert [number for number, _ in seen] == list(range(30))
    assert max(at_once for _, at_once in seen) == 2


def test_a_slow_search_gives_up_its_place_once_and_one_whose_client_left_takes_none(monkeypatch):
    async def run():
        line = searches.Searches()
        monkeypatch.setattr(searches, "_LONGEST_TURN_SECONDS", 0)
        async with AsyncExitStack() as slow:
            await enter_all(line, slow)
            with pytest.raises(Gone):
                await slow.enter_async_context(line.place(lambda: True))
        monkeypatch.setattr(searches, "_LONGEST_TURN_SECONDS", 600)
        async with AsyncExitStack() as later:
            await enter_all(line, later)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(later.enter_async_context(line.place(stays)), 0.01)

    asyncio.run(asyncio.wait_for(run(), 30))
