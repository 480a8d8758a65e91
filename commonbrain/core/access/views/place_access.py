"""Shows who reaches a space, a note or a heading, and by which grants."""

from typing import NotRequired

from typing_extensions import TypedDict

from commonbrain.core.access.rules import etags, readers
from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import Grant, GrantName, LevelName
from commonbrain.core.access.store.live_keys import keyless_agents
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.views.entries import place_name
from commonbrain.core.notes.rules import company_files, paths
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.notes.rules.note import space_of
from commonbrain.core.notes.store.notes import Place
from commonbrain.core.rules.refusal import Refusal


class ShownGrant(TypedDict):
    """A subject's level on a space, a note or a heading."""

    subject: str
    target: str
    level: GrantName


class PlaceAccess(TypedDict):
    """Who reaches a place, and the grants on it, above it and inside it."""

    target: str
    sensitivity: Sensitivity
    etag: str
    readers: str
    access: dict[str, LevelName]
    grants: list[ShownGrant]
    # If a subject was asked about: the grants that outrank its own on this place.
    still_wins: NotRequired[list[ShownGrant]]


def place_of(reader: Reader, target: str) -> Place:
    """Finds the space, note or `NOTE#heading` that a text names. Refuses one that is hidden."""
    file, heading = paths.split_target(target)
    if not heading and paths.names_a_space(file) and not paths.folder(file).inside:
        target_id = paths.space(file)
    else:
        target_id = reader.open(paths.note(file)).find(heading).id
    place = reader.places([target_id]).get(target_id)
    if place is None:
        raise Refusal("NOT_FOUND", "No such space or note.")
    return place


def describe(reader: Reader, target: str) -> PlaceAccess:
    """Tells who reaches a place, and lists the grants that bear on it."""
    place, policy = place_of(reader, target), reader.policy
    levels = {
        who.subject: Access(policy, who).level(place.chain, place.sensitivity) for who in policy.principals.values()
    }
    keyless = keyless_agents(reader.conn, reader.project)
    return {
        "target": place_name(place),
        "sensitivity": place.sensitivity,
        "etag": etags.of_grants(policy, place.chain[0]),
        "readers": readers.in_words(policy, place.chain, place.sensitivity, keyless),
        "access": {
            subject: level.word for subject, level in sorted(levels.items()) if level and subject not in keyless
        },
        "grants": _grants_around(reader, place),
    }


def _grants_around(reader: Reader, place: Place) -> list[ShownGrant]:
    """Lists the grants on a place, above it and inside it, whose targets the reader may read."""
    space = space_of(place.chain)
    grants = [grant for grant in reader.policy.grant_rows.values() if grant.space == space]
    readable = reader.places(grant.target for grant in grants)
    shown: list[ShownGrant] = []
    for grant in sorted(grants, key=_starter_files_first):
        granted = readable.get(grant.target)
        if granted and (grant.target in place.chain or place.chain[0] in granted.chain):
            shown.append({"subject": grant.subject, "target": place_name(granted), "level": grant.word})
    return shown


def _starter_files_first(grant: Grant) -> tuple[bool, str, str]:
    return grant.note_id not in company_files.FILES, grant.target, grant.id
