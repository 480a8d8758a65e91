"""Sources, which stay in step, and imports of files, which run once. Both are mirrors of a tree."""

import asyncio
import os
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from api.arguments import CHOICE, FROM_JSON, Etag, LogId, Name, Names, Patch, Sensitivity, Time, about
from api.call import Call
from api.operation import action, admins, change, people, view
from api.responses import Answer
from commonbrain.adapters import temporal
from commonbrain.analysis.rules import remotes as git_remotes
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.db.encryption import seal
from commonbrain.core.ledger.changes.change import Change
from commonbrain.core.ledger.rules import retries
from commonbrain.core.notes.rules import paths
from commonbrain.core.rules import ids
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import check_no_secret
from commonbrain.documents import rules as document_rules
from commonbrain.home import Home
from commonbrain.mirrors import store, views
from commonbrain.mirrors.changes import receiving
from commonbrain.mirrors.changes.sources import AddSource, RemoveSource, SourceAdded, SourceRemoved, check_may_reach
from commonbrain.mirrors.marks import Marks
from commonbrain.mirrors.rules import files, remotes
from commonbrain.mirrors.rules import mirror as rules
from commonbrain.mirrors.rules.layouts import MARKDOWN_SUFFIX
from commonbrain.mirrors.rules.mirror import Mirror, SourceKind

Into = Annotated[Name, about("A space or a folder, such as Company/Handbook. It decides who reads the notes")]
Only = Annotated[Names, about("Take only these files or folders. * stands for any characters")]
FileLimit = Annotated[int, Field(ge=0, le=5000)]
Remarks = Annotated[bool, about("List only the files that were left out, or came with a warning")]


