"""Running `brain serve` under systemd or launchd."""

import hashlib
import os
import plistlib
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from brain.home import Home, cache_dir
from cli import programs
from cli.command import Failure
from cli.serve.state import write_private

COMMAND = [sys.executable, "-P", "-m", "cli", "serve"]
# The rest of a server's settings are in its home. These decide what it can download, run and trust.
_INHERITED = ("PATH", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy", "SSL_CERT_FILE")


class Unit(ABC):
    """One for each home, so that several run side by side."""

    file: Path

    def __init__(self, home: Home) -> None:
        self.home = home
        self.name = f"commonbrain-{hashlib.sha256(bytes(home.path)).hexdigest()[:8]}"
        self.environment = {"BRAIN_HOME": str(home.path), "BRAIN_CACHE": str(cache_dir())}
        self.environment |= {name: os.environ[name] for name in _INHERITED if name in os.environ}

    def write(self) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        write_private(self.file, self.text())

    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def install(self) -> str:
        """Makes it start by itself, and says when it will."""

    @abstractmethod
    def uninstall(self) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def active(self) -> bool: ...

    @abstractmethod
    def logs(self, lines: int, follow: bool) -> list[str]:
        """The command that prints them."""


def _quoted(word: str) -> str:
    if not word.isprintable():
        raise Failure("A path or a variable holds a control character, which a systemd unit cannot.")
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


class Systemd(Unit):
    def __init__(self, home: Home, *, user: bool) -> None:
        super().__init__(home)
        self._user, self._scope = user, ["--user"] * user
        own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
        self.file = (own if user else Path("/etc/systemd/system")) / f"{self.name}.service"

    def text(self) -> str:
        network = [] if self._user else ["Wants=network-online.target", "After=network-online.target"]
        lines = [
            *("[Unit]", "Description=Commonbrain", *network, "", "[Service]"),
            f"ExecStart={' '.join(map(_quoted, COMMAND))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in self.environment.items()),
            # systemd sets no HOME for a system unit, and Git and cloudflared want one.
            f"Environment={_quoted(f'HOME={Path.home()}')}",
            *("Restart=on-failure", "RestartSec=5"),
            "# The server stops its children itself, PostgreSQL last.",
            *("KillMode=mixed", "TimeoutStopSec=90"),
            "# It also restarts one that ran out of memory.",
            "OOMPolicy=continue",
            *("NoNewPrivileges=yes", "LimitNOFILE=65536", "SyslogIdentifier=commonbrain"),
            *("", "[Install]", f"WantedBy={'default' if self._user else 'multi-user'}.target", ""),
        ]
        return "\n".join(lines)

    def _control(self, *words: str) -> None:
        programs.run("systemctl", *self._scope, *words)

    def install(self) -> str:
        try:
            self._control("show-environment")
        except Failure as failure:
            raise Failure(f"systemd does not answer here, so nothing was installed. {failure}") from None
        self.write()
        self._control("daemon-reload")
        self._control("enable", self.file.name)
        try:
            if self._user:
                programs.run("loginctl", "--no-ask-password", "enable-linger")
        except Failure:
            return "It runs while you are logged in. To have it run from boot: sudo loginctl enable-linger $USER"
        return "It starts at boot."

    def uninstall(self) -> None:
        self._control("disable", "--now", self.file.name)
        self.file.unlink()
        self._control("daemon-reload")

    def start(self) -> None:
        self._control("start", self.file.name)

    def stop(self) -> None:
        self._control("stop", self.file.name)

    def active(self) -> bool:
        return programs.succeeds("systemctl", *self._scope, "is-active", "--quiet", self.file.name)

    def logs(self, lines: int, follow: bool) -> list[str]:
        unit = f"--{'user-' * self._user}unit={self.file.name}"
        return ["journalctl", unit, f"--lines={lines}", "--no-pager", *["--follow"] * follow]


class Launchd(Unit):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"
        self._log, self._domain = home.path / "logs" / "serve.log", f"gui/{os.getuid()}"

    def text(self) -> str:
        job = {
            "Label": self.name,
            "ProgramArguments": COMMAND,
            "EnvironmentVariables": self.environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": 90,
            "SoftResourceLimits": {"NumberOfFiles": 8192},
            "StandardOutPath": str(self._log),
            "StandardErrorPath": str(self._log),
        }
        return plistlib.dumps(job).decode()

    def _printed(self) -> str:
        """Empty unless the job is loaded."""
        command = ["launchctl", "print", f"{self._domain}/{self.name}"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def install(self) -> str:
        self._log.parent.mkdir(mode=0o700, exist_ok=True)
        self.write()
        return "It starts when you log in."

    def uninstall(self) -> None:
        self.stop()
        self.file.unlink()

    def start(self) -> None:
        if self._printed():
            programs.run("launchctl", "kickstart", f"{self._domain}/{self.name}")
        else:
            programs.run("launchctl", "bootstrap", self._domain, self.file)

    def stop(self) -> None:
        if self._printed():
            programs.run("launchctl", "bootout", f"{self._domain}/{self.name}")

    def active(self) -> bool:
        return "state = running" in self._printed()

    def logs(self, lines: int, follow: bool) -> list[str]:
        return ["tail", "-n", str(lines), *["-F"] * follow, str(self._log)]


def unit(home: Home, *, user: bool = False) -> Unit:
    """Root has the system's, unless it asks for a user's or has one already."""
    if sys.platform == "darwin":
        return Launchd(home)
    own = Systemd(home, user=True)
    return own if user or os.geteuid() or own.file.exists() else Systemd(home, user=False)
