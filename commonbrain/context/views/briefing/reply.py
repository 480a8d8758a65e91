"""Works out one answer of get_context, and the conversation's state once it has been sent."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from commonbrain.context.rules import layout
from commonbrain.context.rules.layout import BRIEF_CHARS, PROMPT_CHARS, Group, Item, Known, Layout, Room
from commonbrain.context.rules.prompts import Question
from commonbrain.context.rules.session import Corrected, Sent, Session
from commonbrain.context.store import conversations
from commonbrain.context.views.briefing import corrections, news, standing
from commonbrain.context.views.briefing.corrections import Corrections
from commonbrain.context.views.briefing.items import Occasion
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.rules import repos
from commonbrain.receipts.store import servings


@dataclass(frozen=True)
class Request:
    """What a call asks for, and the conversation's stored state if it has one."""

    questions: list[Question]
    repo: str
    max_tokens: int | None
    restart: bool
    # Whether the last answer did not arrive.
    missed: bool
    now: datetime
    state: dict[str, Any] | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    state: dict[str, Any]


def _begun(reader: Reader) -> tuple[Session, bool]:
    """Begins a conversation where the caller's last one stopped, and tells whether there was none."""
    last = conversations.latest(reader.conn, reader.project, reader.who.id)
    if last is None:
        return Session(cursor=reader.caller.cursor), True
    earlier = Session.load(last.state)
    return Session(cursor=earlier.cursor, owed_entries=earlier.owed_entries), False


def _read_elsewhere(occasion: Occasion, session: Session) -> dict[str, Sent]:
    """Gives the sections that may have changed since a search, a read or another conversation sent them."""
    reader = occasion.reader
    if session.cursor >= reader.head:
        return {}
    found = servings.touched_since(reader.conn, reader.project, reader.who.id, session.cursor)
    views = reader.views({had.note_id for had in found})
    return {
        had.section_id: Sent(had.note_id, max(had.seq, session.cursor))
        for had in found
        if had.section_id not in session.sections
        and (had.note_id not in views or not occasion.is_elsewhere(views[had.note_id]))
    }


def _corrections(occasion: Occasion, session: Session, *, is_new: bool) -> Corrections:
    """Finds the corrections. A new conversation has none, but hears of edits to what its caller has read."""
    elsewhere = _read_elsewhere(occasion, session)
    found = corrections.of_sections(occasion, {**elsewhere, **session.sections}, session.stale_ids)
    if is_new:
        return Corrections([replace(item, group=Group.CHANGES, corrects=()) for item in found.edits])
    owed = {section_id for item in found.items for section_id in item.corrects}
    for section_id, sent in elsewhere.items():
        if section_id in owed:
            session.sections[section_id] = sent
        else:
            del found.records[section_id]
    found.items += corrections.of_entries(occasion, session.entries)
    return found


def _standing(occasion: Occasion, session: Session, *, is_brief: bool) -> standing.Gathered:
    """Gives all the standing notes for a brief, and otherwise those that others have written since."""
    if is_brief:
        gathered = standing.notes(occasion)
        gathered.items += [
            item for item in standing.open_work(occasion) if set(item.entry_ids).isdisjoint(session.entries)
        ]
        gathered.items += standing.commands(occasion)
        return gathered
    if session.cursor >= occasion.reader.head and not session.owed_notes:
        return standing.Gathered()
    gathered = standing.notes(occasion, session.cursor, session.owed_notes)
    sent_notes = {sent.note_id for sent in session.sections.values()}
    gathered.items = [
        item
        for item in gathered.items
        if sent_notes.isdisjoint(item.note_ids)
        and (item.author != occasion.reader.who.id or item.note_ids[0] in session.owed_notes)
    ]
    return gathered


def _restart(session: Session, found: Corrections) -> None:
    """Lets everything be sent again. It comes after the corrections are found, since those need what was sent."""
    session.restart()
    found.known = Known()
    for record in filter(None, found.records.values()):
        record.spans = []


