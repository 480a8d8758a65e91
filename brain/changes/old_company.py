"""Moving in from brainkit: people, teams and spaces, then their notes, and last each person's first key."""

from dataclasses import replace
from datetime import datetime
from typing import ClassVar

from brain.changes import creating, principals
from brain.changes.grants import keep_departments
from brain.changes.model import AdminOp
from brain.changes.old_files import IMPORTED
from brain.changes.principals import NewKey
from brain.changes.work import Work
from brain.rules import ids, paths, policy_file, starters
from brain.rules.access import Access
from brain.rules.moving import OldPerson, OldSpace, Report
from brain.rules.notes import Note
from brain.rules.paths import COMPANY
from brain.rules.policy import ADMIN, EVERYONE, OWNER, Grant, Level, Principal, Space
from brain.rules.refusal import Refusal, Result
from brain.rules.revising import Revision
from brain.store import notes


def has_not_arrived(work: Work, person: str | None) -> bool:
    """Whether this person was imported, and neither they nor an agent of theirs has ever had a key.

    Until then their spaces hold nothing but what an import put there, so it may go on filling them.
    """
    who = work.policy.principals.get(person or "")
    if who is None or not who.human or who.removed or who.id == OWNER:
        return False
    theirs = [each.id for each in work.policy.principals.values() if each.answers_to == who.id]
    query = "SELECT FROM credentials WHERE project_id = %s AND principal_id = ANY(%s) LIMIT 1"
    return not work.ledger.conn.execute(query, [work.project, theirs]).rowcount


class ImportCompany(AdminOp):
    """Only adds. A person or a space that is here already keeps the roles, teams and grants that it has."""

    people: list[OldPerson]
    spaces: list[OldSpace]

    knows_repeats: ClassVar[bool] = True

    def apply(self, work: Work) -> Result:
        report = Report()
        joined = [who for old in self.people if (who := self._add_person(work, old, report))]
        roles = [
            role for role in dict.fromkeys(r for who in joined for r in who.roles) if role not in work.policy.roles
        ]
        if roles:
            work.policy = policy_file.with_roles(work.policy, [*work.policy.role_names, *roles])
            keep_departments(work)
        new = [space for space in self.spaces if space.id not in work.policy.spaces]
        ours = {who.id for who in work.policy.people}
        work.policy = work.policy.changed(Space(each.id, each.owner if each.owner in ours else None) for each in new)
        for space in new:
            subjects = (each for each in space.grants if not each.startswith("person:") or each[7:] in ours)
            work.policy = work.policy.changed(Grant(each, space.id, space.grants[each], space.id) for each in subjects)
        for space in self.spaces:
            if space in new or space.id == COMPANY:
                self._match(work, space, work.policy.people if space in new else joined)
        closed = [space.id for space in self.spaces if space not in new and self._wider(work, space)]
        teams = sum(space.id.startswith("Teams/") for space in new)
        report.counts.update(people=len(joined), teams=teams, spaces=len(new) + len(joined), roles=len(roles))
        if any(work.policy.since(work.ledger.policy)):
            work.log(IMPORTED, f"Imported {len(joined)} people and {len(new)} shared spaces from brainkit", affects=[])
            work.entry.targets[starters.ACCESS] = COMPANY
        keyless = [old.id for old in self.people if has_not_arrived(work, old.id)]
        return {**report.result, "wider_here": closed, "without_key": keyless}

    def _add_person(self, work: Work, old: OldPerson, report: Report) -> Principal | None:
        if here := work.policy.principals.get(old.id):
            if here.removed or not here.human:
                report.refuse(f"The person {old.id}", "An agent or a removed person has that id here.")
            elif (list(here.roles), list(here.teams), list(here.leads)) != (old.roles, old.teams, old.leads):
                report.skip(f"The roles and teams of {old.id}", "They are here already, and keep those they have.")
            return None
        email = old.email
        if email and any(each.email == email for each in work.policy.people):
            report.skip(f"The email address of {old.id}", "Another person has it.")
            email = ""
        who = Principal(old.id, True, (*old.roles,), (*old.teams,), (*old.leads,), name=old.name, email=email)
        work.policy = work.policy.changed([who, Space(who.home, owner=who.id)])
        return who

    def _match(self, work: Work, space: OldSpace, people: list[Principal]) -> None:
        """There the highest of a person's grants wins, and here the narrowest. If those differ, they get their own."""
        grants = []
        for who in (each for each in people if each.id in space.levels):
            had, has = space.levels[who.id], Access(work.policy, who).level((space.id,))
            above_all = ADMIN in who.roles and has > had
            if has != had and (had, has) != (Level.READ, Level.PROPOSE) and not above_all:
                grants.append(Grant(who.subject, space.id, had, space.id))
        work.policy = work.policy.changed(grants)

    def _wider(self, work: Work, space: OldSpace) -> bool:
        """Whether someone who is no admin reads it here, and did not there."""
        readers = (Access(work.policy, who) for who in work.policy.principals.values())
        return EVERYONE not in space.grants and any(
            each.reads((space.id,)) and not each.admin and not space.levels.get(each.who.answers_to) for each in readers
        )


class ImportNote(AdminOp):
    """Never overwrites, and never brings back a note that an earlier import brought."""

    path: str
    text: str
    kind: str = "page"
    sensitivity: str = "normal"
    due: datetime | None = None

    knows_repeats: ClassVar[bool] = True

    def apply(self, work: Work) -> Result:
        path = paths.note(self.path)
        space = work.policy.spaces.get(path.space)
        mine = work.access.stewards(path.space) or work.access.level((path.space,)) == Level.WRITE
        if space is None or not (mine or has_not_arrived(work, space.owner)):
            raise Refusal(
                "FORBIDDEN", "Its owner is here already, and only they add to it: `brain import --into`.", closed=True
            )
        if (here := work.note_at(path)) and here.id not in starters.FILES and (not mine or work.access.view(here)):
            if here.text == self.text:
                return {}
            raise Refusal("CONFLICT", "A different note is at that path, and is kept.")
        id = ids.imported_note(path.key)
        if work.note(id) or notes.ever_was(work.ledger.conn, work.project, id):
            return {"came_before": True}
        creating.check_vacant(work, path)
        author = space.owner if space.owner and paths.is_private(space.id) else work.author.id
        note = Note.new(path, self.text, author, kind=self.kind, sensitivity=self.sensitivity)
        note = replace(note, id=id, sections=(replace(note.root, id=id), *note.sections[1:]), due=self.due)
        Revision(None, note).check_size()
        work.save(note)
        work.log("admin_edit", f"Imported {path}")
        return {"created": True}


class FirstKey(AdminOp):
    person: str
    key: NewKey

    def apply(self, work: Work) -> Result:
        who = work.policy.known_person(self.person)
        query = "SELECT FROM credentials WHERE project_id = %s AND principal_id = %s"
        if who.id == OWNER or work.conn.execute(query, [work.project, who.id]).rowcount:
            raise Refusal("CONFLICT", f"{who.id} has had a key. `brain key reissue` replaces it.")
        return principals.welcome(work, who, self.key)
