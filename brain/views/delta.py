"""What changed that matters to one reader: the delta, and the banner that rides on other answers."""

from collections.abc import Iterator
from itertools import islice

from brain.rules import starters
from brain.rules.policy import EVERYTHING
from brain.rules.refusal import Result
from brain.store.cache import Cache
from brain.views import entries, recall
from brain.views.entries import Entry
from brain.views.reader import Reader

SCAN = 5000
"""The most events that one call looks through."""

MOST_UNREAD = 99

_HINTS = {
    "approved_update": "It was approved, and is live.",
    "proposal_created": "A person must decide. Tell them.",
    "proposal_advanced": "A person must decide. Tell them.",
    "proposal_reminder": "A person must decide. Tell them.",
    "proposal_rejected": "Nothing was applied.",
    "proposal_superseded": "Nothing was applied. Read the target, and propose again if it still holds.",
    "proposal_expired": "Nothing was applied.",
    "task_due": "Tell your person.",
    "restored": "Read again what you rely on, and write again what you wrote since then.",
}

# How far each key's unread entries were counted, so that an agent that ignores its banner costs no more for it.
_counted: Cache[tuple[int, int]] = Cache(20_000)


def _told(entry: Entry) -> bool:
    return entry.reader.is_me(entry.event.facts.get("notify", ()))


def _watched(entry: Entry) -> bool:
    """A watch list narrows the seven files. Whatever else a reader may read, they watch."""
    reader = entry.reader
    lists = [reader.policy.roles[role].watch for role in reader.who.roles if role in reader.policy.roles]
    watch = {target for each in lists for target in ((EVERYTHING,) if each is None else each)}
    return EVERYTHING in watch or any(
        place.note_id not in starters.FILES or not watch.isdisjoint(place.chain) for place in entry.places.values()
    )


def relevance(entry: Entry) -> str | None:
    reader = entry.reader
    if entry.recalled or _told(entry) or (not entry.own and not {"all", *reader.who.roles}.isdisjoint(entry.affects)):
        return "affects_you"
    return "watched" if entry.own or reader.is_me(entry.event.facts.get("to", ())) or _watched(entry) else None


def _relevant(reader: Reader, scanned: Iterator[Entry], *, low: bool) -> Iterator[Entry]:
    for entry in recall.marked(reader, scanned):
        if (low or entry.event.importance != "low" or _told(entry) or entry.recalled) and relevance(entry):
            yield entry


def _shown(entry: Entry) -> Result:
    shown = {**entry.shown(diff=not entry.own), "relevance": relevance(entry)}
    if shown["relevance"] == "affects_you":
        usual = "Act on this." if "diff" in shown or entry.event.department else "Read the target again."
        shown["hint"] = _HINTS.get(entry.event.type, usual) if _told(entry) else usual
    if entry.recalled:
        shown |= {"recall": True, "hint": "You were sent this before it changed. Check whatever you based on it."}
    return shown


def page(shown: list[Result], latest: int, head: int) -> Result:
    affects_you = sum(entry["relevance"] == "affects_you" for entry in shown)
    counts = {"count": len(shown), "affects_you": affects_you}
    return {"entries": shown, "latest_id": latest, **counts, "has_more": latest < head}


def delta(reader: Reader, since: int, limit: int, include_low: bool) -> Result:
    through = reader.step(since, SCAN)
    found = list(islice(_relevant(reader, entries.scan(reader, since, through), low=include_low), limit + 1))
    latest = found[limit].id - 1 if len(found) > limit else through
    return page([_shown(entry) for entry in found[:limit]], latest, reader.head)


def banner(reader: Reader, cursor: int, inline: int) -> tuple[Result | None, int]:
    """What is unread after `cursor`, if anything, and where the cursor now stands."""
    key, version = reader.caller.key_id, (cursor, reader.caller.policy_version)
    counted, unread = _counted.get(key, version) or (cursor, 0)
    through = reader.step(counted, SCAN)
    scanned = entries.scan(reader, counted, through, "author_id <> %(who)s OR facts ? 'notify'", who=reader.who.id)
    news = (entry for entry in _relevant(reader, scanned, low=False) if not entry.own or _told(entry))
    found = list(islice(news, MOST_UNREAD - unread))
    if counted == cursor and len(found) <= inline:
        inbox = [_shown(entry) for entry in found]
        hint = "These are new for you."
        return (
            {"unread": len(inbox), "latest_log_id": through, "hint": hint, "inbox": inbox} if inbox else None
        ), through
    unread += len(found)
    _counted.put(key, version, (max(through, counted), unread))
    hint = f"Call get_company_log_delta with since_entry_id={cursor}."
    return {"unread": unread, "latest_log_id": reader.head, "hint": hint}, cursor
