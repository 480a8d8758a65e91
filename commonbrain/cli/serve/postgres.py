"""The embedded PostgreSQL. It has no TCP port, and its socket is in a folder that only the server's user can enter."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psutil

from commonbrain.cli.serve.child import MARK, Child, alive
from commonbrain.cli.serve.install import POSTGRES, installed
from commonbrain.cli.serve.messages import CannotStart, last_line
from commonbrain.home import Home, cache_dir

SOCKET = ".s.PGSQL.5432"
SOCKET_PATH_BYTES = 103  # On macOS; Linux allows 107.
ENVIRONMENT = {"LC_ALL": "C", "TZ": "UTC", "PATH": os.defpath}

# Other services run as `nobody` too. With a group id that none of them has, they can neither trace PostgreSQL nor get
# into its folder through /proc.
PRIVATE_GROUP = 65521

SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    # The text of a large document is compressed under its project's lock, and the default takes three times as long.
    "default_toast_compression": "lz4",
    # These would be four more processes, with nothing to gain from them.
    "io_method": "sync",
    "max_logical_replication_workers": "0",
    # Relative to the data folder, so that neither a deep home nor a closed parent folder is in the way.
    "unix_socket_directories": ".",
    "unix_socket_permissions": "0700",
    # Statements and the details of errors quote what people wrote, and erasure does not reach a log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


class Postgres(Child):
    stop_signal = signal.SIGINT  # On SIGTERM it would wait for every client to leave.
    grace_seconds = 30.0
    start_attempts = 3

    def __init__(self, home: Home, home_mark: str) -> None:
        super().__init__("postgres", home_mark, home.path / "logs" / "postgres.log")
        self._data = home.path / "postgres" / "data"
        self._as_root = os.geteuid() == 0
        # A client takes a comma for a list of hosts.
        direct = len(bytes(self._data / SOCKET)) <= SOCKET_PATH_BYTES and "," not in str(self._data)
        self._link = None if direct else Path("/tmp") / self.mark

    @property
    def url(self) -> str:
        return f"postgresql://brain@/brain?host={quote(bytes(self._link or self._data))}&port=5432"

    def prepare(self) -> None:
        """Installs PostgreSQL and makes the database, where either is missing."""
        self._bin = installed(POSTGRES)
        self._data.parent.mkdir(exist_ok=True)
        self._data.parent.chmod(0o700)
        if not self._data.exists():
            self._create()
        self._hand_over(self._data)
        self._run(self._data, "postgres", "--version")
        self.link_socket()

    def start(self, failures: int) -> None:
        self._drop_stale_locks()
        options = [f"--{name}={value}" for name, value in (SETTINGS | {"cluster_name": self.mark}).items()]
        command = [str(self._bin / "postgres"), "-D", self._path(self._data), *options]
        self._spawn(command, ENVIRONMENT, cwd=self._data, **self._account())

    def owns(self, process: psutil.Process) -> bool:
        # PostgreSQL writes its titles over its environment, and root in a container may not read another user's.
        title = " ".join(process.cmdline())
        if process.name() == "postgres" and re.search(rf"^postgres: {self.mark}:| --cluster_name={self.mark}$", title):
            return True
        return super().owns(process)

    def link_socket(self) -> None:
        """Gives clients a short path to a deep home. Call it now and then: /tmp gets cleaned."""
        if not self._link:
            return
        if self._link.is_symlink() and self._link.lstat().st_uid == os.geteuid():
            if self._link.readlink() == self._data:
                if time.time() - self._link.lstat().st_mtime > 3600:
                    os.utime(self._link, follow_symlinks=False)
                return
            self._link.unlink()
        try:
            self._link.symlink_to(self._data)
        except FileExistsError:
            raise CannotStart(f"{self._link} is in the way. Remove it, or set BRAIN_HOME to a shorter path.") from None

    def unlink_socket(self) -> None:
        if self._link:
            with suppress(OSError):
                self._link.unlink()

    def _create(self) -> None:
        """Makes PostgreSQL's data folder, with the database `brain` in it."""
        # Made aside and then renamed, so that an interrupted first start never leaves half a database in place.
        for unfinished in self._data.parent.glob("new-*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix="new-", dir=self._data.parent))
        self._hand_over(draft)
        path = self._path(draft)
        # The built-in locale sorts and folds case alike on every machine, and across upgrades of the C library.
        locale = [
            "--encoding=UTF8",
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
        ]
        self._run(
            draft,
            "initdb",
            "-D",
            path,
            "--username=brain",
            "--auth-local=trust",
            "--auth-host=reject",
            *locale,
        )
        self._run(
            draft,
            "postgres",
            "--single",
            "-D",
            path,
            "--exit_on_error=on",
            "postgres",
            sql="CREATE DATABASE brain",
        )
        draft.rename(self._data)

    def _run(self, folder: Path, program: str, *arguments: str, sql: str = "") -> None:
        """Runs one of PostgreSQL's programs to its end, with `sql` as input. Raises CannotStart if it fails."""
        try:
            result = subprocess.run(
                [self._bin / program, *arguments],
                input=sql + "\n",
                capture_output=True,
                text=True,
                errors="replace",
                cwd=folder,
                env={**ENVIRONMENT, MARK: self.mark},
                start_new_session=True,
                **self._account(),
            )
        except PermissionError:
            who = "the user `nobody`, which it runs as under root," if self._as_root else "this user"
            raise CannotStart(
                f"Cannot start PostgreSQL: {who} may not run programs in {cache_dir()}. Set BRAIN_CACHE to a folder "
                "where it may."
            ) from None
        if result.returncode:
            raise CannotStart(f"Cannot set up PostgreSQL in {self._data.parent}: {last_line(result.stderr)}")

    def _path(self, folder: Path) -> str:
        """Gives the name by which PostgreSQL, started in `folder`, reaches it."""
        if not self._as_root:
            return str(folder)
        if sys.platform != "linux":
            raise CannotStart("PostgreSQL does not run as root. Start as an ordinary user, or set DATABASE_URL.")
        # The folder is entered while the process is still root's, so `nobody` needs no right to any folder above it.
        return "/proc/self/cwd"

    def _account(self) -> dict[str, Any]:
        """Gives the `subprocess` options that run PostgreSQL as `nobody` under root, and none otherwise."""
        if not self._as_root:
            return {}
        try:
            return {
                "user": pwd.getpwnam("nobody").pw_uid,
                "group": PRIVATE_GROUP,
                "extra_groups": [],
            }
        except KeyError:
            raise CannotStart("Under root, PostgreSQL runs as `nobody`, and this machine has no such user.") from None

    def _hand_over(self, folder: Path) -> None:
        """Sets the owner and mode that PostgreSQL insists on. A copy of a home loses both."""
        folder.chmod(0o700)
        account = self._account()
        if account and folder.stat().st_uid != account["user"]:
            # The folder comes last: its owner is the sign that the rest is done.
            for path in [*folder.rglob("*"), folder]:
                os.chown(path, account["user"], account["group"], follow_symlinks=False)

    def _drop_stale_locks(self) -> None:
        """Deletes PostgreSQL's lock files, unless their holder may be a live server on this data folder."""
        # PostgreSQL believes its lock files for as long as any process has that pid, even a zombie or a stranger.
        lock = self._data / "postmaster.pid"
        try:
            holder = psutil.Process(int(lock.read_text(errors="replace").partition("\n")[0].lstrip("-")))
            if alive(holder) and holder.name() == "postgres" and self._data.samefile(holder.cwd()):
                return
        except psutil.AccessDenied:
            return
        except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
            pass
        lock.unlink(missing_ok=True)
        (self._data / f"{SOCKET}.lock").unlink(missing_ok=True)