def _corrected(session: Session, laid_out: Layout) -> Corrected:
    """Gives what an answer corrects. Call it before the conversation's records are brought up to date."""
    sent = [item for item in laid_out.sent if item.group is Group.CORRECTIONS]
    return Corrected(
        {section_id: session.sections[section_id] for item in sent for section_id in item.corrects},
        [item.withdraws for item in sent if item.withdraws],
        [stale_id for item in sent for stale_id in item.stale_ids],
    )


def _note_sent(reader: Reader, session: Session, found: Corrections, laid_out: Layout) -> None:
    """Brings the conversation's records up to date, and notes for the receipt what is being sent."""
    still_owed = {section_id for item in laid_out.left_out for section_id in item.corrects}
    for section_id, record in found.records.items():
        if section_id in still_owed:
            continue
        if record is None:
            session.sections.pop(section_id, None)
        else:
            session.sections[section_id] = record
    for item in laid_out.sent:
        session.entries += [log_id for log_id in item.entry_ids if log_id not in session.entries]
        session.stale_ids += [stale_id for stale_id in item.stale_ids if stale_id not in session.stale_ids]
        if item.withdraws in session.entries:
            session.entries.remove(item.withdraws)
        for sentence in item.sentences:
            if sentence.section_id:
                session.note_sent(sentence.note_id, sentence.section_id, reader.head, (sentence.start, sentence.end))
                reader.served.sections[sentence.section_id] = sentence.note_id


def _passages(occasion: Occasion, session: Session, questions: list[Question]) -> list[Item]:
    if not questions:
        return []
    # NumPy comes with this, and a server that is never searched does without it.
    from commonbrain.context.views.briefing import passages

    return [
        item for item in passages.bearing_on(occasion, questions) if set(item.entry_ids).isdisjoint(session.entries)
    ]


def reply(reader: Reader, request: Request) -> Reply:
    """Gives a brief if the conversation is new, restarted or in another repository, and else only what is new."""
    if request.state is None:
        session, is_first_visit = _begun(reader)
    else:
        session, is_first_visit = Session.load(request.state), False
    if request.missed:
        session.owe_corrections_again()
    has_moved = bool(request.repo) and not repos.same(request.repo, session.repo)
    occasion = Occasion(reader, request.repo if has_moved else session.repo, request.now)

    found = _corrections(occasion, session, is_new=request.state is None)
    if request.restart or request.missed:
        _restart(session, found)
    is_brief = has_moved or not session.is_briefed
    told = news.for_you(occasion, session, is_first_visit=is_first_visit)
    lasting = _standing(occasion, session, is_brief=is_brief)
    offered = [*found.items, *told.items, *_passages(occasion, session, request.questions), *lasting.items]
    has_more = bool(told.further)
    if not session.is_briefed and session.cursor < reader.head:
        nearby = news.nearby(occasion, session.cursor)
        offered += nearby.items
        has_more = has_more or bool(nearby.further)
    room = Room.of(PROMPT_CHARS if session.is_briefed else BRIEF_CHARS, request.max_tokens)
    laid_out = layout.lay_out(offered, found.known, room, is_brief=is_brief, has_more=has_more)

    session.corrected = _corrected(session, laid_out)
    _note_sent(reader, session, found, laid_out)
    owed = [item for item in laid_out.left_out if not is_brief or item.group in (Group.RULES, Group.NEWS)]
    session.owed_entries = [log_id for item in owed if item.group is Group.NEWS for log_id in item.entry_ids]
    session.owed_entries += told.further
    session.owed_notes = [note_id for item in owed for note_id in item.note_ids] + lasting.further
    session.cursor = max(session.cursor, reader.head)
    if laid_out.sent or not laid_out.left_out:
        session.is_briefed, session.repo = True, occasion.repo
    return Reply(laid_out.text, session.dump())
