"""The steps from a stored upload to a document.

Each is safe to repeat, and does nothing if the upload has ended.
"""

from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath

from commonbrain.core.db import encryption
from commonbrain.core.db.database import Conn
from commonbrain.core.notes.rules import about
from commonbrain.core.rules import secrets
from commonbrain.core.rules.jobs import Job
from commonbrain.core.rules.text import one_line
from commonbrain.documents import extraction, store
from commonbrain.documents.rules import Filing, Report, Text
from commonbrain.documents.store import Upload
from commonbrain.settings import Settings

_MOST_ATTEMPTS = 8
_SUMMARY_CHARS = 160


@dataclass(frozen=True)
class Reading:
    """What was read from a file, with its credentials taken out."""

    text: Text
    credentials: int
    found: extraction.Extracted
    # The original, encrypted, if what was found in it may not be a credential after all.
    sealed: bytes | None


def begin_step(conn: Conn, job: Job) -> None:
    """Marks the upload as being worked on. Gives up a file that keeps stopping the worker."""
    if store.count_attempt(conn, job.id) > _MOST_ATTEMPTS:
        reason = "Work on the file was cut off again and again. See the server's log and its memory."
        store.fail(conn, job.id, reason)


def unfinished(conn: Conn, job: Job) -> Upload | None:
    """Gives the upload, unless it has ended."""
    upload = store.load(conn, job.project, job.id)
    if upload and upload.status == "working":
        return upload
    return None


def read_file(settings: Settings, filing: Filing, data: bytes) -> Reading:
    """Extracts a file's text and redacts it. Raises `extraction.Unreadable`."""
    found = extraction.extract(
        filing.name,
        data,
        seconds=settings.extraction_seconds,
        memory_mib=settings.extraction_memory_mib,
        ocr_seconds=settings.ocr_seconds,
        ocr_languages=settings.ocr_languages,
    )
    title = filing.title or found.title or PurePath(filing.name).stem
    front_matter = dict(filing.about)
    own_date = about.of_text(about.with_front_matter("", {"date": found.date})).date
    if own_date:
        front_matter["date"] = own_date.isoformat()
    whole = Text(title, [(part.heading, part.text, part.page) for part in found.parts], front_matter)
    text, redacted = whole.redacted()
    # The original would still hold a credential in what extraction leaves out.
    scanned = ["\n\n".join(found.unseen)]
    if redacted:
        shown = [f"{part.heading}\n{part.text}" for part in found.parts]
        scanned.append("\n".join([title, *shown]))
    texts = chain(scanned, extraction.unseen(filing.name, data))
    certainties = {finding.certain for piece in texts for finding in secrets.findings(piece)}
    # A guess may be a false alarm, which must not cost the file.
    # A key in its issuer's format is certain, and is kept nowhere.
    sealed = None
    if certainties == {False}:
        sealed = encryption.seal_file(settings, data)
    if certainties and not redacted:
        redacted = 1
    return Reading(text, redacted, found, sealed)


def keep_reading(conn: Conn, upload_id: str, reading: Reading) -> None:
    """Stores the text. An original with credentials is replaced by its encrypted copy, or dropped."""
    opening = " ".join(text[:1000] for _, text, _ in reading.text.parts[:20])
    report: Report = {
        "chars": sum(len(section.text) for section in reading.text.sections("", upload_id, "")),
        "summary": one_line(opening, _SUMMARY_CHARS),
        "redacted": reading.credentials,
        "sealed": reading.sealed is not None,
        "unread_pages": reading.found.unread_pages,
        "ocr_pages": reading.found.ocr_pages,
        "remarks": reading.found.remarks,
        "lacks_ocr": reading.found.lacks_ocr,
    }
    store.save_text(conn, upload_id, reading.text, report, reading.sealed)
