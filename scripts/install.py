"""Puts uv in .tools/ and the pinned packages in .venv/, with nothing but Python's standard library to start from."""

import fcntl
import hashlib
import html
import importlib.util
import os
import platform
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from urllib.parse import urljoin

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
MADE_IN = VENV / ".made-in"
UV = TOOLS / "uv" / "bin" / "uv"
CONSTRAINTS = ROOT / "constraints.txt"
UNUSED = "commonbrain/unused.txt"

LOADED_AT_START = (
    "api.app, commonbrain.cli.main, commonbrain.cli.processes, commonbrain.cli.serve, "
    "commonbrain.migrations.upgrading, worker.queues, httpx2, sqlalchemy.dialects.postgresql.psycopg"
)

PIP_WHEEL = "pip-26.3.1-py3-none-any.whl"
PIP_SHA256 = "5a08f47025d7d2502ca1434017098ba9ad26ab253cbfde8065aa4accc0d22afb"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(failure: str, *command: str | Path) -> None:
    # Standard output belongs to the command that follows, which may print JSON.
    if subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit(failure)


def output(*command: str | Path) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout
    except OSError:
        return ""


def fetch_pip(folder: Path) -> Path:
    """Downloads pip, which runs straight from its wheel. Debian's Python has no pip and no ensurepip."""
    page = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/") + "/pip/"
    try:
        with urllib.request.urlopen(page, timeout=60) as response:
            link = re.search(rf'href="([^"]*{re.escape(PIP_WHEEL)})', response.read().decode())
        if not link:
            sys.exit(f"The package index does not have {PIP_WHEEL}.")
        with urllib.request.urlopen(urljoin(page, html.unescape(link[1])), timeout=60) as response:
            wheel = response.read()
    except OSError as error:
        sys.exit(f"Could not download pip ({error}). The first run needs to reach the Python package index.")
    if hashlib.sha256(wheel).hexdigest() != PIP_SHA256:
        sys.exit(f"The download of {PIP_WHEEL} does not match its checksum.")
    (folder / PIP_WHEEL).write_bytes(wheel)
    return folder / PIP_WHEEL / "pip"


def install_uv() -> None:
    (version,) = re.findall(r"^uv==(\S+)", CONSTRAINTS.read_text(), re.MULTILINE)
    if output(UV, "--version").split()[1:2] == [version]:
        return
    say(f"Installing uv into {TOOLS}")
    with tempfile.TemporaryDirectory() as scratch:
        pip = ["-m", "pip"] if importlib.util.find_spec("pip") else [str(fetch_pip(Path(scratch)))]
        run(
            "Could not install uv. The first run needs to reach the Python package index.",
            *(sys.executable, "-I", *pip, "install", "--quiet", "--no-cache-dir", "--disable-pip-version-check"),
            *("--only-binary=:all:", "--upgrade", f"--target={TOOLS / 'uv'}", f"uv=={version}"),
        )


def check_mac() -> None:
    """Refuses a Mac for which some of the pinned packages have no wheel."""
    version = platform.mac_ver()[0]
    if version and (platform.machine() != "arm64" or int(version.partition(".")[0]) < 14):
        sys.exit(
            f"On a Mac the server needs Apple silicon and macOS 14 or later, and this Python runs as "
            f"{platform.machine()} on {version}. Use one built for arm64, or a container: see docs/deployment.md."
        )


def usable() -> bool:
    """Says whether .venv still works. It survives neither a move nor the removal of its Python."""
    return PYTHON.exists() and (not MADE_IN.exists() or MADE_IN.read_bytes() == bytes(ROOT))


def install(dev: bool) -> None:
    """Installs again if pyproject.toml or the pins have changed. It never removes a package."""
    stamp = VENV / (".installed-dev" if dev else ".installed")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()).hexdigest()
    if usable() and stamp.exists() and stamp.read_text() == wanted:
        return
    check_mac()
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        install_uv()
        if not usable():
            run(
                "Found no Python that Commonbrain supports, and could not download one. Install Python 3.13.",
                *(UV, "venv", "--quiet", "--clear", "--python-preference=system", VENV),
            )
        MADE_IN.write_bytes(bytes(ROOT))
        say(f"Installing Commonbrain's packages into {VENV}")
        for each in VENV.glob(".installed*"):
            if each.read_text() != wanted:
                each.unlink()
        run(
            "Could not install the Python packages. The cause is above.",
            *(UV, "pip", "install", "--python", PYTHON, "--editable", "."),
            *(["--group", "dev"] if dev else []),
            *("--constraints", CONSTRAINTS.name, "--build-constraints", CONSTRAINTS.name, "--excludes", UNUSED),
        )
        # Where PYTHONDONTWRITEBYTECODE is set, as in many containers, every start would compile all of this again.
        run("The installed packages do not load. The cause is above.", PYTHON, "-E", "-c", f"import {LOADED_AT_START}")
        for each in {stamp, VENV / ".installed"}:
            each.write_text(wanted)


def main() -> None:
    if sys.argv[1:] not in ([], ["--dev"]):
        sys.exit("Usage: scripts/install [--dev]")
    os.environ |= {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "PIP_ROOT_USER_ACTION": "ignore"}
    os.environ.setdefault("UV_PYTHON_INSTALL_DIR", str(TOOLS / "python"))
    # A company's proxy is trusted by the system's certificates, and not by those built into uv.
    os.environ.setdefault("UV_SYSTEM_CERTS", "1")
    if os.environ.get("PIP_INDEX_URL"):
        os.environ.setdefault("UV_DEFAULT_INDEX", os.environ["PIP_INDEX_URL"])
    if not os.access(os.path.expanduser("~"), os.W_OK):
        os.environ.setdefault("UV_CACHE_DIR", str(TOOLS / "cache"))
    try:
        install(dev="--dev" in sys.argv)
    except OSError as error:
        sys.exit(f"Could not install into {ROOT}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
