"""A run in which a model answers a question, merges a file or tidies a note: what it is asked, and what is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from brain.changes.sections import WriteNote
from brain.changes.suggestions import Suggestion
from brain.changes.work import Work
from brain.rules import assisting
from brain.rules.assisting import Answer, Merged, Tidied
from brain.rules.models import Model, ModelFailure, Question
from brain.rules.notes import strictest
from brain.rules.refusal import Refusal, Result
from brain.rules.text import one_line
from brain.rules.view import View
from brain.settings import Settings
from brain.store.database import Row
from brain.store.ledger import Ledger
from brain.views import material, notes
from brain.views.reader import Reader

_TURNS = 6


@dataclass(frozen=True)
class Task:
    question: Question
    shape: type[BaseModel]
    # From the model's answer to the run's result, with the asker's access as it is by then.
    conclude: Callable[[Reader, Any], Result]
    # The sections that the result draws on. Only a reader of them all is shown it.
    shown: list[str]


def _suggestion(reader: Reader, settings: Settings, summary: str) -> Suggestion:
    def fresh() -> Work:
        return Work(Ledger(reader.conn, reader.project, lock=False), settings, reader.who, "", None)

    return Suggestion(fresh, one_line(summary, 200))


def chat(reader: Reader, settings: Settings, model: Model, run: Row) -> Task:
    question, given = run.request["question"], material.at(reader, model, run.request["pointers"])
    earlier, behind = run.request["earlier"], run.request["behind"]
    places = reader.places(behind)
    if len(places) < len(behind) or not all(model.may_see(place.sensitivity) for place in places.values()):
        earlier, behind, places = [], [], {}
    so_far = strictest("normal", *(place.sensitivity for place in places.values()))

    def conclude(now: Reader, answer: Answer) -> Result:
        paragraphs, cited, dropped = assisting.checked(answer, given, question)
        # The question is private to its asker, and the log is not.
        suggestion = _suggestion(now, settings, "Applied the assistant's suggestion")
        seen = [(each.sensitivity, f"{each.heading}\n{each.text}") for each in given] + [("normal", question)]
        for turn in earlier:
            seen += [("normal", turn["question"]), (so_far, turn["answer"])]
        labels = [each.sensitivity for each in cited] + assisting.drawn_on(answer.edits, seen)
        suggestion.gather(answer.edits, given, strictest("normal", *labels))
        text = "\n\n".join(each["text"] for each in paragraphs)
        turns = [*earlier, {"question": question, "answer": text}][-_TURNS:]
        return {"answer": text, "paragraphs": paragraphs, "dropped": dropped, "_turns": turns, **suggestion.result}

    shown = [*behind, *(each.section_id for each in given)]
    return Task(assisting.chat(given, earlier, question), Answer, conclude, shown)


def open_for(reader: Reader, model: Model, view: View | None, most: int) -> View:
    """A note that the asker may edit and the model may see, or the reason why not."""
    if view is None:
        raise reader.no_such_note()
    if not model.may_see(view.note.sensitivity):
        raise Refusal("FORBIDDEN", f"The note is {view.note.sensitivity}, and is not sent to this model.")
    if not any(material.is_editable(reader, view, view.note.by_id[each]) for each in view.readable):
        raise Refusal("FORBIDDEN", "The assistant edits only pages, captures and tasks that you may write or propose.")
    if len(view.content(view.root)) > most:
        raise Refusal("TOO_LARGE", f"The note is over {most:,} characters, which is too long for this. Split it.")
    return view


def merge(reader: Reader, settings: Settings, model: Model, run: Row) -> Task:
    view = open_for(reader, model, reader.views([run.subject]).get(run.subject), assisting.MATERIAL_CHARS)
    given = [material.of_section(reader, view, each) for each in view.note.sections if each.id in view.readable]
    file = run.request["text"]

    def conclude(now: Reader, merged: Merged) -> Result:
        suggestion = _suggestion(now, settings, run.request["summary"] or f"Merged a file into {notes.name(view)}")
        known = assisting.stated(f"{file}\n{view.content(view.root)}")
        true = [edit for edit in merged.edits if assisting.stated(f"{edit.new_heading}\n{edit.new_text}") <= known]
        suggestion.declined += ["An edit was left out. It has a figure or a link from nowhere."] * (
            len(merged.edits) - len(true)
        )
        suggestion.gather(true, given)
        after = suggestion.work.open(view.note.path) if suggestion.work else view
        missing = assisting.stated(file) - assisting.stated(after.content(after.root))
        return suggestion.result | {"not_merged": sorted(missing)[:50]}

    return Task(assisting.merge(given, file), Merged, conclude, [each.section_id for each in given])


def tidy(reader: Reader, settings: Settings, model: Model, run: Row) -> Task:
    view = open_for(reader, model, reader.views([run.subject]).get(run.subject), assisting.TIDIED_CHARS)
    text = view.content(view.root)

    def conclude(now: Reader, tidied: Tidied) -> Result:
        if assisting.stated(tidied.text) != assisting.stated(text) or not tidied.text.strip():
            raise ModelFailure("The model's revision lost or invented a figure or a link, so it is not offered.")
        suggestion = _suggestion(now, settings, f"Tidied {notes.name(view)}")
        whole = WriteNote(path=str(view.note.path), text=tidied.text.strip("\n") + "\n", etag=view.etag(view.root))
        suggestion.attempt(whole)
        return suggestion.result

    return Task(assisting.tidy(text), Tidied, conclude, sorted(view.readable))
