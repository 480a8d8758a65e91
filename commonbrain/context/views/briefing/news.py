"""Gathers the news for a conversation: what is addressed to its reader, and what else has changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import islice
from typing import LiteralString

from commonbrain.approvals.store import proposals
from commonbrain.approvals.views import proposals as proposal_views
from commonbrain.context.rules import quoting, sentences
from commonbrain.context.rules.layout import Group, Item
from commonbrain.context.rules.sentences import Sentence
from commonbrain.context.rules.session import MOST_OWED, Session
from commonbrain.context.store import standing as standing_store
from commonbrain.context.views import catching_up, delta
from commonbrain.context.views.briefing import items, standing
from commonbrain.context.views.briefing.items import Key, Occasion, Quote
from commonbrain.core.ledger.views import entries
from commonbrain.core.ledger.views.entries import Entry
from commonbrain.core.notes.rules import company_files
from commonbrain.core.notes.rules.note import space_of
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import fold
from commonbrain.work import store as work_store

FIRST_VISIT = timedelta(days=14)
"""How far back the warnings go for a caller that has never been here."""
URGENT = timedelta(days=1)
"""For how long a warning of high importance is told to every conversation that begins."""

# More than any answer has room for.
_MOST_ITEMS = 25
_MOST_CHANGES = 8
_MOST_SCANNED = 400
_QUOTE_CHARS = 500
_WAITING = ("proposal_created", "proposal_advanced", "proposal_reminder")
_NOT_OWN: LiteralString = "(author_id <> %(who)s OR facts->'notify' ?| %(me)s::text[])"
_WARNING: LiteralString = "type IN ('activity_finding', 'activity_blocker', 'activity_decision', 'activity_task')"


@dataclass
class News:
    """Items, and the ids of further entries that were not made into items."""

    items: list[Item] = field(default_factory=list)
    further: list[int] = field(default_factory=list)


def _newest(occasion: Occasion, after: int, where: LiteralString, **params: object) -> Iterator[Entry]:
    """Yields others' entries, and those that notify the reader."""
    reader = occasion.reader
    params |= {"who": reader.who.id, "audiences": catching_up.audiences(reader)}
    where = f"({where}) AND {_NOT_OWN} AND words IS NOT NULL"
    return entries.scan(reader, after, reader.head, where, newest_first=True, with_withdrawn=False, **params)


def _is_pressing(entry: Entry) -> bool:
    relevance = delta.relevance(entry)
    if entry.reader.is_me(entry.event.metadata.get("notify", ())):
        return True
    if entry.event.importance == "high":
        # A report that names whom it affects is not for other departments, however urgent.
        is_for_others = bool(entry.affects) and entry.event.department not in entry.reader.who.roles
        return relevance == "affects_you" or (not is_for_others and _is_near(entry))
    return entry.event.importance == "normal" and relevance == "affects_you"


def _is_near(entry: Entry) -> bool:
    """Tells whether an entry is of the reader's own department, or of something that they watch."""
    return entry.event.department in entry.reader.who.roles or delta.relevance(entry) is not None


def _addressed(occasion: Occasion, after: int, session: Session, warnings_after: int) -> list[Entry]:
    """Gives the entries that must reach the conversation: the urgent first, and then the newest."""
    scans = [_newest(occasion, after, "importance = 'high'"), _newest(occasion, after, catching_up.ADDRESSED)]
    if session.owed_entries:
        scans.append(_newest(occasion, 0, "seq = ANY(%(ids)s)", ids=session.owed_entries))
    if not session.is_briefed:
        since = occasion.reader.last_before(occasion.now - URGENT)
        scans.append(_newest(occasion, since, f"importance = 'high' AND {_WARNING}"))
    if warnings_after < after:
        scans.append(
            _newest(occasion, warnings_after, f"{_WARNING} AND (importance = 'high' OR {catching_up.ADDRESSED})")
        )
    found = {entry.id: entry for scan in scans for entry in islice(filter(_is_pressing, scan), MOST_OWED)}
    unsent = [entry for entry in found.values() if entry.id not in session.entries]
    return sorted(unsent, key=lambda entry: (entry.event.importance != "high", -entry.id))


