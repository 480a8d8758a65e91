"""Commands for grants, roles and spaces."""

from typing import Annotated

from typer import Argument, Option

from commonbrain.cli import output, previews
from commonbrain.cli.command import GROUPS, Yes, YesOrNo, command, is_yes
from commonbrain.cli.session import Session, route_to

_Target = Annotated[str, Argument(help="a space, a note, or NOTE#heading")]
_Owned = Annotated[str, Argument(help="a space, a note, NOTE#heading or, for owners, a FOLDER/")]
_Role = Annotated[str, Argument(help="the role")]
_Space = Annotated[str, Argument(help="such as Teams/sales")]

GROUPS["role"] = "Add, list and remove roles, and set what they watch"
GROUPS["space"] = "List and share spaces, and set how they approve"


@command("grant")
def grant(
    session: Session,
    subject: Annotated[str, Argument(help="everyone, role:ID, team:ID, team-agents:ID, person:ID or agent:ID")],
    target: _Owned,
    level: Annotated[
        str,
        Argument(help="none, read, propose, write or decide; or unset, so that wider grants apply again"),
    ],
    clear: Annotated[
        bool,
        Option("--clear", help="with none, also end what narrower grants still give the subject there"),
    ] = False,
) -> None:
    """Set who may do what."""
    if level.lower() == "unset":
        answer = session.call("DELETE", "/grants", subject=subject, target=target)
    else:
        answer = session.call("PUT", "/grants", subject=subject, target=target, level=level, clear=clear)
    if answer.get("still_wins") and answer["level"] == "none":
        session.warnings.append("To end them for this subject, add --clear.")
    session.show(answer, f"{answer.get('subject')} has {answer.get('level')} on {answer.get('target')}.")


@command("access")
def show_access(session: Session, target: _Target) -> None:
    """Show who reaches something, and by which grants."""
    answer = session.call("GET", "/access", target=target)

    def readable() -> None:
        rows = [{"who": who, "level": level} for who, level in answer["access"].items()]
        output.table(rows, "Nobody.", who="who", level="level")
        output.say("")
        output.table(answer["grants"], "No grants.", grant_to="subject", on="target", level="level")

    session.show(answer, readable)


@command("owners")
def show_owners(session: Session, target: _Owned = "Company") -> None:
    """Show who decides for something. `brain grant WHO TARGET decide` adds an owner."""
    answer = session.call("GET", "/owners", target=target)

    def readable() -> None:
        output.say(f"Proposals for {answer['target']} go to {', '.join(answer['asked']) or 'nobody'}.")
        output.table(answer["owners"], "It has no owners.", owner="subject", of="target")

    session.show(answer, readable)


@command("role add")
def add_role(
    session: Session,
    role: _Role,
    level: Annotated[str | None, Option(help="its level on Company (default: read)")] = None,
    yes: Yes = False,
) -> None:
    """Add a role."""
    etag = previews.show_and_confirm(session, "role", yes, add=True, role=role, level=level)
    answer = session.call("POST", "/roles", role=role, level=level, preview_etag=etag)
    session.show(answer, f"Added the role {role}.")


@command("role list")
def list_roles(session: Session) -> None:
    """List the roles, with what each watches."""
    answer = session.call("GET", "/roles")
    rows = [dict(role) for role in answer["roles"]]
    for row in rows:
        if row["watch"] is None:
            row["watch"] = "*"
    session.show(answer, lambda: output.table(rows, "No roles.", role="role", watches="watch"))


@command("role remove")
def remove_role(session: Session, role: _Role, yes: Yes = False) -> None:
    """Remove a role and its grants. It first shows what that opens and closes."""
    preview = previews.show(session, "role", role=role)
    session.confirm(f"Remove the role {role} and its grants?", yes)
    answer = session.call("DELETE", route_to("roles", role), preview_etag=preview["etag"])
    session.show(answer, f"Removed the role {role}.")


@command("role watch")
def set_watch(
    session: Session,
    role: _Role,
    targets: Annotated[list[str] | None, Argument(help="company files or FILE#heading; * for all of them")] = None,
) -> None:
    """Set which of the company files reach a role's delta."""
    answer = session.call("PUT", route_to("roles", role, "watch"), targets=targets or [])
    watched = ", ".join(answer["watch"]) or "none of the company files"
    session.show(answer, f"{answer['role']} watches {watched}.")


@command("space list")
def list_spaces(session: Session) -> None:
    """List the spaces that you can read."""
    answer = session.call("GET", "/spaces")
    columns = output.columns("space", "access", "owner", "you_decide", "second_person")
    session.show(answer, lambda: output.table(answer["spaces"], "No spaces.", **columns))


@command("space set")
def set_space(
    session: Session,
    space: _Space,
    second_person: Annotated[YesOrNo, Option(help="whether it needs one")],
) -> None:
    """Set whether a proposal needs the yes of someone other than its author's person."""
    answer = session.call("PATCH", route_to("spaces", space), second_person=is_yes(second_person))
    needs = "needs" if is_yes(second_person) else "does not need"
    session.show(answer, f"{answer.get('space')} {needs} a second person.")


@command("space share")
def share_space(
    session: Session,
    space: _Space,
    subject: Annotated[str, Argument(help="person:ID, team:ID or everyone")],
    level: Annotated[str, Argument(help="read, propose or write; none revokes at once")],
) -> None:
    """Offer access to a space. Its recipient approves."""
    answer = session.call("POST", "/shares/space", space=space, subject=subject, access=level)
    session.show(answer, f"{subject} has {level} on {space}.")
