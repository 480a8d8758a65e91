"""Lists the open tasks and blockers that a reader may read."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.views import entries, marks
from commonbrain.core.ledger.views.entries import Entry
from commonbrain.core.notes.rules import company_files, markdown, paths, tasks
from commonbrain.core.notes.rules.replacing import Spot
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.notes.views import dating
from commonbrain.core.rules import repos
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import one_line, stamp
from commonbrain.work import rules, store

_TEXT_CHARS = 300


@dataclass(frozen=True)
class OpenItem:
    """A task or a blocker. `id` is what closes it: a task's path, or such as `blocker-412`."""

    id: str
    kind: Literal["task", "blocker"]
    text: str
    updated: datetime
    by: str
    approved_by: tuple[str, ...] = ()
    due: datetime | None = None
    repo: str = ""
    # A task has the first, and a blocker the second.
    view: VisibleNote | None = None
    log_id: int | None = None


class ListedItem(TypedDict):
    """A task or a blocker, under the id that closes it."""

    id: str
    kind: Literal["task", "blocker"]
    text: str
    updated: str
    by: str
    due: NotRequired[str]
    repo: NotRequired[str]


class OpenWork(TypedDict):
    """What is open: tasks with a due time, then blockers, then other tasks."""

    status: Literal["ok"]
    items: list[ListedItem]
    next_offset: NotRequired[int]


def _in_a_line(view: VisibleNote) -> str:
    """Gives the start of a task's text, with its headings as plain words."""
    parts = [markdown.without_front_matter(view.root.body)]
    for section in view.headings[:10]:
        parts += [f"{section.title}:" if section.own else section.title, section.body]
    return one_line(" ".join(part[: 4 * _TEXT_CHARS] for part in parts), _TEXT_CHARS)


def _tasks(reader: Reader, repo: str, limit: int) -> list[OpenItem]:
    found = store.open_tasks(reader.conn, reader.project, reader.access.spaces)
    if repo:
        elsewhere = {other for other in {row.repo for row in found} if other and not repos.same(other, repo)}
        found = [row for row in found if row.repo not in elsewhere]
    # The status is in the note's own section, so a grant on one heading is not enough.
    readable = [row.id for row in found if reader.access.reads((row.id, row.space), row.sensitivity)]
    replaced = marks.of_notes(reader, readable)
    current = [note_id for note_id in readable if note_id not in replaced]
    views = list(reader.views(current[:limit]).values())
    written = dating.of_notes(reader, views)
    return [
        OpenItem(
            id=str(view.note.path),
            kind="task",
            text=_in_a_line(view),
            updated=written[view.note.id].updated,
            by=written[view.note.id].by,
            approved_by=written[view.note.id].approved_by,
            due=view.note.due,
            repo=view.note.about.repo,
            view=view,
        )
        for view in views
    ]


def _not_replaced(reader: Reader, found: Iterator[Entry]) -> Iterator[Entry]:
    """Leaves out the blockers that a note has replaced, as one saved with `remember(replaces=...)` does."""
    while batch := list(islice(found, entries.PAGE)):
        readable = [entry for entry in batch if entry.places]
        spots = [Spot(company_files.CHANGELOG, entry.event.targets[0], entry=entry.id) for entry in readable]
        replaced = marks.of_spots(reader, spots)
        yield from (entry for entry, spot in zip(readable, spots, strict=True) if spot not in replaced)


def _blockers(reader: Reader, limit: int) -> list[OpenItem]:
    closed = list(store.closed_blockers(reader.conn, reader.project))
    where = "type = 'activity_blocker' AND words IS NOT NULL AND seq <> ALL(%(closed)s::bigint[])"
    found = entries.scan(reader, 0, reader.head, where, newest_first=True, closed=closed)
    return [
        OpenItem(
            id=rules.blocker_id(entry.id),
            kind="blocker",
            text=entry.summary.removeprefix("[blocker] "),
            updated=entry.event.ts,
            by=entry.event.author_id,
            approved_by=tuple(entry.event.metadata.get("approved_by", ())),
            log_id=entry.id,
        )
        for entry in islice(_not_replaced(reader, found), limit)
    ]


def open_work(reader: Reader, repo: str = "", limit: int = 20) -> list[OpenItem]:
    """Gives tasks with a due time, soonest first, then blockers and then other tasks, each newest first.

    With a `repo`, it leaves out the tasks of other repositories.
    """
    found = _tasks(reader, repo, limit)
    dated = [task for task in found if task.due]
    undated = [task for task in found if not task.due]
    return [*dated, *_blockers(reader, limit), *undated][:limit]


def _listed(item: OpenItem) -> ListedItem:
    listed: ListedItem = {
        "id": item.id,
        "kind": item.kind,
        "text": item.text,
        "updated": stamp(item.updated),
        "by": item.by,
    }
    if item.due:
        listed["due"] = stamp(item.due)
    if item.repo:
        listed["repo"] = item.repo
    return listed


def listing(reader: Reader, repo: str, limit: int, offset: int) -> OpenWork:
    """Gives one page of what is open."""
    end = offset + limit
    items = open_work(reader, repo, end + 1)
    for item in items[offset:end]:
        if item.view:
            reader.serve(item.view, item.view.root)
    page: OpenWork = {"status": "ok", "items": [_listed(item) for item in items[offset:end]]}
    if len(items) > end:
        page["next_offset"] = end
    return page


def to_close(reader: Reader, item: str) -> str | None:
    """Gives the id of the task or the blocker that a text names, open or not, or None if the reader has none such.

    The private copy of a task that has been shared stands for the shared one.
    """
    log_id = rules.blocker_log_id(item)
    if log_id:
        entry = entries.by_id(reader, log_id)
        if entry and entry.event.type == "activity_blocker" and entry.places:
            return rules.blocker_id(log_id)
        return None
    try:
        view = reader.open(paths.note(item))
    except Refusal:
        return None
    note = view.note
    if note.id not in view.readable or not tasks.is_task(note):
        return None
    mark = marks.of_notes(reader, [note.id]).get(note.id)
    if mark and mark.is_twin and mark.replaced_by:
        return mark.replaced_by
    return str(note.path)
