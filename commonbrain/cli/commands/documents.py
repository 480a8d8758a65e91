"""Commands that upload, list, share and remove documents."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Annotated

from typer import Argument, Option

from commonbrain.cli import local_files, output
from commonbrain.cli.answers import Answer, Failure
from commonbrain.cli.command import GROUPS, Yes, command
from commonbrain.cli.session import Session, at_terminal, route_to

GROUPS["docs"] = "Upload, list, share and remove documents"

_Document = Annotated[str, Argument(help="its id, its path or its file name")]
_Ids = list[str] | None
_Roles = Annotated[_Ids, Option(metavar="IDS", help="only these roles, with commas between")]
_Agents = Annotated[_Ids, Option(metavar="IDS", help="only these agents, with commas between")]
_Teams = Annotated[_Ids, Option(metavar="IDS", help="only these teams, with commas between")]
_People = Annotated[_Ids, Option(metavar="IDS", help="only these people, with commas between")]
_Everyone = Annotated[bool, Option("--everyone", help="everyone in the project")]

_SUBJECT_KINDS = {"roles": "role", "agents": "agent", "teams": "team", "people": "person"}
_NOT_READY = ("queued", "working")


def _readers(everyone: bool, **options: _Ids) -> list[str]:
    """Gives the subjects that the options name, such as `role:sales`."""
    subjects = []
    for option, values in options.items():
        if not values:
            continue
        names = " ".join(values).replace(",", " ").split()
        if not names:
            # It may come from a variable that is not set. To share widely instead would be a leak.
            raise Failure(f"--{option} names nobody.")
        subjects += [f"{_SUBJECT_KINDS[option]}:{name}" for name in names]
    if subjects and everyone:
        raise Failure("Give --everyone, or those who are to read it, but not both.")
    if everyone:
        return ["everyone"]
    return subjects


def _files_in(paths: list[Path]) -> Iterator[local_files.Found]:
    """Finds the files to upload. A folder keeps its shape, and its files of other formats are left out."""
    from commonbrain.documents.extraction.formats import MAX_BYTES, SUFFIXES

    taken: dict[str, Path] = {}
    for top in paths:
        for file in local_files.walk(top):
            name, problem = file.name, file.problem
            if top.is_dir():
                if file.path.suffix.lower() not in SUFFIXES and not file.path.is_dir():
                    output.warn(f"{name}: left out, since its format is not supported.")
                    continue
                name = str(PurePath(top.resolve().name.lstrip("."), name))
            first = taken.setdefault(name.casefold(), file.path)
            if not problem and first != file.path:
                problem = f"It has the same name as {first}. Add their folders, or rename one."
            elif not problem and file.path.stat().st_size > MAX_BYTES:
                problem = f"The file is over the limit of {MAX_BYTES // 2**20} MiB. Split it."
            yield local_files.Found(file.path, name, problem)


def _failed(reason: str) -> Answer:
    return {"state": "failed", "reason": reason}


def _upload(session: Session, file: local_files.Found, options: Answer, replace: bool) -> Answer:
    """Sends one file, and gives the state of its upload. It asks first if the name is taken."""
    if file.problem:
        return _failed(file.problem)
    try:
        body = file.path.read_bytes()
    except OSError as error:
        return _failed(f"{error.strerror}.")
    answer = session.attempt("POST", "/documents", body=body, **options, ask=at_terminal())
    if "current_etag" in answer:
        question = answer.get("question", "Someone else's document has this name.")
        if not replace and not at_terminal():
            return _failed(f"{question} To go on, add --replace.")
        try:
            session.confirm(f"{question} Upload it?", replace)
        except Failure:
            return _failed("Not uploaded.")
        etag = answer["current_etag"]
        answer = session.attempt("POST", "/documents", body=body, **options, expected_etag=etag)
        if replace:
            session.warnings.append(question)
    if answer["status"] in ("UNAUTHENTICATED", "UNAVAILABLE"):
        raise Failure(answer["error"], answer)
    if answer.get("came_before"):
        reason = f"{answer['error']} To add it again, name the file itself."
        return {"state": "skipped", "reason": reason}
    if "error" in answer:
        return _failed(answer["error"])
    return answer


def _wait_for(session: Session, uploads: list[Answer]) -> None:
    """Updates each upload in place until it has ended, with a progress bar at a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("", total=len(uploads))
        for done, upload in enumerate(uploads):
            while upload["state"] in _NOT_READY:
                label = escape(output.safe(f"{upload['name']}: {upload['state']}"))
                bar.update(task, description=label, completed=done + upload.get("progress", 0))
                upload |= session.call("GET", route_to("uploads", upload["upload_id"]))
                if upload["state"] in _NOT_READY:
                    time.sleep(0.2)


