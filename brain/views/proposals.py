"""Proposals, for their authors and for those who decide them."""

from itertools import islice
from typing import Literal

from brain.changes import approval
from brain.rules import ids, jobs, markdown
from brain.rules.access import audience
from brain.rules.deciding import Asked
from brain.rules.policy import Grant, Level
from brain.rules.refusal import Refusal, Result
from brain.rules.text import stamp
from brain.store.database import Row
from brain.views import entries, outcomes, sources
from brain.views.reader import Reader

Part = Literal["decider", "author", "messenger"]


def _part(reader: Reader, proposal: Row) -> Part | None:
    """A decider's agent only carries the news: what is offered is for no one else to read before the yes."""
    asked, access = Asked.of(proposal), reader.access
    if asked.is_for(access) or reader.who.id in proposal.approved_by[: proposal.kind == "share_space"]:
        return "decider"
    author = reader.policy.principals[proposal.author_id]
    if reader.who.id in (author.id, author.person):
        return "author"
    if reader.who.person == author.answers_to or (access.person and asked.is_for(access.person)):
        return "messenger"
    return None


def _may_quote(reader: Reader, proposal: Row, part: Part) -> bool:
    if proposal.frozen is None or part == "messenger" or proposal.sensitivity not in reader.access.labels:
        return False
    # An author's agent keeps no copy of a note that has since been labelled out of its reach, or hidden from it.
    quoted = {*filter(None, [proposal.frozen["source"]]), *proposal.frozen["rests_on"]}
    quoted |= {chain[0] for chain in proposal.chains if len(chain) > 1}
    return part == "decider" or len(reader.places(quoted)) == len(quoted)


def _decides(reader: Reader, proposal: Row) -> bool:
    asked = Asked.of(proposal)
    return asked.is_for(reader.access) and not asked.needs_another(reader.access)


def _brief(reader: Reader, proposal: Row, part: Part) -> Result:
    brief = {
        "proposal_id": proposal.id,
        "status": proposal.status,
        "kind": proposal.kind,
        "agent_id": proposal.author_id,
        "department": reader.policy.principals[proposal.author_id].role,
        "person": reader.policy.principals[proposal.author_id].person,
        "created_at": stamp(proposal.created_at),
        "expires_at": stamp(proposal.expires_at),
        "decided_at": proposal.decided_at and stamp(proposal.decided_at),
        "decided_by": proposal.decided_by,
        "can_decide": proposal.status == "pending" and _decides(reader, proposal),
    }
    if _may_quote(reader, proposal, part):
        where = proposal.frozen["where"]
        target = where.get("file") or where.get("path") or proposal.space
        target += f"#{where['slug']}" if where.get("slug") else ""
        brief |= {"space": proposal.space, "target_uri": f"brain://{reader.project}/{target}"}
        brief["compact_summary"] = proposal.frozen["summary"]
    return brief | ({"erased": True} if proposal.frozen is None else {})


def listing(reader: Reader, status: str, limit: int, after: str | None, *, yours: bool = False) -> Result:
    """Those that wait come oldest first, and any other list newest first."""
    order, beyond = ("ASC", ">") if status == "pending" else ("DESC", "<")
    rows = reader.conn.execute(
        f"""SELECT id, author_id, kind, space, sensitivity, steps, approved_by, chains FROM proposals
            WHERE project_id = %(project)s AND %(status)s IN (status, 'all') AND (%(after)s::text IS NULL
               OR (created_at, id) {beyond}
                  (SELECT created_at, id FROM proposals WHERE id = %(after)s AND project_id = %(project)s))
            ORDER BY created_at {order}, id {order}""",
        {"project": reader.project, "status": status, "after": after},
    )
    wanted = (row for row in rows if not yours or _decides(reader, row))
    parts = dict(islice(((row.id, part) for row in wanted if (part := _part(reader, row))), limit + 1))
    page = list(parts)[:limit]
    whole = {row.id: row for row in reader.conn.execute("SELECT * FROM proposals WHERE id = ANY(%s)", [page])}
    return {"proposals": [_brief(reader, whole[id], parts[id]) for id in page], "has_more": len(parts) > limit}


