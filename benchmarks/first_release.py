"""Times the same reads and writes on this code and on the first release, by turns.

    python -m benchmarks.first_release DATA [ROUNDS]

Each server holds DATA/handbook, with embeddings off. The last two columns are the processor time of all of a
server's processes, which includes the work that follows a write and is steadier on a busy machine.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.thin import Thin
from benchmarks.turns import processor_seconds
from tests.conftest import UNLIMITED
from tests.support import releases
from tests.support.clients import Project, ok
from tests.support.reviewing import PRICING, priced, reviewed
from tests.support.servers import Server

OTHER = "Company/Other.md"
CALLS_A_TURN = 10


def filled(server, data):
    project = Project(server)
    for number, file in enumerate(sorted((data / "handbook").rglob("*.md"))):
        ok(project.owner.write_file(file_name=f"Company/Handbook/{number}.md", content=file.read_text()))
    priced(project)
    project.put(OTHER, "## Words\n\nWe like tea.\n\n## Value\n\nA desk is $300.\n\n## Log\n\nStart.\n")
    return project


def write(file, heading, text, **more):
    return "update_brain_section", {"file_name": file, "heading": heading, "patch_content": text, **more}


def swap(file, heading, pair, number):
    old, new = pair[number % 2], pair[1 - number % 2]
    return write(file, heading, new, old_text=old)


WORK = {
    "An append": lambda number: write(OTHER, "Log", f"- turn {number}", mode="append"),
    "A rewording": lambda number: swap(OTHER, "Words", ("like", "enjoy"), number),
    "A changed value": lambda number: swap(OTHER, "Value", ("$300", "$310"), number),
    "A value that has a copy": lambda number: swap(PRICING, "Plans", ("$49", "$59"), number),
    "A section read": lambda _: ("read_brain_section", {"file_name": PRICING, "heading": "Plans"}),
}


async def timed(agent, pause, tool, arguments):
    await asyncio.sleep(pause)
    if tool == "update_brain_section":
        arguments["compact_summary"] = f"An edit at {time.time()}"
    began = time.perf_counter()
    ok(await agent.call(tool, **arguments))
    return time.perf_counter() - began


async def compare(projects, rounds, pause):
    agents = [await Thin.connect(project.server.url, project.agent("admin").key) for project in projects]
    title = "Lone calls" if pause else "Back to back"
    print(f"{f'{title}, p50 in ms':26}{'release':>9}{'now':>9}{'ratio':>8}{'CPU, release':>14}{'CPU, now':>10}")
    for name, call in WORK.items():
        processes = [project.server.processes() for project in projects]
        began = [processor_seconds(each) for each in processes]
        seconds = defaultdict(list)
        for first in range(0, rounds * CALLS_A_TURN, CALLS_A_TURN):
            for agent in agents:
                seconds[agent] += [await timed(agent, pause, *call(first + n)) for n in range(CALLS_A_TURN)]
        old, new = (1000 * statistics.median(seconds[agent]) for agent in agents)
        used = [processor_seconds(each) - before for each, before in zip(processes, began, strict=True)]
        old_cpu, new_cpu = (1000 * each / (rounds * CALLS_A_TURN) for each in used)
        print(f"{name:26}{old:9.1f}{new:9.1f}{new / old:8.2f}{old_cpu:14.1f}{new_cpu:10.1f}")


def main(data, rounds="40"):
    with tempfile.TemporaryDirectory() as folder:
        code = releases.unpack(Path(folder))
        with Server(**UNLIMITED, **code) as release, Server(**UNLIMITED) as now:
            projects = [filled(server, Path(data)) for server in (release, now)]
            reviewed(projects[1].owner)
            asyncio.run(compare(projects, int(rounds), pause=0))
            # After this long, a write needs a workflow of its own.
            asyncio.run(compare(projects, int(rounds) // 4, pause=0.1))


if __name__ == "__main__":
    main(*sys.argv[1:])