def _print_uploads(uploads: list[Answer]) -> None:
    """Prints the state of each upload, except those that failed."""
    for upload in uploads:
        if upload["state"] == "failed":
            continue
        if upload["state"] == "skipped":
            output.say(f"{upload['name']}: skipped. {upload['reason']}")
        elif upload.get("changed") is False:
            output.say(f"{upload['name']}: unchanged, as {upload['file']}.")
        else:
            output.say(f"{upload['name']}: {upload['state']}, as {upload['file']}.")
    if any(upload["state"] in _NOT_READY for upload in uploads):
        output.say("`brain docs list` shows how far each is.")


@command("docs add")
def add_documents(
    session: Session,
    paths: Annotated[list[Path], Argument(readable=False, metavar="PATH", help="files and folders")],
    roles: _Roles = None,
    agents: _Agents = None,
    teams: _Teams = None,
    people: _People = None,
    everyone: _Everyone = False,
    into: Annotated[
        str | None,
        Option(
            metavar="FOLDER",
            help="a space or a folder (default: Company/Documents, if you write there)",
        ),
    ] = None,
    title: Annotated[str | None, Option(help="in place of the file's own")] = None,
    sensitivity: Annotated[
        str | None,
        Option(help="normal, confidential (no hosted models) or restricted (people only)"),
    ] = None,
    replace: Annotated[
        bool,
        Option(
            "--replace",
            help="do not ask when a name is taken, even by a document that someone else uploaded",
        ),
    ] = False,
    wait: Annotated[bool, Option("--wait", help="return when each can be searched, or has failed")] = False,
) -> int:
    """Upload documents. A file of the same name becomes a new version, and keeps its readers unless you name others."""
    readers = _readers(everyone, roles=roles, agents=agents, teams=teams, people=people)
    uploads = []
    for file in _files_in(paths):
        options = {
            "name": file.name,
            "into": into,
            "title": title,
            "access": ",".join(readers) or None,
            "sensitivity": sensitivity,
            "from_folder": file.path not in paths,
        }
        uploads.append({"name": file.name} | _upload(session, file, options, replace))
    if not uploads:
        raise Failure("There is no file of a supported format to upload.")
    if wait:
        _wait_for(session, uploads)
    answer = {"status": "ok", "documents": uploads}
    for upload in uploads:
        if upload["state"] == "failed":
            answer["status"] = "ERROR"
            output.warn(f"{upload['name']}: {upload['reason']}")
    session.show(answer, lambda: _print_uploads(uploads))
    return int(answer["status"] != "ok")


def _all_documents(session: Session) -> Answer:
    answer = session.call("GET", "/documents", limit=500)
    after = answer.pop("next_after", None)
    while after:
        page = session.call("GET", "/documents", limit=500, after=after)
        answer["documents"] += page["documents"]
        after = page.get("next_after")
    return answer


@command("docs list")
def list_documents(session: Session) -> None:
    """List documents, and your uploads that are not ready."""
    answer = _all_documents(session)

    def readable() -> None:
        rows = [
            row | {"remark": row.get("reason") or row.get("message") or row.get("title")}
            for row in [*answer["documents"], *answer.get("uploads", ())]
        ]
        output.table(
            rows,
            "No documents. Add some with `brain docs add`.",
            id="doc_id",
            path="file",
            state="state",
            shared_with="access",
            title_or_reason="remark",
        )

    session.show(answer, readable)


def _find_document(session: Session, name: str) -> Answer:
    """Finds the one document that has this id, or whose path ends with this name."""
    ending = "/" + name.casefold().strip("/").removesuffix(".md")
    found: list[Answer] = []
    for document in _all_documents(session)["documents"]:
        path = f"/{document['file']}".casefold().removesuffix(".md")
        if document["doc_id"] == name or path.endswith(ending):
            found.append(document)
    if len(found) > 1:
        paths = "; ".join(document["file"] for document in found[:10])
        raise Failure(f"Several documents have that name: {paths}.")
    if not found:
        raise Failure("No such document. `brain docs list` shows those that you can read.")
    return found[0]


@command("docs share")
def share_document(
    session: Session,
    document: _Document,
    roles: _Roles = None,
    agents: _Agents = None,
    teams: _Teams = None,
    people: _People = None,
    everyone: _Everyone = False,
) -> None:
    """Set who reads a document, in place of those who do now."""
    readers = _readers(everyone, roles=roles, agents=agents, teams=teams, people=people)
    if not readers:
        raise Failure("Say who is to read it: --everyone, --roles, --agents, --teams or --people.")
    found = _find_document(session, document)
    answer = session.call("PUT", route_to("documents", found["doc_id"], "access"), access=readers)
    session.show(answer, f"{found['file']} is shared with {', '.join(readers)}.")


@command("docs rm")
def remove_document(session: Session, document: _Document, yes: Yes = False) -> None:
    """Move a document into the trash."""
    found = _find_document(session, document)
    session.confirm(f"Remove {found['file']}?", yes)
    route = route_to("documents", found["doc_id"])
    answer = session.call("DELETE", route, expected_etag=found["etag"])
    session.show(answer, f"Moved to {answer.get('path')}. `brain erase` removes it for good.")
