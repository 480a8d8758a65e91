"""Commands for sources that stay in step."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from commonbrain.cli import etag_cache, mirror_progress, output
from commonbrain.cli.answers import Answer, Failure
from commonbrain.cli.command import GROUPS, Yes, command
from commonbrain.cli.session import Session, at_terminal, route_to

GROUPS["source"] = "Keep notes in step with a folder, a Git repository or an rclone remote"

Only = Annotated[
    list[str] | None,
    Option(metavar="PATTERN", help="take only this file or folder, such as docs or '*.md'; repeatable"),
]
Label = Annotated[
    Literal["normal", "confidential", "restricted"] | None, Option(help="its notes get at least this label")
]
Wait = Annotated[bool, Option("--wait", help="wait until it is in step, and say what changed")]
_NAMING = "its id, its address, or the folder that it fills"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@command("source add")
def add(
    session: Session,
    address: Annotated[
        str,
        Argument(metavar="PATH_OR_URL", help="a folder of the server, a Git address, or a remote such as drive:Docs"),
    ],
    into: Annotated[str, Option(metavar="SPACE", help="a space or a folder; it decides who reads the notes")],
    wait: Wait = False,
    branch: Annotated[str | None, Option(help="for Git; by default the repository's own")] = None,
    token: Annotated[bool, Option("--token", help="for Git: ask for an access token, or read it from a pipe")] = False,
    only: Only = None,
    every: Annotated[str | None, Option(metavar="TIME", help="how often to look, such as 1d (default: 5m)")] = None,
    sensitivity: Label = None,
    kind: Annotated[
        Literal["folder", "git", "rclone"] | None, Option(help="`folder` reads a Git checkout's files, not its commits")
    ] = None,
    yes: Yes = False,
) -> int:
    """Mirror a folder, a Git repository or an rclone remote into a space. Adding it again changes its settings."""
    given = {"branch": branch, "only": only, "sensitivity": sensitivity, "kind": kind, **_located(address)}
    if every:
        given["every_seconds"] = _seconds(every)
    readers = session.call("GET", "/readers", into=into, sensitivity=sensitivity)
    say = output.warn if session.as_json else output.say
    say(f"Its notes go into {readers['into']}, where they are read by {readers['in_words']}.")
    if at_terminal():
        session.confirm("Go on?", yes)
    if token:
        given["token"] = session.ask_secret("Access token")
    added = session.call("POST", "/sources", into=into, **given)
    added["readers"] = readers["readers"]
    if added["kind"] == "git" and added["address"].startswith("/"):
        say("It is a Git repository, so its commits are mirrored. For its files as they stand, use --kind folder.")
    if not wait:
        session.show(added, f"Mirroring it as {added['source_id']}. `brain source list` shows how far it is.")
        return 0
    ended = _ended(session, added["source_id"])
    session.show(added | ended | {"status": _status([ended])}, lambda: _say_rounds([ended]))
    return _exit_status([ended])


def _seconds(every: str) -> int:
    found = re.fullmatch(r"(\d{1,7}) ?([smhd])", every.strip().lower())
    if found is None:
        raise Failure("--every takes a number and a unit, such as 30s, 5m, 2h or 1d.")
    return int(found[1]) * _SECONDS[found[2]]


def _located(address: str) -> Answer:
    """Gives the address as the server needs it: a folder's whole path, or a remote with its configuration."""
    from commonbrain.core.rules.refusal import Refusal
    from commonbrain.mirrors.rules import remotes

    if ":" not in address or os.path.exists(address):
        return {"address": os.path.abspath(os.path.expanduser(address))}
    if remotes.name_in(address.removeprefix("rclone:")):
        address = address.removeprefix("rclone:")
    name = remotes.name_in(address)
    if not name or name.startswith(":"):
        return {"address": address}
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    file = Path(os.environ.get("RCLONE_CONFIG") or folder / "rclone" / "rclone.conf")
    try:
        configuration = remotes.sections(file.read_text("utf-8-sig") if file.exists() else "")
    except Refusal as refusal:
        raise Failure(f"{file}: {refusal}") from None
    prefix = f"RCLONE_CONFIG_{name.upper()}_"
    for variable, value in os.environ.items():
        if variable.startswith(prefix):
            configuration.read_dict({name: {variable.removeprefix(prefix): value}})
    return {"address": address, "rclone_config": remotes.needed_for(name, remotes.written(configuration))}


def _ended(session: Session, source_id: str) -> Answer:
    route = route_to("sources", source_id)
    mirror_progress.wait(session, route)
    return mirror_progress.with_files(session, route, remarks=True)


def _status(sources: list[Answer]) -> str:
    if any(source["state"] == "failing" for source in sources):
        return "ERROR"
    return "ok"


