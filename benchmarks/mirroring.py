"""Mirrors Git repositories through crashes: python -m benchmarks.mirroring GIT_DIR... [--commits 50] [--only PATTERN]

Each is mirrored as it was that many commits ago, and then moved forward in five steps. Every process of the server is
killed during the first round, and again during a step. The notes must then equal those of a fresh mirror.
Its vault must hold only names that Windows and macOS accept.
It also times another person's writes during the fresh mirror, and a round in which nothing has changed.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
import unicodedata
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.turns import settle
from tests.support.clients import Project, ok
from tests.support.clones import Clone
from tests.support.mirrors import changes
from tests.support.servers import Server

STEPS = 5
HOUR = 3600
UNPORTABLE = re.compile(r'(?i)[<>:"\\|?*\0-\x1f]|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d) *([./]|$)')
NOTES = """SELECT n.inside, (SELECT string_agg(s.head || s.body, '' ORDER BY place)
                             FROM unnest(n.section_ids) WITH ORDINALITY AS listed(id, place)
                             JOIN sections s ON s.project_id = n.project_id AND s.id = listed.id)
           FROM notes n WHERE n.project_id = %s AND n.inside LIKE 'Mirror/%%'"""


def git(folder, *arguments):
    return subprocess.check_output(["git", "--git-dir", folder, *arguments], text=True).strip()


class Mirror:
    def __init__(self, server, repository, only):
        self.project = Project(server)
        self.owner = self.project.owner
        self.settings = {"address": str(repository), "into": "Company/Mirror", "only": only}
        self.id = ok(self.owner.add_source(**self.settings, every_seconds=HOUR))["source_id"]

    def look(self):
        return ok(self.owner.get_source_files(source_id=self.id, limit=0))

    def round(self):
        """Waits for the round to end, and gives what it changed."""
        while (now := self.look())["state"] in ("queued", "working"):
            time.sleep(1)
        assert now["state"] == "current", now
        return changes(now)

    def kill_once_it_has_done(self, share):
        """Kills the server in mid-round, and starts it again. Says where, or that the round was too quick."""
        while (now := self.look())["state"] in ("queued", "working"):
            if now["state"] == "working" and now["total"] and now["done"] >= share * now["total"]:
                self.project.server.kill()
                self.project.server.start()
                print(f"  killed at {now['done']} of {now['total']} files", flush=True)
                return True
            time.sleep(0.02 + now["total"] / 1000)
        return False

    def notes(self):
        with self.project.database() as conn:
            return dict(conn.execute(NOTES, [self.project.id]).fetchall())


def unportable(files):
    """Gives the names that Windows refuses, and those that macOS would take for another."""
    names = {str(name) for file in files for name in (Path(file), *Path(file).parents[:-1])}
    folded = Counter(unicodedata.normalize("NFD", name).casefold() for name in names)
    return [name for name in names if UNPORTABLE.search(name)] + [name for name in folded if folded[name] > 1]


def write_seconds(mirror, is_done):
    times = []
    while not is_done(times):
        began = time.monotonic()
        mirror.project.put("Company/Meanwhile.md", f"Write {len(times)} at {began}")
        times.append(time.monotonic() - began)
        time.sleep(1)
    return f"median {1000 * statistics.median(times):.0f} ms, slowest {1000 * max(times):.0f} ms, of {len(times)}"


def cpu_seconds(server):
    return sum(psutil.Process(server.pid("worker")).cpu_times()[:4])


def drill(server, original, commits, only, scratch):
    print(original, flush=True)
    repository = Path(tempfile.mkdtemp(dir=scratch))
    git(repository, "init", "--bare", "--quiet", "--initial-branch=main")
    (repository / "objects/info/alternates").write_text(f"{original.resolve() / 'objects'}\n")

    def go_back(count):
        git(repository, "update-ref", "refs/heads/main", git(original, "rev-parse", f"HEAD~{count}"))

    go_back(commits)
    moved = Mirror(server, repository, only)
    assert moved.kill_once_it_has_done(0.4)
    print("  first round:", moved.round(), flush=True)
    was_killed = False
    for step in range(1, STEPS + 1):
        go_back(commits - commits * step // STEPS)
        ok(moved.owner.sync_source(source_id=moved.id))
        if step >= 2 and not was_killed:
            was_killed = moved.kill_once_it_has_done(0.3)
        print(f"  step {step}:", moved.round(), flush=True)

    began, cpu = time.monotonic(), cpu_seconds(server)
    fresh = Mirror(server, repository, only)
    during = write_seconds(fresh, lambda _: fresh.look()["state"] in ("current", "failing"))
    print(f"  fresh mirror: {time.monotonic() - began:.0f} s, {cpu_seconds(server) - cpu:.0f} s of the worker's CPU")
    print(f"  writes meanwhile: {during}; afterwards: {write_seconds(fresh, lambda times: len(times) == 20)}")

    files = ok(fresh.owner.get_source_files(source_id=fresh.id, remarks=True, limit=1000))["files"]
    refused = Counter(re.sub(r"\d+", "N", file["reason"]) for file in files if file["outcome"] == "refused")
    print(f"  refused: {dict(refused)}")

    ok(fresh.owner.add_source(**fresh.settings, every_seconds=1))
    fresh.round()
    # Any work that is left from the steps above would count as the rounds'.
    settle(server)
    seen, cpu = {fresh.look()["synced_at"]}, cpu_seconds(server)
    while len(seen) <= 10:
        seen.add(fresh.look()["synced_at"])
        time.sleep(0.3)
    print(f"  a round with no change: {100 * (cpu_seconds(server) - cpu):.0f} ms of the worker's CPU")
    ok(fresh.owner.remove_source(source_id=fresh.id))

    ours, theirs = moved.notes(), fresh.notes()
    different = sorted(path for path in ours.keys() | theirs.keys() if ours.get(path) != theirs.get(path))
    print(f"  {len(theirs)} notes and documents, {len(different)} different {different[:5]}", flush=True)
    vault = Clone.of(moved.project, moved.owner, repository / "vault").files
    print(f"  {len(vault)} files in the vault, with unportable names {unportable(vault)}", flush=True)
    assert was_killed and theirs and not different and not unportable(vault)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=50)
    parser.add_argument("--only", action="append")
    given = parser.parse_args()
    limits = {"RATE_LIMIT_READS_PER_MINUTE": 1_000_000, "RATE_LIMIT_WRITES_PER_MINUTE": 1_000_000}
    with tempfile.TemporaryDirectory() as scratch, Server(**limits, RECONCILE_SECONDS=10) as server:
        for repository in given.repositories:
            drill(server, repository, given.commits, given.only, scratch)


if __name__ == "__main__":
    main()
