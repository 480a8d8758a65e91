"""A change that needs a person's yes is frozen, and waits."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from psycopg.types.json import Jsonb

from brain.changes import webhooks
from brain.changes.model import Change
from brain.changes.work import Work
from brain.rules import ids, jobs, limits
from brain.rules.access import Access
from brain.rules.deciding import KINDS, Asked
from brain.rules.refusal import Refusal, Result

_WHERE: tuple[str, ...] = ("file", "path", "heading", "slug", "previous_etag", "space", "subject", "access")


def chains(work: Work) -> list[list[str]]:
    """The existing places that a change writes in. A new section's is the nearest place above it."""
    found = {note.chains[section.id] for note, section in work.concerns}
    for revision in work.revisions.values():
        known = revision.before.by_id if revision.before else {}
        for section_id in revision.edited_ids or [revision.after.id]:
            *above, space = revision.chain(section_id)
            found.add((*(each for each in above if each in known), space))
    # A client's space that this very change would make is not there to read yet.
    return [list(chain) for chain in sorted(found) if chain[-1] in work.ledger.policy.spaces]


def bases(work: Work, change: Change) -> list[Any]:
    """What a change rests on. If this differs when it is approved, the approver saw something else."""
    baseless = all(op.baseless for op in change.ops)
    found = []
    for revision in work.revisions.values():
        if before := revision.before:
            olds = [old for old, _ in revision.edited if old and not (baseless or old.vacant)]
            olds = list(before.sections) if revision.after.path.trashed and not before.path.trashed else olds
            text = [[old.id, ids.digest(old.title + old.own)] for old in olds]
            found.append([before.id, before.path.key, before.sensitivity, text])
    for note, section in work.concerns:
        whole = "".join(each.title + each.own for each in note.sections[slice(*note.span(section))])
        found.append([section.id, note.path.key, note.sensitivity, ids.digest(whole)])
    return found


def propose(tried: Work, change: Change, result: Result) -> tuple[Work, Result]:
    """Turns a change that was tried, and needs approval, into the work of opening a proposal."""
    work = Work(tried.ledger, tried.settings, tried.author, tried.change_id, tried.key_id)
    work.about = tried.about
    if not tried.revisions and not tried.concerns and not any(tried.policy.since(work.policy)):
        return work, result
    space, proposal_id = tried.waits_in or "", ids.proposal_id(work.change_id)
    if space not in work.policy.spaces:
        raise Refusal("NOT_FOUND", "No such space. Start a client's space by writing its first note.")
    [open_now] = work.conn.execute(
        "SELECT count(*) AS n FROM proposals WHERE project_id = %s AND author_id = %s AND status = 'pending'",
        [work.project, work.author.id],
    )
    if open_now.n >= limits.OPEN_PROPOSALS_PER_AUTHOR:
        raise Refusal("TOO_LARGE", f"You have {open_now.n} proposals waiting, which is the limit. Withdraw some.")
    asked = Asked(work.author.id, space, tried.steps[0], chains(tried), tried.sensitivity)
    if not any(asked.is_for(Access(work.policy, person)) for person in work.policy.people):
        raise Refusal(
            "INVALID",
            f"This needs a person's yes, and nobody who decides for {space} reads what it would change. "
            "Propose it in another space.",
        )
    where = {name: result[name] for name in _WHERE if name in result}
    frozen = {
        "change": replace(change, ops=[op.frozen(work) for op in change.ops]).dump(),
        "summary": tried.entry.words.get("summary", ""),
        "bases": bases(tried, change),
        "diffs": tried.diffs(),
        "where": where,
        "source": tried.entry.facts.get("source"),
        "cites": tried.cites,
        "rests_on": [*(s.id for _, s in tried.concerns), *(each.section_id for each in tried.cites), *tried.copied],
    }
    expires_at = work.now + timedelta(seconds=work.settings.proposal_expiry_seconds)
    work.later(
        """INSERT INTO proposals (id, project_id, author_id, key_id, kind, space, sensitivity, steps, approved_by,
                                  chains, about, created_at, remind_at, expires_at, frozen)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s, '{}', %s, %s, %s, %s, %s, %s)""",
        [
            *(proposal_id, work.project, work.author.id, work.key_id, tried.proposal_kind, space, tried.sensitivity),
            *(tried.steps, Jsonb(asked.chains), list(work.about), work.now, next_reminder(work), expires_at),
            Jsonb(frozen),
        ],
    )
    approvers = ask(work, "proposal_created", proposal_id, tried.proposal_kind, asked)
    work.about |= {id for revision in tried.revisions.values() for id in revision.edited_ids}
    message = "A person must approve this first. Your delta will tell you the outcome; do not send it again."
    return work, {
        "status": "PENDING_APPROVAL",
        **where,
        "proposal_id": proposal_id,
        "approvers": approvers,
        "message": message,
    }


def next_reminder(work: Work) -> datetime:
    return work.now + timedelta(seconds=work.settings.proposal_reminder_seconds)


def ask(work: Work, type: str, proposal_id: str, kind: str, asked: Asked) -> list[str]:
    """Tells the approvers that something waits. Their agents and webhooks hear it too, so it quotes nothing."""
    approvers = asked.approvers(work.policy)
    summary = f"{asked.author_id} asks for approval of {KINDS[kind]}"
    work.log(type, summary, proposal_id=proposal_id, approvers=approvers)
    work.entry.importance = "low"
    work.tell(*approvers)
    work.tell(work.policy.principals[asked.author_id].answers_to, urgently=False)
    job = jobs.approval(work.project, proposal_id, kind, asked.space)
    work.jobs.append(job)
    facts = {"proposal_id": proposal_id, "kind": kind, "space": job.space, "author": asked.author_id}
    webhooks.announce(work, type, asked.space, {**facts, "approvers": approvers})
    return approvers
