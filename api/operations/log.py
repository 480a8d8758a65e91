"""Staying current."""

from datetime import UTC, datetime
from typing import Annotated

from api.arguments import Details, Id, Ids, Importance, Label, Limit, LogId, Summary, Time, about, choice
from api.call import Call
from api.operation import action, admins, change, tools_for, view
from brain.changes.activity import KINDS, LogActivity
from brain.changes.model import Change
from brain.rules.refusal import Refusal, Result
from brain.store import verify
from brain.store.callers import Caller
from brain.views import delta, identity, log
from brain.views.reader import Reader


@view("GET /whoami", group="sync", tool=True)
def whoami(reader: Reader) -> Result:
    """Your identity, permissions, rules and latest_log_id. Call first."""
    return identity.whoami(reader, [each.name for each in tools_for(reader.caller)])


@action("GET /delta", group="sync", tool=True)
async def get_company_log_delta(
    call: Call, since_entry_id: LogId = 0, limit: Limit = 50, include_low: bool = False
) -> Result:
    """What changed for you. Call every turn with the last latest_id."""
    caller = call.caller
    if since_entry_id > caller.head:
        # An id from another server. The key's own cursor says what it has really had.
        since_entry_id = call.hub.cursors.of(caller)
    if since_entry_id >= caller.head:
        # The usual case, and recognising the key has already answered it.
        result = delta.page([], caller.head, caller.head)
    else:
        result = await call.read_news(lambda r: delta.delta(r, since_entry_id, limit, include_low), everywhere=True)
    call.hub.cursors.move(caller, result["latest_id"])
    return result


@view("GET /log", group="sync")
def list_log(
    reader: Reader,
    since_entry_id: LogId | None = None,
    before: LogId | None = None,
    limit: Limit = 50,
    actor: Id | None = None,
) -> Result:
    """Every entry that you may read, watched or not: those after since_entry_id, or else the latest."""
    return log.page(reader, since_entry_id, before, limit, actor)


@view("GET /log/verify", only=admins)
def verify_log(reader: Reader) -> Result:
    """Check the hash chain, and every revision against it."""
    return verify.verify(reader.conn, reader.project)


@change("POST /activity", group="sync", tool=True, banner=True)
def log_agent_activity(
    _: Caller,
    summary: Summary,
    kind: Annotated[str, *choice(*KINDS)] = "task",
    affects: Annotated[Ids | None, about("Roles, or all")] = None,
    details: Details = "",
    importance: Importance = "normal",
    subagent_role: Label = "",
) -> Change:
    """Report work or a finding to the company."""
    return Change(
        [LogActivity(summary=summary, kind=kind, affects=affects or [], details=details)], "", importance, subagent_role
    )


@view("GET /digest", group="sync", tool=True)
def get_daily_digest(reader: Reader, date: Time | None = None, since_entry_id: LogId = 0) -> Result:
    """One UTC day's activity; today by default."""
    day = (date or datetime.now(UTC)).date()
    if not 2000 <= day.year < 9000:
        raise Refusal("INVALID", "date is a day such as 2027-01-31.")
    return log.digest(reader, day, since_entry_id)
