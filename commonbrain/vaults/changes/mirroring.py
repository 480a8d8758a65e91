"""One round with a backup remote: take in the commits that were made there, then add the log's on top."""

import asyncio
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from commonbrain.analysis.rules.remotes import Remote
from commonbrain.core.access.rules.policy import REMOTE
from commonbrain.core.access.store import callers
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.access.views.reader import Reader, read
from commonbrain.core.db.database import Conn, Database, snapshot
from commonbrain.core.db.encryption import unseal
from commonbrain.core.ledger.changes.commit import commit
from commonbrain.core.notes.rules import paths
from commonbrain.core.rules.jobs import Job
from commonbrain.core.rules.refusal import Refusal
from commonbrain.settings import Settings
from commonbrain.vaults.changes import pushing
from commonbrain.vaults.changes.planning import Planner
from commonbrain.vaults.git import edits
from commonbrain.vaults.git.importing import importing
from commonbrain.vaults.git.mirror import Mirror
from commonbrain.vaults.git.repository import EMPTY_TREE, Logged
from commonbrain.vaults.rules import layout
from commonbrain.vaults.rules.edits import Edit
from commonbrain.vaults.rules.layout import BRANCH, Commit
from commonbrain.vaults.rules.names import Files
from commonbrain.vaults.store import folders, remotes
from commonbrain.vaults.store.history import is_logged
from commonbrain.vaults.store.remotes import BackupRemote
from commonbrain.vaults.views.commits import History

T = TypeVar("T")

_MATCH = "Match the brain\n\nWhat was edited here waits there as a proposal, and returns once it is approved."
_ANOTHER_PROJECT = "That branch is another project's backup. Connect another, or another branch."
_AHEAD = (
    "The remote holds changes that this server does not, as when one was restored from a backup. "
    "Copy what you need from it, then run `brain remote sync`, which makes its files match this server."
)

# A remote that hangs must not take the threads on which everything else reaches PostgreSQL.
_git_threads = ThreadPoolExecutor(4, "remote")


@dataclass(frozen=True)
class _Built:
    """The newest commit to push, and where the log stood."""

    tip: str
    seq: int
    hash: str
    # Whether earlier commits may hold what the remote can no longer read.
    restarted: bool


def discard_mirror(remote_id: str) -> None:
    """Removes the local copy of a remote."""
    folders.discard(f"{remote_id}.git")


def _is_note(path: str) -> bool:
    """Tells a note from any other file, such as a README, which is the remote's own and is left alone."""
    in_a_space = "/" in path and paths.names_a_space(path)
    return in_a_space and path.casefold().endswith(".md") and not layout.is_hidden(path)


def _match_the_brain(history: History, mirror: Mirror, tip: str) -> str:
    """Adds one commit that takes out and puts back what differs, if anything does. Gives the new tip."""
    there = {path: entry.id for path, entry in mirror.files(tip or EMPTY_TREE).items() if _is_note(path)}
    with importing(mirror, BRANCH, tip or None) as importer:
        written: Files = {}
        for path, data in history.present():
            if there.pop(path, None) != layout.blob_id(data):
                written[path] = importer.blob(data)
        removed: Files = dict.fromkeys(there)
        if removed or written:
            head = history.reader.head
            message = layout.message(_MATCH, history.reader.project, head)
            importer.commit(Commit(head, int(time.time()), message, files=removed | written))
        return importer.tip()


async def _in_git_thread(step: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_git_threads, step)


def _mirror(settings: Settings, remote: BackupRemote, path: Path) -> Mirror:
    token = unseal(settings, remote.token) if remote.token else ""
    return Mirror(path, Remote(remote.url, remote.branch, token))


async def poll(database: Database, settings: Settings, remote: BackupRemote) -> list[Job]:
    """Asks a remote for its newest commit. Gives its job unless that is still the one which the last round left."""
    # A round meets the same refusal, and reports it.
    with suppress(Refusal):
        tip = await _in_git_thread(_mirror(settings, remote, Path(os.devnull)).remote_tip)
        if (tip or "") == remote.commit:
            await asyncio.to_thread(database.run, lambda conn: remotes.save_answered(conn, remote.id))
            return []
    return [remotes.job(remote.project_id, remote.id)]


