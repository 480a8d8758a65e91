"""Lists the notes that a reader may read, a page at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import NotRequired

from typing_extensions import TypedDict

from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.views.authorship import WhenAndWho, Written
from commonbrain.core.notes.rules import company_files, paths
from commonbrain.core.notes.rules.kinds import TRAITS
from commonbrain.core.notes.rules.paths import COMPANY, Path
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.notes.store import notes
from commonbrain.core.notes.store.notes import ListedNote
from commonbrain.core.notes.views import dating, paging, reading
from commonbrain.core.notes.views.reading import NoteLabels, OutlineHeading
from commonbrain.core.rules.text import fold

_SECTIONS_SHOWN = 40
_BATCH = 500


class _Headings(TypedDict):
    sections: list[OutlineHeading]
    more_sections: NotRequired[int]


class IndexedNote(WhenAndWho, NoteLabels, _Headings):
    """A note with its first headings. Over MCP, one that is read in pages has no etag."""

    file: str
    etag: NotRequired[str]


class NoteIndex(TypedDict):
    """One page of notes. `next_after` is there if another page follows."""

    files: list[IndexedNote]
    next_after: NotRequired[str]


def readable(
    reader: Reader, folder: Path | None = None, after: str = "", *, trash: bool = False
) -> Iterator[ListedNote]:
    """Lists the notes of every kind that the reader may read, in the order of their paths."""
    access = reader.access
    # Keys sort by byte. Each starts with a letter, which comes before "~", and "0" follows "/".
    end = "~"
    if folder:
        after, end = max(after, f"{folder.key}/"), f"{folder.key}0"
    while True:
        batch = notes.listed_between(reader.conn, reader.project, access.spaces, after, end, trash=trash, limit=_BATCH)
        # A grant on one heading lets a reader into a note that is otherwise closed to them.
        guarded_ids = [row.id for row in batch if row.id in reader.policy.guarded_notes]
        opened = reader.views(guarded_ids)
        for row in batch:
            if row.id in opened or access.reads((row.id, row.space), row.sensitivity):
                yield row
        if len(batch) < _BATCH:
            return
        after = batch[-1].path_key


def _is_indexed_by_path(row: ListedNote) -> bool:
    return row.id not in company_files.FILES and not TRAITS[row.kind].has_versions


def _first_headings(reader: Reader, view: VisibleNote) -> _Headings:
    headings = view.outline
    in_pages = reader.caller.reads_in_pages
    shown: _Headings = {"sections": reading.outline(view, headings[:_SECTIONS_SHOWN], in_pages=in_pages)}
    if len(headings) > _SECTIONS_SHOWN:
        shown["more_sections"] = len(headings) - _SECTIONS_SHOWN
    return shown


def _indexed(reader: Reader, view: VisibleNote, written: Written) -> IndexedNote:
    entry: IndexedNote = {
        "file": reading.name(view),
        "etag": view.etag(view.root),
        **written.shown(),
        **reading.shown_labels(view),
        **_first_headings(reader, view),
    }
    if paging.is_paged(reader, view, view.root):
        del entry["etag"]
    return entry


def index(reader: Reader, within: str | None, after: str | None, limit: int) -> NoteIndex:
    """Gives a page of notes with their headings. The company files open the first page."""
    folder = paths.folder(within) if within else None
    in_trash = folder is not None and Path(folder.space, f"{folder.inside}/").trashed
    listed = readable(reader, folder, fold(after or ""), trash=in_trash)
    page = list(islice(filter(_is_indexed_by_path, listed), limit + 1))
    views: dict[str, VisibleNote] = {}
    if not after and folder in (None, Path(COMPANY, "")):
        views |= reader.starters
    views |= reader.views(row.id for row in page[:limit])
    written = dating.of_notes(reader, list(views.values()))
    files = [_indexed(reader, reading.filled(reader, view), written[note_id]) for note_id, view in views.items()]
    answer: NoteIndex = {"files": files}
    if len(page) > limit:
        answer["next_after"] = page[limit - 1].path_key
    return answer
