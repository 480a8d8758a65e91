"""Commands that back up, restore and export."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from commonbrain.cli import output
from commonbrain.cli.answers import Answer, Failure
from commonbrain.cli.command import Yes, command
from commonbrain.cli.session import Session

if TYPE_CHECKING:
    from commonbrain.backups.store.archive import Archive

_ZipFile = Annotated[str, Argument(help="the zip file to write, or a folder for it")]


def _describe(archive: "Archive") -> Answer:
    manifest = archive.manifest
    return {
        "status": "ok",
        "taken_at": manifest["taken_at"],
        "version": manifest["version"],
        "projects": manifest["projects"],
    }


def _contents(backup: Answer) -> str:
    projects = [f"{project} up to log entry {head}" for project, head in backup["projects"].items()]
    return f"{', '.join(projects) or 'no project'}, as of {output.time(backup['taken_at'])} UTC"


def _dated_name(prefix: str) -> str:
    return f"{prefix}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip"


@command("backup")
def backup(session: Session, file: _ZipFile, yes: Yes = False) -> None:
    """Save everything in one checked archive, while the server runs. It needs the owner key."""
    from commonbrain.backups.store.archive import OWNER_KEY, Archive
    from commonbrain.cli import download

    path = download.destination(session, file, _dated_name("commonbrain"), yes)
    with download.downloaded(session, "POST", "/backups", path) as draft:
        archive = Archive(draft)
        holds_keys = bool(archive.text(OWNER_KEY))
    size = path.stat().st_size
    answer = {**_describe(archive), "file": str(path), "bytes": size, "holds_keys": holds_keys}
    private = "everyone's private notes"
    if holds_keys:
        private += " and the owner key"
    session.show(
        answer,
        f"Saved {path} ({size / 1e6:.1f} MB): {_contents(answer)}.\nIt holds {private}, unencrypted. Keep it safe.",
    )


@command("restore")
def restore(
    session: Session,
    file: Annotated[str, Argument(help="a backup")],
    check: Annotated[bool, Option("--check", help="only verify the file")] = False,
) -> None:
    """Fill an empty home, or the empty database in DATABASE_URL, from a backup. The server must be stopped."""
    from commonbrain.backups.store.archive import Archive
    from commonbrain.cli.serve.messages import CannotStart

    try:
        with open(file, "rb") as opened:
            archive = Archive(opened)
            answer = _describe(archive)
            if check:
                session.show(answer, f"{file} is whole: {_contents(answer)}.")
                return
            from commonbrain.cli.serve.restore import restore_home

            remarks = restore_home(session.home, archive)
    except CannotStart as error:
        raise Failure(str(error)) from None
    answer |= {"home": str(session.home.path), "remarks": remarks}
    lines = [
        f"Restored {_contents(answer)}.",
        *remarks,
        "Next: `brain serve`, then `brain doctor`.",
    ]
    session.show(answer, "\n".join(lines))


@command("export")
def export(
    session: Session,
    file: _ZipFile,
    within: Annotated[str | None, Option(metavar="FOLDER", help="only this space or folder")] = None,
    yes: Yes = False,
) -> None:
    """Save all that you may read as a zip file of Markdown and documents."""
    import zipfile

    from commonbrain.cli import download

    path = download.destination(session, file, _dated_name("export"), yes)
    with download.downloaded(session, "GET", "/export", path, within=within) as draft:
        manifest = json.loads(zipfile.ZipFile(draft).read(".commonbrain/export.json"))
    documents = sum(member.get("kind") == "document" for member in manifest["files"])
    notes = len(manifest["files"]) - documents
    saved = {"status": "ok", "file": str(path), "project_id": manifest["project_id"]}
    session.show(
        saved | {"notes": notes, "documents": documents},
        f"Saved {path}: what {manifest['reader']} may read. Notes: {notes}. Documents: {documents}.",
    )
