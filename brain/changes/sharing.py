"""Offering a note, or a whole space, to others. Both wait for a person."""

from dataclasses import replace
from typing import ClassVar, Literal

from brain.changes import approval, creating, sections
from brain.changes.grants import known_space
from brain.changes.model import Op
from brain.changes.work import Work
from brain.rules import markdown, paths
from brain.rules.notes import Note, strictest
from brain.rules.policy import EVERYONE, Grant, Level
from brain.rules.refusal import Refusal, Result
from brain.store import notes


class ShareNote(Op):
    source: str
    target: str
    mode: Literal["create", "append", "replace"]
    heading: str = ""
    etag: str | None = None
    # Filled in when the offer is made. From then on the source may change, and what was offered does not.
    text: str | None = None
    source_id: str | None = None
    section_ids: tuple[str, ...] = ()
    sensitivity: str = "normal"

    @property
    def aim(self) -> str:
        return self.target.casefold()

    def frozen(self, work: Work) -> "ShareNote":
        if self.text is not None:
            return self
        file, heading = paths.split_target(self.source)
        view = work.open(paths.note(file))
        section = view.find(heading)
        text = view.content(section) if not section.level else f"{section.head}\n{view.content(section)}\n"
        target = f"{self.target.rstrip('/ ')}/{view.note.path.name}" if self._names_folder else self.target
        update = {"text": text, "source_id": view.note.id, "sensitivity": view.note.sensitivity, "target": target}
        copied = tuple(each.id for each in (section, *view.beneath(section)) if each.id in view.readable)
        return self.model_copy(update=update | {"section_ids": copied})

    @property
    def _names_folder(self) -> bool:
        bare_space = paths.names_a_space(self.target) and not paths.folder(self.target).inside
        return bare_space or self.target.rstrip().endswith("/")

    @property
    def baseless(self) -> bool:
        return self.mode == "append"

    def edited(self, text: str) -> Op:
        return self.model_copy(update={"text": text})

    def apply(self, work: Work) -> Result:
        offer = self.frozen(work)
        offer._check_source(work)
        path = paths.note(offer.target)
        work.about.add(f"note:{offer.source_id}")
        work.entry.facts["source"] = offer.source_id
        work.copied += offer.section_ids
        work.entry.words.setdefault("summary", f"Shared {path}")
        whole_note = self.mode == "create" and (not self.heading.strip() or creating.is_free(work, path))
        result = offer._new_note(work, path) if whole_note else offer._into_note(work, path)
        work.proposal_kind = "share_note"
        work.wait_for(path.space, [f"stewards:{path.space}"])
        return result

    def _check_source(self, work: Work) -> None:
        """The text is frozen, but the right to pass it on is not."""
        source = work.note(self.source_id or "")
        view = source and work.access.view(source)
        # Deleted sections too, by where they last stood.
        places = notes.places(work.conn, work.project, set(self.section_ids)).values()
        hidden = not all(work.access.reads(each.chain, each.sensitivity) for each in places)
        if not view or hidden or strictest(view.note.sensitivity, self.sensitivity) != self.sensitivity:
            raise Refusal("FORBIDDEN", "The source has been hidden from its author, or given a stricter label.")

    def _new_note(self, work: Work, path: paths.Path) -> Result:
        space = work.policy.spaces.get(path.space)
        owner = work.policy.principals.get(space.owner or "") if space else None
        # Anyone may offer a person a note. A taken name gets a number, since a refusal would say that it is taken.
        gift = path.space.startswith("People/") and owner is not None and not owner.removed
        gift = gift and work.access.level((path.space,)) < Level.PROPOSE
        note = Note.new(path, self.text or "", work.author.id, sensitivity=self.sensitivity)
        if gift:
            note = replace(note, path=creating.first_free(work, path))
        creating.create(work, note, offered=gift)
        return {**sections.answer(work, None, note.id, note.root), "file": str(path)}

    def _into_note(self, work: Work, path: paths.Path) -> Result:
        view = sections.open_to_edit(work, str(path))
        if strictest(view.note.sensitivity, self.sensitivity) != view.note.sensitivity:
            raise Refusal(
                "INVALID",
                f"The source is {self.sensitivity} and the target is not. "
                "Share it as a new note, which keeps the label.",
            )
        text = self.text or ""
        if self.mode == "replace" and not self.heading.strip():
            return sections.WriteNote(path=str(path), text=text, etag=self.etag).apply(work)
        if self.mode == "create":
            level = max(view.find(self.heading.rpartition(" > ")[0]).level + 1, 2)
        else:
            level = view.find(self.heading).level or min(len(view.headings), 1)
        text = markdown.nested(markdown.without_front_matter(text), level)
        edit = sections.EditSection(path=str(path), heading=self.heading, mode=self.mode, text=text, etag=self.etag)
        return edit.apply(work)


class ShareSpace(Op):
    space: str
    subject: str
    level: int
    # A repeat changes nothing, unless it has a newer offer to end.
    knows_repeats: ClassVar[bool] = True

    @property
    def aim(self) -> str:
        return f"grant {self.subject.lower()}"

    def apply(self, work: Work) -> Result:
        space = known_space(work, self.space)
        subject = work.policy.known_subject(self.subject)
        if subject.startswith(("role:", "agent:")):
            raise Refusal("INVALID", "Share a space with person:<id>, team:<id> or everyone.")
        owner = work.policy.spaces[space].owner
        if subject == f"person:{owner}":
            raise Refusal("FORBIDDEN", f"{owner} owns {space}, and keeps their access.")
        before = work.policy
        if self.level == Level.NONE:
            self._revoke(work, space, subject)
        else:
            self._offer(work, space, subject)
        if any(work.policy.since(before)):
            work.log("access_changed", f"{subject} has {Level(self.level).word} on {space}", focus=space)
            work.entry.targets[space] = space
        return {"space": space, "subject": subject, "access": Level(self.level).word}

    def _revoke(self, work: Work, space: str, subject: str) -> None:
        author, owner = work.author, work.policy.spaces[space].owner
        leaving = subject == f"person:{author.answers_to}" and owner is not None
        if not (leaving or owner == author.answers_to or work.access.stewards(space)):
            raise Refusal("FORBIDDEN", f"Only the owner of {space} takes away access to it.")
        inside = [each for each in work.policy.grant_rows.values() if (each.subject, each.space) == (subject, space)]
        grants = [Grant(subject, space, Level.NONE, space), *(replace(each, level=Level.NONE) for each in inside)]
        work.policy = work.policy.changed(grants)
        approval.end_offers(work, space, subject)

    def _offer(self, work: Work, space: str, subject: str) -> None:
        if not work.access.stewards(space) and work.access.level((space,)) < Level.PROPOSE:
            raise Refusal("FORBIDDEN", f"You only read {space}. Its owner can share it.")
        work.policy = work.policy.changed([Grant(subject, space, self.level, space)])
        kind, _, name = subject.partition(":")
        recipient = {"person": subject, "team": f"stewards:Teams/{name}", EVERYONE: "admins"}[kind]
        work.proposal_kind = "share_space"
        work.wait_for(space, [recipient] if work.access.stewards(space) else [f"stewards:{space}", recipient])
