"""Commands that undo and erase."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from typer import Argument, Option

from commonbrain.cli import output
from commonbrain.cli.answers import Answer
from commonbrain.cli.command import Yes, command
from commonbrain.cli.session import Session, route_to

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def _as_time(since: str | None) -> str | None:
    """Turns an age such as `2h` into an ISO time. Anything else is left for the server to read."""
    age = re.fullmatch(r"(\d{1,4}) ?([mhd])", since or "")
    if not age:
        return since
    return (datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})).isoformat()


def _log_number(typed: str) -> int:
    return int(typed.lstrip("#"))


def _print_undo(preview: Answer) -> None:
    output.diffs(preview["changes"])
    for clash in preview["clashes"]:
        where = output.place(clash["file"], clash["heading"])
        output.say("", f"Clash with #{clash['log_id']} in {where}: {clash['why']}.")


@command("undo")
def undo(
    session: Session,
    log_id: Annotated[int | None, Argument(parser=_log_number, help="the change's number in the log")] = None,
    agent: Annotated[str | None, Option(help="undo all that this agent did")] = None,
    since: Annotated[
        str | None,
        Option(metavar="WHEN", help="with --agent: an ISO time, or an age such as 30m, 2h or 1d"),
    ] = None,
    only_preview: Annotated[bool, Option("--preview", help="show what would change, and stop")] = False,
    yes: Yes = False,
) -> None:
    """Undo a change, or an agent's recent work, as a new change. Later edits by others are kept."""
    which: Answer = {"log_id": log_id, "agent": agent, "since": _as_time(since)}
    preview = session.call("GET", "/undo", **which)
    if not session.as_json:
        _print_undo(preview)
    if not preview["changes"]:
        session.show(preview, "There is nothing to undo.")
    elif only_preview:
        session.show(preview, "\nNothing was changed.")
    else:
        session.confirm("Apply this undo?", yes)
        answer = session.call("POST", "/undo", **which, expected_etag=preview["etag"])
        session.show(answer, f"\nUndone, as #{answer.get('log_id')}.")


def _find_erasable(session: Session, name: str) -> tuple[str, str]:
    """Gives the route that erases what is named, and words for all that goes. Fails if it is not there."""
    if re.fullmatch(r"#\d+", name):
        return route_to("log", name[1:]), f"the log entry {name}, and each fact that cites nothing else"
    what = f"{name} and all of its history"
    if re.fullmatch(r"(pr|tk)_[0-9a-f]{16}", name):
        route = route_to({"pr": "proposals", "tk": "tasks"}[name[:2]], name)
        session.call("GET", route)
        return route, what
    session.call("GET", route_to("files", name))
    if session.call("GET", route_to("impact", name))["facts"]:
        what += ", and each fact that cites nothing else"
    return route_to("files", name), what


@command("erase")
def erase(
    session: Session,
    path: Annotated[
        str,
        Argument(help="a note, the id of a proposal or closed task, or '#12' for logged activity"),
    ],
    yes: Yes = False,
) -> None:
    """Erase a note's text from every revision, proposal, summary and index, for good."""
    route, what = _find_erasable(session, path)
    session.confirm(f"Erase {what}? This cannot be undone.", yes)
    answer = session.call("DELETE", route)
    erased = path
    if answer.get("facts_erased"):
        erased += f", and the facts that cited only it ({answer['facts_erased']})"
    left = [f"the shared copy in {note}" for note in answer.get("shared_copies", ())]
    left += [f"{fact}, which cites it and other notes too" for fact in answer.get("facts_kept", ())]
    left += answer.get("out_of_reach", ())
    listed = "".join(f"\n  - {place}" for place in left)
    session.show(answer, f"Erased {erased}. This did not reach:{listed}")
