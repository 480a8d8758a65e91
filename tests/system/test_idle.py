"""A brain in which nothing changes starts no workflow, and still notices what changes outside it."""

import asyncio
from datetime import timedelta

import pytest
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client

from tests.support.clients import Project, ok
from tests.support.clones import Clone
from tests.support.mirrors import Source, write
from tests.support.remotes import GUIDE, Backup
from tests.support.repositories import TECH, Connected, Repository, package
from tests.support.servers import Server, eventually
from tests.support.texts import TEXT


@pytest.fixture(scope="module")
def server():
    with Server(RECONCILE_SECONDS=1, REPOSITORY_POLL_SECONDS=1, REMOTE_POLL_SECONDS=1, BACKUP_DIR="off") as running:
        yield running
        assert " ERROR " not in running.log and "Traceback" not in running.log, running.log


def workflows(server):
    async def listed():
        temporal = await Client.connect(server.temporal_address)
        return {each.run_id: (each.workflow_type, each.status.name) async for each in temporal.list_workflows()}

    return asyncio.run(listed())


def wait_for_polls(project):
    """Waits until the remote and every source have answered twice more."""
    query = "SELECT min(synced_at) > %s FROM (SELECT synced_at FROM remotes UNION SELECT synced_at FROM mirrors) each"
    with project.database() as conn:
        for _ in range(2):
            now = conn.execute("SELECT now()").fetchone()
            eventually(lambda now=now: conn.execute(query, now).fetchone()[0])


def test_polls_start_a_workflow_only_for_what_has_changed(server, tmp_path):
    project = Project(server)
    project.put(GUIDE, TEXT)
    folder = write(tmp_path / "docs", {"old.md": "A quokka"})
    source = Source(project.owner, folder, every_seconds=1)
    shop = Connected(project, Repository(tmp_path / "app"), docs_into=None)
    backup = Backup(project, tmp_path)
    ok(project.owner.connect_remote(url=str(backup.bare.folder)))
    with project.database() as conn:
        conn.execute("UPDATE mirrors SET next_at = now(), every_seconds = 1")

    def is_idle():
        before = workflows(server)
        wait_for_polls(project)
        # The review sleeps for a minute before it ends.
        running = {kind for kind, status in before.values() if status == "RUNNING"}
        return running <= {"Review"} and workflows(server) == before

    eventually(is_idle)
    with project.database() as conn:
        conn.execute("UPDATE mirrors SET every_seconds = 300, next_at = now() + '5 min' WHERE kind = 'git'")
    theirs = Clone(tmp_path / "theirs").clone(backup.bare.folder)
    theirs.edit(GUIDE, "Twenty", "Thirty")
    theirs.push()
    eventually(lambda: "git-remote" in str(ok(project.owner.list_proposals())["proposals"]))

    shop.repository.commit(package(vue="3") | {"README.md": "# Shop\n\nShop sells coffee.\n"})
    write(folder, {"new.md": "A wombat"})
    for path, word in ("Company/Docs/new.md", "wombat"), ("Company/Repositories/app/README.md", "coffee"):
        eventually(lambda path=path, word=word: word in project.owner.read(path).get("content", ""))
    eventually(lambda: "vue 3" in shop.text(TECH, "Stack"))

    moved = folder.rename(tmp_path / "moved")
    eventually(lambda: "cannot be read" in source.look().get("reason", ""))
    moved.rename(folder)
    eventually(lambda: source.look()["state"] == "current")
    assert len(ok(project.owner.list_analyses())["analyses"]) == 2


@pytest.mark.anyio
async def test_workflows_that_have_ended_are_kept_for_a_month(server):
    temporal = await Client.connect(server.temporal_address)
    request = DescribeNamespaceRequest(namespace=temporal.namespace)
    async with asyncio.timeout(60):
        while True:
            namespace = await temporal.workflow_service.describe_namespace(request)
            if namespace.config.workflow_execution_retention_ttl.ToTimedelta() == timedelta(days=30):
                return
            await asyncio.sleep(0.1)
