"""What the importers of other products share: packing a folder, sending it, and the account of what became of it."""

import io
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path

from adapters.sources import packed
from brain.rules import limits
from brain.rules.moving import Report
from cli import output
from cli.command import Failure
from cli.session import Result, Session, path


def holds(source: Path, mark: str) -> bool:
    """Whether this folder or zip file has the file `mark`."""
    if source.is_dir():
        return (source / mark).is_file()
    try:
        with zipfile.ZipFile(source) as archive:
            return bool(packed.members(archive, mark))
    except zipfile.BadZipFile:
        return False


def refuse_into(into: str | None) -> None:
    if into:
        raise Failure("This source says for itself where its notes go and who reads them. Leave out --into.")


def zipped(members: Iterable[tuple[str, Path | bytes]]) -> bytes:
    """A file that no importer reads is sent empty, so that it can be counted."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, content in members:
            if isinstance(content, Path) and packed.is_text(name):
                archive.write(content, name)
            else:
                archive.writestr(name, content if isinstance(content, bytes) else b"")
            _check_size(buffer.tell())
    return buffer.getvalue()


def _check_size(size: int) -> None:
    if size > packed.ZIP_BYTES:
        raise Failure(f"An import takes up to {limits.size_name(packed.ZIP_BYTES)}, zipped. Bring it in parts.")


def read_zip(source: Path) -> bytes:
    _check_size(source.stat().st_size)
    return source.read_bytes()


def send(session: Session, route: str, body: bytes, report: Report, **given: str | None) -> Result:
    session.http.timeout = 3600
    result = session.call("POST", f"/imports/{route}", body=body, **given)
    report.add(result)
    return result


def document_paths(session: Session) -> set[str]:
    found, after = set[str](), None
    while True:
        page = session.call("GET", "/documents", after=after, limit=500)
        found |= {each["file"].casefold() for each in page["documents"]}
        if not (after := page.get("next_after")):
            return found


def upload(session: Session, body: bytes, **given: str) -> Result:
    return session.attempt("POST", "/documents", body=body, imported=True, **given)


def await_documents(session: Session, uploads: dict[str, Result], report: Report) -> None:
    for name, upload in uploads.items():
        while upload.get("state") in ("queued", "working"):
            time.sleep(0.2)
            upload = session.call("GET", path("uploads", upload["upload_id"]))
        if why := upload.get("error") or upload.get("reason"):
            (report.skip if upload.get("came_before") else report.refuse)(name, why)
        else:
            report.counts["documents"] += 1
        if upload.get("message"):
            report.remarks.append(f"{name}: {upload['message']}")


def _lines(project: Result) -> Iterable[str]:
    counts = (f"{name.replace('_', ' ')} {number}" for name, number in project["counts"].items() if number)
    yield f"Imported into {project['project_id']}: {', '.join(counts) or 'nothing new'}."
    for heading in ("skipped", "refused"):
        if project[heading]:
            yield f"{heading.capitalize()}:"
            yield from (f"  {each['what']}: {each['why']}" for each in project[heading])
    yield from project["remarks"]
    if keys := project.get("keys"):
        yield "Give each person their key. It is shown this once."
        yield from (f"  {person}  {key}" for person, key in keys.items())


def finish(session: Session, projects: list[Result]) -> int:
    """Gives the exit status: 1 if any content was refused."""
    total = Report()
    for each in projects:
        total.add(each)
    result = {"status": "ERROR" if total.refused else "ok", **total.result, "projects": projects}
    session.show(result, lambda: output.say(*(line for each in projects for line in _lines(each))))
    if total.refused:
        output.warn(f"Not everything came: {len(total.refused)} refused. Mend those, and import again.")
    return int(bool(total.refused))
