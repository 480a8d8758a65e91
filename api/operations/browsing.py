"""Views that are shaped for a person at a screen."""

from typing import Annotated

from api.arguments import AsOf, Id, Limit, LogId, Name, choice
from api.operation import people, view
from brain.rules import paths
from brain.rules.refusal import Result
from brain.views import browsing, feed, oversight
from brain.views.reader import Reader


@view("GET /folders", only=people)
def list_folder(reader: Reader, within: Name | None = None, after: Name = "", limit: Limit = 100) -> Result:
    """A folder's notes, and its folders with their counts. With no `within`, the spaces with theirs."""
    return browsing.folder(reader, within, after, limit) if within else {"spaces": browsing.spaces(reader)}


@view("GET /outlines/{file_name:path}", only=people)
def list_sections(reader: Reader, file_name: Name, as_of: AsOf | None = None) -> Result:
    """A note cut at its headings, each with its own text and your access to it."""
    return browsing.sections(reader, file_name, as_of)


@view("GET /feed", only=people)
def get_feed(
    reader: Reader,
    actor: Id | None = None,
    space: Name | None = None,
    kind: Annotated[str, *choice(*feed.KINDS)] | None = None,
    before: LogId | None = None,
    limit: Limit = 50,
) -> Result:
    """The log, newest first and filtered, with each entry's diff and workflow."""
    return feed.feed(reader, actor, space and paths.space(space), kind, before, limit)


@view("GET /news", only=people)
def get_news(reader: Reader, limit: Limit = 20) -> Result:
    """What others did lately that you watch, or that is meant for you."""
    return feed.news(reader, limit)


@view("GET /agents", only=people)
def list_agents(reader: Reader) -> Result:
    """Your agents, or all for an admin. Each is unconnected, current, behind, stale (a day behind) or revoked."""
    return {"agents": oversight.agents(reader)}


@view("GET /matrix", only=people)
def get_matrix(reader: Reader) -> Result:
    """Each role's level on Company, the seven files and their main headings."""
    return oversight.matrix(reader)
