"""Since when a principal has been able to read each place without a break.

A vault shows a section from then on. So a grant adds one commit, and a denial takes the section out of every commit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from brain.rules.access import Access
from brain.rules.notes import Chain
from brain.rules.paths import COMPANY
from brain.rules.policy import EVERYONE, REMOTE, Grant, Principal, Role, Row

EVENTS_BEFORE_JOINING = 10_000


@dataclass(frozen=True)
class Step:
    """What one event did to the policy. `replaced` holds the earlier form of rows that were `put`."""

    seq: int
    put: list[Row]
    dropped: list[Row]
    replaced: list[Row]


class Horizon:
    def __init__(self, access: Access, steps: Sequence[Step], moved: Callable[[int, int], int]) -> None:
        """`moved` gives the log id that lies so many entries from another."""
        self.access, self._steps = access, steps
        self._since: dict[Chain, int | None] = {}
        # Newest first: each access, and the event from which it held. The one held on joining reaches back.
        self._epochs: list[tuple[int, Access]] = []
        self.start = 1
        who = access.who.id
        for step in reversed(steps):
            put, earlier = self._mine(step.put), self._mine([*step.dropped, *step.replaced])
            if _holds(put, who) and not _holds(earlier, who):
                self.start = max(1, moved(step.seq, -EVENTS_BEFORE_JOINING))
                break
            if put or earlier:
                self._epochs.append((step.seq, access))
                policy = access.policy.changed(earlier, drop=put)
                access = Access(policy, policy.principals[who])
        self._epochs.append((self.start, access))
        self._targets = {target for _, each in self._epochs for target in each.policy.grants}
        self._guarded = {note_id for _, each in self._epochs for note_id in each.policy.guarded_notes}

    def _mine(self, rows: list[Row]) -> list[Row]:
        """The rows that bear on this principal's access. A space is empty before it is made, so it does not."""
        who = self.access.who
        return [
            row
            for row in rows
            if (isinstance(row, Principal) and row.id in (who.id, who.person))
            or (isinstance(row, Grant) and row.subject in self._subjects)
            or (who.id == REMOTE and (isinstance(row, Role) or (isinstance(row, Grant) and row.space == COMPANY)))
        ]

    @cached_property
    def _subjects(self) -> set[str]:
        who, subjects = self.access.who, {EVERYONE}
        for row in (row for step in self._steps for row in step.put):
            if isinstance(row, Principal) and row.id in (who.id, who.person):
                subjects |= {row.subject, *(f"role:{each}" for each in row.roles), *(f"team:{t}" for t in row.teams)}
        return subjects

    @property
    def shifted(self) -> int:
        """The last event that may have changed what the principal reads."""
        return self._epochs[0][0]

    def since(self, chain: Chain) -> int | None:
        """None if it cannot be read now. Labels are a matter apart."""
        key = (*(target for target in chain[:-1] if target in self._targets), chain[-1])
        if key not in self._since:
            self._since[key] = None
            for seq, access in self._epochs:
                if not access.reads(chain):
                    break
                self._since[key] = seq
        return self._since[key]

    def openings(self, note_id: str, space: str) -> list[int]:
        """The events at which some part of a note may have come into view."""
        if note_id in self._guarded:
            return [seq for seq, _ in self._epochs]
        return [seq] if (seq := self.since((note_id, space))) else []

    @cached_property
    def _names(self) -> dict[str, list[tuple[int, str]]]:
        names: dict[str, list[tuple[int, str]]] = {}
        for step in reversed(self._steps):
            for row in step.put:
                if isinstance(row, Principal):
                    names.setdefault(row.id, []).append((step.seq, row.name))
        return names

    def name(self, principal: str, seq: int) -> str:
        """As it was then: a new name must not rewrite old commits."""
        return next((name for since, name in self._names.get(principal, ()) if since <= seq), "") or principal


def _holds(rows: list[Row], who: str) -> bool:
    return any(isinstance(row, Principal) and row.id == who for row in rows)
