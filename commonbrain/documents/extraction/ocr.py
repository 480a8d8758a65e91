"""Reads the text in scans and pictures, and marks it as read by OCR."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import langdetect
from PIL import Image

from commonbrain.core.rules import secrets
from commonbrain.documents.extraction import layout, left_out, ocr_engine, ocr_images
from commonbrain.documents.extraction.layout import Line, Word
from commonbrain.documents.extraction.ocr_engine import NoOcr

MARK = "[Read by OCR]"

_MOST_ILLUSTRATIONS = 50
# Tesseract's confidence runs from 0 to 100.
_SURE, _SURE_OF_A_NUMBER, _DOUBTFUL = 80, 85, 50
# Its ways to divide a page.
_IN_COLUMNS, _ROW_BY_ROW = "3", "6"
_BY_SCRIPT = {
    "Arabic": "ara",
    "Bengali": "ben",
    "Cyrillic": "rus+ukr",
    "Devanagari": "hin",
    "Greek": "ell",
    "Han": "chi_sim+chi_tra",
    "Hangul": "kor",
    "Hebrew": "heb",
    "Japanese": "jpn+jpn_vert",
    "Korean": "kor",
    "Tamil": "tam",
    "Thai": "tha",
}
_BY_LANGUAGE = {
    "cs": "ces",
    "da": "dan",
    "de": "deu",
    "es": "spa",
    "fi": "fin",
    "fr": "fra",
    "hr": "hrv",
    "hu": "hun",
    "it": "ita",
    "nl": "nld",
    "no": "nor",
    "pl": "pol",
    "pt": "por",
    "ro": "ron",
    "sk": "slk",
    "sv": "swe",
    "tr": "tur",
    "vi": "vie",
}
_LETTERS = re.compile(r"\w")
_KOREAN = re.compile("[가-힣]")
_SPACE_IN_CHINESE = re.compile(r"(?<=[\u3000-\u9fff]) (?=[\u3000-\u9fff])")

langdetect.DetectorFactory.seed = 0
# The text of each illustration that was read, by its digest, since a logo comes on every page.
_illustrations: dict[bytes, str] = {}


class _Found(NamedTuple):
    line: tuple[str, ...]
    left: int
    top: int
    width: int
    height: int
    confidence: float
    text: str


@dataclass(frozen=True)
class _Attempt:
    image: Image.Image
    languages: str
    words: list[_Found]

    @property
    def confidence(self) -> float:
        return fmean([word.confidence for word in self.words] or [0])

    @property
    def is_sideways(self) -> bool:
        long_words = [word for word in self.words if len(word.text) > 3]
        return 2 * sum(word.height > word.width for word in long_words) > len(long_words)

    @property
    def score(self) -> int:
        """How many letters were read with confidence."""
        return sum(len(word.text) for word in self.words if word.confidence >= _SURE and _LETTERS.search(word.text))


@ocr_engine.on_its_clock()
def page(image: Image.Image) -> str:
    """Reads a scanned page or a picture file. Gives "" if it has no readable text, and raises NoOcr."""
    ocr_engine.check()
    image = ocr_images.grey(image)
    chosen = ocr_engine.chosen_languages()
    best = _attempt(image, chosen or "eng")
    if best.confidence < _SURE or best.is_sideways:
        best = _turned_or_in_its_script(best, chosen)
    language = _latin_language(best)
    if language and not chosen:
        best = max(_attempt(best.image, language), best, key=lambda attempt: attempt.confidence)
    unruled = ocr_images.without_grid(best.image)
    if unruled:
        rows = _attempt(unruled, best.languages, _ROW_BY_ROW)
        if rows.score > 1.03 * best.score:
            best = rows
    return _text(best)


def _turned_or_in_its_script(first: _Attempt, chosen: str) -> _Attempt:
    """Reads a picture again, once Tesseract has said which way up it is and in what script the doubtful words are."""
    doubtful = first.image.copy()
    for word in first.words:
        if word.confidence >= _SURE and not first.is_sideways:
            doubtful.paste(255, (word.left, word.top, word.left + word.width, word.top + word.height))
    said = ocr_engine.run(ocr_images.encoded(doubtful), "--psm", "0", "-c", "min_characters_to_try=20").stdout
    fields = dict(re.findall(r"(?m)^(\w+): (\w+)$", said.decode()))
    turn = int(fields.get("Rotate", 0))
    languages = chosen or f"{_BY_SCRIPT.get(fields.get('Script', ''), '')}+eng".lstrip("+")
    if not turn and languages == first.languages:
        return first
    second = _attempt(first.image.rotate(-turn, expand=True), languages)
    if second.confidence > first.confidence or (first.is_sideways and not second.is_sideways):
        return second
    return first


def illustration(image: Image.Image, description: str = "") -> str:
    """Gives the text that stands for a picture among other text."""
    label = f"Picture: {description}" if description else "Picture"
    digest = hashlib.sha256(image.tobytes()).digest()
    try:
        if digest not in _illustrations:
            check_room()
            _illustrations[digest] = page(image)
    except NoOcr as cause:
        left_out.remark(str(cause))
    text = _illustrations.get(digest)
    if not text:
        left_out.unread("picture")
        return f"[{label}, not read]"
    return f"[{label}] {text}\n\n[End of picture]"


def check_room() -> None:
    """Raises NoOcr if no more illustrations are to be read."""
    ocr_engine.check()
    if len(_illustrations) >= _MOST_ILLUSTRATIONS:
        raise NoOcr(f"OCR reads only the first {_MOST_ILLUSTRATIONS} pictures among a file's text.")


def _attempt(image: Image.Image, languages: str, division: str = _IN_COLUMNS) -> _Attempt:
    ended = ocr_engine.run(ocr_images.encoded(image), "-l", languages, "--psm", division, "tsv")
    if ended.returncode:
        raise NoOcr("Tesseract failed. Check OCR_LANGUAGES, and the machine's memory.")
    words = []
    for row in ended.stdout.decode(errors="replace").split("\n")[1:]:
        fields = row.split("\t")
        if len(fields) == 12 and fields[11].strip():
            left, top, width, height = map(int, fields[6:10])
            words.append(_Found(tuple(fields[2:5]), left, top, width, height, float(fields[10]), fields[11]))
    return _Attempt(image, languages, words)


def _latin_language(attempt: _Attempt) -> str:
    """Gives the language of a text that is not English, whose accents a reading as English loses."""
    if attempt.score >= 40:
        with suppress(langdetect.LangDetectException):
            return _BY_LANGUAGE.get(langdetect.detect(" ".join(word.text for word in attempt.words)), "")
    return ""


def _text(attempt: _Attempt) -> str:
    """Lays the words out, with a mark after each that may be wrong. A photograph's noise gives ""."""
    if attempt.score < 4 or (attempt.confidence < _DOUBTFUL and attempt.score < 40):
        return ""
    lines = []
    for _, group in groupby(attempt.words, lambda word: word.line):
        found = _whole_words(list(group))
        top = min(word.top for word in found)
        bottom = max(word.top + word.height for word in found)
        words = [Word(word.text, word.left, word.left + word.width) for word in found]
        # A mark must not keep a credential from being found and redacted.
        if not any(secrets.findings(" ".join(word.text for word in found))):
            words = [replace(word, text=_marked(source)) for word, source in zip(words, found, strict=True)]
        margin = (bottom - top) / 8  # A font's line is higher than its ink.
        lines.append(Line(words, top=margin - top, bottom=-bottom - margin))
    left_out.remark("Some text was read by OCR, which can misread or skip words. [?] follows each that it doubts.")
    return f"{MARK}\n\n{_SPACE_IN_CHINESE.sub('', layout.page_text(lines))}"


def _whole_words(line: list[_Found]) -> list[_Found]:
    """Joins the syllables of Korean, which Tesseract gives as words."""
    words = line[:1]
    for word in line[1:]:
        last = words[-1]
        is_korean = _KOREAN.match(last.text[-1]) and _KOREAN.match(word.text)
        if is_korean and word.left - last.left - last.width < 0.3 * max(last.height, word.height):
            confidence = min(last.confidence, word.confidence)
            width = word.left + word.width - last.left
            words[-1] = last._replace(text=last.text + word.text, width=width, confidence=confidence)
        else:
            words.append(word)
    return words


def _marked(word: _Found) -> str:
    is_number = any(map(str.isdigit, word.text))
    if word.confidence < (_SURE_OF_A_NUMBER if is_number else _DOUBTFUL):
        return f"{word.text}[?]"
    return word.text
