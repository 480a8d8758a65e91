"""Commands that invite people, and let them back in."""

from typing import Annotated

from typer import Argument, Option

from commonbrain.cli import output, previews
from commonbrain.cli.answers import Answer
from commonbrain.cli.command import Yes, command
from commonbrain.cli.commands.people import Email, Leads, Name, Person, Restore, Roles, Teams, with_commas
from commonbrain.cli.session import Session, route_to

_Known = Annotated[str, Argument(metavar="ID", help="the person")]
_NoMail = Annotated[bool, Option("--no-mail", help="do not mail the link, and ask its holder for no mailed code")]


def _show_link(session: Session, answer: Answer) -> None:
    def readable() -> None:
        if "url" not in answer:
            return
        passing = "Pass it on privately: whoever opens it gets in as them."
        if answer["mailed_to"]:
            passing = f"It was mailed to {answer['mailed_to']}."
        first = f"This link lets {answer['person_id']} in once, until {answer['expires_at']}:"
        output.say(first, "", f"  {answer['url']}", "", passing)

    session.show(answer, readable)


@command("person invite")
def invite(
    session: Session,
    person_id: Person,
    teams: Teams = None,
    leads: Leads = None,
    roles: Roles = None,
    name: Name = None,
    email: Email = None,
    no_mail: _NoMail = False,
    yes: Yes = False,
    restore: Restore = False,
) -> None:
    """Add a person, with a link by which they join. Run it again for a new link."""
    listed = session.call("GET", "/people")["people"]
    is_here = any(each["person_id"] == person_id.lower() and not each.get("removed") for each in listed)
    person = {"person_id": person_id, **with_commas(teams=teams, leads=leads, roles=roles)}
    if not is_here:
        person["restore"] = restore
    etag = previews.show_and_confirm(session, "person", yes, add=not is_here, **person)
    described = {"name": name, "email": email, "mail": not no_mail, "preview_etag": etag}
    _show_link(session, session.call("POST", "/invitations", **person, **described))


@command("person recover")
def recover(session: Session, person_id: _Known, no_mail: _NoMail = False, yes: Yes = False) -> None:
    """Let a person back in, with a link that replaces their passkeys. They are told."""
    session.confirm(f"Make a link that signs in as {person_id}, and opens their private notes?", yes)
    _show_link(session, session.call("POST", route_to("people", person_id, "recovery"), mail=not no_mail))


@command("person invitations")
def list_invitations(session: Session) -> None:
    """List the invitations that have not been used."""
    answer = session.call("GET", "/invitations")
    columns = {"person": "person_id"} | output.columns("invited_by", "mailed_to", "expires_at", "expired")
    session.show(answer, lambda: output.table(answer["invitations"], "No invitation is open.", **columns))


@command("person withdraw")
def withdraw(session: Session, person_id: _Known) -> None:
    """Stop a person's open invitation from working."""
    session.show(session.call("DELETE", route_to("invitations", person_id)), "The invitation no longer works.")
