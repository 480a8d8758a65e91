"""ai-computer-brain 0.1.3, installed in an environment of its own and run on loopback."""

import json
import os
import secrets
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from tests.support.clients import HTTP
from tests.support.servers import ROOT, eventually, free_port

VERSION = "0.1.3"


def _installed():
    uv, folder = ROOT / ".tools" / "uv" / "bin" / "uv", ROOT / ".tools" / "ai-computer-brain"
    if not (folder / "bin" / "brain").exists():
        subprocess.run([uv, "venv", "--quiet", "--clear", folder], check=True)
        subprocess.run(
            [uv, "pip", "install", "--quiet", "--python", folder, f"ai-computer-brain=={VERSION}"], check=True
        )
    return folder / "bin" / "brain"


class Peer:
    def __init__(self, process, url, master_key, home):
        self._process = psutil.Process(process.pid)
        self.url, self.home, self.headers = url, Path(home), {"authorization": f"Bearer {master_key}"}

    def processes(self):
        return [self._process, *self._process.children(recursive=True)]

    def up(self):
        with suppress(httpx2.TransportError):
            return HTTP.get(f"{self.url}/healthz").is_success

    def admin(self, path, **body):
        return HTTP.post(f"{self.url}/api/admin{path}", json=body, headers=self.headers).raise_for_status().json()

    def key(self, role, agent):
        return self.admin("/projects/acme/keys", department_role=role, agent_id=agent)["plaintext"]


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as home:
        port, key = free_port(), f"bm_{secrets.token_urlsafe(36)}"
        # A check for updates that lies in the future stops it from making one.
        (Path(home) / "data").mkdir()
        (Path(home) / "data" / "update-check.json").write_text(
            json.dumps({"checked_at": time.time() + 86_400, "latest": VERSION})
        )
        settings = {
            "BRAIN_HOME": home,
            "ADMIN_MASTER_KEY": key,
            "BRAIN_NONINTERACTIVE": "1",
            "GIT_PUSH_ENABLED": "false",
        }
        settings |= {f"RATE_LIMIT_{kind}_PER_MINUTE": "1000000" for kind in ("READS", "WRITES")}
        command = [_installed(), "serve", "--host", "127.0.0.1", "--port", str(port), "--no-wizard"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            command, cwd=home, env={"PATH": os.environ["PATH"], "HOME": home, **settings}, **quiet
        ) as process:
            try:
                peer = Peer(process, f"http://127.0.0.1:{port}", key, home)
                eventually(peer.up)
                peer.admin("/projects", project_id="acme", project_name="Acme")
                yield peer
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                process.kill()
