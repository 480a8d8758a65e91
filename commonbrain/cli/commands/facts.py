"""Commands for facts, and the sources behind them."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from commonbrain.cli import local_files, output
from commonbrain.cli.answers import Answer, Failure
from commonbrain.cli.command import GROUPS, Yes, command
from commonbrain.cli.session import Session, route_to
from commonbrain.core.rules import encoding, limits
from commonbrain.core.rules.refusal import Refusal

if TYPE_CHECKING:
    from commonbrain.facts.rules.exchange import SourceFile

GROUPS["facts"] = "See, propose, correct and retract facts"

_Fact = Annotated[str, Argument(help="the fact's path")]
_From = Annotated[
    str | None,
    Option("--from", metavar="DAY", help="the first day, month or year in which it holds"),
]
_Until = Annotated[str | None, Option("--until", metavar="DAY", help="the last")]
_Confidence = Annotated[float | None, Option(help="from 0 to 1")]

_SHOWN_FIELDS = (
    "statement",
    "state",
    "reason",
    "valid_from",
    "valid_until",
    "confidence",
    "pinned",
    "supersedes",
    "superseded_by",
    "sensitivity",
    "author",
)


@command("facts list")
def list_facts(
    session: Session,
    within: Annotated[str | None, Option(metavar="SPACE", help="a space or a folder")] = None,
    state: Annotated[
        str | None, Option(help="current (default), upcoming, ended, superseded, retracted or all")
    ] = None,
    as_of: Annotated[str | None, Option(metavar="DAY", help="those that held on this day")] = None,
    believed_on: Annotated[str | None, Option(metavar="WHEN", help="as they stood at this log id or time")] = None,
    limit: Annotated[int | None, Option(help="how many (default: 100)")] = None,
    after: Annotated[str | None, Option(metavar="PATH", help="those that follow this one")] = None,
) -> None:
    """List facts."""
    answer = session.call(
        "GET",
        "/facts",
        within=within,
        state=state,
        as_of=as_of,
        believed_on=believed_on,
        limit=limit,
        after=after,
    )

    def readable() -> None:
        columns = {"fact": "path", "state": "state", "from": "valid_from", "until": "valid_until"}
        output.table(answer["facts"], "No facts.", **columns, stale="stale", statement="statement")
        if "next_after" in answer:
            output.say(f"More: --after '{answer['next_after']}'")

    session.show(answer, readable)


@command("facts show")
def show_fact(session: Session, path: _Fact) -> None:
    """Show a fact with the passages that it cites."""
    fact = session.call("GET", route_to("facts", path))

    def readable() -> None:
        output.fields(**{name: fact.get(name) for name in _SHOWN_FIELDS})
        for cited in fact["sources"]:
            where = output.place(cited["path"], cited["heading"])
            if not cited["current"]:
                where += ", which has changed since"
            if not cited["hash_verified"]:
                where += ", DAMAGED"
            output.say("", f"Cites {where}:", cited["content"])

    session.show(fact, readable)


@command("facts add")
def add_fact(
    session: Session,
    statement: Annotated[str, Argument(help="one sentence")],
    evidence: Annotated[list[str], Argument(metavar="SOURCE", help="a hit's source, a note, or NOTE#heading")],
    space: Annotated[str | None, Option(help="where it belongs (default: Company)")] = None,
    supersedes: Annotated[str | None, Option(metavar="PATH", help="the fact that it replaces")] = None,
    valid_from: _From = None,
    valid_until: _Until = None,
    confidence: _Confidence = None,
) -> None:
    """Propose a fact."""
    answer = session.call(
        "POST",
        "/facts",
        statement=statement,
        evidence=evidence,
        space=space,
        supersedes=supersedes,
        valid_from=valid_from,
        valid_until=valid_until,
        confidence=confidence,
    )
    session.show(answer, "")


@command("facts correct")
def correct_fact(
    session: Session,
    path: _Fact,
    statement: Annotated[str | None, Argument(help="the new wording")] = None,
    valid_from: _From = None,
    valid_until: _Until = None,
    confidence: _Confidence = None,
    yes: Yes = False,
) -> None:
    """Change a fact's wording, days or confidence. `none` takes a day away."""
    fact = session.call("GET", route_to("facts", path))
    session.confirm(f'Correct "{fact["statement"]}"?', yes)
    answer = session.call(
        "PATCH",
        route_to("facts", path),
        statement=statement,
        valid_from=valid_from,
        valid_until=valid_until,
        confidence=confidence,
        expected_etag=fact["etag"],
    )
    session.show(answer, f"Corrected {fact['path']}.")


