"""Installed outside the checkout, from a wheel and from a Git URL, it serves."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from commonbrain.cli import local
from commonbrain.home import Home
from tests.support.clients import PULSE, Project, ok
from tests.support.programs import process
from tests.support.servers import ROOT, Server, eventually
from tests.support.visitors import visitor

UV = ROOT / ".tools" / "uv" / "bin"
INSTALL = ("uv", "pip", "install", "--excludes", "source/commonbrain/unused.txt")


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """A repository of today's files, and an empty environment."""
    folder, unused = tmp_path_factory.mktemp("outside"), Server()
    unused.close()
    env = unused.env | {"PATH": f"{folder}/venv/bin:{UV}:{os.environ['PATH']}", "BRAIN_HOME": str(folder / "home")}
    env |= {
        "VIRTUAL_ENV": str(folder / "venv"),
        "UV_SYSTEM_CERTS": "1",
        "PYTHONPATH": "",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    env |= dict.fromkeys(("UV_CONSTRAINT", "UV_BUILD_CONSTRAINT"), str(shutil.copy(ROOT / "constraints.txt", folder)))
    env |= {"UV_DEFAULT_INDEX": index} if (index := env.get("PIP_INDEX_URL")) else {}

    def run(*command, cwd=folder):
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        return done.stdout

    def commit():
        run("git", "add", "--all", cwd=source)
        run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Release", cwd=source)

    source, listed = (
        folder / "source",
        run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT),
    )
    files = [name for name in listed.split("\0") if (ROOT / name).is_file()]
    for name in files:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    run("git", "init", "--quiet", cwd=source)
    commit()
    run("uv", "venv", "--python", sys.executable, "venv")
    return SimpleNamespace(folder=folder, env=env, run=run, commit=commit, source=source, files=files)


@contextmanager
def serving(outside):
    home, log = Home(outside.folder / "home"), outside.folder / "serve.log"
    with process(log, "brain", "serve", cwd=outside.folder, env=outside.env) as started:
        eventually(lambda: local.ready(home) or started.poll() is not None, 150)
        assert started.poll() is None, log.read_text()
        yield SimpleNamespace(url=local.ready(home)["url"], owner_key=home.owner_key_file.read_text().strip())
    assert " ERROR " not in log.read_text()


def a_price_change_reaches_marketing(server):
    project = Project(server)
    sales, marketing = project.agent("sales"), project.agent("marketing")
    written = ok(sales.write(PULSE, "Pricing Tiers", "- Pro: $59", summary="Pro is now $59"))
    [entry] = marketing.news()
    assert (entry["summary"], entry["relevance"]) == ("Pro is now $59", "affects_you")
    back = marketing.write(PULSE, "Pricing Tiers", "- Pro: $49", expected_etag=written["new_etag"])
    assert back["status"] == "FORBIDDEN" and marketing.read(PULSE, "Pricing Tiers")["content"] == "- Pro: $59"
    browser = visitor(project)
    assert browser.text(re.search(r'stylesheet" href="([^"?]+)', browser.text())[1])
    return marketing


def test_the_wheel_holds_every_file_of_the_packages_and_serves(outside):
    outside.run("uv", "build", "--wheel", "--out-dir", "dist", "source")
    [wheel] = (outside.folder / "dist").glob("*.whl")
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"][
        "packages"
    ]
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {name for name in outside.files if name.partition("/")[0] in packages}
    assert {f"!{each}" for each in packages} <= set((ROOT / ".dockerignore").read_text().split())
    outside.run(*INSTALL, wheel)
    with serving(outside) as server:
        a_price_change_reaches_marketing(server)


def test_an_install_from_a_git_url_serves_and_is_updated_from_there(outside):
    outside.run(*INSTALL, "--reinstall-package", "commonbrain", f"git+{outside.source.as_uri()}")
    with serving(outside) as server:
        marketing = a_price_change_reaches_marketing(server)
        project = outside.source / "pyproject.toml"
        project.write_text(re.sub(r'(?m)^version = ".*"', 'version = "99.0"', project.read_text()))
        outside.commit()
        assert json.loads(outside.run("brain", "update", "--yes", "--json"))["restarted"]
        assert marketing.get_status()["version"] == "99.0"
        assert "spacy" not in outside.run("uv", "pip", "freeze")
        assert marketing.read(PULSE, "Pricing Tiers")["content"] == "- Pro: $59"
