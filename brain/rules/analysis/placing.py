"""Fitting generated headings beneath a section, among what people and other writers keep there."""

import re
from dataclasses import dataclass, field, replace

from brain.rules import editing, markdown, starters
from brain.rules.access import Access
from brain.rules.analysis.readings import TABLES
from brain.rules.analysis.report import Parts, is_cited, uncited
from brain.rules.notes import Note, Section
from brain.rules.policy import Level
from brain.rules.view import View

SCHEMA_SYNC = "schema sync"
"""Stands in `Section.writers` for text that a schema sync wrote, whoever sent it."""

Edits = dict[str, str | None]
"""The new text of each heading, by title. None removes the heading."""

_COLUMNS = re.compile(r"^\| *Column *\| *Type *\| *Nullable *\|.*(\n\|.*)*", re.M)
_OF_A_TABLE = ("Indexes: ", "Notes: Any columns from ", "Notes: Live in ")


def by_hand(section: Section, parent: Section) -> str:
    """The lines that no generator would have written."""
    text, generated = (_COLUMNS.sub("", section.own, 1), _OF_A_TABLE) if parent.id == TABLES else (section.own, ())
    lines = (line for line in text.split("\n") if not is_cited(line) and not line.startswith(generated))
    return markdown.trim("\n".join(lines))


def _keeping_citations(old: str, new: str, parent: Section) -> str:
    """A table stands or falls whole, and each other statement by itself."""
    if parent.id == TABLES:
        return old if uncited(old) == uncited(new) else new
    earlier = {uncited(line): line for line in old.split("\n")}
    return "\n".join(earlier.get(uncited(line), line) for line in new.split("\n"))


@dataclass
class Plan:
    direct: Edits = field(default_factory=dict)
    # What a person must approve, because someone else has written there.
    asking: Edits = field(default_factory=dict)

    def update(self, view: View, parent: Section, old: Section, text: str, *, own: bool) -> None:
        """Brings an existing heading to `text`, or removes it if that is empty. Lines added by hand stay."""
        kept = "" if own else by_hand(old, parent)
        if kept and _same_lines(old.own, f"{text}\n{kept}"):
            return
        new = _keeping_citations(old.own, "\n\n".join(filter(None, [text, kept])), parent)
        stays = bool(new or view.note.span(old)[1] - view.note.span(old)[0] > 1)
        if new != old.own or not stays:
            (self.direct if own else self.asking)[old.title] = new if stays else None


def _same_lines(a: str, b: str) -> bool:
    """Wherever among them a person has put theirs."""
    return {*filter(str.strip, uncited(a).split("\n"))} == {*filter(str.strip, uncited(b).split("\n"))}


def _titled(parent: Section, wanted: Parts, there: dict[str, Section], me: str, others: set[str]) -> Parts:
    if parent.id != TABLES:
        # Its one heading is still its own after a person has renamed it.
        mine = next((title for title, each in there.items() if me in each.writers), None)
        return {mine if mine and title not in there else title: text for title, text in wanted.items()}
    parts = {}
    for title, text in wanted.items():
        writers = set(there[title].writers) if title in there else set()
        # A live database knows better than the code. Another repository's table of that name is another table.
        if SCHEMA_SYNC not in writers:
            parts[f"{title} ({me})" if writers & others and me not in writers else title] = text
    return parts


def plan(view: View, parent: Section, wanted: Parts, access: Access, repositories: set[str]) -> Plan:
    """What brings an agent's headings to `wanted`. `repositories` are the agents of all the repositories."""
    me = access.who.id
    there = {each.title: each for each in View(view.note, lambda _: True).children(parent)}
    generators = {*repositories, SCHEMA_SYNC}
    parts = _titled(parent, wanted, there, me, repositories - {me})
    parts |= {
        title: ""
        for title, each in there.items()
        if me in each.writers and SCHEMA_SYNC not in each.writers and title not in parts
    }
    settled_in = any(me in each.writers for each in there.values())
    untouched = all(generators.issuperset(each.writers) for each in there.values())
    may_add = settled_in or (parent.vacant and untouched)
    made = Plan()
    for title, text in parts.items():
        old = there.get(title)
        if (allowed := access.level(view.note.chains[(old or parent).id])) < Level.PROPOSE:
            continue
        if old:
            made.update(view, parent, old, text, own=old.vacant or old.writers == (me,))
        else:
            (made.direct if may_add else made.asking)[title] = text
        if allowed == Level.PROPOSE and title in made.direct:
            made.asking[title] = made.direct.pop(title)
    return made


def applied(view: View, parent: Section, edits: Edits, writer: str) -> Note:
    note = view.note
    there = {each.title: each for each in view.children(parent)}
    changed: dict[str, Section | None] = {}
    added = []
    for title, text in edits.items():
        old, depth = there.get(title), parent.level + 1
        blank = old or Section.new(markdown.Block(depth, title, markdown.heading(depth, title), ""), ())
        new = None if text is None else editing.rewritten(blank, text, writer)
        if new:
            shared = old and old.writers != (writer,) and by_hand(new, parent)
            new = replace(new, writers=tuple(dict.fromkeys([*blank.writers, writer])) if shared else (writer,))
        if old:
            changed[old.id] = new
        elif new:
            added.append(new)
    start, end = note.span(parent)
    remaining = [each for each in note.sections[start + 1 : end] if changed.get(each.id, each)]
    if parent.vacant and added:
        changed[parent.id] = editing.rewritten(parent, "", writer)
    elif parent.vacant and not remaining:
        changed[parent.id] = replace(parent, body=f"\n{starters.EMPTY}\n\n", writers=())
    ordered = [*note.sections[:end], *added, *note.sections[end:]]
    return editing.finished(note, [kept for each in ordered if (kept := changed.get(each.id, each))])
