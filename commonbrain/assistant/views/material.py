"""Chooses the text that a model is shown: what the asker may read and the model may see."""

from dataclasses import replace

from commonbrain.assistant.rules import MATERIAL_CHARS, Source
from commonbrain.assistant.stored import Pointer
from commonbrain.core.access.rules.policy import Level
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.views import entries
from commonbrain.core.notes.rules import company_files
from commonbrain.core.notes.rules.note import Section
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.notes.views import reading
from commonbrain.core.rules.embedding import Embedded
from commonbrain.core.rules.refusal import Refusal
from commonbrain.models.rules import Model

_HITS = 12
_WINDOW_CHARS = 4000
# A request to change something must find its heading even while that holds only a placeholder.
_ALWAYS_SHOWN = (company_files.PULSE, company_files.DESIGN, company_files.TECH)
_NEVER_EDITED = (company_files.ACCESS, company_files.LOG, company_files.CHANGELOG)


def pointers(reader: Reader, model: Model, question: str, embedded: Embedded | str) -> list[Pointer]:
    """Points to the passages that best answer a question, and to the company's main headings."""
    # NumPy comes with these, and a server that is never searched does without it.
    from commonbrain.search.views.finding import Query
    from commonbrain.search.views.judging import judged_hits

    found = judged_hits(reader, Query(question, embedded), 8 * _HITS).found
    # Marks and a fact's dates are not in the text, so what no longer holds would be quoted as if it did.
    passages = [hit.passage for hit in found.hits if hit.holds_on(found.day) and model.may_see(hit.place.sensitivity)]
    chosen = []
    for passage in passages[:_HITS]:
        log_id = passage.seq if passage.activity else 0
        chosen.append(Pointer(passage.note_id, passage.section_id, passage.start, log_id))
    for note_id in _ALWAYS_SHOWN:
        view = reader.starters.get(note_id)
        if view:
            chosen += [Pointer(note_id, section.id) for section in view.headings if section.level == 2]
    return chosen


def _is_editable(reader: Reader, view: VisibleNote, section: Section) -> bool:
    """Tells whether the assistant may edit a section. The policy and standing rules steer agents."""
    note = view.note
    if note.kind not in ("page", "capture", "task") or note.id in _NEVER_EDITED:
        return False
    return reader.access.level(note.chains[section.id], note.sensitivity) >= Level.PROPOSE


def check_editable(reader: Reader, model: Model, view: VisibleNote, most_chars: int) -> None:
    """Refuses a note that the model may not see, that the asker may not edit, or that is too long."""
    note = view.note
    if not model.may_see(note.sensitivity):
        raise Refusal("FORBIDDEN", f"The note is {note.sensitivity}, and is not sent to this model.")
    if not any(_is_editable(reader, view, note.by_id[section_id]) for section_id in view.readable):
        error = "The assistant edits only pages, captures and tasks that you may write or propose."
        raise Refusal("FORBIDDEN", error)
    if len(view.content(view.root)) > most_chars:
        error = f"The note is over {most_chars:,} characters, which is too long for this. Split it."
        raise Refusal("TOO_LARGE", error)


def of_section(reader: Reader, view: VisibleNote, section: Section, start: int | None = None) -> Source:
    """Gives a section as a source. With a `start`, a long one is cut to the part around it."""
    text = "" if section.vacant else section.own
    if start is not None and len(text) > _WINDOW_CHARS:
        first = max(start - _WINDOW_CHARS // 4, 0)
        text = section.body[first : first + _WINDOW_CHARS]
    note = view.note
    return Source(
        note_id=note.id,
        section_id=section.id,
        file=reading.name(view),
        heading=section.title if note.kind == "document" else view.address(section),
        text=text,
        sensitivity=note.sensitivity,
        editable=_is_editable(reader, view, section),
        whole=section.own,
    )


def _source(reader: Reader, view: VisibleNote, pointer: Pointer) -> Source:
    """Gives the text that a pointer names: its section, or its log entry if it has one that the reader can see."""
    source = of_section(reader, view, view.note.by_id[pointer.section_id], pointer.start)
    if not pointer.log_id:
        return source
    entry = entries.by_id(reader, pointer.log_id)
    if entry is None:
        return source
    details = entry.erasable_text.get("details", "")
    text = f"{entry.shown()['ts']} {entry.actor}: {entry.summary} {details}"
    return replace(source, text=text, editable=False, whole="")


def sources_at(reader: Reader, model: Model, wanted: list[Pointer]) -> list[Source]:
    """Gives the text that is pointed to, as much as fits, by the access and labels of this moment."""
    views = reader.views({pointer.note_id for pointer in wanted})
    sources: list[Source] = []
    room = MATERIAL_CHARS
    for pointer in wanted:
        view = views.get(pointer.note_id)
        if view is None or pointer.section_id not in view.readable:
            continue
        if not model.may_see(view.note.sensitivity):
            continue
        source = _source(reader, view, pointer)
        if source in sources:
            continue
        room -= len(source.text)
        if room >= 0:
            sources.append(source)
    return sources
