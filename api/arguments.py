"""Kinds of argument. A value of the wrong type is a malformed call; one of the right type can still be refused."""

import json
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from brain.rules import limits
from brain.rules.policy import Level
from brain.rules.refusal import Refusal
from brain.rules.text import check_no_secret, clean, identifier, moment, one_line


def choice(*options: str) -> tuple[Any, ...]:
    """`Annotated[str, *choice("a", "b")]`: one of these words, in any case."""

    def check(text: str, info: Any) -> str:
        if (word := text.strip().lower()) not in options:
            raise Refusal("INVALID", f"{info.field_name} is one of: {', '.join(options)}.")
        return word

    return AfterValidator(check), WithJsonSchema({"type": "string", "enum": list(options)})


def about(description: str) -> Any:
    return Field(description=description)


def _sized(limit: int) -> AfterValidator:
    def check(text: str, info: Any) -> str:
        limits.check_size(info.field_name, text, limit)
        return clean(text)

    return AfterValidator(check)


def _line(most: int, least: int = 0) -> AfterValidator:
    def check(text: str, info: Any) -> str:
        limits.check_size(info.field_name, text, 64 * limits.KIB)
        # Scanned whole and then cut: half of a credential no longer looks like one.
        check_no_secret(text)
        if len(line := one_line(text, most)) < least:
            raise Refusal("INVALID", f"{info.field_name} needs at least {least} characters. Say it in a few words.")
        return line

    return AfterValidator(check)


def from_json(value: Any) -> Any:
    """Some clients send a list or an object as a string of JSON."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if value.lstrip().startswith(("[", "{")) else value.replace(",", " ").split()
    except (ValueError, RecursionError):
        return value


def number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _time(value: Any, info: Any) -> Any:
    if not isinstance(value, str):
        raise ValueError("give an ISO date or time, as a string")
    return moment(info.field_name, value)


FROM_JSON = BeforeValidator(from_json)

Patch = Annotated[str, _sized(limits.PATCH_BYTES)]
NoteText = Annotated[str, _sized(limits.NOTE_BYTES)]
Name = Annotated[str, _sized(4 * limits.KIB)]
Summary = Annotated[str, _line(limits.SUMMARY_CHARS, 3)]
Remark = Annotated[str, _line(limits.SUMMARY_CHARS)]
Details = Annotated[str, _line(limits.DETAILS_CHARS)]
Label = Annotated[str, _line(80)]
Id = Annotated[str, AfterValidator(lambda text, info: identifier(info.field_name, text))]
Ids = Annotated[list[Id], FROM_JSON, Field(max_length=100)]
Names = Annotated[list[Name], FROM_JSON, Field(max_length=100)]
Limit = Annotated[int, Field(ge=1, le=200)]
LogId = Annotated[int, Field(ge=0, lt=2**62), WithJsonSchema({"type": "integer"})]
AsOf = Annotated[Name, BeforeValidator(number_as_text), about("Log id or ISO time")]
Time = Annotated[datetime, BeforeValidator(_time), WithJsonSchema({"type": "string"})]
# An etag of digits alone reaches some clients' tools as a number.
Etag = Annotated[Name, BeforeValidator(number_as_text), AfterValidator(lambda text: text.strip().strip('"'))]
Importance = Annotated[str, *choice("low", "normal", "high")]
Sensitivity = Annotated[str, *choice("normal", "confidential", "restricted")]
LevelWord = Annotated[str, *choice(*(level.word for level in Level))]
