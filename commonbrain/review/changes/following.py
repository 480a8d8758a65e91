"""Follows a project's log: lists the stale copies that each change leaves, and keeps their fixes proposed."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from commonbrain.core.access.rules import owners
from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import OWNER, SYSTEM, Policy
from commonbrain.core.access.store import callers
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.db.database import Conn, is_outage, log_fault
from commonbrain.core.ledger.changes import commit
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.notes.rules.note import Note, space_of
from commonbrain.core.notes.store import notes
from commonbrain.core.rules.jobs import Job, Progress
from commonbrain.facts.views.facts import today
from commonbrain.review.changes import comparing
from commonbrain.review.changes.saving import ProjectGone, saving
from commonbrain.review.changes.settling import EndFix, MendText
from commonbrain.review.rules import items, scope
from commonbrain.review.rules.edits import ValueChange
from commonbrain.review.rules.items import Item, Standing
from commonbrain.review.store import items as store
from commonbrain.review.store import past, places
from commonbrain.review.store.items import Cursor
from commonbrain.review.store.past import Revised
from commonbrain.review.store.places import Candidate
from commonbrain.review.views import visible
from commonbrain.settings import Settings

log = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 200
_BUDGET_CHARS = 6_000_000
_MOST_PLACES = 400
# The rest of what one change raises is fixed from the list, so that it floods nobody's approvals.
_MOST_PROPOSALS = 20


class Follower:
    """Reviews the next part of one project's log. Doing a part twice does no more than doing it once."""

    def __init__(self, conn: Conn, settings: Settings, project: str, policy: Policy, workflow_id: str) -> None:
        self.conn, self.settings, self.project = conn, settings, project
        self.policy, self.workflow_id = policy, workflow_id
        self.jobs: list[Job] = []

    def follow(self, cursor: Cursor) -> int:
        """Reviews a batch of changes, and gives the log id of its last."""
        conn, project = self.conn, self.project
        through = past.end_of_batch(conn, project, cursor.followed, cursor.head, _RECORDS_AT_ONCE)
        revised = past.revised(conn, project, cursor.followed, through)
        for question in store.rejected(conn, project):
            store.dismiss(conn, project, question)
        touched = {edit.note_id for edit in revised}
        loaded = notes.by_ids(conn, project, list(touched))
        for edit in revised:
            origin = loaded.get(edit.note_id)
            if origin and scope.is_reviewed(origin, today()):
                self._review(origin, edit)
            if origin and edit.is_new:
                touched |= {replaced.note_id for replaced in past.predecessors(origin)}
        self._check_again(store.touching(conn, project, list(touched)), through)
        self._check_again(store.unproposed(conn, project), through)
        with saving(conn, project):
            store.advance(conn, project, "followed", through)
        return through

    def _review(self, origin: Note, edit: Revised) -> None:
        """Lists the stale copies that one change to one note has left."""
        try:
            self._list_copies(origin, edit)
        except Exception as error:
            if is_outage(error) or isinstance(error, ProjectGone):
                raise
            # One change that cannot be read must not hold up all that follow it.
            log_fault(log, f"Change {edit.log_id} could not be reviewed", error)

    def _list_copies(self, origin: Note, edit: Revised) -> None:
        changes = past.changed_values(self.conn, self.project, origin, edit)
        if not changes:
            return
        overtaken, carried = self._overtaken(origin, changes)
        found = list(islice(self._copies(origin, edit.log_id, changes + carried), _MOST_PLACES))
        with_fixes = [item._replace(proposed="") for item in found[:_MOST_PROPOSALS]]
        if found:
            with saving(self.conn, self.project):
                store.add(self.conn, self.project, with_fixes + found[_MOST_PROPOSALS:])
        # Last, since nothing else remembers an overtaken item's old value if the worker dies.
        listed = {item.id for item in found}
        self._remove([item for item in overtaken if item.id not in listed])

    def _overtaken(self, origin: Note, changes: list[ValueChange]) -> tuple[list[Item], list[ValueChange]]:
        """Gives the items whose new value has changed again, and the changes from their old value to today's."""
        sources = {origin.id, *(source for change in changes for source in change.sources)}
        carried: dict[tuple[str, str], ValueChange] = {}
        overtaken = []
        for item in store.touching(self.conn, self.project, list(sources)):
            if item.kind != "stale" or item.other_note not in sources:
                continue
            earlier = item.change
            for change in changes:
                if change.follows(earlier):
                    overtaken.append(item)
                    if not earlier.old.says(change.new):
                        longer = replace(earlier, new=change.new, section_id=change.section_id)
                        carried[earlier.old.key, change.new.key] = replace(longer, sources=(*earlier.sources, *sources))
        return overtaken, list(carried.values())

    def _copies(self, origin: Note, log_id: int, changes: list[ValueChange]) -> Iterator[Item]:
        def is_in_reach(candidate: Candidate) -> bool:
            return scope.counts_in(origin.path.space, space_of(tuple(candidate.chain)))

        search = places.Search(self.conn, self.project, self.policy, origin, log_id, is_in_reach, today())
        for change in changes:
            found = search.places(change, places.Budget(_BUDGET_CHARS // len(changes)))
            for place in islice(found, max(_MOST_PLACES // len(changes), _MOST_PLACES // 4)):
                audience = scope.audience(self.policy, origin.chains[change.section_id], origin.sensitivity)
                yield items.stale(place.change, origin, audience, place.note, place.section.id, log_id)

    def _check_again(self, found: list[Item], through: int) -> None:
        """Removes the items that no longer hold at a log id, and renews the fixes that no longer fit."""
        note_ids = {note_id for item in found for note_id in (item.note_id, item.other_note)}
        loaded = notes.by_ids(self.conn, self.project, list(note_ids))
        settled = []
        for item in found:
            each = items.standing(item, loaded, today())
            if each is None or self._is_replaced(each, through):
                settled.append(item)
            elif item.proposed not in (None, each.version):
                self._propose(each)
        if settled:
            # An origin that has changed since may have a newer value, to which the next batch carries the item.
            origins = notes.listed_by_ids(self.conn, self.project, [item.other_note for item in settled])
            ahead = {origin.id for origin in origins if origin.seq > through}
            self._remove([item for item in settled if item.other_note not in ahead])

    def _decider(self, each: Standing) -> Reader | None:
        """Gives someone who decides for an item's place, and reads both places."""
        for person in self.policy.people:
            access = Access(self.policy, person)
            sides = (each.here, each.other)
            reads = (access.reads(side.note.chains[side.section.id], side.note.sensitivity) for side in sides)
            here = each.here.note
            if owners.decides(access, here.chains[each.here.section.id], here.path) and all(reads):
                caller = callers.as_principal(self.conn, self.project, person.id)
                return Reader(self.conn, caller) if caller else None
        return None

    def _is_replaced(self, each: Standing, through: int) -> bool:
        """Tells whether either place has been replaced by a note that all its readers read."""
        sides = (each.here, each.other)
        return any(past.is_replaced(self.conn, self.project, side.note, through) for side in sides)

    def _propose(self, each: Standing) -> None:
        """Proposes a stale copy's fix, unless that would tell anyone of a change that they may not read."""
        item, here, origin = each.item, each.here, each.other
        self._take_back([item])
        decider = self._decider(each)
        may_propose = (
            decider is not None
            and scope.is_mendable(here.note)
            and not scope.would_disclose(self.policy, origin.note, origin.section.id, here.note, here.section.id)
            and not store.waiting_proposals(self.conn, self.project, [item.question])
            and visible.standing(decider, [item])
        )
        with saving(self.conn, self.project):
            outcome = self._apply(MendText.of(each, here, origin, list(each.edits))) if may_propose else {}
            store.set_proposal(self.conn, self.project, item.id, each.version, outcome.get("proposal_id"))

    def _take_back(self, found: list[Item]) -> None:
        """Ends the fixes that wait for these items."""
        proposed = [item for item in found if item.proposal_id]
        if not proposed:
            return
        waiting = store.waiting_proposals(self.conn, self.project, [item.question for item in proposed])
        for item in proposed:
            if item.proposal_id and waiting.get(item.question) == item.proposal_id:
                with saving(self.conn, self.project):
                    self._apply(EndFix(proposal_id=item.proposal_id))

    def _remove(self, found: list[Item]) -> None:
        if found:
            self._take_back(found)
            store.remove(self.conn, self.project, [item.id for item in found])

    def _apply(self, op: Op) -> dict[str, str]:
        outcome, jobs = commit.as_agent(self.conn, self.settings, self.project, SYSTEM, op, self.workflow_id)
        self.jobs += jobs
        return outcome


def step(conn: Conn, settings: Settings, project: str, workflow_id: str) -> Progress:
    """Reviews one batch of a project's log, and says whether more is left."""
    cursor = store.cursor(conn, project)
    server = callers.as_principal(conn, project, OWNER)
    if cursor is None or server is None:
        return Progress("gone")
    follower = Follower(conn, settings, project, server.policy, workflow_id)
    try:
        followed = follower.follow(cursor)
        compared = comparing.compare(conn, project, server.policy, cursor)
    except ProjectGone:
        return Progress("gone")
    if min(followed, compared) < cursor.head:
        return Progress("working", wait_seconds=0, jobs=follower.jobs)
    return Progress("done", jobs=follower.jobs)