def standing_entries(occasion: Occasion, found: list[Entry]) -> list[Entry]:
    """Drops the reports that have been replaced, and the blockers that have been closed."""
    reader = occasion.reader
    void = set(items.entry_marks(reader, found))
    if any(entry.event.type == "activity_blocker" for entry in found):
        void |= work_store.closed_blockers(reader.conn, reader.project).keys()
    return [entry for entry in found if entry.id not in void]


def _subject(entry: Entry) -> object:
    """Gives what is equal for entries of which only the latest is worth telling."""
    metadata = entry.event.metadata
    if "proposal_id" in metadata and entry.reader.is_me(metadata.get("notify", ())):
        return metadata["proposal_id"]
    if "revisions" in metadata and entry.event.type != "task_due" and entry.places:
        return frozenset(entry.places)
    return entry.id


def _of_proposal(occasion: Occasion, entry: Entry) -> Item | None:
    """Tells how an offer ended, or that one waits for the reader's person. A waiting one is not quoted."""
    reader, proposal_id = occasion.reader, entry.event.metadata["proposal_id"]
    proposal = proposals.load(reader.conn, reader.project, proposal_id)
    if proposal is None:
        return None
    day = f"{entry.event.ts.astimezone(occasion.now.tzinfo):%Y-%m-%d}"
    if entry.event.type in _WAITING:
        if proposal.status != "pending":
            return None
        return Item(Group.NEWS, f"Proposal {proposal_id} · {day} · by {proposal.author_id} · waits for your person")
    whose = "Your offer" if proposal.author_id == reader.who.id else f"{proposal.author_id}'s offer"
    outcome = f"{whose} {proposal_id} was {proposal.status}"
    if proposal.status in ("approved", "rejected"):
        outcome += f" by {' and '.join(entry.event.metadata.get('approved_by') or [entry.event.author_id])}"
    if entry.editors:
        outcome += ", with edits"
    target = _target(occasion, proposal_id)
    label = " · ".join(filter(None, [quoting.name(target) if target else "", day, outcome]))
    reason = entry.provenance().get("reason")
    if reason:
        return Item(Group.NEWS, f"{label}, because:", sentences.first(sentences.split(reason), _QUOTE_CHARS))
    if entry.editors:
        views = reader.views(place.note_id for place in entry.places.values() if place.note_id)
        edited = items.current(reader, {entry.id: _written(occasion, [entry], views)}).get(entry.id)
        if edited and edited.sentences:
            return Item(Group.NEWS, f"{label}, and reads:", edited.sentences, edited.is_cut)
    return Item(Group.NEWS, label)


def _target(occasion: Occasion, proposal_id: str) -> str:
    """Gives the place that a proposal was for, or "" if the reader may not see its text."""
    try:
        shown = proposal_views.show(occasion.reader, proposal_id)
    except Refusal:
        return ""
    return str(shown.get("target_uri", "")).removeprefix(f"brain://{occasion.reader.project}/")


def _written(occasion: Occasion, edits: list[Entry], views: dict[str, VisibleNote]) -> Quote | None:
    """Quotes what is left today of the text that these edits of one place added."""
    places = edits[0].places
    view = next((views[place.note_id] for place in places.values() if place.note_id in views), None)
    if view is None or occasion.lapse(view) or occasion.is_elsewhere(view):
        return None
    if view.note.traits.has_versions:
        return items.opening(view, _QUOTE_CHARS)
    found: list[Sentence] = []
    for section in items.readable_sections(view):
        if section.id in places and sentences.length(found) <= _QUOTE_CHARS:
            found += _added(sentences.of_section(view.note, section), section.id, edits)
    kept = sentences.first(found, _QUOTE_CHARS)
    if not kept:
        return Quote(view, [], "text was removed")
    return Quote(view, kept, is_cut=len(kept) < len(found))


