"""New ids, and the keys that principals hold."""

import hashlib
import secrets
import string

_BASE62 = string.ascii_letters + string.digits


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def random_word(length: int) -> str:
    return "".join(secrets.choice(_BASE62) for _ in range(length))


def agent_key(project: str, role: str, agent: str) -> str:
    return f"sb_{project}_{role}_{agent}_{random_word(43)}"


def person_key(project: str, person: str) -> str:
    return f"bp_{project}_{person}_{random_word(43)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def proposal_id(change_id: str) -> str:
    """A proposal is a change that waits, so the two share their digits."""
    return "pr_" + change_id.partition("_")[2]


def change_id(either: str) -> str:
    return "ch_" + either.partition("_")[2]


def imported_note(path_key: str) -> str:
    """The id follows from the path that it came to, so a later import knows it wherever it has gone since."""
    return f"n_{digest(f'imported {path_key}')[:16]}"
