"""What an agent should know now, sent without a search."""

import asyncio
import importlib
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema
from typing_extensions import TypedDict

from api.arguments import Name, about, number_as_text
from api.call import Call
from api.limits import shares
from api.operation import action
from api.operations.search import embedded
from commonbrain.context.rules import prompts
from commonbrain.context.rules.prompts import Question
from commonbrain.context.store import conversations
from commonbrain.context.views.briefing import reply
from commonbrain.core.rules import repos
from commonbrain.core.rules.embedding import Choice
from commonbrain.core.rules.ids import digest
from commonbrain.search import embedders

# A prompt waits for its context, and a hook gives up within a second.
_EMBEDDING_SECONDS = 0.3
_TRIES = 8

Tokens = Annotated[int, Field(ge=50), WithJsonSchema({"type": "integer"})]


class Context(TypedDict):
    """Markdown for a model to read. It is empty when there is nothing to say."""

    status: Literal["ok"]
    context: str


@cache
def _prepare_for_prompts(choice: Choice) -> None:
    """Starts loading what a prompt needs, once, so that the first one does not wait for it."""

    def load() -> None:
        importlib.import_module("commonbrain.context.views.briefing.passages")
        embedder = embedders.chosen(choice)
        if isinstance(embedder, embedders.Local):
            with suppress(embedders.Unavailable):
                embedder.query("?")

    threading.Thread(target=load, name="prepare-for-prompts", daemon=True).start()


async def _questions(call: Call, prompt: str) -> list[Question]:
    """Gives what to search for. A model that is slow, or still loading, leaves the search to keywords."""
    texts = await call.hub.parse(partial(prompts.searches, prompt))
    questions = [Question(text, "it was not embedded") for text in texts]
    embedder = embedders.chosen(call.hub.settings.embedding)
    if not texts:
        _prepare_for_prompts(call.hub.settings.embedding)
    elif embedder and embedder.hosted and await call.hub.work(partial(prompts.has_a_credential, prompt)):
        return questions
    with suppress(TimeoutError):
        async with asyncio.timeout(_EMBEDDING_SECONDS):
            for number, text in enumerate(texts):
                questions[number] = Question(text, await embedded(call, text))
    return questions


async def _answer_once(call: Call, key: conversations.Key, request: reply.Request) -> str | None:
    """Works out an answer and saves what it sends. Gives None if another call of the session saved first."""
    stored = await call.hub.run(partial(conversations.load, key=key))
    version, state = stored or (0, None)
    if not key.id:
        state = None
    call.served = None
    answer = await call.search(
        partial(reply.reply, request=replace(request, state=state)),
        with_own_receipts=not state or state["cursor"] < call.caller.head,
    )
    if shares.ticket().closed():
        # Nobody is left to take the answer, so it stays unsent for the next call.
        call.served = None
        raise shares.Gone
    if answer.state != state:
        is_saved = await call.hub.run(partial(conversations.save, key=key, version=version, state=answer.state))
        if key.id and not is_saved:
            call.served = None
            return None
    if not key.id.startswith(conversations.SUBAGENT):
        call.hub.cursors.move(call.caller, call.caller.head)
    return answer.text


@action("POST /context", group="sync", tool=True, rest_only=("restart", "missed", "subagent"))
async def get_context(
    call: Call,
    prompt: Annotated[str, about("The task or question")] = "",
    repo: Annotated[Name, about("Git origin")] = "",
    session: Annotated[Name, BeforeValidator(number_as_text), about("Any id, one per conversation")] = "",
    max_tokens: Tokens | None = None,
    restart: Annotated[bool, about("Send the brief again, as after compaction")] = False,
    missed: Annotated[bool, about("The last answer did not arrive: restart, and send its corrections again")] = False,
    subagent: Annotated[bool, about("The session is a subagent's, so its news is kept for the next session")] = False,
) -> Context:
    """What the team knows that bears on your work: a brief first, then only what is new."""
    caller = call.caller
    session_id = digest(session) if session else ""
    if subagent and session:
        session_id = conversations.SUBAGENT + session_id
    key = conversations.Key(caller.project, caller.who.id, session_id)
    origin = repos.normalised(repo)[: repos.REPO_CHARS]
    request = reply.Request(await _questions(call, prompt), origin, max_tokens, restart, missed, call.now())
    for _ in range(_TRIES):
        text = await _answer_once(call, key, request)
        if text is not None:
            return {"status": "ok", "context": text}
    # The calls that overtook this one have sent what was new, and the next call sends the rest.
    return {"status": "ok", "context": ""}
