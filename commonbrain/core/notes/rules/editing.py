"""Edits a note through one writer's view of it. Sections hidden from them stay as they are."""

import re
from collections import defaultdict
from dataclasses import replace as changed
from itertools import pairwise

from commonbrain.core.access.rules.policy import SYSTEM
from commonbrain.core.notes.rules import markdown, matching
from commonbrain.core.notes.rules.markdown import Block, trim
from commonbrain.core.notes.rules.note import Note, Section
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.rules import limits
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import fold, one_line

_LEFT_OPEN = "The text leaves a code fence or an HTML block open, which would swallow what follows. Close it."


def _blocks(view: VisibleNote, section: Section, patch: str) -> list[Block]:
    """Splits a patch into the section's own text, followed by its descendants."""
    blocks = markdown.split(patch, front_matter=not section.level)
    if _opens_with_own_heading(view, section, blocks):
        blocks[:2] = [Block(0, "", "", blocks[1].body)]
    if any(block.level <= section.level for block in blocks[1:]):
        raise Refusal(
            "INVALID",
            f"The text has a heading of level {section.level} or above, which would reach outside this section. "
            f"Use {'#' * (section.level + 1)} or deeper, or write that section separately.",
        )
    return blocks


def _opens_with_own_heading(view: VisibleNote, section: Section, blocks: list[Block]) -> bool:
    """Tells whether a patch starts by repeating the heading of the section that it is for."""
    if not section.level or len(blocks) < 2 or blocks[0].body.strip():
        return False
    first, title = blocks[1], fold(section.title)
    if fold(first.title) != title:
        return False
    if first.level <= section.level or section.id not in view.note.by_id:
        return True
    # A deeper heading of the same name may be a child that is already there.
    return all(fold(child.title) != title for child in view.children(section))


def with_own_text(section: Section, text: str, writer: str) -> Section:
    """Replaces a section's own text, and keeps the blank lines that it had around it."""
    text, own = trim(text), section.own
    if text == own:
        return section
    if not text:
        return _with_body(section, "", writer)
    if own:
        lead, _, tail = section.body.partition(own)
        tail = tail.lstrip(" \t") or "\n"
    elif section.level:
        lead, tail = "\n", "\n"
    else:
        lead, tail = "", "\n"
    return _with_body(section, lead + text + tail, writer)


def _with_body(section: Section, body: str, writer: str) -> Section:
    """Sets a section's body. Its earlier writers stay listed if any whole line survives."""
    if trim(body) == section.own:
        return changed(section, body=body)
    old_lines = {line.strip() for line in section.body.split("\n")} - {""}
    if section.vacant or old_lines.isdisjoint(line.strip() for line in body.split("\n")):
        return changed(section, body=body, writers=(writer,))
    return changed(section, body=body, writers=_with_writer(section.writers, writer))


def _with_writer(writers: tuple[str, ...], writer: str) -> tuple[str, ...]:
    if writer in writers:
        return writers
    return (*writers, writer)


def _with_heading(section: Section, level: int, title: str, head: str, writer: str) -> Section:
    """Sets a section's heading. A new title counts as its writer's words, except on a placeholder."""
    writers = section.writers
    if writers and title != section.title:
        writers = _with_writer(writers, writer)
    return changed(section, level=level, title=title, head=head, writers=writers)


def _new_section(block: Block, writer: str) -> Section:
    """Makes a section of a block, without the blank lines at its end."""
    body = block.body.rstrip()
    if body:
        body += "\n"
    return Section.new(changed(block, body=body), (writer,))


def _with_kept(note: Note, old: list[Section], new: list[Section], dropped: set[str]) -> list[Section]:
    """Puts each old section that is neither in `new` nor dropped back in its place in `new`."""
    present = {section.id for section in new}
    # The sections to put back, by the nearest section before them that is in `new`.
    following: dict[str, list[Section]] = defaultdict(list)
    anchor = old[0].id
    for section in old:
        if section.id in present:
            anchor = section.id
        elif section.id not in dropped:
            following[anchor].append(section)
    merged: list[Section] = []
    # A section waits while deeper ones are added, or it would become their parent. Next is last.
    waiting: list[Section] = []
    for section in new:
        parents = set(note.chains.get(section.id, ()))
        while waiting and (waiting[-1].level >= section.level or any(kept.id in parents for kept in waiting)):
            merged.append(waiting.pop())
        merged.append(section)
        waiting += reversed(following[section.id])
    return merged + waiting[::-1]


