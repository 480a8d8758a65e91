"""Log ids rise by one, except at a restore. There they leap over any that the lost part of the log may have used."""

from dataclasses import dataclass
from datetime import timedelta

RESTORED = "restored"
"""The type of the event that makes a leap. Its fact `follows` is the id before it."""

_IDS_A_SECOND = 10_000


def leap(since_backup: timedelta) -> int:
    """More than a project can have used. It grows with time, so a second restore also clears the ids of the first."""
    return max(int(since_backup.total_seconds() * _IDS_A_SECOND), 0)


@dataclass(frozen=True)
class Numbering:
    # Oldest first: the id before each leap, and how many it leaves out.
    leaps: list[tuple[int, int]]

    def count(self, log_id: int) -> int:
        """How many entries there are up to this id."""
        return log_id - sum(min(log_id - before, unused) for before, unused in self.leaps if before < log_id)

    def step(self, log_id: int, entries: int) -> int:
        """The id of the entry that comes so many later, or earlier."""
        found = max(self.count(log_id) + entries, 0)
        for before, unused in self.leaps:
            found += unused * (found > before)
        return found
