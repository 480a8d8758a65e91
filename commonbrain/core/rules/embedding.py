"""The types that search and the embedding models share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Choice:
    """The embedding model that the settings name, and where to reach or download it."""

    model: str
    url: str
    key: str = field(repr=False)
    url_is_local: bool
    downloads: Path


@dataclass(frozen=True)
class Embedded:
    """A query as a vector of length 1."""

    model: str
    vector: Sequence[float]
    # How well the model reads the query's language, up to 1.
    trust: float = 1.0


@dataclass(frozen=True)
class Lane:
    """A share of a backlog: the passages whose numbers leave one remainder, from the newest back to the cursor."""

    project: str
    remainder: int
    lanes: int
    # The last passage that it has embedded.
    before_seq: int = 2**62
    before_number: int = 0
