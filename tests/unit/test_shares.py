"""Who is held back, and when. No server is needed: a request's time is charged by hand."""

import asyncio

import pytest

from api.limits import shares
from api.limits.shares import Shares, Ticket
from commonbrain.core.rules.refusal import Refusal

pytestmark = pytest.mark.anyio


def joined(all_shares, key, closed=lambda: False):
    ticket = Ticket(all_shares, closed)
    ticket.join(all_shares.of_calls(key))
    return ticket


async def call(all_shares, key, seconds, *, counted=True):
    ticket = joined(all_shares, key)
    with await ticket.turn():
        if counted:
            ticket.count()
        ticket.charge(seconds)
    ticket.close()
    return ticket.share


async def is_held_back(ticket):
    waiting = asyncio.ensure_future(ticket.turn())
    await asyncio.sleep(0)
    if waiting.done():
        waiting.result().close()
    return waiting.cancel()


async def test_a_heavy_key_waits_while_others_call_and_they_do_not():
    all_shares = Shares()
    await call(all_shares, "light", 0.002)
    await call(all_shares, "heavy", 1)
    assert await is_held_back(joined(all_shares, "heavy"))
    assert not await is_held_back(joined(all_shares, "light"))


async def test_a_key_that_is_alone_and_the_owner_key_use_what_they_like():
    all_shares = Shares()
    assert (await call(all_shares, "heavy", 60)).wait_seconds == 0
    assert (await call(all_shares, None, 60)).wait_seconds == 0


async def test_ordinary_calls_are_free_and_refused_ones_are_not():
    all_shares = Shares()
    await call(all_shares, "other", 0)
    for _ in range(200):
        ordinary = await call(all_shares, "ordinary", 0.009)
    for _ in range(34):
        refused = await call(all_shares, "refused", 0.009, counted=False)
    assert ordinary.wait_seconds == 0 < refused.wait_seconds


async def test_no_request_puts_its_key_further_back_than_the_longest_wait():
    all_shares = Shares()
    await call(all_shares, "light", 0)
    assert (await call(all_shares, "heavy", 600)).wait_seconds <= shares.LONGEST_WAIT_SECONDS


async def test_a_request_that_waits_is_dropped_when_its_client_leaves_but_a_write_under_way_is_not():
    all_shares = Shares()
    await call(all_shares, "light", 0)
    await call(all_shares, "heavy", 1)
    with pytest.raises(shares.Gone):
        await joined(all_shares, "heavy", lambda: True).turn()
    writing = joined(all_shares, "heavy", lambda: True)
    writing.finish_anyway()
    assert not await is_held_back(writing)


async def test_a_key_has_a_limited_number_of_requests_under_way():
    all_shares = Shares()
    tickets = [joined(all_shares, "many") for _ in range(shares.REQUESTS)]
    with pytest.raises(Refusal, match="under way"):
        joined(all_shares, "many")
    tickets[0].close()
    assert joined(all_shares, "many").share.requests == shares.REQUESTS


async def test_refusals_are_spaced_out_only_for_a_key_that_is_over_its_share():
    all_shares = Shares()
    light, heavy = await call(all_shares, "light", 0), await call(all_shares, "heavy", 1)
    delays = [heavy.refusal_delay(5) for _ in range(200)]
    assert light.refusal_delay(5) == 0 < delays[0] < delays[20] < max(delays) < 5.01


def test_only_so_many_credentials_are_remembered(monkeypatch):
    monkeypatch.setattr(shares, "_MOST_CREDENTIALS", 2)
    all_shares = Shares()
    share = all_shares.of_calls("app")
    tokens = ["first", "second", "third"]
    for token in tokens:
        all_shares.remember(token, share)
    assert [all_shares.of_credential(token) for token in tokens] == [None, share, share]
