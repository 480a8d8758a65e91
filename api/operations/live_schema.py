"""What `brain db-watch` sends."""

from typing import Annotated

from pydantic import Field

from api.arguments import Id, Label, Names
from api.call import Call
from api.operation import action
from api.operations.files import keeps_the_schema
from brain.changes.generated import WriteGenerated
from brain.changes.model import Change, Op
from brain.changes.schema import Engine, Schema, SyncSchema, Table
from brain.rules.analysis.placing import SCHEMA_SYNC
from brain.rules.analysis.readings import TABLES, listed
from brain.rules.chain import canonical
from brain.rules.ids import digest
from brain.rules.refusal import Result
from brain.rules.text import one_line
from brain.views import live_schema


class LiveTable(Table):
    # PostgreSQL's names have 63 bytes at most, and the two together must fit a table's name.
    name: str = Field(pattern=r"\S", max_length=90)
    in_schema: str = Field("public", validation_alias="schema", max_length=90)


async def _once(call: Call, op: Op, basis: object) -> Result:
    """A watcher sends the same thing every minute, and may be one of several. The same need is one change."""
    while True:
        call.fingerprint = call.retry_key = digest(canonical([op.model_dump(mode="json"), basis]))
        result = await call.submit(Change([op]))
        # Only a person's no is an answer.
        if result.get("proposal_status") not in ("expired", "superseded"):
            return result
        basis = result["proposal_id"]


@action("PUT /databases/{database}", writes=True, group="sync", only=keeps_the_schema)
async def mirror_database(
    call: Call,
    database: Id,
    version: Label,
    schemas: Names,
    tables: Annotated[list[LiveTable], Field(max_length=3000)],
) -> Result:
    """Record all the tables in these schemas of a PostgreSQL database. One that was recorded and is absent is dropped.
    Where someone has written under a table by hand, the update is proposed."""
    live = [(each.in_schema, Table(**each.model_dump(exclude={"in_schema"}))) for each in tables]
    found = await call.read(lambda reader: live_schema.difference(reader, database, schemas, live))
    groups = {"added": found.added, "changed": found.changed, "dropped": found.dropped}
    names = {verb: [table.name for table in group] for verb, group in groups.items()}
    result: Result = {"status": "NOT_MODIFIED"}
    engine = Engine(name=database, engine="PostgreSQL", version=version)
    # A line that already says this may go on to give a purpose, which stays.
    stated = found.engines is None or engine.line in found.engines
    if any(names.values()) or not stated:
        said = "; ".join(f"{verb} {listed(each, 5)}" for verb, each in names.items() if each) or f"PostgreSQL {version}"
        described = Schema(
            engine=None if stated else engine, tables=[table for group in groups.values() for table in group]
        )
        result = await _once(
            call, SyncSchema(described=described, summary=one_line(f"{database}: {said}", 300)), found.basis
        )
    if found.asking and "error" not in result:
        summary = one_line(f"{database}: {listed(list(found.asking), 5)} changed in the database", 300)
        edits = list(found.asking.items())
        op = WriteGenerated(section_id=TABLES, edits=edits, writer=SCHEMA_SYNC, summary=summary, ask=True)
        result |= {"held": list(found.asking), "proposal": await _once(call, op, found.by_hand)}
    return result | names
