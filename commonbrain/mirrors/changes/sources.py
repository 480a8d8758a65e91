"""Adds and removes sources."""

from dataclasses import replace
from typing import ClassVar

from typing_extensions import TypedDict

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import OWNER, Level
from commonbrain.core.ledger.changes.change import AdminOp
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.rules.kinds import Sensitivity, strictest
from commonbrain.core.rules.refusal import Refusal
from commonbrain.mirrors import store
from commonbrain.mirrors.marks import Marks
from commonbrain.mirrors.rules import mirror as rules
from commonbrain.mirrors.rules.mirror import Mirror, SourceKind

_MOST_SOURCES = 200
_EVERY_SECONDS = 300


def check_may_reach(access: Access, kind: SourceKind, address: str) -> None:
    """Keeps the server's disk for its owner. An rclone configuration can name that disk too, or a program to run."""
    if access.who.id != OWNER and (kind != "git" or address.startswith("/")):
        why = "Only the server's owner key adds a folder of the server, or an rclone remote. "
        raise Refusal("FORBIDDEN", f"{why}For a folder on your own machine, use `brain import`.")


class SourceAdded(TypedDict):
    """A source, and whether it was there already and now has these settings."""

    source_id: str
    kind: SourceKind
    address: str
    into: str
    existed: bool


class AddSource(AdminOp, stored_as="AddSource"):
    """Starts to mirror a tree into a folder, as its author. The same pair again gets the settings that are given.

    Its label only rises, so that renewing a token opens nothing.
    """

    kind: SourceKind
    address: str
    into: str
    sensitivity: Sensitivity = "normal"
    # Of these, None keeps what is stored. The credential is encrypted.
    branch: str | None = None
    patterns: list[str] | None = None
    every_seconds: int | None = None
    credential: str | None = None

    credentials: ClassVar[set[str]] = {"credential"}
    knows_repeats: ClassVar[bool] = True

    def authorise(self, access: Access) -> None:
        super().authorise(access)
        check_may_reach(access, self.kind, self.address)

    def apply(self, pending: PendingChange) -> SourceAdded:
        into = paths.folder(self.into)
        if pending.access.level((into.space,)) < Level.WRITE:
            why = f"A source writes as you do, and you may not write in {into.space} without approval."
            raise Refusal("FORBIDDEN", why)
        conn, project = pending.connection(), pending.project
        # A source that is removed and added again has its old id, and so its old notes.
        source_id = f"src_{Marks(pending.settings, project).of('source', self.kind, self.address, into.key)[:16]}"
        old = store.load(conn, project, source_id)
        if old is None and len(store.source_ids(conn, project)) >= _MOST_SOURCES:
            raise Refusal("TOO_LARGE", f"A project has at most {_MOST_SOURCES} sources.")
        new = Mirror(source_id, project, self.kind, self.address, str(into), "", every_seconds=_EVERY_SECONDS)
        before = old or new
        given = self.model_dump(include={"branch", "patterns", "every_seconds", "credential"}, exclude_none=True)
        label = strictest(before.sensitivity, self.sensitivity)
        mirror = replace(before, author_id=pending.author.id, sensitivity=label, **given)
        pending.then(lambda writer: store.save(writer, mirror))
        if label != before.sensitivity:
            pending.then(lambda writer: store.forget_stamps(writer, source_id))
        pending.effects.jobs.append(rules.job(project, source_id))
        pending.tell_admins(f"Set up the source {source_id}", source_id)
        existed = old is not None
        return {
            "source_id": source_id,
            "kind": self.kind,
            "address": self.address,
            "into": str(into),
            "existed": existed,
        }


class SourceRemoved(TypedDict):
    """The source that no longer syncs."""

    source_id: str


class RemoveSource(AdminOp, stored_as="RemoveSource"):
    """Forgets a source and its credential. With `trash`, its unedited notes go into the trash first."""

    source_id: str
    trash: bool = False

    knows_repeats: ClassVar[bool] = True

    def apply(self, pending: PendingChange) -> SourceRemoved:
        source = store.load(pending.connection(), pending.project, self.source_id)
        if source is None or source.is_import or not rules.is_shown(source, pending.access):
            raise Refusal("NOT_FOUND", rules.NO_SUCH_SOURCE)
        if self.trash:
            pending.then(lambda conn: store.mark_leaving(conn, source.id))
        else:
            pending.then(lambda conn: store.delete(conn, source.id))
        pending.effects.jobs.append(rules.job(pending.project, source.id))
        pending.tell_admins(f"Removed the source {source.id}", source.id)
        return {"source_id": source.id}
