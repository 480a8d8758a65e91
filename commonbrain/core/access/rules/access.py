"""Decides what one principal may do. Every check of access comes down to `Access.level`."""

from dataclasses import dataclass
from functools import cached_property

from commonbrain.core.access.rules.policy import (
    ADMIN,
    EVERYONE,
    REMOTE,
    TEAM_AGENTS,
    Level,
    Policy,
    Principal,
    Space,
    is_folder,
)
from commonbrain.core.notes.rules import company_files
from commonbrain.core.notes.rules.kinds import SENSITIVITIES, Sensitivity
from commonbrain.core.notes.rules.note import Chain, Note, is_in_a_note, note_of, space_of
from commonbrain.core.notes.rules.paths import COMPANY, is_private
from commonbrain.core.notes.rules.visible_note import VisibleNote

Tier = dict[str, Level]
"""Subjects that are equally narrow, each with the most that a grant to it can give."""


@dataclass(frozen=True)
class Access:
    """One principal under one policy."""

    policy: Policy
    who: Principal

    def level(self, chain: Chain, sensitivity: Sensitivity = "normal") -> Level:
        """Gives what this principal may do at a place with this label.

        The narrowest target wins, then the narrowest subject, then the lower level. With no grant
        there is no access, and an agent never has more than its person.
        """
        space = self.policy.spaces.get(space_of(chain))
        if space is None or sensitivity not in self.labels or not self.active:
            return Level.NONE
        level = self._remote_level(chain) if self.who.id == REMOTE else self._granted(chain, space)
        if self.person:
            level = min(level, self.person.level(chain))
        if level <= Level.READ:
            return level
        if is_in_a_note(chain) and note_of(chain) in self._read_only_files:
            return Level.READ
        return min(level, space.highest_level)

    def granted(self, chain: Chain) -> Level:
        """Gives what ownership and grants allow, before the limits that `level` puts on it."""
        return self._granted(chain, self.policy.spaces[space_of(chain)])

    def _granted(self, chain: Chain, space: Space) -> Level:
        who = self.who
        if space.owner == who.id:
            return Level.WRITE
        is_at_home = space.owner == who.answers_to
        floor = Level.NONE
        if is_at_home:
            floor = Level.WRITE
        elif self.admin:
            floor = self._admin_floor(space.id)
        for target in chain:
            grants = self.policy.grants.get(target)
            if not grants:
                continue
            # A grant that names an agent, or its team's agents, holds even below the floor.
            if not who.human and who.subject in grants:
                return grants[who.subject]
            of_its_teams = [grants[subject] for subject in self._team_agents if subject in grants]
            if of_its_teams:
                return min(of_its_teams)
            if is_at_home:
                continue
            for tier in self._tiers:
                levels = [min(grants[subject], tier[subject]) for subject in tier if subject in grants]
                if not levels:
                    continue
                all_write = all(grants[subject] == Level.WRITE for subject in tier if subject in grants)
                if all_write and self.person and self._own_roles_write(chain):
                    return Level.WRITE
                return max(floor, min(levels))
        return floor

    def _own_roles_write(self, chain: Chain) -> bool:
        """Tells whether the narrowest grants to this agent's own roles say write. Then it need not propose."""
        subjects = [f"role:{role}" for role in self.who.roles]
        for target in chain:
            grants = self.policy.grants.get(target, {})
            levels = [grants[subject] for subject in subjects if subject in grants]
            if levels:
                return min(levels) == Level.WRITE
        return False

    def _admin_floor(self, space_id: str) -> Level:
        """Gives the least that an admin has in a space, whatever is granted."""
        if space_id == COMPANY:
            return Level.WRITE
        if space_id.startswith("Teams/"):
            return Level.READ
        # A person's agent fills a client's space with nobody's approval, so no other agent reads
        # it without a grant.
        if self.who.human and not is_private(space_id):
            return Level.READ
        return Level.NONE

    def _remote_level(self, chain: Chain) -> Level:
        """Gives the backup remote's own grant, or else propose on what nobody is kept from in Company.

        Whoever is shut out of Company as a whole is an outsider, and takes nothing from the remote.
        """
        along_chain = [self.policy.grants.get(target, {}) for target in chain]
        for grants in along_chain:
            if self.who.subject in grants:
                return grants[self.who.subject]
        if space_of(chain) != COMPANY or not self._insiders:
            return Level.NONE
        if not all(insider.reads(chain) for insider in self._insiders):
            return Level.NONE
        *inside_space, _ = along_chain
        denied = {subject for grants in inside_space for subject in grants if not grants[subject]}
        for subject in denied:
            kind, _, name = subject.partition(":")
            if kind != "role" or not of_role(self.policy, name).reads(chain):
                return Level.NONE
        return Level.PROPOSE

    @cached_property
    def _insiders(self) -> list["Access"]:
        """Lists the roles that read Company. Admins always do, so they count only if alone."""
        roles = [role for role in self.policy.roles if role != ADMIN] or [ADMIN]
        holders = (of_role(self.policy, role) for role in roles)
        return [holder for holder in holders if holder.reads((COMPANY,))]

    @cached_property
    def _read_only_files(self) -> tuple[str, ...]:
        """Names the starter files that no grant lets this principal write."""
        if self.manages:
            return (company_files.LOG,)
        return (company_files.LOG, company_files.ACCESS)

    @cached_property
    def _tiers(self) -> list[Tier]:
        """Lists the subjects that stand for this principal, from the narrowest to the widest."""
        person, most = self.who, Level.WRITE
        if self.person:
            # Where its person may write, an agent proposes. Only a grant to the agent, to its
            # team's agents or to its own role lets it write.
            person, most = self.person.who, Level.PROPOSE
        teams = {f"team:{team}": most for team in person.teams}
        roles = {f"role:{role}": most for role in person.roles if role != ADMIN}
        roles |= {f"role:{role}": Level.WRITE for role in self.who.roles}
        return [{person.subject: most}, teams, roles, {EVERYONE: most}]

    @cached_property
    def _team_agents(self) -> list[str]:
        """Lists the subjects that stand for this agent because of its person's teams."""
        if self.person is None:
            return []
        return [f"{TEAM_AGENTS}:{team}" for team in self.person.who.teams]

    @cached_property
    def subjects(self) -> set[str]:
        """Gives every subject whose grants apply to this principal."""
        return {self.who.subject, *self._team_agents}.union(*self._tiers)

    @cached_property
    def person(self) -> "Access | None":
        """Gives the access of the person whom this agent acts for, if there is one."""
        if not self.who.person:
            return None
        return Access(self.policy, self.policy.principals[self.who.person])

    @cached_property
    def active(self) -> bool:
        """Tells whether neither this principal nor their person has been removed."""
        return not self.who.removed and (self.person is None or self.person.active)

    @cached_property
    def admin(self) -> bool:
        """Tells whether this principal has the admin role, and so does any person they act for."""
        return ADMIN in self.who.roles and self.active and (self.person is None or self.person.admin)

    @property
    def manages(self) -> bool:
        """Tells whether this is a person who is an admin. No agent manages, whatever its role."""
        return self.admin and self.who.human

    def manages_keys_of(self, holder: Principal) -> bool:
        """Tells whether this is an admin, the holder, or the person whom the holder acts for."""
        return self.manages or holder.answers_to == self.who.id

    @cached_property
    def labels(self) -> tuple[Sensitivity, ...]:
        """Gives the sensitivity labels under which this principal may read."""
        if self.who.human:
            return SENSITIVITIES
        if self.who.local_model:
            return ("normal", "confidential")
        return ("normal",)

    def reads(self, chain: Chain, sensitivity: Sensitivity = "normal") -> bool:
        return self.level(chain, sensitivity) >= Level.READ

    def view(self, note: Note) -> VisibleNote | None:
        """Gives the note as this principal sees it, or None if they may read none of it."""
        if note.id not in self.policy.guarded_notes:
            if self.reads((note.id, note.path.space), note.sensitivity):
                return VisibleNote(note, lambda _: True)
            return None
        readable: dict[str, bool] = {}
        for section_id, chain in note.chains.items():
            if section_id == note.id or section_id in self.policy.grants:
                readable[section_id] = self.reads(chain, note.sensitivity)
            else:
                # A heading with no grant of its own is as readable as the one above it.
                readable[section_id] = readable[chain[1]]
        if any(readable.values()):
            return VisibleNote(note, lambda section: readable[section.id])
        return None

    @cached_property
    def spaces(self) -> list[str]:
        """Lists the spaces in which something may be readable."""
        subjects, grants = self.subjects, self.policy.grant_rows.values()
        own = (grant for grant in grants if grant.level and grant.subject in subjects)
        granted = {grant.space for grant in own if not is_folder(grant.target)}
        return [space for space in self.policy.spaces if space in granted or self._reads_space(space)]

    def _reads_space(self, space_id: str) -> bool:
        # Most spaces are other people's own, with no grant, and this tells so many times sooner.
        is_own = self.policy.spaces[space_id].owner in (self.who.id, self.who.answers_to)
        if is_private(space_id) and not is_own and space_id not in self.policy.grants:
            return False
        return self.reads((space_id,))

    def leads(self, team: str) -> bool:
        """Tells whether this is a person who leads the team. An admin leads every team."""
        return self.who.human and self.active and (self.admin or team in self.who.leads)

    def stewards(self, space_id: str) -> bool:
        """Tells whether this is a person who decides what enters a space and who reaches it."""
        space = self.policy.spaces.get(space_id)
        if space is None or not self.who.human or not self.active:
            return False
        if space_id.startswith("Teams/"):
            return self.leads(space_id.removeprefix("Teams/"))
        owner = self.policy.principals.get(space.owner or "")
        if owner and owner.human and (not owner.removed or is_private(space_id)):
            return owner.id == self.who.id
        return self.admin


def audience(policy: Policy, chain: Chain, sensitivity: Sensitivity) -> list[str]:
    """Lists everyone who can read at a place, as subjects."""
    everyone = policy.principals.values()
    return sorted(who.subject for who in everyone if Access(policy, who).reads(chain, sensitivity))


def holder_of(role: str) -> Principal:
    return Principal("", human=True, roles=(role,))


def of_role(policy: Policy, role: str) -> Access:
    """Gives the access of a person who holds this role and nothing else."""
    return Access(policy, holder_of(role))
