"""Taking in a manifest of facts or a bundle of evidence, and noting that a bundle left."""

from collections import defaultdict
from dataclasses import replace

from brain.changes import creating, facts
from brain.changes.grants import known_space
from brain.changes.model import Op
from brain.changes.work import Work
from brain.rules import ids, paths
from brain.rules.access import Access
from brain.rules.chain import canonical
from brain.rules.citing import Passages
from brain.rules.exchange import Entry, Manifest, SourceFile
from brain.rules.facts import Citation, Fact
from brain.rules.notes import SENSITIVITIES, Note, strictest
from brain.rules.paths import Path
from brain.rules.refusal import Refusal, Result
from brain.rules.sources import Source
from brain.rules.text import slug
from brain.store import notes, revisions

_FOLDER = "Evidence"

# By where each source was first put, since a person may have moved it.
_RAISED = """
    SELECT DISTINCT r.record->>'inside' AS inside, n.sensitivity
    FROM notes n JOIN revisions r ON r.project_id = n.project_id AND r.note_id = n.id AND r.section_id = ''
    WHERE n.project_id = %(project)s AND n.space = %(space)s AND n.kind = 'evidence'
      AND starts_with(r.record->>'inside', %(folder)s)
      AND array_position(%(labels)s::text[], r.record->>'sensitivity')
          < array_position(%(labels)s::text[], n.sensitivity::text)"""


def _name(text: str) -> str:
    """A name for a path. Where that loses something, a digest keeps it apart from others."""
    plain = slug(text)[:50].rstrip("-")
    return plain if plain == text else f"{plain}-{ids.digest(text)[:6]}".lstrip("-")


def _file_name(file: SourceFile) -> str:
    """The same for every version of the file."""
    return slug(file.path.replace("\\", "/").rpartition("/")[2].removesuffix(".md"))[:50]


def _evidence(work: Work, path: Path, text: str, label: str) -> tuple[Note, bool]:
    """The note at a path that is named for its text, and whether it is new."""
    if (old := work.note_at(path)) and old.kind == "evidence" and work.access.view(old):
        return old, False
    note = Note.new(
        path, text if text.endswith("\n") else text + "\n", work.author.id, kind="evidence", sensitivity=label
    )
    creating.create(work, note)
    return note, True


class _ByAPerson(Op):
    def authorise(self, access: Access) -> None:
        if not access.who.human:
            raise Refusal("FORBIDDEN", "Only a person does this.")


