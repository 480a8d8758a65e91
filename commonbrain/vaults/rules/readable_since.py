"""Since when a principal has been able to read each place without a break.

A vault shows a section from then on. So a grant adds one commit, and a denial takes the section out of every commit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import EVERYONE, REMOTE, TEAM_AGENTS, Grant, PolicyRow, Principal, Role
from commonbrain.core.notes.rules.note import Chain, Note, space_of
from commonbrain.core.notes.rules.paths import COMPANY

EVENTS_BEFORE_JOINING = 10_000


@dataclass(frozen=True)
class PolicyChange:
    """What one event did to the policy. `replaced` holds the earlier form of rows that were `put`."""

    seq: int
    put: list[PolicyRow]
    dropped: list[PolicyRow]
    replaced: list[PolicyRow]


class _Period(NamedTuple):
    """An access, and the log id from which it held."""

    start: int
    access: Access


class ReadableSince:
    def __init__(self, access: Access, changes: Sequence[PolicyChange], step: Callable[[int, int], int]) -> None:
        """Goes back through the changes. `step` gives the log id that lies so many entries from another."""
        self._who, self._changes = access.who, changes
        self._since: dict[Chain, int | None] = {}
        # Newest first. The access that was held on joining reaches back to `start`.
        self._periods: list[_Period] = []
        # The log id of the vault's first commit.
        self.start = 1
        who = access.who.id
        for change in reversed(changes):
            put = self._relevant(change.put)
            earlier = self._relevant([*change.dropped, *change.replaced])
            if _has_principal(put, who) and not _has_principal(earlier, who):
                self.start = max(1, step(change.seq, -EVENTS_BEFORE_JOINING))
                break
            if put or earlier:
                self._periods.append(_Period(change.seq, access))
                policy = access.policy.changed(earlier, drop=put)
                access = Access(policy, policy.principals[who])
        self._periods.append(_Period(self.start, access))
        policies = [period.access.policy for period in self._periods]
        self._targets = {target for policy in policies for target in policy.grants}
        self._guarded = {note_id for policy in policies for note_id in policy.guarded_notes}

    def _relevant(self, rows: list[PolicyRow]) -> list[PolicyRow]:
        return [row for row in rows if self._bears_on_access(row)]

    def _bears_on_access(self, row: PolicyRow) -> bool:
        """Tells whether a row bears on this principal's access. A space does not: it starts empty."""
        is_remote = self._who.id == REMOTE
        if isinstance(row, Principal):
            return row.id in (self._who.id, self._who.person)
        if isinstance(row, Grant):
            return row.subject in self._subjects or (is_remote and row.space == COMPANY)
        return is_remote and isinstance(row, Role)

    @cached_property
    def _subjects(self) -> set[str]:
        """Every subject through which a grant has ever reached the principal."""
        subjects = {EVERYONE}
        for change in self._changes:
            for row in change.put:
                if isinstance(row, Principal) and row.id in (self._who.id, self._who.person):
                    subjects.add(row.subject)
                    subjects.update(f"role:{role}" for role in row.roles)
                    subjects.update(f"{kind}:{team}" for team in row.teams for kind in ("team", TEAM_AGENTS))
        return subjects

    @property
    def last_change(self) -> int:
        """The log id of the last event that may have changed what the principal reads."""
        return self._periods[0].start

    def since(self, chain: Chain) -> int | None:
        """Gives the log id since which a place has been readable, or None if it is not. Labels are ignored."""
        key = (*(target for target in chain[:-1] if target in self._targets), space_of(chain))
        if key not in self._since:
            self._since[key] = None
            for period in self._periods:
                if not period.access.reads(chain):
                    break
                self._since[key] = period.start
        return self._since[key]

    def _is_shown(self, chain: Chain, seq: int) -> bool:
        since = self.since(chain)
        return since is not None and since <= seq

    def shown(self, note: Note, seq: int) -> set[str]:
        """Gives the ids of the sections of a note that the vault shows at an event."""
        if note.id in self._guarded:
            return {section_id for section_id, chain in note.chains.items() if self._is_shown(chain, seq)}
        if self._is_shown((note.id, note.path.space), seq):
            return set(note.by_id)
        return set()

    def openings(self, note_id: str, space: str) -> list[int]:
        """Gives the log ids at which some part of a note may have become readable."""
        if note_id in self._guarded:
            return [period.start for period in self._periods]
        since = self.since((note_id, space))
        if since is None:
            return []
        return [since]

    @cached_property
    def _names(self) -> dict[str, list[tuple[int, str]]]:
        """Each principal's names, newest first, each after the log id that gave it."""
        names: dict[str, list[tuple[int, str]]] = {}
        for change in reversed(self._changes):
            for row in change.put:
                if isinstance(row, Principal):
                    names.setdefault(row.id, []).append((change.seq, row.name))
        return names

    def name(self, principal: str, seq: int) -> str:
        """Gives a principal's name as it was at an event: a new name must not rewrite old commits."""
        for since, name in self._names.get(principal, ()):
            if since <= seq:
                return name or principal
        return principal


def _has_principal(rows: list[PolicyRow], who: str) -> bool:
    return any(isinstance(row, Principal) and row.id == who for row in rows)
