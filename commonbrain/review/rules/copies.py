"""Finds where a text still gives a changed value for the same thing, and mends it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from commonbrain.review.rules import amounts, edits, subjects, values
from commonbrain.review.rules.edits import ValueChange
from commonbrain.review.rules.sentences import Sentence
from commonbrain.review.rules.subjects import Subject
from commonbrain.review.rules.values import Token

_EXCERPT_CHARS = 240
_FEW_WORDS = 3
# How alike two subjects must be. A small number is far more often a coincidence than a price is.
_FOR_RARE_VALUES = 0.25
_FOR_NAMES = 0.3
_FOR_COMMON_VALUES = 0.45
# The writer saw the rest of the section, or other uses of the name, and left them. A link that has not
# simply moved is likely to lead somewhere still.
_BESIDE_THE_CHANGE = 0.75

_PAST = re.compile(
    r"(?i)\b(?:was|were|used to (?:be|cost|have)|previously|formerly|originally|historically|no longer|back then"
    r"|at the time|as of|last (?:year|quarter|month|week)|ago|(?:we|they|he|she) (?:paid|had|spent|sold|\w{2,}[^\We]ed)"
    r"|took place|replaced by|(?:in|until|before|during) (?:19|20)\d\d)\b"
)
_DATED_LINE = re.compile(
    rf"[\[(*_]*(?:(?:On|As of) (?:{amounts.DATE})|(?:{amounts.DATE}|\d{{4}})[\])*_]*\s*(?:[:–—-]|\d\d:))"
)
_RECORD = re.compile(
    r"(?i)(?:^|/)(?:archived?s?|history|logs?|journal|meetings|minutes|daily|incidents|retros|post-?mortems)(?:/|$)"
    r"|\b(?:change ?log|release notes|meeting (?:notes|minutes)|(?:price|pricing|revision|version|change) history)\b"
)
_AFTER_A_KNOWN_NAME = re.compile(r"[*_]*(?::| [(–—-]| (?:will|can|and|from)\b)")
_DATE = re.compile(rf"(?<!\w)(?:{amounts.DATE})")


class Edit(NamedTuple):
    """Words to put in place of those at `start` in a section's text."""

    start: int
    old: str
    new: str