def counts(reader: Reader) -> Result:
    rows = reader.conn.execute(
        """SELECT count(*) AS alike, author_id, space, sensitivity, steps, approved_by, chains FROM proposals
           WHERE project_id = %s AND status = 'pending' GROUP BY 2, 3, 4, 5, 6, 7""",
        [reader.project],
    )
    return {"yours_to_decide": sum(row.alike for row in rows if _decides(reader, row))}


def _audience(reader: Reader, proposal: Row) -> list[str]:
    """Everyone who could read it once it is approved."""
    policy, chains, where = reader.policy, proposal.chains, proposal.frozen["where"]
    if proposal.kind == "share_space":
        policy = policy.changed([Grant(where["subject"], proposal.space, Level.parse(where["access"]), proposal.space)])
        chains = [[proposal.space]]
    readers = [set(audience(policy, tuple(chain), proposal.sensitivity)) for chain in chains]
    # A link exists only for a reader of both ends.
    return sorted(set.intersection(*readers) if proposal.kind == "link" else set[str]().union(*readers))


def _may_hold_hidden(reader: Reader, proposal: Row, patch: str) -> bool:
    """A patch can repeat headings that it leaves as they are, and its author may read more of them than this reader."""
    guarded = {chain[-2] for chain in proposal.chains if len(chain) > 1} & reader.policy.guarded_notes
    partly = any(len(view.readable) < len(view.note.sections) for view in reader.views(guarded).values())
    return partly and len(markdown.split(patch)) > 1


def _contents(reader: Reader, proposal: Row, part: Part) -> Result:
    frozen = proposal.frozen
    op = frozen["change"]["ops"][0][1] if len(frozen["change"]["ops"]) == 1 else {}
    found = {
        "mode": op.get("mode"),
        "patch_content": op.get("text") or op.get("statement") or op.get("reason"),
        "expected_etag": op.get("etag"),
        "reviewer_note": proposal.reviewer_note,
        **{name: frozen["where"][name] for name in ("subject", "access") if name in frozen["where"]},
    }
    if source := frozen["source"] and reader.places([frozen["source"]]).get(frozen["source"]):
        found["source"] = entries.place_name(source)
    if cites := frozen["cites"]:
        evidence = sources.cited_by(reader, (handle for handle, *_ in cites))
        # Whoever decides must know if they are asked to take some of it on trust.
        found |= {"evidence": evidence, "evidence_not_shown": len(cites) - len(evidence)}
    if part == "decider":
        if _may_hold_hidden(reader, proposal, op.get("text") or ""):
            found["patch_content"] = None
        found |= {
            "sensitivity": proposal.sensitivity,
            "diffs": frozen["diffs"],
            "audience": _audience(reader, proposal),
        }
    return found


def show(reader: Reader, id: str) -> Result:
    """A proposal, or the outcome of any change of the reader's."""
    proposal = approval.load(reader.conn, reader.project, ids.proposal_id(id))
    if proposal and (part := _part(reader, proposal)):
        approvers = Asked.of(proposal).approvers(reader.policy) if proposal.status == "pending" else []
        return {
            **_brief(reader, proposal, part),
            "project_id": reader.project,
            "key_id": proposal.key_id,
            "change_id": ids.change_id(id),
            "workflow_id": jobs.approval(reader.project, proposal.id, "", "").workflow_id,
            "approvers": approvers,
            "approved_by": list(dict.fromkeys(proposal.approved_by)),
            "log_id": proposal.log_id,
            **(_contents(reader, proposal, part) if _may_quote(reader, proposal, part) else {}),
        }
    change = reader.conn.execute(
        "SELECT id, status, outcome, workflow_id FROM changes WHERE project_id = %s AND id = %s AND author_id = %s",
        [reader.project, ids.change_id(id), reader.who.id],
    ).fetchone()
    if change is None:
        raise Refusal("NOT_FOUND", "No such proposal or change of yours.")
    if change.status == "recorded":
        return outcomes.unconfirmed(change.id)
    return {**outcomes.present(reader, change, replayed=True), "workflow_id": change.workflow_id}