def _exit_status(sources: list[Answer]) -> int:
    """Says why each source that failed did, and gives 1 if any did. A file that is left out is no failure."""
    for source in sources:
        if source["state"] == "failing":
            output.warn(f"{source['address']}: {source['reason']}")
    return int(_status(sources) != "ok")


def _say_rounds(sources: list[Answer]) -> None:
    for source in sources:
        if source["state"] == "failing":
            continue
        changes = mirror_progress.tally(source["counts"]) or "no change"
        output.say(f"{source['address']} → {source['into']}: {changes}.")
        _say_files([file for file in source["files"] if file["outcome"] != "skipped"])
        if source["counts"]["skipped"]:
            output.say(f"`brain source list {source['id']}` says what was skipped, and why.")


def _say_files(files: list[Answer]) -> None:
    for file in files:
        output.say(f"  {file['file']}: {file['reason']}")
    if any(file["outcome"] == "kept" for file in files):
        output.say("To take the source's text for a note that is kept: `brain source sync --replace NOTE`.")


def _named(session: Session, name: str | None) -> list[Answer]:
    """Gives the sources that a name can mean, or all of them."""
    sources: list[Answer] = session.call("GET", "/sources")["sources"]
    if name is None:
        return sources
    spellings = {name.rstrip("/").casefold(), os.path.abspath(name).casefold(), name.removeprefix("file://").casefold()}
    named = [each for each in sources if spellings & {each[key].casefold() for key in ("id", "address", "into")}]
    if not named:
        raise Failure("No such source. `brain source list` shows them.")
    return named


@command("source sync")
def sync(
    session: Session,
    source: Annotated[str | None, Argument(help=f"{_NAMING}; by default all")] = None,
    wait: Wait = False,
    replace: Annotated[
        list[str] | None,
        Option(metavar="NOTE", help="give up the edits in this note, which `brain show` has shown you"),
    ] = None,
) -> int:
    """Look at the sources now, and try again the files that were left out."""
    seen = [{"path": path, "etag": etag_cache.recall(session, path)} for path in replace or ()]
    for note in seen:
        if not note["etag"]:
            raise Failure(f"See what would be lost first: `brain show {note['path']}`.")
    asked = [
        session.call("POST", route_to("sources", each["id"], "sync"), replace=seen) for each in _named(session, source)
    ]
    if not asked:
        session.show({"status": "ok", "sources": []}, "There is no source yet. `brain source add` adds one.")
        return 0
    if not wait:
        session.show({"status": "ok", "sources": asked}, "Looking now. `brain source list` shows how far it is.")
        return 0
    ended = [_ended(session, each["id"]) for each in asked]
    session.show({"status": _status(ended), "sources": ended}, lambda: _say_rounds(ended))
    return _exit_status(ended)


@command("source list")
def list_sources(
    session: Session, source: Annotated[str | None, Argument(help=f"{_NAMING}; lists what it left out")] = None
) -> None:
    """List the sources, with how far each is and what was left out."""
    sources = [
        mirror_progress.with_files(session, route_to("sources", each["id"]), remarks=True)
        for each in _named(session, source)
    ]

    def readable() -> None:
        if not sources:
            output.say("There is no source yet. `brain source add` adds one.")
        for each in sources:
            output.say(f"{each['id']}  {each['address']} → {each['into']}", f"  {_standing(each)}")
            _say_files([file for file in each["files"] if source or file["outcome"] != "skipped"])

    session.show({"status": "ok", "sources": sources}, readable)


def _standing(source: Answer) -> str:
    parts = [mirror_progress.progress(source), f"{source['files_here']} here", f"{source['left_out']} left out"]
    if "synced_at" in source:
        parts.append(f"last in step {output.time(source['synced_at'])} UTC")
    return f"{', '.join(parts)}. {source.get('reason', '')}".strip()


@command("source remove")
def remove(
    session: Session,
    source: Annotated[str, Argument(help=_NAMING)],
    trash: Annotated[bool, Option("--trash", help="also move its unedited notes into the trash")] = False,
    yes: Yes = False,
) -> None:
    """Stop mirroring a source, and forget its credential. Its notes stay, unless you add --trash."""
    named, *others = _named(session, source)
    if others:
        raise Failure(f"That names several sources. Give one id: {', '.join(each['id'] for each in [named, *others])}.")
    fate = "Its unedited notes go into the trash." if trash else "Its notes stay."
    session.confirm(f"Stop mirroring {named['address']}? {fate}", yes)
    removed = session.call("DELETE", route_to("sources", named["id"]), trash=trash)
    session.show(removed, f"Removed. {fate}")
