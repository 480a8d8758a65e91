"""From a typed line to the words of a command."""

import os
import shlex
from difflib import get_close_matches

import cli.commands  # noqa: F401
from cli.command import COMMANDS, GROUPS, Command, Failure

OWN = {
    "help": "List the commands, or explain one",
    "use": "Work in another project",
    "clear": "Clear the screen",
    "quit": "Leave",
}
SHORT = {
    "new": ("project", "create"),
    "projects": ("project", "list"),
    "keys": ("key", "list"),
    "people": ("person", "list"),
    "approve": ("approvals", "approve"),
    "reject": ("approvals", "reject"),
    "follow": ("log", "tail", "--follow"),
    "files": ("show",),
    "rotate": ("owner", "rotate"),
    "exit": ("quit",),
    "q": ("quit",),
    "?": ("help",),
}
_BARE = ("list", "status", "show", "tail")
"""What a group does with no second word."""
_VERBS = {"list", "ls", "show", "add", "new", "create", "revoke", "reissue", "rotate", "delete", "del", "remove", "rm"}


def within(group: str) -> dict[str, Command]:
    return {each.words[1]: each for each in COMMANDS if each.words[0] == group and len(each.words) == 2}


def command_of(words: list[str]) -> Command | None:
    return next((each for each in COMMANDS if tuple(words[: len(each.words)]) == each.words), None)


def gist(command: Command) -> str:
    return command.help.partition(". ")[0].rstrip(".")


def firsts() -> dict[str, str]:
    """Every word that may follow the slash, with what it does."""
    commands = {each.words[0]: GROUPS.get(each.words[0]) or gist(each) for each in COMMANDS}
    short = {name: f"Short for /{' '.join(words)}" for name, words in SHORT.items() if words[0] not in OWN}
    return dict(sorted((short | commands | OWN).items()))


def lengthened(words: list[str]) -> list[str]:
    first = words[0].lower()
    known = any(each.words[0] == first for each in COMMANDS)
    return [*([first] if known else SHORT.get(first, [first])), *words[1:]]


def _is_verb(word: str) -> bool:
    """`/key delete ID` is an attempt to revoke, and must not make an agent of that name."""
    return word.lower() in _VERBS or bool(get_close_matches(word, within("key"), cutoff=0.8))


def words_of(line: str) -> list[str]:
    """A line with no slash is a search. It never reaches a shell."""
    if not line.startswith(("/", "brain ")):
        return lengthened([line]) if line.lower() in ("help", "quit", "exit", "?") else ["search", "--", line]
    typed = line.removeprefix("/").removeprefix("brain ").strip() or "help"
    try:
        words = shlex.split(typed)
    except ValueError:
        # An apostrophe in a question is no quote.
        words = typed.split()
    first, *rest = lengthened([os.path.expanduser(word) if word.startswith("~/") else word for word in words])
    if first not in firsts():
        near = get_close_matches(first, firsts(), 1)
        raise Failure(f"There is no /{first}. {f'Is it /{near[0]}?' if near else '/help lists the commands.'}")
    if first in GROUPS and (not rest or (rest[0].startswith("-") and rest[0] not in ("-h", "--help"))):
        bare = next((each for each in _BARE if each in within(first)), "--help")
        return [first, bare, *["--no-follow"] * (bare == "tail" and not rest), *rest]
    if first in GROUPS and rest == ["help"]:
        return [first, "--help"]
    if first == "key" and not rest[0].startswith("-") and not _is_verb(rest[0]):
        # A name needs no quotes.
        end = next((n for n, word in enumerate(rest) if word.startswith("-")), len(rest))
        return ["key", "quick", " ".join(rest[:end]), *rest[end:]]
    return [first, *rest]
