import asyncio
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from commonbrain import features
from tests.support import histories
from tests.support.browsers import CHROMIUM
from tests.support.clients import HTTP, Project
from tests.support.commands import Shell
from tests.support.mailboxes import Mailbox
from tests.support.servers import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
features.install()

IN_MEMORY = "/dev/shm"
UNLIMITED = {"RATE_LIMIT_READS_PER_MINUTE": 1_000_000, "RATE_LIMIT_WRITES_PER_MINUTE": 1_000_000}


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a folder of public test files; the tests that need it run only with it")
    parser.addoption("--record-histories", action="store_true", help="keep one of each workflow that has none yet")


def pytest_configure(config):
    # No test cuts the power, so none gains from waiting for a disk.
    if Path(IN_MEMORY).is_dir() and shutil.disk_usage(IN_MEMORY).free > 4 << 30:
        Server.homes = IN_MEMORY
    if config.getoption("--record-histories"):
        Server.before_closing.append(lambda server: asyncio.run(histories.record(server)))


def pytest_collection_modifyitems(config, items):
    is_there = {"data": config.getoption("--data"), "chromium": CHROMIUM, "identity_provider": shutil.which("npm")}
    for fixture in (name for name in is_there if not is_there[name]):
        needing = [item for item in items if fixture in item.fixturenames]
        config.hook.pytest_deselected(items=needing)
        items[:] = [item for item in items if item not in needing]


def pytest_terminal_summary(terminalreporter):
    if not CHROMIUM:
        terminalreporter.write_line("The browser tests are left out: there is no chromium on PATH.", yellow=True)
    if not shutil.which("npm"):
        terminalreporter.write_line("The single sign-on tests are left out: there is no npm on PATH.", yellow=True)


def pytest_unconfigure():
    HTTP.close()


@pytest.fixture(scope="session")
def data(request):
    return request.config.getoption("--data").resolve()


@pytest.fixture(scope="session")
def mailbox():
    """Receives the shared server's mail."""
    with Mailbox() as running:
        yield running


@pytest.fixture(scope="session")
def server(mailbox):
    """One server for every test that does not break it. Nothing that they send may make it log a fault."""
    with Server(**UNLIMITED, **mailbox.settings, HEARTBEAT_SECONDS=1) as running:
        yield running
        assert " ERROR " not in running.log and "Traceback" not in running.log, running.log


@pytest.fixture
def project(server):
    return Project(server)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def brain(project, tmp_path):
    return Shell(project, tmp_path)
