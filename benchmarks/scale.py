"""200 agents polling an empty log, and one of 1,000,000 events: python -m benchmarks.scale [--minutes 10]"""

import argparse
import asyncio
import random
import statistics
import time

import psutil

from benchmarks.thin import Thin
from benchmarks.turns import DEFAULTS, PRICES, write
from tests.support.clients import PULSE, Project, ok
from tests.support.servers import Server

AGENTS, EVENTS = 200, 1_000_000


def grow(project):
    """Copies the rows of one real write. Their hashes do not chain, which no read or write looks at."""
    seq = ok(project.owner.write(PULSE, "Open Decisions", "- Whether to open an office in Lisbon this year"))["log_id"]
    copies = {
        "events": ("seq", {"seq": "n", "change_id": "'ch_' || n"}),
        "revisions": ("seq", {"seq": "n"}),
        "changes": (
            "log_id",
            {"id": "'ch_' || n", "log_id": "n", "retry_key": "md5(n::text)", "fingerprint": "md5(n::text)"},
        ),
    }
    with project.database() as conn:
        for table, (number, changed) in copies.items():
            names = [
                each.name
                for each in conn.execute(f"SELECT * FROM {table} LIMIT 0").description
                if each.name != "ordinal"
            ]
            conn.execute(
                f"""INSERT INTO {table} ({", ".join(names)})
                    SELECT {", ".join(changed.get(name, name) for name in names)}
                    FROM {table}, generate_series(%(seq)s::int + 1, %(last)s::int) AS n
                    WHERE project_id = %(project)s AND {number} = %(seq)s""",
                {"seq": seq, "last": EVENTS, "project": project.id},
            )
        # The review would otherwise work through the copies meanwhile.
        conn.execute("UPDATE review_cursors SET followed = %s WHERE project_id = %s", [EVENTS, project.id])
        conn.execute("UPDATE projects SET head = %s WHERE project_id = %s", [EVENTS, project.id])
        conn.execute("VACUUM ANALYZE")
        conn.execute("CHECKPOINT")


def log_end(project):
    """Where the agents begin. whoami would send them back through all that they have not been told."""
    with project.database() as conn:
        return conn.execute("SELECT head FROM projects WHERE project_id = %s", [project.id]).fetchone().head


async def poll(agent, cursor):
    await asyncio.sleep(random.random() * 2)
    while True:
        cursor = (await agent.call("get_company_log_delta", since_entry_id=cursor))["latest_id"]
        await asyncio.sleep(2)


async def measure(server, keys, cursor, minutes):
    writer, reader, *others = [await Thin.connect(server.url, key) for key in keys]
    polling = [asyncio.create_task(poll(agent, cursor)) for agent in others]
    await asyncio.sleep(8)
    await writer.call("get_company_log_delta", since_entry_id=cursor)
    writes, news, quiet = [], [], []
    for n in range(100):
        for times, call in (
            (writes, write(writer, **PRICES, patch_content=f"- Pro: ${n} at {time.time()}")),
            (news, reader.call("get_company_log_delta", since_entry_id=cursor + n)),
            (quiet, reader.call("get_company_log_delta", since_entry_id=cursor + n + 1)),
        ):
            began = time.perf_counter()
            await call
            times.append(time.perf_counter() - began)
            await asyncio.sleep(0.1)
    for minute in range(minutes + bool(minutes)):
        used = {
            name: psutil.Process(server.pid(name)).memory_info().rss / 1e6 for name in ("api", "worker", "temporal")
        }
        print(f"Minute {minute:2}:", ", ".join(f"{name} {size:.0f} MB" for name, size in used.items()), flush=True)
        for _ in range(30 * (minute < minutes)):
            await asyncio.gather(write(writer, **PRICES, patch_content=f"- Pro at {time.time()}"), asyncio.sleep(2))
    assert not any(each.done() for each in polling), "an agent stopped polling"
    named = {"Empty delta": quiet, "Delta of one change": news, "Write": writes}
    return {name: statistics.median(times) * 1000 for name, times in named.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--minutes", type=int, default=10, help="how long to watch memory, with a write every two seconds"
    )
    minutes = parser.parse_args().minutes
    with Server(**DEFAULTS) as server:
        project = Project(server)
        keys = [project.agent(role).key for role in ["sales", *["marketing"] * (AGENTS + 1)]]
        empty = asyncio.run(measure(server, keys, log_end(project), 0))
        grow(project)
        full = asyncio.run(measure(server, keys, log_end(project), minutes))
    print(f"{'p50 (ms)':22}{'empty':>10}{EVENTS:>12,}")
    for name in empty:
        print(f"{name:22}{empty[name]:10.1f}{full[name]:12.1f}{full[name] / empty[name]:8.2f}×")


if __name__ == "__main__":
    main()
