"""The log as a person follows it: newest first, by author, space and kind."""

from itertools import islice
from typing import LiteralString

from brain.rules.refusal import Result
from brain.views import delta, entries
from brain.views.entries import Entry
from brain.views.reader import Reader

KINDS: dict[str, LiteralString] = {
    "edits": "type IN ('agent_update', 'admin_edit', 'approved_update', 'human_commit', 'db_schema', 'undo')",
    "reports": "starts_with(type, 'activity_')",
    "approvals": "starts_with(type, 'proposal_') OR type = 'approved_update'",
    "documents": "starts_with(type, 'document_')",
    "access": "type ^@ 'person_' OR type IN ('access_changed', 'agent_joined', 'agent_revoked', 'key_reissued')",
}


def _described(reader: Reader, found: list[Entry]) -> list[Result]:
    query = "SELECT id, workflow_id FROM changes WHERE project_id = %s AND id = ANY(%s)"
    workflows = dict(reader.conn.execute(query, [reader.project, [e.event.change_id for e in found]]).fetchall())
    return [
        entry.shown(diff=True)
        | {"author": entry.event.author_id, "place": entry.name if entry.place else None}
        | {"for_you": delta.relevance(entry) == "affects_you", "workflow_id": workflows.get(entry.event.change_id)}
        for entry in found
    ]


def feed(
    reader: Reader, actor: str | None, space: str | None, kind: str | None, before: int | None, limit: int
) -> Result:
    through = reader.head if before is None else min(before - 1, reader.head)
    tests: list[LiteralString] = [KINDS[kind] if kind else "true"]
    tests += ["author_id = %(actor)s"] * bool(actor) + ["%(space)s = ANY(spaces)"] * bool(space)
    where = " AND ".join(f"({test})" for test in tests)
    scanned = entries.scan(reader, 0, through, where, newest_first=True, actor=actor, space=space)
    # An entry is in a space for this reader only if they read what it changed there.
    inside = (each for each in scanned if not space or any(p.chain[-1] == space for p in each.places.values()))
    found = list(islice(inside, limit + 1))
    return {"entries": _described(reader, found[:limit]), "has_more": len(found) > limit}


def news(reader: Reader, limit: int) -> Result:
    """What others did lately that the reader watches or is told of. Proposals that wait have a list of their own."""
    where: LiteralString = """(importance <> 'low' OR facts ? 'notify')
                              AND type NOT IN ('proposal_created', 'proposal_reminder', 'proposal_advanced')"""
    scanned = entries.scan(reader, reader.step(reader.head, -delta.SCAN), reader.head, where, newest_first=True)
    wanted = ((each, delta.relevance(each)) for each in scanned)
    found = (each for each, why in wanted if why == "affects_you" or (why and not each.own))
    return {"entries": _described(reader, list(islice(found, limit)))}
