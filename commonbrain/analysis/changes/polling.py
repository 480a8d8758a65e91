"""Looks for pushes that no webhook has reported. GitHub does not send one again that could not be delivered."""

import asyncio

from commonbrain.analysis import store
from commonbrain.analysis.changes.repositories import LogPush
from commonbrain.analysis.rules import remotes
from commonbrain.analysis.scanning import process
from commonbrain.analysis.store import Followed
from commonbrain.core.db.database import Conn, Database
from commonbrain.core.db.encryption import unseal
from commonbrain.core.ledger.changes import commit
from commonbrain.core.ledger.store.ledger import Ledger
from commonbrain.core.rules.jobs import Job
from commonbrain.settings import Settings


async def poll(database: Database, settings: Settings, repository: Followed) -> list[Job]:
    """Gives the analysis that a new commit calls for. A remote that does not answer is asked at the next poll."""
    token = unseal(settings, repository.token) if repository.token else ""
    newest = await process.newest_commit(remotes.Remote(repository.url, repository.branch, token))
    if newest in ("", repository.commit):
        return []
    return await asyncio.to_thread(database.run, lambda conn: _log_push(conn, settings, repository, newest))


def _log_push(conn: Conn, settings: Settings, polled: Followed, newest: str) -> list[Job]:
    """Logs the commit and starts its analysis, once, unless a webhook or a person has come in between."""
    project, name = polled.project_id, polled.name
    with conn.transaction():
        Ledger(conn, project)
        if store.followed(conn, project, name) != [polled]:
            return []
        store.save_remote_commit(conn, project, name, newest)
        push = LogPush(name=name, summary=f"{name} has new commits, and is now at {newest[:7]}", details="")
        _, jobs = commit.as_agent(conn, settings, project, remotes.agent_id(name), push, workflow_id="")
        return jobs