class Round:
    def __init__(self, database: Database, settings: Settings, remote: BackupRemote, workflow_id: str) -> None:
        self._database, self._settings, self._workflow_id = database, settings, workflow_id
        self._remote, self._project = remote, remote.project_id
        # The workflows that the remote's edits call for, even if the round then fails.
        self.jobs: list[Job] = []

    async def run(self) -> None:
        """Brings the remote up to date."""
        remote, interval = self._remote, self._settings.remote_poll_seconds
        is_fresh = not remote.failures and remote.hash and remote.age is not None and remote.age < interval
        if is_fresh and await self._in_database(self._skip):
            return
        folder = await self._in_database(partial(folders.of_project, project=self._project))
        if folder is None:
            return
        mirror = _mirror(self._settings, remote, folder / f"{remote.id}.git")
        reusable, refused = False, remote.refused
        try:
            tip, ours = await _in_git_thread(mirror.fetch)
            seq = await self._log_id_of(ours)
            base = ours.id if ours else EMPTY_TREE
            if tip and tip not in (remote.commit, base):
                refused = await self._take_in(mirror, base, tip, seq)
            built = await self._in_database(partial(self._build, mirror=mirror, tip=tip, after=seq))
            if built.tip and built.tip != tip:
                await _in_git_thread(partial(mirror.push, built.tip))
            reusable = not mirror.deepened and not built.restarted
        finally:
            # The next round fetches the newest commit alone, so no text that was taken back stays on this disk.
            # A round may also have failed because the mirror is damaged.
            if not reusable:
                await _in_git_thread(mirror.remove)
        await self._in_database(
            lambda conn: remotes.save_round(conn, remote, built.tip, built.seq, built.hash, refused)
        )

    async def _in_database(self, step: Callable[[Conn], T]) -> T:
        return await asyncio.to_thread(self._database.run, step)

    def _caller(self, conn: Conn) -> Caller:
        caller = callers.as_principal(conn, self._project, REMOTE)
        if caller is None or not caller.access.active:
            raise Refusal("NOT_FOUND", "The remote was disconnected.")
        return caller

    def _skip(self, conn: Conn) -> bool:
        """Counts the new log entries as sent if none changes anything for the remote. Tells whether it did."""
        remote = self._remote
        with snapshot(conn):
            history = History(Reader(conn, self._caller(conn)))
            if not history.continues(remote.seq, remote.hash):
                return False
            if any(history.commits(remote.seq, lambda _: "", generated=False)):
                return False
            head = history.reader.head
            log_hash = history.hash_at(head)
        remotes.skip_to(conn, remote.id, head, log_hash)
        return True

    async def _log_id_of(self, ours: Logged | None) -> int:
        """Gives the log id of the remote's newest served commit. Refuses one that is not from this log."""
        if ours is None or ours.mark is None:
            return 0
        project, seq = ours.mark
        if project != self._project:
            raise Refusal("CONFLICT", _ANOTHER_PROJECT)
        # `brain remote sync` empties the hash, which is how an admin says to go on.
        if self._remote.hash and not await self._in_database(partial(is_logged, project=project, seq=seq)):
            raise Refusal("CONFLICT", _AHEAD)
        return seq

    async def _take_in(self, mirror: Mirror, base: str, tip: str, seq: int) -> int:
        """Applies the edits that were made at the remote, and gives the number of files that were refused.

        Their text stays in the remote's own commits.
        """

        def apply(conn: Conn, changed: list[Edit]) -> int:
            caller = self._caller(conn)
            plans = read(conn, caller, lambda reader: Planner(reader, seq).plan_all(changed))
            waiting = pushing.record(conn, caller, plans, base)
            self.jobs.extend(commit(conn, self._settings, self._project, self._workflow_id))
            pushing.collect_outcomes(conn, waiting)
            return len([plan for plan in plans if plan.failed])

        try:
            changed = await _in_git_thread(partial(edits.between, mirror, base, tip, _is_note))
        except Refusal:
            # Too much for one push. The backup goes on, and those commits stay where they are.
            return len(await _in_git_thread(partial(mirror.files, tip)))
        return await self._in_database(partial(apply, changed=changed))

    def _build(self, conn: Conn, mirror: Mirror, tip: str | None, after: int) -> _Built:
        """Adds the log's new commits on top of the remote's `tip`."""
        remote = self._remote
        with snapshot(conn):
            history = History(Reader(conn, self._caller(conn)))
            head, continues = history.reader.head, history.continues(remote.seq, remote.hash)
            undisturbed = continues and (tip or "") == remote.commit
            since = remote.seq if undisturbed else min(after, head)
            with importing(mirror, BRANCH, tip) as importer:
                for new_commit in history.commits(since, importer.blob, generated=False):
                    importer.commit(new_commit)
                tip = importer.tip()
            if not undisturbed:
                # The remote's history cannot restart as a vault's does.
                tip = _match_the_brain(history, mirror, tip)
            return _Built(tip, head, history.hash_at(head), restarted=not continues)
