"""Reading and writing notes."""

from typing import Annotated, cast

from pydantic import Field, WithJsonSchema

from api.arguments import (
    FROM_JSON,
    AsOf,
    Etag,
    Importance,
    Label,
    Limit,
    LogId,
    Name,
    NoteText,
    Patch,
    Remark,
    Summary,
    about,
    choice,
)
from api.operation import change, view
from brain.changes.model import Change
from brain.changes.schema import Schema, SyncSchema
from brain.changes.sections import EditSection, Mode, WriteNote
from brain.rules import limits, paths, starters
from brain.rules.access import Access
from brain.rules.policy import Level
from brain.rules.refusal import Refusal, Result
from brain.store.callers import Caller
from brain.views import history, index, notes
from brain.views.reader import Reader


@view("GET /index", group="sync", tool=True, banner=True)
def get_brain_index(
    reader: Reader,
    within: Annotated[Name | None, about("Space or folder")] = None,
    after: Annotated[Name | None, about("next_after of the last page")] = None,
    limit: Limit = 20,
) -> Result:
    """List notes with their headings and etags."""
    return index.index(reader, within, after, limit)


@view("GET /sections/{file_name:path}", group="sync", tool=True, banner=True)
def read_brain_section(
    reader: Reader, file_name: Name, heading: Name, known_etag: Etag | None = None, as_of: AsOf | None = None
) -> Result:
    """Read one section. file_name: a company file or a full path. heading: text, slug or "Parent > Child"."""
    return notes.read_section(reader, file_name, heading, known_etag, as_of)


@view("GET /files/{file_name:path}", group="sync", tool=True, banner=True)
def read_brain_file(
    reader: Reader, file_name: Name, known_etag: Etag | None = None, as_of: AsOf | None = None
) -> Result:
    """Read a whole note."""
    return notes.read_file(reader, file_name, known_etag, as_of)


@view("GET /history/{file_name:path}", group="sync", tool=True)
def get_history(
    reader: Reader,
    file_name: Name,
    heading: Name = "",
    limit: Annotated[int, Field(ge=1, le=100)] = 10,
    before: LogId | None = None,
) -> Result:
    """Revisions of a note or section, newest first."""
    return history.history(reader, file_name, heading, limit, before)


@change("PATCH /sections/{file_name:path}", group="sync", tool=True, banner=True, destructive=True)
def update_brain_section(
    _: Caller,
    file_name: Name,
    heading: Name,
    patch_content: Patch,
    compact_summary: Summary,
    mode: Annotated[str, *choice("replace", "append", "create", "delete", "rename")] = "replace",
    expected_etag: Etag | None = None,
    old_text: Annotated[Patch | None, about("Replace only this passage")] = None,
    subagent_role: Label = "",
    importance: Importance = "normal",
) -> Change:
    """Write one section. To replace others' text give expected_etag or old_text. create also makes a missing note."""
    paths.note(file_name)
    if old_text and mode != "replace":
        raise Refusal("INVALID", "old_text goes with the mode replace.")
    if not patch_content.strip() and mode != "delete" and not old_text:
        raise Refusal("INVALID", "patch_content is empty. To remove a section, use the mode delete.")
    edit = EditSection(
        path=file_name,
        heading=heading,
        mode=cast(Mode, mode),
        text=patch_content,
        etag=expected_etag,
        old_text=old_text,
    )
    return Change([edit], compact_summary, importance, subagent_role)


@change("PUT /files/{file_name:path}", group="sync", destructive=True)
def write_file(
    _: Caller, file_name: Name, content: NoteText, compact_summary: Remark = "", expected_etag: Etag | None = None
) -> Change:
    """Store a whole note, new or not. Overwriting someone else's text takes the etag that was read."""
    paths.note(file_name)
    return Change([WriteNote(path=file_name, text=content, etag=expected_etag)], compact_summary)


def keeps_the_schema(access: Access) -> bool:
    tables = (f"{starters.SCHEMA}#tables", f"{starters.SCHEMA}#", starters.SCHEMA, paths.COMPANY)
    return access.level(tables) >= Level.PROPOSE


@change("POST /schema", group="sync", tool=True, banner=True, only=keeps_the_schema)
def sync_db_schema(
    _: Caller,
    schema_payload: Annotated[Schema, FROM_JSON, WithJsonSchema({"type": "object"})],
    compact_summary: Summary,
    expected_etag: Etag | None = None,
) -> Change:
    """Record tables: {engine:{name,engine,version},tables:[{name,columns:[{name,type,nullable,default}],indexes,
    notes,dropped}]}. Others are kept."""
    if len(schema_payload.tables) > limits.TABLES_PER_SYNC:
        raise Refusal("TOO_LARGE", f"Send at most {limits.TABLES_PER_SYNC} tables at a time.")
    return Change([SyncSchema(described=schema_payload, summary=compact_summary, etag=expected_etag)], compact_summary)
