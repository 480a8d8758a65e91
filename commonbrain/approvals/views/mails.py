"""Writes a person's mail from what waits for them now, and shows how their mail stands."""

from typing_extensions import TypedDict

from commonbrain.approvals import wording
from commonbrain.approvals.rules import MailChoice, MailKind, page_of
from commonbrain.approvals.store import mails, proposals, webhooks
from commonbrain.approvals.store.mails import Batch
from commonbrain.approvals.views import notices
from commonbrain.approvals.views.notices import Notice
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.rules.mail import Mail
from commonbrain.core.rules.text import one_line
from commonbrain.settings import Settings

_WANTED: dict[MailChoice, tuple[MailKind, ...]] = {
    "all": ("waiting", "summary", "webhook"),
    "summary": ("summary", "webhook"),
    "off": (),
}


class MailTrouble(TypedDict):
    """Why a person's latest mail was not taken."""

    person_id: str
    error: str


class MailState(TypedDict):
    """Whether the server sends mail, and how much of it you get."""

    sends_mail: bool
    address: str
    choice: MailChoice
    # Yours, or for an admin everyone's.
    troubles: list[MailTrouble]


def state(reader: Reader, settings: Settings) -> MailState:
    troubles = mails.troubles(reader.conn, reader.project)
    return {
        "sends_mail": settings.mail is not None,
        "address": reader.who.email,
        "choice": mails.choice(reader.conn, reader.project, reader.who.id),
        "troubles": [
            {"person_id": each.person_id, "error": each.error}
            for each in troubles
            if reader.access.manages or each.person_id == reader.who.id
        ],
    }


def write(reader: Reader, settings: Settings, batch: Batch, review_items: int) -> Mail | None:
    """Writes the reader's mail for a batch. Gives None if they want none, or nothing is left to tell."""
    person, project = reader.who, reader.project
    if person.removed or not person.email or batch.kind not in _WANTED[mails.choice(reader.conn, project, person.id)]:
        return None
    if batch.kind == "webhook":
        written = _of_webhooks(reader, settings, batch)
    else:
        written = _of_proposals(reader, settings, batch, review_items)
    if written is None:
        return None
    subject, paragraphs = written
    choosing = settings.panel_url(project, "/mail")
    text = "\n\n".join([*paragraphs, f"-- \nTo get less mail, or none:\n{choosing}\n"])
    subject = f"[{one_line(reader.caller.project_name, 40)}] {one_line(subject, 120)}"
    return Mail(person.email, subject, text, f"{project} {batch.kind} {' '.join(batch.about)}", choosing)


def _of_proposals(reader: Reader, settings: Settings, batch: Batch, review_items: int) -> tuple[str, list[str]] | None:
    conn, project = reader.conn, reader.project
    new = {about.partition(" ")[0] for about in batch.about}
    waiting = [
        header.id
        for header in proposals.headers(conn, project, "pending", None)
        if (batch.kind == "summary" or header.id in new) and _waits_for(reader, header)
    ]
    if not waiting and not review_items:
        return None
    found = proposals.by_ids(conn, project, waiting[: wording.MOST_LISTED])
    shown: list[tuple[Notice, str]] = []
    for proposal in (found[each] for each in waiting if each in found):
        url = settings.panel_url(project, page_of(proposal.id, proposal.kind))
        shown.append((notices.notice(conn, project, reader.policy, proposal, [reader.access]), url))
    list_url = settings.panel_url(project, "/approvals")
    if batch.kind == "waiting":
        return wording.waiting_mail(shown, len(waiting), list_url)
    return wording.summary_mail(shown, len(waiting), list_url, review_items, settings.panel_url(project, "/review"))


def _waits_for(reader: Reader, header: proposals.ProposalHeader) -> bool:
    # The first test is the cheap one.
    return header.asked.may_approve(reader.access) and reader.who.id in header.asked.approvers(reader.policy)


def _of_webhooks(reader: Reader, settings: Settings, batch: Batch) -> tuple[str, list[str]] | None:
    named = {about.partition(" ")[0] for about in batch.about}
    stopped = [each for each in webhooks.states(reader.conn, reader.project) if each.id in named and each.stopped_at]
    if not stopped or not reader.access.manages:
        return None
    paragraphs = [f"The webhook at {each.host} is stopped, and gets no notices: {each.last_error}." for each in stopped]
    where = settings.panel_url(reader.project, "/settings")
    return "A webhook is stopped", [*paragraphs, f"Resume it, or replace it:\n{where}"]
