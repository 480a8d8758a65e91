"""Searching everything that the caller may read."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema
from typing_extensions import TypedDict

from api.arguments import AsOf, Id, Name, about
from api.call import Call
from api.operation import action, people
from api.timezones import Since, Until, Zone
from commonbrain.context.views import changes
from commonbrain.context.views.changes import Changed, Narrowing
from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.notes.rules import terms
from commonbrain.core.notes.rules.kinds import TRAITS
from commonbrain.core.rules import periods, secrets
from commonbrain.core.rules.embedding import Embedded
from commonbrain.core.rules.ids import new_id
from commonbrain.core.rules.periods import Period
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import fold
from commonbrain.search import embedders
from commonbrain.search.rules import excerpts, intents
from commonbrain.search.views.answers import SearchResults

_QUERY_CHARS = 2000
_TOKENS_A_CHANGE, _MOST_CHANGES = 45, 200
_KINDS = {*TRAITS, "decision", "gotcha", "convention", "note", "finding", "blocker"}


def _query(text: str) -> str:
    if len(text) > _QUERY_CHARS:
        raise Refusal("TOO_LARGE", f"A query has at most {_QUERY_CHARS} characters. Ask one thing at a time.")
    return text.strip()


Words = Annotated[str, AfterValidator(_query)]
Limit = Annotated[int, Field(ge=1, le=100)]
Tokens = Annotated[int, Field(ge=50), WithJsonSchema({"type": "integer", "minimum": 50})]
Within = Annotated[Name | None, about("Space, folder or note")]
Kind = Annotated[Name | None, about("Such as decision, gotcha, task or document")]
Repo = Annotated[Name | None, about("Only notes about this Git origin")]


async def embedded(call: Call, query: str) -> Embedded | str:
    """Gives the query as a vector, or says why there is none. No database connection is held meanwhile."""
    embedder = embedders.chosen(call.hub.settings.embedding)
    if embedder is None:
        return "embeddings are off"
    if embedder.hosted and (call.caller.who.local_model or secrets.find(query)):
        # An agent that reads confidential text may well quote it.
        return "this query is not sent to a hosted model"
    try:
        return await call.hub.work(lambda: embedder.query(query or "?"))
    except embedders.Unavailable as error:
        return str(error)


def _access_of(reader: Reader, agent: str | None) -> Access | None:
    """Gives the access of the agent whose search is previewed."""
    if not agent:
        return None
    agent_id = reader.policy.known_subject(f"agent:{agent}").partition(":")[2]
    return Access(reader.policy, reader.policy.principals[agent_id])


def _kind(word: str | None) -> str | None:
    """Gives a kind as it is stored, so that "Decisions" is "decision"."""
    kind = fold(word or "")
    if kind.removesuffix("s") in _KINDS:
        return kind.removesuffix("s")
    return kind or None


class PeriodChanges(TypedDict, total=False):
    """For a query that asks what changed in a period: each change, with repeated edits of a section merged."""

    changes: list[Changed]
    more_changes: bool


class SearchAnswer(SearchResults, PeriodChanges):
    """The best passages, best first."""


def _changes(reader: Reader, period: Period, narrowing: Narrowing, max_tokens: int) -> PeriodChanges:
    """Gives the newest changes of a period that fit into `max_tokens`."""
    found = changes.between(reader, period, narrowing, min(max_tokens // _TOKENS_A_CHANGE + 1, _MOST_CHANGES))
    listed = found["changes"]
    answer: PeriodChanges = {"changes": listed, "more_changes": found["has_more"]}
    while listed and excerpts.size(answer) > max_tokens * excerpts.BYTES_PER_TOKEN:
        listed.pop()
        answer["more_changes"] = True
    return answer if listed else {}


@dataclass(frozen=True)
class _Asking:
    """The arguments of a search."""

    query: str
    limit: int
    max_tokens: int
    within: str | None
    as_of: str | None
    since: str | None
    until: str | None
    kind: str | None
    repo: str | None
    timezone: str | None


async def _search(call: Call, asking: _Asking, agent: str | None = None) -> SearchAnswer:
    """Searches as the caller. The search gets a retrieval id if receipts are kept."""
    now = call.now(asking.timezone)
    intent = intents.read(asking.query, now)
    period = periods.between(asking.since, asking.until, now) or intent.period
    wants = intent.wants
    if wants == "words" and not terms.words(asking.query) and (period or asking.kind or asking.repo):
        wants = "recent"
    vector: Embedded | str = "the query has no words to match"
    if wants == "words":
        vector = await embedded(call, intent.text)

    def run(reader: Reader) -> SearchAnswer:
        # NumPy comes with these, and a server that is never searched does without it.
        from commonbrain.search.views.filters import Filters
        from commonbrain.search.views.finding import Query
        from commonbrain.search.views.search import search

        filters = Filters(asking.within, _kind(asking.kind) or intent.kind, asking.repo, period=period)
        query = Query(intent.text, vector, filters, asking.as_of, _access_of(reader, agent))
        if call.hub.receipts.kept_for(reader.caller):
            reader.served.retrieval_id = new_id("r")
        changed: PeriodChanges = {}
        tokens_left = asking.max_tokens
        if wants == "recent" and period and not asking.as_of and not agent:
            narrowing = Narrowing(filters.within or "", filters.kind or "", filters.repo or "")
            changed = _changes(reader, period, narrowing, asking.max_tokens // 2)
            tokens_left -= excerpts.size(changed) // excerpts.BYTES_PER_TOKEN + 1
        answer: SearchAnswer = {**search(reader, query, asking.limit, tokens_left, wants), **changed}
        if changed.get("changes"):
            answer["match"] = "strong"
        return answer

    return await call.search(run)


@action("GET /search", group="sync", tool=True)
async def search_brain(
    call: Call,
    query: Words,
    limit: Limit = 10,
    max_tokens: Tokens = 2000,
    within: Within = None,
    as_of: AsOf | None = None,
    since: Since = None,
    until: Until = None,
    kind: Kind = None,
    repo: Repo = None,
    timezone: Zone = None,
) -> SearchAnswer:
    """Find passages in notes, documents and logged activity. Ask in your own words. match none: not recorded."""
    return await _search(call, _Asking(query, limit, max_tokens, within, as_of, since, until, kind, repo, timezone))


@action("GET /search/preview", only=people)
async def preview_search(
    call: Call,
    query: Words,
    agent: Id,
    limit: Limit = 10,
    max_tokens: Tokens = 2000,
    within: Within = None,
    as_of: AsOf | None = None,
    since: Since = None,
    until: Until = None,
    kind: Kind = None,
    repo: Repo = None,
    timezone: Zone = None,
) -> SearchAnswer:
    """What an agent's search would be sent, of that which you may read yourself."""
    asking = _Asking(query, limit, max_tokens, within, as_of, since, until, kind, repo, timezone)
    return await _search(call, asking, agent)
