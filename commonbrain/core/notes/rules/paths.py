"""Parses and checks the paths of spaces, folders and notes.

A path starts with its space: `Company`, or `Teams`, `People`, `Agents` or `Clients` and an id.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from commonbrain.core.rules import limits
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import fold, identifier, team_name
from commonbrain.core.rules.unicode_forms import normalized

COMPANY = "Company"
TRASH = "Trash"
README = "README.md"
ERASED = "(erased)"
_NAME_BYTES = 240
# A path that is looked up may be longer than a new one, by what the server adds: a space, `Trash/`,
# a number and `.md`.
_LONGEST_NAME = 255
_LONGEST_PATH = limits.PATH_CHARS + 100

_TOPS = {top.casefold(): top for top in (COMPANY, "Teams", "People", "Agents", "Clients")}
_FORBIDDEN = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Names that some file system takes for `.git`. Git refuses to check out a vault that holds one.
_AS_GIT = re.compile(r"(?i)git~1[ .]*(:|$)|[\u200c-\u200f\u206a-\u206f\ufeff]+\.")


@dataclass(frozen=True)
class Path:
    """A space, and a note or folder inside it. Paths that differ only in case are the same path."""

    space: str
    inside: str

    def __str__(self) -> str:
        if not self.inside:
            return self.space
        return f"{self.space}/{self.inside}"

    @cached_property
    def key(self) -> str:
        """Gives the form in which paths are compared and sorted."""
        return fold(str(self))

    @cached_property
    def trashed(self) -> bool:
        return fold(self.inside).startswith(f"{TRASH.casefold()}/")

    @property
    def name(self) -> str:
        return self.inside.rpartition("/")[2]

    def numbered(self, number: int) -> "Path":
        """Gives `plan-2.md` for `plan.md` and 2. The number 1 leaves the path as it is."""
        if number == 1:
            return self
        suffix = f"-{number}"
        stem = self.inside[: -len(".md")]
        # A name at its limit gives up its last letters, or it could never be numbered.
        for _ in suffix:
            if _is_too_long(stem + suffix) and "/" not in stem[-2:]:
                stem = stem[:-1]
        return Path(self.space, f"{stem}{suffix}.md")


def _is_too_long(stem: str) -> bool:
    name = stem.rpartition("/")[2]
    return len(stem) > limits.PATH_CHARS or len(name.encode()) > _NAME_BYTES


def is_private(space: str) -> bool:
    """Tells whether a space is one person's or one agent's own."""
    return space.startswith(("People/", "Agents/"))


def names_a_space(text: str) -> bool:
    """Tells whether a path starts with a space."""
    return text.strip().lstrip("/").partition("/")[0].casefold() in _TOPS


def _path_too_long() -> Refusal:
    return Refusal("TOO_LARGE", f"A path has at most {limits.PATH_CHARS} characters.")


def _name_too_long() -> Refusal:
    return Refusal("TOO_LARGE", f"A name in a path has at most {_NAME_BYTES} bytes.")


def _parts(text: str) -> list[str]:
    """Splits a path into names in NFC. Refuses a name that is empty, hidden, too long or reserved by Git."""
    if len(text) > _LONGEST_PATH:
        raise _path_too_long()
    parts = [part.strip() for part in normalized("NFC", text).strip().strip("/").split("/")]
    if _FORBIDDEN.search(text) or any(not part or part.startswith(".") for part in parts):
        raise Refusal("INVALID", "A path is names joined by /. No name is empty, starts with a dot or holds a \\.")
    if any(map(_AS_GIT.match, parts)):
        raise Refusal("INVALID", "Git reserves a name in this path. Choose another.")
    if any(len(part.encode()) > _LONGEST_NAME for part in parts):
        raise _name_too_long()
    return parts


def check_new(path: Path) -> None:
    """Refuses too long a path for a new or moved note. Its space and `.md` do not count."""
    chosen = path.inside[: -len(".md")]
    if len(chosen) > limits.PATH_CHARS:
        raise _path_too_long()
    if any(len(name.encode()) > _NAME_BYTES for name in chosen.split("/")):
        raise _name_too_long()


def folder(text: str) -> Path:
    """Parses the full path of a space, or of anything inside one."""
    top, *rest = _parts(text)
    space = _TOPS.get(top.casefold())
    if space == COMPANY:
        return Path(COMPANY, "/".join(rest))
    if space is None or not rest:
        raise Refusal("INVALID", "A path starts with Company, Teams/<id>, People/<id>, Agents/<id> or Clients/<id>.")
    space_id = team_name(rest[0]) if space == "Teams" else identifier(f"The id after {space}/", rest[0])
    return Path(f"{space}/{space_id}", "/".join(rest[1:]))


def folder_within(text: str, space: str) -> Path:
    """Parses a folder's full path, or its path inside a space."""
    parts = _parts(text)
    # By itself, a word such as `Clients` is no space.
    if names_a_space(text) and (len(parts) > 1 or fold(parts[0]) == fold(COMPANY)):
        return folder(text)
    return folder("/".join([space, *parts]))


def file_name(title: str) -> str:
    """Makes a name for a note or a folder of any title, by changing only what a path cannot hold."""
    name = _FORBIDDEN.sub("-", title.replace("/", "-")).lstrip(". ")
    return name.encode()[:_NAME_BYTES].decode(errors="ignore").strip() or "Untitled"


def space(text: str) -> str:
    """Parses the name of a space, and refuses a path that goes further."""
    path = folder(text)
    if path.inside:
        raise Refusal("INVALID", f"Name the space alone, such as {path.space}.")
    return path.space


@lru_cache(maxsize=1000)
def note(text: str, within: str | None = None) -> Path:
    """Parses a note's path, in which `.md` is optional.

    It takes a full path, a path inside the space `within`, or the bare name of a file in `Company`.
    """
    parts = _parts(text)
    # Any other folder is refused: a mistyped `Peple/ana/x.md` must not land where everyone reads.
    may_be_relative = bool(within) or parts[0].casefold() == "logs"
    if len(parts) == 1 or (may_be_relative and not names_a_space(text)):
        text = "/".join([within or COMPANY, *parts])
    path = folder(text)
    if not path.inside or any(fold(part).endswith(".md") for part in path.inside.split("/")[:-1]):
        raise Refusal("INVALID", f"Name a note inside the space, such as {path.space}/Plans/launch.md.")
    if fold(path.inside).endswith(".md"):
        return path
    return folder(f"{path}.md")


def split_target(text: str) -> tuple[str, str]:
    """Splits `FILE.md#heading` into its two halves. A file's own name may hold a `#`."""
    found = re.search(r"(?i)(?<=\.md)(#|$)", text) or re.search("#", text)
    if found is None:
        return text, ""
    return text[: found.start()], text[found.end() :]


def is_trash(text: str, space: str) -> bool:
    """Tells whether a path names this space's trash folder itself."""
    return fold(text).strip("/") in (fold(TRASH), fold(f"{space}/{TRASH}"))
