"""The same work over MCP against Commonbrain and ai-computer-brain: python -m benchmarks.sync"""

import asyncio

from benchmarks import peer
from benchmarks.turns import DEFAULTS, PRICES, Side, compare, report, write
from tests.support.clients import Project
from tests.support.servers import Server


async def print_sizes(side):
    async with side.agents(1) as [sales], side.agents(1, "marketing") as [marketing]:
        start = sales.instructions + await sales.text("whoami") + await sales.text("get_brain_index")
        await write(sales, **PRICES, patch_content="- Pro: $49 a month")
        # whoami's own id stands before news that the agent has not been sent.
        before = (await marketing.call("whoami"))["latest_log_id"]
        latest = (await marketing.call("get_company_log_delta", since_entry_id=before))["latest_id"]
        await write(sales, **PRICES, patch_content="- Pro: $59 a month", compact_summary="Pro goes from $49 to $59")
        delta = await marketing.text("get_company_log_delta", since_entry_id=latest)
    print(f"{side.title}: instructions, whoami and the index take {len(start.encode()):,} bytes.")
    print(f"{side.title}: a delta of one change takes {len(delta.encode()):,} bytes.")


def main():
    with Server(**DEFAULTS) as server, peer.running() as other:
        sides = [Side.of("Commonbrain", Project(server, "acme")), Side("The peer", other, other.key)]
        for side in sides:
            asyncio.run(print_sizes(side))
        asyncio.run(compare(sides, writers=[8, 32]))
    report(*sides)


if __name__ == "__main__":
    main()
