"""Puts the server's refusals and warnings into words for a person at the panel.

They are written for agents and the command line, and so name tools, fields, flags and commands. Here each
sentence is reworded, or has its fields named as a form names them. One that still needs a program is left out.
"""

import re
from collections.abc import Mapping
from functools import cache

from api.operation import OPERATIONS

_REWORDED = {
    r"The change has no outcome yet\..*": "This is not confirmed yet. Send it again: it is never applied twice.",
    r"This key may not use that operation\.": "You may not do this. Ask an admin.",
    r"Only the server's owner key": "Only whoever runs this server",
    r"Run `brain open` again\.": "Ask for a new one, or sign in another way.",
    r"Give a log_id, .*": "Choose what to undo in Activity, or on an agent's page.",
    r"That log id is no .*": "That change is not there, or was undone or erased already.",
    r"An admin chooses one with `brain llm`": "An admin chooses one under Sources",
    r"(Set another) with `brain llm --key`": r"\1 under Sources",
    r"`brain llm --tokens` raises it": "An admin can raise it under Sources",
    r"(Restore them|Add them first) with `[^`]+`": r"\1 under People and access",
    r"(Change its access) with `brain grant`": r"\1 in the table of roles",
    r"(\S+) exists\. Change them with `[^`]+`\.": "Someone of that name is here. Give this one a short name.",
    r"A removed person had the id .*": "Someone of that name was removed. Restore them from the list of people.",
    r"The id \S+ (is taken|belongs to another agent)\..*": "That name is taken. Choose another.",
    r"Another agent has just taken the id \S+": "Another agent has just taken that name.",
    r"or choose a different agent id": "or choose another name",
    r", or with `brain role remove`, which show ": ", which shows ",
    r"use `brain key reissue`": "reissue it",
    r"(?:,? with|,? or use) --(?:token|name|key)\b": "",
    r"Give the token\.": "Put the token in its own box.",
    r"(Give it|Connect it again)\.": r"\1 with the form here.",
    r"(?:For one on your machine|For a folder on your own machine), use `brain import`": "Drop yours on Documents",
    r"Rows of \w+ that do not follow from the log": "Stored rows that do not follow from the log",
    r"Run `brain rebuild`\.": "Whoever runs this server can rebuild them.",
    r"`brain source list` says why": "The page Sources says why",
    r"`brain remote show` (says why|lists them)": r"The page Settings \1",
    r" \(`brain (webhook list|mail show)`\)": "",
    r"must come before until": "must come before the end date",
    r"use move_note": "use More on its page",
    r"use share_note": "use Offer, under More",
    r"To remove a section, use the mode delete\.": "",
    r"This would overwrite text that you have not cited\.": "This would overwrite text that you have not seen.",
    r"The note that this etag came from is no longer there\..*": "That note is no longer there.",
    r"That heading exists\. Replace it with current_etag, .*": "That heading exists. Edit it, or choose another.",
    r"old_text must match exactly once\.": "The passage to change is gone, or is there more than once.",
    r"Teams/<id>, People/<id>, Agents/<id> or Clients/<id>": "or with Teams, People, Agents or Clients and a name",
    r"The id after (\w+)/": r"The name after \1/",
    r"1 to 40 of a-z, 0-9 and hyphens": "up to 40 Latin letters, digits and hyphens",
    r"(Share a space with|A subject is) [^.]*<id>[^.]*": "Choose whom this is for",
    r"^([\w.]+): (Field required|String should have at least 1 character).*": r"\1 is missing.",
    r"^([\w.]+): (Input|Value|String|List) .*": r"\1 is not valid.",
}
_REWORDINGS = [(re.compile(pattern), words) for pattern, words in _REWORDED.items()]

# What forms call a field, where that is not its own name.
_LABELS = {
    "patch_content": "text",
    "content": "text",
    "compact_summary": "summary",
    "file_name": "note's name",
    "person_id": "short name",
    "project_id": "name",
    "project_name": "name",
    "from_path": "note",
    "to_path": "other note",
    "url": "address",
    "base_url": "address",
    "api_key": "API key",
    "github_repository": "repository",
    "expires_at": "end date",
    "valid_from": "first day",
    "valid_until": "last day",
    "as_of": "version",
    "before": "page",
    "after": "page",
    "cursor": "page",
    "since": "start date",
    "until": "end date",
    "due": "due date",
    "log_id": "change",
    "tools": "choice of tools",
}
_ANSWER_FIELDS = {"current_content", "current_etag", "next_cursor", "change_id", "hosted_ok"}
_FOR_PROGRAMS = re.compile(r"`(brain|git|rclone) |(?<!\S)--[a-z]|(?<![\w/])(etag|whoami)(?![\w./-]*\w)|<id>")
# A word that stands alone. One inside quotes or a path is the person's own.
_WORD = re.compile(r"“[^”]*”|(?<![\w/.#'\"-])([a-z]+(?:_[a-z]+)*)(?![\w/-]|\.\w)")
_BARE_ID = re.compile(r"\b(pr|ch)_[0-9a-f]{16}\b")
_NOTHING_LEFT = "That cannot be done here."


@cache
def _fields() -> set[str]:
    return {name for operation in OPERATIONS.values() for name in operation.model.model_fields}


def _needs_a_program(sentence: str) -> bool:
    names = {word for word in _WORD.findall(sentence) if "_" in word}
    unlabelled = names & ({*OPERATIONS, *_ANSWER_FIELDS, *_fields()} - _LABELS.keys())
    return bool(unlabelled or _FOR_PROGRAMS.search(sentence))


def _with_labels(sentence: str) -> str:
    """Names each field as a form does. A field of one word is known by its opening a sentence in lower case."""

    def label(found: re.Match[str]) -> str:
        name = found[1]
        if name not in _fields():
            return found[0]
        if found.start() == 0:
            return f"The {_LABELS.get(name, name)}"
        if "_" in name or (sentence[: found.start()].endswith(" of ") and sentence.startswith("Line ")):
            return f"the {_LABELS.get(name, name)}"
        return found[0]

    return _WORD.sub(label, sentence)


def reworded(message: str) -> str:
    """Gives a message in the panel's own words, and leaves out none of it."""
    for pattern, words in _REWORDINGS:
        message = pattern.sub(words, message)
    return _BARE_ID.sub(lambda found: {"pr": "the proposal", "ch": "the change"}[found[1]], message)


def plain(message: str | None) -> str:
    """Gives a message without its advice for programs. That may leave nothing."""
    sentences = re.split(r"(?<=[.?]) +", reworded(message or "").strip())
    kept = [_with_labels(sentence) for sentence in sentences if not _needs_a_program(sentence)]
    return " ".join(kept).replace("`", "")


def explained(refusal: Mapping[str, object]) -> str:
    """Gives what a person is told of a refusal."""
    return plain(str(refusal["error"])) or _NOTHING_LEFT
