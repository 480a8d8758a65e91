"""A change while its operations are being applied.

An operation can only describe effects here. It cannot store them: the connection that it is given
is read-only, and only `appending.append` writes a pending change to the ledger. So a refusal
leaves no trace.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, LiteralString, Unpack

from typing_extensions import TypedDict

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import ADMIN, Level, Policy, Principal
from commonbrain.core.access.store import callers
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.rules.approval_needs import ApprovalNeeds, ProposalKind, ShownDiff
from commonbrain.core.ledger.rules.events import EventType, Metadata, NewEvent
from commonbrain.core.ledger.rules.outcome import Outcome
from commonbrain.core.ledger.store.ledger import Ledger
from commonbrain.core.notes.rules import company_files
from commonbrain.core.notes.rules.kinds import strictest
from commonbrain.core.notes.rules.note import Chain, Note, Section, space_of
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.rules.jobs import Job
from commonbrain.core.rules.refusal import Refusal
from commonbrain.settings import Settings


class SectionEtags(TypedDict, total=False):
    """A section's etags after and before a change. Each is absent if the section was."""

    new_etag: str
    previous_etag: str


@dataclass
class Effects:
    """What happens, in this order, if the change is stored."""

    # Steps that work on the ledger itself, straight after the change's own event.
    ledger_steps: list[Callable[[Ledger], object]] = field(default_factory=list)
    # Statements that see the event and its revisions.
    statements: list[Callable[[Conn], object]] = field(default_factory=list)
    # Further changes, each made and stored when its turn comes.
    followers: list[Callable[[], "PendingChange"]] = field(default_factory=list)
    # Workflows to start once the transaction has committed.
    jobs: list[Job] = field(default_factory=list)


