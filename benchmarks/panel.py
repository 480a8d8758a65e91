"""The panel's pages with 3,000 notes and 100,000 events: python -m benchmarks.panel"""

import os
import random
import statistics
import time

from benchmarks.turns import settle
from tests.conftest import UNLIMITED
from tests.support.clients import ok
from tests.support.servers import Server
from tests.support.showcase import Showcase
from tests.support.visitors import visitor

NOTES, EVENTS, ROUNDS = 3000, 100_000, 9
WORDS = "plan price seat invoice launch customer renewal region outage contract review budget hiring roadmap"


def note(n, chance):
    def words():
        return " ".join(chance.choices(WORDS.split(), k=40))

    folder = "Big" if n < 1000 else f"Area {n % 40}"
    text = f"# Note {n}\n\n{words()} [[Note {chance.randrange(NOTES)}]]\n\n## Detail\n\n{words()}\n"
    return {"path": f"Company/{folder}/Note {n}.md", "content": text}


def fill(company):
    """The notes are really written. The log then grows by copies of their rows, whose hashes do not chain."""
    project, chance = company.project, random.Random(0)
    first = project.owner.whoami()["latest_log_id"] + 1
    for start in range(0, NOTES, 50):
        ok(project.owner.import_notes(files=[note(n, chance) for n in range(start, start + 50)]))
    settle(project.server)
    given = {"project": project.id, "first": first, "notes": NOTES, "last": EVENTS}
    copies = {"events": {"seq": "n", "importance": "'normal'"}, "revisions": {"seq": "n"}}
    with project.database() as conn:
        for table, changed in copies.items():
            names = [each.name for each in conn.execute(f"SELECT * FROM {table} LIMIT 0").description]
            conn.execute(
                f"""INSERT INTO {table} ({", ".join(names)}) SELECT {", ".join(changed.get(n, n) for n in names)}
                    FROM generate_series(%(first)s::int + %(notes)s::int, %(last)s::int) AS n
                    JOIN {table} ON project_id = %(project)s AND seq = %(first)s::int + n %% %(notes)s::int""",
                given,
            )
        # The review would otherwise work through the copies while the pages are timed.
        conn.execute("UPDATE review_cursors SET followed = %(last)s WHERE project_id = %(project)s", given)
        conn.execute("UPDATE projects SET head = %(last)s WHERE project_id = %(project)s", given)
        conn.execute("VACUUM ANALYZE")


def addresses(company):
    pages = {name: address for name, address in company.pages().items() if name != "doctor"}
    return pages | {
        "folder of 1,000": "library/Company/Big",
        "map data": "map.json",
        "rare author": "activity?actor=backend-claude",
        "rare kind": "activity?kind=documents",
        "rare space": "activity?space=Teams/sales",
        "long history": "history?path=Company/Big/Note 7.md",
    }


def timed(browser, address):
    began = time.perf_counter()
    status = browser.get(address).status_code
    assert status in (200, 403, 404), (address, status)
    return (time.perf_counter() - began) * 1000 if status == 200 else float("nan")


def main():
    with Server(**UNLIMITED) as server:
        company = Showcase(server)
        fill(company)
        browsers = visitor(company.project, company.admin), visitor(company.project, company.member)
        print(f"{'median of ' + str(ROUNDS) + ', ms':18}{'admin':>8}{'member':>8}")
        pages = addresses(company)
        # One person after the other. If they took turns at this pace, the server would hold each back for the other.
        columns = [
            [statistics.median(timed(browser, address) for _ in range(ROUNDS)) for address in pages.values()]
            for browser in browsers
        ]
        for name, *medians in zip(pages, *columns, strict=True):
            print(f"{name:18}" + "".join(f"{ms:8.0f}".replace("nan", "  -") for ms in medians))
        print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
