"""The assistant: answers, merges and tidying. Its edits wait until their asker applies them."""

from typing import Any

from api import runs
from api.arguments import Name, NoteText, Remark
from api.call import Call
from api.operation import action
from api.operations.search import Words, embedded
from brain.changes import assisting
from brain.changes.model import Change
from brain.rules import paths
from brain.rules.assisting import MATERIAL_CHARS, TIDIED_CHARS
from brain.rules.jobs import Job
from brain.rules.models import Model
from brain.rules.refusal import Refusal, Result
from brain.rules.text import check_no_secret
from brain.store import models
from brain.store import runs as stored
from brain.store.database import Conn
from brain.views import material
from brain.views import runs as shown
from brain.views.reader import Reader

_SET = "assistant"
_FILE_CHARS = 30_000


async def _model(call: Call) -> Model:
    model = await call.hub.run(lambda conn: models.load(conn, call.hub.settings, call.caller.project, with_key=False))
    if model is None or not model.model:
        raise models.none_chosen()
    return model


async def _run(call: Call, kind: str, subject: str, request: dict[str, Any], about: list[str], wait: float) -> Result:
    def record(conn: Conn, job: Job) -> None:
        stored.create(conn, job, subject, call.caller.who.id, request, about=about, fingerprint=call.fingerprint)

    return await get_suggestion(call, (await runs.start(call, kind, record)).id, wait)


@action("POST /assistant/chat", writes=True, group=_SET)
async def ask_assistant(call: Call, question: Words, follows: Name | None = None, wait: runs.Wait = 60) -> Result:
    """Ask a question, or for a change. `follows` is the `run_id` of the turn before. Citations are checked."""
    if not question:
        raise Refusal("INVALID", "The question is empty.")
    check_no_secret(question)
    model = await _model(call)
    before = await call.read(lambda reader: shown.own(reader, follows)) if follows else None
    said = (before and before.result) or {}
    earlier = said.get("_turns", [])
    # "And for teams?" finds nothing by itself.
    sought = " ".join([*(turn["question"] for turn in earlier[-1:]), question])[-2000:]
    vector = await embedded(call, sought)
    pointers = await call.read(lambda reader: material.pointers(reader, model, sought, vector))
    about = {*(f"note:{note_id}" for note_id, *_ in pointers), *(before.about if before else ())}
    request = {"question": question, "pointers": pointers, "earlier": earlier, "behind": said.get("_shown", [])}
    return await _run(call, "chat", "", request, sorted(about), wait)


async def _note_id(call: Call, file_name: str, most: int) -> str:
    model = await _model(call)

    def look(reader: Reader) -> str:
        return assisting.open_for(reader, model, reader.open(paths.note(file_name)), most).note.id

    return await call.read(look)


@action("POST /assistant/merge", writes=True, group=_SET)
async def suggest_merge(
    call: Call, file_name: Name, content: NoteText, compact_summary: Remark = "", wait: runs.Wait = 60
) -> Result:
    """Suggest the edits that merge a text into the right headings of a note."""
    if len(content) > _FILE_CHARS:
        raise Refusal("TOO_LARGE", f"A file to merge has at most {_FILE_CHARS:,} characters. Add it as a document.")
    if not content.strip():
        raise Refusal("INVALID", "The file is empty.")
    check_no_secret(content)
    note_id = await _note_id(call, file_name, MATERIAL_CHARS)
    return await _run(call, "merge", note_id, {"text": content, "summary": compact_summary}, [f"note:{note_id}"], wait)


@action("POST /assistant/tidy", writes=True, group=_SET)
async def suggest_tidying(call: Call, file_name: Name, wait: runs.Wait = 60) -> Result:
    """Suggest a tidied revision of a capture. The original stays in its history."""
    note_id = await _note_id(call, file_name, TIDIED_CHARS)
    return await _run(call, "tidy", note_id, {}, [f"note:{note_id}"], wait)


@action("GET /assistant/runs/{run_id}", group=_SET)
async def get_suggestion(call: Call, run_id: Name, wait: runs.Wait = 0) -> Result:
    """An answer or a suggestion of your own, with the diff of each edit. It is kept for a week."""
    await call.read(lambda reader: shown.own(reader, run_id))
    await runs.ended(call, run_id, wait)
    return await call.read(lambda reader: shown.suggestion(reader, run_id))


@action("POST /assistant/runs/{run_id}/cancel", group=_SET)
async def cancel_suggestion(call: Call, run_id: Name) -> Result:
    """Stop waiting for the model."""
    await call.read(lambda reader: stored.end(reader.conn, shown.own(reader, run_id).id, "cancelled"))
    return await get_suggestion(call, run_id)


@action("POST /assistant/runs/{run_id}/apply", writes=True, group=_SET)
async def apply_suggestion(call: Call, run_id: Name) -> Result:
    """Apply a suggestion's edits, once, as a change of your own. Where you may only propose, it is a proposal."""
    result = await call.read(lambda reader: shown.still_readable(reader, shown.own(reader, run_id)))
    if "_change" not in result:
        raise Refusal("INVALID", "This run has no edits to apply.")
    call.fingerprint = call.retry_key = f"apply {run_id}"
    return await call.submit(Change.load(result["_change"]))