class SeenNote(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: Name
    etag: Etag


Replace = Annotated[
    list[SeenNote],
    FROM_JSON,
    Field(max_length=5000),
    about("Notes that were edited here, and that their files may replace"),
]


class SourceList(TypedDict):
    """Sources, newest first."""

    sources: list[views.MirrorSummary]


class ImportList(TypedDict):
    """Your imports of the last week, newest first."""

    imports: list[views.MirrorSummary]


class ImportBegun(TypedDict):
    """An import, which runs once the last part of its file has come."""

    status: Literal["ok"]
    import_id: str


def _folder(into: str) -> paths.Path:
    folder = paths.folder(into)
    # Refuses a folder that no note can be in.
    if paths.note(f"{folder}/note").trashed:
        raise Refusal("INVALID", "Nothing is brought into the trash. Choose another folder.")
    return folder


def _by_place(call: Call, seen: list[SeenNote] | None) -> dict[str, str]:
    marks = Marks(call.hub.settings, call.caller.project)
    return {marks.place(paths.note(note.path)): note.etag for note in seen or ()}


def new_import_id(call: Call, content: str = "") -> str:
    """Makes an import's id, which is the same for a retry of the same request."""
    if not call.retry_key:
        return ids.new_id("imp")
    caller = call.caller
    return retries.id_from_key("imp", caller.project, caller.who.id, f"{call.retry_key} {call.fingerprint} {content}")


async def wake(call: Call, mirror_id: str) -> None:
    job = rules.job(call.caller.project, mirror_id)
    await call.hub.writes.started(lambda client: temporal.start(client, job))


def _kind_on_disk(address: str, asked: SourceKind | None) -> SourceKind:
    """Says whether a folder of the server is read as it stands, or as commits. Refuses any other path."""
    folder = Path(address)
    if not os.path.isdir(folder):
        raise Refusal(
            "NOT_FOUND", "The server has no folder at that path. For one on your machine, use `brain import`."
        )
    if folder.resolve().is_relative_to(Home.find().path.resolve()):
        raise Refusal("INVALID", "That folder is in the server's own home.")
    if asked:
        return asked
    is_bare = os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")
    if is_bare or os.path.exists(folder / ".git"):
        return "git"
    return "folder"


@action("POST /sources", writes=True, only=admins, answers=SourceAdded)
async def add_source(
    call: Call,
    address: Annotated[Name, about("A folder of the server, a Git address, or an rclone remote such as drive:Docs")],
    into: Into,
    kind: Annotated[SourceKind, CHOICE] | None = None,
    branch: Name | None = None,
    only: Only | None = None,
    sensitivity: Sensitivity = "normal",
    every_seconds: Annotated[int, Field(ge=1, le=31 * 86_400)] | None = None,
    token: Annotated[Name | None, about("For a private repository")] = None,
    rclone_config: Annotated[Patch, about("The part of rclone.conf that defines the remote")] = "",
) -> Answer:
    """Mirror a folder, a Git repository or an rclone remote, by default every five minutes. The same address and
    folder again changes the settings that are given, and can only raise the label."""
    address, folder = address.strip().removeprefix("file://"), _folder(into)
    credential = token and token.strip()
    if address.startswith("/") and kind != "rclone":
        check_may_reach(call.caller.access, "folder", address)
        address = os.path.normpath(address)
        kind = await asyncio.to_thread(_kind_on_disk, address, kind)
    elif remotes.name_in(address) and kind in (None, "rclone"):
        remote = remotes.parse(address, rclone_config)
        kind, address, credential = "rclone", remote.address, remote.configuration
    elif kind in (None, "git") and ":" in address:
        kind, address = "git", git_remotes.address(address)
    else:
        raise Refusal("INVALID", "Give a folder's whole path, a Git address, or an rclone remote such as drive:Docs.")
    if kind == "git":
        git_remotes.check(git_remotes.Remote(address, branch or "", credential or ""))
    elif branch or token:
        raise Refusal("INVALID", "Only a Git repository has a branch or a token.")
    if credential:
        credential = seal(call.hub.settings, credential)
    op = AddSource(
        kind=kind,
        address=address,
        into=str(folder),
        branch=branch,
        patterns=only,
        sensitivity=sensitivity,
        every_seconds=every_seconds,
        credential=credential,
    )
    return await call.submit(Change([op]))


@view("GET /sources", only=admins)
def list_sources(reader: Reader) -> SourceList:
    """The sources, with how far each is."""
    return {"sources": [views.summary(reader, each) for each in views.shown(reader, is_import=False)]}


@view("GET /sources/{source_id}", only=admins)
def get_source_files(
    reader: Reader, source_id: Name, remarks: Remarks = False, offset: LogId = 0, limit: FileLimit = 200
) -> views.MirrorDetails:
    """A source, and what became of its files."""
    return views.details(reader, views.find(reader, source_id, is_import=False), offset, limit, only_remarks=remarks)


@action("POST /sources/{source_id}/sync", writes=True, only=admins)
async def sync_source(call: Call, source_id: Name, replace: Replace | None = None) -> views.MirrorSummary:
    """Look at a source now, and try again the files that were left out. It has ended when it is current or failing."""
    source = await call.read(lambda reader: views.find(reader, source_id, is_import=False))
    seen = _by_place(call, replace)
    await call.hub.run(lambda conn: store.ask(conn, source.id, seen))
    await wake(call, source.id)
    return await call.read(lambda reader: views.summary(reader, views.find(reader, source_id, is_import=False)))


@change("DELETE /sources/{source_id}", only=admins, destructive=True, answers=SourceRemoved)
def remove_source(
    _: Caller, source_id: Name, trash: Annotated[bool, about("Move its unedited notes into the trash")] = False
) -> Change:
    """Stop mirroring a source, and forget its credential. Its notes stay, unless you say otherwise."""
    return Change([RemoveSource(source_id=source_id, trash=trash)])


@view("GET /readers", only=people)
def get_readers(reader: Reader, into: Into, sensitivity: Sensitivity = "normal") -> views.Readers:
    """Who would read what is brought into a folder."""
    return views.readers_of(reader, into, sensitivity)


@action("POST /file-imports", writes=True, only=people)
async def begin_import(
    call: Call,
    name: Annotated[Name, about("The name of the file that follows. A folder is sent as a zip")],
    into: Into,
    only: Only | None = None,
    sensitivity: Sensitivity = "normal",
    modified: Annotated[Time | None, about("When the file was last changed")] = None,
    replace: Replace | None = None,
) -> ImportBegun:
    """Begin to import a file or a zip. Send it with send_import_part, and follow it with get_import."""
    caller, folder = call.caller, _folder(into)
    name = PurePosixPath(name.replace("\\", "/")).name
    check_no_secret([name, into, only])
    if not name.strip():
        raise Refusal("INVALID", "Give the file's name.")
    if not (folder.inside or MARKDOWN_SUFFIX.search(name) or name.lower().endswith(".zip")):
        folder = paths.Path(folder.space, document_rules.FOLDER)
    import_id = new_import_id(call)
    new = Mirror(
        import_id,
        caller.project,
        "import",
        name,
        str(folder),
        caller.who.id,
        caller.key_id,
        patterns=only or [],
        sensitivity=sensitivity,
        modified_at=modified,
        seen=_by_place(call, replace),
    )
    await call.hub.run(lambda conn: receiving.begin(conn, call.hub.settings, caller, new))
    return {"status": "ok", "import_id": import_id}


@action("POST /file-imports/{import_id}/parts", writes=True, only=people, file_bytes=files.FILE_BYTES)
async def send_import_part(
    call: Call,
    import_id: Name,
    number: Annotated[int, Field(ge=0, lt=1000), about("Counted from 0")] = 0,
    more: Annotated[bool, about("Another part follows")] = False,
    name: Annotated[Name, about("Not used. A form gives it")] = "",
) -> ImportBegun:
    """Send an import's file, or the next part of it, as the body. After the last part it runs in the background."""
    settings, caller, data = call.hub.settings, call.caller, call.file
    await call.hub.run(lambda conn: receiving.add_part(conn, settings, caller, import_id, number, data, last=not more))
    if not more:
        await wake(call, import_id)
    return {"status": "ok", "import_id": import_id}


@view("GET /file-imports", only=people)
def list_imports(reader: Reader, limit: Annotated[int, Field(ge=1, le=200)] = 20) -> ImportList:
    """Your imports of files, with how far each is."""
    return {"imports": [views.summary(reader, each) for each in views.shown(reader, is_import=True)[:limit]]}


@view("GET /file-imports/{import_id}", only=people)
def get_import(
    reader: Reader, import_id: Name, remarks: Remarks = False, offset: LogId = 0, limit: FileLimit = 200
) -> views.MirrorDetails:
    """An import of yours, and what became of its files. It has ended when it is current or failing."""
    return views.details(reader, views.find(reader, import_id, is_import=True), offset, limit, only_remarks=remarks)
