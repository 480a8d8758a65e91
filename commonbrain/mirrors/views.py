"""Shows sources and imports: how far each is, and what was left out."""

from typing import NotRequired, cast

from typing_extensions import TypedDict

from commonbrain.core.access.rules import readers
from commonbrain.core.access.store.live_keys import keyless_agents
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.notes.store import notes, origins
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import stamp
from commonbrain.mirrors import store
from commonbrain.mirrors.rules import mirror as rules
from commonbrain.mirrors.rules.mirror import LEFT_OUT, OUTCOMES, FileRecord, Kind, Mirror, Outcome, State

_ERASED = "(a file that was erased here)"


class MirrorSummary(TypedDict):
    """A source or an import. `done` and `total` count the files of the round that is under way."""

    id: str
    kind: Kind
    address: str
    into: str
    added_by: str
    # For the import of a whole company: where it comes from.
    product: NotRequired[str]
    state: State
    reason: NotRequired[str]
    branch: NotRequired[str]
    only: NotRequired[list[str]]
    every_seconds: NotRequired[int]
    synced_at: NotRequired[str]
    done: int
    total: int
    # How many of its files are notes or documents here, and how many are left out.
    files_here: int
    left_out: int
    # By outcome: the files of its latest round, and all those that are left out.
    counts: dict[str, int]


class FileOutcome(TypedDict):
    """What became of one file."""

    file: str
    outcome: Outcome
    path: NotRequired[str]
    reason: NotRequired[str]
    proposal_id: NotRequired[str]
    # Its note has been moved, removed or erased here.
    came_before: NotRequired[bool]


class MirrorDetails(MirrorSummary):
    """A source or an import, with some of its files. Those that were left out come first."""

    files: list[FileOutcome]
    next_offset: NotRequired[int]


class Readers(TypedDict):
    """Who would read a new note in a folder."""

    into: str
    readers: list[str]
    in_words: str


def readers_of(reader: Reader, into: str, sensitivity: Sensitivity) -> Readers:
    folder = paths.folder(into)
    if not reader.access.reads((folder.space,)):
        raise Refusal("NOT_FOUND", "No such space that you can read. `brain space list` shows them.")
    policy = reader.caller.policy
    names = readers.of(policy, (folder.space,), sensitivity, keyless_agents(reader.conn, reader.project))
    words = readers.listed(names)
    subjects = sorted(subject for subject, level in policy.grants.get(folder.space, {}).items() if level)
    groups = [subject for subject in subjects if not subject.startswith(("person:", "agent:"))]
    if "everyone" in groups:
        words += ", and whoever joins later"
    elif groups:
        words += f", and whoever joins {readers.listed(groups)}"
    return {"into": str(folder), "readers": names, "in_words": words}


def find(reader: Reader, mirror_id: str, *, is_import: bool) -> Mirror:
    """Gives a source or an import that the reader may know of, or refuses."""
    mirror = store.load(reader.conn, reader.project, mirror_id)
    if mirror is None or mirror.is_import != is_import or not rules.is_shown(mirror, reader.access):
        raise Refusal("NOT_FOUND", "No such import of yours." if is_import else rules.NO_SUCH_SOURCE)
    return mirror


def shown(reader: Reader, *, is_import: bool) -> list[Mirror]:
    """Gives the sources, or else the imports, that the reader may know of, newest first."""
    mirrors = store.in_project(reader.conn, reader.project)
    return [each for each in mirrors if each.is_import == is_import and rules.is_shown(each, reader.access)]


def _hidden_ids(reader: Reader, mirror: Mirror) -> list[str]:
    """Gives ids among which are those of all the mirror's notes that a grant hides from this person."""
    space = mirror.into.space
    return [target for target in reader.caller.policy.grants if not reader.access.reads((target, space))]


def summary(reader: Reader, mirror: Mirror) -> MirrorSummary:
    by_outcome = store.counts(reader.conn, mirror, _hidden_ids(reader, mirror))
    counts: dict[str, int] = dict.fromkeys(OUTCOMES, 0)
    here = left_out = 0
    for count in by_outcome:
        if count.outcome in LEFT_OUT:
            counts[count.outcome] = count.files
            left_out += count.files
        else:
            counts[count.outcome] = count.lately
        if count.outcome in ("added", "updated", "renamed", "unchanged"):
            here += count.files
    result: MirrorSummary = {
        "id": mirror.id,
        "kind": mirror.kind,
        "address": mirror.address,
        "into": mirror.into_folder,
        "added_by": mirror.author_id,
        "state": mirror.state,
        "done": max(mirror.done - counts["reading"], 0),
        "total": mirror.total,
        "files_here": here,
        "left_out": left_out,
        "counts": counts,
    }
    if mirror.state == "failing":
        result["reason"] = mirror.reason
    if mirror.product:
        result["product"] = mirror.product
    if mirror.branch:
        result["branch"] = mirror.branch
    if mirror.patterns:
        result["only"] = mirror.patterns
    if mirror.every_seconds:
        result["every_seconds"] = mirror.every_seconds
    if mirror.synced_at:
        result["synced_at"] = stamp(mirror.synced_at)
    return result


def details(reader: Reader, mirror: Mirror, offset: int, limit: int, *, only_remarks: bool) -> MirrorDetails:
    """Gives a mirror with a page of its files. `only_remarks` leaves out those that came in with nothing to say."""
    result = cast(MirrorDetails, {**summary(reader, mirror), "files": []})
    if not limit or not reader.access.reads((mirror.into.space,)):
        return result
    hidden = set(_hidden_ids(reader, mirror))
    records = [record for record in store.files(reader.conn, mirror.id) if record.note_id not in hidden]
    if only_remarks:
        records = [record for record in records if record.reason and record.outcome != "reading"]
    records.sort(key=_rank)
    page = records[offset : offset + limit]
    listed = notes.listed_by_ids(reader.conn, reader.project, [record.note_id for record in page if record.note_id])
    places = {note.id: f"{note.space}/{note.inside}" for note in listed if note.path_key}
    result["files"] = [_file(record, places.get(record.note_id or "")) for record in page]
    if len(records) > offset + limit:
        result["next_offset"] = offset + limit
    return result


def _rank(record: FileRecord) -> int:
    if record.outcome in LEFT_OUT:
        return LEFT_OUT.index(record.outcome)
    return len(LEFT_OUT)


def _file(record: FileRecord, path: str | None) -> FileOutcome:
    file: FileOutcome = {"file": record.name or path or _ERASED, "outcome": record.outcome}
    if path:
        file["path"] = path
    if record.reason and record.outcome != "reading":
        file["reason"] = record.reason
    if record.outcome == "proposed" and record.waits_for:
        file["proposal_id"] = record.waits_for
    if record.reason == origins.CAME_BEFORE:
        file["came_before"] = True
    return file
