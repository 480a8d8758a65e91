"""The address of a repository that an admin connects."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import chain, count
from urllib.parse import urlsplit

from commonbrain.core.rules import repos
from commonbrain.core.rules.ids import digest
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import identifier, identifier_from

_AGENT_PREFIX = "repo-"
_NAME_CHARS = 40 - len(_AGENT_PREFIX)
_SSH = re.compile(r"(?:ssh://)?git@([\w.-]+)[:/](?!\d+/)(.+)")
_BRANCH = re.compile(r"(?!.*(\.\.|//|@\{))[^\s~^:?*\[\\/.-][^\s~^:?*\[\\]{0,200}")


@dataclass(frozen=True)
class Remote:
    url: str
    branch: str = ""
    token: str = field(default="", repr=False)

    @property
    def on_disk(self) -> bool:
        return self.url.startswith("/")


def address(text: str) -> str:
    """Gives an HTTP address or an absolute path. A forge's SSH address becomes its HTTPS one."""
    text = text.strip().removeprefix("file://").rstrip("/")
    ssh = _SSH.fullmatch(text)
    if ssh:
        text = f"https://{repos.host_behind(ssh[1])}/{ssh[2]}"
    if text.startswith("/") and text.isprintable():
        return text
    if not re.fullmatch(r"https?://[\w.:@%\[\]-]+(/[^\s?#]*)?", text, re.ASCII):
        raise Refusal("INVALID", "A repository's address starts with https://, as in https://github.com/acme/shop.")
    if "@" in text.split("/")[2]:
        raise Refusal("INVALID", "Leave the user and the token out of the address. Give the token with --token.")
    return text


def check(remote: Remote) -> None:
    """Refuses a bad branch or host, and a token that would travel unencrypted."""
    if remote.branch and not (_BRANCH.fullmatch(remote.branch) and remote.branch.isprintable()):
        raise Refusal("INVALID", "That is not the name of a Git branch.")
    try:
        url = urlsplit(remote.url)
    except ValueError:
        raise Refusal("INVALID", "The address has no valid host.") from None
    if remote.token and url.scheme == "http" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise Refusal("INVALID", "A token is sent only over https://.")


def name_from(place: str) -> str:
    """Makes a name for the repository at an address or in a folder."""
    last = place.rstrip("/").removesuffix("/.git").rpartition("/")[2].removesuffix(".git")
    return identifier_from(last)[:_NAME_CHARS].strip("-") or "repository"


def same_address(one: str, other: str) -> bool:
    """Tells whether two addresses name one repository. A folder's path is compared as it is."""
    if one.startswith("/"):
        return one.removesuffix("/.git") == other.removesuffix("/.git")
    return one.removesuffix(".git").lower() == other.removesuffix(".git").lower()


def origin_digest(origin: str) -> str:
    """Digests a checkout's origin, as `address` gives it."""
    return digest(origin.removesuffix(".git").lower())


def free_name(place: str, taken: Container[str]) -> str:
    """Makes a name that is not taken: the last part of the address, then with its owner before it, then numbered."""
    short = name_from(place)
    owner = place.removesuffix("/.git").rpartition("/")[0].rpartition("/")[2]
    numbered = (f"{short[: _NAME_CHARS - 5].strip('-')}-{number}" for number in count(2))
    names = chain([short, name_from(f"{owner}-{short}")], numbered)
    return next(each for each in names if each not in taken)


def name(text: str) -> str:
    """Checks a repository's name, and gives it in its usual form."""
    if len(text.strip()) > _NAME_CHARS:
        raise Refusal("INVALID", f"A repository's name has at most {_NAME_CHARS} characters.")
    return identifier("A repository's name", text)


def agent_id(repository: str) -> str:
    """Gives the id of the agent as which a repository writes, for grants, the log and undo."""
    return _AGENT_PREFIX + repository
