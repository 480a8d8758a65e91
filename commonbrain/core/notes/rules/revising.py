"""Compares two states of a note, and checks the change from one to the other."""

from dataclasses import dataclass
from functools import cached_property

from commonbrain.core.access.rules.policy import Policy
from commonbrain.core.notes.rules import markdown
from commonbrain.core.notes.rules.note import Chain, Note, Section, headings_of
from commonbrain.core.rules import diffs, limits
from commonbrain.core.rules.refusal import Refusal

Pair = tuple[Section | None, Section | None]
"""A section before and after a change. None stands for a side on which it does not exist."""


def reads_the_same(old: Section | None, new: Section | None) -> bool:
    """Tells whether a section kept its heading and its text, blank lines at either end aside."""
    if old is None or new is None:
        return old is new
    return (old.level, old.title, old.own) == (new.level, new.title, new.own)


def section_diff(old: Section | None, new: Section | None, context: int = 0) -> str:
    """Gives a section's diff. It shows the heading only if that changed, and never a placeholder."""
    with_head = old is None or new is None or old.head.strip() != new.head.strip()

    def text(section: Section | None) -> str:
        if section is None:
            return ""
        shown = ""
        if with_head:
            shown += section.head
        if not section.vacant:
            shown += section.own
        return markdown.trim(shown)

    return diffs.diff(text(old), text(new), context)


def _loses_words(old: Section, new: Section | None) -> bool:
    """Tells whether an edit takes away text, or a heading that someone wrote."""
    if not old.vacant:
        return True
    return bool(old.writers) and (new is None or new.title != old.title)


@dataclass(frozen=True)
class Revision:
    """A note before and after a change. A new note has no `before`."""

    before: Note | None
    after: Note
    # The sections, added or deleted, that are stored and indexed already. Nothing below lists them.
    written_ahead: frozenset[str] = frozenset()
    # Whether a workflow brings the passages beneath its headings up to date afterwards.
    indexed_later: bool = False

    @cached_property
    def rewritten(self) -> list[Pair]:
        """Gives every section that is stored differently, if only by a blank line."""
        old = self.before.by_id if self.before else {}
        pairs: list[Pair] = [(old.get(new.id), new) for new in self.after.sections if old.get(new.id) != new]
        pairs += [(section, None) for section in old.values() if section.id not in self.after.by_id]
        if self.written_ahead:
            return [(old, new) for old, new in pairs if (new or old or self.after).id not in self.written_ahead]
        return pairs

    @cached_property
    def edited(self) -> list[Pair]:
        """Gives the sections whose heading or text differs."""
        return [(old, new) for old, new in self.rewritten if not reads_the_same(old, new)]

    @cached_property
    def reordered(self) -> bool:
        """Tells whether the sections that remain have changed their order."""
        if self.before is None:
            return False
        kept = [section.id for section in self.before.sections if section.id in self.after.by_id]
        return kept != [section.id for section in self.after.sections if section.id in self.before.by_id]

    @property
    def edited_ids(self) -> list[str]:
        sections = (new or old for old, new in self.edited)
        return [section.id for section in sections if section]

    def chain(self, section_id: str) -> Chain:
        """Gives a section's chain after the change or, if it was deleted, before it."""
        if self.before and section_id not in self.after.chains:
            return self.before.chains[section_id]
        return self.after.chains[section_id]

    def described(self) -> list[tuple[str, str]]:
        """Gives the heading and the diff of each part, for a person who is asked to approve it."""
        before, after = self.before, self.after
        if before is None:
            return [("", diffs.diff("", after.text.rstrip()))]
        parts = []
        for old, new in self.edited:
            section = new or old or after.root
            parts.append((section.title, section_diff(old, new, context=3)))
        for name in ("path", "sensitivity", "due"):
            old_value, new_value = getattr(before, name), getattr(after, name)
            if old_value != new_value:
                parts.append(("", f"-{name}: {old_value}\n+{name}: {new_value}"))
        if self.reordered:
            parts.append(("", "(sections change order)"))
        return parts

    def unseen(self, writer: str) -> bool:
        """Tells whether this overwrites words that are not the writer's own."""
        return any(old is not None and _loses_words(old, new) and old.writers != (writer,) for old, new in self.edited)

    def check_size(self) -> None:
        """Refuses a note that has too many headings, too long a heading, or too much text."""
        limits.check_headings(len(self.after.sections) - 1)
        if any(new and len(new.title) > limits.NAME_CHARS for _, new in self.edited):
            raise Refusal(
                "TOO_LARGE",
                f"A heading has at most {limits.NAME_CHARS} characters. "
                "A line of --- or === directly under a paragraph makes it one: put a blank line between them.",
            )
        characters = sum(len(section.head) + len(section.body) for section in self.after.sections)
        # A character takes at most four bytes, so a short note need not be encoded to be measured.
        if characters * 4 > limits.NOTE_BYTES:
            limits.check_size("The note", self.after.text, limits.NOTE_BYTES)

    def check_grants_stay(self, policy: Policy, deleted: dict[str, Chain] | None = None) -> None:
        """Refuses a new outline that changes who may reach any section. Only a grant may do that.

        `deleted` gives the last chain of each deleted section that this change brings back.
        """
        if self.before is None or self.after.id not in policy.guarded_notes:
            return
        before, after = self.before.chains, self.after.chains
        if before is after:
            return

        def guards(chain: Chain) -> list[str]:
            return [heading for heading in headings_of(chain) if heading in policy.grants]

        earlier = (deleted or {}) | before
        moved = any(
            guards(chain) != guards(earlier[section_id]) for section_id, chain in after.items() if section_id in earlier
        )
        # A guarded heading that goes while another comes may be a rename that was not recognised.
        added, removed = after.keys() - before.keys(), before.keys() - after.keys()
        swapped = bool(added) and any(section_id in policy.grants for section_id in removed)
        if moved or swapped:
            raise Refusal(
                "INVALID",
                "This would move text into or out of a heading that has access rules of its own. "
                "Keep those headings in place, or rename, delete and create them in separate steps.",
            )