def assemble(before: Note, sections: list[Section], *, may_end_open: bool = False) -> Note:
    """Makes the edited note from its sections, with blank lines wherever the edit joined two.

    Refuses if the note's text would no longer split into exactly these sections. With
    `may_end_open`, the last one may leave a code fence or an HTML block open.
    """
    followed_by = {section.id: following for section, following in pairwise(before.sections)}
    joined = []
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        old, old_following = before.by_id.get(section.id), followed_by.get(section.id)
        if section is old and following is old_following:
            joined.append(section)
            continue
        same_seam = _head_of(following) == _head_of(old_following)
        if old is None or old.text != section.text or not same_seam:
            was_spaced = same_seam and old is not None and bool(old.own)
            section = _spaced(section, following, keeps_spacing=was_spaced)
            if following or not may_end_open:
                _check_closed(section, following)
        joined.append(section)
    return before.with_sections(joined)


def _head_of(section: Section | None) -> str | None:
    if section is None:
        return None
    return section.head


def _spaced(section: Section, following: Section | None, *, keeps_spacing: bool) -> Section:
    """Ends a section so that the next heading starts on its own line, after a blank one.

    With `keeps_spacing`, whatever spacing it has is left alone if a `#` heading can follow it.
    """
    if section.head and not section.head.endswith("\n") and (section.body or following):
        section = changed(section, head=section.head + "\n")
    if following is None or not section.text:
        return section
    if keeps_spacing and section.body.endswith("\n") and following.head.startswith("#"):
        return section
    ending = "\n\n" if section.body.strip() else "\n"
    return changed(section, body=section.body.rstrip("\n") + ending)


def _check_closed(section: Section, following: Section | None) -> None:
    """Refuses a section that would swallow the next heading, or one that is added later."""
    if following:
        body, next_head = section.body, following.head
    else:
        body, next_head = section.body + "\n\n", "#\n"
    if not markdown.stays_apart(body, next_head, front_matter=not section.level):
        raise Refusal("INVALID", _LEFT_OPEN)


def replace(view: VisibleNote, section: Section, patch: str, writer: str, *, complete: bool = False) -> Note:
    """Sets a section's own text, and the descendants that `patch` holds.

    Only a `complete` patch deletes the descendants that it leaves out.
    """
    note = view.note
    if patch == view.content(section):
        return note
    own, *blocks = _blocks(view, section, patch)
    old = view.beneath(section)
    matched = matching.match(old, blocks, complete=complete)
    # The complete text of a whole note is stored exactly as it was sent.
    verbatim = complete and not section.level

    def updated(existing: Section, block: Block) -> Section:
        """Gives an existing section with the block's heading and text."""
        if existing.id not in view.readable and not block.body.strip():
            # The text before the first heading is hidden from the writer, who left it empty.
            return note.root
        if block.level and (verbatim or (existing.level, existing.title) != (block.level, block.title)):
            existing = _with_heading(existing, block.level, block.title, block.head, writer)
        if verbatim:
            return _with_body(existing, block.body, writer)
        return with_own_text(existing, block.body, writer)

    new = [updated(section, own)]
    for position, block in enumerate(blocks):
        if position in matched:
            new.append(updated(matched[position], block))
        elif verbatim:
            new.append(Section.new(block, (writer,)))
        else:
            new.append(_new_section(block, writer))
    start, end = note.span(section)
    dropped = {descendant.id for descendant in old} if complete else set()
    merged = _with_kept(note, list(note.sections[start:end]), new, dropped)
    if verbatim and len(merged) == len(new) and note.id in view.readable:
        return note.with_sections(merged)
    sections = [*note.sections[:start], *merged, *note.sections[end:]]
    return assemble(note, sections, may_end_open=verbatim)


def replace_passage(view: VisibleNote, section: Section, old_text: str, new_text: str, writer: str) -> Note | None:
    """Replaces one passage in a section. Gives None unless `old_text` is there exactly once."""
    content = view.content(section)
    start = content.find(old_text)
    if start < 0 or content.find(old_text, start + 1) >= 0:
        return None
    note = replace(view, section, content.replace(old_text, new_text), writer, complete=True)
    if not section.level:
        last_body = note.sections[-1].body + "\n\n"
        if not markdown.stays_apart(last_body, "#\n", front_matter=True):
            raise Refusal("INVALID", _LEFT_OPEN)

    def with_earlier_writers(new: Section) -> Section:
        # The rest of each line is still its earlier writers', even where no whole line survives.
        old = view.note.by_id.get(new.id)
        if old is None or old.own == new.own:
            return new
        return changed(new, writers=_with_writer(old.writers, writer))

    return note.with_sections(map(with_earlier_writers, note.sections))


