"""Fetching and parsing in a child process, so that a hostile repository costs the worker nothing but that child."""

import asyncio
import json
import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import mkdtemp

from brain.rules.analysis.readings import Snapshot
from brain.rules.analysis.remotes import Remote
from brain.rules.refusal import Refusal

SECONDS = 600
_FETCH = "brain-fetch-"
_PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "GIT_SSL_CAINFO", "SSL_CERT_FILE")


def _environment(folder: str) -> dict[str, str]:
    """None of the server's settings, nor the Git settings, credential helpers or `.netrc` of the user who runs it."""
    passed = {name: value for name, value in os.environ.items() if name.upper() in _PASSED_ON}
    trusted = {"GIT_SSL_CAINFO": passed["SSL_CERT_FILE"]} if "SSL_CERT_FILE" in passed else {}
    ours = {"HOME": folder, "GIT_CONFIG_NOSYSTEM": "1", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return trusted | passed | ours


def _sweep(scratch: Path) -> None:
    """A power cut leaves a fetch behind, with nobody to remove it."""
    for folder in scratch.glob(f"{_FETCH}*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < time.time() - 2 * SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


async def snapshot(remote: Remote, known: dict[str, str], scratch: Path) -> Snapshot:
    """Raises Refusal, with the status UNAVAILABLE if trying again can help. Leaves nothing in `scratch`."""
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    _sweep(scratch)
    folder = mkdtemp(prefix=_FETCH, dir=scratch)
    request = {"remote": asdict(remote), "known": known, "folder": folder, "parent": os.getpid()}
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "adapters.repository.child"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=_environment(folder),
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(SECONDS):
            output, _ = await child.communicate(json.dumps(request).encode())
    except TimeoutError:
        raise Refusal("TOO_LARGE", f"Fetching and reading took over {SECONDS // 60} minutes.") from None
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            await child.wait()
        shutil.rmtree(folder, ignore_errors=True)
    if child.returncode:
        raise Refusal("UNAVAILABLE", "The reader stopped early: git is not installed, or memory or disk ran out.")
    if output.startswith(b'{"status"'):
        raise Refusal(**json.loads(output))
    return await asyncio.to_thread(Snapshot.model_validate_json, output)
