"""Tells a reader what changed that matters to them: the delta, and the banner on other answers."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from commonbrain.core.access.rules.policy import EVERYTHING
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.db.cache import Cache
from commonbrain.core.ledger.rules.events import EventType
from commonbrain.core.ledger.views import entries
from commonbrain.core.ledger.views.entries import Entry, ShownEntry
from commonbrain.core.notes.rules import company_files
from commonbrain.receipts.views import recall

SCAN = 5000
"""The most events that one call looks through."""

MOST_UNREAD = 99

_WAITS = "It waits for your person's decision."
_HINTS: dict[EventType, str] = {
    "proposal_created": _WAITS,
    "proposal_advanced": _WAITS,
    "proposal_reminder": _WAITS,
    "proposal_rejected": "Nothing was applied.",
    "proposal_superseded": "Nothing was applied. It can be proposed again on the current text.",
    "proposal_expired": "Nothing was applied.",
    "proposal_withdrawn": "Nothing was applied.",
    "task_due": "A task's time has come.",
    "restored": "What you read or wrote after the backup was taken may be gone.",
}
_RECALL = "You were sent this before it changed, so what you based on it may be out of date."

Relevance = Literal["affects_you", "watched"]


class _WhyItMatters(TypedDict):
    relevance: Relevance
    hint: NotRequired[str]
    # In catching up: how many edits of its section it is the last of.
    edits: NotRequired[int]
    # Whether it changes text that the reader was sent.
    recall: NotRequired[bool]


class DeltaEntry(ShownEntry, _WhyItMatters):
    """An entry of the log, and why it matters to the reader."""


class Delta(TypedDict):
    """The entries that matter to the reader, oldest first. `latest_id` is where to go on from."""

    entries: list[DeltaEntry]
    latest_id: int
    count: int
    affects_you: int
    has_more: bool
    hint: NotRequired[str]


class Banner(TypedDict):
    """How many entries are unread. If there are only a few, they are in `inbox`."""

    unread: int
    latest_log_id: int
    hint: str
    inbox: NotRequired[list[DeltaEntry]]


class _Tally(NamedTuple):
    """How many entries were unread up to the log id `through`."""

    through: int
    unread: int


# By key, so that an agent which ignores its banner does not have the same entries counted again.
_tallies: Cache[_Tally] = Cache(20_000)


def _notifies_reader(entry: Entry) -> bool:
    return entry.reader.is_me(entry.event.metadata.get("notify", ()))


def _is_watched(entry: Entry) -> bool:
    """Tells whether the reader watches any target. Watch lists narrow only the company files."""
    reader = entry.reader
    watched: set[str] = set()
    for name in reader.who.roles:
        role = reader.policy.roles.get(name)
        if role is None:
            continue
        if role.watch is None or EVERYTHING in role.watch:
            return True
        watched.update(role.watch)
    return any(
        place.note_id not in company_files.FILES or not watched.isdisjoint(place.chain)
        for place in entry.places.values()
    )


def relevance(entry: Entry) -> Relevance | None:
    """Says why an entry matters to its reader, or gives None if it does not."""
    reader = entry.reader
    if entry.recalled or _notifies_reader(entry):
        return "affects_you"
    if entry.own:
        return "watched"
    if not {"all", *reader.who.roles}.isdisjoint(entry.affects):
        return "affects_you"
    if reader.is_me(entry.event.metadata.get("to", ())) or _is_watched(entry):
        return "watched"
    return None


def _matters(entry: Entry, *, low: bool) -> bool:
    is_important = entry.event.importance != "low" or _notifies_reader(entry) or entry.recalled
    return (low or is_important) and relevance(entry) is not None


def relevant(reader: Reader, scanned: Iterator[Entry], *, low: bool) -> Iterator[Entry]:
    """Keeps the entries that matter. One of low importance needs `low`, a notice or a recall."""
    return (entry for entry in recall.marked(reader, scanned) if _matters(entry, low=low))


def _origin(entry: Entry) -> str:
    """Says who wrote an entry and whether a person approved it. It never gives an instruction."""
    author_id, approvers = entry.event.author_id, entry.event.metadata.get("approved_by")
    author = entry.reader.policy.principals.get(author_id)
    by_a_person = author is not None and author.human
    written = f"Written by {author_id}" if by_a_person else f"Written by the agent {author_id}"
    if entry.editors:
        written += f", edited by {' and '.join(entry.editors)}"
    if approvers:
        return f"{written}, and approved by {' and '.join(approvers)}."
    if by_a_person:
        return f"{written}, a person."
    return f"{written}. No person approved it."


def _hint(entry: Entry) -> str:
    if entry.recalled:
        return f"{_RECALL} {_origin(entry)}"
    if _notifies_reader(entry) and entry.event.type in _HINTS:
        return _HINTS[entry.event.type]
    if _notifies_reader(entry) and "approved_by" in entry.event.metadata:
        return f"It is live. {_origin(entry)}"
    return _origin(entry)


def shown(entry: Entry) -> DeltaEntry:
    """Shows a relevant entry. Its author gets the diff only if an approver edited their text."""
    with_diff = not entry.own or bool(entry.editors)
    why: _WhyItMatters = {"relevance": "watched"}
    if relevance(entry) == "affects_you":
        why = {"relevance": "affects_you", "hint": _hint(entry)}
    if entry.recalled:
        why["recall"] = True
    return {**entry.shown(diff=with_diff), **why}


def page(listed: list[DeltaEntry], latest: int, head: int) -> Delta:
    """Makes a delta of these entries, which covers the log up to the id `latest`."""
    return {
        "entries": listed,
        "latest_id": latest,
        "count": len(listed),
        "affects_you": sum(entry["relevance"] == "affects_you" for entry in listed),
        "has_more": latest < head,
    }


def delta(reader: Reader, since: int, limit: int, include_low: bool) -> Delta:
    """Gives the entries after the log id `since` that matter to the reader."""
    through = reader.step(since, SCAN)
    scanned = entries.scan(reader, since, through)
    found = list(islice(relevant(reader, scanned, low=include_low), limit + 1))
    if len(found) > limit:
        through = found[limit].id - 1
    answer = page([shown(entry) for entry in found[:limit]], through, reader.head)
    # Not judged by the distance to the log's end, which entries that are hidden from the reader add to.
    if len(found) > limit:
        answer["hint"] = "With catch_up=true the rest comes in one call, with repeated edits merged."
    return answer


def _unread(reader: Reader, after: int, through: int) -> Iterator[Entry]:
    """Yields the relevant entries that someone else wrote, or that notify the reader. Recalls are not marked."""
    where = "author_id <> %(who)s OR facts ? 'notify'"
    scanned = entries.scan(reader, after, through, where, who=reader.who.id)
    while found := list(islice(scanned, entries.PAGE)):
        # Most entries are only counted, so recalls are looked for just among those that would not count otherwise.
        doubtful = {entry.id: entry for entry in found if not _matters(entry, low=False)}
        recalled_ids = {entry.id for entry in relevant(reader, iter(doubtful.values()), low=False)}
        for entry in found:
            matters = entry.id not in doubtful or entry.id in recalled_ids
            if matters and (not entry.own or _notifies_reader(entry)):
                yield entry


def banner(reader: Reader, cursor: int, inline: int) -> tuple[Banner | None, int]:
    """Gives a banner if anything after `cursor` is unread, and the new cursor.

    Up to `inline` entries go in the banner, and the cursor moves past them. More are only counted.
    """
    key, version = reader.caller.key_id, (cursor, reader.caller.policy_version)
    tally = _tallies.get(key, version) or _Tally(cursor, 0)
    through = reader.step(tally.through, SCAN)
    found = list(islice(_unread(reader, tally.through, through), MOST_UNREAD - tally.unread))
    if tally.through == cursor and len(found) <= inline:
        if not found:
            return None, through
        inbox = [shown(entry) for entry in recall.marked(reader, iter(found))]
        hint = "These are new for you."
        return Banner(unread=len(inbox), latest_log_id=through, hint=hint, inbox=inbox), through
    tally = _Tally(max(through, tally.through), tally.unread + len(found))
    _tallies.put(key, version, tally)
    return _count_only(tally.unread, reader.head, cursor), cursor


def banner_if_full(caller: Caller, cursor: int) -> Banner | None:
    """Gives the banner of a key whose unread entries were counted to the limit. That takes no query."""
    tally = _tallies.get(caller.key_id, (cursor, caller.policy_version))
    if tally is None or tally.unread < MOST_UNREAD:
        return None
    return _count_only(tally.unread, caller.head, cursor)


def _count_only(unread: int, head: int, cursor: int) -> Banner:
    hint = f"Call get_company_log_delta with since_entry_id={cursor}."
    if unread >= MOST_UNREAD:
        hint += " With catch_up=true that takes one call."
    return Banner(unread=unread, latest_log_id=head, hint=hint)
