"""Who may decide a proposal."""

from dataclasses import dataclass
from typing import Any

from brain.rules.access import Access
from brain.rules.policy import Policy

KINDS = {
    "write": "an edit",
    "share_note": "a shared note",
    "share_space": "access to a space",
    "fact": "a fact",
    "link": "a link",
}


@dataclass(frozen=True)
class Asked:
    """The question that a proposal puts now."""

    author_id: str
    space: str
    # `stewards:<space>`, `person:<id>` or `admins`.
    step: str
    # The chains of what it would write, under its sensitivity.
    chains: list[list[str]]
    sensitivity: str

    @classmethod
    def of(cls, proposal: Any) -> "Asked":
        step = proposal.steps[min(len(proposal.approved_by), len(proposal.steps) - 1)]
        return cls(proposal.author_id, proposal.space, step, proposal.chains, proposal.sensitivity)

    def is_for(self, access: Access) -> bool:
        """Whether it is this person's to answer, leaving aside the need for a second person."""
        kind, _, name = self.step.partition(":")
        if not access.who.human or not access.active:
            return False
        asked = access.stewards(name) if kind == "stewards" else access.who.id == name if name else access.manages
        return asked and all(access.reads(tuple(chain), self.sensitivity) for chain in self.chains)

    def needs_another(self, access: Access) -> bool:
        space = access.policy.spaces.get(self.space)
        own = access.policy.principals[self.author_id].answers_to == access.who.id
        return own and space is not None and space.second_person

    def approvers(self, policy: Policy) -> list[str]:
        everyone = (Access(policy, person) for person in policy.people)
        return [each.who.id for each in everyone if self.is_for(each) and not self.needs_another(each)]
