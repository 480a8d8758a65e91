"""Repositories, and their analysis."""

import secrets

from api import runs
from api.arguments import Limit, Name
from api.call import Call
from api.operation import action, admins, change, view
from brain.changes import analysing
from brain.changes.model import Change
from brain.changes.repositories import ConnectRepository, DisconnectRepository
from brain.rules.analysis import remotes
from brain.rules.analysis.readings import Snapshot
from brain.rules.jobs import Job
from brain.rules.refusal import Refusal, Result
from brain.store import repositories
from brain.store import runs as stored_runs
from brain.store.callers import Caller
from brain.store.database import Conn
from brain.store.sealing import seal
from brain.views import runs as shown
from brain.views.reader import Reader
from brain.views.runs import ANALYSIS_SET


def _require_analyst(caller: Caller) -> None:
    if not shown.analyses(caller):
        raise Refusal(
            "FORBIDDEN", "Analysis is for admins, and for a key from `brain key create --agent ci --tools analysis`."
        )


@action("POST /repositories", writes=True, only=admins)
async def connect_repository(
    call: Call,
    url: Name = "",
    name: Name = "",
    branch: Name | None = None,
    token: Name | None = None,
    use_model: bool | None = None,
    renew_secret: bool = False,
) -> Result:
    """Connect a Git remote and analyse it, or change one. With a name and no URL, it is analysed only from checkouts.
    The secret of its push webhook is shown once."""
    if not url.strip() and not name.strip():
        raise Refusal("INVALID", "Give the repository's URL, or a name for one that is analysed from checkouts.")
    url, token = url.strip() and remotes.address(url), token and token.strip()
    chosen = remotes.name(name) if name.strip() else remotes.name_from(url)
    old = await call.hub.run(lambda conn: repositories.load(conn, call.caller.project, chosen))
    if old and not name.strip() and old.url and old.url.removesuffix(".git") != url.removesuffix(".git"):
        raise Refusal("CONFLICT", f"Another address is connected as {chosen}. Give --name: that one, or a new one.")
    remotes.check(remotes.Remote(url or (old.url if old else ""), branch or "", token or ""))
    settings, secret = call.hub.settings, secrets.token_hex(32)
    op = ConnectRepository(
        name=chosen,
        url=url,
        branch=branch,
        use_model=use_model,
        token=token and seal(settings, token),
        webhook_secret=seal(settings, secret),
        renew_secret=renew_secret,
    )
    result = await call.submit(Change([op]))
    if result["status"] not in ("ok", "UNCONFIRMED"):
        return result
    fresh = result.pop("new_secret", old is None or renew_secret) and not result.get("replayed")
    hook = {"webhook_url": f"{call.base_url}/webhooks/{call.caller.project}/github"}
    return result | hook | ({"secret": secret} if fresh else {})


@view("GET /repositories", group=ANALYSIS_SET)
def list_repositories(reader: Reader) -> Result:
    """Connected repositories, each with its last run."""
    _require_analyst(reader.caller)
    return {"repositories": shown.connected(reader)}


@change("DELETE /repositories/{name}", only=admins, destructive=True)
def disconnect_repository(_: Caller, name: Name) -> Change:
    """Forget a repository, its token and its runs. What it wrote in the company files stays."""
    return Change([DisconnectRepository(name=remotes.name(name))])


@view("GET /repositories/{name}/files", group=ANALYSIS_SET)
def get_repository_files(reader: Reader, name: Name) -> Result:
    """The blob of each file that the server has read, so that a checkout need send only the others."""
    _require_analyst(reader.caller)
    if (repository := repositories.load(reader.conn, reader.project, remotes.name(name))) is None:
        raise Refusal("NOT_FOUND", "No such repository. An admin connects one with `brain repo connect`.")
    return {"files": repositories.known(repository)}


@action("POST /analyses", writes=True, group=ANALYSIS_SET)
async def start_analysis(
    call: Call,
    repository: Name,
    snapshot: Snapshot | None = None,
    check: bool = False,
    force: bool = False,
    wait: runs.Wait = 0,
) -> Result:
    """Analyse a connected repository's newest commit, or the `snapshot` that `brain analyze PATH` takes of a checkout.
    `check` writes nothing, and reports drift."""
    _require_analyst(call.caller)
    name = remotes.name(repository)

    def record(conn: Conn, job: Job) -> None:
        clean = snapshot and snapshot.redacted()
        analysing.start(conn, job, name, call.caller.who.id, call.fingerprint, clean, force=force)

    job = await runs.start(call, "check" if check else "analysis", record)
    return await get_analysis(call, job.id, wait)


@view("GET /analyses", group=ANALYSIS_SET)
def list_analyses(reader: Reader, repository: Name | None = None, limit: Limit = 20) -> Result:
    """Analyses and checks, newest first."""
    _require_analyst(reader.caller)
    return {"analyses": shown.recent(reader, repository, limit)}


@action("GET /analyses/{run_id}", group=ANALYSIS_SET)
async def get_analysis(call: Call, run_id: Name, wait: runs.Wait = 0) -> Result:
    """How far an analysis is, what it wrote or proposed, and the tokens that it used."""
    _require_analyst(call.caller)
    await runs.ended(call, run_id, wait)
    return await call.read(lambda reader: shown.analysis(reader, run_id))


@action("POST /analyses/{run_id}/cancel", group=ANALYSIS_SET)
async def cancel_analysis(call: Call, run_id: Name) -> Result:
    """Stop an analysis. What it has written stays, and what a model has answered is kept for the next."""
    _require_analyst(call.caller)
    await call.read(lambda reader: stored_runs.end(reader.conn, shown.analysis_run(reader, run_id).id, "cancelled"))
    return await get_analysis(call, run_id)
