"""Times the same reads and writes on several servers, by turns.

A shared machine's speed changes from minute to minute, so only turns that follow each other closely can be compared.
"""

import asyncio
import itertools
import statistics
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from functools import cache, partial

import psutil

from benchmarks.thin import Thin, median_ms
from tests.conftest import UNLIMITED
from tests.support.clients import PULSE

DEFAULTS = {"EMBEDDING_MODEL": None} | UNLIMITED
"""Default settings, embeddings included, but for the rate limits."""

PRICES = {"file_name": PULSE, "heading": "Pricing Tiers"}
# No longer than a server waits before the work that follows a write, so that this falls in no other side's turn.
WRITERS_SECONDS = 0.5

_prices = itertools.count(100)


class Side:
    """A project on a server, and its figures: by name, one for each round."""

    def __init__(self, title, server, make_key):
        self.title, self.server = title, server
        self.figures = defaultdict(list)
        self._key = cache(make_key)

    @classmethod
    def of(cls, title, project):
        return cls(title, project.server, lambda role, agent: project.agent(role, agent).key)

    @asynccontextmanager
    async def agents(self, count, role="sales"):
        """Connects anew, since a server may close a connection that is idle during another's turn."""
        agents = [await Thin.connect(self.server.url, self._key(role, f"{role}-{n}")) for n in range(count)]
        for agent in agents:
            await agent.call("whoami")
        yield agents
        for agent in agents:
            agent.close()


def processor_seconds(processes):
    used = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            used += sum(process.cpu_times()[:2])
    return used


def settle(server, seconds=2):
    """Waits until the server has done next to nothing for this long."""
    while True:
        processes = server.processes()
        before = processor_seconds(processes)
        time.sleep(seconds)
        if processor_seconds(processes) - before <= 0.15 * seconds:
            return


async def write(agent, **arguments):
    result = await agent.call("update_brain_section", **({"compact_summary": "A change"} | arguments))
    assert result["status"] == "ok", result


async def _whole_file(agent, name):
    pages = [await agent.call("read_brain_file", file_name=name)]
    while "next_cursor" in pages[-1]:
        pages.append(await agent.call("read_brain_file", file_name=name, cursor=pages[-1]["next_cursor"]))
    return "".join(page["content"] for page in pages)


async def _reads(side):
    async with side.agents(1) as [agent]:
        latest = (await agent.call("whoami"))["latest_log_id"]
        delta = partial(agent.call, "get_company_log_delta", since_entry_id=latest)
        section = partial(agent.call, "read_brain_section", **PRICES)
        return {
            "Empty delta, p50 (ms)": await median_ms(lambda _: delta(), 100),
            "Section read, p50 (ms)": await median_ms(lambda _: section(), 100),
        }


async def _change_price(agent):
    await write(agent, **PRICES, patch_content=f"- Pro: ${next(_prices)} a month")


async def _one_writer(side):
    async with side.agents(1) as [agent]:
        return {"One writer, p50 (ms)": await median_ms(lambda _: _change_price(agent), 10)}


async def _lone_write(side):
    async with side.agents(1) as [agent]:
        return {"A lone write, p50 (ms)": await median_ms(lambda _: _change_price(agent), 1, pause=0.1)}


def _desks(count):
    return [{"file_name": PULSE, "heading": f"Desk {n} of {count}"} for n in range(count)]


async def _add_desks(side, count):
    async with side.agents(count) as agents:
        for agent, desk in zip(agents, _desks(count), strict=True):
            await write(agent, **desk, patch_content="- start", mode="create")


async def _writers(side, count):
    """Each appends to a section of its own in one file. A write is lost if it was acknowledged and is not there."""
    acknowledged = set()

    async def work(agent, desk):
        while time.perf_counter() < began + WRITERS_SECONDS:
            line = f"- {desk['heading']} at {time.perf_counter()}"
            edit = {"patch_content": line, "compact_summary": "A line", "mode": "append"}
            result = await agent.call("update_brain_section", **desk, **edit)
            if result["status"] == "ok":
                acknowledged.add(line)

    async with side.agents(count) as agents:
        began = time.perf_counter()
        await asyncio.gather(*map(work, agents, _desks(count)))
        rate = len(acknowledged) / (time.perf_counter() - began)
        text = await _whole_file(agents[0], PULSE)
    found = [line for line in text.split("\n") if line in acknowledged]
    assert len(found) == len(set(found)), "a write was doubled"
    return {f"{count} writers (writes/s)": rate, f"{count} writers (lost)": len(acknowledged) - len(found)}


async def _round(sides, measure):
    """Gives each side a turn. The last goes first, since the peer's turn may be long, and no work follows it."""
    for side in reversed(sides):
        for name, value in (await measure(side)).items():
            side.figures[name].append(value)


def _settle_all(sides):
    for side in sides:
        settle(side.server, seconds=1)


async def compare(sides, writers=()):
    """Measures writes, reads, and then each number of concurrent `writers`."""
    for measure, rounds in (_one_writer, 10), (_lone_write, 60), (_reads, 10):
        _settle_all(sides)
        for _ in range(rounds):
            await _round(sides, measure)
    for count in writers:
        for side in sides:
            await _add_desks(side, count)
        for _ in range(8):
            _settle_all(sides)
            await _round(sides, partial(_writers, count=count))


def report(first, second):
    """Prints each side's medians, and how many times slower the second was, as the median of the rounds' ratios."""
    print(f"{'':40}{first.title:>12}{second.title:>12}{'slower by':>12}")
    for name, firsts in first.figures.items():
        seconds = second.figures[name]
        if "(lost)" in name:
            print(f"{name:40}{sum(firsts):12}{sum(seconds):12}")
            continue
        ratios = [late / early for early, late in zip(firsts, seconds, strict=True)]
        if "/s" in name:
            ratios = [1 / ratio for ratio in ratios]
        medians = f"{statistics.median(firsts):12,.1f}{statistics.median(seconds):12,.1f}"
        print(f"{name:40}{medians}{statistics.median(ratios):11.2f}×")