def append(view: VisibleNote, section: Section, patch: str, writer: str) -> Note:
    """Adds to a section's own text, or to the end of the note.

    Headings in `patch` become the section's last children.
    """
    note = view.note
    own, *blocks = _blocks(view, section, patch)
    sections = list(note.sections)
    target = section
    if not section.level and view.headings:
        target = view.headings[-1]
    more = trim(own.body)
    if more:
        text = more if target.vacant else markdown.appended(target.own, more)
        sections[note.positions[target.id]] = with_own_text(target, text, writer)
    elif target.vacant and section.level:
        sections[note.positions[target.id]] = with_own_text(target, "", writer)
    added = [_new_section(block, writer) for block in blocks]
    _, end = note.span(section)
    after = assemble(note, [*sections[:end], *added, *sections[end:]])
    _check_titles_are_free(view, after, added)
    return after


def _check_titles_are_free(view: VisibleNote, after: Note, added: list[Section]) -> None:
    """Refuses an added heading if its parent already has a readable one of that name."""
    if not added:
        return

    def parent_and_title(note: Note, section: Section) -> tuple[str, str]:
        _own_id, parent_id, *_ = note.chains[section.id]
        return parent_id, fold(section.title)

    taken = {parent_and_title(view.note, heading) for heading in view.headings}
    if any(parent_and_title(after, section) in taken for section in added):
        raise Refusal("CONFLICT", "A heading of that name is already there. Append to it, or choose another name.")


def _title(text: str) -> str:
    title = one_line(re.sub(r"^\s*#{1,6}\s+", "", text))
    advice = f"A heading is one line of 1 to {limits.NAME_CHARS} characters."
    if not title:
        raise Refusal("INVALID", advice)
    if len(title) > limits.NAME_CHARS:
        raise Refusal("TOO_LARGE", advice)
    return title


def create(view: VisibleNote, address: str, patch: str, writer: str) -> tuple[Note, str]:
    """Adds a section, and gives the note and the section's id.

    `Parent > Child` goes beneath its parent. A plain name becomes the note's last `##`.
    """
    parent_address, _, name = address.rpartition(" > ")
    parent = view.find(parent_address)
    if parent.level == 6:
        raise Refusal("INVALID", "Markdown has six levels of heading. Create it higher up.")
    level, title = max(parent.level + 1, 2), _title(name)
    section = Section.new(Block(level, title, markdown.heading(level, title), ""), (writer,))
    own, *blocks = _blocks(view, section, patch)
    added = [with_own_text(section, own.body, writer)]
    added += [_new_section(block, writer) for block in blocks]
    sections = list(view.note.sections)
    _, end = view.note.span(parent)
    if parent.level and parent.vacant:
        sections[view.note.positions[parent.id]] = with_own_text(parent, "", writer)
    after = assemble(view.note, [*sections[:end], *added, *sections[end:]])
    _check_titles_are_free(view, after, added[:1])
    return after, section.id


def rename(view: VisibleNote, section: Section, name: str, writer: str) -> Note:
    """Gives a section another title. It keeps its id, and so its grants and its history."""
    title = _title(name)
    if title == section.title:
        return view.note
    head = markdown.heading(section.level, title)
    renamed = _with_heading(section, section.level, title, head, writer)
    after = assemble(view.note, list(view.note.with_section(renamed).sections))
    if fold(title) != fold(section.title):
        _check_titles_are_free(view, after, [renamed])
    return after


def delete(view: VisibleNote, section: Section) -> Note:
    """Deletes a section and all that the writer can read beneath it."""
    deleted = {section.id} | {descendant.id for descendant in view.beneath(section)}
    remaining = [other for other in view.note.sections if other.id not in deleted]
    return assemble(view.note, remaining, may_end_open=True)


def with_generated_text(section: Section, text: str) -> Section:
    """Puts text in a generated section. The server is its writer, so replacing it takes an etag."""
    return changed(section, body=f"\n{text}\n\n", writers=(SYSTEM,))
