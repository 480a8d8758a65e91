"""Renders templates, and gives them their filters. It is loaded with the first page."""

import hashlib
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from jinja2.runtime import Context
from markdown_it.utils import EnvType

from api.panel import marking, naming, prose, refusals, spotting, wording
from commonbrain.core.notes.rules import paths

_HERE = Path(__file__).parent
_STATIC = b"".join(file.read_bytes() for file in sorted((_HERE / "static").iterdir()))


@jinja2.pass_context
def _note_url(context: Context, place: str, heading: str = "", words: str = "") -> str:
    """Gives the address of the page of a space, a folder, a note or `NOTE#heading`, open at any `words`."""
    file = place
    if ".md" in place.lower():
        file, named = paths.split_target(place)
        heading = heading or named
    if not paths.names_a_space(file):
        file = f"{paths.COMPANY}/{file}"
    address: str = context["visit"].url("library", file)
    if words:
        return f"{address}?{urlencode({'at': heading, 'words': words})}#{spotting.ANCHOR}"
    if not heading:
        return address
    # `at` picks the part of a long note.
    return f"{address}?{urlencode({'at': heading})}#{prose.anchor(heading)}"


@jinja2.pass_context
def _stem(context: Context, path: str) -> str:
    holder = path.partition("/")[2]
    if paths.is_private(path) and "/" not in holder:
        return naming.name(context["visit"].caller.policy, holder)
    return context.get("titles", {}).get(path) or wording.stem(path)


@jinja2.pass_context
def _place(context: Context, name: str) -> str:
    file, _ = paths.split_target(name)
    return context.get("titles", {}).get(file) or wording.place(name)


@jinja2.pass_context
def _prose(context: Context, text: str, origin: str = "", env: EnvType | None = None, top: bool = True) -> str:
    def address(page: str) -> prose.Follow:
        return lambda target: context["visit"].url(page, to=target, origin=origin)

    return prose.render(text, address("follow"), env, top=top, show=address("picture"))


_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals["static_version"] = hashlib.sha256(_STATIC).hexdigest()[:12]
_environment.filters |= wording.FILTERS | {"diff_lines": marking.diff_lines, "found": marking.found}
_environment.filters |= {"note_url": _note_url, "prose": _prose, "definitions": prose.definitions}
_environment.filters |= {"inline": prose.title, "plain": refusals.plain, "reworded": refusals.reworded} | naming.FILTERS
_environment.filters |= {"stem": _stem, "place": _place}
_environment.filters |= {"marked": spotting.marked, "words_to_open_at": spotting.words_to_open_at}


def render(template: str, context: dict[str, object]) -> str:
    return _environment.get_template(template).render(context)
