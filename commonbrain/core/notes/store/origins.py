"""Recognises a note that an import brought before, after it has been moved, removed or erased.

An erased note keeps only its id. So an imported note's id is made from its origin: where it came
from, such as a file's name, and never what it says. The sealing key goes into the id, so that
nobody who sees an id can test a guess at the name.
"""

import hmac
from collections.abc import Container
from dataclasses import dataclass

from commonbrain.core.db.database import Conn, first_value
from commonbrain.core.ledger.rules.chain import canonical
from commonbrain.core.notes.rules.kinds import Kind
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.notes.store import notes
from commonbrain.core.rules import ids
from commonbrain.settings import Settings

CAME_BEFORE = "It came before, and has since been moved, removed or erased here."

# An import asks this for each new file, so it starts from the few records with that path.
_FIRST_PUT_AT = """
    WITH r AS MATERIALIZED (
        SELECT note_id, seq FROM revisions
        WHERE project_id = %(project)s AND section_id = '' AND lower(record->>'inside') = lower(%(inside)s))
    SELECT n.id FROM r
    JOIN notes n ON n.project_id = %(project)s AND n.id = r.note_id AND n.first_seq = r.seq
    JOIN events e ON e.project_id = n.project_id AND e.seq = n.first_seq
    WHERE n.kind = %(kind)s AND n.space = %(space)s AND n.seq > n.first_seq
      AND (n.kind <> 'page' OR e.importance = 'low')
    ORDER BY n.first_seq DESC LIMIT 1"""


@dataclass(frozen=True)
class Origin:
    """The notes that have come from one origin, and the id for the next."""

    earlier_ids: list[str]
    next_id: str


def keyed_digest(settings: Settings, text: str) -> str:
    """Gives a digest that only the holder of the sealing key can make."""
    return hmac.digest(settings.sealing_key.encode(), text.encode(), "sha256").hex()


def note_id(settings: Settings, project: str, *origin: str | int) -> str:
    """Gives the id of the note that comes from this origin."""
    return f"n_{keyed_digest(settings, canonical(['origin', project, *origin]))[:16]}"


def trace(conn: Conn, settings: Settings, project: str, *origin: str | int, unsaved: Container[str] = ()) -> Origin:
    """Finds the notes from an origin that can give several, such as one for each version of a file."""
    earlier: list[str] = []
    while True:
        candidate = note_id(settings, project, *origin, len(earlier))
        if candidate not in unsaved and not notes.ever_existed(conn, project, candidate):
            return Origin(earlier, candidate)
        earlier.append(candidate)


def first_put_at(conn: Conn, project: str, path: Path, kind: Kind) -> str | None:
    """Gives the id of a note that began at this path and may have moved since.

    A page counts only if it was imported, which its first log entry shows by its low importance.
    """
    params = {"project": project, "kind": kind, "space": path.space, "inside": path.inside}
    return first_value(conn, str, _FIRST_PUT_AT, params)


def came_before(conn: Conn, settings: Settings, project: str, path: Path, kind: Kind) -> bool:
    """Tells whether an import has ever put a note at this path, which is vacant now."""
    possible_ids = note_id(settings, project, path.key), ids.imported_note(path.key)
    if any(notes.ever_existed(conn, project, candidate) for candidate in possible_ids):
        return True
    return first_put_at(conn, project, path, kind) is not None
