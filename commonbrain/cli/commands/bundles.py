"""Commands that move evidence between brains, as a file."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from commonbrain.cli.answers import Failure
from commonbrain.cli.command import GROUPS, command
from commonbrain.cli.session import Session

GROUPS["bundle"] = "Export notes as a bundle of evidence, or import one"


def _redactions(count: int) -> str:
    if not count:
        return ""
    return f" Credentials redacted: {count}."


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


@command("bundle export")
def export_bundle(
    session: Session,
    file: Annotated[Path, Argument(readable=False, help="a new file, which only you will be able to read")],
    notes: Annotated[list[str], Argument(metavar="NOTE", help="paths or ids")],
    include_confidential: Annotated[
        bool,
        Option("--include-confidential", help="allow confidential notes; restricted ones never leave"),
    ] = False,
) -> None:
    """Write the named notes to a bundle, all or none, with credentials redacted."""
    with open(file, "x", encoding="utf-8", opener=_open_private) as opened:
        try:
            answer = session.call("POST", "/bundles/export", notes=notes, include_confidential=include_confidential)
            bundle = answer.pop("bundle")
            json.dump(bundle, opened, ensure_ascii=False, separators=(",", ":"))
        except BaseException:
            file.unlink()
            raise
    count = bundle["item_count"]
    answer |= {"file": str(file), "item_count": count, "payload_hash": bundle["payload_hash"]}
    session.show(answer, f"Notes written to {file}: {count}.{_redactions(answer['redacted'])}")


@command("bundle import")
def import_bundle(
    session: Session,
    file: Annotated[Path, Argument(readable=False, help="a bundle from Commonbrain or ocbrain")],
    into: Annotated[str | None, Option(metavar="SPACE", help="where the evidence goes (default: Company)")] = None,
    apply: Annotated[bool, Option("--apply", help="store it; without this, nothing is changed")] = False,
) -> None:
    """Add a bundle's items as confidential evidence. It is a dry run unless you add --apply."""
    from commonbrain.facts.rules.exchange import BUNDLE_BYTES

    with file.open("rb") as opened:
        data = opened.read(BUNDLE_BYTES + 1)
    if len(data) > BUNDLE_BYTES:
        raise Failure(f"{file} is over 20 MB, which is the most that a bundle holds.")
    answer = session.call("POST", "/bundles/import", body=data, space=into, apply=apply)
    counts = f"{len(answer.get('added', ()))} new, {answer.get('duplicates')} already there"
    if answer.get("erased_before"):
        counts += f", {answer['erased_before']} left out as erased"
    outcome = f"{counts}.{_redactions(answer['redacted'])}"
    if apply:
        session.show(answer, f"Imported into {answer.get('space')}: {outcome}")
    else:
        session.show(answer, f"Dry run: {outcome} Add --apply to store it.")
