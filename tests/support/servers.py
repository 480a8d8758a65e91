"""A real `brain serve`, with its PostgreSQL and Temporal, on a home and a port of its own."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar

import psutil

from commonbrain.home import Home
from commonbrain.settings import Settings

ROOT = Path(__file__).parents[2]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

RELEASE_PORTS = set()
"""The ports on which an earlier release is being served."""


def free_port():
    # Below the range that the kernel hands to outgoing connections, one of which could take the port in the meantime.
    while True:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(10_000, 20_000)))
            return probe.getsockname()[1]


def eventually(check, seconds=60):
    """The first true value that `check()` gives."""
    began = time.monotonic()
    while not (value := check()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still not true after {seconds} s"
        # Asking takes the processor from what is waited for, so a long wait asks less often.
        time.sleep(min(0.05 + waited / 10, 0.25))
    return value


def running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Server:
    """`with Server(RECONCILE_SECONDS=1) as server: ...`

    Keywords are settings, and `None` unsets one. `stop()` and `kill()` keep the data, so that `start()` can follow on
    the same port. `close()`, or leaving the `with`, also removes the home unless the caller gave it.
    """

    before_closing: ClassVar[list] = []
    # Where homes are made. Benchmarks leave it to the system, which gives them a real disk.
    homes: ClassVar[str | None] = None

    def __init__(self, home: Path | None = None, **env):
        self._scratch = Path(tempfile.mkdtemp(prefix="brain-", dir=self.homes))
        self._log_file = self._scratch / "serve.log"
        self._log_file.touch()
        self._last_log = ""
        self._info = None
        self._seen = set()
        self.home = Path(home) if home else self._scratch / "home"
        self.process = None
        # A developer's own DATABASE_URL must never reach a test.
        settings = {name.upper() for name in Settings.model_fields} | {"BRAIN_URL", "BRAIN_KEY"}
        inherited = {name: value for name, value in os.environ.items() if name.upper() not in settings}
        # A poll by the clock would analyse a commit that a test has yet to push.
        quiet = {"EMBEDDING_MODEL": "off", "REPOSITORY_POLL_SECONDS": 0}
        chosen = {"BRAIN_HOME": self.home, "BRAIN_PORT": free_port(), **quiet, **env}
        self.env = {name: str(value) for name, value in (inherited | chosen).items() if value is not None}

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def launch(self, *arguments):
        """Start without waiting."""
        # Left to count up from 8233, another test's server would take this port while this one is stopped.
        if "BRAIN_PORT" in self.env and not (ports := self.home / "ports.json").exists():
            with suppress(OSError):
                self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
                ports.write_text(json.dumps({"the Temporal UI": free_port()}))
        package = "commonbrain.cli"
        if "PYTHONPATH" in self.env and Path(self.env["PYTHONPATH"], "cli", "__main__.py").exists():
            # The first release, which a test of upgrading has unpacked there, had its command at the top.
            package = "cli"
        port = self.env.get("BRAIN_PORT")
        RELEASE_PORTS.discard(port)
        if package == "cli":
            RELEASE_PORTS.add(port)
        with self._log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", package, "serve", *arguments],
                cwd=ROOT,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def start(self, *arguments):
        return self.launch(*arguments).wait_healthy(170)

    def wait_healthy(self, seconds=60):
        def up():
            assert self.process.poll() is None, f"the server exited with {self.process.returncode}"
            return self.healthy()

        try:
            eventually(up, seconds)
        except AssertionError as error:
            raise AssertionError(f"The server is not healthy: {error}\n{self.log}") from None
        self.processes()
        return self

    def healthy(self):
        try:
            with DIRECT.open(f"{self.url}/healthz", timeout=2) as response:
                return response.status == 200 and self.info["pid"] == self.process.pid and self.info["ready"]
        except urllib.error.HTTPError as error:
            error.close()
        except OSError:
            pass
        return False

    def stop(self, number=signal.SIGTERM):
        """Signal the parent alone, and give its exit status."""
        self.processes()
        self.process.send_signal(number)
        return self.process.wait(60)

    def kill(self):
        """`kill -9` of everything."""
        # Frozen first, so that no parent replaces a child that dies a moment before it does.
        send(self.processes(), signal.SIGSTOP)
        processes = self.processes()
        send(processes, signal.SIGKILL)
        self.process.wait()
        eventually(lambda: not any(map(running, processes)))

    def close(self):
        if not self._scratch.exists():
            return
        if self.process:
            for step in self.before_closing if self.process.poll() is None and self.healthy() else ():
                step(self)
            with suppress(subprocess.TimeoutExpired):
                self.stop()
            self.kill()
        self._last_log = self.log
        shutil.rmtree(self._scratch)

    def processes(self):
        """Every live process of this server, including those that a killed parent left behind."""
        if self.process and self.process.poll() is None:
            self._seen.add(psutil.Process(self.process.pid))
        for process in list(filter(running, self._seen)):
            with suppress(psutil.NoSuchProcess):
                self._seen.update(process.children(recursive=True))
        self._seen = set(filter(running, self._seen))
        return list(self._seen)

    def pid(self, name):
        """Of `postgres`, `temporal`, `api` or `worker`; `None` while it is down."""
        return self.info["pids"].get(name)

    @contextmanager
    def paused(self, name):
        """Freeze one child and its own children, such as PostgreSQL's backends."""
        child = psutil.Process(self.pid(name))
        child.suspend()
        family = [child, *child.children(recursive=True)]
        send(family, signal.SIGSTOP)
        try:
            yield
        finally:
            send(family, signal.SIGCONT)

    @property
    def info(self):
        """The server file, or the last one that was seen if the server has stopped."""
        try:
            self._info = json.loads(Home(self.home).server_file.read_text())
        except FileNotFoundError:
            if not self._info:
                raise
        return self._info

    @property
    def url(self):
        return self.info["url"]

    @property
    def database_url(self):
        return self.info["database_url"]

    @property
    def temporal_address(self):
        return self.info["temporal_address"]

    @property
    def temporal_ui(self):
        return self.info["temporal_ui"]

    @property
    def owner_key(self):
        return self.env.get("ADMIN_MASTER_KEY") or Home(self.home).owner_key_file.read_text().strip()

    @property
    def log(self):
        """All that the server and its children have printed, over every start."""
        return self._log_file.read_text(errors="replace") if self._log_file.exists() else self._last_log
