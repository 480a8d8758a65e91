"""What receipts cost a read, and links and a rebuild at 3,000 notes: python -m benchmarks.evidence"""

import argparse
import asyncio
import random
import statistics
import time
from collections import defaultdict
from functools import partial

import psutil

from benchmarks.thin import Thin
from benchmarks.turns import PRICES
from tests.conftest import UNLIMITED
from tests.support.clients import PULSE, Project, ok
from tests.support.evidence import fact, link, second_api
from tests.support.servers import Server

BLOCK = 100


def cpu_ms(project, name):
    """Of the API process with this PGAPPNAME and its connections, which a busy host disturbs less than the clock."""
    with project.database() as conn:
        backends = conn.execute("SELECT pid FROM pg_stat_activity WHERE application_name = %s", [name]).fetchall()
    api = [each for each in psutil.Process().children() if each.environ().get("PGAPPNAME") == name]
    return 1000 * sum(sum(each.cpu_times()[:2]) for each in [*api, *(psutil.Process(pid) for (pid,) in backends)])


async def receipts(project, urls, rounds):
    """Two API processes take turns. The one called `without` keeps no receipts."""
    key = project.agent("sales").key
    agents = {name: await Thin.connect(url, key) for name, url in urls.items()}
    calls = {
        "Empty delta": ("get_company_log_delta", {"since_entry_id": 10**9}),
        "Section read": ("read_brain_section", PRICES),
        "File read": ("read_brain_file", {"file_name": PULSE}),
        "Search": ("search_brain", {"query": "pricing tiers and open decisions"}),
    }
    print(f"{'ms a call':13}{'p50 without':>16}{'with':>8}{'cost':>8}{'CPU without':>16}{'with':>8}{'cost':>8}")
    for title, (tool, arguments) in calls.items():
        for agent in [*agents.values()] * BLOCK:
            await agent.text(tool, **arguments)
        taken, before = defaultdict(list), {name: cpu_ms(project, name) for name in agents}
        for n in range(rounds):
            for name in list(agents)[:: 1 if n % 2 else -1]:
                for _ in range(BLOCK):
                    began = time.perf_counter()
                    await agents[name].text(tool, **arguments)
                    taken[name].append((time.perf_counter() - began) * 1000)
        await asyncio.sleep(0.5)
        medians = [statistics.median(taken[name]) for name in agents]
        used = [(cpu_ms(project, name) - before[name]) / (rounds * BLOCK) for name in agents]
        print(f"{title:13}" + "".join(f"{a:16.2f}{b:8.2f}{b / a - 1:8.1%}" for a, b in (medians, used)))


def timed(name, call, times=9):
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        ok(call())
        taken.append(time.perf_counter() - began)
    print(f"{name:44}{statistics.median(taken) * 1000:10,.0f} ms")


def links(project, count):
    """Each note has three wikilinks, and one in thirty has an approved link and a fact too."""
    dice, owner = random.Random(1), project.owner
    paths = [f"Company/F{n % 30}/Note {n}.md" for n in range(count)]
    for start in range(0, count, 100):
        texts = {path: " ".join(f"[[Note {dice.randrange(count)}]]" for _ in range(3)) for path in paths[start:][:100]}
        files = [{"path": path, "content": f"## Body\nSee {text}\n"} for path, text in texts.items()]
        ok(owner.import_notes(files=files))
    for path, other in zip(paths[::30], paths[1::30], strict=True):
        link(project, path, other)
        fact(project, f"{path} is cited.", [path])
    agent = project.agent()
    timed(f"Map of {count:,} notes", agent.get_map)
    timed("Backlinks", partial(agent.list_backlinks, path=paths[0]))
    timed("Links, five steps", partial(agent.get_links, path=paths[0], depth=5))
    timed("Impact", partial(owner.get_impact, path=paths[0]))
    timed("100 facts with their sources", agent.list_facts)
    timed("Broken and stale links", agent.list_link_faults)
    timed("Compare projections", owner.compare_projections, 1)
    timed("Rebuild", partial(owner.rebuild_project, project_id=project.id), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20, help=f"turns of {BLOCK} calls for each process; 0 skips them")
    parser.add_argument("--notes", type=int, default=3000, help="0 skips links and the rebuild")
    args = parser.parse_args()
    with Server(**UNLIMITED) as server:
        if args.rounds:
            with (
                second_api(server, PGAPPNAME="without", RECEIPT_RETENTION_DAYS="0") as without,
                second_api(server, PGAPPNAME="with") as kept,
            ):
                asyncio.run(receipts(Project(server), {"without": without, "with": kept}, args.rounds))
        if args.notes:
            links(Project(server), args.notes)


if __name__ == "__main__":
    main()
