"""One change while it is being applied. Nothing reaches the ledger before `commit`, so a refusal leaves no trace."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, LiteralString

from brain.rules import starters
from brain.rules.access import Access, of_role
from brain.rules.facts import Citation
from brain.rules.jobs import Job
from brain.rules.notes import Note, Section, strictest
from brain.rules.paths import Path
from brain.rules.policy import ADMIN, EVERYTHING, Level, Policy, Principal
from brain.rules.refusal import Refusal, Result
from brain.rules.revising import Revision, section_diff
from brain.rules.view import View
from brain.settings import Settings
from brain.store import callers, links
from brain.store.database import Conn
from brain.store.ledger import Entry, Ledger

_DIFF_CHARS = 600


class Work:
    def __init__(self, ledger: Ledger, settings: Settings, author: Principal, change_id: str, key_id: str | None):
        self.ledger, self.settings = ledger, settings
        self.author, self.change_id, self.key_id = author, change_id, key_id
        self.project, self.now = ledger.project, ledger.now
        self.access = callers.access(ledger.project, ledger.policy, author)
        self.entry = Entry()
        self.revisions: dict[str, Revision] = {}
        self.jobs: list[Job] = []
        # The notes and paths that this change mentions, so that erasure finds it whatever its outcome.
        self.about: set[str] = set()
        # Whose yes this needs before it may be committed, in order, and for which space.
        self.steps: list[str] = []
        self.waits_in: str | None = None
        self.proposal_kind = "write"
        self.sensitivity = "normal"
        # For an approver, what no revision shows: the sections that it is about, its diffs, and the handles it cites.
        self.concerns: list[tuple[Note, Section]] = []
        self.shown: list[Result] = []
        self.cites: list[Citation] = []
        # The sections whose text it passes on.
        self.copied: list[str] = []
        self._deferred: list[Callable[[Conn], object]] = []

    @property
    def policy(self) -> Policy:
        return self.access.policy

    @policy.setter
    def policy(self, policy: Policy) -> None:
        self.access = Access(policy, self.author)

    @property
    def conn(self) -> Conn:
        """For queries, which see every change before this one. Writes go through `later`."""
        self.ledger.flush()
        return self.ledger.conn

    def later(self, query: LiteralString, params: list[Any] | dict[str, Any]) -> None:
        self.then(lambda conn: conn.execute(query, params))

    def then(self, step: Callable[[Conn], object]) -> None:
        self._deferred.append(step)

    def note(self, note_id: str) -> Note | None:
        return self.revisions[note_id].after if note_id in self.revisions else self.ledger.note(note_id)

    def note_at(self, path: Path) -> Note | None:
        self.about.add(f"path:{path.key}")
        own = next((each.after for each in self.revisions.values() if each.after.path.key == path.key), None)
        if own is None and (stored := self.ledger.note_at(path)) and stored.id not in self.revisions:
            own = stored
        if own:
            self.about.add(f"note:{own.id}")
        return own

    def open(self, path: Path) -> View:
        note = self.note_at(path)
        if note is None or (view := self.access.view(note)) is None:
            raise Refusal("NOT_FOUND", "No such note. get_brain_index lists those that you can read.")
        return view

    def starter_views(self) -> dict[str, View]:
        notes = (self.note(name) for name in starters.FILES)
        return {note.id: view for note in notes if note and (view := self.access.view(note))}

    def require(self, level: Level, space: str) -> None:
        if level < Level.PROPOSE:
            raise Refusal(
                "FORBIDDEN",
                "You may not write here. Ask whoever manages it for access, or report what should change.",
                permission=level.mark,
            )
        if level == Level.PROPOSE:
            self.wait_for(space, [f"stewards:{space}"])

    def wait_for(self, space: str, steps: list[str]) -> None:
        if self.waits_in not in (None, space):
            raise Refusal("INVALID", "This needs approval in more than one space. Send one change for each.")
        self.waits_in, self.steps = space, steps

    def save(self, note: Note, *, afresh: bool = False) -> None:
        """Takes a note's new state, already checked. `afresh` stores it without reference to any earlier one."""
        before = self.revisions[note.id].before if note.id in self.revisions else self.ledger.note(note.id)
        self.about |= {f"note:{note.id}", f"path:{note.path.key}"}
        self.sensitivity = strictest(self.sensitivity, note.sensitivity)
        if note == before and not afresh:
            self.revisions.pop(note.id, None)
            return
        self.revisions[note.id] = Revision(None if afresh else before, note)
        if before and before.sensitivity != note.sensitivity:
            # A label decides access too. A new policy object is how readers in flight learn to look again.
            self.policy = replace(self.policy)
        if (before and before.due) or note.due:
            self.jobs.append(Job("Due", self.project, note.id))

    def log(self, type: str, summary: str, **facts: Any) -> None:
        """Says what kind of event this is. The author's own summary, or an earlier operation's, comes first."""
        self.entry.type = self.entry.type or type
        self.entry.words.setdefault("summary", summary)
        self.entry.facts = facts | self.entry.facts

    def tell(self, *principals: str, urgently: bool = True) -> None:
        """Addresses the event to these principals and their agents, whether or not they read its targets."""
        for name in ("to", "notify") if urgently else ("to",):
            self.entry.facts[name] = sorted({*self.entry.facts.get(name, ()), *principals})

    def tell_admins(self, summary: str, touched: str) -> None:
        """Logs a change of the project's configuration, which no note's readers would otherwise be shown."""
        self.log("system", summary)
        self.entry.importance = "low"
        self.entry.touched.add(touched)
        self.tell(*(person.id for person in self.policy.people if ADMIN in person.roles), urgently=False)

    def focus(self, before: View | None, after: View, section: Section) -> Result:
        """Names the section that the change was aimed at, and gives its etags as the author sees them."""
        etags = {}
        if section.id in after.note.by_id:
            etags["new_etag"] = after.etag(after.note.by_id[section.id] if section.level else after.root)
        if before and section.id in before.note.by_id:
            etags["previous_etag"] = before.etag(before.note.by_id[section.id] if section.level else before.root)
        if "focus" in self.entry.facts:
            self.entry.facts["focus"] = None
        else:
            start, end = after.note.span(section) if "new_etag" in etags else (0, 0)
            self.entry.facts |= {"focus": section.id, "leaf": end - start == 1}
            self.entry.words |= etags
        return etags

    def diffs(self) -> list[Result]:
        return [
            {"file": starters.display(id, (revision.before or revision.after).path), "heading": heading, "diff": diff}
            for id, revision in self.revisions.items()
            for heading, diff in revision.described()
        ] + self.shown

    def _describe_revisions(self) -> None:
        entry, diffs, room = self.entry, {}, _DIFF_CHARS
        watched: list[tuple[str, ...]] = []
        for revision in self.revisions.values():
            note = revision.after
            ids = revision.edited_ids or [note.id]
            entry.targets |= dict.fromkeys([note.id] if note.kind == "document" else ids, note.path.space)
            watched += [revision.chain(id) for id in ids if note.id in starters.FILES]
            for id, (old, new) in zip(revision.edited_ids, revision.edited, strict=True):
                if room >= 0 and note.kind != "document":
                    diffs[id] = section_diff(old, new)
                    room -= len(diffs[id])
        if room >= 0 and any(diffs.values()):
            entry.words["diffs"] = diffs
        if affects := [role for role in self.policy.role_names if self._affects(role, watched)]:
            entry.facts.setdefault("affects", affects)

    def _affects(self, role: str, chains: list[tuple[str, ...]]) -> bool:
        watch = set(self.policy.roles[role].watch or ())
        return role not in (ADMIN, self.author.role) and any(
            (EVERYTHING in watch or not watch.isdisjoint(chain)) and of_role(self.policy, role).reads(chain)
            for chain in chains
        )

    def commit(self) -> int | None:
        """Appends the event, if anything happened, and gives its number."""
        log_id = None
        put, dropped = self.policy.since(self.ledger.policy)
        if self.revisions or put or dropped:
            self.log("admin_edit" if self.author.human else "agent_update", "Changed a note")
        if self.entry.type:
            self._describe_revisions()
            self.entry.facts["role"] = self.author.role
            self.entry.touched |= {row.id for row in [*put, *dropped]}
            self.about |= self.entry.touched | self.entry.targets.keys()
            revisions = list(self.revisions.values())
            log_id = self.ledger.append(self.entry, self.change_id, self.author.id, revisions, self.policy)
        for step in self._deferred:
            step(self.conn)
        for before, after in ((each.before, each.after) for each in self.revisions.values()):
            if before and strictest(before.sensitivity, after.sensitivity) != before.sensitivity:
                self._label_facts_from(after)
        return log_id

    def facts_below(self, source: Note) -> list[Note]:
        """The facts that cite a note and have a lower label."""
        citing = filter(None, map(self.ledger.note, links.citing(self.conn, self.project, source.id)))
        return [fact for fact in citing if strictest(fact.sensitivity, source.sensitivity) != fact.sensitivity]

    def _label_facts_from(self, source: Note) -> None:
        """A fact takes the strictest label of its sources. Each is an event of its own, for that fact's readers.

        It waits for nobody's yes, since a hosted model would go on reading the fact meanwhile. Those who approved the
        fact may be unable to see the source, so they are told, and can lower the label again.
        """
        people = [Access(self.policy, person) for person in self.policy.people]
        for fact in self.facts_below(source):
            work = Work(self.ledger, self.settings, self.author, self.change_id, self.key_id)
            work.save(replace(fact, sensitivity=source.sensitivity))
            stewards = [each.who.id for each in people if each.stewards(fact.path.space)]
            work.log("note_labelled", f"{fact.path} is {source.sensitivity}, as its source now is", notify=stewards)
            work.entry.importance = "high"
            work.commit()
