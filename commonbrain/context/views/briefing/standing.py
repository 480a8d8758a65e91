"""Gathers what holds until it is changed: rules, decisions, conventions, gotchas, and open work."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from commonbrain.analysis import views as analysis
from commonbrain.context.rules import sentences
from commonbrain.context.rules.layout import BRIEF_CHARS, Group, Item
from commonbrain.context.store import standing
from commonbrain.context.store.standing import StandingNote
from commonbrain.context.views.briefing import items
from commonbrain.context.views.briefing.items import Occasion, Quote
from commonbrain.core.ledger.views import entries
from commonbrain.core.notes.rules.paths import COMPANY
from commonbrain.work import views as work

_GROUPS = {"rule": Group.RULES, "decision": Group.DECISIONS, "convention": Group.CONVENTIONS, "gotcha": Group.GOTCHAS}
_QUOTE_CHARS = 500
_COMMANDS_CHARS = 800
# More than any answer has room for.
_MOST_OF_A_KIND = 30
_MOST_OPEN = 12


@dataclass
class Gathered:
    """Items, and the ids of further notes that were not made into items."""

    items: list[Item] = field(default_factory=list)
    further: list[str] = field(default_factory=list)


def own_spaces(occasion: Occasion) -> set[str]:
    """Gives the home of the reader, and the spaces of their teams or their person's."""
    who = occasion.reader.who
    person = occasion.reader.policy.principals[who.answers_to]
    return {who.home, *(f"Teams/{team}" for team in (*person.teams, *person.leads, *who.teams))}


def _concerns(occasion: Occasion, note: StandingNote, own: set[str]) -> bool:
    """Tells whether a note is for this work. The company's decisions at large are not for work in a repository."""
    if note.repo or note.space in own:
        return True
    return note.space == COMPANY and (note.kind == "convention" or not occasion.repo)


def _openings(occasion: Occasion, group: Group, note_ids: Iterator[str]) -> list[Item]:
    """Quotes the first of these notes that are current, and leaves the rest in the iterator."""
    # A rule is quoted whole or not at all, so one that is cut must be too long for any answer.
    chars = 2 * BRIEF_CHARS if group is Group.RULES else _QUOTE_CHARS
    found: dict[str, Item] = {}
    while page := list(islice(note_ids, _MOST_OF_A_KIND - len(found))):
        quotes = {note_id: items.opening(view, chars) for note_id, view in occasion.reader.views(page).items()}
        found |= items.of_current(occasion, group, quotes)
    return [replace(item, note_ids=(note_id,)) for note_id, item in found.items()]


def notes(occasion: Occasion, after: int = 0, also: list[str] | None = None) -> Gathered:
    """Gives the standing notes that have changed after a log id, and those among `also`."""
    reader = occasion.reader
    found = standing.notes(
        reader.conn, reader.project, reader.access.spaces, reader.who.home, occasion.repo, after, also or []
    )
    own = own_spaces(occasion)
    wanted = [
        note
        for note in found
        if _concerns(occasion, note, own) and reader.access.reads((note.id, note.space), note.sensitivity)
    ]
    gathered = Gathered()
    for kind, group in _GROUPS.items():
        note_ids = iter([note.id for note in wanted if note.kind == kind])
        gathered.items += _openings(occasion, group, note_ids)
        if after or group is Group.RULES:
            gathered.further += note_ids
    return gathered


def commands(occasion: Occasion) -> list[Item]:
    """Quotes what analysis found of how to build, run and test the repository at hand."""
    quotes = {}
    for view, section in analysis.commands_of(occasion.reader, occasion.repo):
        found = sentences.of_section(view.note, section, 0, _COMMANDS_CHARS + 8 * sentences.LONGEST)
        kept = sentences.first(found, _COMMANDS_CHARS)
        quotes[section.id] = Quote(view, kept, is_cut=len(kept) < len(found))
    return list(items.of_current(occasion, Group.COMMANDS, quotes).values())


def open_work(occasion: Occasion) -> list[Item]:
    """Gives the open blockers, and the tasks of this repository, of the reader and of their teams."""
    reader, own = occasion.reader, own_spaces(occasion)
    listed = dict(enumerate(work.open_work(reader, occasion.repo, _MOST_OF_A_KIND)))
    quotes = {number: _own_task(occasion, each, own) for number, each in listed.items()}
    tasks = items.of_current(occasion, Group.OPEN, quotes)
    found = []
    for number, each in listed.items():
        if number in tasks:
            found.append(tasks[number])
        elif each.log_id:
            entry = entries.by_id(reader, each.log_id)
            if entry and (not occasion.repo or {"all", *reader.who.roles} & {entry.event.department, *entry.affects}):
                found.append(items.of_entry(occasion, Group.OPEN, entry))
        if len(found) == _MOST_OPEN:
            break
    return found


def _own_task(occasion: Occasion, task: work.OpenItem, own: set[str]) -> Quote | None:
    """Quotes a task, if it is for this work."""
    if task.view is None:
        return None
    space = task.view.note.path.space
    if task.repo:
        is_own = bool(occasion.repo) or space == occasion.reader.who.home
    else:
        is_own = space in own or not occasion.repo
    if not is_own:
        return None
    remark = "task"
    if task.due:
        remark += f", due {task.due.astimezone(occasion.now.tzinfo):%Y-%m-%d %H:%M}"
    return replace(items.opening(task.view, _QUOTE_CHARS // 2), remark=remark)
