"""A project's remote and webhooks, moving in and out, and deleting it."""

import asyncio
from dataclasses import replace

from starlette.responses import Response

from adapters import extraction
from adapters.sources.packed import ZIP_BYTES, Packed
from api import downloads
from api.call import Call
from api.panel.page import page
from api.panel.visit import Visit
from brain.rules.refusal import Refusal, Result

_IMPORTS = {"export": "import_export", "ai-computer-brain": "import_ai_computer_brain", "brainkit": "import_brainkit"}


@page("GET /settings")
async def settings(visit: Visit) -> Response:
    found = await visit.ask("list_webhooks") | await visit.ask("get_remote") | await visit.ask("list_spaces")
    about: Result = {"server": await visit.ask("get_status"), "backups": await visit.maybe("list_backups")}
    return await visit.render("settings.html", **found, **about)


@page("GET /doctor")
async def doctor(visit: Visit) -> Response:
    return await visit.render("doctor.html", **await visit.ask("run_doctor", project_id=visit.caller.project))


@page("POST /remote")
async def connect_remote(visit: Visit) -> Response:
    where = visit.field("where").strip()
    # `acme/brain` is a repository on GitHub. An address has a colon, and a folder starts with a slash.
    named = {"url" if ":" in where or where.startswith("/") else "github_repository": where}
    return visit.done(await visit.ask("connect_remote", **named, **visit.fields("branch", "token")), "Connected.")


@page("POST /remote/sync")
async def sync_remote(visit: Visit) -> Response:
    return visit.done(await visit.ask("sync_remote"), "Syncing.")


@page("POST /remote/disconnect")
async def disconnect_remote(visit: Visit) -> Response:
    return visit.done(await visit.ask("disconnect_remote"), "Disconnected. The repository stays as it is.")


@page("POST /webhooks")
async def add_webhook(visit: Visit) -> Response:
    made = await visit.ask("add_webhook", **visit.fields("url", "format", "space"))
    if "secret" not in made or visit.field("format") == "slack":
        return visit.back("Added the webhook.")
    about = "Each delivery is signed with this, as Standard Webhooks describes."
    return await visit.render(
        "secret.html", title="The webhook is added", about=about, secrets={"Secret": made["secret"]}
    )


@page("POST /webhooks/remove")
async def remove_webhook(visit: Visit) -> Response:
    return visit.done(await visit.ask("remove_webhook", webhook_id=visit.field("webhook_id")), "Removed the webhook.")


@page("POST /backup", scope="server")
async def backup(visit: Visit) -> Response:
    return await downloads.backup_file(visit.hub, visit.who)


async def _upload_documents(visit: Visit, report: Result) -> None:
    from adapters.sources.own_export import MARK

    packed = await asyncio.to_thread(Packed, visit.file, MARK, "an export")
    for each in report["documents"]:
        try:
            if (data := await asyncio.to_thread(packed.data, each["member"], extraction.MAX_BYTES)) is None:
                raise ValueError("It is too large.")
            sent = await replace(visit, file=data).ask("upload_document", **each["upload"], imported=True)
            name = "documents_already_here" if sent.get("changed") is False else "documents_being_read"
            report["counts"][name] = report["counts"].get(name, 0) + 1
        except (Refusal, ValueError, KeyError) as error:
            why = "It is missing." if isinstance(error, KeyError) else str(error)
            came_before = isinstance(error, Refusal) and error.result.get("came_before")
            report["skipped" if came_before else "refused"].append({"what": each["member"], "why": why})


@page("POST /import", file_bytes=ZIP_BYTES)
async def move_in(visit: Visit) -> Response:
    source = visit.field("source")
    if source not in _IMPORTS:
        raise Refusal("INVALID", "Choose where the file comes from.")
    into = {"project_id": visit.caller.project} if source == "ai-computer-brain" else {}
    report = await visit.ask(_IMPORTS[source], **into)
    if report.get("documents"):
        await _upload_documents(visit, report)
    return await visit.render("imported.html", report=report)


@page("GET /delete")
async def ask_to_delete(visit: Visit) -> Response:
    Call(visit.hub, visit.who, "").require_owner()
    lists = await visit.ask("list_folder") | await visit.ask("list_people") | await visit.ask("list_agents")
    return await visit.render("delete.html", **lists)


@page("POST /delete")
async def delete(visit: Visit) -> Response:
    project = visit.caller.project
    if visit.field("confirm").strip() != project:
        raise Refusal("INVALID", f"Nothing was deleted. Type {project} to confirm.")
    await visit.ask("delete_project", project_id=project)
    return visit.go(visit.root("projects"), f"Deleted {project}.")
