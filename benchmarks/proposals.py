"""Reads and writes with no proposal waiting, and with 1,000: python -m benchmarks.proposals"""

import asyncio

from temporalio.client import Client

from benchmarks.thin import Thin
from benchmarks.turns import DEFAULTS, Side, compare, report
from tests.support.clients import PULSE, Project
from tests.support.servers import Server

WAITING = 1000


async def propose(project):
    async def some(agent):
        for n in range(WAITING // 10):
            edit = {"patch_content": f"- Idea {n}", "compact_summary": "An idea", "mode": "append"}
            result = await agent.call("update_brain_section", file_name=PULSE, heading="Open Decisions", **edit)
            assert result["status"] == "PENDING_APPROVAL", result

    await asyncio.gather(*[some(await Thin.connect(project.server.url, project.agent().key)) for _ in range(10)])
    temporal = await Client.connect(project.server.temporal_address)
    while (await temporal.count_workflows('WorkflowType = "Approval" AND ExecutionStatus = "Running"')).count < WAITING:
        await asyncio.sleep(1)


def main():
    with Server(**DEFAULTS) as empty, Server(**DEFAULTS) as busy:
        project = Project(busy)
        asyncio.run(propose(project))
        sides = [Side.of("None", Project(empty)), Side.of(f"{WAITING:,}", project)]
        asyncio.run(compare(sides, writers=[8]))
    report(*sides)


if __name__ == "__main__":
    main()
