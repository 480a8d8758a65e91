"""Gives every spelling of a repository's origin one form, such as `github.com/acme/shop`."""

import re

from commonbrain.core.rules.text import fold

REPO_CHARS = 300

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://")
_PORT = re.compile(r":\d*$")
_DRIVE = re.compile(r"[a-z]:/")
_HOST_ALIASES = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "ssh.dev.azure.com": "dev.azure.com",
}
# People with two accounts give a forge a name in their SSH settings, such as `github.com-work` or `github-work`.
_SSH_ALIASES = {
    "github.com": re.compile(r"github(?:\.com)?[-_][\w-]+"),
    "gitlab.com": re.compile(r"gitlab\.com[-_][\w-]+"),
    "bitbucket.org": re.compile(r"bitbucket\.org[-_][\w-]+"),
}
# On these hosts a repository is an owner and a name. The rest of an address is a page inside it.
_OWNER_AND_NAME = ("github.com", "bitbucket.org", "codeberg.org")


def normalised(origin: str) -> str:
    """Gives an origin's host and path in lower case, without scheme, credentials, port or `.git`.

    A name with no host, such as `acme/shop`, and a folder's path stay as they are. Nothing gives "".
    """
    text = fold(origin).replace("\\", "/").removeprefix("file://")
    if text.startswith("/") or _DRIVE.match(text):
        return _without_git(text)
    host, path = _host_and_path(text)
    host = _HOST_ALIASES.get(host, host).removeprefix("www.")
    names = [name for name in re.split(r"[?#]|/-/", path)[0].split("/") if name]
    if host in _OWNER_AND_NAME:
        names = names[:2]
    elif host == "dev.azure.com":
        names = [name for name in names if name not in ("v3", "_git")]
    elif len(names) == 3 and names[0] == "scm":
        # Bitbucket Server adds this over HTTP and not over SSH.
        names = names[1:]
    return _without_git("/".join([host, *names]))


def _host_and_path(text: str) -> tuple[str, str]:
    """Splits a URL, or Git's `user@host:path`. A password may hold any character, so it ends at the last `@`."""
    scheme = _SCHEME.match(text)
    if scheme:
        text = text[scheme.end() :]
    host, _, path = text.rpartition("@")[2].partition("/")
    host, _, first_name = _PORT.sub("", host).partition(":")
    # Without a scheme or a colon, what looks like a host may be an owner, as in `github-tools/shop`.
    if scheme or first_name:
        host = host_behind(host)
    return host, f"{first_name}/{path}"


def host_behind(name: str) -> str:
    """Gives the forge that an SSH alias stands for. Any other name is its own host."""
    return next((forge for forge, alias in _SSH_ALIASES.items() if alias.fullmatch(name)), name)


def _without_git(text: str) -> str:
    return text.rstrip("/").removesuffix(".git").rstrip("/")


def spellings(origin: str) -> list[str]:
    """Lists what a note's `repo` may be if it is about this repository: the origin, and each ending of it.

    So a note that says only `acme/shop` or `shop` is about `github.com/acme/shop`.
    """
    repo = normalised(origin)
    names = repo.split("/")
    endings = ("/".join(names[start:]) for start in range(len(names)))
    return [ending for ending in endings if ending]


def same(one: str, other: str) -> bool:
    """Tells whether two origins can name one repository, though either may leave out its host or owner."""
    return normalised(one) in spellings(other) or normalised(other) in spellings(one)
