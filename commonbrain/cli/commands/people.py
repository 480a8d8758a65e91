"""Commands for people and their teams."""

from typing import Annotated

from typer import Argument, Option

from commonbrain.cli import output, previews
from commonbrain.cli.answers import Answer
from commonbrain.cli.command import GROUPS, Yes, command
from commonbrain.cli.commands.keys import show_key
from commonbrain.cli.session import Session, route_to

GROUPS["person"] = "Add, change, list and remove people"

_Names = list[str] | None
Person = Annotated[str, Argument(metavar="ID", help="a-z, 0-9 and hyphens")]
Teams = Annotated[_Names, Option("--team", help="a team that they belong to; repeat it, or use commas")]
Leads = Annotated[_Names, Option("--lead", metavar="TEAM", help="a team whose proposals they decide")]
Roles = Annotated[_Names, Option("--role", help="a role (default: member)")]
Name = Annotated[str | None, Option(help="their name")]
Email = Annotated[str | None, Option(help="their address, for invitations, notices and the intake")]
Restore = Annotated[bool, Option("--restore", help="bring back a removed person, with their private notes")]


def with_commas(**lists: _Names) -> Answer:
    """Joins each list that was given, and leaves out the others."""
    return {field: ",".join(names) for field, names in lists.items() if names}


@command("person add")
def add_person(
    session: Session,
    person_id: Person,
    teams: Teams = None,
    leads: Leads = None,
    roles: Roles = None,
    name: Name = None,
    email: Email = None,
    yes: Yes = False,
    restore: Restore = False,
) -> None:
    """Add a person, with a key and a private space. It first shows what they will reach."""
    memberships = with_commas(teams=teams, leads=leads, roles=roles)
    person = {"person_id": person_id, "restore": restore, **memberships}
    etag = previews.show_and_confirm(session, "person", yes, add=True, **person)
    answer = session.call("POST", "/people", **person, name=name, email=email, preview_etag=etag)
    show_key(session, answer)


@command("person set")
def set_person(
    session: Session,
    person_id: Person,
    teams: Teams = None,
    leads: Leads = None,
    roles: Roles = None,
    name: Name = None,
    email: Email = None,
    yes: Yes = False,
) -> None:
    """Change a person. A list that you give replaces theirs, and --team "" empties it. It first shows what changes."""
    memberships = with_commas(teams=teams, leads=leads, roles=roles)
    etag = previews.show_and_confirm(session, "person", yes, person_id=person_id, **memberships)
    route = route_to("people", person_id)
    answer = session.call("PATCH", route, **memberships, name=name, email=email, preview_etag=etag)

    def readable() -> None:
        output.fields(person=person_id, roles=answer["roles"], teams=answer["teams"], leads=answer["leads"])

    session.show(answer, readable)


@command("person list")
def list_people(session: Session) -> None:
    """List people, with their teams and agents."""
    answer = session.call("GET", "/people")
    columns = {"person": "person_id"}
    columns |= output.columns("name", "roles", "teams", "leads", "agents", "removed")
    session.show(answer, lambda: output.table(answer["people"], "Nobody yet.", **columns))


@command("person remove")
def remove_person(
    session: Session,
    person_id: Annotated[str, Argument(metavar="ID", help="the person")],
    yes: Yes = False,
) -> None:
    """End a person's access and their agents', at once. Their notes are kept."""
    session.confirm(f"Remove {person_id}, and revoke their keys and their agents'?", yes)
    answer = session.call("DELETE", route_to("people", person_id))
    session.show(answer, f"Removed {person_id}. Their notes are kept.")
