"""Shows what a proposal would change, to a reader who may see its text."""

from typing_extensions import TypedDict

from commonbrain.approvals.store.proposals import Frozen, Proposal, text_etag
from commonbrain.core.access.rules.access import audience
from commonbrain.core.access.rules.policy import Grant, Level
from commonbrain.core.access.store.live_keys import keyless_agents
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.rules.approval_needs import ShownDiff
from commonbrain.core.ledger.rules.events import Importance
from commonbrain.core.ledger.views import entries
from commonbrain.core.notes.rules import markdown
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.notes.rules.note import is_in_a_note, note_of
from commonbrain.facts.views import sources
from commonbrain.facts.views.sources import CitedPassage


class ProposalContents(TypedDict, total=False):
    """The text of a proposal, and what an approver needs in order to judge it."""

    # Where its target is now, if that exists. `target_uri` is the name that it had, which may have passed to another.
    place: str
    mode: str | None
    patch_content: str | None
    expected_etag: str | None
    reviewer_note: str | None
    importance: Importance
    subagent_role: str | None
    # For an offer of access to a space.
    subject: str
    access: str
    # For a shared note.
    source: str
    # For a fact.
    evidence: list[CitedPassage]
    evidence_not_shown: int
    # For those who decide it.
    sensitivity: Sensitivity
    diffs: list[ShownDiff]
    # To cite in an approval.
    text_etag: str
    audience: list[str]
    edited_by: list[str]


def contents(reader: Reader, proposal: Proposal, frozen: Frozen, *, is_decider: bool) -> ProposalContents:
    """Describes a proposal's change.

    Only someone who decides it gets the diffs and the audience.
    """
    change = frozen["change"]
    # The fields of its operation, if it has only one.
    fields = {}
    if len(change["ops"]) == 1:
        _, fields = change["ops"][0]
    shown: ProposalContents = {
        "mode": fields.get("mode"),
        "patch_content": fields.get("text") or fields.get("statement") or fields.get("reason"),
        "expected_etag": fields.get("etag"),
        "reviewer_note": proposal.reviewer_note,
        "importance": change["importance"],
        "subagent_role": change["subagent"] or None,
    }
    for name in ("subject", "access"):
        if name in frozen["where"]:
            shown[name] = frozen["where"][name]
    if frozen["source"]:
        for place in reader.places([frozen["source"]]).values():
            shown["source"] = entries.place_name(place)
    if frozen["cites"]:
        handles = [handle for handle, *_ in frozen["cites"]]
        shown["evidence"] = sources.readable_passages(reader, handles)
        # Whoever decides must know if they are asked to take some of it on trust.
        shown["evidence_not_shown"] = len(handles) - len(shown["evidence"])

    is_anothers_text = is_decider or frozen.get("edited_by")
    if is_anothers_text and _may_repeat_hidden_text(reader, proposal, fields.get("text") or ""):
        shown["patch_content"] = None
    if is_decider:
        shown["sensitivity"] = proposal.sensitivity
        shown["diffs"] = frozen["diffs"]
        shown["text_etag"] = text_etag(frozen)
        if proposal.kind != "access":
            shown["audience"] = _audience(reader, proposal, frozen)
    return shown | _edit_known_only_to_the_log(reader, proposal, frozen)


def _audience(reader: Reader, proposal: Proposal, frozen: Frozen) -> list[str]:
    """Names everyone who could read the change once it is approved."""
    policy, chains, space = reader.policy, proposal.chains, proposal.space
    if proposal.kind == "share_space":
        offer = frozen["where"]
        policy = policy.changed([Grant(offer["subject"], space, Level.parse(offer["access"]), space)])
        chains = [[space]]
    readers = [set(audience(policy, tuple(chain), proposal.sensitivity)) for chain in chains]
    if proposal.kind == "link":
        # A link exists only for a reader of both ends.
        readers = [set.intersection(*readers)]
    return sorted(set[str]().union(*readers) - keyless_agents(reader.conn, reader.project))


def _may_repeat_hidden_text(reader: Reader, proposal: Proposal, patch: str) -> bool:
    """Tells whether a patch has headings, and its note has some that are hidden from the reader.

    A patch can repeat headings that it leaves as they are, and its writer may read more of them.
    """
    chains = (tuple(chain) for chain in proposal.chains)
    guarded = {note_of(chain) for chain in chains if is_in_a_note(chain)} & reader.policy.guarded_notes
    views = reader.views(guarded).values()
    is_partly_hidden = any(len(view.readable) < len(view.note.sections) for view in views)
    return is_partly_hidden and len(markdown.split(patch)) > 1


def _edit_known_only_to_the_log(reader: Reader, proposal: Proposal, frozen: Frozen) -> ProposalContents:
    """Gives what was applied, for an edited proposal in which release 0.1.0 kept the author's text."""
    if proposal.status != "approved" or not proposal.log_id or "edited_by" in frozen:
        return {}
    entry = entries.by_id(reader, proposal.log_id)
    if entry is None or not entry.editors:
        return {}
    diffs: list[ShownDiff] = []
    if entry.diff:
        diffs.append({"file": entry.name, "heading": "", "diff": entry.diff})
    return {"edited_by": entry.editors, "patch_content": None, "diffs": diffs}
