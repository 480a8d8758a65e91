"""The server and its projects."""

from importlib.metadata import version
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from api.arguments import Id, Label
from api.call import Call, in_project
from api.operation import action
from api.responses import Answer
from commonbrain.core.access.views import directory
from commonbrain.core.ledger.changes.change import Change
from commonbrain.core.ledger.changes.projects import CreatedProject, CreateProject
from commonbrain.upkeep.changes import DeleteProject
from commonbrain.vaults.store import remotes

# Read once: after an update, the files are newer than this process.
_VERSION = version("commonbrain")


class TemporalAddress(TypedDict):
    """Where the server's Temporal is."""

    address: str
    namespace: str
    ui: str | None


class ServerStatus(TypedDict):
    """The state of the server, as far as the caller may know it."""

    status: Literal["ok"]
    version: str
    url: str
    mcp_url: str
    writable: bool
    why_not_writable: NotRequired[str]
    temporal: NotRequired[TemporalAddress]
    remotes: NotRequired[list[remotes.RemoteState]]
    projects: NotRequired[list[directory.ListedProject]]
    project_id: NotRequired[str]


class ProjectList(TypedDict):
    """Every project on the server."""

    projects: list[directory.ListedProject]


class DeletedProject(TypedDict):
    """The project is gone."""

    changed: bool


@action("GET /status", group="sync", in_project=False)
async def get_status(call: Call) -> ServerStatus:
    """Whether writes can be served. An admin also learns where Temporal is and how the backup
    remote fares, and the owner sees every project."""
    settings = call.hub.settings
    project = call.who.project if call.who else None
    status: ServerStatus = {
        "status": "ok",
        "version": _VERSION,
        "url": call.base_url,
        "mcp_url": f"{call.base_url}/mcp",
        "writable": await call.hub.can_write(),
    }
    problem = call.hub.disk.problem
    if problem:
        status["why_not_writable"] = problem
    if call.who is None or call.who.access.manages:
        status["temporal"] = {
            "address": settings.temporal_address,
            "namespace": settings.temporal_namespace,
            "ui": settings.temporal_ui or None,
        }
        status["remotes"] = await call.hub.run(lambda conn: remotes.states(conn, project))
    if project is None:
        status["projects"] = await call.hub.run(directory.projects)
    else:
        status["project_id"] = project
    return status


@action("GET /projects", in_project=False)
async def list_projects(call: Call) -> ProjectList:
    """Every project. For the owner key."""
    call.require_owner()
    return {"projects": await call.hub.run(directory.projects)}


@action("POST /projects", writes=True, in_project=False, answers=CreatedProject)
async def create_project(call: Call, project_id: Id, project_name: Label = "") -> Answer:
    """Make a project with the seven starter files. For the owner key."""
    call.require_owner()
    change = Change([CreateProject(name=project_name or project_id)])
    return await call.submit(change, project=project_id)


@action("DELETE /projects/{project_id}", writes=True, in_project=False, destructive=True, answers=DeletedProject)
async def delete_project(call: Call, project_id: Id) -> Answer:
    """Delete a project and all that is in it, for good. For the owner key."""
    call.require_owner()
    # Refuses a project that does not exist.
    await in_project(call.hub, None, project_id)
    return await call.submit(Change([DeleteProject()]), project=project_id)
