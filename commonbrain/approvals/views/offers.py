"""Shows a person all that others have offered for remembering, as one batch."""

from itertools import islice

from typing_extensions import TypedDict

from commonbrain.approvals.store import proposals
from commonbrain.approvals.store.proposals import Proposal
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.rules.approval_needs import ShownDiff
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.rules.text import stamp

# As many as one request can decide.
_PAGE = 100


class Offer(TypedDict):
    """A memory that waits to be shared, in full."""

    proposal_id: str
    agent_id: str
    person: str | None
    created_at: str
    space: str
    kind: str
    repo: str
    sensitivity: Sensitivity
    text: str
    # The text that it would replace.
    replaces: list[ShownDiff]


class Offers(TypedDict):
    """The offers that the reader may approve now, oldest first."""

    offers: list[Offer]
    has_more: bool


def waiting(reader: Reader) -> Offers:
    headers = proposals.headers(reader.conn, reader.project, "pending", None)
    mine = (each.id for each in headers if each.kind == "memory" and each.asked.may_approve(reader.access))
    ids = list(islice(mine, _PAGE + 1))
    found = proposals.by_ids(reader.conn, reader.project, ids[:_PAGE])
    offers = [_shown(reader, found[each]) for each in ids[:_PAGE] if found[each].frozen]
    return {"offers": offers, "has_more": len(ids) > _PAGE}


def _shown(reader: Reader, proposal: Proposal) -> Offer:
    assert proposal.frozen
    [(_, fields)] = proposal.frozen["change"]["ops"]
    return {
        "proposal_id": proposal.id,
        "agent_id": proposal.author_id,
        "person": reader.policy.principals[proposal.author_id].person,
        "created_at": stamp(proposal.created_at),
        "space": fields["space"],
        "kind": fields["kind"],
        "repo": fields["repo"],
        "sensitivity": proposal.sensitivity,
        "text": fields["text"],
        # The first diff is the new note itself.
        "replaces": proposal.frozen["diffs"][1:],
    }