@command("facts pin")
def pin_fact(
    session: Session,
    path: _Fact,
    off: Annotated[bool, Option("--off", help="take the pin away")] = False,
) -> None:
    """Raise a fact in search."""
    answer = session.call("POST", route_to("facts", path, "pin"), pinned=not off)
    state = "not pinned" if off else "pinned"
    session.show(answer, f"{answer.get('path')} is {state}.")


@command("facts demote")
def demote_fact(session: Session, path: _Fact) -> None:
    """Lower a fact's confidence to 0.4 at most, and its place in search with it."""
    answer = session.call("POST", route_to("facts", path, "demote"))
    session.show(answer, f"Demoted {answer.get('path')}.")


@command("facts retract")
def retract_fact(
    session: Session,
    path: _Fact,
    reason: Annotated[str | None, Option(help="why it is wrong")] = None,
    yes: Yes = False,
) -> None:
    """Mark a fact as wrong. Search stops giving it, and each agent that was sent it is told."""
    fact = session.call("GET", route_to("facts", path))
    session.confirm(f'Retract "{fact["statement"]}"?', yes)
    route = route_to("facts", path, "retract")
    answer = session.call("POST", route, reason=reason, expected_etag=fact["etag"])
    session.show(answer, f"Retracted. `brain impact {fact['path']}` lists what relied on it.")


def _checked_text(source: "SourceFile", folder: Path) -> str:
    """Checks a source's hash, and gives the text of the very bytes that were hashed.

    For a file that cannot be a note, it gives a sentence that cites the hash.
    """
    file = folder / Path(source.path).expanduser()
    if not file.is_file():
        raise Failure(f"The source {source.ref} is missing: no file {file}. Nothing was applied.")
    with file.open("rb") as opened:
        # UTF-16 with CRLF takes up to four bytes for each one that is stored.
        start = opened.read(4 * limits.NOTE_BYTES)
        digest = hashlib.sha256(start)
        for more in iter(lambda: opened.read(limits.MIB), b""):
            digest.update(more)
    if digest.hexdigest() != source.sha256:
        raise Failure(
            f"The source {source.ref} has changed: the SHA-256 of {file} is {digest.hexdigest()}. Nothing was applied."
        )
    if len(start) < 4 * limits.NOTE_BYTES and not start.startswith(b"%PDF"):
        with suppress(ValueError):
            text = encoding.decode(start)
            if len(text.encode()) < limits.NOTE_BYTES:
                return text
    return f"The file {file.name}, with the SHA-256 {source.sha256}. Its text is not kept here."


def _manifest_outcome(answer: Answer, sources: int) -> str:
    lines = [f"Sources verified: {sources}. Facts applied: {len(answer.get('applied', ()))}."]
    if answer.get("unchanged"):
        lines.append(f"Unchanged: {len(answer['unchanged'])}.")
    reasons = {
        "retracted": "retracted",
        "erased": "erased",
        "unsourced": "their sources were removed or erased",
    }
    for field, reason in reasons.items():
        if answer.get(field):
            lines.append(f"Left out, as {reason}: {', '.join(answer[field])}.")
    if answer["redacted"]:
        lines.append(f"Credentials redacted in the sources: {answer['redacted']}.")
    return " ".join(lines)


@command("facts apply")
def apply_manifest(
    session: Session,
    manifest: Annotated[Path, Argument(readable=False, help="a manifest of Commonbrain or ocbrain")],
    into: Annotated[str | None, Option(metavar="SPACE", help="where the facts go (default: Company)")] = None,
    allow_hosted_egress: Annotated[
        bool,
        Option(
            "--allow-hosted-egress",
            help="let hosted models see the facts that are marked hosted_ok",
        ),
    ] = False,
    allow_hosted_sources: Annotated[
        bool,
        Option(
            "--allow-hosted-sources",
            help="and the whole of each new source that only those facts cite",
        ),
    ] = False,
) -> None:
    """Check the hash of every source in a manifest, then apply all of its facts or none."""
    from commonbrain.facts.rules import exchange

    try:
        parsed, _ = exchange.parse(exchange.Manifest, local_files.read_text(str(manifest)))
    except Refusal as refusal:
        raise Failure(f"{manifest}: {refusal}", refusal.result) from None
    texts = {source.ref: _checked_text(source, manifest.parent) for source in parsed.sources}
    answer = session.call(
        "POST",
        "/manifests",
        manifest=parsed.model_dump(),
        texts=texts,
        space=into,
        allow_hosted_egress=allow_hosted_egress,
        allow_hosted_sources=allow_hosted_sources,
    )
    session.show(answer, _manifest_outcome(answer, len(texts)))
