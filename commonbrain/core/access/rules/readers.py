"""Says in words who reads a place."""

from collections.abc import Container

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import Policy
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.notes.rules.note import Chain, is_in_a_note

_MOST_NAMES = 12


def listed(names: list[str]) -> str:
    """Joins names, as in "ana, bo and lee". A long list ends with a count."""
    if len(names) > _MOST_NAMES:
        names = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def of(policy: Policy, chain: Chain, sensitivity: Sensitivity, keyless: Container[str] = ()) -> list[str]:
    """Lists the ids of all who read at a place, people first. It leaves out the subjects in `keyless`."""
    everyone = sorted(policy.principals.values(), key=lambda who: (not who.human, who.id))
    return [who.id for who in everyone if who.subject not in keyless and Access(policy, who).reads(chain, sensitivity)]


def in_words(policy: Policy, chain: Chain, sensitivity: Sensitivity, keyless: Container[str]) -> str:
    """Names the readers of a place, as in "lee and owner (shared with team:legal)"."""
    words = listed(of(policy, chain, sensitivity, keyless)) or "nobody"
    granted = policy.grants.get(chain[0], {})
    shared = sorted(subject for subject, level in granted.items() if level)
    if shared and is_in_a_note(chain):
        words += f" (shared with {listed(shared)})"
    return words