class PendingChange:
    """Shows operations the project as their change has left it so far, and collects their effects."""

    def __init__(self, ledger: Ledger, settings: Settings, author: Principal, change_id: str, key_id: str | None):
        self._ledger, self.settings = ledger, settings
        self.change_id, self.key_id = change_id, key_id
        self.access = callers.access(ledger.project, ledger.policy, author)
        self.event = NewEvent()
        self.revisions: dict[str, Revision] = {}
        # The notes and paths that it mentions, so that erasure finds it whatever its outcome.
        self.about: set[str] = set()
        self.approval = ApprovalNeeds()
        self.effects = Effects()
        self.outcome = Outcome({})

    @classmethod
    def preview(cls, reader: Reader, settings: Settings) -> "PendingChange":
        """Makes one on which to try operations without the project's lock. It is never stored."""
        ledger = Ledger(reader.conn, reader.project, lock=False)
        return cls(ledger, settings, reader.who, "", reader.caller.key_id)

    def another(self) -> "PendingChange":
        """Makes an empty one with the same author and change id, for an event of its own."""
        return PendingChange(self._ledger, self.settings, self.author, self.change_id, self.key_id)

    def on_behalf_of(self, author: Principal, change_id: str, key_id: str | None) -> "PendingChange":
        """Makes an empty one for someone else's change, such as a proposal that is being approved."""
        return PendingChange(self._ledger, self.settings, author, change_id, key_id)

    @property
    def author(self) -> Principal:
        return self.access.who

    @property
    def project(self) -> str:
        return self._ledger.project

    @property
    def project_exists(self) -> bool:
        return self._ledger.exists

    @property
    def now(self) -> datetime:
        return self._ledger.now

    @property
    def head(self) -> int:
        """Gives the log id of the last event before this change."""
        return self._ledger.head

    @property
    def policy_before(self) -> Policy:
        return self._ledger.policy

    @property
    def policy(self) -> Policy:
        return self.access.policy

    @policy.setter
    def policy(self, policy: Policy) -> None:
        self.access = Access(policy, self.author)

    def connection(self) -> Conn:
        """Gives a read-only connection that sees every change before this one.

        It is slow in a batch, since the changes before this one must be stored first.
        """
        return self._ledger.open_for_queries()

    def reader(self) -> Reader:
        """Gives the author's view of the project as it was before this change. It costs what `connection` does."""
        conn = self.connection()
        caller = callers.as_principal(conn, self.project, self.author.id)
        assert caller
        return Reader(conn, caller)

    def forget_fingerprint(self) -> None:
        """Drops what is stored to recognise this request again, even if the change is refused."""
        if self.change_id:
            self._ledger.forget_fingerprint(self.change_id)

    def later(self, query: LiteralString, params: list[Any] | dict[str, Any]) -> None:
        """Runs a statement if the change is stored."""
        self.then(lambda conn: conn.execute(query, params))

    def then(self, step: Callable[[Conn], object]) -> None:
        """Runs a function that writes, if the change is stored."""
        self.effects.statements.append(step)

    def follow_with(self, make: Callable[[], "PendingChange"]) -> None:
        """Stores another change straight after this one. `make` is run then, and must not refuse."""
        self.effects.followers.append(make)

    def note(self, note_id: str) -> Note | None:
        """Gives a note as this change has left it, whether or not the author may read it."""
        if note_id in self.revisions:
            return self.revisions[note_id].after
        return self._ledger.note(note_id)

    def ever_existed(self, note_id: str) -> bool:
        """Tells whether a note has ever had this id. Unlike a query on `connection`, it does not slow a batch."""
        return note_id in self.revisions or self._ledger.ever_existed(note_id)

    def note_at(self, path: Path) -> Note | None:
        """Gives the note at a path, whether or not the author may read it."""
        self.about.add(f"path:{path.key}")
        note = self._find(path)
        if note:
            self.about.add(f"note:{note.id}")
        return note

    def _find(self, path: Path) -> Note | None:
        """Gives the note at a path as this change has left it so far, or None. Does not check access."""
        for revision in self.revisions.values():
            if revision.after.path.key == path.key:
                return revision.after
        stored = self._ledger.note_at(path)
        if stored and stored.id in self.revisions:
            # This change has moved it away.
            return None
        return stored

    def open(self, path: Path) -> VisibleNote:
        """Gives the note at a path as the author sees it. Refuses a hidden one as if it were missing."""
        view = self._visible(self.note_at(path))
        if view is None:
            raise Refusal("NOT_FOUND", "No such note. get_brain_index lists those that you can read.")
        return view

    def starter_views(self) -> dict[str, VisibleNote]:
        """Gives the starter files that the author may read, by id."""
        views = (self._visible(self.note(name)) for name in company_files.FILES)
        return {view.note.id: view for view in views if view}

    def _visible(self, note: Note | None) -> VisibleNote | None:
        if note is None:
            return None
        return self.access.view(note)

    def require(self, level: Level, space: str) -> None:
        """Refuses a write at less than propose, and makes one at propose wait for approval."""
        if level < Level.PROPOSE:
            raise Refusal(
                "FORBIDDEN",
                "You may not write here. Ask whoever manages it for access, or report what should change.",
                permission=level.mark,
            )
        if level == Level.PROPOSE:
            self.approval.wait_for(space, [f"stewards:{space}"])

    def require_decider(self, chain: Chain, proposal_kind: ProposalKind) -> None:
        """Makes the change a proposal of this kind, unless its author could approve it alone."""
        space = space_of(chain)
        if not self.access.stewards(space) or self.policy.spaces[space].second_person:
            self.require(min(self.access.level(chain), Level.PROPOSE), space)
            self.approval.kind = proposal_kind

    def save(self, note: Note, *, afresh: bool = False) -> None:
        """Takes a note's new state, already checked. `afresh` stores it whole, not as an edit."""
        earlier = self.revisions.get(note.id)
        before = earlier.before if earlier else self._ledger.note(note.id)
        self.about |= {f"note:{note.id}", f"path:{note.path.key}"}
        self.approval.sensitivity = strictest(self.approval.sensitivity, note.sensitivity)
        if note == before and not afresh:
            self.revisions.pop(note.id, None)
            return
        self.revisions[note.id] = Revision(None if afresh else before, note)
        if before and before.sensitivity != note.sensitivity:
            # A label decides access too. A new policy object makes reads in flight look again.
            self.policy = replace(self.policy)
        if (before and before.due) or note.due:
            self.effects.jobs.append(Job("Due", self.project, note.id))

    def log(self, type: EventType, summary: str, **metadata: Unpack[Metadata]) -> None:
        """Describes the change's event. What the author or an earlier operation said is kept."""
        self.event.type = self.event.type or type
        self.event.erasable_text.setdefault("summary", summary)
        self.event.metadata = metadata | self.event.metadata

    def tell(self, *principals: str, urgently: bool = True) -> None:
        """Shows the event to these principals and their agents, even if they read no target of it."""
        metadata = self.event.metadata
        metadata["to"] = sorted({*metadata.get("to", ()), *principals})
        if urgently:
            metadata["notify"] = sorted({*metadata.get("notify", ()), *principals})

    def tell_admins(self, summary: str, touched: str) -> None:
        """Logs a change of the project's configuration, and shows it to the admins."""
        self.log("system", summary)
        self.event.importance = "low"
        self.event.touched.add(touched)
        admins = [person.id for person in self.policy.people if ADMIN in person.roles]
        self.tell(*admins, urgently=False)

    def focus(self, before: VisibleNote | None, after: VisibleNote, section: Section) -> SectionEtags:
        """Names the section that the change was aimed at. Gives its etags as the author sees them."""
        etags: SectionEtags = {}
        if section.id in after.note.by_id:
            etags["new_etag"] = _etag(after, section)
        if before and section.id in before.note.by_id:
            etags["previous_etag"] = _etag(before, section)
        if "focus" in self.event.metadata:
            # A change that is aimed at several sections has no focus.
            self.event.metadata["focus"] = None
            return etags
        is_leaf = False
        if "new_etag" in etags:
            start, end = after.note.span(section)
            is_leaf = end - start == 1
        self.event.metadata["focus"] = section.id
        self.event.metadata["leaf"] = is_leaf
        self.event.erasable_text = {**self.event.erasable_text, **etags}
        return etags

    def diffs(self) -> list[ShownDiff]:
        """Lists all that the change does, as an approver or a preview is shown it."""
        diffs: list[ShownDiff] = []
        for note_id, revision in self.revisions.items():
            file = company_files.display_name(note_id, (revision.before or revision.after).path)
            for heading, diff in revision.described():
                diffs.append({"file": file, "heading": heading, "diff": diff})
        return diffs + self.approval.shown


def _etag(view: VisibleNote, section: Section) -> str:
    if section.level:
        return view.etag(view.note.by_id[section.id])
    return view.etag(view.root)
