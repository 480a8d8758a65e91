"""One key floods a server, while another agent reads and writes: python -m benchmarks.neighbours [ROW...]

The server is the benchmark's own, on loopback, with the default limits and no embeddings. In each row the neighbour's
p95 must stay within 3 times what it was just before, and the API process under 500 MB.
"""

import argparse
import asyncio
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psutil

from benchmarks import floods
from benchmarks.thin import Thin
from benchmarks.turns import PRICES, settle
from tests.conftest import UNLIMITED
from tests.support.clients import Project, ok
from tests.support.servers import Server

MOST_TIMES, MOST_MB = 3, 500
CAP_MB = 1500
"""The server is killed if its API process grows past this."""

# As often as the default rate limits allow, in the time that a row takes.
READ_PAUSE, WRITE_PAUSE = 0.02, 0.09


def an_agent(project):
    return project.agent("sales").key


def an_admin(project):
    return project.person("ana", roles=["admin"]).key


def grow_a_long_note(project):
    project.put("Company/long.md", "# Long\n")

    def add(n):
        ok(project.owner.write("Company/long.md", f"Part {n}", f"Text {n}. " * 9, "create"))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(add, range(2000)))
    return an_agent(project)


def import_notes(project, count):
    for start in range(0, count, 100):
        files = [{"path": f"Company/n{n}.md", "content": f"# Note {n}\n\nText.\n"} for n in range(start, start + 100)]
        ok(project.owner.import_notes(files=files))


def fill_beside_a_large_project(project):
    import_notes(Project(project.server), 1600)
    with project.database() as conn:
        conn.execute("ANALYZE")
    import_notes(project, 800)
    return an_admin(project)


def add_many_grants(project):
    """Straight into the table, since 5,000 requests would take longer than the rest of the benchmark."""
    with project.database() as conn:
        conn.execute(
            """INSERT INTO grants (project_id, id, subject, target, level, space, note_id)
               SELECT %s, 'role:sales n_' || n, 'role:sales', 'n_' || n, 1, 'Company', 'n_' || n
               FROM generate_series(1, 5000) n""",
            [project.id],
        )
        conn.execute("UPDATE projects SET policy_version = 'many' WHERE project_id = %s", [project.id])
    return an_admin(project)


@dataclass(frozen=True)
class Row:
    flood: Callable
    # Fills the project, and gives the heavy caller's key.
    prepare: Callable = an_agent


ROWS = {
    "nested": Row(floods.nested_note),
    "arguments": Row(floods.arguments),
    "no-key": Row(floods.no_key),
    "history": Row(floods.history, grow_a_long_note),
    "spaces": Row(floods.spaces, an_admin),
    "doctor": Row(floods.doctor, fill_beside_a_large_project),
    "grants": Row(floods.agents, add_many_grants),
    "streams": Row(floods.streams),
}


def send_flood(flood, url, key, pipe):
    """Runs in a process of its own. It starts when told for how long, and answers with what it was answered."""
    # A real caller's own work is done on another machine.
    os.nice(19)
    sender = floods.Sender(url, key)

    async def for_a_while(seconds):
        running = asyncio.create_task(flood(sender))
        await asyncio.sleep(0)
        pipe.send("started")
        if (await asyncio.wait([running], timeout=seconds))[0]:
            running.result()
        pipe.send(dict(sender.answers))
        os._exit(0)

    pipe.send("ready")
    asyncio.run(for_a_while(pipe.recv()))


@dataclass(frozen=True)
class Timings:
    reads: list[float]
    writes: list[float]
    failures: int
    peak_mb: float
    # Of one core, by the API process.
    processor_part: float


def p95(seconds):
    return sorted(seconds)[int(len(seconds) * 0.95)] * 1000


