"""Stores and finds proposals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, LiteralString, NamedTuple, NotRequired, TypedDict

from psycopg.types.json import Jsonb

from commonbrain.approvals.rules import Asked, ProposalStatus, current_step
from commonbrain.core.access.rules import etags
from commonbrain.core.db.database import Conn, column, first_row, first_value, row_iterator, rows
from commonbrain.core.ledger.rules.approval_needs import ProposalKind, ShownDiff
from commonbrain.core.ledger.store.ledger import SettledStatus
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.rules import ids


class FrozenText(TypedDict):
    """The part of a proposal's record that follows from its text.

    An approver's edit replaces it.
    """

    # As `Change.dump` gave it.
    change: dict[str, Any]
    summary: str
    # What the change rests on. It is superseded if these differ when it is approved.
    bases: list[object]
    diffs: list[ShownDiff]


class Frozen(FrozenText):
    """A change as it was when it was proposed. This is the column `frozen`."""

    # The fields of its answer that name its target, such as `file` and `heading`.
    where: dict[str, str]
    # The id of the note that it shares.
    source: str | None
    # Each has the fields of a `Citation`.
    cites: Sequence[tuple[str, str, str, int]]
    # The ids of the sections that it quotes.
    rests_on: list[str]
    edited_by: NotRequired[list[str]]


def text_etag(frozen: Frozen) -> str:
    """Gives a digest of what a decider is shown. It changes when an approver edits the text."""
    return etags.of(frozen["diffs"])


@dataclass(frozen=True)
class _Asking:
    """The columns that say who is asked."""

    author_id: str
    space: str
    sensitivity: Sensitivity
    # Who must approve, in order, and who has so far.
    steps: list[str]
    approved_by: list[str]
    chains: list[list[str]]
    trails: list[list[str]] | None

    @property
    def asked(self) -> Asked:
        step = current_step(self.steps, self.approved_by)
        trails = self.trails or ()
        return Asked(self.author_id, self.space, step, self.chains, self.sensitivity, self.approved_by, trails)


@dataclass(frozen=True)
class AlikeProposals(_Asking):
    """A number of waiting proposals that all put the same question."""

    total: int


@dataclass(frozen=True)
class ProposalHeader(_Asking):
    """As much of a proposal as decides who may see it."""

    id: str
    kind: ProposalKind


@dataclass(frozen=True)
class Proposal(ProposalHeader):
    key_id: str | None
    # The notes and paths by which erasure finds it.
    about: list[str]
    created_at: datetime
    remind_at: datetime | None
    expires_at: datetime
    # None once it has been erased. Erasure ends a proposal, so one that waits always has this.
    frozen: Frozen | None
    status: ProposalStatus = "pending"
    decided_at: datetime | None = None
    decided_by: str | None = None
    log_id: int | None = None
    reviewer_note: str | None = None


_PROPOSALS = """
    SELECT id, author_id, key_id, kind, space, sensitivity, steps, approved_by, chains, trails, about,
           created_at, remind_at, expires_at, frozen, status, decided_at, decided_by, log_id,
           reviewer_note
    FROM proposals WHERE project_id = %s"""
_WAITING = f"{_PROPOSALS} AND status = 'pending'"


def load(conn: Conn, project: str, proposal_id: str) -> Proposal | None:
    return first_row(conn, Proposal, f"{_PROPOSALS} AND id = %s", [project, proposal_id])


def by_ids(conn: Conn, project: str, proposal_ids: list[str]) -> dict[str, Proposal]:
    found = rows(conn, Proposal, f"{_PROPOSALS} AND id = ANY(%s)", [project, proposal_ids])
    return {proposal.id: proposal for proposal in found}


def waiting_offers(conn: Conn, project: str, space: str, subject: str) -> list[Proposal]:
    """Gives the waiting offers of access to a space for one subject."""
    query = f"""{_WAITING} AND kind = 'share_space' AND space = %s
                AND frozen->'where'->>'subject' = %s"""
    return rows(conn, Proposal, query, [project, space, subject])


def waiting_about(conn: Conn, project: str, about: list[str], proposal_ids: list[str]) -> list[Proposal]:
    """Gives the waiting proposals that mention any of these notes or paths, or have these ids."""
    query = f"{_WAITING} AND (about && %s::text[] OR id = ANY(%s))"
    return rows(conn, Proposal, query, [project, about, proposal_ids])


def waiting_by(conn: Conn, project: str, author_id: str, since: datetime | None) -> list[Proposal]:
    """Gives the waiting proposals that an author has made since a time, oldest first."""
    query = f"{_WAITING} AND author_id = %s AND created_at >= %s ORDER BY created_at, id"
    return rows(conn, Proposal, query, [project, author_id, since])


def count_waiting_by(conn: Conn, project: str, author_id: str) -> int:
    query = """SELECT count(*) FROM proposals
               WHERE project_id = %s AND author_id = %s AND status = 'pending'"""
    return first_value(conn, int, query, [project, author_id]) or 0


def waiting_in_groups(conn: Conn, project: str) -> list[AlikeProposals]:
    query = """SELECT count(*) AS total, author_id, space, sensitivity, steps, approved_by, chains, trails
               FROM proposals WHERE project_id = %s AND status = 'pending' GROUP BY 2, 3, 4, 5, 6, 7, 8"""
    return rows(conn, AlikeProposals, query, [project])


def other_offers(conn: Conn, project: str, offer: Proposal, *, only_older: bool) -> list[AlikeProposals]:
    """Gives the other memories that wait for the same space as this one."""
    query = """SELECT count(*) AS total, author_id, space, sensitivity, steps, approved_by, chains, trails
               FROM proposals WHERE project_id = %s AND status = 'pending' AND kind = 'memory'
                 AND space = %s AND id <> %s AND (NOT %s OR (created_at, id) < (%s, %s))
               GROUP BY 2, 3, 4, 5, 6, 7, 8"""
    params = [project, offer.space, offer.id, only_older, offer.created_at, offer.id]
    return rows(conn, AlikeProposals, query, params)


def headers(conn: Conn, project: str, status: str, after: str | None) -> Iterator[ProposalHeader]:
    """Gives the proposals with a status, or `all`, that follow the proposal `after`.

    Those that wait come oldest first, and any other list newest first.
    """
    order: LiteralString = "DESC"
    follows: LiteralString = "<"
    if status == "pending":
        order, follows = "ASC", ">"
    query = f"""
        SELECT id, author_id, kind, space, sensitivity, steps, approved_by, chains, trails FROM proposals
        WHERE project_id = %(project)s AND %(status)s IN (status, 'all')
          AND (%(after)s::text IS NULL OR (created_at, id) {follows} (
               SELECT created_at, id FROM proposals WHERE id = %(after)s AND project_id = %(project)s))
        ORDER BY created_at {order}, id {order}"""
    # A row is parsed only when it is reached, and a page seldom reaches them all.
    return row_iterator(conn, ProposalHeader, query, {"project": project, "status": status, "after": after})


class Clock(NamedTuple):
    status: ProposalStatus
    # The time until its next reminder or its expiry, whichever comes first.
    wait: timedelta


def clock(conn: Conn, project: str, proposal_id: str) -> Clock | None:
    query = """SELECT status, least(remind_at, expires_at) - now() AS wait FROM proposals
               WHERE project_id = %s AND id = %s"""
    return first_row(conn, Clock, query, [project, proposal_id])


class OwnChange(NamedTuple):
    status: Literal["recorded"] | SettledStatus
    # As `Outcome.dump` gave it. None while it is only recorded.
    outcome: dict[str, object] | None
    workflow_id: str | None


def own_change(conn: Conn, project: str, change_id: str, author_id: str) -> OwnChange | None:
    """Finds a change by its author, who may ask after any change as after a proposal."""
    query = """SELECT status, outcome, workflow_id FROM changes
               WHERE project_id = %s AND id = %s AND author_id = %s"""
    return first_row(conn, OwnChange, query, [project, change_id, author_id])


def is_recorded_decision(conn: Conn, change_id: str, proposal_id: str) -> bool:
    """Tells whether a change with this id was recorded as a decision on the proposal."""
    query = "SELECT true FROM changes WHERE id = %s AND decides = %s"
    return bool(first_value(conn, bool, query, [change_id, proposal_id]))


def was_key_revoked(conn: Conn, key_id: str | None) -> bool:
    """Tells whether the key that made a proposal has been revoked. Reissuing it or giving it up does not count."""
    query = "SELECT true FROM credentials WHERE id = %s AND revoked_at IS NOT NULL AND NOT (reissued OR given_up)"
    return bool(first_value(conn, bool, query, [key_id]))


def insert(conn: Conn, project: str, proposal: Proposal) -> None:
    query = """
        INSERT INTO proposals (id, project_id, author_id, key_id, kind, space, sensitivity, steps,
                               approved_by, chains, trails, about, created_at, remind_at, expires_at, frozen)
        VALUES (%(id)s, %(project)s, %(author_id)s, %(key_id)s, %(kind)s, %(space)s, %(sensitivity)s,
                %(steps)s, '{}', %(chains)s, %(trails)s, %(about)s, %(created_at)s, %(remind_at)s,
                %(expires_at)s, %(frozen)s)"""
    as_json = {"chains": Jsonb(proposal.chains), "trails": Jsonb(proposal.trails), "frozen": Jsonb(proposal.frozen)}
    conn.execute(query, {**vars(proposal), **as_json, "project": project})


def save_approvals(conn: Conn, proposal: Proposal) -> None:
    """Stores what an approval changes: the steps, who has approved, and any edit of the text."""
    as_json = map(Jsonb, (proposal.chains, proposal.trails, proposal.frozen))
    conn.execute(
        "UPDATE proposals SET steps = %s, approved_by = %s, chains = %s, trails = %s, frozen = %s WHERE id = %s",
        [proposal.steps, proposal.approved_by, *as_json, proposal.id],
    )


def save_ending(conn: Conn, proposal: Proposal) -> None:
    """Stores how a proposal ended, and settles the change that opened it."""
    conn.execute(
        """UPDATE proposals SET status = %(status)s, decided_at = %(decided_at)s,
               decided_by = %(decided_by)s, reviewer_note = %(reviewer_note)s, log_id = %(log_id)s
           WHERE id = %(id)s""",
        vars(proposal),
    )
    change_status = "applied" if proposal.status == "approved" else "refused"
    conn.execute(
        "UPDATE changes SET status = %s, log_id = coalesce(%s, log_id) WHERE id = %s",
        [change_status, proposal.log_id, ids.change_id(proposal.id)],
    )


def set_reminder(conn: Conn, proposal_id: str, remind_at: datetime) -> None:
    conn.execute("UPDATE proposals SET remind_at = %s WHERE id = %s", [remind_at, proposal_id])


def add_about(conn: Conn, proposal_ids: list[str], about: list[str]) -> None:
    """Adds to what these proposals and their changes are about, so that erasure finds them."""
    change_ids = [ids.change_id(proposal_id) for proposal_id in proposal_ids]
    conn.execute("UPDATE proposals SET about = about || %s::text[] WHERE id = ANY(%s)", [about, proposal_ids])
    conn.execute("UPDATE changes SET about = about || %s::text[] WHERE id = ANY(%s)", [about, change_ids])


def citing(conn: Conn, project: str, handle: str, kept_note_ids: list[str]) -> list[str]:
    """Gives the ids of the proposals that cite a source, less the approved ones about these notes."""
    query = """SELECT id FROM proposals WHERE project_id = %s AND frozen->'cites' @> %s
               AND (status <> 'approved' OR NOT about && %s::text[])"""
    kept = [f"note:{note_id}" for note_id in kept_note_ids]
    return column(conn, str, query, [project, Jsonb([[handle]]), kept])


def erase(conn: Conn, project: str, erased_id: str, about: list[str]) -> None:
    """Removes the text of the proposal with this id, and of those about these notes or paths."""
    conn.execute(
        """UPDATE proposals SET frozen = NULL, reviewer_note = NULL, trails = NULL, about = '{}'
           WHERE project_id = %s AND (about && %s::text[] OR id = %s)""",
        [project, about, erased_id],
    )
