"""Runs the drill: starts the servers and the clients, strikes, and checks."""

import itertools
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil
from psycopg.conninfo import conninfo_to_dict

from commonbrain.cli.serve.postgres import SOCKET
from commonbrain.home import Home
from tests.conftest import UNLIMITED
from tests.support import disks, releases
from tests.support.clients import Project
from tests.support.commands import BRAIN
from tests.support.drill import faults
from tests.support.drill.client import PATIENCE_SECONDS, Client
from tests.support.drill.knowledge import Knowledge
from tests.support.drill.relay import Relay
from tests.support.drill.sections import Sections
from tests.support.servers import Server, eventually

SETTINGS = {**UNLIMITED, "RECONCILE_SECONDS": 3, "WRITE_TIMEOUT_SECONDS": 3}


class Drill(ExitStack):
    def __init__(self, seed):
        super().__init__()
        self.seed, self.chance = seed, random.Random(seed)
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="brain-drill-")))
        self.servers, self.faults, self.works, self.clients, self.running = [], [], [], [], []
        self.struck, self.stopping = Counter(), threading.Event()
        self.pool = ThreadPoolExecutor(32)

    def start_first(self, megabytes, on_the_release):
        disk = self.enter_context(disks.small(megabytes))
        code = releases.unpack(self.folder / "release") if on_the_release else {}
        server = self.enter_context(Server((disk or self.folder) / "home", **SETTINGS, **code))
        self.servers.append(server)
        self.faults += [partial(faults.strike, server, name) for name in ("api", "worker", "temporal", "postgres")]
        if disk:
            self.faults.append(partial(faults.fill, disk))
        self.project = Project(server)

    def start_second(self):
        """One more API and worker, which reach the first server's PostgreSQL and Temporal over a network."""
        first = self.servers[0]
        host, _, port = first.temporal_address.partition(":")
        postgres = Relay(f"{conninfo_to_dict(first.database_url)['host']}/{SOCKET}")
        temporal = Relay((host, int(port)))
        for name, relay in {"postgres": postgres, "temporal": temporal}.items():
            self.callback(relay.close)
            self.faults.append(partial(faults.part, relay, name))
        shared = {
            "ADMIN_MASTER_KEY": first.owner_key,
            "SEALING_KEY": Home(first.home).sealing_key_file.read_text().strip(),
            "DATABASE_URL": f"postgresql://brain@{postgres.address}/brain",
            "TEMPORAL_ADDRESS": temporal.address,
        }
        second = self.enter_context(Server(**SETTINGS, **shared))
        self.servers.append(second)
        self.faults += [partial(faults.strike, second, name) for name in ("api", "worker")]

    def client_of(self, caller):
        self.clients.append(Client(caller, self.servers, self.seed))
        return self.clients[-1]

    def begin(self, work):
        self.works.append(work)
        self.running += [self.pool.submit(self._repeat, job, client) for job, client in work.jobs]

    def _repeat(self, job, client):
        for n in itertools.count():
            job(client, f"{client.id} number {n}")
            if self.stopping.wait(client.random.random()):
                return

    def upgrade(self):
        """Kills the release with work in hand, and starts today's code on its home."""
        server = self.servers[0]
        server.kill()
        del server.env["PYTHONPATH"]
        server.start()
        self.struck["upgraded"] += 1

    def strike(self, until):
        """Strikes until there have been so many faults. One whose process had just died does not count."""
        # Rounds in a random order, so that a short drill has every kind of fault too.
        rounds = (self.chance.sample(self.faults, len(self.faults)) for _ in itertools.count())
        appended = self.works[0].appended
        faults_to_come = itertools.chain.from_iterable(rounds)
        while self.struck.total() < until:
            fault, done = next(faults_to_come), len(appended)
            with suppress(psutil.NoSuchProcess):
                self.struck[fault(self.chance)] += 1
            if self.struck.total() % 50 == 0:
                print(f"{self.struck.total()} faults, {len(appended):,} appends", file=sys.stderr)
            # Half of the faults land while the last is still being recovered from.
            if self.chance.random() < 0.5:
                eventually(lambda done=done: self.raise_failures() or len(appended) > done + 12, PATIENCE_SECONDS)
            time.sleep(self.chance.random())
            self.raise_failures()

    def raise_failures(self):
        for each in self.running:
            if each.done():
                each.result()

    def stop_clients(self):
        self.stopping.set()
        self.pool.shutdown()

    def check(self):
        self.raise_failures()
        for server in self.servers:
            server.wait_healthy(PATIENCE_SECONDS)
        done = {}
        for work in self.works:
            done |= work.check()
        told = [client.id for client in self.clients if client.markers_seen]
        assert told == [self.works[1].keeper.id], f"private words reached {told}"
        doctor = subprocess.run([BRAIN, "doctor"], env=self.servers[0].env, capture_output=True, text=True)
        assert doctor.returncode == 0, doctor.stdout + doctor.stderr
        resends = sum(client.resent for client in self.clients)
        return {"faults": self.struck.total(), **dict(sorted(self.struck.items())), **done, "resends": resends}


def drill(faults, seed, scaled, upgrade=False):
    with Drill(seed) as run:
        run.start_first(megabytes=300 + 2 * faults, on_the_release=upgrade)
        try:
            run.begin(Sections(run.project, run.client_of, run.stopping))
            if upgrade:
                run.strike(faults // 5)
                run.upgrade()
            if scaled:
                run.start_second()
            run.begin(Knowledge(run.project, run.client_of, run.folder / "source"))
            run.strike(faults)
        finally:
            run.stop_clients()
        return run.check()
