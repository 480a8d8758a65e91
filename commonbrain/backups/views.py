"""Exports what one reader may read, as plain files."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple, NotRequired, Protocol, TypedDict, TypeVar

from commonbrain.core.access.rules.access import of_role
from commonbrain.core.access.rules.policy import Level, is_folder
from commonbrain.core.access.views import owners
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.views import entries
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.rules.paths import COMPANY, Path, is_private
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.notes.views import index, reading
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import fold, stamp
from commonbrain.core.rules.zipping import Member
from commonbrain.documents import views as document_views
from commonbrain.memories.views import exporting

MANIFEST = ".commonbrain/export.json"
LOG = ".commonbrain/log.jsonl"

T = TypeVar("T")

_NOTES_AT_ONCE = 20
_ENTRIES_AT_ONCE = 1000


class Read(Protocol):
    """Runs a view as the exporting reader, with the access that they have at that moment."""

    def __call__(self, view: Callable[[Reader], T], /) -> T: ...


class _Guard(TypedDict):
    """The grants on a note, or on the heading that has `twin` namesakes before it."""

    levels: Mapping[str, Level]
    heading: NotRequired[str]
    twin: NotRequired[int]


class _SpaceAccess(TypedDict):
    owner: str | None
    second_person: bool
    levels: Mapping[str, Level]


class _ExportedPolicy(TypedDict, total=False):
    roles: list[str]
    spaces: dict[str, _SpaceAccess]
    owners: list[owners.Owner]


class _Note(NamedTuple):
    id: str
    path: str
    space: str
    text: str
    is_document: bool
    # What the manifest says of it: its id, its labels, and who reads it.
    described: dict[str, object]


def note_ids_in(reader: Reader, folder: Path | None) -> list[str]:
    """Gives the ids of the notes to export. By id, a note that moves is neither missed nor doubled."""
    found = [row.id for row in index.readable(reader, folder)]
    if folder and not found:
        raise Refusal("NOT_FOUND", "There is no note that you can read in that space or folder.")
    return found


def _knows_grants(reader: Reader, space: str) -> bool:
    return reader.access.manages and (not is_private(space) or space == reader.who.home)


def _is_hidden_from_some(reader: Reader, view: VisibleNote) -> bool:
    """Whether anyone is denied a part that the reader sees. Other parts must not show here."""
    policy, note = reader.policy, view.note
    targets = {target for section_id in view.readable for target in note.chains[section_id]}
    for target in targets:
        if not all(policy.grants.get(target, {}).values()):
            return True
    if note.path.space != COMPANY:
        return False
    return not all(of_role(policy, role).reads((COMPANY,)) for role in policy.roles)


def _guards(reader: Reader, view: VisibleNote) -> list[_Guard]:
    """Gives the grants on a note and on its headings, but not those on generated sections."""
    grants = reader.policy.grants
    found: list[_Guard] = []
    if view.note.id in grants:
        found.append({"levels": grants[view.note.id]})
    seen: Counter[str] = Counter()
    for section in view.headings:
        if section.view:
            continue
        if section.id in grants:
            twin = seen[section.title]
            found.append({"levels": grants[section.id], "heading": section.title, "twin": twin})
        seen[section.title] += 1
    return found


def _holds_any(target: str, exported: set[str]) -> bool:
    """Tells whether a space, a folder or a place in a note has to do with the notes at these folded paths."""
    if is_folder(target):
        return any(path.startswith(fold(target)) for path in exported)
    file, _ = paths.split_target(target)
    return not file.lower().endswith(".md") or paths.note(file).key in exported


def _policy(reader: Reader, space_ids: set[str], exported: set[str]) -> _ExportedPolicy:
    """Gives an admin the roles, the grants on these spaces and the owners of what is exported. Others get nothing."""
    if not reader.access.manages:
        return {}
    policy = reader.policy
    spaces: dict[str, _SpaceAccess] = {}
    for space in policy.spaces.values():
        if space.id in space_ids and _knows_grants(reader, space.id):
            spaces[space.id] = {
                "owner": space.owner,
                "second_person": space.second_person,
                "levels": policy.grants.get(space.id, {}),
            }
    listed = [owner for space_id in spaces for owner in owners.describe(reader, space_id)["owners"]]
    owning = [owner for owner in listed if _holds_any(owner["target"], exported)]
    return {"roles": policy.role_names, "spaces": spaces, "owners": owning}


def _notes(reader: Reader, note_ids: list[str]) -> list[_Note]:
    """Gives those of the notes that the reader can see, with their visible text and details for an export."""
    found = []
    for stored in reader.views(note_ids).values():
        note = stored.note
        view = reading.filled(reader, stored)
        described: dict[str, object] = {"id": note.id, **reading.labels(note)}
        if _is_hidden_from_some(reader, view):
            described["hidden_from_some"] = True
        if _knows_grants(reader, note.path.space):
            described["guards"] = _guards(reader, view)
        replaced = exporting.replaced_by_note(reader, note)
        if replaced:
            described["replaces"] = [asdict(old) for old in replaced]
        text = view.content(view.root)
        is_document = note.kind == "document"
        found.append(_Note(note.id, str(note.path), note.path.space, text, is_document, described))
    return found


def _original(reader: Reader, note_id: str) -> tuple[str, bytes] | None:
    """Gives the name and bytes of a document as it was uploaded, if the reader may have them."""
    with suppress(Refusal):
        return document_views.original(reader, note_id)
    return None


def _log_lines(read: Read, through: int) -> Iterator[bytes]:
    """Gives the entries that the reader sees as JSON lines, a page at a time."""

    def page(reader: Reader, after: int) -> tuple[bytes, int]:
        found = islice(entries.scan(reader, after, through), _ENTRIES_AT_ONCE)
        lines = []
        for entry in found:
            shown = entry.shown()
            lines.append(json.dumps(shown, ensure_ascii=False) + "\n")
            after = shown["id"]
        return "".join(lines).encode(), after

    lines, last_id = read(partial(page, after=0))
    while lines:
        yield lines
        lines, last_id = read(partial(page, after=last_id))


def _claim_name(wanted: str, taken: set[str]) -> str:
    """Gives a name that no other file has in any letter case, and adds it to `taken`."""
    path = PurePosixPath(wanted)
    name = wanted
    number = 1
    while fold(name) in taken:
        number += 1
        name = str(path.with_stem(f"{path.stem}-{number}"))
    taken.add(fold(name))
    return name


def members(read: Read, note_ids: list[str], *, with_log: bool) -> Iterator[Member]:
    """Gives the files of an export: each note at its path, then the log, then the manifest.

    A document's original lies beside its text, or in its place if it is Markdown.
    """
    caller = read(lambda reader: reader.caller)
    files = []
    taken: set[str] = set()
    space_ids: set[str] = set()
    for start in range(0, len(note_ids), _NOTES_AT_ONCE):
        for note in read(partial(_notes, note_ids=note_ids[start : start + _NOTES_AT_ONCE])):
            path = _claim_name(note.path, taken)
            described = {"path": path, **note.described}
            content = note.text.encode()
            original = None
            if note.is_document:
                original = read(partial(_original, note_id=note.id))
            if original:
                uploaded_name, uploaded = original
                suffix = PurePosixPath(uploaded_name).suffix
                if suffix.lower() == ".md":
                    described["original"] = path
                    content = uploaded
                else:
                    stem = note.path[: -len(".md")].removesuffix(suffix)
                    original_path = _claim_name(stem + suffix, taken)
                    described["original"] = original_path
                    yield original_path, [uploaded]
            files.append(described)
            space_ids.add(note.space)
            yield path, [content]
    if with_log:
        yield LOG, _log_lines(read, caller.head)
    manifest = {
        "format": 1,
        "project_id": caller.project,
        "project_name": caller.project_name,
        "reader": caller.who.id,
        **read(partial(_policy, space_ids=space_ids, exported=taken)),
        "exported_at": stamp(datetime.now(UTC)),
        "log_id": caller.head,
        "files": files,
    }
    yield MANIFEST, [json.dumps(manifest, ensure_ascii=False, indent=1).encode()]
