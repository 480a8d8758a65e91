"""One round of a source or an import: list the tree, find what has changed, and apply that in small batches.

What each batch did is stored with it. So a round that is cut off needs no repair: the next attempt
lists the tree again, and finds less to do.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

from commonbrain.core.access.rules.policy import Level
from commonbrain.core.access.store import callers
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn, Database
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.rules import limits
from commonbrain.core.rules.jobs import Job
from commonbrain.mirrors import store
from commonbrain.mirrors.changes import applying, deciding
from commonbrain.mirrors.changes.attempts import BATCH_FILES, PAUSE_SECONDS, Attempt, Stopped
from commonbrain.mirrors.changes.deciding import TRY_AGAIN, Content, Decider, Origin, Step
from commonbrain.mirrors.changes.matching import Known, Matches
from commonbrain.mirrors.marks import Marks
from commonbrain.mirrors.rules import layouts, note_text, placing
from commonbrain.mirrors.rules.files import Choices, Holder, Unreachable
from commonbrain.mirrors.rules.mirror import Copy, FileRecord, Mirror, Outcome
from commonbrain.mirrors.rules.placing import Placed
from commonbrain.mirrors.trees import opening
from commonbrain.mirrors.trees.tree import Tree

_BATCH_BYTES = 64 * limits.KIB
_FETCHED_AT_ONCE = 200
# Others' uploads wait behind so many documents at most.
_DOCUMENTS_AT_ONCE = 4
_WORTH_A_RETRY: tuple[Outcome, ...] = ("kept", "refused")


def author(conn: Conn, mirror: Mirror) -> Caller:
    """Gives the person as whom a round writes, if they still may."""
    space = mirror.into.space
    caller = callers.as_principal(conn, mirror.project_id, mirror.author_id)
    if caller is None:
        raise Stopped
    access = caller.access
    if mirror.is_import:
        # The first note of a client makes its space.
        may_write = access.active and (space not in caller.policy.spaces or access.level((space,)) >= Level.PROPOSE)
    else:
        may_write = access.manages and access.level((space,)) == Level.WRITE
    if not may_write:
        raise Unreachable(f"It writes as {mirror.author_id}, who may no longer do that in {space}. Add it again.")
    return caller


def is_in_step(database: Database, mirror: Mirror, tree: Tree) -> bool:
    """Tells whether the tree is as the last round left it, with no file to try again."""
    if tree.version() != mirror.version:
        return False
    left_out = database.run(lambda conn: store.files_with(conn, mirror.id, _WORTH_A_RETRY))
    if mirror.was_asked:
        return not left_out
    return not any(record.outcome == "refused" and record.stamp == TRY_AGAIN for record in left_out)


class Round(Attempt):
    @cached_property
    def _marks(self) -> Marks:
        return Marks(self.settings, self.mirror.project_id)

    def work(self) -> None:
        self.database.run(lambda conn: author(conn, self.mirror))
        if self.mirror.is_leaving:
            self._leave()
            return
        with opening.opened(self.database, self.settings, self.mirror) as tree:
            self._follow(tree)

    def _follow(self, tree: Tree) -> None:
        """Brings the notes in step with the tree. While the tree is as it was, nothing else is looked at."""
        mirror = self.mirror
        if is_in_step(self.database, mirror, tree):
            self.end(mirror.version)
            return
        self._wait_for_documents(0)
        layouts.check_is_no_move(tree.files)
        known = self.database.run(lambda conn: Known.load(conn, mirror))
        entries = layouts.layout(tree.files, Choices(tuple(mirror.patterns), partial(self._holder, known)))
        placed = placing.place(entries, mirror)
        if mirror.is_import and not placed:
            raise Unreachable("It holds no file.")
        records = {record.key: record for record in self.database.run(lambda conn: store.files(conn, mirror.id))}
        changed = [each for each in placed if self._has_changed(each, records)]
        matches = Matches(mirror, self._marks, known, placed, changed)
        matches.find_renames(self.database, tree)
        matches.find_erased(self.database, self.settings, tree, {record.note_id for record in records.values()})
        gone = matches.gone
        if gone and not any(each.path and not each.entry.problem for each in placed):
            raise Unreachable("It is suddenly empty, so nothing was removed. `brain source remove --trash` does that.")
        if tree.is_partial:
            gone = []
        self.total = len(changed) + len(gone)
        # First, so that what was deleted stops answering while documents are still being read.
        still_named = self._withdraw(gone, known, list(records.values()))
        origin = self._origin(tree, placed)
        for batch in self._read_in_batches(tree, changed):
            self._apply(partial(self._decide, batch=batch, matches=matches, known=known, origin=origin))
        self._wait_for_documents(0)
        if not mirror.is_import:
            self._withdraw_unread(known)
        if not tree.is_partial:
            current = {deciding.blank_record(self._marks, each.entry).key for each in placed}
            self._forget(records.keys() - current - still_named)
        self.end(tree.version())

    def _holder(self, known: Known, path: str, identity: str) -> Holder:
        into = self.mirror.into
        place = self._marks.place(Path(into.space, f"{into.inside}/{path}".lstrip("/")))
        held_by = known.identities.get(place)
        if not held_by:
            return "nobody"
        return "itself" if held_by == self._marks.identity(identity) else "another"

    def _origin(self, tree: Tree, placed: list[Placed]) -> Origin:
        """Says which repository the tree is. For an import, its files' links to each other may show that."""
        if not self.mirror.is_import:
            return Origin(tree.repo, note_text.own_pages(tree.repo, self.mirror.branch))
        notes = [each.entry for each in placed if each.path and each.is_note and not each.entry.problem]
        return Origin(own_pages=note_text.own_pages_of(notes))

    def _has_changed(self, placed: Placed, records: dict[str, FileRecord]) -> bool:
        """Tells whether a file needs a look. One that was left out gets another when a person asks for a round."""
        now = deciding.blank_record(self._marks, placed.entry)
        before = records.get(now.key)
        if before is None or before.stamp != now.stamp:
            return True
        return self.mirror.was_asked and before.outcome in _WORTH_A_RETRY

    def _read_in_batches(self, tree: Tree, changed: list[Placed]) -> Iterator[list[tuple[Placed, Content]]]:
        """Reads the files, notes first, since they are quick and documents are not."""
        ordered = sorted(changed, key=lambda each: each.path is not None and not each.is_note)
        batch: list[tuple[Placed, Content]] = []
        for number, each in enumerate(ordered):
            if number % _FETCHED_AT_ONCE == 0:
                ahead = [later for later in ordered[number : number + _FETCHED_AT_ONCE] if later.path]
                tree.fetch([name for later in ahead if not later.entry.problem for name in later.entry.needs])
            batch.append((each, deciding.read(each)))
            if len(batch) == BATCH_FILES or sum(len(content.data) for _, content in batch) > _BATCH_BYTES:
                yield batch
                batch = []
        if batch:
            yield batch

    def _decider(self, conn: Conn, known: Known, origin: Origin) -> Decider:
        return Decider(conn, self.settings, author(conn, self.mirror), self.mirror, known, origin)

    def _decide(
        self, conn: Conn, batch: list[tuple[Placed, Content]], matches: Matches, known: Known, origin: Origin
    ) -> list[Step]:
        decider = self._decider(conn, known, origin)
        return [decider.about_file(each, content, matches.copies.get(each.entry.name)) for each, content in batch]

    def _withdraw(self, gone: list[Copy], known: Known, records: list[FileRecord]) -> set[str]:
        """Moves the notes whose files are gone into the trash. Gives the keys of the records that say so."""
        by_note = {record.note_id: record for record in records}
        keys = set()

        def decide(conn: Conn, batch: list[Copy]) -> list[Step]:
            decider, steps = self._decider(conn, known, Origin()), []
            for copy in batch:
                nameless = FileRecord(self._marks.of("gone", copy.note_id), "", "", "removed", note_id=copy.note_id)
                step = decider.about_gone(copy, by_note.get(copy.note_id, nameless))
                if step:
                    steps.append(step)
                    keys.add(step.record.key)
            return steps

        for start in range(0, len(gone), BATCH_FILES):
            self._apply(partial(decide, batch=gone[start : start + BATCH_FILES]))
        return keys

    def _withdraw_unread(self, known: Known) -> None:
        """Moves each document whose new version could not be read into the trash, since its text is out of date."""

        def decide(conn: Conn, copy: Copy, record: FileRecord) -> list[Step]:
            step = self._decider(conn, known, Origin()).about_unread(copy, record)
            self.total += bool(step)
            return [step] if step else []

        refused = self.database.run(lambda conn: store.files_with(conn, self.mirror.id, ["refused"]))
        by_note = {record.note_id: record for record in refused}
        for copy in self.database.run(lambda conn: store.unread_copies(conn, self.mirror)):
            if copy.note_id in by_note:
                self._apply(partial(decide, copy=copy, record=by_note[copy.note_id]))

    def _leave(self) -> None:
        """Withdraws every note of a source that is being removed, and then deletes it."""
        known = self.database.run(lambda conn: Known.load(conn, self.mirror))
        gone = Matches(self.mirror, self._marks, known, [], []).gone
        self.total = len(gone)
        self._wait_for_documents(0)
        self._withdraw(gone, known, [])
        self.guarded(lambda conn: store.delete(conn, self.mirror.id))

    def _forget(self, keys: set[str]) -> None:
        if keys:
            self.guarded(lambda conn: store.delete_files(conn, self.mirror.id, list(keys)))

    def _apply(self, decide: Callable[[Conn], list[Step]]) -> None:
        steps = self.database.run(decide)
        self.done += len(steps)
        mirror, settings = self.mirror, self.settings
        to_upload, jobs = self.guarded(
            lambda conn: applying.commit_ops(conn, settings, mirror, steps, self.workflow_id), takes_lock=True
        )
        self.start(jobs)
        for step in to_upload:
            self._wait_for_documents(_DOCUMENTS_AT_ONCE - 1)
            self.start(self.guarded(partial(self._upload, step=step)))

    def _upload(self, conn: Conn, step: Step) -> list[Job]:
        caller = replace(author(conn, self.mirror), key_id=self.mirror.key_id)
        return applying.upload(conn, self.settings, caller, self.mirror, step)

    def _wait_for_documents(self, most_left: int) -> None:
        while self.guarded(lambda conn: applying.note_read_documents(conn, self.mirror)) > most_left:
            self.stopping.wait(PAUSE_SECONDS)