class ApplyManifest(_ByAPerson):
    manifest: Manifest
    # By ref.
    texts: dict[str, str]
    space: str
    hosted_sources: bool = False

    def apply(self, work: Work) -> Result:
        space = known_space(work, self.space)
        facts.check_decides(work, (space,))
        files = {each.ref: each for each in self.manifest.sources}
        kept: dict[str, tuple[Note, Passages]] = {}
        raised = self._raised(work, space)
        told: dict[str, list[str]] = {"applied": [], "unchanged": [], "retracted": [], "erased": []}
        for entry in self.manifest.facts:
            # The same whatever the fact says, so that a moved one is found and an erased one does not come back.
            note_id = f"n_{ids.digest(canonical([space, self.manifest.project, entry.id]))[:16]}"
            hashes = [files[ref].sha256 for ref in entry.source_refs]
            version = f"{entry.label} {ids.digest(canonical([entry.model_dump(), hashes]))}"
            if not (outcome := self._left_alone(work, note_id, entry, version)):
                for ref in (ref for ref in entry.source_refs if ref not in kept):
                    note = self._source(work, space, files[ref], raised)
                    kept[ref] = note, Passages(note.sections)
                cited = dict.fromkeys(self._cite(work, *kept[ref], entry) for ref in entry.source_refs)
                span = (entry.valid_from, entry.valid_until)
                fact = Fact(
                    entry.body, (*cited,), work.now.date().isoformat(), entry.confidence, *span, curated=version
                )
                label = strictest(entry.label, *(raised[_file_name(files[ref])] for ref in entry.source_refs))
                self._save(work, note_id, space, entry, fact, label)
            told[outcome or "applied"].append(entry.id)
        if work.revisions:
            work.log("facts_applied", f"Applied {len(told['applied'])} curated facts of {self.manifest.project}")
        return {"space": space, **told}

    def _left_alone(self, work: Work, note_id: str, entry: Entry, version: str) -> str | None:
        """Why, if it is. What a person did to a fact is never overwritten by a file."""
        if (note := work.note(note_id)) is None:
            known = work.conn.execute("SELECT FROM notes WHERE project_id = %s AND id = %s", [work.project, note_id])
            return "erased" if known.rowcount else None
        assert note.fact
        if work.access.view(note) is None:
            raise Refusal("FORBIDDEN", f"You may not write the fact {entry.id}.", permission="-")
        facts.check_decides(work, (note.id, note.path.space))
        if note.fact.retracted_on or note.path.trashed:
            return "retracted"
        if note.fact.curated == version:
            return "unchanged"
        fact, says = note.fact, (entry.body, entry.valid_from, entry.valid_until, entry.confidence)
        differs = (fact.statement, fact.valid_from, fact.valid_until, fact.confidence) != says
        if fact.superseded_by or (fact.corrected and differs):
            message = f"The fact {entry.id} was corrected, demoted or superseded since. See {note.path}."
            raise Refusal("CONFLICT", message)
        return None

    @property
    def _folder(self) -> str:
        return f"{_FOLDER}/{_name(self.manifest.project)}/"

    def _raised(self, work: Work, space: str) -> defaultdict[str, str]:
        """By file name, the label to which any version of it was raised after it was stored.

        A manifest may label a fact lower than it labels the source, but not lower than someone has raised the source.
        """
        found = defaultdict[str, str](lambda: "normal")
        given = {"project": work.project, "space": space, "folder": self._folder, "labels": list(SENSITIVITIES)}
        for inside, label in work.conn.execute(_RAISED, given):
            name = inside.removeprefix(self._folder).rpartition("-")[0]
            found[name] = strictest(found[name], label)
        return found

    def _source(self, work: Work, space: str, file: SourceFile, raised: dict[str, str]) -> Note:
        """A file may say more than the facts drawn from it, so a new one is confidential unless asked otherwise."""
        name = _file_name(file)
        label = strictest(raised[name], *(each.label for each in self.manifest.facts if file.ref in each.source_refs))
        path = Path(space, f"{self._folder}{name}-{file.sha256[:12]}.md")
        if_new = strictest(label, "normal" if self.hosted_sources else "confidential")
        note, _ = _evidence(work, path, self.texts[file.ref], if_new)
        if strictest(note.sensitivity, label) != note.sensitivity:
            work.save(note := replace(note, sensitivity=label))
            raised[name] = label
        return note

    def _cite(self, work: Work, note: Note, passages: Passages, entry: Entry) -> Citation:
        if (found := passages.closest(entry.body)) is None:
            raise Refusal("INVALID", f"A source of the fact {entry.id} has no text to cite.")
        head = work.ledger.head
        seq = revisions.latest(work.conn, work.project, note.id, found[0], head) or head + 1
        return Citation(str(Source(found[0], seq, found[1])), note.id, found[0], seq)

    def _save(self, work: Work, note_id: str, space: str, entry: Entry, fact: Fact, label: str) -> None:
        fact.check_span()
        if (old := work.note(note_id)) and old.fact:
            fact = replace(fact, recorded_on=old.fact.recorded_on, pinned=old.fact.pinned)
            # A label that a person raised by hand is not the manifest's to lower.
            by_hand = old.sensitivity != old.fact.curated.partition(" ")[0]
            label = strictest(label, old.sensitivity) if by_hand else label
            if strictest(label, old.sensitivity) != label:
                self._check_never_reworded(work, note_id, entry)
            work.save(replace(facts.with_fact(old, fact), sensitivity=label))
        else:
            path = Path(space, f"{facts.FOLDER}/{_name(self.manifest.project)}/{_name(entry.id)}.md")
            creating.create(work, facts.new_note(work, note_id, path, fact, label))

    def _check_never_reworded(self, work: Work, note_id: str, entry: Entry) -> None:
        """A note's history has its present label, so a lower one would give away each earlier wording."""
        records = notes.stored_records(work.conn, work.project, note_id, work.ledger.head)
        if any(row.record["fact"]["statement"] != entry.body for row in records if "fact" in row.record):
            raise Refusal("INVALID", f"The fact {entry.id} was worded otherwise under a stricter label. Use a new id.")


class ImportBundle(_ByAPerson):
    """`items` are each a text and its label. Nothing else that the file says is believed."""

    items: list[tuple[str, str]]
    space: str

    def apply(self, work: Work) -> Result:
        space, added = known_space(work, self.space), []
        for text, label in self.items:
            note, new = _evidence(work, Path(space, f"{_FOLDER}/Imported/{ids.digest(text)[:16]}.md"), text, label)
            added += [str(note.path)] * new
        if added:
            work.log("evidence_imported", f"Imported {len(added)} pieces of evidence from a bundle")
        return {"space": space, "added": added, "duplicates": len(self.items) - len(added)}


class NoteExport(_ByAPerson):
    """Each note's readers can find in the log that it left, and who took it."""

    paths: list[str]

    def apply(self, work: Work) -> Result:
        for path in self.paths:
            note = work.open(paths.note(path)).note
            work.entry.targets[note.id] = note.path.space
        work.log("bundle_exported", f"Exported {len(work.entry.targets)} notes in a bundle")
        work.entry.importance = "low"
        return {}
