"""What agents were seen to do, and what they report."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic_core import to_json

from api.arguments import Details, Id, Limit, LogId, Name, Names, Remark, choice, from_json
from api.call import Call
from api.operation import action, change, people, view
from brain.changes.model import Change
from brain.changes.tasks import STATUSES, CloseTask, EraseTask, GiveFeedback
from brain.rules import limits
from brain.rules.access import Access
from brain.rules.receipts import KINDS, OUTCOMES
from brain.rules.refusal import Refusal, Result
from brain.rules.text import check_no_secret
from brain.store.callers import Caller
from brain.views import impact, receipts, tasks
from brain.views.reader import Reader

_REPORT_BYTES = 64 * limits.KIB


def _agents(access: Access) -> bool:
    return not access.who.human


class _Verifier(BaseModel):
    model_config = ConfigDict(extra="allow")

    uri: Name
    status: Annotated[str, *choice("passed", "failed", "unknown", "not_required")] = "unknown"


def _objects(name: str) -> tuple[Any, ...]:
    """A list of objects. A bare string is taken for an object's `name`."""

    def parse(value: Any) -> Any:
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            value = from_json(value)
        return [{name: each} if isinstance(each, str) else each for each in (value if type(value) is list else [value])]

    return BeforeValidator(parse), WithJsonSchema({"type": "array", "items": {"type": "object"}})


async def _submit(call: Call, op: GiveFeedback | CloseTask) -> Result:
    """The searches that it names may have been answered a moment ago, and by another process."""
    await call.hub.run(call.hub.receipts.wait_for_all)
    return await call.submit(Change([op]))


@action("POST /feedback", writes=True, group="evidence", tool=True, only=_agents)
async def give_feedback(call: Call, retrieval_id: Name, outcome: Annotated[str, *choice(*OUTCOMES)]) -> Result:
    """Rate a search's hits."""
    return await _submit(call, GiveFeedback(retrieval_id=retrieval_id.strip(), outcome=outcome))


@action("POST /tasks", writes=True, group="evidence", tool=True, banner=True, only=_agents)
async def close_task(
    call: Call,
    summary: Details,
    status: Annotated[str, *choice(*STATUSES)],
    retrieval_ids: Names | None = None,
    task_ref: Remark = "",
    awaiting: Remark = "",
    artifacts: Annotated[list[dict[str, Any]], *_objects("uri")] | None = None,
    verifiers: Annotated[list[_Verifier], *_objects("uri")] | None = None,
    actions: Annotated[list[dict[str, Any]], *_objects("action")] | None = None,
    outcomes: Annotated[list[dict[str, Any]], *_objects("outcome")] | None = None,
) -> Result:
    """Record how a task ended and the searches it used. verifiers: [{uri,status}]. blocked needs awaiting."""
    if not summary:
        raise Refusal("INVALID", "summary is empty. Say in a few words what was done.")
    if status == "blocked" and not awaiting:
        raise Refusal("INVALID", "A blocked task needs awaiting: what it waits for.")
    checks = [each.model_dump() for each in verifiers or ()]
    said = {"summary": summary, "task_ref": task_ref, "awaiting": awaiting, "artifacts": artifacts}
    said |= {"verifiers": checks, "actions": actions, "outcomes": outcomes}
    report = to_json({name: value for name, value in said.items() if value}, inf_nan_mode="null").decode()
    limits.check_size("The report", report, _REPORT_BYTES)
    check_no_secret(said)
    used = list(dict.fromkeys(each.strip() for each in retrieval_ids or ()))
    return await _submit(call, CloseTask(status=status, retrieval_ids=used, report=report))


@view("GET /tasks", group="evidence")
def list_tasks(reader: Reader, agent: Id | None = None, limit: Limit = 50, before: LogId | None = None) -> Result:
    """Closed tasks, newest first. All that is under `reported` is the agent's own word."""
    return tasks.listing(reader, agent, limit, before)


@view("GET /tasks/{task_id}", group="evidence")
def get_task(reader: Reader, task_id: Name) -> Result:
    """One closed task."""
    return tasks.show(reader, task_id.strip())


@change("DELETE /tasks/{task_id}", only=people, destructive=True)
def erase_task(_: Caller, task_id: Name) -> Change:
    """Erase what an agent reported of a task, for good. That it was closed stays in the log."""
    return Change([EraseTask(task_id=task_id.strip())])


@action("GET /receipts/{agent}", group="evidence")
async def list_receipts(
    call: Call,
    agent: Id,
    kind: Annotated[str, *choice(*KINDS)] | None = None,
    days: Annotated[int, Field(ge=1, le=366)] = 14,
    limit: Limit = 50,
    before: Name | None = None,
) -> Result:
    """What the server saw an agent do, newest first, with counts per day. `before` is the last id of a page."""
    return await call.read_with_receipts(lambda reader: receipts.listing(reader, agent, kind, days, limit, before))


@action("GET /impact/{path:path}", only=people)
async def get_impact(call: Call, path: Name) -> Result:
    """The agents, closed tasks, facts and links that have relied on a note, or on `path#heading`."""
    return await call.read_with_receipts(lambda reader: impact.impact(reader, path))
