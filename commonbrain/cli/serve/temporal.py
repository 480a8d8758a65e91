"""The embedded Temporal and its UI, on loopback. Its database can always be thrown away: PostgreSQL has everything."""

import os
import random

from commonbrain.adapters.programs.progress import say
from commonbrain.cli.serve.child import Child
from commonbrain.cli.serve.install import TEMPORAL, installed
from commonbrain.cli.serve.ports import LOOPBACK, Ports
from commonbrain.core.rules.jobs import SEARCH_ATTRIBUTES
from commonbrain.home import Home
from commonbrain.settings import local_url

HISTORY_DAYS = 30

TUNING = {
    # The defaults are for a cluster, and let memory grow with each workflow until over 100,000 are held.
    "history.hostLevelCacheMaxSize": 200,
    "history.eventsCacheMaxSizeBytes": 65_536,
    **{f"history.{queue}ProcessorSchedulerWorkerCount": 16 for queue in ("transfer", "timer", "visibility")},
    **{f"matching.numTaskqueue{use}Partitions": 1 for use in ("Read", "Write")},
    # Nothing here replicates, versions its workers or starts child workflows. The idle workers for those take memory.
    "history.ReplicationProcessorSchedulerWorkerCount": 1,
    "history.ReplicationLowPriorityProcessorSchedulerWorkerCount": 1,
    "system.enableDeploymentVersions": "false",
    "system.enableParentClosePolicyWorker": "false",
    # A write has ended by the next look, so it enters the UI's list once and not twice.
    "history.visibilityProcessorMaxPollRPS": 2,
    # The development server would read the search attributes from its database at the start of every workflow.
    "system.forceSearchAttributesCacheRefreshOnRead": "false",
}


class Temporal(Child):
    grace_seconds = 5.0
    start_attempts = 4

    def __init__(self, home: Home, home_mark: str, namespace: str) -> None:
        super().__init__("temporal", home_mark, home.path / "logs" / "temporal.log")
        self._folder = home.path / "temporal"
        self._namespace = namespace

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self._port}"

    @property
    def ui(self) -> str:
        return local_url(LOOPBACK, self._ui_port)

    def prepare(self, ports: Ports) -> None:
        self._bin = installed(TEMPORAL)
        # If homes took turns on one well-known port, a worker left over from one would be given the tasks of the next.
        self._port = ports.choose("Temporal", LOOPBACK, random.randrange(20_000, 30_000))
        self._ui_port = ports.choose("the Temporal UI", LOOPBACK, 8233)

    def start(self, failures: int) -> None:
        """Starts Temporal. After two failures, unless its port was taken, sets its database aside first."""
        # Temporal does not migrate this file, so each release has one of its own.
        database = self._folder / f"{TEMPORAL.folder.name}.db"
        if database.exists() and failures >= 2 and "address already in use" not in self.last_words():
            aside = database.replace(database.with_suffix(".old"))
            say(f"Temporal does not start on its database, which is now {aside}. Starting afresh; nothing is lost.")
        if not database.exists():
            # SQLite would replay a leftover write-ahead log into the new file.
            for leftover in self._folder.glob("temporal-????????.db*"):
                leftover.unlink()
        self._folder.mkdir(mode=0o700, exist_ok=True)
        command = [
            *(
                str(self._bin / "temporal"),
                "server",
                "start-dev",
                "--disable-config-file",
                "--disable-config-env",
            ),
            *(f"--ip={LOOPBACK}", f"--port={self._port}", f"--ui-port={self._ui_port}"),
            *(
                f"--db-filename={database.name}",
                "--sqlite-pragma=journal_mode=WAL",
                # A power cut may take its last moments, and leaves it sound. Reconciling starts that work again.
                "--sqlite-pragma=synchronous=NORMAL",
            ),
            *(f"--namespace={self._namespace}", "--log-level=error"),
            *(f"--search-attribute={name}=Keyword" for name in SEARCH_ATTRIBUTES),
            *(f"--dynamic-config-value={name}={value}" for name, value in TUNING.items()),
        ]
        self._spawn(
            command,
            # By default Go lets its heap grow to twice what is in use. A higher GOGC trades memory for speed.
            {"HOME": str(self._folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1", "GOGC": os.environ.get("GOGC", "40")},
            cwd=self._folder,
        )
