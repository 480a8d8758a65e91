"""Works out how to update this copy. Only its recorded source is trusted, never its name."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from commonbrain.cli.answers import Failure

_UNUSED = Path(__file__).parent.parent / "unused.txt"


@dataclass(frozen=True)
class Plan:
    source: str
    commands: list[list[str]]


def _reinstall(distribution: Distribution, source: str) -> list[list[str]]:
    """Gives commands that install even the same version, which pip and uv would otherwise skip."""
    if (distribution.read_text("INSTALLER") or "").strip() == "uv":
        if not shutil.which("uv"):
            raise Failure("uv installed this copy, and is not on PATH.")
        uv = ["uv", "pip", "install", "--python", sys.executable, "--excludes", str(_UNUSED)]
        return [[*uv, "--reinstall-package", "commonbrain", source]]
    pip = [sys.executable, "-m", "pip", "install"]
    return [[*pip, "--force-reinstall", "--no-deps", source], [*pip, source]]


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def plan(distribution: Distribution, wheel: Path | None) -> Plan:
    """Gives the commands that update this copy, or fails with what to do instead."""
    if os.environ.get("BRAIN_IN_IMAGE"):
        raise Failure("This is a container. On the host: git pull && docker compose up --detach --build --wait")
    record = json.loads(distribution.read_text("direct_url.json") or "{}")
    url, folder = record.get("url", ""), Path(unquote(urlsplit(record.get("url", "")).path))
    editable = record.get("dir_info", {}).get("editable")
    if wheel and not editable:
        if not (wheel.is_file() and wheel.match("commonbrain-*.whl")):
            raise Failure(f"{wheel} is not a wheel of Commonbrain.")
        return Plan(str(wheel), _reinstall(distribution, wheel.absolute().as_uri()))
    if wheel:
        raise Failure(f"This copy runs from the clone in {folder}. Leave --wheel out.")
    if record.get("vcs_info"):
        vcs, revision = record["vcs_info"], ""
        if "requested_revision" in vcs:
            # A tag or a commit that was asked for stays, and a branch moves on.
            revision = f"@{vcs['requested_revision']}"
        return Plan(
            _without_login(url) + revision,
            _reinstall(distribution, f"{vcs['vcs']}+{url}{revision}"),
        )
    if "dir_info" in record:
        if not (folder / ".git").exists():
            raise Failure(f"This copy came from {folder}, which is no Git clone. Install the new release the same way.")
        scripted = editable and Path(sys.prefix).resolve() == (folder / ".venv").resolve()
        if scripted and (folder / ".tools").exists():
            install = [[str(folder / "scripts" / "install")]]
        else:
            install = _reinstall(distribution, url)
            if editable:
                install = [[*words[:-1], "--editable", str(folder)] for words in install]
        return Plan(f"the clone in {folder}", [["git", "-C", str(folder), "pull", "--ff-only"], *install])
    if url:
        raise Failure(
            f"This copy came from the file {_without_login(url)}. Name a newer one: brain update --wheel FILE"
        )
    raise Failure(
        "This copy was installed by name, and nothing records from which index. The same name elsewhere may be "
        "another's package, so repeat your install command with --upgrade, then run `brain restart`."
    )