def _added(section: list[Sentence], section_id: str, edits: list[Entry]) -> list[Sentence]:
    """Gives a short section whole, and of a long one the sentences that the edits' diffs add, if they have any."""
    if sentences.length(section) <= _QUOTE_CHARS:
        return section
    diffs = [(edit.event.erasable_text or {}).get("diffs", {}).get(section_id, "") for edit in edits]
    lines = [
        fold(line[1:]) for diff in diffs for line in diff.splitlines() if line.startswith("+") and line[1:].strip()
    ]
    added = [each for each in section if any(each.gist in line or line in each.gist for line in lines)]
    return added or section


def _as_items(occasion: Occasion, group: Group, found: list[Entry], most: int) -> News:
    """Makes items of the first entries, with the repeated edits of a place as one."""
    merged: dict[object, list[Entry]] = {}
    for entry in standing_entries(occasion, found):
        merged.setdefault(_subject(entry), []).append(entry)
    news, waiting = News(), iter(merged.items())
    while page := dict(islice(waiting, most - len(news.items))):
        edits = {subject: same for subject, same in page.items() if isinstance(subject, frozenset)}
        of_edits = _of_edits(occasion, group, edits)
        for subject, same in page.items():
            latest = max(same, key=lambda entry: entry.id)
            if isinstance(subject, frozenset):
                item = of_edits.get(subject)
            elif isinstance(subject, str):
                item = _of_proposal(occasion, latest)
            else:
                item = items.of_entry(occasion, group, latest)
            if item:
                news.items.append(replace(item, entry_ids=tuple(entry.id for entry in same)))
    news.further = [entry.id for _, same in waiting for entry in same]
    return news


def _of_edits(occasion: Occasion, group: Group, edits: Mapping[Key, list[Entry]]) -> dict[Key, Item]:
    """Makes an item of the edits of each place, from the first note that they changed."""
    note_ids = set()
    for same in edits.values():
        note_ids.add(next((place.note_id for place in same[0].places.values() if place.note_id), ""))
    views = occasion.reader.views(note_ids)
    return items.of_current(occasion, group, {key: _written(occasion, same, views) for key, same in edits.items()})


def for_you(occasion: Occasion, session: Session, *, is_first_visit: bool) -> News:
    """Gives the warnings, outcomes and watched changes that the conversation has not been sent."""
    reader = occasion.reader
    if session.is_briefed and session.cursor >= reader.head and not session.owed_entries:
        return News()
    warnings_after = session.cursor
    if is_first_visit:
        warnings_after = reader.last_before(occasion.now - FIRST_VISIT)
    return _as_items(occasion, Group.NEWS, _addressed(occasion, session.cursor, session, warnings_after), _MOST_ITEMS)


def nearby(occasion: Occasion, after: int) -> News:
    """Gives the latest changes in the reader's own spaces, department and repository."""
    reader, own = occasion.reader, standing.own_spaces(occasion)
    where: LiteralString = "importance = 'normal' AND (facts ? 'revisions' OR starts_with(type, 'activity_'))"
    found = [entry for entry in islice(_newest(occasion, after, where), _MOST_SCANNED) if not _is_pressing(entry)]
    note_ids = {place.note_id for entry in found for place in entry.places.values() if place.note_id}
    of_this_repo = set(standing_store.of_repo(reader.conn, reader.project, list(note_ids), occasion.repo))

    def is_nearby(entry: Entry) -> bool:
        if entry.event.department in reader.who.roles:
            return True
        for place in entry.places.values():
            if space_of(place.chain) in own or place.note_id in of_this_repo:
                return True
        is_company_file = any(place.note_id in company_files.FILES for place in entry.places.values())
        return not occasion.repo and (not is_company_file or delta.relevance(entry) is not None)

    return _as_items(occasion, Group.CHANGES, list(filter(is_nearby, found)), _MOST_CHANGES)