@dataclass(frozen=True)
class Copy:
    """An old value where it still stands."""

    sentence: Sentence
    value: Token

    @property
    def excerpt(self) -> str:
        """Gives the sentence on one line, cut round the value if it is long."""
        text = self.sentence.text
        before, after = re.sub(r"\s+", " ", text[: self.value.start]), re.sub(r"\s+", " ", text[self.value.end :])
        room = max(_EXCERPT_CHARS - len(self.value.text), 80)
        if len(before) + len(after) > room:
            kept = max(room // 2, room - len(after))
            if len(before) > kept:
                before = "…" + before[-kept:].partition(" ")[2]
            if len(before) + len(after) > room:
                after = after[: room - len(before)].rpartition(" ")[0] + "…"
        return before + self.value.text + after


def is_record(name: str) -> bool:
    """Tells whether a path or a heading names a record of the past, which no later change outdates."""
    return bool(_RECORD.search(name.removesuffix(".md")) or _DATE.search(name.replace("_", " ")))


def occurrences(value: Token, sentence: Sentence) -> Iterator[Token]:
    """Gives each token of a sentence that says this value."""
    if not values.may_be_in(value, sentence.text):
        return
    if value.kind != "name":
        yield from (token for token in values.tokens(sentence.text) if token.says(value))
        return
    words = value.text.split()
    tokens = values.tokens(sentence.text)
    starts = {token.start: token for token in tokens}
    ends = {token.end for token in tokens}
    for found in re.finditer(r"\s+".join(map(re.escape, words)), sentence.text):
        if found.start() in starts and found.end() in ends:
            yield replace(value, text=found[0], start=found.start(), is_first=starts[found.start()].is_first)


def _is_history(sentence: Sentence, token: Token) -> bool:
    """Tells whether a sentence speaks of the value as it once was."""
    if token.kind != "date" and _DATED_LINE.match(sentence.text):
        return True
    if sentence.text.count("~~", 0, token.start) % 2:
        return True
    return token.kind != "link" and bool(_PAST.search(sentence.text, max(0, token.start - 60), token.end + 30))


def _may_be_a_word(sentence: Sentence, name: Token) -> bool:
    """Tells whether only its place gives a word its capital."""
    is_plain = name.text.isalpha() and name.text.istitle()
    is_used_as_name = edits.acts(name, sentence) or _AFTER_A_KNOWN_NAME.match(sentence.text, name.end)
    return is_plain and (sentence.is_heading or (name.is_first and not is_used_as_name))


def _is_in_another_title(change: ValueChange, sentence: Sentence, name: Token) -> bool:
    """Tells whether a word is part of a longer title that the edit did not have, as in "Sales Training Database"."""
    if " " in name.text or name.text[-1].isdigit():
        return False
    tokens = values.tokens(sentence.text)
    lead = [token for token in tokens if sentence.text[token.end : name.start] == " " and not token.is_first]
    tail = [token for token in tokens if sentence.text[name.end : token.start] in (" ", " & ")]
    rest = {token.key for token in lead + tail if token.kind == "name" and subjects.is_telling(token)}
    return bool(rest) and all(rest.isdisjoint(known.beside) for known in change.subjects)


def _are_initials_in_use(change: ValueChange) -> bool:
    """Tells whether one name replaced initials that the note goes on using for something else."""
    is_swap = change.old.text.isupper() and not change.new.text.islower()
    return change.is_still_used and is_swap and not edits.is_series(change.old, change.new)


def _is_the_same_count(known: Subject, subject: Subject) -> bool:
    """Tells whether two bare numbers count one thing. They are too common for a heading to show it."""
    if known.beside and subject.beside:
        return not set(known.beside).isdisjoint(subject.beside)
    shared = subjects.shared_words(known, subject)
    if known.beside or subject.beside:
        return not shared.isdisjoint(known.beside + subject.beside)
    return not known.near or subjects.are_mostly_the_same(known, subject)


def _counts_the_same(change: ValueChange, sentence: Sentence, token: Token) -> bool:
    """Tells whether two equal numbers may count the same, which "30 days" and "30 people" do not."""
    ours, theirs = change.old.unit, token.unit
    if ours == theirs or not {ours, theirs} & amounts.MEASURES:
        return True
    if theirs in amounts.MEASURES:
        # The measure may be named a word later, as in "30 calendar days".
        return (not ours and len(token.key) > 2) or any(theirs in known.measures for known in change.subjects)
    is_unmarked = ours in amounts.CURRENCIES and (not theirs or theirs in subjects.FUNCTION_WORDS)
    return is_unmarked or ours in subjects.of(sentence, token).measures


def _likeness_needed(change: ValueChange, sentence: Sentence, token: Token) -> float:
    old = change.old
    if sentence.section_id == change.section_id or change.is_still_used or old.kind == "link":
        return _BESIDE_THE_CHANGE
    is_small = old.kind == "amount" and len(old.key) < 3 and old.unit not in amounts.CURRENCIES
    if is_small and old.unit != token.unit and not {old.unit, token.unit} & amounts.MEASURES and len(old.key) < 2:
        return _BESIDE_THE_CHANGE
    if is_small or old.kind == "time" or old.unit != token.unit:
        return _FOR_COMMON_VALUES
    return _FOR_NAMES if old.kind == "name" else _FOR_RARE_VALUES


def _is_in_the_edited_note(change: ValueChange, sentence: Sentence) -> bool:
    return bool(change.note_id) and sentence.note_id == change.note_id


def _is_overlooked(known: Subject, subject: Subject) -> bool:
    """Tells whether a value that the writer left in the note is the same one. All of a note shares some words."""
    if not known.near or not subject.near or subjects.share_a_name(known, subject):
        return True
    return max(len(known.near), len(subject.near)) <= _FEW_WORDS or subjects.are_mostly_the_same(known, subject)


def _has_a_use_of_its_own(change: ValueChange, sentence: Sentence, link: Token) -> bool:
    """Tells whether the edited note keeps a link under another label. The edit then mended a wrong link."""
    if link.kind != "link" or not _is_in_the_edited_note(change, sentence):
        return False
    label = subjects.label(sentence, link)
    labels = [set(known.label) for known in change.subjects]
    return bool(label) and all(each and (not each & label or subjects.differ(each, label)) for each in labels)


def _anchor(link: Token) -> str:
    """Gives the heading that a link leads to. A position such as `#gid=0` is none."""
    anchor = link.text.partition("#")[2]
    return "" if "=" in anchor else anchor


def _leads_to_another_part(change: ValueChange, link: Token) -> bool:
    """Tells whether only one heading of a page has moved, and this link leads to the rest."""
    moved = _anchor(change.old)
    return link.kind == "link" and moved not in ("", _anchor(change.new), _anchor(link))


def _is_about_the_same(change: ValueChange, sentence: Sentence, token: Token) -> bool:
    if token.kind == "name" and _may_be_a_word(sentence, token):
        return False
    if edits.is_numbering(sentence, token) or edits.is_stamp(sentence, token):
        return False
    if token.kind == "name" and _is_in_another_title(change, sentence, token):
        return False
    if _leads_to_another_part(change, token):
        return False
    if change.is_universal:
        return not _has_a_use_of_its_own(change, sentence, token)
    is_another_row = bool(change.table) and sentence.table == change.table
    if is_another_row or not _counts_the_same(change, sentence, token):
        return False
    needed = _likeness_needed(change, sentence, token)
    subject = subjects.of(sentence, token)
    alike = [known for known in change.subjects if subjects.likeness(known, subject) >= needed]
    if needed == _FOR_COMMON_VALUES:
        alike = [known for known in alike if not subjects.meet_in_passing(known, subject)]
    if _is_in_the_edited_note(change, sentence) and token.kind in ("amount", "name"):
        alike = [known for known in alike if _is_overlooked(known, subject)]
    if _are_initials_in_use(change):
        # An organisation's initials go with almost any word, so the whole statement must be the same.
        alike = [known for known in alike if subjects.are_mostly_the_same(known, subject)]
    if token.kind == "amount" and len(token.key) < 3 and not {change.old.unit, token.unit} & amounts.MEASURES:
        alike = [known for known in alike if _is_the_same_count(known, subject)]
    return any(not subjects.contrast(known, subject) for known in alike)


def find(change: ValueChange, sentences: list[Sentence]) -> list[Copy]:
    """Gives the places in these sentences that still give the old value for the thing that changed."""
    found = []
    for sentence in sentences:
        # A day with no year may fit the new date as well as the old.
        tokens = [token for token in occurrences(change.old, sentence) if not token.says(change.new)]
        if not tokens or _names_both(change, sentence):
            continue
        for token in tokens:
            if not _is_history(sentence, token) and _is_about_the_same(change, sentence, token):
                found.append(Copy(sentence, token))
    return found


def _names_both(change: ValueChange, sentence: Sentence) -> bool:
    """Tells whether a sentence gives the new value too, and so knows of the change."""
    old_starts = {token.start for token in occurrences(change.old, sentence)}
    return any(token.start not in old_starts for token in occurrences(change.new, sentence))


def current(change: ValueChange, sentences: list[Sentence]) -> Copy | None:
    """Gives the sentence that has the new value, or None if the change was undone or overtaken."""
    found = [Copy(sentence, token) for sentence in sentences for token in occurrences(change.new, sentence)]

    def likeness(copy: Copy) -> float:
        subject = subjects.of(copy.sentence, copy.value)
        return max(subjects.likeness(known, subject) for known in change.subjects)

    best = max(found, key=likeness, default=None)
    has_subject = any(known.near for known in change.subjects)
    if best and has_subject and change.new.kind == "amount" and not likeness(best):
        return None
    return best


def _in_the_same_measure(change: ValueChange, written: Token) -> str:
    """Gives a new amount with a measure where the written one has it, and without where the sentence names it."""
    new = change.new
    if new.kind != "amount":
        return new.text.removeprefix("v")
    is_measured = written.unit in amounts.MEASURES
    if not is_measured and new.unit == change.old.unit:
        return amounts.without_measure(new.text)
    if is_measured and new.unit not in amounts.MEASURES:
        return amounts.with_number(written.text, new.text)
    return new.text


def _replacement(change: ValueChange, written: Token) -> str:
    """Gives the new value in a form that fits where the old one is written."""
    new = change.new.text
    if written.kind == "amount":
        new = _in_the_same_measure(change, written)
    if written.kind == "amount" and re.search(r"-(?:second|minute|hour|day|week|month|year)$", written.text):
        return new.replace(" ", "-").removesuffix("s")
    if written.kind == "amount" and re.search(r"-[a-z]{3,6}$", new) and change.new.unit in amounts.MEASURES:
        number, _, unit = new.rpartition("-")
        return f"{number} {unit}" + "s" * (number not in ("1", "one"))
    if written.kind == "link" and "://" in written.text and "://" not in new:
        return f"{written.text.partition('://')[0]}://{new}"
    return new


def mended(change: ValueChange, copies: list[Copy]) -> list[Edit]:
    """Gives each sentence that holds a copy, as it is and with the new value."""
    texts: dict[Sentence, str] = {}
    for copy in reversed(copies):
        text = texts.get(copy.sentence, copy.sentence.text)
        texts[copy.sentence] = text[: copy.value.start] + _replacement(change, copy.value) + text[copy.value.end :]
    return [Edit(sentence.start, sentence.text, text) for sentence, text in reversed(texts.items())]