async def time_a_neighbour(server, key, seconds):
    api, until, failures = psutil.Process(server.pid("api")), time.monotonic() + seconds, []

    used_before = sum(api.cpu_times()[:2])

    async def repeat(pause, tool, arguments):
        agent, taken = await Thin.connect(server.url, key), []
        while not taken or time.monotonic() < until:
            began = time.perf_counter()
            result = await agent.call(tool, **PRICES, **arguments())
            taken.append(time.perf_counter() - began)
            if "error" in result:
                failures.append(result)
            await asyncio.sleep(pause)
        agent.close()
        return taken

    async def watch_memory():
        peak = 0
        while time.monotonic() < until:
            peak = max(peak, api.memory_info().rss / 1e6)
            if peak > CAP_MB:
                server.kill()
                sys.exit(f"The API process grew past {CAP_MB} MB.")
            await asyncio.sleep(0.02)
        return peak

    def edit():
        return {"patch_content": f"- Pro at {time.time()}", "compact_summary": "A change"}

    reads, writes, peak = await asyncio.gather(
        repeat(READ_PAUSE, "read_brain_section", dict),
        repeat(WRITE_PAUSE, "update_brain_section", edit),
        watch_memory(),
    )
    return Timings(reads, writes, len(failures), peak, (sum(api.cpu_times()[:2]) - used_before) / seconds)


def neighbour_keys(project):
    """Two keys of one agent, so that each phase has a whole rate limit."""
    return [project.agent("sales", "neighbour", label=label).key for label in ("usual", "flooded")]


def measure(server, name, seconds):
    """Prints the row, and says whether it is within the bounds."""
    row, project = ROWS[name], Project(server)
    heavy_key, (first_key, second_key) = row.prepare(project), neighbour_keys(project)
    processes = multiprocessing.get_context("spawn")
    ours, theirs = processes.Pipe()
    flooding = processes.Process(target=send_flood, args=(row.flood, server.url, heavy_key, theirs))
    flooding.start()
    theirs.close()
    try:
        ours.recv()
        usual = asyncio.run(time_a_neighbour(server, first_key, seconds / 2))
        ours.send(seconds + 0.5)
        ours.recv()
        flooded = asyncio.run(time_a_neighbour(server, second_key, seconds))
        answers = ours.recv()
    finally:
        flooding.kill()
        flooding.join()
    pairs = [(p95(usual.reads), p95(flooded.reads)), (p95(usual.writes), p95(flooded.writes))]
    within = all(now <= MOST_TIMES * before for before, now in pairs)
    within = within and flooded.peak_mb < MOST_MB and not flooded.failures
    times = "".join(f"{before:8.1f}{now:8.1f}{now / before:6.1f}×" for before, now in pairs)
    slowest = max(flooded.reads + flooded.writes) * 1000
    told = ", ".join(f"{count} {status}" for status, count in answers.items())
    verdict = "ok" if within else "OVER"
    used = f"{flooded.peak_mb:8.0f}{usual.processor_part:7.0%}{flooded.processor_part:8.0%}"
    print(f"{name:10}{times}{slowest:9.0f}{flooded.failures:7}{used}  {verdict:5}{told}", flush=True)
    return within


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(ROWS)}")
    parser.add_argument("--seconds", type=float, default=10, help="how long each flood lasts")
    parser.add_argument("--unlimited", action="store_true", help="lift the limits on calls a minute")
    args = parser.parse_args()
    if unknown := set(args.rows) - ROWS.keys():
        parser.error(f"no such row: {', '.join(unknown)}")
    with Server(**(UNLIMITED if args.unlimited else {})) as server:
        settle(server)
        print(f"{'':10}{'read p95 (ms)':>23}{'write p95 (ms)':>23}{'slowest':>9}{'failed':>7}{'API':>8}{'API CPU':>15}")
        print(
            f"{'':10}{'   usual flooded       ' * 2}{'(ms)':>9}{'':7}{'(MB)':>8}  usual flooded       the heavy caller"
        )
        results = [measure(server, name, args.seconds) for name in args.rows or ROWS]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
